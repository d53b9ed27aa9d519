/* The members of a message: checked once against a table, and then read with no further care. */
#pragma once

#include <stdbool.h>
#include <string.h>

#include "base/json.h"
#include "base/memory.h"

enum field_type {
	FIELD_TEXT,
	FIELD_FLAG,
	FIELD_COUNT, /* an integer, not negative */
	FIELD_TEXTS,
	FIELD_LIST,
	FIELD_OBJECT,
	FIELD_VARIABLES, /* names, each with a string or null */
	FIELD_ANY,
	FIELD_UNSUPPORTED, /* it would restrict something, so only null and false pass */
};

enum field_need { FIELD_OPTIONAL, FIELD_REQUIRED };

/* A table of these ends with an empty one. A member that is null counts as absent. */
struct field {
	const char *name;
	enum field_type type;
	enum field_need need;
};

#define FIELDS(...) ((const struct field[]){ __VA_ARGS__, { NULL, FIELD_ANY, FIELD_OPTIONAL } })
#define MUST(name, type)                                                                           \
	{                                                                                          \
		name, FIELD_##type, FIELD_REQUIRED                                                 \
	}
#define MAY(name, type)                                                                            \
	{                                                                                          \
		name, FIELD_##type, FIELD_OPTIONAL                                                 \
	}

/* Other members pass. */
int fields_check(const json_t *object, const struct field *fields, struct error *err);

/* For what describes a sandbox: other members are refused. */
int fields_check_all(const json_t *object, const struct field *fields, struct error *err);

/* A NULL follows the last item, if there is one. The strings stay `object`'s. */
string_list member_texts(const json_t *object, const char *name, struct arena *arena);

/* Adds `value` as TOML on one line, less each member that is null. */
void json_add_as_toml(struct buffer *out, const json_t *value);
