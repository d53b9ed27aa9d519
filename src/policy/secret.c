#include "policy/secret.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "base/cleanup.h"
#include "base/memory.h"
#include "base/text.h"

/* Fixed-size rows, because a table of pointers costs a relocation each at every start. */
typedef char word_row[24];

/* Secret as the end of a word too: PGPASSWORD, npm_config__authToken, APIKEY. */
static const word_row endings[] = {
	"SECRET",     "SECRETS",    "TOKEN",      "PASSWORD",    "PASSWORDS",
	"PASSWD",     "PASSPHRASE", "APIKEY",     "ACCESSKEY",   "SECRETKEY",
	"PRIVATEKEY", "AUTHKEY",    "CREDENTIAL", "CREDENTIALS", "SSHPASS",
};

/* Secret only as a whole word: not MONKEY, KEYBOARD, ASKPASS, OLDPWD or AUTHOR. */
static const word_row whole_words[] = {
	"KEY",           "KEYS",  "TOKENS", "PASS",   "PWD",    "PAT",     "AUTH",
	"AUTHORIZATION", "CREDS", "JWT",    "BEARER", "COOKIE", "WEBHOOK",
};

/* As the last word, these say where a secret is or how it is used: TOKEN_FILE, SSH_AUTH_SOCK. */
static const word_row descriptions[] = {
	"FILE", "PATH",   "DIR",    "HOME", "SOCK",  "HELPER", "PROVIDER", "TYPE",
	"MODE", "METHOD", "LENGTH", "SIZE", "LIMIT", "TTL",    "TIMEOUT",
};

static const word_row harmless_values[] = {
	"", "0", "1", "true", "false", "yes", "no", "on", "off"
};

struct word {
	const char *text;
	size_t length;
};

static bool word_ends_with(struct word word, const char *ending)
{
	size_t length = strlen(ending);
	/* The last letter settles nearly every comparison, without a call. */
	return word.length >= length &&
	       ((word.text[word.length - 1] ^ ending[length - 1]) & ~0x20) == 0 &&
	       strncasecmp(word.text + word.length - length, ending, length) == 0;
}

static bool word_is(struct word word, const char *text)
{
	return strncasecmp(word.text, text, word.length) == 0 && !text[word.length];
}

static bool word_is_in(struct word word, const word_row *rows, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (word_is(word, rows[i]))
			return true;
	return false;
}

static bool has_secret_ending(struct word word)
{
	for (size_t i = 0; i < COUNT_OF(endings); i++)
		if (word_ends_with(word, endings[i]))
			return true;
	return false;
}

static bool word_is_secret(struct word word)
{
	return has_secret_ending(word) || word_is_in(word, whole_words, COUNT_OF(whole_words));
}

/* Words are runs of letters, so TOKEN2 is TOKEN. */
static bool take_word(const char **at, const char *end, struct word *ret)
{
	while (*at < end && !isalpha((unsigned char)**at))
		++*at;
	const char *start = *at;
	while (*at < end && isalpha((unsigned char)**at))
		++*at;
	if (*at == start)
		return false;
	*ret = (struct word){ start, (size_t)(*at - start) };
	return true;
}

/* SSH_PUBLIC_KEY is published, and MAX_OUTPUT_TOKENS=4096 is a count. */
static bool is_disclaimed(struct word previous, struct word word, const char *value)
{
	if (word_is(word, "KEY"))
		return word_is(previous, "PUBLIC") || word_is(previous, "PUBLISHABLE");
	return word_is(word, "TOKENS") && !value[strspn(value, "0123456789")];
}

bool secret_is_named(const char *name, size_t length, const char *value)
{
	bool secret = false;
	struct word previous = { "", 0 };
	struct word word = previous;
	for (const char *at = name; take_word(&at, name + length, &word); previous = word)
		if (word_is_secret(word) && !is_disclaimed(previous, word, value))
			secret = true;
	if (!secret || word_is_in(word, descriptions, COUNT_OF(descriptions)))
		return false;
	if (word_is((struct word){ name, length }, "PWD") ||
	    text_starts_with(name, "GIT_CONFIG_KEY_"))
		return false;
	return !word_is_in((struct word){ value, strlen(value) }, harmless_values,
			   COUNT_OF(harmless_values));
}

/* A user name this long is a token in its place, as git hosts and error trackers take them. */
enum { LONGEST_PLAIN_USER = 31 };

static bool has_url_password(const char *value)
{
	for (const char *at = value; (at = strstr(at, "://"));) {
		at += strlen("://");
		const char *sign = memrchr(at, '@', strcspn(at, "/ \t\n"));
		if (!sign)
			continue;
		const char *colon = memchr(at, ':', (size_t)(sign - at));
		if (colon ? colon + 1 < sign : sign - at > LONGEST_PLAIN_USER)
			return true;
	}
	return false;
}

/* "Server=db;Password=x", "host=db password=x", "?token=x", "-Dpassword=x". */
static bool has_password_field(const char *value)
{
	for (const char *sign = value; (sign = strchr(sign, '=')); sign++) {
		struct word before = { value, (size_t)(sign - value) };
		if (strchr(";& $", sign[1]))
			continue;
		if (has_secret_ending(before) || word_ends_with(before, "AccountKey") ||
		    word_ends_with(before, ";Pwd"))
			return true;
	}
	return false;
}

bool secret_is_in_value(const char *value)
{
	return has_url_password(value) || has_password_field(value) ||
	       strstr(value, "PRIVATE KEY-----") || strcasestr(value, "authorization: ");
}

/* A line of the form KEY=VALUE, KEY: VALUE or <KEY>VALUE, even in a comment. */
static bool sets_credential(const char *line)
{
	static const char *const keys[] = { "_auth",    "authident",  "token",
					    "password", "passphrase", "secret",
					    "apikey",   "api_key",    "signingkey" };
	for (size_t i = 0; i < COUNT_OF(keys); i++) {
		const char *value = strcasestr(line, keys[i]);
		if (!value || !(value = strpbrk(value, "=:>")))
			continue;
		value += 1 + strspn(value + 1, " \t\"'\r");
		if (value[0] && value[0] != '$' && value[0] != '<')
			return true;
	}
	return false;
}

bool secret_is_in_settings(const char *text)
{
	AUTO_ARENA struct arena arena = { 0 };
	char *rest = arena_strdup(&arena, text);
	for (const char *line; (line = strsep(&rest, "\n"));)
		if (sets_credential(line) || secret_is_in_value(line))
			return true;
	return false;
}
