#include "sandbox/windows/command_line.h"

#include <string.h>
#include <strings.h>

#include "base/glob.h"
#include "rules/quote.h"

/* Windows drops dots and spaces from the end of a name. */
static bool is_named(const char *program, const char *pattern)
{
	size_t length = strlen(program);
	while (length && strchr(". ", program[length - 1]))
		length--;
	size_t start = length;
	while (start && !strchr("\\/", program[start - 1]))
		start--;
	return wildcard_matches(pattern, program + start, length - start);
}

bool command_line_is_batch(const char *program)
{
	return is_named(program, "*.bat") || is_named(program, "*.cmd");
}

static void add_backslashes(struct buffer *out, size_t count)
{
	while (count--)
		buffer_add(out, "\\");
}

/* Backslashes are special only before a quote. In a batch file, a quote is doubled instead. */
static void add_quoted(struct buffer *out, const char *word, bool batch)
{
	size_t backslashes = 0;
	buffer_add(out, "\"");
	for (; *word; word++) {
		if (*word == '"') {
			add_backslashes(out, backslashes);
			buffer_add(out, batch ? "\"" : "\\");
		}
		/* cmd has no escape for "%". This expands to one, before any name is sought. */
		if (batch && *word == '%')
			buffer_add(out, "%%cd:~,");
		backslashes = *word == '\\' ? backslashes + 1 : 0;
		buffer_add_bytes(out, word, 1);
	}
	add_backslashes(out, backslashes);
	buffer_add(out, "\"");
}

/* Programs built with MinGW or Cygwin expand what is special to a shell, unless it is quoted. */
static void add_word(struct buffer *out, const char *word, bool batch)
{
	static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
				    "0123456789#$+-./:@\\_";
	size_t length = strspn(word, plain);
	while (!batch && word[length] && strchr("=,", word[length]))
		length += 1 + strspn(word + length + 1, plain);
	buffer_add(out, " ");
	if (*word && !word[length])
		buffer_add(out, word);
	else
		add_quoted(out, word, batch);
}

static bool starts_script(const char *word)
{
	return strcasecmp(word, "/c") == 0 || strcasecmp(word, "/k") == 0;
}

/* With /s, cmd takes off the outer quotes and leaves the rest as it is. */
static void add_for_cmd(struct buffer *out, char *const *arguments)
{
	for (; *arguments && !starts_script(*arguments); arguments++)
		buffer_printf(out, " %s", *arguments);
	if (!*arguments)
		return;
	buffer_printf(out, " /s %s \"", *arguments++);
	quote_cmd_script(arguments, out);
	buffer_add(out, "\"");
}

static size_t utf16_length(const char *text)
{
	size_t units = 0;
	for (const unsigned char *at = (const unsigned char *)text; *at; at++)
		units += (size_t)((*at & 0xc0) != 0x80) + (*at >= 0xf0);
	return units;
}

int command_line_build(const char *program, char *const *arguments, struct buffer *out,
		       struct error *err)
{
	bool batch = command_line_is_batch(program);
	bool cmd = is_named(program, "cmd.exe");
	if (strchr(program, '"'))
		return error_fail(err, "a program's name cannot hold a quote");
	if (batch) {
		/* No AutoRun script, and no expansion of "!". */
		buffer_add(out, "cmd.exe /d /e:on /v:off /s /c \"");
		add_quoted(out, program, true);
	} else {
		buffer_printf(out, "\"%s\"", program);
	}
	if (cmd)
		add_for_cmd(out, arguments);
	for (; !cmd && *arguments; arguments++)
		add_word(out, *arguments, batch);
	if (batch)
		buffer_add(out, "\"");

	if ((batch || cmd) && strpbrk(buffer_text(out), "\r\n"))
		return error_fail(err, "cmd would drop all that follows a line break; join the "
				       "lines with &, or put the text in a file");
	size_t limit = batch || cmd ? COMMAND_LINE_MAX_FOR_CMD : COMMAND_LINE_MAX;
	if (utf16_length(buffer_text(out)) > limit)
		return error_fail(err,
				  "the command line is longer than the %zu characters that %s "
				  "takes; put the text in a file",
				  limit, batch || cmd ? "cmd" : "Windows");
	return 0;
}
