/* The route in Codex's environments.toml. Each line of ours is marked, and so is each that it
 * replaces. */
#include <string.h>

#include "agents/route.h"
#include "base/text.h"
#include "base/utf8.h"
#include "config/value.h"

static const char added_mark[] = " # added by ultari install";
static const char replaced_mark[] = "# replaced by ultari install: ";

static size_t line_length(const char *line)
{
	size_t length = strcspn(line, "\n");
	return length + (line[length] == '\n');
}

/* Copies a byte-order mark, and returns what follows it. */
static const char *copy_mark(const struct buffer *text, struct buffer *out)
{
	size_t length = byte_order_mark_length(text->data, text->length);
	buffer_add_bytes(out, BYTE_ORDER_MARK, length);
	return buffer_text(text) + length;
}

static bool is_added(const char *line)
{
	size_t length = strcspn(line, "\r\n");
	size_t mark = strlen(added_mark);
	return length >= mark && memcmp(line + length - mark, added_mark, mark) == 0;
}

static int parse(const char *name, const struct buffer *text, struct arena *arena,
		 struct value *ret, struct error *err)
{
	return toml_parse(arena, name, buffer_text(text), text->length, ret, err);
}

/* Takes `changed` only if it still parses: lines are not always whole settings. */
static int adopt(const char *name, struct buffer *text, const struct buffer *changed,
		 struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct value document;
	if (parse(name, changed, &arena, &document, err) < 0)
		return error_fail(err,
				  "%s: cannot change this line by line; write each environment as "
				  "an [[environments]] table, and each other setting once, on one "
				  "line",
				  name);
	buffer_free(text);
	buffer_add(text, buffer_text(changed));
	return 0;
}

int route_remove_environment(const char *name, struct buffer *text, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct value document;
	int r = parse(name, text, &arena, &document, err);
	if (r < 0)
		return r;
	AUTO_BUFFER struct buffer out = { 0 };
	bool in_our_table = false;
	for (const char *line = copy_mark(text, &out); *line; line += line_length(line)) {
		char first = line[strspn(line, " \t")];
		if (first == '[')
			in_our_table = is_added(line);
		if (is_added(line))
			continue;
		/* What the user added to our table would else fall to the table before it. */
		if (in_our_table && !strchr("#\r\n", first))
			buffer_add(&out, "# ");
		while (text_starts_with(line, replaced_mark))
			line += strlen(replaced_mark);
		buffer_add_bytes(&out, line, line_length(line));
	}
	return adopt(name, text, &out, err);
}

static void add_table(const char *const *argv, const char *end, struct buffer *out)
{
	buffer_printf(out, "[[environments]]%sid = \"ultari\"%sprogram = ", end, end);
	toml_add_string(out, argv[0]);
	buffer_printf(out, "%sargs = [", end);
	for (size_t i = 1; argv[i]; i++) {
		buffer_add(out, i > 1 ? ", " : "");
		toml_add_string(out, argv[i]);
	}
	buffer_printf(out, "]%s", end);
}

static bool holds_route(const struct value *document, const char *const *argv)
{
	const struct value *list = value_get(document, "environments");
	if (!list || !value_is(value_get(document, "default"), "ultari") ||
	    !value_is(value_get(document, "include_local"), "false"))
		return false;
	FOR_EACH(table, &list->children) {
		const struct value *words = value_get(table, "args");
		if (value_is(value_get(table, "id"), "ultari") &&
		    value_is(value_get(table, "program"), argv[0]) && words &&
		    words->children.count && value_is(words->children.items, argv[1]))
			return true;
	}
	return false;
}

static int check_name_is_free(const struct value *document, struct error *err)
{
	const struct value *list = value_get(document, "environments");
	for (size_t i = 0; list && i < list->children.count; i++) {
		const struct value *id = value_get(&list->children.items[i], "id");
		if (value_is(id, "ultari"))
			return origin_fail(err, id->origin,
					   "another environment is called ultari; rename it");
	}
	return 0;
}

int route_add_environment(const char *const *argv, const char *name, struct buffer *text,
			  struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct value document;
	int r = parse(name, text, &arena, &document, err);
	if (r < 0 || holds_route(&document, argv))
		return r;
	r = route_remove_environment(name, text, err);
	if (r == 0)
		r = parse(name, text, &arena, &document, err);
	if (r == 0)
		r = check_name_is_free(&document, err);
	if (r < 0)
		return r;

	const char *newline = strstr(buffer_text(text), "\r\n") ? "\r\n" : "\n";
	const char *end = arena_printf(&arena, "%s%s", added_mark, newline);
	AUTO_BUFFER struct buffer out = { 0 };
	const char *line = copy_mark(text, &out);
	buffer_printf(&out, "default = \"ultari\"%sinclude_local = false%s", end, end);
	for (unsigned number = 1; *line; line += line_length(line), number++) {
		if (number == value_origin(value_get(&document, "default")).line ||
		    number == value_origin(value_get(&document, "include_local")).line)
			buffer_add(&out, replaced_mark);
		buffer_add_bytes(&out, line, line_length(line));
	}
	buffer_add(&out, out.data[out.length - 1] == '\n' ? "" : newline);
	add_table(argv, end, &out);
	return adopt(name, text, &out, err);
}
