#include "sandbox/linux/keeper.h"

#include <net/if.h>
#include <poll.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "sandbox/linux/broker/ipc.h"
#include "sandbox/linux/command.h"
#include "sandbox/linux/kernel.h"
#include "sandbox/linux/landlock.h"
#include "sandbox/linux/mounts.h"
#include "sandbox/linux/network/listeners.h"
#include "sandbox/linux/network/meeting.h"
#include "sandbox/linux/network/ssh_files.h"
#include "sandbox/linux/process.h"
#include "sandbox/linux/shared_memory.h"

int keeper_make_network(void)
{
	if (unshare(CLONE_NEWNET) < 0)
		return -errno;
	struct ifreq loopback = { .ifr_name = "lo", .ifr_flags = IFF_UP };
	AUTO_CLOSE int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	return fd < 0 || ioctl(fd, SIOCSIFFLAGS, &loopback) < 0 ? -errno : fd_take(&fd);
}

/* Reaps what has ended. Returns whether any child is left. */
static bool children_remain(void)
{
	pid_t pid;
	while ((pid = waitpid(-1, NULL, WNOHANG | __WALL)) > 0)
		;
	return pid == 0;
}

static void kill_descendants(void)
{
	while (children_remain()) {
		AUTO_ARENA struct arena arena = { 0 };
		pid_list left = { 0 };
		process_list_below(getpid(), &arena, &left);
		bool killed = false;
		FOR_EACH(pid, &left)
			killed |= kill(*pid, SIGKILL) == 0;
		/* Under full access, one may have become another user. */
		if (!killed)
			break;
		poll(NULL, 0, 1);
	}
}

/* The supervisor may have been killed, so what it made is cleared away here. */
static _Noreturn void end_everything(const struct launch *launch)
{
	if (!launch->plan->namespaces) {
		kill_descendants();
		ipc_remove_all();
		shared_memory_remove(launch->shared_memory);
	} else if (launch->stand_ins.count) {
		/* PID 1's exit would do this, but the mounts must outlast the command. */
		kill(-1, SIGKILL);
		while (waitpid(-1, NULL, __WALL) > 0)
			;
		mounts_remove(launch->plan);
		stand_ins_release(&launch->stand_ins);
	}
	_exit(0);
}

static void await_supervisor(const struct launch *launch)
{
	if (channel_await(launch->channel, MESSAGE_READY) < 0)
		end_everything(launch);
}

static void become_subreaper(const struct launch *launch)
{
	launch_must(launch, STAGE_OTHER, or_errno(prctl(PR_SET_CHILD_SUBREAPER, 1)),
		    "become a subreaper");
	await_supervisor(launch);
}

static void build_view(struct launch *launch)
{
	const struct plan *plan = launch->plan;
	if (!plan_has(plan, DUTY_SHARED_NETWORK) && !launch->joined && !launch->has_network) {
		AUTO_CLOSE int inside = keeper_make_network();
		launch_must(launch, STAGE_NAMESPACES, inside, "make a network namespace");
	}
	/* Files in our tmpfs need an owner. */
	await_supervisor(launch);
	meeting_attend();
	launch_must(launch, STAGE_OTHER, listeners_send_early(plan, launch->channel),
		    "make the proxy's sockets");
	if (!plan_has(plan, DUTY_BROKER) && plan->policy->network.published.count)
		launch_must(launch, STAGE_OTHER,
			    channel_say(launch->channel, MESSAGE_NETWORK_STANDS, 0),
			    "tell of the network");
	ssh_files_adopt(plan);

	struct error err;
	int r = mounts_apply(plan, &launch->proc, &err);
	if (r < 0)
		launch_fail(launch, STAGE_NAMESPACES, r, &err);
	r = launch->ruleset < 0 ? 0 : landlock_add_inside(launch->ruleset, plan, &err);
	if (r < 0)
		launch_fail(launch, STAGE_OTHER, r, &err);
}

/*
 * Leaves the supervisor's process group, so that a signal to that group spares us. Unless the
 * command was handed the terminal as a stream, it loses /dev/tty too: that may be an agent's.
 */
static int leave_group(const struct launch *launch)
{
	if (launch->terminal.pty)
		return pty_enter(launch->terminal.pty);
	bool keeps_terminal = launch->terminal.fd >= 0 || !launch->plan->confined;
	return or_errno(keeps_terminal ? setpgid(0, 0) : setsid());
}

static pid_t start_command(const struct launch *launch)
{
	/* NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork) */
	pid_t command = vfork();
	if (command == 0)
		command_main(launch);
	/* NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork) */
	launch_must(launch, STAGE_OTHER, or_errno(command), "start a process");
	return command;
}

static void on_child(const struct launch *launch, pid_t command)
{
	int status;
	for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG | WUNTRACED | __WALL));) {
		if (pid < 0)
			end_everything(launch);
		if (pid != command)
			continue;
		if (WIFSTOPPED(status)) {
			channel_say(launch->channel, MESSAGE_STOPPED, WSTOPSIG(status));
			continue;
		}
		struct message exited = { MESSAGE_EXITED, status, children_remain(), { 0 }, 0 };
		channel_send(launch->channel, &exited, NULL);
		end_everything(launch);
	}
}

/* Signals that end or stop a job go to all of it, as from a terminal. */
static void pass_signal(pid_t command, int signal)
{
	bool personal = signal == SIGUSR1 || signal == SIGUSR2 || signal == SIGALRM;
	if (personal || getpgid(command) != command)
		kill(command, signal);
	if (!personal)
		kill(-command, signal);
}

static void on_message(const struct launch *launch, pid_t command)
{
	struct message message;
	if (channel_receive(launch->channel, &message, NULL) < 0)
		end_everything(launch);
	if (message.kind == MESSAGE_RESUME && message.value)
		terminal_give(&launch->terminal, command);
	else if (message.kind == MESSAGE_RESUME && launch->terminal.pty)
		terminal_give(&launch->terminal, getpid());
	pass_signal(command, message.kind == MESSAGE_RESUME ? SIGCONT : message.value);
}

static int open_signals(void)
{
	sigset_t awaited;
	sigemptyset(&awaited);
	sigaddset(&awaited, SIGCHLD);
	sigaddset(&awaited, SIGTERM);
	return or_errno(signalfd(-1, &awaited, SFD_CLOEXEC));
}

static void on_signal(const struct launch *launch, int signals, pid_t command)
{
	struct signalfd_siginfo info;
	if (read(signals, &info, sizeof(info)) != sizeof(info))
		return;
	on_child(launch, command);
	/* From the supervisor. In a namespace, both its number and our parent's read 0. */
	if (info.ssi_signo == SIGTERM && (pid_t)info.ssi_pid == getppid())
		end_everything(launch);
}

static _Noreturn void run_command(struct launch *launch)
{
	const struct plan *plan = launch->plan;
	enum { CHANNEL, SIGNALS, MOUNTS };
	struct pollfd events[] = {
		[CHANNEL] = { launch->channel, POLLIN, 0 },
		[SIGNALS] = { open_signals(), POLLIN, 0 },
		[MOUNTS] = { -1, POLLPRI, 0 },
	};
	launch_must(launch, STAGE_OTHER, events[SIGNALS].fd, "wait for signals");
	size_t standing = 0;
	if (plan->stand_ins.count) {
		events[MOUNTS].fd = or_errno(open("/proc/self/mountinfo", O_RDONLY | O_CLOEXEC));
		launch_must(launch, STAGE_OTHER, events[MOUNTS].fd, "watch the mounts");
		standing = mounts_count_standing(plan);
	}

	pid_t command = start_command(launch);
	/* Freeing it takes a while, which is better spent now than when the command has ended. */
	fd_close(&launch->ruleset);
	while (poll(events, COUNT_OF(events), -1) >= 0 || errno == EINTR) {
		if (events[MOUNTS].revents && mounts_count_standing(plan) < standing) {
			channel_say(launch->channel, MESSAGE_UNCOVERED, 0);
			break;
		}
		if (events[SIGNALS].revents)
			on_signal(launch, events[SIGNALS].fd, command);
		if (events[CHANNEL].revents)
			on_message(launch, command);
	}
	end_everything(launch);
}

void keeper_main(struct launch *launch)
{
	launch_must(launch, STAGE_OTHER, leave_group(launch), "leave the process group");
	if (launch->plan->namespaces)
		build_view(launch);
	else
		become_subreaper(launch);

	run_command(launch);
}
