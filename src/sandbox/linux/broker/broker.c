#include "sandbox/linux/broker/broker.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include "base/linux/descriptor_limit.h"
#include "sandbox/linux/broker/call.h"
#include "sandbox/linux/broker/calls.h"
#include "sandbox/linux/broker/git.h"
#include "sandbox/linux/broker/handlers.h"
#include "sandbox/linux/broker/holding.h"
#include "sandbox/linux/broker/sprint.h"
#include "sandbox/linux/broker/threads.h"
#include "sandbox/linux/broker/turns.h"
#include "sandbox/linux/broker/waits.h"
#include "sandbox/linux/holds/callers.h"
#include "sandbox/linux/holds/newest.h"
#include "sandbox/linux/kernel.h"
#include "sandbox/linux/thread.h"

static struct call call_from(struct broker *broker, const struct seccomp_notif *notice)
{
	return (struct call){
		.broker = broker, .id = notice->id, .tid = (pid_t)notice->pid, .raw = notice->data
	};
}

static void dispatch(struct call *call)
{
	struct broker *broker = call->broker;
	waits_unmark(call->tid);
	git_catch_up(broker);
	memcpy(call->args, call->raw.args, sizeof(call->args));
	const struct call_rule *rule = calls_trap(call->raw.nr, call->args, broker->plan->duties);
	if (rule)
		calls_map_args(rule, call->raw.args, call->args);
	long result = rule ? holding_run(call, rule->handle) : -ENOSYS;
	turns_end();
	if (!call->put_back)
		call_answer(call, result);
	call->opened =
		rule && rule->handle == on_openat && (result == CALL_ANSWERED || result >= 0);
}

/* Returns whether this thread is to receive another. */
static bool answer(struct call *call)
{
	struct broker *broker = call->broker;
	pthread_mutex_lock(&broker->lock);
	bool running = !broker->stopped;
	if (running)
		dispatch(call);
	pthread_mutex_unlock(&broker->lock);
	return running && !call->stepped_aside && !call->put_back;
}

bool broker_answer_at_once(struct broker *broker, const struct seccomp_notif *notice, bool fetches)
{
	struct call call = call_from(broker, notice);
	call.fetches = fetches;
	call.sprinting = true;
	return answer(&call);
}

static bool callers_remain(int listener)
{
	struct pollfd state = { listener, POLLIN, 0 };
	return poll(&state, 1, 0) <= 0 || !(state.revents & (POLLHUP | POLLNVAL));
}

/* Returns whether to try again. */
static bool survives(struct broker *broker, int failure)
{
	if (failure == -EINTR || failure == -ENOENT)
		return callers_remain(broker->listener);
	pthread_mutex_lock(&broker->lock);
	if (!broker->stopped)
		broker_abort(broker);
	pthread_mutex_unlock(&broker->lock);
	return false;
}

/* Returns whether this thread is to receive another. The main thread has no `pace`. */
static bool receive_one(struct broker *broker, struct pace *pace)
{
	struct seccomp_notif notice = { 0 };
	int r = or_errno(ioctl(broker->listener, SECCOMP_IOCTL_NOTIF_RECV, &notice));
	if (r < 0)
		return survives(broker, r);

	struct call call;
	do {
		call = call_from(broker, &notice);
		call.may_block = pace != NULL;
		if (!answer(&call))
			return false;
	} while (pace && sprint_is_due(pace, call.opened) && sprint_run(broker, pace, &notice));
	return true;
}

static void *receive(void *broker)
{
	struct pace pace = { 0 };
	while (receive_one(broker, &pace))
		;
	return NULL;
}

bool broker_serve(struct broker *broker)
{
	if (broker->has_answered)
		return broker_add_receiver(broker) < 0 && receive_one(broker, NULL);
	broker->has_answered = true;
	if (!receive_one(broker, NULL))
		return false;
	/* If reads are trapped, the loader's first one is on its way. */
	return !plan_has(broker->plan, DUTY_READS) || broker_add_receiver(broker) < 0;
}

/*
 * Only one thread receives at a time: the kernel would wake all of them for each call, and
 * taking turns keeps one call from changing the tree under another.
 */
int broker_add_receiver(struct broker *broker)
{
	return thread_start(receive, broker, BROKER_STACK_BYTES, NULL);
}

static int open_folder(const char *path)
{
	return or_errno(open(path, O_PATH | O_DIRECTORY | O_CLOEXEC));
}

int broker_start(struct broker *broker, int listener, int proc, struct error *err)
{
	char root[64] = "/";
	if (broker->plan->namespaces)
		(void)snprintf(root, sizeof(root), "/proc/%d/root", broker->keeper);
	broker->listener = listener;
	mode_t mask = umask(0);
	umask(mask);
	threads_start(mask);
	newest_start(broker->plan->policy);
	callers_start(broker);
	holds_start(broker->plan, broker->request);
	int r = broker->root = open_folder(root);
	if (r >= 0)
		r = broker->proc = proc >= 0 ? proc : open_folder("/proc");
	if (r >= 0)
		r = broker->own_fds = open_folder("/proc/self/fd");
	if (r < 0)
		return error_set(err, r, "cannot open the sandbox's view of the file system");

	/* We hold descriptors for all of the command's processes together. */
	descriptor_limit_raise(RLIM_INFINITY);
	/* Since Linux 6.6: caller and broker hand one core back and forth, which is far faster. */
	(void)ioctl(listener, NOTIF_SET_FLAGS, NOTIF_SYNC_WAKE_UP);
	return 0;
}

void broker_abort(struct broker *broker)
{
	broker->aborted = true;
	kill(broker->keeper, SIGTERM);
	/* Closes the listener, but keeps its number from being given to another file. */
	(void)dup3(broker->root, broker->listener, O_CLOEXEC);
}

void broker_stop(struct broker *broker)
{
	pthread_mutex_lock(&broker->lock);
	broker->stopped = true;
	git_finish(broker);
	pthread_mutex_unlock(&broker->lock);
	holds_stop();
}
