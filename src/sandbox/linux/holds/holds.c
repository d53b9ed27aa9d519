#include "sandbox/linux/holds/holds.h"

#include <sched.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/queue.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "sandbox/linux/edges.h"
#include "sandbox/linux/holds/newest.h"
#include "sandbox/linux/holds/widen.h"
#include "sandbox/linux/thread.h"

/* The callbacks load the configuration, as the main thread does. */
enum { ASKER_STACK_BYTES = 8 << 20 };

struct held {
	TAILQ_ENTRY(held) link;
	struct arena arena;
	struct matter matter;
	enum { QUEUED, ASKED, ANSWERED } state;
	wake_fn *wake; /* NULL while nobody waits for it */
	void *context;
	struct outcome outcome;
	struct buffer reply;
};

static struct {
	pthread_mutex_t lock;
	pthread_cond_t work;
	TAILQ_HEAD(, held) list;
	size_t count;
	const struct plan *plan;
	const struct sandbox_request *request;
	mode_t umask;
	atomic_bool open; /* between holds_start() and holds_stop() */
	bool started;
	pthread_t asker;
	int abandoned;
} holds = { .lock = PTHREAD_MUTEX_INITIALIZER, .work = PTHREAD_COND_INITIALIZER };

void holds_start(const struct plan *plan, const struct sandbox_request *request)
{
	TAILQ_INIT(&holds.list);
	holds.plan = plan;
	holds.request = request;
	holds.open = true;
	if (request->on_hold || request->on_plea)
		umask(holds.umask = umask(0));
}

/* In a sibling the outer policy says what is a question, unless its own rules it out. */
static bool is_for_outer(const struct policy *policy, const struct edge *edge)
{
	struct policy outer = *policy->outer;
	if (edge->kind == EDGE_PATH && edge->path.verdict == VERDICT_DENY)
		return false;
	if (edge->kind == EDGE_HOST && policy->network.layers.count)
		outer.network = *policy->network.layers.items[0];
	struct edge judged = edge_judge(&outer, edge);
	return edge_verdict(&judged) == VERDICT_ASK;
}

bool holds_wanted(const struct edge *edge)
{
	const struct plan *plan = holds.plan;
	if (!holds.open || !plan->holds_calls ||
	    (holds.request->skips_hold && holds.request->skips_hold(edge)))
		return false;
	if (edge->kind == EDGE_HOST && edge->network.grant.kind == GRANT_HOST &&
	    !widen_takes_hosts(&plan->policy->network))
		return false;
	return plan->is_sibling ? is_for_outer(plan->policy, edge)
				: edge_verdict(edge) == VERDICT_ASK;
}

static unsigned late_grants(const struct plan *plan)
{
	unsigned late = 1U << GRANT_NETWORK | 1U << GRANT_ENV | 1U << GRANT_GPU;
	if (!plan_has(plan, DUTY_READS))
		late |= 1U << GRANT_READ;
	if (!widen_takes_hosts(&plan->policy->network))
		late |= 1U << GRANT_HOST;
	return late;
}

static struct outcome ask_about_plea(struct held *held, const struct hold *hold)
{
	const struct sandbox_request *request = holds.request;
	struct widening widening =
		request->on_plea(request->context, held->matter.plea, hold, &held->reply);
	if (widening.policy && widening.once)
		newest_add_voucher(widening.policy);
	else if (widening.policy)
		(void)newest_add(hold->policy, &widening);
	return (struct outcome){ .policy = widening.policy, .asked = true };
}

static struct outcome ask(struct held *held)
{
	const struct matter *matter = &held->matter;
	const struct hold hold = { .policy = newest_policy(matter->callers),
				   .callers = matter->callers,
				   .abandoned = holds.abandoned,
				   .late_grants = late_grants(holds.plan) };
	if (matter->plea)
		return ask_about_plea(held, &hold);
	if (!matter->special && matter->policy != hold.policy)
		return (struct outcome){ .policy = hold.policy };
	const struct policy *paid = newest_spend_voucher(matter->policy, matter->edge);
	if (paid)
		return (struct outcome){ paid, true, true };

	struct widening widening =
		holds.request->on_hold(holds.request->context, matter->edge, &hold);
	if (!widening.policy)
		return (struct outcome){ .asked = true };
	const struct policy *policy = newest_add(matter->policy, &widening);
	return (struct outcome){ policy, policy != newest_policy(matter->callers), true };
}

static void discard(struct held *held)
{
	TAILQ_REMOVE(&holds.list, held, link);
	holds.count--;
	arena_free(&held->arena);
	buffer_free(&held->reply);
	free(held);
}

/* A caller that was killed never comes back for its answer. */
static void limit_unclaimed(void)
{
	size_t count = 0;
	struct held *oldest = NULL;
	for (struct held *held = TAILQ_FIRST(&holds.list); held; held = TAILQ_NEXT(held, link))
		if (!held->wake && !count++)
			oldest = held;
	if (count > HOLDS_MAX_UNCLAIMED)
		discard(oldest);
}

static void settle(struct held *held, struct outcome outcome)
{
	held->outcome = outcome;
	held->state = ANSWERED;
	if (held->wake)
		held->wake(held->context);
}

static struct held *next_queued(void)
{
	struct held *held = TAILQ_FIRST(&holds.list);
	while (held && held->state != QUEUED)
		held = TAILQ_NEXT(held, link);
	return held;
}

static void *asker_main(void *unused)
{
	/* The broker takes on each caller's umask, which is no business of the callbacks. */
	if (unshare(CLONE_FS) == 0)
		umask(holds.umask);
	pthread_mutex_lock(&holds.lock);
	while (holds.open) {
		struct held *held = next_queued();
		if (!held) {
			pthread_cond_wait(&holds.work, &holds.lock);
			continue;
		}
		held->state = ASKED;
		pthread_mutex_unlock(&holds.lock);
		struct outcome outcome = ask(held);
		pthread_mutex_lock(&holds.lock);
		settle(held, outcome);
		limit_unclaimed();
	}
	pthread_mutex_unlock(&holds.lock);
	return unused;
}

static bool start_asker(void)
{
	if (holds.started)
		return true;
	holds.abandoned = eventfd(0, EFD_CLOEXEC);
	holds.started = holds.abandoned >= 0 &&
			thread_start(asker_main, NULL, ASKER_STACK_BYTES, &holds.asker) == 0;
	if (!holds.started)
		fd_close(&holds.abandoned);
	return holds.started;
}

void holds_stop(void)
{
	pthread_mutex_lock(&holds.lock);
	holds.open = false;
	bool started = holds.started;
	holds.started = false;
	pthread_cond_signal(&holds.work);
	pthread_mutex_unlock(&holds.lock);
	if (!started)
		return;
	(void)eventfd_write(holds.abandoned, 1);
	pthread_join(holds.asker, NULL);
	fd_close(&holds.abandoned);

	pthread_mutex_lock(&holds.lock);
	for (struct held *held; (held = next_queued());)
		settle(held, (struct outcome){ 0 });
	pthread_mutex_unlock(&holds.lock);
}

static bool is_same_plea(const struct plea *a, const struct plea *b)
{
	return lists_are_equal(&a->grants, &b->grants) && strcmp(a->reason, b->reason) == 0;
}

static struct held *find_unclaimed(const struct matter *matter)
{
	for (struct held *held = TAILQ_FIRST(&holds.list); held; held = TAILQ_NEXT(held, link)) {
		const struct matter *old = &held->matter;
		if (held->wake || !old->thread || old->thread != matter->thread)
			continue;
		if (matter->edge ? old->edge && edge_is_same(old->edge, matter->edge)
				 : old->plea && is_same_plea(old->plea, matter->plea))
			return held;
	}
	return NULL;
}

static string_list copy_texts(struct arena *arena, string_list texts)
{
	string_list copy = { 0 };
	FOR_EACH(text, &texts)
		LIST_PUSH(arena, &copy, arena_strdup(arena, *text));
	return copy;
}

static struct held *enqueue(const struct matter *matter)
{
	struct held *held = must_realloc(NULL, 1, sizeof(*held));
	*held = (struct held){ .matter = *matter };
	struct arena *arena = &held->arena;
	held->matter.callers = copy_texts(arena, matter->callers);
	if (matter->edge) {
		held->matter.edge = edge_copy(arena, matter->edge);
	} else {
		struct plea *plea = arena_alloc(arena, sizeof(*plea));
		plea->grants = copy_texts(arena, matter->plea->grants);
		plea->reason = arena_strdup(arena, matter->plea->reason);
		held->matter.plea = plea;
	}
	TAILQ_INSERT_TAIL(&holds.list, held, link);
	holds.count++;
	pthread_cond_signal(&holds.work);
	return held;
}

struct held *holds_put(const struct matter *matter, wake_fn *wake, void *context)
{
	const struct sandbox_request *request = holds.request;
	if (matter->edge ? !request->on_hold : !request->on_plea)
		return NULL;
	pthread_mutex_lock(&holds.lock);
	struct held *held = holds.open ? find_unclaimed(matter) : NULL;
	if (!held && holds.open && holds.count < HOLDS_MAX && start_asker())
		held = enqueue(matter);
	if (held) {
		held->wake = wake;
		held->context = context;
		if (held->state == ANSWERED)
			wake(context);
	}
	pthread_mutex_unlock(&holds.lock);
	return held;
}

bool holds_is_answered(const struct held *held)
{
	pthread_mutex_lock(&holds.lock);
	bool answered = held->state == ANSWERED;
	pthread_mutex_unlock(&holds.lock);
	return answered;
}

bool holds_take(struct held *held, struct outcome *ret, struct buffer *reply)
{
	pthread_mutex_lock(&holds.lock);
	bool answered = held->state == ANSWERED;
	*ret = held->outcome;
	if (answered && reply)
		buffer_add(reply, buffer_text(&held->reply));
	held->wake = NULL;
	if (held->state != ASKED)
		discard(held);
	pthread_mutex_unlock(&holds.lock);
	return answered;
}
