/* Where clients come from. On a socket, each gets a process of its own. */
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/linux/child.h"
#include "base/status.h"
#include "base/text.h"
#include "base/words.h"
#include "sandbox/linux/process.h"
#include "server/loop_linux.h"

#define SOCKET_SCHEME "unix://"

enum { CLIENTS_MAX = 256 };

static bool is_abandoned(const struct sockaddr_un *address)
{
	struct stat st;
	AUTO_CLOSE int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	return lstat(address->sun_path, &st) == 0 && S_ISSOCK(st.st_mode) &&
	       st.st_uid == geteuid() && probe >= 0 &&
	       connect(probe, (const struct sockaddr *)address, sizeof(*address)) < 0 &&
	       errno == ECONNREFUSED;
}

static int open_listener(const char *path, struct error *err)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	if (!*path || strlen(path) >= sizeof(address.sun_path))
		return error_fail(err, "--listen: a socket's path needs 1 to %zu bytes",
				  sizeof(address.sun_path) - 1);
	memcpy(address.sun_path, path, strlen(path));
	if (is_abandoned(&address))
		(void)unlink(path);

	AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	mode_t mask = umask(0177);
	int r = fd < 0 ? -errno : or_errno(bind(fd, (struct sockaddr *)&address, sizeof(address)));
	umask(mask);
	if (r == 0)
		r = or_errno(listen(fd, SOMAXCONN));
	return r < 0 ? error_set(err, r, "cannot listen at %s", path) : fd_take(&fd);
}

static bool is_ultari(const struct process_status *status, const struct process_status *own)
{
	static const char usual[] = "Name:\tultari\n";
	return text_starts_with(status->text, usual) ||
	       strncmp(status->text, own->text, strcspn(own->text, "\n") + 1) == 0;
}

/*
 * A client chooses its own sandbox, so no grant may let a command be one. A command that connects
 * by itself has a filter more than we do; otherwise the peer is the ultari that connected for it.
 */
static bool may_be_client(int connection)
{
	struct ucred peer;
	socklen_t size = sizeof(peer);
	struct process_status theirs;
	struct process_status own;
	return getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
	       peer.uid == geteuid() && peer.pid > 0 &&
	       process_status_read(peer.pid, &theirs) == 0 &&
	       process_status_read(getpid(), &own) == 0 && !is_ultari(&theirs, &own) &&
	       process_status_number(&theirs, "Seccomp_filters", 10) <=
		       process_status_number(&own, "Seccomp_filters", 10);
}

struct listener {
	struct server *server;
	int socket, signals;
	sigset_t mask; /* as we found it */
	size_t clients;
};

static void serve_client(struct listener *listener, pid_t parent, int connection)
{
	if (!child_ends_with(parent, SIGKILL) || dup2(connection, STDIN_FILENO) < 0 ||
	    dup2(connection, STDOUT_FILENO) < 0)
		_exit(STATUS_FAILED);
	close(connection);
	close(listener->socket);
	close(listener->signals);
	sigprocmask(SIG_SETMASK, &listener->mask, NULL);
	struct error err;
	if (loop_run(listener->server, &err) == 0)
		_exit(0);
	error_print(&err);
	_exit(STATUS_FAILED);
}

static void accept_client(struct listener *listener)
{
	AUTO_CLOSE int connection = accept4(listener->socket, NULL, NULL, SOCK_CLOEXEC);
	if (connection < 0 || listener->clients >= CLIENTS_MAX || !may_be_client(connection))
		return;
	pid_t parent = getpid();
	pid_t pid = fork();
	if (pid == 0)
		serve_client(listener, parent, connection);
	listener->clients += pid > 0;
}

/* Returns whether to go on. */
static bool take_signal(struct listener *listener)
{
	struct signalfd_siginfo info;
	if (read(listener->signals, &info, sizeof(info)) != sizeof(info))
		return true;
	while (waitpid(-1, NULL, WNOHANG) > 0)
		listener->clients -= listener->clients > 0;
	return info.ssi_signo == SIGCHLD;
}

static int serve_socket(struct server *server, const char *path, struct error *err)
{
	struct listener listener = { .server = server };
	sigset_t set;
	sigemptyset(&set);
	sigaddset(&set, SIGCHLD);
	sigaddset(&set, SIGHUP);
	sigaddset(&set, SIGINT);
	sigaddset(&set, SIGTERM);
	signal(SIGCHLD, SIG_DFL);
	sigprocmask(SIG_BLOCK, &set, &listener.mask);
	AUTO_CLOSE int signals = listener.signals = signalfd(-1, &set, SFD_CLOEXEC);
	if (signals < 0)
		return error_set(err, errno, "cannot watch for signals");
	AUTO_CLOSE int fd = listener.socket = open_listener(path, err);
	if (fd < 0)
		return fd;

	int r = 0;
	for (bool goes_on = true; goes_on && r == 0;) {
		struct pollfd polls[] = { { signals, POLLIN, 0 }, { fd, POLLIN, 0 } };
		if (poll(polls, COUNT_OF(polls), -1) < 0 && errno != EINTR)
			r = error_set(err, errno, "cannot wait for a client");
		if (polls[0].revents)
			goes_on = take_signal(&listener);
		if (polls[1].revents)
			accept_client(&listener);
	}
	(void)unlink(path);
	return r;
}

int server_listen(struct server *server, const char *where, struct error *err)
{
	if (!where || text_is_among(where, "stdio|stdio://"))
		return loop_run(server, err);
	if (text_starts_with(where, SOCKET_SCHEME))
		return serve_socket(server, where + strlen(SOCKET_SCHEME), err);
	return error_fail(err, "--listen %s: give stdio or " SOCKET_SCHEME "PATH", where);
}
