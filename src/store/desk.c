/*
 * The folder "questions". A question is open while ID.json exists. Its asker holds ID.bell, and
 * reads ID.answer once ID.json has gone.
 */
#include "store/desk.h"

#include <string.h>

#include "base/cleanup.h"
#include "store/parts.h"
#include "store/record.h"

const char *desk_path(const struct store *store, const char *id, const char *ending,
		      struct arena *arena)
{
	return arena_printf(arena, "%s/questions/%s%s", store->root, id, ending);
}

static bool is_id(const char *text)
{
	return strlen(text) == STORE_ID_LENGTH &&
	       !text[strspn(text, "0123456789abcdefghijklmnopqrstuvwxyz")];
}

bool desk_id_is_free(const struct store *store, const char *id)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct disk_facts facts;
	return store->root && id && is_id(id) &&
	       disk_examine(desk_path(store, id, DESK_BELL, &arena), &facts) == -ENOENT;
}

/* The ids of the files with that ending; with NULL, of all files. */
static int list_ids(const struct store *store, const char *ending, struct arena *arena,
		    string_list *ret)
{
	string_list names = { 0 };
	int r = store->root ? disk_list(desk_path(store, "", "", arena), arena, &names) : 0;
	*ret = (string_list){ 0 };
	FOR_EACH(name, &names) {
		size_t length = strcspn(*name, ".");
		const char *id = arena_strndup(arena, *name, length);
		if (is_id(id) && (!ending || strcmp(*name + length, ending) == 0))
			LIST_PUSH(arena, ret, id);
	}
	return r;
}

void desk_ring_askers(const struct store *store)
{
	AUTO_ARENA struct arena arena = { 0 };
	string_list ids;
	list_ids(store, DESK_BELL, &arena, &ids);
	FOR_EACH(id, &ids)
		bell_ring(desk_path(store, *id, DESK_BELL, &arena));
}

void desk_clear(const struct store *store, const char *id)
{
	static const char endings[][16] = { DESK_ANSWER, DESK_QUESTION, DESK_BELL,
					    DESK_ANSWER ".draft", DESK_QUESTION ".draft" };
	AUTO_ARENA struct arena arena = { 0 };
	for (size_t i = 0; i < COUNT_OF(endings); i++)
		disk_remove(desk_path(store, id, endings[i], &arena));
}

/* For a question without an asker. */
static bool is_gone_or_expired(const char *path)
{
	struct disk_facts facts;
	int r = disk_examine(path, &facts);
	return r == -ENOENT || (r == 0 && time_now_ms() - facts.changed_ms > DESK_EXPIRY_MS);
}

void desk_sweep(const struct store *store)
{
	AUTO_ARENA struct arena arena = { 0 };
	string_list ids;
	list_ids(store, NULL, &arena, &ids);
	FOR_EACH(id, &ids) {
		const char *path = desk_path(store, *id, DESK_QUESTION, &arena);
		json_auto_t *record = NULL;
		struct error ignored;
		if (is_gone_or_expired(path) &&
		    !bell_is_held(desk_path(store, *id, DESK_BELL, &arena)) &&
		    store_read_record(path, &record, &ignored) != RECORD_IS_NEWER)
			desk_clear(store, *id);
	}
}

/* `err` does not name the file. */
static int read_question(const struct store *store, const char *id, struct arena *arena,
			 struct open_question *ret, struct error *err)
{
	const char *path = desk_path(store, id, DESK_QUESTION, arena);
	ret->waiting = bell_is_held(desk_path(store, id, DESK_BELL, arena));
	if (!ret->waiting && is_gone_or_expired(path))
		return -ENOENT;
	json_auto_t *record = NULL;
	int r = store_read_record(path, &record, err);
	if (r == 0)
		r = question_from_json(record, arena, &ret->question, err);
	ret->question.id = arena_strdup(arena, id);
	return r;
}

int desk_find(struct store *store, const char *id, struct arena *arena, struct open_question *ret,
	      struct error *err)
{
	int r = store->root && is_id(id) ? read_question(store, id, arena, ret, err) : -ENOENT;
	if (r == -ENOENT)
		error_fail(err, "no question \"%s\" is open; ultari approvals list shows them", id);
	else if (r < 0)
		error_prefix(err, r, "%s", desk_path(store, id, DESK_QUESTION, arena));
	return r;
}

static int compare_ages(const void *left, const void *right)
{
	const struct question *a = &((const struct open_question *)left)->question;
	const struct question *b = &((const struct open_question *)right)->question;
	if (a->asked_ms != b->asked_ms)
		return a->asked_ms < b->asked_ms ? -1 : 1;
	return strcmp(a->id, b->id);
}

int desk_list(struct store *store, struct arena *arena, open_question_list *ret, struct error *err)
{
	*ret = (open_question_list){ 0 };
	string_list ids;
	int r = list_ids(store, DESK_QUESTION, arena, &ids);
	if (r < 0)
		return error_set(err, r, "cannot read %s", desk_path(store, "", "", arena));
	FOR_EACH(id, &ids) {
		struct open_question open;
		struct error why;
		r = read_question(store, *id, arena, &open, &why);
		if (r == 0)
			LIST_PUSH(arena, ret, open);
		else if (r != -ENOENT)
			store_note_damage(store, desk_path(store, *id, DESK_QUESTION, arena), 1,
					  why.message);
	}
	if (ret->count)
		qsort(ret->items, ret->count, sizeof(ret->items[0]), compare_ages);
	return 0;
}
