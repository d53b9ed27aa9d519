#include "store/saved.h"

#include <string.h>

#include "base/path.h"
#include "base/text.h"
#include "store/mask.h"
#include "store/parts.h"
#include "store/record.h"
#include "store/saved_file.h"
#include "store/seal.h"
#include "store/session.h"

static bool goes_with_session(const struct saved *saved)
{
	return saved->lifetime != LIFETIME_PROJECT && saved->owner.session;
}

static const char *file_of(const struct store *store, const struct saved *saved,
			   struct arena *arena)
{
	return goes_with_session(saved) ? saved_file_of_session(store, saved->owner.session, arena)
					: saved_file_of_project(store, saved->owner.project, arena);
}

typedef bool saved_test(const struct saved *saved, const void *subject);

/* A turn whose front end died never ends by itself. */
static bool has_expired(const struct saved *saved)
{
	return saved->lifetime == LIFETIME_TURN &&
	       time_now_ms() - saved->given_ms > SESSION_IDLE_MS;
}

static int collect(struct store *store, const char *path, saved_test *is_wanted,
		   const void *subject, struct arena *arena, saved_list *ret, struct error *err)
{
	saved_line_list lines = { 0 };
	int r = saved_file_read(store, path, arena, &lines, err);
	FOR_EACH(line, &lines)
		if (line->saved.id && !has_expired(&line->saved) &&
		    is_wanted(&line->saved, subject))
			LIST_PUSH(arena, ret, line->saved);
	return r;
}

static bool is_of_project(const struct saved *saved, const void *project)
{
	return !project || texts_are_equal(saved->owner.project, project);
}

static bool holds_for(const struct saved *saved, const void *subject)
{
	const struct owner *owner = subject;
	return texts_are_equal(saved->owner.project, owner->project) &&
	       (saved->lifetime == LIFETIME_PROJECT ||
		texts_are_equal(saved->owner.session, owner->session)) &&
	       (saved->lifetime != LIFETIME_TURN ||
		texts_are_equal(saved->owner.turn, owner->turn));
}

int saved_load(struct store *store, const struct owner *owner, struct arena *arena, saved_list *ret,
	       struct error *err)
{
	*ret = (saved_list){ 0 };
	if (!store->root || !owner->project)
		return 0;
	int r = collect(store, saved_file_of_project(store, owner->project, arena), holds_for,
			owner, arena, ret, err);
	if (r < 0 || !owner->session)
		return r;
	struct session session;
	r = session_find(store, owner->session, arena, &session, err);
	if (r < 0)
		return r == -ENOENT ? 0 : r;
	return collect(store, saved_file_of_session(store, owner->session, arena), holds_for, owner,
		       arena, ret, err);
}

static uint64_t stamp_of(const char *path)
{
	struct disk_facts facts = { 0 };
	(void)disk_examine(path, &facts);
	return (uint64_t)facts.changed_ms * RECORD_MAX_FILE + (uint64_t)facts.size;
}

uint64_t saved_stamp(const struct store *store, const struct owner *owner)
{
	if (!store->root || !owner->project)
		return 0;
	AUTO_ARENA struct arena arena = { 0 };
	return stamp_of(saved_file_of_project(store, owner->project, &arena)) +
	       (owner->session ? stamp_of(saved_file_of_session(store, owner->session, &arena))
			       : 0);
}

int saved_load_all(struct store *store, const char *project, struct arena *arena, saved_list *ret,
		   struct error *err)
{
	*ret = (saved_list){ 0 };
	if (!store->root)
		return 0;
	string_list files = { 0 };
	session_list sessions = { 0 };
	int r = sessions_list(store, arena, &sessions, err);
	if (project)
		LIST_PUSH(arena, &files, saved_file_of_project(store, project, arena));
	else if (r == 0)
		r = saved_files_of_projects(store, arena, &files, err);
	FOR_EACH(session, &sessions)
		if (!project || strcmp(session->project, project) == 0)
			LIST_PUSH(arena, &files,
				  path_join(arena, session->folder, SESSION_APPROVALS));
	for (size_t i = 0; r == 0 && i < files.count; i++)
		r = collect(store, files.items[i], is_of_project, project, arena, ret, err);
	return r;
}

const char *saved_seal_prefix(struct store *store, const char *project, string_list *prefix,
			      struct arena *arena)
{
	string_list plain = *prefix;
	*prefix = mask_words(&plain, &store_files(store)->secrets, arena);
	if (lists_are_equal(prefix, &plain))
		return NULL;
	return seal_words(project ? project : "", plain.items, plain.count, arena);
}

static const struct saved *find_repeat(const saved_list *known, const struct saved *saved)
{
	FOR_EACH(old, known)
		if (old->kind == saved->kind && old->lifetime == saved->lifetime &&
		    old->owner.read_only == saved->owner.read_only && old->exact == saved->exact &&
		    texts_are_equal(old->name, saved->name) &&
		    texts_are_equal(old->script, saved->script) &&
		    texts_are_equal(old->seal, saved->seal) &&
		    lists_are_equal(&old->prefix, &saved->prefix))
			return old;
	return NULL;
}

static void format_event(struct store *store, const struct saved *saved, const char *event,
			 struct buffer *lines)
{
	json_t *fields = saved_to_json(saved);
	json_object_del(fields, "given_ms");
	json_object_del(fields, "seal");
	log_format(store, &saved->owner, event, fields, lines);
}

/* Gives `saved` an id and adds its record, unless it is among the `known`. */
static int prepare(struct store *store, struct saved *saved, saved_list *known, struct arena *arena,
		   struct buffer *records, struct buffer *lines, struct error *err)
{
	struct saved kept = *saved;
	kept.id = store_new_id(arena);
	kept.given_ms = time_now_ms();
	if (!kept.seal)
		kept.seal = saved_seal_prefix(store, kept.owner.project, &kept.prefix, arena);
	/* Read back, so that nothing is written that would be damage. */
	json_auto_t *record = saved_to_json(&kept);
	int r = saved_from_json(record, arena, &kept, err);
	if (r < 0)
		return error_prefix(err, r, "cannot save the approval");

	const struct saved *repeat = find_repeat(known, &kept);
	saved->id = repeat ? repeat->id : kept.id;
	saved->given_ms = repeat ? repeat->given_ms : kept.given_ms;
	if (!repeat) {
		LIST_PUSH(arena, known, kept);
		record_format(record, records);
		format_event(store, &kept, "grant", lines);
	}
	return 0;
}

int saved_add_all(struct store *store, saved_list *list, struct buffer *lines, struct arena *arena,
		  struct error *err)
{
	const struct saved *first = list->items;
	if (!first->owner.project)
		return error_fail(err, "cannot save an approval that is for no project");
	AUTO_UNLOCK struct store *locked = NULL;
	int r = store_lock(store, &locked, err);
	struct session session;
	if (r == 0 && goes_with_session(first))
		r = session_use(store, &first->owner, arena, &session, err);
	if (r < 0)
		return r;

	const char *path = file_of(store, first, arena);
	saved_list known = { 0 };
	AUTO_BUFFER struct buffer records = { 0 };
	r = collect(store, path, holds_for, &first->owner, arena, &known, err);
	for (size_t i = 0; r == 0 && i < list->count; i++)
		r = prepare(store, &list->items[i], &known, arena, &records, lines, err);
	/* The log first: no approval may hold that it does not tell of. */
	if (r == 0)
		r = log_write(store, lines, true, err);
	/* Even with nothing to add, since a repeat's writer may have died before its sync. */
	return r < 0 ? r : saved_file_append(store, path, goes_with_session(first), &records, err);
}

int saved_add(struct store *store, struct saved *saved, struct arena *arena, struct error *err)
{
	AUTO_BUFFER struct buffer lines = { 0 };
	return saved_add_all(store, &(saved_list){ saved, 1 }, &lines, arena, err);
}

/* Returns how many it dropped. Lines that we cannot read stay as they are. */
static int drop(struct store *store, const char *path, saved_test *is_dropped, const void *subject,
		struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_UNLOCK struct store *locked = NULL;
	struct disk_facts facts;
	if (disk_examine(path, &facts) == -ENOENT)
		return 0;
	saved_line_list lines = { 0 };
	int r = store_lock(store, &locked, err);
	if (r < 0 || (r = saved_file_read(store, path, &arena, &lines, err)) < 0)
		return r;

	AUTO_BUFFER struct buffer kept = { 0 };
	AUTO_BUFFER struct buffer events = { 0 };
	int count = 0;
	FOR_EACH(line, &lines) {
		if (line->saved.id && is_dropped(&line->saved, subject)) {
			format_event(store, &line->saved, "revoke", &events);
			count++;
		} else if (!line->saved.id || !has_expired(&line->saved)) {
			buffer_add_bytes(&kept, line->text, line->length);
			buffer_add(&kept, "\n");
		}
	}
	if (count == 0)
		return 0;
	if (kept.length)
		r = disk_replace(path, &kept, true);
	else if ((r = disk_remove(path)) == 0)
		r = disk_sync_path(path_parent(&arena, path));
	if (r < 0)
		return error_set(err, r, "cannot revoke in %s", path);
	/* Taking access away does not depend on a log that works. */
	log_write(store, &events, false, err);
	return count;
}

static bool has_id_in(const struct saved *saved, const void *ids)
{
	return json_object_get(ids, saved->id);
}

int saved_revoke_all(struct store *store, const saved_list *list, struct error *err)
{
	int r = store_check_root(store, err);
	if (r < 0)
		return r;
	AUTO_ARENA struct arena arena = { 0 };
	json_auto_t *ids = json_object();
	FOR_EACH(saved, list)
		json_object_set_new(ids, saved->id, json_true());
	const char *done = NULL;
	for (size_t i = 0; r >= 0 && i < list->count; i++) {
		const char *path = file_of(store, &list->items[i], &arena);
		if (!texts_are_equal(path, done))
			r = drop(store, done = path, has_id_in, ids, err);
	}
	return r < 0 ? r : 0;
}

static bool is_of_turn(const struct saved *saved, const void *owner)
{
	return saved->lifetime == LIFETIME_TURN && holds_for(saved, owner);
}

int saved_end_turn(struct store *store, const struct owner *owner, struct error *err)
{
	if (!store->root || !owner->turn || !owner->project)
		return 0;
	AUTO_ARENA struct arena arena = { 0 };
	const struct saved any = { .lifetime = LIFETIME_TURN, .owner = *owner };
	int r = drop(store, file_of(store, &any, &arena), is_of_turn, owner, err);
	return r < 0 ? r : 0;
}

int saved_end_session(struct store *store, const char *session, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	int r = drop(store, saved_file_of_session(store, session, &arena), is_of_project, NULL,
		     err);
	return r < 0 ? r : 0;
}
