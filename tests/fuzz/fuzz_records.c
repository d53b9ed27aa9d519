/* One input as every kind of file in the state folder, and as text to mask. */
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "store/desk.h"
#include "store/log.h"
#include "store/mask.h"
#include "store/parts.h"
#include "store/record.h"
#include "store/session.h"

static char root[] = "/tmp/ultari-fuzz-XXXXXX";

static void remove_root(void)
{
	disk_remove(root);
}

static bool check_record(void *context, const json_t *record)
{
	(void)context;
	if (!json_is_string(json_object_get(record, "event")))
		abort();
	return true;
}

static void read_as_files(const struct buffer *content, struct arena *arena)
{
	AUTO_STORE struct store store = { .root = root };
	const char *session = store_hashed_path(&store, "sessions", "s", arena);
	const char *paths[] = {
		log_path(&store, LOG_CURRENT, arena),
		desk_path(&store, "0123456789", DESK_QUESTION, arena),
		arena_printf(arena, "%s/" SESSION_RECORD, session),
		arena_printf(arena, "%s/projects/0.jsonl", root),
	};
	for (size_t i = 0; i < COUNT_OF(paths); i++)
		/* Removed first, since ext4 flushes a file that replaces another. */
		if (disk_remove(paths[i]) < 0 || disk_replace(paths[i], content, false) < 0)
			abort();

	/* No content makes a store unreadable. */
	struct error err;
	saved_list saved;
	open_question_list open;
	const struct log_filter filter = {
		.project = "/p", .session = "s", .since = "2000", .last = 2
	};
	if (saved_load_all(&store, NULL, arena, &saved, &err) < 0 ||
	    desk_list(&store, arena, &open, &err) < 0 ||
	    log_search(&store, &(struct log_filter){ 0 }, check_record, NULL, &err) < 0 ||
	    log_search(&store, &filter, check_record, NULL, &err) < 0)
		abort();
	FOR_EACH(each, &saved)
		saved_covers(each, each->prefix.items, each->prefix.count);
	json_auto_t *record = NULL;
	struct answer answer;
	if (record_parse(buffer_text(content), content->length, &record, &err) == 0)
		answer_from_json(record, arena, &answer, &err);
}

static void check_round_trip(const char *text, struct arena *arena)
{
	struct question question = { .target = text, .prefix = { &text, 1 } }, back;
	json_auto_t *written = question_to_json(&question);
	json_auto_t *read = NULL;
	AUTO_BUFFER struct buffer line = { 0 };
	struct error err;
	record_format(written, &line);
	if (record_parse(line.data, line.length, &read, &err) < 0 ||
	    question_from_json(read, arena, &back, &err) < 0 ||
	    !texts_are_equal(back.target, text) || !lists_are_equal(&back.prefix, &question.prefix))
		abort();
}

static size_t count_lines(const char *text)
{
	size_t count = 0;
	for (; (text = strchr(text, '\n')); text++)
		count++;
	return count;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static bool has_root;
	if (!has_root && (!mkdtemp(root) || atexit(remove_root) != 0))
		abort();
	has_root = true;

	AUTO_ARENA struct arena arena = { 0 };
	char *text = arena_strndup(&arena, (const char *)data, size);
	read_as_files(&(struct buffer){ text, size, size + 1 }, &arena);
	check_round_trip(text, &arena);
	mask_words(&(string_list){ (const char *[]){ "--key", text, text }, 3 },
		   &(string_list){ 0 }, &arena);
	if (count_lines(mask_text(text, &(string_list){ 0 }, &arena)) != count_lines(text))
		abort();
	return 0;
}
