/* Reading and writing JSON, over jansson. */
#pragma once

#include <jansson.h>

#include "base/buffer.h"
#include "base/text.h"

/* These take any `object`, NULL too, and give NULL, false or nothing for an absent member. */

static inline json_t *member(const json_t *object, const char *name)
{
	json_t *value = json_object_get(object, name);
	return json_is_null(value) ? NULL : value;
}

static inline const char *member_text(const json_t *object, const char *name)
{
	return json_string_value(json_object_get(object, name));
}

static inline bool member_flag(const json_t *object, const char *name)
{
	return json_is_true(json_object_get(object, name));
}

static inline json_int_t member_count(const json_t *object, const char *name)
{
	return json_integer_value(json_object_get(object, name));
}

static inline bool member_is(const json_t *object, const char *name, const char *text)
{
	const char *value = member_text(object, name);
	return value && texts_are_equal(value, text);
}

/* A string, or null for NULL. Text that is not UTF-8 is written as buffer_add_escaped() does. */
json_t *json_from_text(const char *text);
json_t *json_from_texts(string_list texts);

/* Adds `value` as jansson's `flags` say, and keeps it. */
void json_add(struct buffer *out, const json_t *value, size_t flags);
/* The same with no spaces or newline. */
void json_add_compact(struct buffer *out, const json_t *value);

/* Adds `value` and a newline, in ASCII alone so that a terminal only shows it. Releases `value`. */
void json_format(json_t *value, struct buffer *out);
