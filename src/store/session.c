/* A session is a folder. It exists while its record does, whose time is that of the last use. */
#include "store/session.h"

#include <string.h>

#include "base/path.h"
#include "base/text.h"
#include "store/desk.h"
#include "store/parts.h"
#include "store/record.h"

#define SESSION_SETTINGS "settings.json"

enum { SESSION_SWEEP = 32 }; /* how many others a new session checks for expiry */

const char *session_folder(const struct store *store, const char *name, struct arena *arena)
{
	return store_hashed_path(store, "sessions", name, arena);
}

static bool is_idle(int64_t used_ms)
{
	return time_now_ms() - used_ms > SESSION_IDLE_MS;
}

/* Expired or not. `err` does not name the file. */
static int read_session(const char *folder, struct arena *arena, struct session *ret,
			struct error *err)
{
	*ret = (struct session){ "", "", NULL, 0, folder };
	const char *path = path_join(arena, folder, SESSION_RECORD);
	json_auto_t *record = NULL;
	int r = store_read_record(path, &record, err);
	if (r < 0)
		return r;
	struct disk_facts facts;
	if ((r = disk_examine(path, &facts)) < 0)
		return error_set(err, r, "cannot read it");
	struct record_reader reader = { record, arena, NULL };
	*ret = (struct session){ record_required_text(&reader, "session"),
				 record_required_text(&reader, "project"),
				 record_text(&reader, "parent"), facts.changed_ms, folder };
	return record_verdict(&reader, err);
}

static int fail_absent(const char *name, struct error *err)
{
	error_fail(err, "there is no session \"%s\"; ultari sessions lists them", name);
	return -ENOENT;
}

int session_find(struct store *store, const char *name, struct arena *arena, struct session *ret,
		 struct error *err)
{
	if (!store->root)
		return fail_absent(name, err);
	const char *folder = session_folder(store, name, arena);
	struct session session = { 0 };
	int r = read_session(folder, arena, &session, err);
	if (r == -ENOENT || (r == 0 && is_idle(session.used_ms)))
		return fail_absent(name, err);
	if (r < 0)
		return error_prefix(err, r, "session \"%s\": %s/" SESSION_RECORD, name, folder);
	if (strcmp(session.name, name) != 0)
		return error_fail(err, "session \"%s\" would share a folder with \"%s\"; rename it",
				  name, session.name);
	*ret = session;
	return 0;
}

/* The record goes first: without it, the rest is rubbish that the next start clears. */
static int remove_session(const char *folder, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	int r = disk_remove(path_join(&arena, folder, SESSION_RECORD));
	if (r == 0)
		r = disk_remove(folder);
	return r < 0 ? error_set(err, r, "cannot remove %s", folder) : 0;
}

static int list_folders(const struct store *store, struct arena *arena, string_list *ret,
			struct error *err)
{
	const char *all = path_join(arena, store->root, "sessions");
	int r = disk_list(all, arena, ret);
	if (r < 0)
		return error_set(err, r, "cannot read %s", all);
	FOR_EACH(name, ret)
		*name = path_join(arena, all, *name);
	return 0;
}

static void remove_expired(const struct store *store)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct error ignored;
	string_list folders = { 0 };
	list_folders(store, &arena, &folders, &ignored);
	/* Only some, from a place that varies: a start must not cost more with each session. */
	size_t first = (size_t)time_now_ms() * SESSION_SWEEP;
	for (size_t i = 0; i < folders.count && i < SESSION_SWEEP; i++) {
		const char *folder = folders.items[(first + i) % folders.count];
		struct disk_facts facts;
		struct session session = { 0 };
		int r = disk_examine(path_join(&arena, folder, SESSION_RECORD), &facts);
		if (r == -ENOENT ||
		    (r == 0 && is_idle(facts.changed_ms) &&
		     read_session(folder, &arena, &session, &ignored) != RECORD_IS_NEWER))
			remove_session(folder, &ignored);
	}
}

static int start_session(struct store *store, const struct owner *owner, struct arena *arena,
			 struct session *ret, struct error *err)
{
	AUTO_UNLOCK struct store *locked = NULL;
	int r = store_lock(store, &locked, err);
	if (r < 0 || (r = session_find(store, owner->session, arena, ret, err)) != -ENOENT)
		return r;
	remove_expired(store);
	const char *folder = session_folder(store, owner->session, arena);
	if ((r = remove_session(folder, err)) < 0)
		return r;

	json_t *record = record_new();
	record_set_owner(record, &(struct owner){ .project = owner->project,
						  .session = owner->session,
						  .parent = owner->parent });
	r = store_write_record(path_join(arena, folder, SESSION_RECORD), record, false, err);
	return r < 0 ? r : session_find(store, owner->session, arena, ret, err);
}

int session_use(struct store *store, const struct owner *owner, struct arena *arena,
		struct session *ret, struct error *err)
{
	const char *name = owner->session;
	if (!name || !*name || strlen(name) > SESSION_MAX_NAME)
		return error_fail(err, "a session's name must have 1 to %d bytes",
				  SESSION_MAX_NAME);
	struct session session = { 0 };
	int r = session_find(store, name, arena, &session, err);
	if (r == -ENOENT)
		r = start_session(store, owner, arena, &session, err);
	if (r < 0)
		return r;
	if (!texts_are_equal(session.project, owner->project))
		return error_fail(
			err,
			"session \"%s\" belongs to the project %s; choose another name, or "
			"end it with ultari sessions end",
			name, session.project);
	/* If this fails, the session only ends sooner. */
	if (disk_touch(path_join(arena, session.folder, SESSION_RECORD)) == 0)
		session.used_ms = time_now_ms();
	*ret = session;
	return 0;
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(((const struct session *)a)->name, ((const struct session *)b)->name);
}

int sessions_list(struct store *store, struct arena *arena, session_list *ret, struct error *err)
{
	*ret = (session_list){ 0 };
	string_list folders = { 0 };
	int r = store->root ? list_folders(store, arena, &folders, err) : 0;
	FOR_EACH(folder, &folders) {
		struct session session = { 0 };
		struct error why;
		int found = read_session(*folder, arena, &session, &why);
		if (found == 0 && !is_idle(session.used_ms))
			LIST_PUSH(arena, ret, session);
		else if (found < 0 && found != -ENOENT)
			store_note_damage(store, path_join(arena, *folder, SESSION_RECORD), 1,
					  why.message);
	}
	if (ret->count)
		qsort(ret->items, ret->count, sizeof(ret->items[0]), compare_names);
	return r;
}

static void refuse_questions(struct store *store, const char *name, struct arena *arena)
{
	const struct answer no = { .by = "nobody", .comment = "the session was ended" };
	struct error ignored;
	open_question_list open = { 0 };
	desk_list(store, arena, &open, &ignored);
	FOR_EACH(item, &open)
		if (texts_are_equal(item->question.owner.session, name))
			desk_answer(store, item->question.id, &no, &ignored);
}

int session_end(struct store *store, const char *name, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_UNLOCK struct store *locked = NULL;
	struct session session = { 0 };
	int r = store_lock(store, &locked, err);
	if (r < 0)
		return r;
	/* A damaged one can be ended too. */
	r = session_find(store, name, &arena, &session, err);
	if (r < 0 && r != -EINVAL)
		return r;
	refuse_questions(store, name, &arena);
	/* That is for the log's sake. Removing the folder needs no free space. */
	saved_end_session(store, name, err);
	const char *folder = session_folder(store, name, &arena);
	if ((r = remove_session(folder, err)) < 0)
		return r;
	r = disk_sync_path(path_parent(&arena, folder));
	return r < 0 ? error_set(err, r, "cannot remove %s", folder) : 0;
}

int session_keep_settings(struct store *store, const struct session *session,
			  const json_t *settings, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_UNLOCK struct store *locked = NULL;
	struct session found = { 0 };
	json_auto_t *old = NULL;
	int r = store_lock(store, &locked, err);
	if (r < 0 || (r = session_find(store, session->name, &arena, &found, err)) < 0)
		return r;
	if (session_read_settings(&found, &old, err) == RECORD_IS_NEWER)
		return RECORD_IS_NEWER;
	json_t *record = record_new();
	json_object_set_new(record, "settings", json_deep_copy(settings));
	return store_write_record(path_join(&arena, found.folder, SESSION_SETTINGS), record, true,
				  err);
}

int session_read_settings(const struct session *session, json_t **ret, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	const char *path = path_join(&arena, session->folder, SESSION_SETTINGS);
	json_auto_t *record = NULL;
	int r = store_read_record(path, &record, err);
	if (r < 0 && r != -ENOENT)
		return error_prefix(err, r, "%s", path);
	*ret = json_incref(json_object_get(record, "settings"));
	return 0;
}
