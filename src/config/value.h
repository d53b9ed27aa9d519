/*
 * Reading parsed values. Layers are never merged into one tree: a *stack* holds the same table
 * from each layer, lowest first, and is read from the top.
 */
#pragma once

#include "base/buffer.h"
#include "base/words.h"
#include "config/toml.h"

typedef LIST_OF(const struct value *) value_list;

/* These three accept NULL for a value that is not there. */
const struct value *value_get(const struct value *table, const char *key);
bool value_is(const struct value *value, const char *text);
struct origin value_origin(const struct value *value);

/* Whether `text` is an item of `list`. */
bool value_holds(const struct value *list, const char *text);

/* The topmost value for `key`, or NULL. */
const struct value *stack_get(value_list stack, const char *key);

/* The stack of the values for `key`. */
value_list stack_descend(struct arena *arena, value_list stack, const char *key);

/* The topmost value for each key. */
value_list stack_items(struct arena *arena, value_list stack);

void stack_append(struct arena *arena, value_list *stack, value_list more);

/* Like error_fail(), after the origin. */
int origin_fail(struct error *err, struct origin origin, const char *format, ...) PRINTF_LIKE(3);

/* The keys that lead to a value, innermost first. */
struct trail {
	const struct trail *parent;
	const char *key;
};

/* These write TOML. */
void toml_add_string(struct buffer *out, const char *text);
void toml_add_value(struct buffer *out, const struct value *value);
void toml_add_trail(struct buffer *out, const struct trail *trail);
