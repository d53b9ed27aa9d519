#include "rules/quote.h"

#include <stdbool.h>
#include <string.h>

static bool needs_escapes(const char *word)
{
	AUTO_BUFFER struct buffer escaped = { 0 };
	buffer_add_escaped(&escaped, word);
	return escaped.length != strlen(word);
}

/* $'...' with octal escapes: shells differ on where a hexadecimal one ends. */
static void add_with_escapes(const char *word, struct buffer *out)
{
	buffer_add(out, "$'");
	for (; *word; word++) {
		unsigned char byte = (unsigned char)*word;
		if (byte < ' ' || byte > '~' || strchr("\\'!", byte))
			buffer_printf(out, "\\%03o", byte);
		else
			buffer_add_bytes(out, word, 1);
	}
	buffer_add(out, "'");
}

void quote_single(const char *word, struct buffer *out)
{
	buffer_add(out, "'");
	for (; *word; word++) {
		if (*word == '\'')
			buffer_add(out, "'\\'");
		buffer_add_bytes(out, word, 1);
	}
	buffer_add(out, "'");
}

void quote_word(const char *word, struct buffer *out)
{
	static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
				    "0123456789_-+.,/:@%";
	if (*word && !word[strspn(word, plain)]) {
		buffer_add(out, word);
		return;
	}
	if (needs_escapes(word)) {
		add_with_escapes(word, out);
		return;
	}
	quote_single(word, out);
}

const char *unquote_word(const char *text, struct buffer *out)
{
	bool has_escapes = *text == '$';
	text += has_escapes;
	if (*text++ != '\'')
		return NULL;
	for (; *text; text++) {
		char byte = *text;
		if (!has_escapes && strncmp(text, "'\\''", 4) == 0) {
			text += 3;
		} else if (byte == '\'') {
			return text + 1;
		} else if (has_escapes && byte == '\\') {
			size_t digits = strspn(text + 1, "01234567");
			if (digits < 3)
				return text[1 + digits] ? NULL : text + 1 + digits;
			byte = (char)((text[1] - '0') << 6 | (text[2] - '0') << 3 |
				      (text[3] - '0'));
			text += 3;
		}
		if (!byte)
			return NULL;
		buffer_add_bytes(out, &byte, 1);
	}
	return text;
}

void quote_command(char *const *argv, struct buffer *out)
{
	for (char *const *word = argv; *word; word++) {
		if (word != argv)
			buffer_add(out, " ");
		quote_word(*word, out);
	}
}

void quote_cmd_script(char *const *words, struct buffer *out)
{
	for (char *const *word = words; *word; word++) {
		bool quoted = words[1] && (!**word || strpbrk(*word, " \t")) && !strchr(*word, '"');
		buffer_printf(out, quoted ? "%s\"%s\"" : "%s%s", word == words ? "" : " ", *word);
	}
}
