#include "approval/ask.h"

#include <errno.h>

#include "approval/console.h"
#include "approval/prompt.h"
#include "approval/review.h"
#include "base/cleanup.h"
#include "store/desk.h"
#include "store/log.h"

/* Under `untrusted` the user wants to be asked in person. */
static bool reviewer_decides(const struct asking *asking)
{
	const struct approval_policy *approval = &asking->policy->approval;
	return approval->reviewer == REVIEWER_AUTO && approval->mode != APPROVAL_UNTRUSTED;
}

bool asking_uses_terminal(const struct asking *asking)
{
	return asking->store->root && asking->audience.terminal && console_is_private();
}

static bool has_person(const struct asking *asking)
{
	const struct audience *audience = &asking->audience;
	return audience->on_posted || audience->wait_ms || asking_uses_terminal(asking) ||
	       desk_has_approver(asking->store);
}

bool asking_has_answerer(const struct asking *asking)
{
	/* An approval that cannot be recorded is none. */
	return asking->store->root && (reviewer_decides(asking) || has_person(asking));
}

static struct answer no(const char *by, const char *comment)
{
	return (struct answer){ .by = by, .comment = comment };
}

static struct answer no_after_failure(const struct error *err, struct arena *arena)
{
	return no("nobody", arena_strdup(arena, err->message));
}

/* Someone else may have been first, so what counts is read back. */
static struct answer settle(const struct asking *asking, const struct question *question,
			    struct posting *posting, struct answer answer, struct arena *arena)
{
	struct error err;
	int r = desk_answer(asking->store, question->id, &answer, &err);
	if (r < 0 && r != -ENOENT)
		return answer.allowed ? no_after_failure(&err, arena) : answer;
	struct answer counted;
	if (posting_take(posting, arena, &counted, &err) > 0)
		return counted;
	return answer.allowed ? no("nobody", "the answer was lost") : answer;
}

/* Returns 1 with an answer of our own to settle, or 0 if one may be on the desk. */
static int wait_at_terminal(const struct asking *asking, const struct question *question,
			    struct posting *posting, struct answer *ret, struct error *err)
{
	const waitable others[] = { posting_bell(posting), asking->abandoned };
	int r = prompt_ask(question, others, COUNT_OF(others), ret, err);
	ret->by = "terminal";
	return r;
}

/* The same, away from a terminal. */
static int wait_at_desk(const struct asking *asking, struct posting *posting, int64_t deadline,
			struct answer *ret, struct error *err)
{
	const struct audience *audience = &asking->audience;
	waitable things[] = { posting_bell(posting), asking->abandoned, WAITABLE_NONE };
	int64_t patience = WAIT_FOREVER;
	if (audience->wait_ms && (patience = deadline - time_steady_ms()) <= 0) {
		*ret = no("timeout", "no answer came in time");
		return 1;
	}
	if (!audience->wait_ms && !audience->on_posted &&
	    (things[2] = posting_watch_approver(posting)) == WAITABLE_NONE) {
		*ret = no("nobody", "the approver has gone");
		return 1;
	}
	int r = wait_for_any(things, COUNT_OF(things), patience);
	return r < 0 && r != -ETIMEDOUT ? error_set(err, r, "cannot wait for an answer") : 0;
}

static struct answer await(const struct asking *asking, const struct question *question,
			   struct posting *posting, struct arena *arena)
{
	int64_t deadline = time_steady_ms() + (int64_t)asking->audience.wait_ms;
	bool on_terminal = asking_uses_terminal(asking);
	struct answer answer = { 0 };
	struct error err;
	for (int r = 0; r == 0;) {
		r = posting_take(posting, arena, &answer, &err);
		if (r > 0)
			return answer;
		if (r == 0 && wait_for_any(&asking->abandoned, 1, 0) == 0) {
			answer = no("nobody", "the command ended first");
			break;
		}
		if (r == 0)
			r = on_terminal ? wait_at_terminal(asking, question, posting, &answer, &err)
					: wait_at_desk(asking, posting, deadline, &answer, &err);
		if (r < 0)
			answer = no_after_failure(&err, arena);
	}
	return settle(asking, question, posting, answer, arena);
}

static struct answer ask_person(const struct asking *asking, struct question *question,
				struct arena *arena)
{
	struct error err;
	AUTO_POSTING struct posting *posting = NULL;
	if (desk_post(asking->store, question, arena, &posting, &err) < 0)
		return no_after_failure(&err, arena);
	const struct audience *audience = &asking->audience;
	if (audience->on_posted)
		audience->on_posted(audience->context, question);
	struct answer answer = await(asking, question, posting, arena);
	if (audience->on_settled)
		audience->on_settled(audience->context, question, &answer);
	return answer;
}

static struct review consult(const struct asking *asking, const struct question *question,
			     struct arena *arena)
{
	const struct audience *audience = &asking->audience;
	if (audience->on_review)
		audience->on_review(audience->context, question, NULL);
	struct review review = review_question(asking, question, arena);
	if (audience->on_review)
		audience->on_review(audience->context, question, &review);
	return review;
}

static const char *summarize(const struct review *review, struct arena *arena)
{
	const char *rationale = review->rationale ? review->rationale : "it gave no reason";
	if (review->outcome != REVIEW_APPROVED && review->outcome != REVIEW_DENIED)
		return arena_printf(arena, "the review failed: %s", rationale);
	return arena_printf(arena, "%s, %s risk: %s",
			    review->outcome == REVIEW_APPROVED ? "allow" : "deny",
			    review->risk ? review->risk : "unknown", rationale);
}

/* A reviewer's yes is never saved. Its no leaves the question open, for a person to overrule. */
static struct answer follow_review(const struct asking *asking, struct question *question,
				   const struct review *review, struct arena *arena)
{
	bool lasts = question->lifetimes & 1U << LIFETIME_COMMAND;
	enum lifetime lifetime = lasts ? LIFETIME_COMMAND : LIFETIME_ONCE;
	if (question->kind == QUESTION_REQUEST && question->owner.turn)
		lifetime = LIFETIME_TURN;
	struct answer answer = { .allowed = review->outcome == REVIEW_APPROVED,
				 .lifetime = lifetime,
				 .by = "reviewer",
				 .comment = review->rationale,
				 .ends_turn = review->broke_circuit };
	struct error err;
	AUTO_POSTING struct posting *posting = NULL;
	if (desk_post(asking->store, question, arena, &posting, &err) < 0)
		return no_after_failure(&err, arena);
	if (answer.allowed)
		return settle(asking, question, posting, answer, arena);
	json_t *fields = answer_to_json(&answer);
	json_object_set_new(fields, "id", json_string(question->id));
	(void)log_add(asking->store, &question->owner, "answer", fields, &err);
	posting_leave(&posting);
	answer.comment =
		arena_printf(arena,
			     "%s; do not work round this. A person can overrule it: "
			     "ultari approvals allow %s --scope %s",
			     review->rationale ? review->rationale : "it gave no reason",
			     question->id, question->owner.session ? "session" : "project");
	return answer;
}

struct answer ask(const struct asking *asking, struct question *question, struct arena *arena)
{
	if (!asking_has_answerer(asking))
		return no("nobody", NULL);
	bool decides = reviewer_decides(asking);
	if (!decides && asking->policy->approval.reviewer != REVIEWER_ADVISE)
		return ask_person(asking, question, arena);

	question->id = store_new_id(arena);
	struct review review = consult(asking, question, arena);
	question->advice = summarize(&review, arena);
	if (decides && (review.outcome == REVIEW_APPROVED || review.outcome == REVIEW_DENIED))
		return follow_review(asking, question, &review, arena);
	return has_person(asking) ? ask_person(asking, question, arena)
				  : no("nobody", question->advice);
}
