/* Writing the log. Every run comes here twice, so this takes no more than the file's own lock. */
#include "store/log.h"

#include <stdlib.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/path.h"
#include "base/utf8.h"
#include "store/mask.h"
#include "store/parts.h"
#include "store/record.h"

enum { NUMBER_DIGITS = 8, SHORTEST_CUT = 16, ROTATION_TRIES = 8 };

static char *put_digits(char *at, int64_t value, int digits, char after)
{
	for (int i = digits - 1; i >= 0; i--, value /= 10)
		at[i] = (char)('0' + value % 10);
	at[digits] = after;
	return at + digits + 1;
}

static int days_in_year(int year)
{
	return 365 + (year % 4 == 0 && (year % 100 != 0 || year % 400 == 0));
}

/* Not gmtime(), which first reads the time zone's file. */
void log_format_time(int64_t ms, char ret[LOG_TIME_SIZE])
{
	enum { DAY_MS = 24 * 3600 * 1000, LAST_YEAR = 9999 };
	ms = ms < 0 ? 0 : ms;
	int64_t day = ms / DAY_MS;
	int year = 1970, month = 0;
	for (; day >= days_in_year(year) && year < LAST_YEAR; year++)
		day -= days_in_year(year);
	const int lengths[] = { 31, days_in_year(year) - 337, 31, 30, 31, 30, 31, 31, 30, 31, 30 };
	for (; month < (int)COUNT_OF(lengths) && day >= lengths[month]; month++)
		day -= lengths[month];

	char *at = put_digits(ret, year, 4, '-');
	at = put_digits(at, month + 1, 2, '-');
	at = put_digits(at, day + 1, 2, 'T');
	at = put_digits(at, ms / 3600000 % 24, 2, ':');
	at = put_digits(at, ms / 60000 % 60, 2, ':');
	at = put_digits(at, ms / 1000 % 60, 2, '.');
	*put_digits(at, ms % 1000, 3, 'Z') = '\0';
}

void log_hide_secrets_of(struct store *store, char *const *environment)
{
	mask_collect(environment, &store->arena, &store_files(store)->secrets);
}

void log_hide_secret(struct store *store, const char *value)
{
	mask_add(value, &store->arena, &store_files(store)->secrets);
}

string_list log_secrets(struct store *store)
{
	return store_files(store)->secrets;
}

const char *log_mask(struct store *store, const char *text, struct arena *arena)
{
	return mask_text(text, &store_files(store)->secrets, arena);
}

struct tidying {
	const string_list *secrets;
	struct arena *arena;
	size_t limit; /* of a string's bytes, and of an array's or object's items */
	bool cut;
};

static json_t *tidy(struct tidying *tidying, json_t *value);

static json_t *tidy_text(struct tidying *tidying, const char *masked)
{
	size_t length = strlen(masked), kept = utf8_fit(masked, tidying->limit);
	if (kept == length)
		return json_from_text(masked);
	tidying->cut = true;
	return json_from_text(arena_printf(tidying->arena, "%.*s[cut: %zu more bytes]", (int)kept,
					   masked, length - kept));
}

static json_t *tidy_array(struct tidying *tidying, const json_t *array)
{
	size_t count = json_array_size(array);
	if (count > tidying->limit) {
		count = tidying->limit;
		tidying->cut = true;
	}
	string_list words = { 0 };
	for (size_t i = 0; i < count; i++) {
		const char *word = json_string_value(json_array_get(array, i));
		LIST_PUSH(tidying->arena, &words, word ? word : "");
	}
	words = mask_words(&words, tidying->secrets, tidying->arena);
	json_t *copy = json_array();
	for (size_t i = 0; i < count; i++) {
		json_t *item = json_array_get(array, i);
		json_array_append_new(copy, json_is_string(item)
						    ? tidy_text(tidying, words.items[i])
						    : tidy(tidying, item));
	}
	return copy;
}

/* Leaves what `record` has, and exact bytes, in which no secret could be seen. */
static json_t *tidy_into(struct tidying *tidying, json_t *record, json_t *fields)
{
	const char *key;
	json_t *value;
	json_object_foreach(fields, key, value) {
		if (!json_object_get(record, key) && !strstr(key, "_hex"))
			json_object_set_new(record, key, tidy(tidying, value));
	}
	return record;
}

/* A copy with no secret, within the limit. Masking comes first: half a secret is not known. */
static json_t *tidy(struct tidying *tidying, json_t *value)
{
	if (json_is_string(value))
		return tidy_text(tidying, mask_text(json_string_value(value), tidying->secrets,
						    tidying->arena));
	if (json_is_array(value))
		return tidy_array(tidying, value);
	return json_is_object(value) ? tidy_into(tidying, json_object(), value)
				     : json_incref(value);
}

void log_format(struct store *store, const struct owner *owner, const char *event, json_t *fields,
		struct buffer *lines)
{
	char now[LOG_TIME_SIZE];
	log_format_time(time_now_ms(), now);
	struct tidying tidying = { &store_files(store)->secrets, &store->arena, LOG_MAX_TEXT,
				   false };
	struct arena_mark mark = arena_mark(&store->arena);
	for (size_t start = lines->length;; tidying.limit /= 2) {
		json_auto_t *record = record_new();
		record_set_text(record, "time", now);
		record_set_text(record, "event", event);
		if (owner)
			record_set_owner(record, owner);
		bool is_last_try = tidying.limit < SHORTEST_CUT;
		if (!is_last_try)
			tidy_into(&tidying, record, fields);
		if (tidying.cut || is_last_try)
			json_object_set_new(record, "cut", json_true());
		record_format(record, lines);
		arena_rewind(&store->arena, mark);
		if (lines->length - start <= LOG_MAX_RECORD || is_last_try)
			break;
		lines->length = start;
	}
	json_decref(fields);
}

const char *log_path(const struct store *store, const char *name, struct arena *arena)
{
	return arena_printf(arena, "%s/log/%s", store->root, name);
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

int log_list_old(const struct store *store, struct arena *arena, string_list *ret)
{
	string_list names = { 0 };
	int r = disk_list(log_path(store, "", arena), arena, &names);
	*ret = (string_list){ 0 };
	FOR_EACH(name, &names)
		if (strspn(*name, "0123456789") == NUMBER_DIGITS &&
		    strcmp(*name + NUMBER_DIGITS, ".jsonl") == 0)
			LIST_PUSH(arena, ret, *name);
	if (ret->count)
		qsort(ret->items, ret->count, sizeof(ret->items[0]), compare_names);
	return r;
}

/*
 * One rename, so a kill leaves nothing half done. Nobody adds to a full file, so a writer that
 * opened this one before the rename comes here too, and then opens the new one.
 */
static int rotate(struct store *store, const char *current, struct error *err)
{
	AUTO_UNLOCK struct store *locked = NULL;
	int r = store_lock(store, &locked, err);
	struct disk_facts facts;
	if (r < 0 || disk_examine(current, &facts) < 0 || facts.size < LOG_FILE_BYTES)
		return r;

	AUTO_ARENA struct arena arena = { 0 };
	string_list old;
	if ((r = log_list_old(store, &arena, &old)) < 0)
		return r;
	long number = old.count ? strtol(old.items[old.count - 1], NULL, 10) + 1 : 1;
	const char *name = arena_printf(&arena, "%0*ld.jsonl", NUMBER_DIGITS, number);
	r = disk_rename(current, log_path(store, name, &arena));
	for (size_t i = 0; r == 0 && i + LOG_OLD_FILES <= old.count; i++)
		disk_remove(log_path(store, old.items[i], &arena));
	return r;
}

/* -EAGAIN if the file is full. */
static int append(const char *path, const struct buffer *lines, bool durable, struct arena *arena)
{
	AUTO_DISK_UNLOCK disk_file file = DISK_NONE;
	/* The holder may be stopped. One write adds whole lines even without the lock. */
	int r = disk_lock(path, LOG_LOCK_PATIENCE_MS, &file);
	int64_t size = r < 0 && r != -EBUSY ? r : disk_size(file);
	if (size < 0 || size >= LOG_FILE_BYTES)
		return size < 0 ? (int)size : -EAGAIN;
	if (durable && size == 0 && (r = disk_sync_path(path_parent(arena, path))) < 0)
		return r;
	return store_append_lines(file, size, lines, durable);
}

int log_write(struct store *store, const struct buffer *lines, bool durable, struct error *err)
{
	int r = store_check_root(store, err);
	if (r < 0 || lines->length == 0)
		return r;
	AUTO_ARENA struct arena arena = { 0 };
	const char *path = log_path(store, LOG_CURRENT, &arena);
	r = append(path, lines, durable, &arena);
	for (int i = 0; r == -EAGAIN && i < ROTATION_TRIES; i++)
		if ((r = rotate(store, path, err)) == 0)
			r = append(path, lines, durable, &arena);
	return r < 0 ? error_set(err, r, "cannot write the log %s", path) : 0;
}

int log_add(struct store *store, const struct owner *owner, const char *event, json_t *fields,
	    struct error *err)
{
	AUTO_BUFFER struct buffer line = { 0 };
	log_format(store, owner, event, fields, &line);
	return log_write(store, &line, false, err);
}
