#include "sandbox/linux/broker/waits.h"

#include <signal.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <sys/queue.h>

#include "sandbox/linux/broker/turns.h"
#include "sandbox/linux/kernel.h"
#include "sandbox/linux/process.h"

/* Interrupts a thread of ours. Its default is to be ignored, so a stray one harms nothing. */
#define NUDGE SIGURG

#define SIGNAL_BIT(signal) (1U << ((signal)-1))
#define ENDING_SIGNALS (SIGNAL_BIT(SIGINT) | SIGNAL_BIT(SIGQUIT) | SIGNAL_BIT(SIGTERM))

enum { MARK_SLOTS = 251, SIGHTINGS_NEEDED = 4 };

struct wait {
	LIST_ENTRY(wait) link;
	const struct call *call;
	pthread_t thread;
	bool held;               /* see waits_hold() */
	int sightings;           /* checks in a row that found a signal for the whole process */
	pid_t process;           /* known once there has been a sighting */
	atomic_int interruption; /* the call's result, or 0 while it may go on */
};

static struct {
	pthread_mutex_t lock;
	LIST_HEAD(, wait) list;
	size_t count;
	int doorbell;
	_Atomic uint64_t marks[MARK_SLOTS];
} waits = { .lock = PTHREAD_MUTEX_INITIALIZER };

static uint64_t mark_of(pid_t tid, int nr)
{
	return (uint64_t)tid << 32 | (uint32_t)nr;
}

void waits_mark(const struct call *call)
{
	waits.marks[call->tid % MARK_SLOTS] = mark_of(call->tid, call->raw.nr);
}

void waits_unmark(pid_t tid)
{
	if (waits.marks[tid % MARK_SLOTS] >> 32 == (uint64_t)tid)
		waits.marks[tid % MARK_SLOTS] = 0;
}

bool waits_take_mark(pid_t tid, int nr)
{
	uint64_t mark = mark_of(tid, nr);
	return atomic_compare_exchange_strong(&waits.marks[tid % MARK_SLOTS], &mark, 0);
}

int waits_start(void)
{
	waits.doorbell = or_errno(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
	return waits.doorbell;
}

/* Returns whether other waits saw the same signal. They start to count again. */
static bool set_back_rivals(const struct wait *wait)
{
	bool any = false;
	for (struct wait *other = LIST_FIRST(&waits.list); other; other = LIST_NEXT(other, link)) {
		if (other == wait || other->process != wait->process || !other->sightings)
			continue;
		other->sightings = 0;
		any = true;
	}
	return any;
}

/*
 * Once received, a trapped call sleeps through signals. So we look for them on its behalf, and
 * return the result that the call should have, or 0.
 */
static int find_interruption(struct wait *wait)
{
	struct process_status status;
	if (process_status_read(wait->call->tid, &status) < 0 || !call_stands(wait->call))
		return -RESTART_IF_ASKED;
	uint64_t open = ~process_status_signals(&status, "SigBlk");
	uint64_t own = process_status_signals(&status, "SigPnd") & open;
	uint64_t shared = process_status_signals(&status, "ShdPnd") & open;
	bool may_fail = !wait->held || ((own | shared) & ENDING_SIGNALS);
	int restart = may_fail ? -RESTART_IF_ASKED : -RESTART_ALWAYS;
	if (own)
		return restart;
	if (!shared) {
		wait->sightings = 0;
		return 0;
	}
	if (process_status_number(&status, "Threads", 10) == 1)
		return restart;

	/* Another thread gets time to take it. The kernel prefers the main one. */
	wait->process = (pid_t)process_status_number(&status, "Tgid", 10);
	if (++wait->sightings <= SIGHTINGS_NEEDED * (wait->process == wait->call->tid ? 1 : 2))
		return 0;
	/* A thread that the kernel did not choose would see a restart code as its errno. */
	if (!set_back_rivals(wait))
		return restart;
	return may_fail ? -EINTR : 0;
}

bool waits_check(void)
{
	eventfd_t rings;
	(void)eventfd_read(waits.doorbell, &rings);

	pthread_mutex_lock(&waits.lock);
	for (struct wait *wait = LIST_FIRST(&waits.list); wait; wait = LIST_NEXT(wait, link)) {
		if (!wait->interruption)
			wait->interruption = find_interruption(wait);
		if (wait->interruption)
			pthread_kill(wait->thread, NUDGE);
	}
	bool any = waits.count > 0;
	pthread_mutex_unlock(&waits.lock);
	return any;
}

static void on_nudge(int signal)
{
	(void)signal;
}

static void set_listed(struct wait *wait, bool listed)
{
	pthread_mutex_lock(&waits.lock);
	if (listed) {
		LIST_INSERT_HEAD(&waits.list, wait, link);
		waits.count++;
	} else {
		LIST_REMOVE(wait, link);
		waits.count--;
	}
	pthread_mutex_unlock(&waits.lock);

	sigset_t nudge;
	sigemptyset(&nudge);
	sigaddset(&nudge, NUDGE);
	pthread_sigmask(listed ? SIG_UNBLOCK : SIG_BLOCK, &nudge, NULL);
}

static bool is_full(void)
{
	pthread_mutex_lock(&waits.lock);
	bool full = waits.count >= WAITS_MAX;
	pthread_mutex_unlock(&waits.lock);
	return full;
}

bool waits_prepare(struct call *call)
{
	call->put_back = call->sprinting;
	if (!call->may_block || is_full() ||
	    (!call->stepped_aside && broker_add_receiver(call->broker) < 0))
		return false;
	call->stepped_aside = true;
	return true;
}

static int wait_unlocked(struct call *call, bool held, int (*block)(void *argument), void *argument)
{
	sigaction(NUDGE, &(struct sigaction){ .sa_handler = on_nudge }, NULL);
	struct wait wait = { .call = call, .thread = pthread_self(), .held = held };
	set_listed(&wait, true);
	(void)eventfd_write(waits.doorbell, 1);
	turns_end();
	pthread_mutex_unlock(&call->broker->lock);

	int r;
	do
		r = block(argument);
	while (r == -EINTR && !wait.interruption);

	set_listed(&wait, false);
	pthread_mutex_lock(&call->broker->lock);
	if (r != -EINTR)
		return r;
	if (wait.interruption != -RESTART_ALWAYS)
		waits_mark(call);
	return wait.interruption;
}

int waits_hold(struct call *call, int (*block)(void *argument), void *argument)
{
	return wait_unlocked(call, true, block, argument);
}

void waits_leave_if_stopped(const struct call *call)
{
	if (!call->broker->stopped)
		return;
	pthread_mutex_unlock(&call->broker->lock);
	pthread_exit(NULL);
}

int waits_run(struct call *call, int (*block)(void *argument), void *argument)
{
	if (!waits_prepare(call))
		return -EAGAIN;
	int r = wait_unlocked(call, false, block, argument);
	waits_leave_if_stopped(call);
	return r;
}
