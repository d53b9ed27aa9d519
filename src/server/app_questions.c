/*
 * A question on the desk is a request to the client, with the question's id. So the id is the same
 * on every connection and after a crash, and the client is one more of those who can answer.
 */
#include "base/cleanup.h"
#include "server/app.h"
#include "server/shapes.h"
#include "store/desk.h"
#include "store/log.h"

struct pending {
	struct pending *next;
	struct item *item; /* NULL if another process asked, which will not tell us of an answer */
	struct arena arena;
	struct question question;
};

static struct pending **find_pending(struct thread *thread, const char *id)
{
	struct pending **link = &thread->pendings;
	while (*link && (!id || strcmp((*link)->question.id, id) != 0))
		link = &(*link)->next;
	return link;
}

/* Returns NULL if it is known already. */
static struct pending *add_pending(struct thread *thread, struct item *item, const json_t *question)
{
	struct pending **link = find_pending(thread, member_text(question, "id"));
	if (*link) {
		(*link)->item = item ? item : (*link)->item;
		return NULL;
	}
	struct pending *pending = must_realloc(NULL, 1, sizeof(*pending));
	*pending = (struct pending){ .item = item };
	struct error err;
	if (question_from_json(question, &pending->arena, &pending->question, &err) == 0)
		return *link = pending;
	error_print(&err);
	arena_free(&pending->arena);
	free(pending);
	return NULL;
}

static void send_request(const struct thread *thread, const struct pending *pending)
{
	const struct question *question = &pending->question;
	server_request(thread->server, question->id, shape_request_method(question),
		       shape_request(question, pending->item ? pending->item->id : question->id));
}

static void resolve(struct thread *thread, struct pending **link)
{
	AUTO_FREE struct pending *pending = *link;
	if (!pending)
		return;
	*link = pending->next;
	thread_notify(thread, "serverRequest/resolved",
		      json_pack("{ss}", "requestId", pending->question.id));
	thread_tell_status(thread);
	arena_free(&pending->arena);
}

static int give_answer(const struct server *server, const char *id, const struct answer *answer,
		       struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_STORE struct store store = app_store(server, &arena);
	log_hide_secrets_of(&store, server->options->environment);
	return desk_answer(&store, id, answer, err);
}

/* A yes that cannot be recorded becomes a no. If that fails too, nothing may go on waiting. */
static void settle(struct thread *thread, struct pending **link, struct answer answer)
{
	struct error err;
	struct error again;
	const struct pending *pending = *link;
	int r = give_answer(thread->server, pending->question.id, &answer, &err);
	if (r < 0 && r != -ENOENT) {
		thread_notify(thread, "warning",
			      json_pack("{so}", "message", json_from_text(err.message)));
		answer = (struct answer){ .by = "client", .comment = err.message };
		if (give_answer(thread->server, pending->question.id, &answer, &again) < 0 &&
		    pending->item)
			worker_kill(pending->item->worker);
	}
	resolve(thread, link);
}

void questions_on_response(__attribute__((unused)) struct server *server, const json_t *message)
{
	AUTO_ARENA struct arena arena = { 0 };
	const json_t *result = member(message, "error") ? NULL : member(message, "result");
	for (struct thread *thread = loaded_threads; thread; thread = thread->next) {
		struct pending **link = find_pending(thread, member_text(message, "id"));
		if (*link)
			settle(thread, link, shape_read_answer(&(*link)->question, result, &arena));
	}
}

void questions_drop(struct item *item)
{
	struct answer no = { .by = "nobody", .comment = "the command ended first" };
	for (struct pending **link = &item->thread->pendings; *link;)
		if ((*link)->item == item)
			settle(item->thread, link, no);
		else
			link = &(*link)->next;
}

void questions_forget(struct thread *thread)
{
	while (thread->pendings)
		resolve(thread, &thread->pendings);
}

static void tell_review(struct item *item, const json_t *event)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct question question;
	struct error err;
	if (question_from_json(member(event, "question"), &arena, &question, &err) < 0)
		return;
	const char *outcome = member_text(event, "outcome");
	if (!outcome)
		item->review_started_ms = time_now_ms();
	item->declined |= member_is(event, "outcome", "denied");
	json_t *params =
		json_pack("{ss ss ss sI so s{ss sO? sO? sO?}}", "turnId", item->turn, "reviewId",
			  question.id, "targetItemId", item->id, "startedAtMs",
			  (json_int_t)item->review_started_ms, "action", shape_action(&question),
			  "review", "status", outcome ? outcome : "inProgress", "riskLevel",
			  member(event, "risk"), "userAuthorization",
			  member(event, "authorization"), "rationale", member(event, "rationale"));
	if (outcome)
		json_object_update_new(params, json_pack("{sI ss}", "completedAtMs",
							 (json_int_t)time_now_ms(),
							 "decisionSource", "agent"));
	thread_notify(item->thread,
		      outcome ? "item/autoApprovalReview/completed"
			      : "item/autoApprovalReview/started",
		      params);
	if (outcome && strcmp(outcome, "approved") != 0 && member(event, "rationale"))
		thread_notify(item->thread, "guardianWarning",
			      json_pack("{sO}", "message", member(event, "rationale")));
}

void questions_on_event(struct item *item, const json_t *event)
{
	struct thread *thread = item->thread;
	const json_t *question = member(event, "question");
	if (member_is(event, "event", "review")) {
		tell_review(item, event);
	} else if (member_is(event, "event", "posted")) {
		const struct pending *pending = add_pending(thread, item, question);
		thread_tell_status(thread);
		if (pending)
			send_request(thread, pending);
	} else if (member_is(event, "event", "settled")) {
		resolve(thread, find_pending(thread, member_text(question, "id")));
		item->declined = !member_flag(event, "allowed");
		/* One that has not started ends by itself. */
		if (member_flag(event, "endsTurn") && member_flag(event, "midway") &&
		    item_is_of_turn(item))
			turn_interrupt(thread);
	}
}

void questions_load(struct thread *thread)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_STORE struct store store = app_store(thread->server, &arena);
	open_question_list all = { 0 };
	struct error err;
	if (desk_list(&store, &arena, &all, &err) < 0)
		error_print(&err);
	FOR_EACH(open, &all) {
		if (!texts_are_equal(open->question.owner.session, thread->id))
			continue;
		json_auto_t *question = question_to_json(&open->question);
		add_pending(thread, NULL, question);
		server_wake_at(thread->server, time_steady_ms() + APP_DESK_CHECK_MS);
	}
}

void questions_resend(struct thread *thread)
{
	for (const struct pending *pending = thread->pendings; pending; pending = pending->next)
		send_request(thread, pending);
}

static int find_open(const struct server *server, const char *id, struct arena *arena,
		     struct open_question *ret, struct error *err)
{
	AUTO_STORE struct store store = app_store(server, arena);
	return desk_find(&store, id, arena, ret, err);
}

void questions_on_wake(struct server *server)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct open_question open;
	struct error err;
	for (struct thread *thread = loaded_threads; thread; thread = thread->next)
		for (struct pending **link = &thread->pendings; *link;) {
			const struct pending *pending = *link;
			if (!pending->item && find_open(server, pending->question.id, &arena, &open,
							&err) == -ENOENT) {
				resolve(thread, link);
				continue;
			}
			if (!pending->item)
				server_wake_at(server, time_steady_ms() + APP_DESK_CHECK_MS);
			link = &(*link)->next;
		}
}

/* Its asker is gone, so the yes is saved for when the agent tries again. */
static int overrule(struct call *call)
{
	struct thread *thread = thread_of(call);
	if (!thread)
		return -EINVAL;
	const json_t *event = member(call->params, "event");
	const char *id = member_text(event, member(event, "reviewId") ? "reviewId" : "id");
	struct open_question open;
	const struct owner *owner = &open.question.owner;
	if (!id || find_open(call->server, id, &call->arena, &open, &call->err) < 0 ||
	    !texts_are_equal(owner->session, thread->id))
		return error_fail(&call->err, "`event` names no open denial of this thread");

	bool same_turn = thread->turn && owner->turn && strcmp(thread->turn, owner->turn) == 0;
	struct answer yes = { .allowed = true,
			      .lifetime = same_turn ? LIFETIME_TURN : LIFETIME_SESSION,
			      .by = "client" };
	int r = give_answer(call->server, id, &yes, &call->err);
	if (r < 0)
		return r;
	resolve(thread, find_pending(thread, id));
	return call_reply(call, json_object());
}

const struct method question_methods[] = {
	{ "thread/approveGuardianDeniedAction", overrule,
	  FIELDS(MUST("threadId", TEXT), MUST("event", OBJECT)) },
	{ 0 },
};
