#include "approval/console.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <termios.h>

#include "base/cleanup.h"
#include "base/environment.h"
#include "base/linux/pty_relay.h"
#include "base/linux/terminal.h"
#include "base/memory.h"

struct console {
	int fd, signals;
	struct termios found, raw;
	sigset_t mask;
	struct screen screen;
};

bool console_is_ours(void)
{
	pid_t group = pty_relay_real_foreground();
	for (int fd = 0; fd <= STDERR_FILENO && group < 0; fd++)
		group = tcgetpgrp(fd);
	return group >= 0 && group == getpgrp();
}

bool console_is_private(void)
{
	if (terminal_is_shared())
		return false;
	return pty_relay_real_foreground() >= 0 || console_is_ours();
}

/* Those that a supervisor has blocked already are its own to pass on. */
static int hold_signals(struct console *console)
{
	static const int fatal[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM };
	pthread_sigmask(SIG_BLOCK, NULL, &console->mask);
	sigset_t held;
	sigemptyset(&held);
	for (size_t i = 0; i < COUNT_OF(fatal); i++) {
		struct sigaction action;
		if (!sigismember(&console->mask, fatal[i]) &&
		    sigaction(fatal[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
			sigaddset(&held, fatal[i]);
	}
	pthread_sigmask(SIG_BLOCK, &held, NULL);
	return console->signals = or_errno(signalfd(-1, &held, SFD_CLOEXEC));
}

static int take(struct console *console)
{
	int r = hold_signals(console);
	if (r < 0)
		return r;
	/* A read must never wait: a pager in our pipeline may be reading too. */
	console->fd = open("/dev/tty", O_RDWR | O_NONBLOCK | O_CLOEXEC);
	if (console->fd < 0 || tcgetattr(console->fd, &console->found) < 0)
		return -errno;
	console->raw = console->found;
	cfmakeraw(&console->raw);
	if (tcsetattr(console->fd, TCSANOW, &console->raw) < 0)
		return -errno;
	return or_errno(tcgetattr(console->fd, &console->raw));
}

/* A pager that starts beside us would take our modes for those to leave behind at its end. */
static void let_pager_start(void)
{
	enum { PAGER_START_MS = 200 };
	static bool waited;
	struct stat st;
	if (!waited && fstat(STDOUT_FILENO, &st) == 0 && S_ISFIFO(st.st_mode))
		(void)poll(NULL, 0, PAGER_START_MS);
	waited = true;
}

int console_open(struct console **ret, struct error *err)
{
	let_pager_start();
	AUTO_CONSOLE struct console *console = must_realloc(NULL, 1, sizeof(*console));
	*console = (struct console){ .fd = -1, .signals = -1, .screen = pty_relay_pause() };
	int r = take(console);
	if (r < 0)
		return error_set(err, r, "cannot use the terminal");
	*ret = TAKE(console);
	return 0;
}

void console_close(struct console **console)
{
	AUTO_FREE struct console *closing = TAKE(*console);
	if (!closing)
		return;
	if (console_is_kept(closing))
		(void)tcsetattr(closing->fd, TCSANOW, &closing->found);
	fd_close(&closing->fd);
	fd_close(&closing->signals);
	pty_relay_resume();
	pthread_sigmask(SIG_SETMASK, &closing->mask, NULL);
}

struct console_traits console_traits(const struct console *console)
{
	struct winsize size = { 0 };
	(void)ioctl(console->fd, TIOCGWINSZ, &size);
	const char *kind = environment_get(environ, "TERM");
	const char *locale = environment_get(environ, "LC_ALL") ?: environment_get(environ, "LC_CTYPE") ?: environment_get(environ, "LANG");
	bool escapes = kind && strcmp(kind, "dumb") != 0;
	return (struct console_traits){
		.columns = size.ws_col ? size.ws_col : 80,
		.rows = size.ws_row ? size.ws_row : 24,
		.escapes = escapes,
		.colour = escapes && !environment_get(environ, "NO_COLOR"),
		.unicode = escapes && locale && strcasestr(locale, "utf"),
	};
}

const struct screen *console_screen(const struct console *console)
{
	return &console->screen;
}

bool console_is_kept(const struct console *console)
{
	struct termios now;
	return tcgetpgrp(console->fd) == getpgrp() && tcgetattr(console->fd, &now) == 0 &&
	       now.c_lflag == console->raw.c_lflag && now.c_oflag == console->raw.c_oflag;
}

int console_write(struct console *console, const struct buffer *text)
{
	for (size_t done = 0; done < text->length;) {
		ssize_t length = write(console->fd, text->data + done, text->length - done);
		if (length < 0 && errno != EINTR && errno != EAGAIN)
			return -errno;
		if (length < 0)
			(void)poll(&(struct pollfd){ console->fd, POLLOUT, 0 }, 1, -1);
		done += length < 0 ? 0 : (size_t)length;
	}
	return 0;
}

int console_read(struct console *console, char *bytes, size_t size, const waitable *others,
		 size_t other_count, int64_t timeout_ms)
{
	waitable things[WAIT_MAX_THINGS] = { console->signals };
	if (other_count > CONSOLE_MAX_OTHERS)
		return -EINVAL;
	for (size_t i = 0; i < other_count; i++)
		things[1 + i] = others[i];
	things[1 + other_count] = console->fd;
	int ready = wait_for_any(things, other_count + 2, timeout_ms);
	if (ready <= 0)
		return ready;
	if ((size_t)ready <= other_count)
		return -ECANCELED;

	/* A terminal that has hung up has no foreground. */
	pid_t group = tcgetpgrp(console->fd);
	if (group < 0)
		return 0;
	ssize_t length = group == getpgrp() ? read(console->fd, bytes, size) : 0;
	return length > 0 ? (int)length : -ETIMEDOUT;
}
