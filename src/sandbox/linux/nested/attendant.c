/* Takes the order, passes signals on, and ends the worker when either side has gone. */
#include <poll.h>
#include <pty.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/linux/child.h"
#include "base/linux/inode.h"
#include "base/linux/terminal.h"
#include "base/status.h"
#include "sandbox/linux/kernel.h"
#include "sandbox/linux/nested/sibling.h"
#include "sandbox/linux/run.h"
#include "sandbox/linux/signals.h"

enum source { FROM_LIFELINE, FROM_LINK, FROM_WORKER, SOURCE_COUNT };

/* Returns the first source that is ready. */
static enum source await(int worker_events)
{
	struct pollfd sources[] = { { SIBLING_LIFELINE, POLLIN, 0 },
				    { SIBLING_LINK, POLLIN, 0 },
				    { worker_events, POLLIN, 0 } };
	if (TEMP_FAILURE_RETRY(poll(sources, SOURCE_COUNT, -1)) < 0 || sources[0].revents)
		return FROM_LIFELINE;
	return sources[FROM_WORKER].revents ? FROM_WORKER : FROM_LINK;
}

static int receive(struct packet *ret, size_t fd_count)
{
	int r = await(-1) == FROM_LINK ? link_receive(SIBLING_LINK, ret) : -EPIPE;
	return r == 0 && ret->fd_count != fd_count ? -EBADMSG : r;
}

static int adopt_stream(int given, int number, struct error *err)
{
	AUTO_CLOSE int fd = given;
	if (dup2(fd, number) < 0)
		return error_set(err, errno, "cannot use standard stream %d", number);
	return run_check_stream(number, err);
}

/* The first packet holds the order's size and the streams. */
static int receive_order(struct order *order, struct error *err)
{
	struct packet packet;
	size_t size = 0;
	int r = receive(&packet, LINK_MAX_FDS);
	if (r == 0 && packet.size == sizeof(size))
		memcpy(&size, packet.bytes, sizeof(size));
	for (int i = 0; r == 0 && i < LINK_MAX_FDS; i++)
		if (adopt_stream(packet.fds[i], i, err) < 0)
			return -EBADF;

	AUTO_BUFFER struct buffer bytes = { 0 };
	while (r == 0 && size <= NESTED_MAX_BYTES && bytes.length < size)
		if ((r = receive(&packet, 0)) == 0)
			buffer_add_bytes(&bytes, packet.bytes, packet.size);
	struct wire wire = wire_reader(&order->policy.arena, buffer_text(&bytes), bytes.length);
	if (r < 0 || !wire_order(&wire, order))
		return error_fail(err, "the outer sandbox did not understand the request");
	return 0;
}

/* The caller's terminal belongs to a session that we cannot join, so it relays a new one. */
static int make_terminal(struct error *err)
{
	struct termios modes;
	struct winsize size;
	struct stat callers;
	AUTO_CLOSE int master = -1;
	AUTO_CLOSE int slave = -1;
	if (tcgetattr(STDIN_FILENO, &modes) < 0 || ioctl(STDIN_FILENO, TIOCGWINSZ, &size) < 0 ||
	    fstat(STDIN_FILENO, &callers) < 0 ||
	    openpty(&master, &slave, NULL, &modes, &size) < 0 || ioctl(slave, TIOCSCTTY, 0) < 0)
		return error_set(err, errno, "cannot make a terminal");
	for (int fd = 0; fd <= STDERR_FILENO; fd++) {
		struct stat st;
		bool same =
			fd < STDERR_FILENO || (fstat(fd, &st) == 0 && inode_is_same(&st, &callers));
		if (same && dup2(slave, fd) < 0)
			return error_set(err, errno, "cannot use a terminal");
	}
	int r = link_reply(SIBLING_LINK, (struct reply){ .kind = REPLY_TERMINAL }, master);
	return r < 0 ? error_set(err, r, "cannot hand over a terminal") : 0;
}

static bool receive_limits(struct job *job)
{
	struct packet packet;
	if (link_receive(SIBLING_LIFELINE, &packet) < 0 || packet.size != sizeof(job->caller) ||
	    packet.fd_count != 1)
		return false;
	memcpy(&job->caller, packet.bytes, sizeof(job->caller));
	job->hotline = packet.fds[0];
	return true;
}

static int prepare(struct job *job, struct error *err)
{
	/* Leaving the session loses its terminal, which the caller may never have been given. */
	if (!receive_limits(job) || setsid() < 0 || chdir("/") < 0 ||
	    prctl(PR_SET_CHILD_SUBREAPER, 1) < 0)
		return error_set(err, errno, "cannot start a sibling sandbox");
	int r = nest_read(SIBLING_NEST, &job->order.policy.arena, &job->nest, err);
	close(SIBLING_NEST);
	if (r == 0)
		r = receive_order(&job->order, err);
	return r == 0 && job->order.wants_terminal ? make_terminal(err) : r;
}

static pid_t start_worker(struct job *job)
{
	pid_t attendant = getpid();
	pid_t worker = or_errno(fork());
	if (worker != 0)
		return worker;
	close(SIBLING_LIFELINE);
	if (!child_ends_with(attendant, SIGKILL) || setpgid(0, 0) < 0 ||
	    fcntl(SIBLING_LINK, F_SETFD, FD_CLOEXEC) < 0 ||
	    (job->order.wants_terminal && tcsetpgrp(STDIN_FILENO, getpid()) < 0))
		_exit(STATUS_FAILED);
	worker_main(job);
}

/* Returns whether the worker still lives. One that exits has replied by itself. */
static bool follow_worker(pid_t worker, int events)
{
	struct signalfd_siginfo info;
	int status;
	if (read(events, &info, sizeof(info)) < 0 ||
	    waitpid(worker, &status, WNOHANG | WUNTRACED) != worker)
		return true;
	struct reply reply = { .kind = WIFSTOPPED(status) ? REPLY_STOPPED : REPLY_RESULT };
	if (WIFSIGNALED(status) && WTERMSIG(status) == SIGINT)
		reply.kind = REPLY_INTERRUPTED;
	else if (WIFSIGNALED(status))
		reply.result.status = child_exit_status(status);
	/* A caller that does not read must not keep us from the lifeline. */
	struct pollfd room[] = { { SIBLING_LINK, POLLOUT, 0 }, { SIBLING_LIFELINE, POLLIN, 0 } };
	if (!WIFEXITED(status) && poll(room, COUNT_OF(room), -1) > 0 && room[0].revents)
		(void)link_reply(SIBLING_LINK, reply, -1);
	return WIFSTOPPED(status);
}

static bool pass_signal(pid_t worker)
{
	struct packet packet;
	if (link_receive(SIBLING_LINK, &packet) < 0 || packet.fd_count || packet.size != 2)
		return false;
	/* The worker blocks these, and hands them to the command. */
	sigset_t passed = signals_passed();
	union sigval mark = { .sival_int = packet.bytes[1] ? TERMINAL_TYPED : 0 };
	return sigismember(&passed, packet.bytes[0]) == 1 &&
	       sigqueue(worker, packet.bytes[0], mark) == 0;
}

static void attend(pid_t worker, int events)
{
	for (;;) {
		enum source source = await(events);
		if (source == FROM_WORKER && !follow_worker(worker, events))
			return;
		if (source == FROM_LIFELINE || (source == FROM_LINK && !pass_signal(worker)))
			break;
	}
	kill(worker, SIGKILL);
}

static int serve(struct error *err)
{
	static struct job job;
	sigset_t set;
	sigemptyset(&set);
	sigaddset(&set, SIGCHLD);
	int r = prepare(&job, err);
	if (r < 0)
		return r;
	int events = or_errno(signalfd(-1, &set, SFD_CLOEXEC));
	pid_t worker = events < 0 ? events : start_worker(&job);
	if (worker < 0)
		return error_set(err, worker, "cannot start a sibling sandbox");
	attend(worker, events);
	/* A killed worker's keeper and siblings end their commands, and are ours to wait for. */
	while (wait(NULL) > 0 || errno == EINTR)
		;
	return 0;
}

void sandbox_serve_if_sibling(char *const *argv)
{
	if (!argv[0] || argv[1] || strcmp(argv[0], SIBLING_NAME) != 0)
		return;
	struct error err;
	if (serve(&err) == 0)
		_exit(0);
	struct reply reply = { .kind = REPLY_FAILED, .problem = err.message };
	(void)link_reply(SIBLING_LINK, reply, -1);
	_exit(STATUS_FAILED);
}
