#include "sandbox/linux/launch.h"

#include <sched.h>
#include <sys/wait.h>

#include "sandbox/linux/broker/ipc.h"
#include "sandbox/linux/early.h"
#include "sandbox/linux/identity.h"
#include "sandbox/linux/kernel.h"
#include "sandbox/linux/landlock.h"
#include "sandbox/linux/mail.h"
#include "sandbox/linux/network/meeting.h"
#include "sandbox/linux/process.h"
#include "sandbox/linux/shared_memory.h"
#include "sandbox/linux/supervisor.h"

/* How a kernel, a filter or a security module says that something is not to be had. */
static bool means_unavailable(int errnum)
{
	return errnum == EPERM || errnum == EACCES || errnum == ENOSYS || errnum == EINVAL ||
	       errnum == ENOSPC || errnum == EUSERS || errnum == EROFS || errnum == ENODEV;
}

int launch_failed(struct plan *plan, enum stage stage, int errnum, const struct error *err)
{
	/* It outlives this plan, to be shown if the next one cannot be made. */
	static struct error reasons[STAGE_LISTENER + 1];
	reasons[stage] = *err;
	plan->host.listener_above |= stage == STAGE_LISTENER && errnum == EBUSY;
	if (stage == STAGE_NAMESPACES && means_unavailable(errnum))
		plan->host.no_namespaces = reasons[stage].message;
	else if (stage == STAGE_LISTENER && errnum == EBUSY)
		plan->host.no_broker = "a seccomp listener already exists above us";
	else if (stage == STAGE_LISTENER && means_unavailable(errnum))
		plan->host.no_broker = reasons[stage].message;
	else
		return -errnum;
	return SUPERVISE_REPLAN;
}

static int namespaces_failed(struct plan *plan, int result, const char *action, struct error *err)
{
	error_set(err, result, "cannot %s", action);
	return launch_failed(plan, STAGE_NAMESPACES, -result, err);
}

#define OWN_NAMESPACES (CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWIPC)

/* fork(), but into new namespaces: a process cannot enter a PID namespace any other way. */
static pid_t fork_keeper(struct launch *launch, int our_end, unsigned long flags)
{
	pid_t keeper = or_errno(flags ? syscall(SYS_clone, flags | SIGCHLD, NULL, NULL, NULL, NULL)
				      : fork());
	if (keeper == 0) {
		close(our_end);
		keeper_main(launch);
	}
	return keeper;
}

static _Noreturn void usher_main(struct launch *launch, int our_end, int host, volatile pid_t *ret)
{
	int r = or_errno(setns(host, CLONE_NEWUSER | CLONE_NEWNET));
	*ret = r < 0 ? r : fork_keeper(launch, our_end, OWN_NAMESPACES | CLONE_PARENT);
	_exit(0);
}

/*
 * Makes our keeper in the user and network namespaces of keeper `host`. We could never leave those
 * again, so a child enters them and makes it for us.
 */
static pid_t fork_keeper_beside(struct launch *launch, int our_end, int host)
{
	volatile pid_t keeper = -ECHILD;
	/* NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork) */
	pid_t usher = vfork();
	if (usher == 0)
		usher_main(launch, our_end, host, &keeper);
	/* NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork) */
	if (usher < 0)
		return -errno;
	(void)waitpid(usher, NULL, 0);
	return keeper;
}

/* Fails if no command of the session is running, or if we may not enter its namespaces. */
static pid_t join_session(struct launch *launch, int our_end)
{
	pid_t keeper = -ESRCH;
	launch->joined = true;
	while (keeper == -ESRCH) {
		AUTO_CLOSE int host = meeting_find();
		keeper = host < 0 ? -ENOENT : fork_keeper_beside(launch, our_end, host);
	}
	launch->joined = keeper > 0;
	return keeper;
}

static pid_t make_keeper(struct launch *launch, int our_end)
{
	const struct plan *plan = launch->plan;
	unsigned long flags = plan->namespaces ? CLONE_NEWUSER | OWN_NAMESPACES : 0;
	if (plan->meeting_place)
		meeting_open(plan->meeting_place);
	if (!plan_has(plan, DUTY_SESSION))
		return fork_keeper(launch, our_end, flags);

	pid_t keeper = join_session(launch, our_end);
	if (keeper < 0)
		keeper = fork_keeper(launch, our_end, flags);
	meeting_close(); /* the keeper has it now */
	return keeper;
}

/*
 * Some schedulers queue a new child behind its parent, which would put its half of the
 * set-up after ours. If a core is idle, a moment's narrower affinity moves it away.
 */
int launch_move_to_another_core(pid_t child)
{
	cpu_set_t given;
	int core = sched_getcpu();
	if (core < 0 || sched_getaffinity(0, sizeof(given), &given) < 0 ||
	    process_count_runnable() > CPU_COUNT(&given))
		return 0;
	cpu_set_t others = given;
	CPU_CLR((size_t)core, &others);
	if (sched_setaffinity(child, sizeof(others), &others) < 0)
		return 0;
	int r = or_errno(sched_setaffinity(child, sizeof(given), &given));
	return r == -ESRCH ? 0 : r;
}

/* If the keeper has failed already, its own message says why. */
static int tell(int channel, enum message_kind kind, struct error *err)
{
	int r = channel_say(channel, kind, 0);
	return r < 0 && r != -EPIPE ? error_set(err, r, "cannot reach the sandbox") : 0;
}

static int prepare(struct plan *plan, const struct launch *launch, pid_t keeper, int channel,
		   struct error *err)
{
	int r = plan->namespaces && !launch->joined ? identity_map(keeper) : 0;
	if (r < 0)
		return namespaces_failed(plan, r, "map ids in a user namespace", err);
	if ((r = tell(channel, MESSAGE_READY, err)) < 0)
		return r;
	return launch->ruleset < 0 ? 0 : landlock_add_outside(launch->ruleset, plan, err);
}

int launch_begin(struct plan *plan, struct launch *launch, pid_t *ret_keeper, int *ret_channel,
		 struct error *err)
{
	if (plan->confined && plan->host.landlock_abi &&
	    (launch->ruleset = landlock_create(plan, err)) < 0)
		return launch->ruleset;
	if (early_take(launch, ret_keeper, ret_channel))
		return prepare(plan, launch, *ret_keeper, *ret_channel, err);
	int r = stand_ins_claim(plan, &launch->stand_ins, err);
	if (r < 0)
		return r;
	if (plan_has(plan, DUTY_SHARED_HOST)) {
		launch->shared_memory = shared_memory_name(&plan->arena);
		r = launch->shared_memory ? ipc_start() : -errno;
		if (r < 0)
			return error_set(err, r, "cannot prepare the sandbox's shared memory");
	}
	if ((r = mail_pair(ret_channel, &launch->channel)) < 0)
		return error_set(err, r, "cannot make a socket pair");

	pid_t keeper = make_keeper(launch, *ret_channel);
	fd_close(&launch->channel);
	if (keeper < 0)
		return plan->namespaces
			       ? namespaces_failed(plan, keeper, "make a user namespace", err)
			       : error_set(err, keeper, "cannot start a process");
	*ret_keeper = keeper;
	r = plan->confined ? launch_move_to_another_core(keeper) : 0;
	if (r < 0)
		return error_set(err, r, "cannot give the sandbox our processors");
	return prepare(plan, launch, keeper, *ret_channel, err);
}

int launch_complete(struct plan *plan, pid_t keeper, int channel, struct error *err)
{
	if (plan_has(plan, DUTY_BROKER)) {
		if (plan->host.uncarvable_file && !plan_has(plan, DUTY_READS))
			return SUPERVISE_REPLAN;
		/* The broker acts for the command, and never with more than it has. */
		int r = capabilities_use(false);
		if (r < 0)
			return error_set(err, r, "cannot put our capabilities aside");
		if (host_probe_child(&plan->host, keeper))
			return SUPERVISE_REPLAN;
	}
	return plan->confined ? tell(channel, MESSAGE_GO, err) : 0;
}
