#include "server/spawn_linux.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/linux/child.h"
#include "base/linux/descriptor_limit.h"
#include "base/status.h"
#include "server/work.h"

/* As we found them, which is how commands get them. */
static struct rlimit file_limit;
static sigset_t signal_mask;

static struct {
	json_t *model; /* the order of the last command, or NULL */
	bool model_has_input;
	bool due;
	pid_t process; /* or 0, and then the rest means nothing */
	bool has_input;
	struct channels channels;
} standby;

int workers_prepare(struct error *err)
{
	sigset_t child;
	sigemptyset(&child);
	sigaddset(&child, SIGCHLD);
	signal(SIGCHLD, SIG_DFL);
	signal(SIGPIPE, SIG_IGN);
	if (sigprocmask(SIG_BLOCK, &child, &signal_mask) < 0)
		return error_set(err, errno, "cannot prepare to run commands");
	file_limit = descriptor_limit_raise(RLIM_INFINITY);
	int bell = signalfd(-1, &child, SFD_CLOEXEC | SFD_NONBLOCK);
	return bell < 0 ? error_set(err, errno, "cannot watch for commands to end") : bell;
}

void channels_close(struct channels *channels)
{
	for (int i = 0; i < CHANNELS; i++) {
		fd_close(&channels->ours[i]);
		fd_close(&channels->theirs[i]);
	}
}

static int open_pipe(struct channels *channels, int number)
{
	int ends[2];
	if (pipe2(ends, O_CLOEXEC) < 0)
		return -errno;
	bool we_write = number == STDIN_FILENO || number == ORDER_FD;
	channels->ours[number] = ends[we_write];
	channels->theirs[number] = ends[!we_write];
	return or_errno(fcntl(channels->ours[number], F_SETFL, O_NONBLOCK));
}

int spawn_set_size(int terminal, struct terminal_size size)
{
	struct winsize window = { .ws_row = size.rows, .ws_col = size.columns };
	return or_errno(ioctl(terminal, TIOCSWINSZ, &window));
}

static int open_terminal(struct channels *channels, struct terminal_size size)
{
	int flags = O_RDWR | O_NOCTTY | O_CLOEXEC;
	int master = channels->ours[STDOUT_FILENO] = posix_openpt(flags | O_NONBLOCK);
	if (master < 0 || unlockpt(master) < 0 ||
	    (channels->ours[STDIN_FILENO] = fcntl(master, F_DUPFD_CLOEXEC, 0)) < 0)
		return -errno;
	for (int i = 0; i <= STDERR_FILENO; i++)
		if ((channels->theirs[i] = ioctl(master, TIOCGPTPEER, flags)) < 0)
			return -errno;
	return spawn_set_size(master, size);
}

static int open_channels(const struct worker_request *request, struct channels *channels)
{
	memset(channels, -1, sizeof(*channels));
	int r = open_pipe(channels, EVENTS_FD);
	if (r == 0 && request->has_terminal)
		return open_terminal(channels, request->size);
	for (int i = request->has_input ? 0 : 1; r == 0 && i <= STDERR_FILENO; i++)
		r = open_pipe(channels, i);
	if (r == 0 && !request->has_input &&
	    (channels->theirs[STDIN_FILENO] = open("/dev/null", O_RDONLY | O_CLOEXEC)) < 0)
		r = -errno;
	return r;
}

/* A supervisor would pass SIGTERM on to its command, but a change to files holds it off. */
int spawn_end_signal(bool changes_files)
{
	return changes_files ? SIGTERM : SIGKILL;
}

/* In a session of its own, so that neither it nor its command can reach our terminal. */
static bool become_worker(pid_t parent, const struct channels *channels,
			  const struct worker_request *request)
{
	signal(SIGINT, SIG_DFL);
	signal(SIGPIPE, SIG_DFL);
	signal(SIGTERM, SIG_DFL);
	if (!child_ends_with(parent, spawn_end_signal(request->changes_files)) || setsid() < 0)
		return false;
	/* None is below CHANNELS: the loop and our end of the events have the lowest descriptors.
	 */
	int count = channels->theirs[ORDER_FD] < 0 ? ORDER_FD : CHANNELS;
	for (int i = 0; i < count; i++)
		if (dup3(channels->theirs[i], i, i > STDERR_FILENO ? O_CLOEXEC : 0) < 0)
			return false;
	return close_range((unsigned)count, UINT_MAX, 0) == 0 &&
	       setrlimit(RLIMIT_NOFILE, &file_limit) == 0 &&
	       sigprocmask(SIG_SETMASK, &signal_mask, NULL) == 0 &&
	       (!request->has_terminal || ioctl(STDIN_FILENO, TIOCSCTTY, 0) == 0);
}

static pid_t fork_worker(const struct server *server, const struct worker_request *request,
			 const json_t *order, const struct channels *channels)
{
	pid_t parent = getpid();
	pid_t pid = or_errno(fork());
	if (pid != 0)
		return pid;
	if (!become_worker(parent, channels, request))
		_exit(STATUS_FAILED);
	if (channels->theirs[ORDER_FD] < 0)
		work_carry_out(server, order, EVENTS_FD);
	else
		work_stand_by(server, order, ORDER_FD, EVENTS_FD);
	_exit(0);
}

/* At the end of its pipe it clears its sandbox away, and exits. */
static void dismiss_standby(void)
{
	if (standby.process)
		channels_close(&standby.channels);
	standby.process = 0;
}

/* It drops a line that comes without its newline, so a failure here leaves nothing running. */
static bool send_order(const json_t *order)
{
	AUTO_BUFFER struct buffer line = { 0 };
	json_add_compact(&line, order);
	buffer_add(&line, "\n");
	return line.length <= STANDBY_MAX_ORDER_BYTES &&
	       write(standby.channels.ours[ORDER_FD], line.data, line.length) ==
		       (ssize_t)line.length;
}

/* Returns 0 if there is none that can take this command. */
static pid_t use_standby(const struct worker_request *request, json_t *order,
			 struct channels *channels)
{
	pid_t pid = standby.process;
	if (pid && standby.has_input == request->has_input && send_order(order)) {
		*channels = standby.channels;
		standby.process = 0;
	} else {
		dismiss_standby();
		pid = 0;
	}
	json_decref(standby.model);
	standby.model = json_incref(order);
	standby.model_has_input = request->has_input;
	return pid;
}

pid_t spawn_worker(const struct server *server, const struct worker_request *request, json_t *order,
		   struct channels *channels)
{
	bool is_plain_command = member_is(order, "work", "run") && !request->has_terminal;
	pid_t pid = is_plain_command ? use_standby(request, order, channels) : 0;
	if (pid)
		return pid;
	int r = open_channels(request, channels);
	return r < 0 ? r : fork_worker(server, request, order, channels);
}

void standby_on_worker_end(void)
{
	standby.due = standby.model && !standby.process;
}

void standby_on_exit(pid_t pid)
{
	if (pid == standby.process)
		dismiss_standby();
}

bool standby_is_due(void)
{
	return standby.due;
}

void standby_start(const struct server *server)
{
	const struct worker_request request = { .has_input = standby.model_has_input };
	struct channels *channels = &standby.channels;
	int r = open_channels(&request, channels);
	if (r == 0)
		r = open_pipe(channels, ORDER_FD);
	pid_t pid = r < 0 ? r : fork_worker(server, &request, standby.model, channels);
	for (int i = 0; i < CHANNELS; i++)
		fd_close(&channels->theirs[i]);
	if (pid < 0)
		channels_close(channels);
	standby.process = pid < 0 ? 0 : pid;
	standby.has_input = request.has_input;
	standby.due = false;
}

void standby_end(void)
{
	pid_t pid = standby.process;
	dismiss_standby();
	if (pid)
		(void)waitpid(pid, NULL, 0);
	json_decref(TAKE(standby.model));
}
