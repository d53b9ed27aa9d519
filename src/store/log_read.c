/* Reading the log. Parsing is the dear part, so a line that we wrote is judged by its start. */
#include <string.h>

#include "base/cleanup.h"
#include "store/log.h"
#include "store/parts.h"
#include "store/record.h"

enum { CHUNK_BYTES = 4 * LOG_MAX_RECORD };

struct log_file {
	const char *path;
	disk_file file;
	int64_t size;
};

struct search {
	struct store *store;
	struct arena arena;
	LIST_OF(struct log_file) files;
	char *chunk;

	/* The filter, with each text as JSON in quotes. */
	const char *project, *session, *since;
	string_list events;

	bool skips_like_runs;
	struct buffer last_run; /* from its "cwd" on, where its policy is */

	bool only_counts;
	size_t found, skipped;
	bool (*visit)(void *context, const json_t *record);
	void *context;
};

struct cursor {
	const char *at, *end;
};

static bool skip(struct cursor *cursor, const char *text)
{
	size_t length = strlen(text);
	if ((size_t)(cursor->end - cursor->at) < length || memcmp(cursor->at, text, length) != 0)
		return false;
	cursor->at += length;
	return true;
}

/* Takes `key` and the string after it, with its quotes. Empty if another key is next. */
static struct cursor take_field(struct cursor *line, const char *key)
{
	struct cursor rest = *line;
	if (!skip(&rest, key))
		return (struct cursor){ line->at, line->at };
	const char *start = rest.at;
	for (const char *at = start + 1; at < rest.end;
	     at += *at == '\\' && at + 1 < rest.end ? 2 : 1)
		if (*at == '"') {
			line->at = at + 1;
			return (struct cursor){ start, at + 1 };
		}
	return (struct cursor){ line->at, line->at };
}

static bool is_wanted(struct cursor field, const char *wanted)
{
	return !wanted || skip(&field, wanted);
}

enum match { MATCH_NO, MATCH_YES, MATCH_UNKNOWN };

static enum match match_line(const struct search *search, struct cursor line)
{
	struct cursor time = take_field(&line, "{\"v\":1,\"time\":");
	struct cursor event = take_field(&line, ",\"event\":");
	if (time.end - time.at != LOG_TIME_SIZE + 1 || event.at == event.end || line.end[-1] != '}')
		return MATCH_UNKNOWN;
	bool wanted = search->events.count == 0;
	FOR_EACH(name, &search->events)
		wanted = wanted || is_wanted(event, *name);
	if (!wanted ||
	    (search->since && strncmp(time.at + 1, search->since, LOG_TIME_SIZE - 1) < 0))
		return MATCH_NO;
	if (!is_wanted(take_field(&line, ",\"project\":"), search->project))
		return MATCH_NO;
	take_field(&line, ",\"project_hex\":");
	return is_wanted(take_field(&line, ",\"session\":"), search->session) ? MATCH_YES
									      : MATCH_NO;
}

/* For a line that an editor or another program has laid out otherwise. */
static bool record_matches(const struct search *search, const json_t *record)
{
	static const record_name keys[] = { "time", "event", "project", "session" };
	json_auto_t *start = record_new();
	for (size_t i = 0; i < COUNT_OF(keys); i++)
		json_object_set(start, keys[i], json_object_get(record, keys[i]));
	AUTO_BUFFER struct buffer line = { 0 };
	record_format(start, &line);
	return match_line(search, (struct cursor){ line.data, line.data + line.length - 1 }) ==
	       MATCH_YES;
}

static int parse_line(struct cursor line, json_t **ret, struct error *err)
{
	int r = record_parse(line.at, (size_t)(line.end - line.at), ret, err);
	if (r < 0)
		return r;
	struct record_reader reader = { *ret, NULL, NULL };
	record_require(&reader, "time",
		       json_string_length(json_object_get(*ret, "time")) == LOG_TIME_SIZE - 1);
	record_require(&reader, "event", json_is_string(json_object_get(*ret, "event")));
	return record_verdict(&reader, err);
}

static bool is_like_last_run(struct search *search, struct cursor line)
{
	static const char key[] = ",\"cwd\":";
	const char *tail = memmem(line.at, (size_t)(line.end - line.at), key, strlen(key));
	if (!tail)
		return false;
	struct buffer *last = &search->last_run;
	size_t length = (size_t)(line.end - tail);
	if (last->length == length && memcmp(last->data, tail, length) == 0)
		return true;
	last->length = 0;
	buffer_add_bytes(last, tail, length);
	return false;
}

/* Returns whether to go on. */
static bool take_line(struct search *search, const char *path, size_t number, struct cursor line)
{
	if (record_line_is_blank(line.at, (size_t)(line.end - line.at)))
		return true;
	enum match match = match_line(search, line);
	if (match == MATCH_NO)
		return true;
	if (match == MATCH_YES && (search->only_counts || search->found < search->skipped)) {
		search->found++;
		return true;
	}
	if (match == MATCH_YES && search->skips_like_runs && is_like_last_run(search, line))
		return true;
	json_auto_t *record = NULL;
	struct error why;
	if (parse_line(line, &record, &why) < 0) {
		store_note_damage(search->store, path, number, why.message);
		return true;
	}
	if (match == MATCH_UNKNOWN && !record_matches(search, record))
		return true;
	return search->found++ < search->skipped || search->only_counts ||
	       search->visit(search->context, record);
}

/* 1 if the visitor has had enough. */
static int read_file(struct search *search, const struct log_file *log, struct error *err)
{
	size_t number = 1;
	bool overlong = false;
	for (int64_t offset = 0; offset < log->size;) {
		int64_t wanted =
			log->size - offset < CHUNK_BYTES ? log->size - offset : CHUNK_BYTES;
		int64_t got = disk_read_at(log->file, offset, search->chunk, (size_t)wanted);
		if (got <= 0)
			return got < 0 ? error_set(err, (int)got, "cannot read %s", log->path) : 0;
		const char *at = search->chunk, *end = at + got;
		while (at < end) {
			const char *stop = memchr(at, '\n', (size_t)(end - at));
			if (!stop && got == CHUNK_BYTES)
				break;
			struct cursor line = { at, stop ? stop : end };
			if (!overlong && !take_line(search, log->path, number, line))
				return 1;
			overlong = false;
			number++;
			at = stop ? stop + 1 : end;
		}
		if (at == search->chunk) {
			store_note_damage(search->store, log->path, number,
					  "a line that is too long");
			overlong = true;
			at = end;
		}
		offset += at - search->chunk;
	}
	return 0;
}

static int open_file(struct search *search, const char *name, struct error *err)
{
	struct log_file log = { log_path(search->store, name, &search->arena), DISK_NONE, 0 };
	int r = disk_open(log.path, &log.file);
	if (r < 0)
		return r == -ENOENT ? 0 : error_set(err, r, "cannot read %s", log.path);
	/* Under its lock, the file does not end in a line that is being written. */
	AUTO_DISK_UNLOCK disk_file locked = DISK_NONE;
	if (strcmp(name, LOG_CURRENT) == 0)
		disk_lock(log.path, LOG_LOCK_PATIENCE_MS, &locked);
	log.size = disk_size(log.file);
	LIST_PUSH(&search->arena, &search->files, log);
	return log.size < 0 ? error_set(err, (int)log.size, "cannot read %s", log.path) : 0;
}

static int open_files(struct search *search, struct error *err)
{
	struct store *store = search->store;
	struct disk_facts facts;
	if (!store->root || disk_examine(log_path(store, "", &search->arena), &facts) == -ENOENT)
		return 0;
	/* The lock holds off rotation. A folder that we cannot write, we can still read. */
	AUTO_UNLOCK struct store *locked = NULL;
	store_lock(store, &locked, err);
	string_list names;
	int r = log_list_old(store, &search->arena, &names);
	if (r < 0)
		return error_set(err, r, "cannot read the log in %s", store->root);
	LIST_PUSH(&search->arena, &names, LOG_CURRENT);
	for (size_t i = 0; r == 0 && i < names.count; i++)
		r = open_file(search, names.items[i], err);
	return r;
}

static const char *as_json(const char *text, struct arena *arena)
{
	if (!text)
		return NULL;
	json_auto_t *value = json_from_text(text);
	AUTO_BUFFER struct buffer line = { 0 };
	record_format(value, &line);
	return arena_strndup(arena, line.data, line.length - 1);
}

static int read_files(struct search *search, size_t last, struct error *err)
{
	int r = 0;
	size_t first = last ? search->files.count : 0;
	search->only_counts = true;
	while (r == 0 && first > 0 && search->found < last)
		r = read_file(search, &search->files.items[--first], err);
	search->skipped = search->found > last ? search->found - last : 0;
	search->found = 0;
	search->only_counts = false;
	for (size_t i = first; r == 0 && i < search->files.count; i++)
		r = read_file(search, &search->files.items[i], err);
	return r < 0 ? r : 0;
}

int log_search(struct store *store, const struct log_filter *filter,
	       bool (*visit)(void *context, const json_t *record), void *context, struct error *err)
{
	struct search search = { .store = store,
				 .since = filter->since,
				 .skips_like_runs = filter->skips_like_runs,
				 .visit = visit,
				 .context = context };
	search.project = as_json(filter->project, &search.arena);
	search.session = as_json(filter->session, &search.arena);
	FOR_EACH(event, &filter->events)
		LIST_PUSH(&search.arena, &search.events, as_json(*event, &search.arena));
	search.chunk = arena_alloc(&search.arena, CHUNK_BYTES);

	int r = open_files(&search, err);
	if (r == 0)
		r = read_files(&search, filter->last, err);
	FOR_EACH(log, &search.files)
		disk_close(&log->file);
	buffer_free(&search.last_run);
	arena_free(&search.arena);
	return r;
}
