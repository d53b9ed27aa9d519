#include "base/json.h"

#include <stdlib.h>

#include "base/memory.h"

static void *allocate(size_t size)
{
	return must_realloc(NULL, 1, size);
}

/* Short of memory, jansson leaves out a byte of what it reads, or a member of what it builds. */
__attribute__((constructor)) static void make_allocation_certain(void)
{
	json_set_alloc_funcs(allocate, free);
}

json_t *json_from_text(const char *text)
{
	json_t *value = text ? json_string(text) : json_null();
	if (value)
		return value;
	AUTO_BUFFER struct buffer escaped = { 0 };
	buffer_add_escaped(&escaped, text);
	return json_string(buffer_text(&escaped));
}

json_t *json_from_texts(string_list texts)
{
	json_t *array = json_array();
	FOR_EACH(text, &texts)
		json_array_append_new(array, json_from_text(*text));
	return array;
}

static int add_bytes(const char *bytes, size_t length, void *out)
{
	buffer_add_bytes(out, bytes, length);
	return 0;
}

void json_add(struct buffer *out, const json_t *value, size_t flags)
{
	json_dump_callback(value, add_bytes, out, flags | JSON_ENCODE_ANY);
}

void json_add_compact(struct buffer *out, const json_t *value)
{
	json_add(out, value, JSON_COMPACT);
}

void json_format(json_t *value, struct buffer *out)
{
	json_add(out, value, JSON_INDENT(2) | JSON_ENSURE_ASCII);
	buffer_add(out, "\n");
	json_decref(value);
}
