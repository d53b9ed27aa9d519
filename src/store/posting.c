/* The asker's side of the desk. */
#include <string.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "base/utf8.h"
#include "store/desk.h"
#include "store/log.h"
#include "store/parts.h"

struct posting {
	struct store *store;
	char id[STORE_ID_LENGTH + 1];
	waitable bell, watch;
};

/* The grants, and the paths that bind them, stay exact: they are what a yes gives. */
static struct question without_secrets(struct store *store, const struct question *question,
				       struct arena *arena)
{
	struct question kept = *question;
	const char **texts[] = { &kept.target, &kept.detail, &kept.rule,   &kept.reason,
				 &kept.note,   &kept.advice, &kept.command };
	for (size_t i = 0; i < COUNT_OF(texts); i++)
		*texts[i] = log_mask(store, *texts[i], arena);
	if (kept.kind == QUESTION_TOOL)
		kept.target = question->target;
	if (!kept.seal)
		kept.seal = saved_seal_prefix(store, kept.owner.project, &kept.prefix, arena);
	if (kept.detail && strlen(kept.detail) > QUESTION_MAX_DETAIL) {
		int length = (int)utf8_fit(kept.detail, QUESTION_MAX_DETAIL);
		kept.detail = arena_printf(arena, "%.*s\n[cut: %zu more bytes]\n", length,
					   kept.detail, strlen(kept.detail + length));
	}
	return kept;
}

static bool asks_the_same(const struct question *a, const struct question *b)
{
	return a->kind == b->kind && a->owner.read_only == b->owner.read_only &&
	       texts_are_equal(a->owner.project, b->owner.project) &&
	       texts_are_equal(a->owner.session, b->owner.session) &&
	       texts_are_equal(a->target, b->target) && texts_are_equal(a->script, b->script) &&
	       texts_are_equal(a->seal, b->seal) && lists_are_equal(&a->grants, &b->grants) &&
	       lists_are_equal(&a->prefix, &b->prefix);
}

/* Of the questions with no asker, those like `question` go; and the oldest, if the desk is full. */
static int make_room(struct store *store, const struct question *question, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	desk_sweep(store);
	open_question_list open;
	int r = desk_list(store, &arena, &open, err);
	size_t count = open.count;
	FOR_EACH(old, &open)
		if (!old->waiting &&
		    (count >= DESK_MAX_QUESTIONS || asks_the_same(&old->question, question))) {
			desk_clear(store, old->question.id);
			count--;
		}
	if (count >= DESK_MAX_QUESTIONS)
		return error_fail(err, "%d questions are open; answer some with ultari approvals",
				  DESK_MAX_QUESTIONS);
	return r;
}

static int log_question(struct store *store, const struct question *question, struct error *err)
{
	json_t *fields = question_to_json(question);
	json_object_del(fields, "asked_ms");
	json_object_del(fields, "seal");
	/* The content of files and of tool calls is not for a log. */
	json_object_del(fields, "detail");
	return log_add(store, &question->owner, "question", fields, err);
}

int desk_post(struct store *store, struct question *question, struct arena *arena,
	      struct posting **ret, struct error *err)
{
	if (!desk_id_is_free(store, question->id))
		question->id = store_new_id(arena);
	question->asked_ms = time_now_ms();
	AUTO_ARENA struct arena scratch = { 0 };
	struct question kept = without_secrets(store, question, &scratch);

	AUTO_UNLOCK struct store *locked = NULL;
	int r = store_lock(store, &locked, err);
	if (r < 0 || (r = make_room(store, &kept, err)) < 0 ||
	    (r = log_question(store, &kept, err)) < 0)
		return r;

	AUTO_POSTING struct posting *posting = must_realloc(NULL, 1, sizeof(*posting));
	*posting =
		(struct posting){ .store = store, .bell = WAITABLE_NONE, .watch = WAITABLE_NONE };
	memcpy(posting->id, kept.id, sizeof(posting->id));
	const char *bell = desk_path(store, kept.id, DESK_BELL, &scratch);
	if ((r = bell_hold(bell, &posting->bell)) < 0)
		return error_set(err, r, "cannot make %s", bell);
	r = store_write_record(desk_path(store, kept.id, DESK_QUESTION, &scratch),
			       question_to_json(&kept), false, err);
	if (r < 0)
		return r;
	approvers_ring(store);
	*ret = TAKE(posting);
	return 0;
}

waitable posting_bell(const struct posting *posting)
{
	return posting->bell;
}

waitable posting_watch_approver(struct posting *posting)
{
	AUTO_ARENA struct arena arena = { 0 };
	bell_close(&posting->watch);
	string_list bells = approvers_find(posting->store, &arena);
	for (size_t i = 0; posting->watch == WAITABLE_NONE && i < bells.count; i++)
		posting->watch = bell_watch(bells.items[i]);
	return posting->watch;
}

int posting_take(struct posting *posting, struct arena *arena, struct answer *ret,
		 struct error *err)
{
	/* Whoever answers rings first, and holds the lock until it is done or dead. */
	struct store *store = posting->store;
	AUTO_UNLOCK struct store *locked = NULL;
	int r = store_lock(store, &locked, err);
	if (r < 0)
		return r;
	bell_hush(posting->bell);
	struct disk_facts facts;
	if (disk_examine(desk_path(store, posting->id, DESK_QUESTION, arena), &facts) == 0)
		return 0;

	const char *path = desk_path(store, posting->id, DESK_ANSWER, arena);
	json_auto_t *record = NULL;
	r = store_read_record(path, &record, err);
	if (r == -ENOENT)
		return error_fail(err, "the answer could not be recorded in %s (is the disk full?)",
				  store->root);
	if (r == 0)
		r = answer_from_json(record, arena, ret, err);
	return r < 0 ? error_prefix(err, r, "%s", path) : 1;
}

static void let_go(struct posting **posting, bool clears)
{
	AUTO_FREE struct posting *leaving = TAKE(*posting);
	if (!leaving)
		return;
	AUTO_UNLOCK struct store *locked = NULL;
	struct error ignored;
	store_lock(leaving->store, &locked, &ignored);
	if (clears)
		desk_clear(leaving->store, leaving->id);
	bell_close(&leaving->bell);
	bell_close(&leaving->watch);
	approvers_ring(leaving->store);
}

void posting_leave(struct posting **posting)
{
	let_go(posting, false);
}

void posting_close(struct posting **posting)
{
	let_go(posting, true);
}
