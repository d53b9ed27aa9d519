#include "agents/jsonc.h"

#include <stdbool.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/memory.h"
#include "base/utf8.h"

static const char spaces[] = " \t\r\n";

static size_t comment_length(const char *at)
{
	if (at[0] == '/' && at[1] == '/')
		return strcspn(at, "\r\n");
	const char *end = at[0] == '/' && at[1] == '*' ? strstr(at + 2, "*/") : NULL;
	return end ? (size_t)(end + 2 - at) : 0;
}

/* Plain JSON of the same length and lines, with spaces for the comments. */
static char *without_comments(const char *text, struct arena *arena)
{
	char *plain = arena_strdup(arena, text);
	memset(plain, ' ', byte_order_mark_length(plain, strlen(plain)));
	bool in_string = false;
	for (char *at = plain; *at; at++) {
		if (in_string && at[0] == '\\' && at[1]) {
			at++;
			continue;
		}
		in_string ^= *at == '"';
		size_t length = in_string ? 0 : comment_length(at);
		if (!length && !in_string && at[0] == '/')
			break;
		for (size_t i = 0; i < length; i++)
			at[i] = at[i] == '\n' ? '\n' : ' ';
	}
	return plain;
}

static size_t skip_spaces(const char *text, size_t at)
{
	return at + strspn(text + at, spaces);
}

static size_t back_over_spaces(const char *text, size_t at)
{
	while (at && strchr(spaces, text[at - 1]))
		at--;
	return at;
}

int jsonc_parse(const char *text, const char *name, json_t **ret, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	const char *plain = without_comments(text, &arena);
	json_error_t problem;
	json_auto_t *root = plain[skip_spaces(plain, 0)]
				    ? json_loads(plain, JSON_REJECT_DUPLICATES, &problem)
				    : json_object();
	/* The library's message goes on to quote the text, which may be a key. */
	const char *quote = root ? NULL : strstr(problem.text, " near ");
	if (!root)
		return error_fail(err, "%s:%d: %.*s", name, problem.line,
				  quote ? (int)(quote - problem.text) : -1, problem.text);
	if (!json_is_object(root))
		return error_fail(err, "%s:1: the settings must be an object", name);
	*ret = TAKE(root);
	return 0;
}

static json_t *follow(const json_t *container, const json_t *step)
{
	return json_is_string(step) ? json_object_get(container, json_string_value(step))
				    : json_array_get(container, (size_t)json_integer_value(step));
}

json_t *jsonc_get(json_t *root, const json_t *trail)
{
	for (size_t i = 0; i < json_array_size(trail); i++)
		root = follow(root, json_array_get(trail, i));
	return root;
}

/* Offsets into the text. For a member, `start` is that of its key. */
struct item {
	size_t start, value, end;
};

/* Reads the value at `*at` in valid JSON, and moves past it. */
static json_t *take_value(const char *plain, size_t *at)
{
	json_error_t read;
	json_t *value = json_loads(plain + *at, JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK, &read);
	*at += (size_t)read.position;
	return value;
}

/* Finds `step` in the container that opens at `open`; or else gives its last item, if any. */
static bool find_item(const char *plain, size_t open, const json_t *step, struct item *ret)
{
	*ret = (struct item){ .end = open + 1 };
	size_t at = skip_spaces(plain, open + 1);
	for (json_int_t index = 0; !strchr("]}", plain[at]); index++) {
		ret->start = at;
		json_auto_t *key =
			plain[open] == '{' ? take_value(plain, &at) : json_integer(index);
		if (plain[open] == '{')
			at = skip_spaces(plain, skip_spaces(plain, at) + 1);
		ret->value = at;
		json_decref(take_value(plain, &at));
		ret->end = at;
		if (json_equal(key, step))
			return true;
		at = skip_spaces(plain, at);
		at = skip_spaces(plain, at + (plain[at] == ','));
	}
	return false;
}

static void splice(struct buffer *text, size_t start, size_t end, const char *middle)
{
	struct buffer changed = { 0 };
	buffer_add_bytes(&changed, buffer_text(text), start);
	buffer_add(&changed, middle);
	buffer_add(&changed, buffer_text(text) + end);
	buffer_free(text);
	*text = changed;
}

static const char *indentation_at(const char *text, size_t at, struct arena *arena)
{
	while (at && text[at - 1] != '\n')
		at--;
	return arena_strndup(arena, text + at, strspn(text + at, " \t"));
}

static const char *newline_of(const char *text)
{
	return strstr(text, "\r\n") ? "\r\n" : "\n";
}

struct layout {
	const char *newline, *margin, *step;
};

/* Writes the one item of `holder`. With no `newline`, on one line. */
static void add_item(const json_t *holder, const struct layout *layout, struct buffer *out)
{
	AUTO_FREE char *dump = json_dumps(holder, layout->newline ? JSON_INDENT(1) : 0);
	const char *end = dump + back_over_spaces(dump, strlen(dump) - 1);
	for (const char *at = dump + 1; at < end; at++) {
		if (*at != '\n') {
			buffer_add_bytes(out, at, 1);
			continue;
		}
		buffer_printf(out, "%s%s", layout->newline, layout->margin);
		for (at++; at[1] == ' '; at++)
			buffer_add(out, layout->step);
	}
}

static const char *indentation_step(const char *text, const char *plain, struct arena *arena)
{
	size_t first = skip_spaces(plain, skip_spaces(plain, 0) + 1);
	const char *step = indentation_at(text, first, arena);
	return *step ? step : "  ";
}

static void append(struct buffer *buffer, const char *plain, size_t open, struct item last,
		   const json_t *holder, struct arena *arena)
{
	const char *text = buffer_text(buffer);
	size_t close = skip_spaces(plain, last.end);
	size_t at = back_over_spaces(text, close);
	bool has_lines = strcspn(text + open, "\r\n") < close - open;
	const char *outer = indentation_at(text, open, arena);
	struct layout layout = { .step = indentation_step(text, plain, arena) };
	layout.newline = has_lines || !last.start ? newline_of(text) : NULL;
	layout.margin = last.start && strcspn(text + open, "\n") < last.start - open
				? indentation_at(text, last.start, arena)
				: arena_printf(arena, "%s%s", outer, layout.step);

	AUTO_BUFFER struct buffer added = { 0 };
	buffer_add(&added, layout.newline ? "" : " ");
	add_item(holder, &layout, &added);
	if (layout.newline && !has_lines)
		buffer_printf(&added, "%s%s", layout.newline, outer);
	splice(buffer, at, at, buffer_text(&added));
	if (last.start)
		splice(buffer, last.end, last.end, ",");
}

/* `value`, inside the containers that the steps from `first` on lead through. */
static json_t *wrap(const json_t *trail, size_t first, json_t *value)
{
	json_t *wrapped = json_incref(value);
	for (size_t i = json_array_size(trail); i-- > first;) {
		const char *key = json_string_value(json_array_get(trail, i));
		wrapped = key ? json_pack("{so}", key, wrapped) : json_pack("[o]", wrapped);
	}
	return wrapped;
}

int jsonc_add(struct buffer *text, const json_t *trail, json_t *value, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	const char *plain = without_comments(buffer_text(text), &arena);
	if (!plain[skip_spaces(plain, 0)]) {
		const char *newline = newline_of(buffer_text(text));
		bool in_comment = strchr(buffer_text(text), '/') && plain[text->length - 1] != '\n';
		buffer_printf(text, "%s{}%s", in_comment ? newline : "", newline);
		plain = without_comments(buffer_text(text), &arena);
	}
	size_t open = skip_spaces(plain, 0);
	const char *name = "the top level";
	for (size_t i = 0; i < json_array_size(trail); i++) {
		const char *key = json_string_value(json_array_get(trail, i));
		if (plain[open] != (key ? '{' : '['))
			return error_fail(err, "\"%s\" must be an %s", name,
					  key ? "object" : "array");
		struct item item;
		if (!find_item(plain, open, key ? json_array_get(trail, i) : NULL, &item)) {
			json_auto_t *holder = wrap(trail, i, value);
			append(text, plain, open, item, holder, &arena);
			return 0;
		}
		name = key;
		open = item.value;
	}
	return error_fail(err, "\"%s\" is set already", name);
}

void jsonc_remove(struct buffer *text, const json_t *trail)
{
	AUTO_ARENA struct arena arena = { 0 };
	const char *plain = without_comments(buffer_text(text), &arena);
	struct item item = { .value = skip_spaces(plain, 0) };
	for (size_t i = 0; i < json_array_size(trail); i++)
		if ((plain[item.value] != '{' && plain[item.value] != '[') ||
		    !find_item(plain, item.value, json_array_get(trail, i), &item))
			return;

	size_t after = skip_spaces(plain, item.end);
	size_t before = back_over_spaces(plain, item.start) - 1;
	if (plain[after] == ',')
		splice(text, after, after + 1, "");
	/* The line break before it may end a comment, which must not swallow what follows. */
	const char *rest = buffer_text(text) + item.end;
	size_t start = back_over_spaces(buffer_text(text), item.start);
	if (start != before + 1 && strspn(rest, " \t") < strcspn(rest, "\r\n"))
		start = item.start;
	splice(text, start, item.end, "");
	if (plain[after] != ',' && plain[before] == ',')
		splice(text, before, before + 1, "");
}
