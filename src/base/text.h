/* Comparing strings, and lists of them. */
#pragma once

#include <stdbool.h>
#include <string.h>

#include "base/memory.h"

/* NULL equals only NULL. */
static inline bool texts_are_equal(const char *a, const char *b)
{
	return a && b ? strcmp(a, b) == 0 : a == b;
}

static inline bool text_starts_with(const char *text, const char *start)
{
	return strncmp(text, start, strlen(start)) == 0;
}

static inline bool text_ends_with(const char *text, const char *ending)
{
	size_t length = strlen(text);
	return length >= strlen(ending) && strcmp(text + length - strlen(ending), ending) == 0;
}

static inline bool text_is_listed(const char *text, const string_list *list)
{
	FOR_EACH(item, list)
		if (texts_are_equal(*item, text))
			return true;
	return false;
}

static inline bool lists_are_equal(const string_list *a, const string_list *b)
{
	bool equal = a->count == b->count;
	for (size_t i = 0; equal && i < a->count; i++)
		equal = texts_are_equal(a->items[i], b->items[i]);
	return equal;
}
