#include "sandbox/windows/ledger.h"

#include <errno.h>
#include <string.h>

#include "base/path.h"
#include "base/text.h"

static struct aces aces_of(const struct ledger *ledger, const struct journal_entry *entry)
{
	return mark_aces(entry->mark.kind, entry->sid, ledger->user_sid);
}

static int look(const struct ledger *ledger, const struct journal_entry *entry, struct error *err)
{
	struct aces aces = aces_of(ledger, entry);
	return ledger->disk->look(ledger->disk->context, entry->mark.path, &aces, err);
}

static int save(const struct ledger *ledger, struct error *err)
{
	return ledger->disk->save(ledger->disk->context, &ledger->entries, err);
}

static bool marks_equal(struct mark a, struct mark b)
{
	return a.kind == b.kind && strcmp(a.path, b.path) == 0;
}

/* After a new setup the group has another SID, and the old one's entries only await cleaning. */
static struct journal_entry *find(const struct ledger *ledger, struct mark mark)
{
	bool of_group = !mark_is_folder(mark.kind) && !mark_has_capability(mark.kind);
	for (size_t i = ledger->entries.count; i-- > 0;) {
		struct journal_entry *entry = &ledger->entries.items[i];
		if (marks_equal(entry->mark, mark) &&
		    (!of_group || texts_are_equal(entry->sid, ledger->group_sid)))
			return entry;
	}
	return NULL;
}

static void forget(struct ledger *ledger, size_t index)
{
	journal_entry_list *entries = &ledger->entries;
	memmove(entries->items + index, entries->items + index + 1,
		(--entries->count - index) * sizeof(entries->items[0]));
}

static bool holds(const struct journal_entry *entry, const char *run)
{
	return text_is_listed(run, &entry->runs);
}

/* Drops `run`, which may be NULL, and every run that died without leaving. */
static void drop_runs(struct ledger *ledger, const char *run)
{
	FOR_EACH(entry, &ledger->entries) {
		size_t kept = 0;
		FOR_EACH(other, &entry->runs)
			if (!texts_are_equal(*other, run) &&
			    ledger->disk->is_running(ledger->disk->context, *other))
				entry->runs.items[kept++] = *other;
		entry->runs.count = kept;
	}
}

static void forget_below(struct ledger *ledger, const char *folder)
{
	for (size_t i = ledger->entries.count; i-- > 0;)
		if (path_is_within(ledger->entries.items[i].mark.path, folder))
			forget(ledger, i);
}

/* Newest first, which is children before parents. */
static void remove_unused_folders(struct ledger *ledger)
{
	string_list gone = { 0 };
	for (size_t i = ledger->entries.count; i-- > 0;) {
		struct mark mark = ledger->entries.items[i].mark;
		if (!mark_is_folder(mark.kind) || ledger->entries.items[i].runs.count)
			continue;
		if (ledger->disk->remove_folder(ledger->disk->context, mark.path,
						mark.kind == MARK_SCRATCH))
			LIST_PUSH(ledger->arena, &gone, mark.path);
		else if (mark.kind == MARK_STAND_IN)
			forget(ledger, i); /* someone put it to use */
	}
	FOR_EACH(folder, &gone)
		forget_below(ledger, *folder);
}

/* Marked as incomplete first: a removal that is cut short leaves the ACEs on some files. */
static int revoke_at(struct ledger *ledger, size_t index, struct error *err)
{
	struct journal_entry *entry = &ledger->entries.items[index];
	struct aces aces = aces_of(ledger, entry);
	entry->complete = false;
	int r = save(ledger, err);
	if (r == 0)
		r = look(ledger, entry, err);
	if (r > FOUND_NOTHING)
		r = ledger->disk->take(ledger->disk->context, entry->mark.path, &aces, err);
	if (r < 0 && r != -ELOOP)
		return r;
	forget(ledger, index);
	return 0;
}

static bool is_wanted(const struct layout *layout, struct mark mark)
{
	FOR_EACH(wanted, &layout->marks)
		if (marks_equal(*wanted, mark))
			return true;
	return false;
}

/*
 * The accounts are shared, so their ACEs bear on every run. Another's deny is in the way if we may
 * read there; another's allow, if it lies below one of our denies, which it would beat.
 */
static bool is_in_the_way(const struct layout *layout, struct mark mark)
{
	if ((mark.kind != MARK_HIDE && !mark_shares(mark.kind)) || is_wanted(layout, mark))
		return false;
	bool readable = paths_access(&layout->paths, mark.path) != ACCESS_DENY;
	if (mark.kind == MARK_HIDE)
		return readable;
	return !readable && !is_wanted(layout, (struct mark){ MARK_HIDE, mark.path });
}

static int refuse_conflict(const char *path, struct error *err)
{
	return error_fail(err,
			  "a command that is still running has other rights to read %s, and the "
			  "sandbox accounts are shared; try again when it has ended",
			  path);
}

/* Whether the allow `mark` would show a running command what `hidden` keeps from it. */
static bool exposes(const struct ledger *ledger, struct mark mark,
		    const struct journal_entry *hidden)
{
	if (hidden->mark.kind != MARK_HIDE || !path_is_within(mark.path, hidden->mark.path))
		return false;
	const struct journal_entry *shared = find(ledger, mark);
	FOR_EACH(run, &hidden->runs)
		if (!shared || !holds(shared, *run))
			return true;
	return false;
}

static int check_conflicts(const struct ledger *ledger, const struct layout *layout,
			   struct error *err)
{
	FOR_EACH(entry, &ledger->entries) {
		if (!entry->runs.count)
			continue;
		if (mark_shares(entry->mark.kind) && is_in_the_way(layout, entry->mark))
			return refuse_conflict(entry->mark.path, err);
		FOR_EACH(mark, &layout->marks)
			if (mark_shares(mark->kind) && exposes(ledger, *mark, entry))
				return refuse_conflict(entry->mark.path, err);
	}
	return 0;
}

/* A deny that a running command relies on stays: we then read less than the policy allows. */
static int revoke_stale(struct ledger *ledger, const struct layout *layout, struct error *err)
{
	int r = 0;
	for (size_t i = ledger->entries.count; r == 0 && i-- > 0;)
		if (!ledger->entries.items[i].runs.count &&
		    is_in_the_way(layout, ledger->entries.items[i].mark))
			r = revoke_at(ledger, i, err);
	return r;
}

/* A writable folder that does not exist opens nothing, and so needs no stand-ins. */
static int look_for_parent(const struct ledger *ledger, const char *path, const char *run,
			   struct error *err)
{
	struct journal_entry parent = { .mark = { MARK_STAND_IN,
						  path_parent(ledger->arena, path) } };
	const struct journal_entry *planned = find(ledger, parent.mark);
	return planned && holds(planned, run) ? FOUND_COMPLETE : look(ledger, &parent, err);
}

/* Notes what `mark` needs, and changes nothing on disk. */
static int claim(struct ledger *ledger, struct mark mark, const char *run, struct error *err)
{
	const struct disk *disk = ledger->disk;
	struct journal_entry *entry = find(ledger, mark);
	struct journal_entry fresh = { .mark = mark };
	if (!mark_is_folder(mark.kind))
		fresh.sid = mark_has_capability(mark.kind)
				    ? disk->new_capability(disk->context, ledger->arena)
				    : ledger->group_sid;
	int found = look(ledger, entry ? entry : &fresh, err);
	if (found < 0)
		return found;
	if (mark_is_folder(mark.kind) ? !entry && found != FOUND_NOTHING : found == FOUND_NOTHING)
		return 0;
	if (mark.kind == MARK_STAND_IN && found == FOUND_NOTHING) {
		int parent = look_for_parent(ledger, mark.path, run, err);
		if (parent <= FOUND_NOTHING)
			return parent;
	}
	if (!entry && mark.kind == MARK_SHARE_READ &&
	    disk->needs_no_sharing(disk->context, mark.path))
		return 0;
	if (!entry) {
		LIST_PUSH(ledger->arena, &ledger->entries, fresh);
		entry = &ledger->entries.items[ledger->entries.count - 1];
	} else if (found != FOUND_COMPLETE && entry->complete) {
		/* The marked folder may live on under another name, and must not be opened too. */
		if (mark.kind == MARK_WRITE)
			entry->sid = fresh.sid;
		entry->complete = false;
	}
	LIST_PUSH(ledger->arena, &entry->runs, run);
	return 0;
}

static int put_in_place(const struct ledger *ledger, struct journal_entry *entry, struct error *err)
{
	const struct disk *disk = ledger->disk;
	struct aces aces = aces_of(ledger, entry);
	int r = mark_is_folder(entry->mark.kind)
			? disk->make_folder(disk->context, entry->mark.path, err)
			: disk->add(disk->context, entry->mark.path, &aces, err);
	if (r == 0)
		r = look(ledger, entry, err);
	if (r < 0)
		return r;
	if (r != FOUND_COMPLETE)
		return error_fail(err,
				  "%s did not keep the permissions that were set on it; the "
				  "sandbox needs real Windows, and NTFS or ReFS",
				  entry->mark.path);
	entry->complete = true;
	return 0;
}

/* Does the marks that are folders, or else all the others, with one save before the changes. */
static int enter_marks(struct ledger *ledger, const struct layout *layout, bool folders,
		       const char *run, struct error *err)
{
	int r = 0;
	FOR_EACH(mark, &layout->marks)
		if (r == 0 && mark_is_folder(mark->kind) == folders)
			r = claim(ledger, *mark, run, err);
	bool saved = false;
	FOR_EACH(mark, &layout->marks) {
		struct journal_entry *entry = find(ledger, *mark);
		if (r < 0 || !entry || entry->complete || !holds(entry, run))
			continue;
		r = saved ? 0 : save(ledger, err);
		saved = true;
		if (r == 0)
			r = put_in_place(ledger, entry, err);
	}
	return r;
}

static bool is_opened(const struct ledger *ledger, const char *path, const char *run)
{
	FOR_EACH(entry, &ledger->entries)
		if (entry->mark.kind == MARK_WRITE && holds(entry, run) &&
		    path_is_within(path, entry->mark.path))
			return true;
	return false;
}

int ledger_enter(struct ledger *ledger, const struct layout *layout, const char *run,
		 string_list *ret, struct error *err)
{
	drop_runs(ledger, NULL);
	int r = ledger->group_sid ? check_conflicts(ledger, layout, err) : 0;
	if (r == 0)
		r = enter_marks(ledger, layout, true, run, err);
	if (r == 0)
		r = enter_marks(ledger, layout, false, run, err);
	if (r == 0 && ledger->group_sid)
		r = revoke_stale(ledger, layout, err);
	if (r < 0)
		return r;

	string_list capabilities = { 0 };
	FOR_EACH(mark, &layout->marks) {
		const struct journal_entry *entry = find(ledger, *mark);
		bool held = entry && holds(entry, run);
		if (mark->kind == MARK_GUARD && !held && is_opened(ledger, mark->path, run))
			return error_fail(err, "%s vanished during the start; try again",
					  mark->path);
		if (held && mark_has_capability(mark->kind))
			LIST_PUSH(ledger->arena, &capabilities, entry->sid);
	}
	*ret = capabilities;
	return save(ledger, err);
}

int ledger_leave(struct ledger *ledger, const char *run, struct error *err)
{
	drop_runs(ledger, run);
	remove_unused_folders(ledger);
	return save(ledger, err);
}

int ledger_clean(struct ledger *ledger, const char *top, size_t *ret_count, struct error *err)
{
	drop_runs(ledger, NULL);
	FOR_EACH(entry, &ledger->entries)
		if (entry->runs.count && path_is_within(entry->mark.path, top))
			return error_fail(err, "a running command relies on %s; end it first",
					  entry->mark.path);
	size_t before = ledger->entries.count;
	remove_unused_folders(ledger);
	int r = 0;
	/* A deny goes only after the allow that it narrows. */
	for (int kind = MARK_KINDS; r == 0 && kind-- > MARK_GUARD;)
		for (size_t i = ledger->entries.count; r == 0 && i-- > 0;)
			if (ledger->entries.items[i].mark.kind == (enum mark_kind)kind &&
			    path_is_within(ledger->entries.items[i].mark.path, top))
				r = revoke_at(ledger, i, err);
	*ret_count = before - ledger->entries.count;
	return r < 0 ? r : save(ledger, err);
}
