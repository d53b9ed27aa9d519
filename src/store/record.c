#include "store/record.h"

#include <stdio.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/json.h"
#include "base/text.h"
#include "base/utf8.h"
#include "store/limits.h"

static const char hex_digits[] = "0123456789abcdef";

json_t *record_new(void)
{
	json_t *record = json_object();
	json_object_set_new(record, "v", json_integer(STORE_VERSION));
	return record;
}

void record_format(const json_t *record, struct buffer *out)
{
	json_add(out, record, JSON_COMPACT | JSON_ENSURE_ASCII);
	buffer_add(out, "\n");
}

bool record_line_is_blank(const char *line, size_t length)
{
	for (size_t i = byte_order_mark_length(line, length); i < length; i++)
		if (line[i] != ' ' && line[i] != '\t' && line[i] != '\r' && line[i] != '\n')
			return false;
	return true;
}

int record_parse(const char *text, size_t length, json_t **ret, struct error *err)
{
	size_t mark = byte_order_mark_length(text, length);
	json_auto_t *record = json_loadb(text + mark, length - mark, JSON_REJECT_DUPLICATES, NULL);
	json_int_t version = member_count(record, "v");
	if (version < 1)
		return error_fail(err, "a damaged record (%s); correct or delete it",
				  record ? "no version" : "not JSON");
	if (version > STORE_VERSION) {
		error_fail(err, "a record of format %ld, which needs a newer ultari",
			   (long)version);
		return RECORD_IS_NEWER;
	}
	*ret = TAKE(record);
	return 0;
}

struct hex_key {
	char text[32];
};

static struct hex_key hex_key(const char *key)
{
	struct hex_key name;
	(void)snprintf(name.text, sizeof(name.text), "%s_hex", key);
	return name;
}

static json_t *to_hex(const char *text)
{
	AUTO_BUFFER struct buffer hex = { 0 };
	for (const unsigned char *at = (const unsigned char *)text; *at; at++)
		buffer_add_bytes(&hex, (char[]){ hex_digits[*at >> 4], hex_digits[*at & 15] }, 2);
	return json_string(buffer_text(&hex));
}

static const char *from_hex(const char *hex, struct arena *arena)
{
	size_t length = strlen(hex);
	if (length % 2 || strspn(hex, hex_digits) != length)
		return NULL;
	char *text = arena_alloc(arena, length / 2 + 1);
	for (size_t i = 0; i < length; i++)
		text[i / 2] = (char)(text[i / 2] << 4 | (strchr(hex_digits, hex[i]) - hex_digits));
	return strlen(text) == length / 2 ? text : NULL;
}

void record_set_text(json_t *record, const char *key, const char *text)
{
	json_t *value = json_from_text(text);
	bool exact = texts_are_equal(json_string_value(value), text);
	json_object_set_new(record, key, value);
	if (!exact)
		json_object_set_new(record, hex_key(key).text, to_hex(text));
}

void record_set_list(json_t *record, const char *key, const string_list *list)
{
	json_t *array = json_array();
	bool exact = true;
	FOR_EACH(text, list) {
		json_t *value = json_from_text(*text);
		exact = exact && texts_are_equal(json_string_value(value), *text);
		json_array_append_new(array, value);
	}
	json_object_set_new(record, key, array);
	if (exact)
		return;
	array = json_array();
	FOR_EACH(text, list)
		json_array_append_new(array, to_hex(*text));
	json_object_set_new(record, hex_key(key).text, array);
}

/* The log's reader counts on this order. */
void record_set_owner(json_t *record, const struct owner *owner)
{
	static const record_name keys[] = { "project", "session", "parent", "turn", "run" };
	const char *values[] = { owner->project, owner->session, owner->parent, owner->turn,
				 owner->run };
	for (size_t i = 0; i < COUNT_OF(keys); i++)
		if (values[i])
			record_set_text(record, keys[i], values[i]);
	if (owner->read_only)
		json_object_set_new(record, "read_only", json_true());
}

void record_require(struct record_reader *reader, const char *key, bool holds)
{
	if (!holds && !reader->wrong)
		reader->wrong = key;
}

static const char *text_of(struct record_reader *reader, const char *key, const json_t *value,
			   bool is_hex)
{
	const char *text = json_string_value(value);
	if (text)
		text = is_hex ? from_hex(text, reader->arena) : arena_strdup(reader->arena, text);
	record_require(reader, key, text);
	return text ? text : "";
}

const char *record_text(struct record_reader *reader, const char *key)
{
	const json_t *hex = member(reader->record, hex_key(key).text);
	const json_t *value = hex ? hex : member(reader->record, key);
	return value ? text_of(reader, key, value, hex) : NULL;
}

const char *record_required_text(struct record_reader *reader, const char *key)
{
	const char *text = record_text(reader, key);
	record_require(reader, key, text && *text);
	return text ? text : "";
}

string_list record_list(struct record_reader *reader, const char *key)
{
	const json_t *hex = member(reader->record, hex_key(key).text);
	const json_t *array = hex ? hex : member(reader->record, key);
	record_require(reader, key, !array || json_is_array(array));
	string_list list = { 0 };
	for (size_t i = 0; i < json_array_size(array); i++)
		LIST_PUSH(reader->arena, &list,
			  text_of(reader, key, json_array_get(array, i), hex));
	return list;
}

bool record_flag(struct record_reader *reader, const char *key)
{
	const json_t *value = member(reader->record, key);
	record_require(reader, key, !value || json_is_boolean(value));
	return json_is_true(value);
}

int64_t record_number(struct record_reader *reader, const char *key)
{
	const json_t *value = member(reader->record, key);
	bool fits = json_is_integer(value) && json_integer_value(value) >= 0;
	record_require(reader, key, !value || fits);
	return fits ? json_integer_value(value) : 0;
}

struct owner record_owner(struct record_reader *reader)
{
	return (struct owner){ record_text(reader, "project"), record_text(reader, "session"),
			       record_text(reader, "parent"),  record_text(reader, "turn"),
			       record_text(reader, "run"),     record_flag(reader, "read_only") };
}

int record_find_name(const char *name, const record_name *names, size_t count)
{
	for (size_t i = 0; name && i < count; i++)
		if (strcmp(name, names[i]) == 0)
			return (int)i;
	return -1;
}

int record_choice(struct record_reader *reader, const char *key, const record_name *names,
		  size_t count)
{
	int index = record_find_name(json_string_value(member(reader->record, key)), names, count);
	record_require(reader, key, index >= 0);
	return index < 0 ? 0 : index;
}

int record_verdict(const struct record_reader *reader, struct error *err)
{
	if (!reader->wrong)
		return 0;
	return error_fail(err,
			  "a damaged record (\"%s\" is wrong or missing); correct or delete it",
			  reader->wrong);
}
