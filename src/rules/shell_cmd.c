/* cmd /c SCRIPT. A plain one is words, quoted whole or not at all, operators and redirections. */
#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "base/words.h"
#include "rules/quote.h"
#include "rules/shell_parts.h"
#include "rules/windows_programs.h"

#define ENDS_COMMAND "&|()\r\n"
#define ENDS_WORD " \t<>" ENDS_COMMAND
/* Before and after a command's name, cmd takes these for spaces too. */
#define LIKE_SPACES ",;="

static void doubt_syntax(struct splitter *splitter)
{
	split_doubt(splitter, "syntax of cmd that could change what runs");
}

/* cmd finds the operators, and the program its own words, each by other rules for quotes. */
static char *take_word(struct splitter *splitter, const char **text, const char *ends)
{
	AUTO_BUFFER struct buffer word = { 0 };
	const char *start = *text;
	const char *at = start;
	bool quoted = false;
	for (; *at && (quoted ? *at != '\n' : !strchr(ends, *at)); at++) {
		if (*at == '"') {
			if ((at > start && strchr("\"\\", at[-1]) && (!quoted || at[-1] == '\\')) ||
			    (quoted && !strchr(ENDS_WORD, at[1])))
				doubt_syntax(splitter);
			quoted = !quoted;
			continue;
		}
		if (strchr("%!", *at) || (*at == '^' && !quoted) || iscntrl((unsigned char)*at) ||
		    ((*at & 0x80) && !quoted))
			doubt_syntax(splitter);
		at += *at == '^' && !quoted && at[1];
		buffer_add_bytes(&word, at, 1);
	}
	if (quoted)
		doubt_syntax(splitter);
	*text = at;
	return arena_strdup(splitter->arena, buffer_text(&word));
}

static bool take_redirection(struct splitter *splitter, const char **text)
{
	const char *at = *text + (isdigit((unsigned char)**text) != 0);
	if (*at != '<' && *at != '>')
		return false;
	bool writes = *at++ == '>';
	at += writes && *at == '>';
	if (at[0] == '&' && isdigit((unsigned char)at[1])) {
		*text = at + 2;
		return true;
	}
	*text = at + strspn(at, " \t");
	const char *target = take_word(splitter, text, ENDS_WORD LIKE_SPACES);
	if (!*target || (**text && strchr(LIKE_SPACES, **text)))
		doubt_syntax(splitter);
	if (writes && cmd_would_run(target, NULL))
		split_doubt(splitter, "a redirection that writes a program");
	splitter->result.writes |= writes && strcasecmp(target, "nul") != 0;
	return true;
}

/* A name may run into what follows it, as in rd/s, git/x and cd.. */
static void take_name(struct splitter *splitter, const char **text, word_list *words)
{
	size_t skipped = strspn(*text, "@" LIKE_SPACES);
	*text += skipped;
	const char *start = *text;
	char *name = take_word(splitter, text, ENDS_WORD LIKE_SPACES);
	if (skipped || (**text && strchr(LIKE_SPACES, **text)) || name[0] == ':')
		doubt_syntax(splitter);
	*text += strspn(*text, LIKE_SPACES);
	if (*text == start)
		return;

	size_t length = *start == '"' ? strlen(name) : strcspn(name, "/.\\:+[]");
	char *stem = arena_strndup(splitter->arena, name, length);
	bool built_in = cmd_has_built_in(windows_program_name(splitter->arena, stem));
	if (name[length] && (built_in || name[length] == '/'))
		doubt_syntax(splitter);
	LIST_PUSH(splitter->arena, words, built_in ? stem : name);
	if (built_in && name[length])
		LIST_PUSH(splitter->arena, words, name + length);
}

static void list_command(struct splitter *splitter, char *const *argv)
{
	const char *name = windows_program_name(splitter->arena, argv[0]);
	bool built_in = strcasecmp(name, argv[0]) == 0 && cmd_has_built_in(name);
	size_t index = splitter->result.commands.count;
	split_command(splitter, argv);
	splitter->result.commands.items[index].alias = cmd_alias(name);
	splitter->result.commands.items[index].built_in = built_in;
	/* cmd looks in the current folder first. */
	splitter->has_relative_program |= !built_in;
	for (char *const *word = argv; *word; word++)
		if (!built_in && strpbrk(*word, "*?"))
			split_doubt(splitter, "a pattern that the program may expand");
	if (built_in && text_is_among(name, "assoc|ftype|goto|path|set|setlocal"))
		split_doubt(splitter, DOUBT_BUILT_IN);
	if (built_in && text_is_among(name, "call|do|else|for|if|start"))
		split_any_tail(splitter, argv + 1, list_command);
}

static void split_cmd_script(struct splitter *splitter, const char *text)
{
	for (word_list words = { 0 };;) {
		text += strspn(text, " \t");
		if (take_redirection(splitter, &text))
			continue;
		if (!strchr(ENDS_COMMAND, *text) && words.count) {
			char *word = take_word(splitter, &text, ENDS_WORD);
			LIST_PUSH(splitter->arena, &words, word);
		} else if (!strchr(ENDS_COMMAND, *text)) {
			take_name(splitter, &text, &words);
		} else {
			LIST_PUSH(splitter->arena, &words, NULL);
			if (words.items[0])
				list_command(splitter, words.items);
			words = (word_list){ 0 };
			if (!*text)
				return;
			if (!strchr("&|", *text++))
				doubt_syntax(splitter);
		}
	}
}

/* What follows /c, /k or /r in `word`, or NULL. */
static const char *after_script_switch(const char *word)
{
	for (const char *at = word; (at = strchr(at, '/')); at++)
		if (at[1] && strchr("cCkKrR", at[1]))
			return at + 2;
	return NULL;
}

size_t split_cmd(struct splitter *splitter, char *const *argv)
{
	char *const *words = argv + 1;
	for (; *words && !after_script_switch(*words); words++)
		if (!text_is_among(*words,
				   "/d|/D|/s|/S|/q|/Q|/a|/A|/u|/U|/e:on|/E:ON|/v:off|/V:OFF"))
			split_doubt(splitter, DOUBT_OPTION);
	if (!*words || strcasecmp(*words, "/c") != 0)
		split_doubt(splitter, *words ? DOUBT_OPTION : DOUBT_INPUT);
	if (!*words)
		return 0;

	AUTO_BUFFER struct buffer script = { 0 };
	buffer_printf(&script, "%s ", after_script_switch(*words++));
	quote_cmd_script(words, &script);
	split_cmd_script(splitter, buffer_text(&script));
	/* A cmd that another shell starts may take these quotes off. */
	if (splitter->depth > 1 && *words && strpbrk(*words, " \t\"") && words[1]) {
		doubt_syntax(splitter);
		split_cmd_script(splitter, *words);
	}
	return (size_t)(words - argv);
}
