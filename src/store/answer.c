/* From an answer to its effect: the log, the saved approvals, and only then the asker. */
#include <string.h>

#include "base/text.h"
#include "store/desk.h"
#include "store/log.h"
#include "store/parts.h"

static int check_lifetime(const struct question *question, enum lifetime lifetime,
			  struct error *err)
{
	if (question->lifetimes & 1U << lifetime)
		return 0;
	AUTO_BUFFER struct buffer offer = { 0 };
	for (enum lifetime each = LIFETIME_ONCE; each <= LIFETIME_PROJECT; each++)
		if (question->lifetimes & 1U << each)
			buffer_printf(&offer, "%s%s", offer.length ? ", " : "",
				      lifetime_name(each));
	return error_fail(err, "question %s cannot be allowed with scope %s; it offers: %s",
			  question->id, lifetime_name(lifetime), buffer_text(&offer));
}

/* Leaves in `answer` only what was asked for. */
static int narrow(const struct question *question, struct answer *answer, struct arena *arena,
		  struct error *err)
{
	string_list named = answer->grants;
	answer->grants = (string_list){ 0 };
	if (!answer->allowed)
		return 0;
	FOR_EACH(grant, &question->grants)
		if (named.count == 0 || text_is_listed(*grant, &named))
			LIST_PUSH(arena, &answer->grants, *grant);
	if (named.count && !answer->grants.count)
		return error_fail(err, "question %s does not ask for %s", question->id,
				  named.items[0]);
	return check_lifetime(question, answer->lifetime, err);
}

static saved_list what_to_save(const struct question *question, const struct answer *answer,
			       struct arena *arena)
{
	saved_list list = { 0 };
	if (!answer->allowed || !lifetime_is_saved(answer->lifetime, &question->owner))
		return list;
	const struct saved given = { .by = answer->by,
				     .lifetime = answer->lifetime,
				     .owner = question->owner };
	FOR_EACH(grant, &answer->grants) {
		struct saved saved = given;
		saved.name = *grant;
		saved.script = question->kind == QUESTION_SKILL ? question->script : NULL;
		LIST_PUSH(arena, &list, saved);
	}
	struct saved saved = given;
	if (question->kind == QUESTION_TOOL) {
		saved.kind = SAVED_TOOL;
		saved.name = question->target;
		LIST_PUSH(arena, &list, saved);
	} else if (question->prefix.count &&
		   (question->kind == QUESTION_COMMAND || question->kind == QUESTION_ESCALATION)) {
		saved.kind = question->kind == QUESTION_COMMAND ? SAVED_COMMAND : SAVED_ESCALATION;
		saved.prefix = question->prefix;
		saved.exact = question->exact;
		saved.seal = question->seal;
		LIST_PUSH(arena, &list, saved);
	}
	return list;
}

static int keep(struct store *store, const struct question *question, const struct answer *answer,
		struct arena *arena, struct error *err)
{
	json_t *fields = json_pack("{ss}", "id", question->id);
	json_object_update_new(fields, answer_to_json(answer));
	AUTO_BUFFER struct buffer lines = { 0 };
	log_format(store, &question->owner, "answer", fields, &lines);
	saved_list list = what_to_save(question, answer, arena);
	if (list.count)
		return saved_add_all(store, &list, &lines, arena, err);
	return log_write(store, &lines, answer->allowed, err);
}

int desk_answer(struct store *store, const char *id, const struct answer *answer, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_UNLOCK struct store *locked = NULL;
	struct open_question open;
	struct answer given = *answer;
	int r = store_lock(store, &locked, err);
	if (r < 0 || (r = desk_find(store, id, &arena, &open, err)) < 0 ||
	    (r = narrow(&open.question, &given, &arena, err)) < 0)
		return r;
	given.comment = log_mask(store, given.comment, &arena);

	/* Ring first: the asker then waits for the lock, and hears even if we are killed. */
	r = bell_ring(desk_path(store, id, DESK_BELL, &arena));
	if (r < 0 && open.waiting)
		return error_set(err, r, "cannot wake the command that asked question %s", id);
	const char *path = desk_path(store, id, DESK_ANSWER, &arena);
	/* One that is there is from an answerer that was killed, and never took effect. */
	if ((r = disk_remove(path)) < 0)
		return error_set(err, r, "cannot remove %s", path);
	r = store_write_record(path, answer_to_json(&given), false, err);
	if (r == 0)
		r = keep(store, &open.question, &given, &arena, err);
	if (r < 0 && given.allowed) {
		/* The asker takes a missing answer for a no, and that needs no free space. */
		if (disk_remove(path) < 0)
			return r;
		struct error ignored;
		keep(store, &open.question,
		     &(struct answer){ .by = "nobody", .comment = err->message }, &arena, &ignored);
		error_prefix(err, r, "the answer counts as no");
	}

	/* With this the answer takes effect. */
	path = desk_path(store, id, DESK_QUESTION, &arena);
	int removed = disk_remove(path);
	if (!open.waiting)
		desk_clear(store, id);
	approvers_ring(store);
	return removed < 0 ? error_set(err, removed, "cannot remove %s", path) : r;
}
