#include "server/fields.h"

static bool holds_only_texts(const json_t *array)
{
	for (size_t i = 0; i < json_array_size(array); i++)
		if (!json_is_string(json_array_get(array, i)))
			return false;
	return json_is_array(array);
}

static bool holds_variables(json_t *object)
{
	const char *name;
	json_t *value;
	json_object_foreach(object, name, value) {
		if (!*name || strchr(name, '=') || !(json_is_string(value) || json_is_null(value)))
			return false;
	}
	return json_is_object(object);
}

/* What `value` should have been, or NULL if it is. */
static const char *find_fault(json_t *value, enum field_type type)
{
	switch (type) {
	case FIELD_TEXT:
		return json_is_string(value) ? NULL : "a string";
	case FIELD_FLAG:
		return json_is_boolean(value) ? NULL : "true or false";
	case FIELD_COUNT:
		return json_is_integer(value) && json_integer_value(value) >= 0
			       ? NULL
			       : "a whole number, 0 or more";
	case FIELD_TEXTS:
		return holds_only_texts(value) ? NULL : "a list of strings";
	case FIELD_LIST:
		return json_is_array(value) ? NULL : "a list";
	case FIELD_OBJECT:
		return json_is_object(value) ? NULL : "an object";
	case FIELD_VARIABLES:
		return holds_variables(value) ? NULL : "an object of strings, with no = in a name";
	case FIELD_UNSUPPORTED:
		return json_is_false(value) ? NULL : "left out, since ultari cannot honour it";
	default:
		return NULL;
	}
}

int fields_check(const json_t *object, const struct field *fields, struct error *err)
{
	for (const struct field *field = fields; field && field->name; field++) {
		json_t *value = member(object, field->name);
		if (!value && field->need == FIELD_REQUIRED)
			return error_fail(err, "missing field `%s`", field->name);
		const char *wanted = value ? find_fault(value, field->type) : NULL;
		if (wanted)
			return error_fail(err, "`%s` must be %s", field->name, wanted);
	}
	return 0;
}

int fields_check_all(const json_t *object, const struct field *fields, struct error *err)
{
	if (!json_is_object(object))
		return error_fail(err, "expected an object with `%s`", fields->name);
	const char *name;
	json_t *value;
	json_object_foreach((json_t *)object, name, value) {
		const struct field *field = fields;
		while (field->name && strcmp(field->name, name) != 0)
			field++;
		if (!field->name && !json_is_null(value))
			return error_fail(err, "unknown field `%.200s`, which ultari cannot honour",
					  name);
	}
	return fields_check(object, fields, err);
}

string_list member_texts(const json_t *object, const char *name, struct arena *arena)
{
	const json_t *array = member(object, name);
	string_list texts = { 0 };
	for (size_t i = 0; i < json_array_size(array); i++)
		if (json_is_string(json_array_get(array, i)))
			LIST_PUSH(arena, &texts, json_string_value(json_array_get(array, i)));
	LIST_PUSH(arena, &texts, NULL);
	texts.count--;
	return texts;
}

static void add_toml_table(struct buffer *out, json_t *object)
{
	const char *separator = "";
	const char *name;
	json_t *value;
	buffer_add(out, "{");
	json_object_foreach(object, name, value) {
		if (json_is_null(value))
			continue;
		json_auto_t *key = json_string(name);
		buffer_add(out, separator);
		json_add_compact(out, key);
		buffer_add(out, "=");
		json_add_as_toml(out, value);
		separator = ",";
	}
	buffer_add(out, "}");
}

void json_add_as_toml(struct buffer *out, const json_t *value)
{
	if (json_is_object(value)) {
		add_toml_table(out, (json_t *)value);
	} else if (json_is_array(value)) {
		buffer_add(out, "[");
		for (size_t i = 0; i < json_array_size(value); i++) {
			buffer_add(out, i ? "," : "");
			json_add_as_toml(out, json_array_get(value, i));
		}
		buffer_add(out, "]");
	} else {
		json_add_compact(out, value);
	}
}
