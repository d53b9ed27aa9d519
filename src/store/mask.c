#include "store/mask.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "base/buffer.h"
#include "base/cleanup.h"
#include "base/text.h"
#include "base/words.h"
#include "policy/secret.h"
#include "rules/quote.h"

enum {
	SHORTEST_SECRET = 4,
	SHORTEST_INSIDE_WORD = 8, /* a shorter one could be part of any word */
	SHORTEST_APART = 6,       /* of a value that is a word of its own, after --token */
	LONGEST_PLAIN_USER = 19,  /* in a URL; a longer one is a token */
	SHORTEST_KEY_LINE = 16,
	MOST_LOOKUPS = 64, /* of a variable's uses; each reads the whole text */
	MOST_SHELLS = 4,   /* inside each other */
};

#define PRIVATE_KEY "PRIVATE KEY-----"
/* What ends a value: with these a shell starts another word, command or expansion. */
#define SEPARATORS " \t\r\n'\"`\\;&|<>(){}"
#define STOPS SEPARATORS "$"

/* With one of these words on a line, any other may be run as a script. */
#define EVALUATORS                                                                                 \
	"eval|trap|alias|sh|ash|bash|dash|fish|ksh|zsh|pwsh|powershell|cmd|ssh|su|sudo|watch|"     \
	"parallel|tmux|screen|-c|-lc|-S"

struct span {
	const char *start, *end;
};

static bool is_alphanumeric(char c)
{
	return isalnum((unsigned char)c);
}

static bool is_name_character(char c)
{
	return is_alphanumeric(c) || c == '_' || c == '-' || c == '.';
}

static bool span_is(struct span span, const char *word)
{
	size_t length = (size_t)(span.end - span.start);
	return strlen(word) == length && strncasecmp(span.start, word, length) == 0;
}

static bool span_has(struct span span, const char *part)
{
	size_t length = strlen(part);
	for (const char *at = span.start; (size_t)(span.end - at) >= length; at++)
		if (memcmp(at, part, length) == 0)
			return true;
	return false;
}

void mask_add(const char *value, struct arena *arena, string_list *secrets)
{
	if (strlen(value) < SHORTEST_SECRET)
		return;
	LIST_PUSH(arena, secrets, arena_strdup(arena, value));
	AUTO_BUFFER struct buffer quoted = { 0 };
	quote_word(value, &quoted);
	if (quoted.length <= strlen(value) + strlen("''"))
		return;
	size_t opening = strcspn(quoted.data, "'") + 1;
	LIST_PUSH(arena, secrets,
		  arena_strndup(arena, quoted.data + opening, quoted.length - opening - 1));
}

void mask_collect(char *const *environment, struct arena *arena, string_list *secrets)
{
	for (char *const *variable = environment; variable && *variable; variable++) {
		const char *sign = strchr(*variable, '=');
		if (sign && (secret_is_named(*variable, (size_t)(sign - *variable), sign + 1) ||
			     strstr(sign, PRIVATE_KEY)))
			mask_add(sign + 1, arena, secrets);
	}
}

/* One pass over the text. */
struct scan {
	const char *text;
	const char *copied; /* all before this is in `out` */
	struct buffer out;
	/* The quoting at `read`, as the outermost shell sees it. */
	const char *read, *opening;
	bool unsure; /* something before `read` has quoting rules of its own */
	/* Where a command's next assignment could stand, and how many have been looked into. */
	const char *leading;
	unsigned lookups;
	bool has_odd_word; /* after which that place is not known */
	/* Of the word last looked at, so that many names in one word cost one look. */
	const char *word_end, *last_climb;
	enum { UNJUDGED, HAS_EVALUATOR, HAS_NONE } evaluators;
};

static void hide(struct scan *scan, struct span span)
{
	buffer_add_bytes(&scan->out, scan->copied, (size_t)(span.start - scan->copied));
	buffer_add(&scan->out, MASK);
	scan->copied = span.end;
}

static const char *finish(struct scan *scan, struct arena *arena)
{
	if (scan->copied == scan->text)
		return scan->text;
	buffer_add(&scan->out, scan->copied);
	const char *masked = arena_strdup(arena, scan->out.data);
	buffer_free(&scan->out);
	return masked;
}

static bool starts_with(const char *text, const char *start)
{
	return strncmp(text, start, strlen(start)) == 0;
}

/* Whether the word at `word` leaves room for an assignment after it. */
static bool is_prefix_word(const char *word)
{
	const char *end = word + (*word == '\'');
	while (is_alphanumeric(*end) || *end == '_')
		end++;
	return *end == '=' || word_is_among(word, strcspn(word, " "), "|env|export|then|do|else");
}

/* In ${A:-b;c} and @(a|b), the signs that end a command do not. */
static bool opens_odd_word(const char *at)
{
	if (strchr("@?*+!", *at))
		return at[1] == '(';
	return starts_with(at, "${") && at[1 + strcspn(at + 1, "};&|(\n$\\'\"")] != '}';
}

/* Takes in the character at `read`, which is not in quotes. */
static void read_bare(struct scan *scan)
{
	const char *at = scan->read;
	bool starts_word = at == scan->text || strchr(" \t\n;&|(", at[-1]);
	scan->unsure |= *at == '`' || starts_with(at, "<<") || starts_with(at, "$'");
	scan->has_odd_word |= opens_odd_word(at);
	bool redirects = at > scan->text && strchr("<>", at[-1]) && strchr("&|", *at);
	if (*at == '#' && starts_word) {
		scan->read += strcspn(at, "\n'\"`\\<") - 1;
		scan->unsure |= scan->read[1] && scan->read[1] != '\n';
	} else if (*at == ')' || redirects || scan->has_odd_word) {
		scan->leading = NULL;
	} else if (strchr("\n;&|(", *at)) {
		scan->leading = at + 1;
	} else if (*at == ' ' && scan->leading) {
		scan->leading =
			scan->leading == at || is_prefix_word(scan->leading) ? at + 1 : NULL;
	}
}

/* The quote that is open at `place`, or NULL. Places come in rising order. */
static const char *quote_open_at(struct scan *scan, const char *place)
{
	for (; scan->read < place; scan->read++) {
		char c = *scan->read;
		if (!scan->opening)
			read_bare(scan);
		else if (*scan->opening == '"')
			scan->unsure |= c == '`' || starts_with(scan->read, "$(");
		if (c == '\\' && !(scan->opening && *scan->opening == '\''))
			scan->read++;
		else if (scan->opening ? c == *scan->opening : c == '\'' || c == '"')
			scan->opening = scan->opening ? NULL : scan->read;
	}
	return scan->opening;
}

static bool follows(const struct scan *scan, const char *place, const char *before)
{
	size_t length = strlen(before);
	return (size_t)(place - scan->text) >= length &&
	       memcmp(place - length, before, length) == 0;
}

static bool may_evaluate(struct scan *scan)
{
	for (const char *at = scan->text; scan->evaluators == UNJUDGED; at++) {
		const char *name = at;
		while (is_name_character(*at))
			at++;
		if (at > name && word_is_among(name, (size_t)(at - name), EVALUATORS))
			scan->evaluators = HAS_EVALUATOR;
		else if (!*at)
			scan->evaluators = HAS_NONE;
	}
	return scan->evaluators == HAS_EVALUATOR;
}

/* An assignment before a command is read by no other shell, unless the variable is used. */
static bool is_only_assigned(struct scan *scan, struct span name, const char *quote)
{
	const char *word = quote < name.start ? quote : name.start;
	if (word != scan->leading || *name.end != '=' || scan->lookups++ >= MOST_LOOKUPS)
		return false;
	AUTO_ARENA struct arena arena = { 0 };
	size_t length = (size_t)(name.end - name.start);
	const char *wanted = arena_strndup(&arena, name.start, length);
	for (const char *at = scan->text; (at = strstr(at, wanted)); at += length)
		if (at[length] != '=')
			return false;
	return true;
}

/*
 * Where a value in quotes ends, or NULL if it must end as a bare one does. Only in quotes that
 * hold no script may it have spaces and a shell's signs.
 */
static const char *quoted_end(struct scan *scan, struct span name, const char *start)
{
	const char *quote = quote_open_at(scan, start);
	if (!quote || (quote != start - 1 && quote != name.start - 1) || scan->unsure ||
	    (may_evaluate(scan) && !is_only_assigned(scan, name, quote)))
		return NULL;
	if (quote == start - 1 || *name.start == '-' || follows(scan, quote, "env ")) {
		const char *end = start + strcspn(start, *quote == '"' ? "\"\n\\$`" : "'\n");
		return *end == *quote ? end : NULL;
	}
	/* Even as a script of some other program, an assignment alone runs nothing. */
	const char *end = start + strcspn(start, SEPARATORS);
	return *quote == '\'' && *name.end == '=' && *start != '$' && *end == '\'' &&
			       (!end[1] || end[1] == ' ')
		       ? end
		       : NULL;
}

static struct span value_at(struct scan *scan, struct span name, const char *start)
{
	const char *end = quoted_end(scan, name, start);
	if (end && !span_has((struct span){ start, end }, "/../"))
		return (struct span){ start, end };
	if (start >= scan->word_end) {
		scan->word_end = start + strcspn(start, STOPS);
		for (const char *at = start; at < scan->word_end; at++)
			if (strncmp(at, "/../", 4) == 0)
				scan->last_climb = at;
	}
	/* With that, NAME=VALUE is a path to anywhere. */
	return (struct span){ start, scan->last_climb >= start ? start : scan->word_end };
}

/* As a word of its own, a path or an option may well be what the command acts on. */
static bool may_stand_apart(struct span value)
{
	return value.end - value.start >= SHORTEST_APART && !strchr("/~.-*", *value.start);
}

/* PASSWORD_COMMAND=VALUE and TOKEN=./VALUE say what would run. */
static bool names_a_program(struct span name, struct span value)
{
	static const char last_words[][8] = {
		"command", "cmd", "program", "script", "exec", "eval"
	};
	struct span last = { name.end, name.end };
	while (last.start > name.start && is_alphanumeric(last.start[-1]))
		last.start--;
	for (size_t i = 0; i < COUNT_OF(last_words); i++)
		if (span_is(last, last_words[i]))
			return true;
	return strncmp(value.start, "./", 2) == 0 || strncmp(value.start, "../", 3) == 0 ||
	       strncmp(value.start, "~/", 2) == 0;
}

static bool is_secret(struct span name, struct span value)
{
	if (names_a_program(name, value))
		return false;
	char beginning[16] = "";
	size_t length = (size_t)(value.end - value.start);
	memcpy(beginning, value.start, length < sizeof(beginning) ? length : sizeof(beginning) - 1);
	return secret_is_named(name.start, (size_t)(name.end - name.start), beginning);
}

static const char *after_scheme(const char *value)
{
	struct span word = { value, value };
	while (is_alphanumeric(*word.end))
		word.end++;
	bool is_scheme = span_is(word, "bearer") || span_is(word, "basic") ||
			 span_is(word, "token") || span_is(word, "bot") ||
			 span_is(word, "apikey") || span_is(word, "negotiate");
	return is_scheme && *word.end == ' ' ? word.end + 1 : value;
}

/* scheme://USER:PASSWORD@host, scheme://TOKEN@host, or with no `is_url`, USER:PASSWORD. */
static struct span password_in(const char *user, bool is_url)
{
	const char *end = user + strcspn(user, is_url ? STOPS "/?#" : STOPS);
	while (is_url && end > user && *end != '@')
		end--;
	const char *colon = memchr(user, ':', (size_t)(end - user));
	if (colon)
		return (struct span){ colon + 1, end };
	return (struct span){ is_url && end - user > LONGEST_PLAIN_USER ? user : end, end };
}

/* The secret that `name` announces. Empty if there is none. */
static struct span secret_after(struct scan *scan, struct span name)
{
	const struct span none = { name.end, name.end };
	const char *at = name.end;
	if (strncmp(at, "://", 3) == 0)
		return password_in(at + 3, true);
	if (*at == ' ' && (span_is(name, "-u") || span_is(name, "--user"))) {
		struct span password = password_in(at + 1 + strspn(at + 1, "'\""), false);
		const char *quote = at + 1;
		const char *end = password.start < password.end && strchr("'\"", *quote)
					  ? quoted_end(scan, name, quote + 1)
					  : NULL;
		password.end = end && end > password.end ? end : password.end;
		return may_stand_apart(password) && !span_has(password, "/../") ? password : none;
	}

	/* NAME=VALUE; --name VALUE; and 'Name: VALUE' or "name": "VALUE". */
	at += *at == '"' && at[1] == ':';
	bool is_option = *at == ' ' && strncmp(name.start, "--", 2) == 0;
	bool is_field = *at == ':' && (follows(scan, name.start, "'") || name.start == scan->text ||
				       follows(scan, name.start, "\"") ||
				       span_has(name, "uthorization") || span_has(name, "-"));
	if ((*at != '=' && !is_option && !is_field) ||
	    !secret_is_named(name.start, (size_t)(name.end - name.start), "value"))
		return none;
	at++;
	at += is_field && *at == ' ';
	bool is_quoted = *at == '\'' || *at == '"';
	at = after_scheme(at + (strncmp(at, "'\\''", 4) == 0 ? 4 : is_quoted));
	struct span value = value_at(scan, name, at);
	if ((is_option || is_field) && !is_quoted && !may_stand_apart(value))
		return none;
	return is_secret(name, value) ? value : none;
}

/* Hides the lines of a key in PEM form. Returns where they end. */
static const char *hide_key(struct scan *scan, const char *at)
{
	for (;;) {
		if (strncmp(at, "\\012", 4) == 0)
			at += 4;
		else if (strncmp(at, "\\n", 2) == 0)
			at += 2;
		else if (*at == '\n' || *at == '\r' || (*at == '+' && at[-1] == '\n'))
			at++;
		else {
			struct span line = { at, at };
			while (is_alphanumeric(*line.end) ||
			       (*line.end && strchr("+/=", *line.end)))
				line.end++;
			if (line.end - line.start < SHORTEST_KEY_LINE)
				return at;
			hide(scan, line);
			at = line.end;
		}
	}
}

static const char *mask_by_place(const char *text, struct arena *arena)
{
	struct scan scan = { .text = text,
			     .copied = text,
			     .read = text,
			     .word_end = text,
			     .last_climb = text,
			     .leading = text };
	for (const char *at = text; *at;) {
		struct span name = { at, at };
		while (is_name_character(*name.end))
			name.end++;
		if (name.end == at) {
			at++;
		} else if (follows(&scan, name.end, PRIVATE_KEY)) {
			at = hide_key(&scan, name.end);
		} else {
			struct span secret = secret_after(&scan, name);
			if (secret.end > secret.start)
				hide(&scan, secret);
			at = secret.end > secret.start ? secret.end : name.end;
		}
	}
	return finish(&scan, arena);
}

static const char *mask_value(const char *text, const char *secret, struct arena *arena)
{
	struct scan scan = { .text = text, .copied = text };
	size_t length = strlen(secret);
	for (const char *at = text; (at = strstr(at, secret)); at += length)
		if (length >= SHORTEST_INSIDE_WORD ||
		    !((at > text && is_alphanumeric(at[-1])) || is_alphanumeric(at[length])))
			hide(&scan, (struct span){ at, at + length });
	return finish(&scan, arena);
}

/* Where SCRIPT begins in `SHELL -c SCRIPT`, or NULL. */
static const char *script_of(const char *line)
{
	const char *end = line + strcspn(line, STOPS "=#"), *name = end;
	while (name > line && name[-1] != '/')
		name--;
	if (!word_is_among(name, (size_t)(end - name), "sh|ash|bash|dash|zsh"))
		return NULL;
	static const char options[][8] = { " -c ", " -lc ", " -l -c ", " -c -l ", " -ec " };
	const char *script = NULL;
	for (size_t i = 0; i < COUNT_OF(options); i++)
		if (starts_with(end, options[i]))
			script = end + strlen(options[i]);
	return script;
}

/* Agents send each command as a shell's script, which is judged as that shell would read it. */
static const char *mask_line(const char *line, unsigned depth, struct arena *arena)
{
	AUTO_BUFFER struct buffer script = { 0 };
	const char *start = depth < MOST_SHELLS ? script_of(line) : NULL;
	const char *end = start ? unquote_word(start, &script) : NULL;
	/* Later words are the script's arguments, which it could run. */
	if (!end || *end)
		return mask_by_place(line, arena);
	const char *masked = mask_line(buffer_text(&script), depth + 1, arena);
	if (masked == buffer_text(&script))
		return line;
	AUTO_BUFFER struct buffer out = { 0 };
	buffer_add_bytes(&out, line, (size_t)(start - line));
	quote_word(masked, &out);
	return arena_strdup(arena, buffer_text(&out));
}

const char *mask_text(const char *text, const string_list *secrets, struct arena *arena)
{
	if (!text)
		return NULL;
	FOR_EACH(secret, secrets)
		text = mask_value(text, *secret, arena);
	return mask_line(text, 0, arena);
}

/* Judges `word` as it would stand on a line: in quotes, after `before`. */
static const char *mask_word(const char *before, const char *word, struct arena *arena)
{
	if (strchr(word, '\''))
		return word;
	bool matters =
		strcmp(before, "env") == 0 || (before[0] == '-' && !strpbrk(before, STOPS "=:"));
	const char *quote = strpbrk(word, STOPS "=") ? "'" : "";
	const char *start = arena_printf(arena, "%s %s", matters ? before : "", quote);
	const char *line = mask_by_place(arena_printf(arena, "%s%s%s", start, word, quote), arena);
	if (!text_starts_with(line, start))
		return word;
	return arena_strndup(arena, line + strlen(start),
			     strlen(line) - strlen(start) - strlen(quote));
}

string_list mask_words(const string_list *words, const string_list *secrets, struct arena *arena)
{
	string_list masked = { 0 };
	for (size_t i = 0; i < words->count; i++) {
		const char *word = words->items[i];
		FOR_EACH(secret, secrets)
			word = mask_value(word, *secret, arena);
		word = mask_word(i ? words->items[i - 1] : "", word, arena);
		LIST_PUSH(arena, &masked, mask_by_place(word, arena));
	}
	return masked;
}
