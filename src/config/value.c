#include "config/value.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/native_path.h"

static int compare_key(const void *key, const void *value)
{
	return strcmp(key, ((const struct value *)value)->key);
}

const struct value *value_get(const struct value *table, const char *key)
{
	if (!table || table->type != VALUE_TABLE || !table->children.count)
		return NULL;
	return bsearch(key, table->children.items, table->children.count, sizeof(*table),
		       compare_key);
}

bool value_is(const struct value *value, const char *text)
{
	return value && strcmp(value->text, text) == 0;
}

bool value_holds(const struct value *list, const char *text)
{
	FOR_EACH(item, &list->children)
		if (value_is(item, text))
			return true;
	return false;
}

struct origin value_origin(const struct value *value)
{
	return value ? value->origin : (struct origin){ 0 };
}

const struct value *stack_get(value_list stack, const char *key)
{
	const struct value *value = NULL;
	for (size_t i = stack.count; !value && i-- > 0;)
		value = value_get(stack.items[i], key);
	return value;
}

value_list stack_descend(struct arena *arena, value_list stack, const char *key)
{
	value_list values = { 0 };
	FOR_EACH(table, &stack) {
		const struct value *value = value_get(*table, key);
		if (value)
			LIST_PUSH(arena, &values, value);
	}
	return values;
}

value_list stack_items(struct arena *arena, value_list stack)
{
	value_list items = { 0 };
	FOR_EACH(table, &stack)
		FOR_EACH(item, &(*table)->children)
			if (stack_get(stack, item->key) == item)
				LIST_PUSH(arena, &items, item);
	return items;
}

void stack_append(struct arena *arena, value_list *stack, value_list more)
{
	FOR_EACH(value, &more)
		LIST_PUSH(arena, stack, *value);
}

int origin_fail(struct error *err, struct origin origin, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	(void)vsnprintf(err->message, sizeof(err->message), format, args);
	va_end(args);
	paths_shown_in(err->message);

	AUTO_ARENA struct arena arena = { 0 };
	return origin.source ? error_prefix(err, -EINVAL, "%s", origin_name(&arena, origin))
			     : -EINVAL;
}

void toml_add_string(struct buffer *out, const char *text)
{
	buffer_add(out, "\"");
	for (; *text; text++) {
		if (*text == '"' || *text == '\\')
			buffer_add(out, "\\");
		if ((unsigned char)*text < ' ' || *text == '\x7f')
			buffer_printf(out, "\\u%04x", (unsigned)*text);
		else
			buffer_add_bytes(out, text, 1);
	}
	buffer_add(out, "\"");
}

static void add_key(struct buffer *out, const char *key)
{
	static const char bare[] =
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-";
	if (*key && !key[strspn(key, bare)])
		buffer_add(out, key);
	else
		toml_add_string(out, key);
}

void toml_add_value(struct buffer *out, const struct value *value)
{
	bool table = value->type == VALUE_TABLE;
	if (value->type == VALUE_STRING) {
		toml_add_string(out, value->text);
	} else if (table || value->type == VALUE_ARRAY) {
		buffer_add(out, table ? "{" : "[");
		FOR_EACH(child, &value->children) {
			buffer_add(out, child == value->children.items ? "" : ", ");
			if (table) {
				add_key(out, child->key);
				buffer_add(out, " = ");
			}
			toml_add_value(out, child);
		}
		buffer_add(out, table ? "}" : "]");
	} else {
		buffer_add(out, value->text);
	}
}

void toml_add_trail(struct buffer *out, const struct trail *trail)
{
	if (trail->parent) {
		toml_add_trail(out, trail->parent);
		if (!*trail->key)
			return;
		buffer_add(out, ".");
	}
	add_key(out, trail->key);
}
