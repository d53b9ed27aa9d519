#include "sandbox/linux/broker/sprint.h"

#include <poll.h>
#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <time.h>

#include "sandbox/linux/broker/fdpath.h"
#include "sandbox/linux/broker/handlers.h"
#include "sandbox/linux/kernel.h"
#include "sandbox/linux/process.h"
#include "sandbox/linux/thread.h"

enum {
	SECOND_NS = 1000 * 1000 * 1000,
	STREAK_NEEDED = 32, /* doubled by each setback */
	SETBACKS_MAX = 8,
	STREAK_GAP_NS = 300 * 1000,
	PAUSE_MS = 1, /* between two calls, which ends a sprint */
	PAUSE_NS = PAUSE_MS * 1000 * 1000,
	/* The kernel now and then moves a caller to an idle core, and would leave it there. */
	CALLS_PER_FETCH = 16,
	/* The kernel's least. A starved thread waits for 340 times its slice. */
	SLICE_NS = 100 * 1000,
};

struct sprint {
	struct broker *broker;
	int64_t usual_ns; /* from one call to the next, before the sprint */
	int64_t saved_ns;
	cpu_set_t other_cores;
	_Atomic pid_t thread; /* set once it keeps to its core */
	atomic_uint calls;
	struct seccomp_notif *notice;
	bool unanswered;
	sem_t ended;
};

static int64_t now_ns(void)
{
	struct timespec time;
	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * SECOND_NS + time.tv_nsec;
}

static bool has_spare_core(void)
{
	cpu_set_t cores;
	return sched_getaffinity(0, sizeof(cores), &cores) == 0 && CPU_COUNT(&cores) > 1 &&
	       process_count_runnable() <= CPU_COUNT(&cores);
}

bool sprint_is_due(struct pace *pace, bool opened)
{
	int64_t now = now_ns();
	if (now - pace->last_ns >= STREAK_GAP_NS)
		*pace = (struct pace){ .first_ns = now, .setbacks = pace->setbacks };
	pace->last_ns = now;
	pace->calls++;
	if (!opened || ++pace->opens < (unsigned)STREAK_NEEDED << pace->setbacks)
		return false;
	pace->last_ns = 0;
	return has_spare_core();
}

static bool keep_to_this_core(struct sprint *sprint)
{
	size_t here = (size_t)sched_getcpu();
	cpu_set_t core;
	CPU_ZERO(&core);
	CPU_SET(here, &core);
	if (sched_getaffinity(0, sizeof(cpu_set_t), &sprint->other_cores) < 0)
		return false;
	CPU_CLR(here, &sprint->other_cores);
	return sched_setaffinity(0, sizeof(core), &core) == 0;
}

/* Fails before Linux 6.12, where a thread cannot choose its slice. */
static bool become_idle(void)
{
	struct scheduling wanted = { .size = sizeof(wanted),
				     .policy = SCHED_OTHER,
				     .nice = getpriority(PRIO_PROCESS, 0),
				     .slice_ns = SLICE_NS };
	struct scheduling got;
	return syscall(SYS_sched_setattr, 0, &wanted, 0) == 0 &&
	       syscall(SYS_sched_getattr, 0, &got, sizeof(got), 0) == 0 &&
	       got.slice_ns == SLICE_NS &&
	       sched_setscheduler(0, SCHED_IDLE, &(struct sched_param){ 0 }) == 0;
}

/* These start no thread or process, and change nothing before they find that they must wait. */
static bool is_file_call(const struct broker *broker, const struct seccomp_notif *notice)
{
	static long (*const handlers[])(struct call *) = {
		on_openat,    on_chown,  on_chmod,     on_mkdirat,  on_unlinkat, on_renameat2,
		on_utimensat, on_access, on_symlinkat, on_setxattr, on_linkat,   on_umask,
	};
	uint64_t args[CALL_ARGS];
	memcpy(args, notice->data.args, sizeof(args));
	const struct call_rule *rule = calls_trap(notice->data.nr, args, broker->plan->duties);
	for (size_t i = 0; rule && i < COUNT_OF(handlers); i++)
		if (rule->handle == handlers[i])
			return true;
	return false;
}

static bool receive_soon(int listener, struct seccomp_notif *ret)
{
	struct pollfd state = { listener, POLLIN, 0 };
	*ret = (struct seccomp_notif){ 0 };
	return poll(&state, 1, PAUSE_MS) == 1 && state.revents == POLLIN &&
	       ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, ret) == 0;
}

/* Goes on for as long as calls follow each other faster than they did before. */
static void serve(struct sprint *sprint)
{
	struct broker *broker = sprint->broker;
	int64_t lead = PAUSE_NS;
	for (int64_t last = now_ns(); receive_soon(broker->listener, sprint->notice);) {
		int64_t now = now_ns();
		int64_t saved = sprint->usual_ns - (now - last);
		last = now;
		sprint->saved_ns += saved;
		lead = lead + saved < PAUSE_NS ? lead + saved : PAUSE_NS;
		bool fetches = sprint->calls++ % CALLS_PER_FETCH == 0;
		sprint->unanswered = lead < 0 || !is_file_call(broker, sprint->notice) ||
				     !broker_answer_at_once(broker, sprint->notice, fetches);
		if (sprint->unanswered)
			return;
	}
}

static void *sprinter_main(void *argument)
{
	struct sprint *sprint = argument;
	fdpath_prepare_for_many();
	if (keep_to_this_core(sprint)) {
		sprint->thread = gettid();
		if (become_idle())
			serve(sprint);
	}
	sem_post(&sprint->ended);
	return NULL;
}

/* A caller that has turned to computing would starve the sprinter, so that gets another core. */
static void await_end(struct sprint *sprint)
{
	for (;;) {
		unsigned calls = sprint->calls;
		int64_t due = now_ns() + PAUSE_NS;
		struct timespec deadline = { due / SECOND_NS, due % SECOND_NS };
		if (sem_clockwait(&sprint->ended, CLOCK_MONOTONIC, &deadline) == 0)
			return;
		if (sprint->thread && sprint->calls == calls)
			(void)sched_setaffinity(sprint->thread, sizeof(cpu_set_t),
						&sprint->other_cores);
	}
}

bool sprint_run(struct broker *broker, struct pace *pace, struct seccomp_notif *ret)
{
	struct sprint sprint = { .broker = broker,
				 .usual_ns = (now_ns() - pace->first_ns) / pace->calls,
				 .notice = ret };
	sem_init(&sprint.ended, 0, 0);
	if (thread_start(sprinter_main, &sprint, BROKER_STACK_BYTES, NULL) == 0)
		await_end(&sprint);
	bool paid = sprint.saved_ns >= PAUSE_NS / 2;
	pace->setbacks = paid ? 0 : pace->setbacks + (pace->setbacks < SETBACKS_MAX);
	return sprint.unanswered;
}
