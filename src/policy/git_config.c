#include "policy/git_config.h"

#include <string.h>

#include "base/buffer.h"
#include "base/utf8.h"

struct cursor {
	const char *at, *end;
	bool malformed;
};

/* The end of the text reads as the end of a line. */
static char peek(const struct cursor *cursor)
{
	if (cursor->at == cursor->end ||
	    (cursor->end - cursor->at >= 2 && memcmp(cursor->at, "\r\n", 2) == 0))
		return '\n';
	return *cursor->at;
}

static char next(struct cursor *cursor)
{
	char byte = peek(cursor);
	if (cursor->at < cursor->end)
		cursor->at += byte == *cursor->at ? 1 : 2;
	return byte;
}

static bool is_blank(char byte)
{
	return byte == ' ' || byte == '\t' || byte == '\r';
}

static void skip_line(struct cursor *cursor)
{
	while (next(cursor) != '\n')
		continue;
}

static bool is_name_byte(char byte)
{
	char lower = (char)(byte | ' ');
	return (lower >= 'a' && lower <= 'z') || (byte >= '0' && byte <= '9') || byte == '-';
}

static char *read_name(struct arena *arena, struct cursor *cursor, bool dotted)
{
	const char *start = cursor->at;
	while (is_name_byte(peek(cursor)) || (dotted && peek(cursor) == '.'))
		next(cursor);
	char *name = arena_strndup(arena, start, (size_t)(cursor->at - start));
	for (char *at = name; *at; at++)
		*at |= ' ';
	return name;
}

static bool take(struct cursor *cursor, char byte)
{
	return peek(cursor) == byte && next(cursor);
}

static void read_subsection(struct cursor *cursor, struct buffer *name)
{
	while (is_blank(peek(cursor)))
		next(cursor);
	cursor->malformed |= !take(cursor, '"');
	buffer_add(name, ".");
	while (!take(cursor, '"')) {
		take(cursor, '\\');
		if (peek(cursor) == '\n') {
			cursor->malformed = true;
			return;
		}
		char byte = next(cursor);
		buffer_add_bytes(name, &byte, 1);
	}
}

/* [a.b "c"] is the subsection "b.c" of a. */
static struct git_setting read_section(struct arena *arena, struct cursor *cursor)
{
	AUTO_BUFFER struct buffer name = { 0 };
	buffer_add(&name, read_name(arena, cursor, true));
	if (is_blank(peek(cursor)))
		read_subsection(cursor, &name);
	cursor->malformed |=
		!take(cursor, ']') || !name.length || name.length > GIT_CONFIG_MAX_SECTION;

	char *section = arena_strdup(arena, buffer_text(&name));
	char *dot = strchr(section, '.');
	if (dot)
		*dot = '\0';
	return (struct git_setting){ .section = section, .subsection = dot ? dot + 1 : NULL };
}

static char read_escape(struct cursor *cursor)
{
	char byte = next(cursor);
	switch (byte) {
	case 'n':
		return '\n';
	case 't':
		return '\t';
	case 'b':
		return '\b';
	default:
		cursor->malformed |= byte != '\\' && byte != '"';
		return byte;
	}
}

static const char *read_value(struct arena *arena, struct cursor *cursor)
{
	AUTO_BUFFER struct buffer value = { 0 };
	size_t length = 0; /* less the blanks at the end */
	bool quoted = false;
	for (char byte; (byte = next(cursor)) != '\n';) {
		if (!quoted && (byte == '#' || byte == ';')) {
			skip_line(cursor);
			break;
		}
		bool blank = !quoted && is_blank(byte);
		if (byte == '"') {
			quoted = !quoted;
		} else if (byte == '\\' && peek(cursor) == '\n') {
			next(cursor);
		} else if (!blank || value.length) {
			if (byte == '\\')
				byte = read_escape(cursor);
			buffer_add_bytes(&value, &byte, 1);
		}
		length = blank ? length : value.length;
	}
	cursor->malformed |= quoted;
	return arena_strndup(arena, buffer_text(&value), length);
}

static bool read_setting(struct arena *arena, struct cursor *cursor, struct git_setting *setting)
{
	setting->key = read_name(arena, cursor, false);
	const char *start = cursor->at;
	while (peek(cursor) == ' ' || peek(cursor) == '\t')
		next(cursor);
	if (*setting->key < 'a' || (peek(cursor) != '=' && peek(cursor) != '\n')) {
		cursor->malformed = true;
		skip_line(cursor);
		return false;
	}
	setting->value = next(cursor) == '=' ? read_value(arena, cursor) : "";
	const char *end = cursor->at;
	while (end > start && (end[-1] == '\n' || end[-1] == '\r'))
		end--;
	setting->spelling = arena_strndup(arena, start, (size_t)(end - start));
	return true;
}

struct git_config git_config_parse(struct arena *arena, const char *text, size_t length)
{
	struct cursor cursor = { text, text + length, memchr(text, '\0', length) != NULL };
	cursor.at += byte_order_mark_length(text, length);

	git_setting_list settings = { 0 };
	struct git_setting setting = { .section = "" };
	while (cursor.at < cursor.end) {
		char byte = peek(&cursor);
		if (is_blank(byte) || byte == '\n')
			next(&cursor);
		else if (byte == '#' || byte == ';')
			skip_line(&cursor);
		else if (take(&cursor, '['))
			setting = read_section(arena, &cursor);
		else if (read_setting(arena, &cursor, &setting))
			LIST_PUSH(arena, &settings, setting);
	}
	return (struct git_config){ settings, cursor.malformed };
}

const char *git_config_get(const struct git_config *config, const char *section, const char *key)
{
	const char *value = NULL;
	FOR_EACH(setting, &config->settings)
		if (!setting->subsection && strcmp(setting->section, section) == 0 &&
		    strcmp(setting->key, key) == 0)
			value = setting->value;
	return value;
}
