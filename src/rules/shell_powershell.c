/*
 * powershell -Command SCRIPT. A plain script is commands with literal words, between ";", "|",
 * "&&", "||" and line ends. Brackets and expansions are a doubt, and what they hold is listed.
 */
#include <ctype.h>
#include <stdint.h>
#include <string.h>
#include <strings.h>

#include "base/utf8.h"
#include "base/words.h"
#include "rules/shell_parts.h"
#include "rules/windows_programs.h"

#define ENDS_COMMAND ";|&(){}\r\n"
#define ENDS_WORD " \t>" ENDS_COMMAND
#define KEYWORDS                                                                                   \
	"begin|break|catch|class|configuration|continue|data|do|dynamicparam|else|elseif|end|"     \
	"enum|exit|filter|finally|for|foreach|function|if|param|process|return|switch|throw|trap|" \
	"try|until|using|while|workflow"

static void split_powershell_script(struct splitter *splitter, const char *text);

static void doubt_syntax(struct splitter *splitter)
{
	split_doubt(splitter, "syntax of PowerShell that could change what runs");
}

/* PowerShell takes typographic quotes, dashes and spaces for the plain ones. Else 0. */
static char plain_twin(uint32_t character)
{
	if (character >= 0x2018 && character <= 0x201e)
		return character <= 0x201b ? '\'' : '"';
	if (character >= 0x2013 && character <= 0x2015)
		return '-';
	bool is_space = character == '\v' || character == '\f' || character == 0x85 ||
			character == 0xa0 || character == 0x1680 ||
			(character >= 0x2000 && character <= 0x200a) || character == 0x2028 ||
			character == 0x2029 || character == 0x202f || character == 0x205f ||
			character == 0x3000;
	return is_space ? ' ' : 0;
}

static void add_plainly(struct splitter *splitter, const char *text, struct buffer *out)
{
	for (size_t length; *text; text += length) {
		uint32_t character;
		length = utf8_decode(text, &character);
		char twin = plain_twin(length ? character : 0);
		if (!length || twin)
			doubt_syntax(splitter);
		length += !length;
		buffer_add_bytes(out, twin ? &twin : text, twin ? 1 : length);
	}
}

/* From just after the opening quote. A doubled quote stands for itself. */
static const char *take_quoted(struct splitter *splitter, const char *at, char quote,
			       struct buffer *word)
{
	const char *start = at;
	for (; *at && (*at != quote || *++at == quote); at++) {
		if (quote == '"' && strchr("$`", *at))
			doubt_syntax(splitter);
		at += quote == '"' && *at == '`' && at[1];
		buffer_add_bytes(word, at, 1);
	}
	if (at == start || at[-1] != quote)
		doubt_syntax(splitter);
	const char *inner = quote == '"' ? memmem(start, (size_t)(at - start), "$(", 2) : NULL;
	if (inner)
		split_powershell_script(splitter, arena_strndup(splitter->arena, inner + 1,
								(size_t)(at - inner - 1)));
	return at;
}

static char *take_word(struct splitter *splitter, const char **text)
{
	AUTO_BUFFER struct buffer word = { 0 };
	const char *at = *text;
	while (!strchr(ENDS_WORD, *at)) {
		if (*at == '\'' || *at == '"') {
			bool is_first = at == *text;
			at = take_quoted(splitter, at + 1, *at, &word);
			if (!is_first || !strchr(ENDS_WORD, *at))
				doubt_syntax(splitter);
			continue;
		}
		if (strchr("$`,#<[]", *at) || (*at == '@' && at == *text) ||
		    iscntrl((unsigned char)*at))
			doubt_syntax(splitter);
		bool is_escaped = *at == '`' && at[1];
		at += is_escaped;
		if (is_escaped && strchr("\r\n", *at)) {
			at += strspn(at, "\r\n");
			break;
		}
		buffer_add_bytes(&word, at++, 1);
	}
	*text = at;
	return arena_strdup(splitter->arena, buffer_text(&word));
}

static bool take_redirection(struct splitter *splitter, const char **text)
{
	const char *at = *text + (**text && strchr("123456*", **text));
	if (*at++ != '>')
		return false;
	at += *at == '>';
	at += strspn(at, " \t");
	size_t harmless = strncmp(at, "&1", 2) == 0 ? 2 : strncasecmp(at, "$null", 5) == 0 ? 5 : 0;
	*text = at;
	if (harmless && strchr(ENDS_WORD, at[harmless])) {
		*text += harmless;
		return true;
	}
	if (!*take_word(splitter, text))
		doubt_syntax(splitter);
	splitter->result.writes = true;
	return true;
}

/* PowerShell 5 drops, splits or leaves unquoted some of a program's words, and cmd may get them. */
static bool reaches_a_program_whole(const char *word)
{
	bool is_parameter = word[0] == '-' && word[1] != '-';
	return *word && !strpbrk(word, "\"&|<>^%!*?\r\n") &&
	       !(is_parameter && strpbrk(word, ".:")) &&
	       !(strpbrk(word, " \t") && word[strlen(word) - 1] == '\\');
}

/* Through these drives, a command that handles files sets variables or defines commands. */
static bool names_the_shell_itself(const char *word)
{
	static const char *const drives[] = { "alias:",    "env:",      "environment:",
					      "function:", "variable:", NULL };
	for (const char *const *drive = drives; *drive; drive++)
		if (strcasestr(word, *drive))
			return true;
	return false;
}

static void list_command(struct splitter *splitter, char *const *argv)
{
	const char *name = windows_program_name(splitter->arena, argv[0]);
	bool is_bare = strcasecmp(name, argv[0]) == 0;
	const char *alias = is_bare ? powershell_alias(name) : NULL;
	bool built_in = is_bare && powershell_has_built_in(name);
	size_t index = splitter->result.commands.count;
	split_command(splitter, argv);
	splitter->result.commands.items[index].alias = alias;
	splitter->result.commands.items[index].built_in = built_in;
	for (char *const *word = argv; *word; word++)
		if (names_the_shell_itself(*word) || (!built_in && !reaches_a_program_whole(*word)))
			split_doubt(splitter, "a word that PowerShell may not pass on as it is");

	name = alias ? alias : name;
	splitter->changes_folder |= text_is_among(name, "set-location|push-location|pop-location");
	if (text_is_among(name, "add-type|foreach-object|import-alias|import-module|invoke-command|"
				"invoke-expression|invoke-item|new-alias|new-psdrive|new-variable|"
				"set-alias|set-item|set-variable|where-object"))
		split_doubt(splitter, DOUBT_BUILT_IN);
	for (char *const *word = argv + 1; *word && text_is_among(name, "invoke-expression");
	     word++)
		split_powershell_script(splitter, *word);
	if (text_is_among(name, ".|return|start-process|throw"))
		split_any_tail(splitter, argv + 1, list_command);
}

/* Moves past `$name =`, after which a command may stand. */
static const char *after_assignment(const char *text)
{
	const char *at = text + strcspn(text, "='\"" ENDS_WORD);
	at += strspn(at, " \t+");
	return *text == '$' && *at == '=' ? at + 1 : text;
}

/* Without "&" before it, anything but a name or a path is an expression. */
static bool starts_a_command(const char *text)
{
	return isalpha((unsigned char)text[0]) ||
	       (text[0] == '.' && text[1] && strchr("./\\", text[1]));
}

static void read_script(struct splitter *splitter, const char *text)
{
	bool is_called = false;
	for (word_list words = { 0 };;) {
		text += strspn(text, " \t");
		if (take_redirection(splitter, &text))
			continue;
		if (!words.count && after_assignment(text) != text) {
			doubt_syntax(splitter);
			text = after_assignment(text);
		} else if (!strchr(ENDS_COMMAND, *text)) {
			if (!words.count && !is_called && !starts_a_command(text))
				doubt_syntax(splitter);
			const char *start = text;
			char *word = take_word(splitter, &text);
			if (!words.count &&
			    text_is_among(windows_program_name(splitter->arena, word), KEYWORDS))
				doubt_syntax(splitter);
			if (*word || *start != '`')
				LIST_PUSH(splitter->arena, &words, word);
		} else {
			bool is_double = *text == '&' && text[1] == '&';
			is_called = *text == '&' && !is_double && !words.count;
			LIST_PUSH(splitter->arena, &words, NULL);
			if (words.items[0])
				list_command(splitter, words.items);
			words = (word_list){ 0 };
			if (!*text)
				return;
			if (!is_called && !is_double && !strchr(";|\r\n", *text))
				doubt_syntax(splitter);
			text += 1 + is_double;
		}
	}
}

static void split_powershell_script(struct splitter *splitter, const char *text)
{
	if (!split_enter(splitter, strlen(text)))
		return;
	AUTO_BUFFER struct buffer plain = { 0 };
	add_plainly(splitter, text, &plain);
	read_script(splitter, buffer_text(&plain));
	split_leave(splitter);
}

/* Base64 of UTF-16. Only ASCII is kept, which is enough to find what a rule restricts. */
static void split_encoded(struct splitter *splitter, const char *text)
{
	static const char digits[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
	AUTO_BUFFER struct buffer script = { 0 };
	uint32_t bits = 0;
	for (unsigned count = 0; *text; text++) {
		const char *digit = strchr(digits, *text);
		if (!digit)
			continue;
		bits = bits << 6 | (uint32_t)(digit - digits);
		if ((count += 6) < 16)
			continue;
		count -= 16;
		uint16_t unit = __builtin_bswap16((uint16_t)(bits >> count));
		char twin = plain_twin(unit);
		buffer_printf(&script, "%c", twin ? twin : unit && unit < 0x80 ? unit : '_');
	}
	split_powershell_script(splitter, buffer_text(&script));
}

/* Whether `word` is at least the first `shortest` letters of option `name`. */
static bool is_option(const char *word, const char *name, size_t shortest)
{
	size_t marks = strspn(word, "-/");
	size_t length = strlen(word + marks);
	return marks && marks <= 2 && length >= shortest &&
	       strncasecmp(word + marks, name, length) == 0;
}

static bool takes_a_value(const char *word)
{
	static const char *const names[] = { "executionpolicy",
					     "ep",
					     "windowstyle",
					     "workingdirectory",
					     "wd",
					     "inputformat",
					     "if",
					     "outputformat",
					     "of",
					     "version",
					     "configurationname",
					     "settingsfile",
					     "psconsolefile",
					     NULL };
	for (const char *const *name = names; *name; name++)
		if (is_option(word, *name, 1))
			return true;
	return false;
}

size_t split_powershell(struct splitter *splitter, char *const *argv)
{
	char *const *words = argv + 1;
	bool is_command = false;
	while (!is_command && *words && strspn(*words, "-/\xe2")) {
		AUTO_BUFFER struct buffer plain = { 0 };
		add_plainly(splitter, *words++, &plain);
		const char *word = buffer_text(&plain);
		is_command = is_option(word, "command", 1);
		if (is_option(word, "file", 1)) {
			if (!*words || strcmp(*words, "-") == 0)
				split_doubt(splitter, DOUBT_INPUT);
			return 0;
		}
		if (is_option(word, "encodedcommand", 1) || is_option(word, "ec", 2)) {
			split_doubt(splitter, "an encoded script");
			split_encoded(splitter, *words ? *words++ : "");
			continue;
		}
		if (!is_command && !is_option(word, "noprofile", 3) &&
		    !is_option(word, "nologo", 3) && !is_option(word, "noninteractive", 4) &&
		    !is_option(word, "executionpolicy", 2))
			split_doubt(splitter, DOUBT_OPTION);
		words += !is_command && *words && takes_a_value(word);
	}
	/* With no option before it, PowerShell 5 takes a word for a command, and 7 for a file. */
	if (!is_command || !*words || strcmp(*words, "-") == 0)
		split_doubt(splitter, "a script that comes from input or a file");
	AUTO_BUFFER struct buffer script = { 0 };
	for (char *const *word = words; *word; word++)
		buffer_printf(&script, "%s%s", word == words ? "" : " ", *word);
	split_powershell_script(splitter, buffer_text(&script));
	return (size_t)(words - argv);
}
