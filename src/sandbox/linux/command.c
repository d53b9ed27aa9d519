#include "sandbox/linux/command.h"

#include <limits.h>
#include <sys/stat.h>

#include "base/status.h"
#include "sandbox/linux/filter.h"
#include "sandbox/linux/identity.h"
#include "sandbox/linux/kernel.h"
#include "sandbox/linux/landlock.h"
#include "sandbox/linux/nested/sibling.h"

void launch_fail(const struct launch *launch, enum stage stage, int result, const struct error *err)
{
	struct message message = { .kind = MESSAGE_FAILED, .value = (int)stage, .detail = -result };
	channel_send(launch->channel, &message, err);
	_exit(STATUS_FAILED);
}

void launch_must(const struct launch *launch, enum stage stage, int result, const char *action)
{
	if (result >= 0)
		return;
	struct error err;
	launch_fail(launch, stage, error_set(&err, result, "cannot %s", action), &err);
}

static void must(const struct launch *launch, int result, const char *action)
{
	launch_must(launch, STAGE_OTHER, result, action);
}

static void send_listener(const struct launch *launch, int listener)
{
	struct message message = {
		.kind = MESSAGE_LISTENER,
		.fds = { listener, launch->proc },
		.fd_count = launch->proc < 0 ? 1 : 2,
	};
	must(launch, channel_send(launch->channel, &message, NULL), "reach the supervisor");
	close(listener);
}

/* Returns only when every layer is in force. */
static void confine(const struct launch *launch)
{
	must(launch, or_errno(close_range(STDERR_FILENO + 1, UINT_MAX, CLOSE_RANGE_CLOEXEC)),
	     "close inherited descriptors");
	/* First, because the next two need no_new_privs. */
	must(launch, capabilities_drop(), "drop capabilities");

	/* The kernel compiles the filter while the supervisor is still filling the ruleset. */
	bool broker = plan_has(launch->plan, DUTY_BROKER);
	int listener = filter_install(launch->plan->duties);
	launch_must(launch, broker ? STAGE_LISTENER : STAGE_OTHER, listener,
		    "install the system call filter");
	if (broker)
		send_listener(launch, listener);

	must(launch, channel_await(launch->channel, MESSAGE_GO), "hear the supervisor");
	if (launch->ruleset >= 0)
		must(launch, landlock_enter(launch->ruleset), "restrict file access");

	/* Only a working broker gives this trapped call its right answer. */
	int r = broker ? or_errno(mkdir("/", 0)) : -EEXIST;
	must(launch, r == -EEXIST ? 0 : r, "get an answer from the broker");
}

void command_main(const struct launch *launch)
{
	must(launch, or_errno(setpgid(0, 0)), "make a process group");
	must(launch, or_errno(chdir(launch->plan->policy->cwd)), "enter the working directory");
	sigaction(SIGCHLD, &launch->signals.on_child, NULL);

	if (launch->plan->confined)
		confine(launch);
	if (!launch->argv)
		_exit(0);

	if (launch->terminal.lent)
		terminal_give(&launch->terminal, getpid());
	sigprocmask(SIG_SETMASK, &launch->signals.mask, NULL);
	must(launch, worker_hand_over(), "take on the caller's working directory and limits");
	/* execvp() searches the PATH of `environ`. The keeper, who shares it, has no use for it. */
	environ = (char **)launch->envp;
	execvp(launch->argv[0], launch->argv);
	int failure = errno;
	channel_say(launch->channel, MESSAGE_NO_EXEC, failure);
	_exit(failure == ENOENT ? STATUS_NOT_FOUND : STATUS_REFUSED);
}
