/* Variables, from a list such as main() gets. */
#pragma once

#include <stdbool.h>
#include <string.h>
#include <strings.h>

#include "base/system.h"

/* Compares at most `length` bytes of two names. Windows ignores their case. */
static inline int variable_names_compare(const char *a, const char *b, size_t length)
{
	return ON_WINDOWS ? strncasecmp(a, b, length) : strncmp(a, b, length);
}

static inline bool variable_names_match(const char *a, const char *b, size_t length)
{
	return variable_names_compare(a, b, length) == 0;
}

/* NULL if it is unset or empty. */
static inline const char *environment_get(char *const *environment, const char *name)
{
	size_t length = strlen(name);
	for (char *const *at = environment; at && *at; at++)
		if (variable_names_match(*at, name, length) && (*at)[length] == '=')
			return (*at)[length + 1] ? *at + length + 1 : NULL;
	return NULL;
}
