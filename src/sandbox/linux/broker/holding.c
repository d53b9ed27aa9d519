#include "sandbox/linux/broker/holding.h"

#include <semaphore.h>
#include <string.h>

#include "base/cleanup.h"
#include "sandbox/linux/broker/waits.h"
#include "sandbox/linux/edges.h"
#include "sandbox/linux/holds/callers.h"
#include "sandbox/linux/holds/newest.h"

static void post(void *semaphore)
{
	sem_post(semaphore);
}

static int await_post(void *semaphore)
{
	return or_errno(sem_wait(semaphore));
}

int holding_wait(struct call *call, struct matter matter, struct outcome *ret, struct buffer *reply)
{
	*ret = (struct outcome){ 0 };
	AUTO_ARENA struct arena arena = { 0 };
	matter.callers = callers_find(call->tid, &arena);
	matter.thread = call->tid;
	if (!call_stands(call))
		return -ESRCH;
	if (!waits_prepare(call))
		return 0;

	sem_t answered;
	sem_init(&answered, 0, 0);
	struct held *held = holds_put(&matter, post, &answered);
	if (!held)
		return 0;
	int r = waits_hold(call, await_post, &answered);
	bool has_answer = holds_take(held, ret, reply);
	waits_leave_if_stopped(call);
	return has_answer ? 0 : r;
}

/* A handler may change its arguments. */
static long run_handler(struct call *call, long (*handle)(struct call *call))
{
	uint64_t given[CALL_ARGS];
	memcpy(given, call->args, sizeof(given));
	long result = CALL_LOOK_AGAIN;
	for (int looks = 0; looks < 2 && result == CALL_LOOK_AGAIN; looks++) {
		result = handle(call);
		memcpy(call->args, given, sizeof(given));
	}
	return result;
}

long holding_run(struct call *call, long (*handle)(struct call *call))
{
	call->policy = newest_policy_of(call->tid);
	if (!call_plan(call)->holds_calls)
		return run_handler(call, handle);

	AUTO_ARENA struct arena arena = { 0 };
	struct refusal refusal = { .arena = &arena };
	const struct edge *granted = NULL;
	call->refusal = &refusal;
	for (int rounds = 0;;) {
		refusal.edge = NULL;
		long result = run_handler(call, handle);
		if (!refusal.edge)
			return result;

		/* A yes that did not help is not asked for again. */
		struct outcome outcome = { 0 };
		struct matter matter = { .edge = refusal.edge,
					 .policy = call->policy,
					 .special = call->special };
		bool futile = granted && edge_is_same(granted, refusal.edge);
		int r = futile || rounds == HOLDS_MAX_ROUNDS
				? 0
				: holding_wait(call, matter, &outcome, NULL);
		if (r < 0 || call->put_back)
			return r;
		rounds += outcome.asked;
		granted = outcome.asked ? refusal.edge : granted;
		if (outcome.policy) {
			call->policy = outcome.policy;
			call->special = outcome.special;
		} else {
			call->refusal = NULL; /* so that it is reported this time */
		}
	}
}
