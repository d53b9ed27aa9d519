#include "sandbox/linux/nested/relay.h"

#include <fcntl.h>
#include <string.h>
#include <sys/ioctl.h>

#include "base/cleanup.h"

enum { FROM_USER, FROM_COMMAND };

void relay_resume(struct relay *relay)
{
	if (relay->master < 0)
		return;
	(void)fcntl(relay->master, F_SETFL, O_NONBLOCK);
	struct winsize size;
	if (ioctl(STDIN_FILENO, TIOCGWINSZ, &size) == 0)
		(void)ioctl(relay->master, TIOCSWINSZ, &size);
	if (relay->raw || tcgetpgrp(STDIN_FILENO) != getpgrp() ||
	    tcgetattr(STDIN_FILENO, &relay->saved) < 0)
		return;
	struct termios raw = relay->saved;
	cfmakeraw(&raw);
	relay->raw = tcsetattr(STDIN_FILENO, TCSADRAIN, &raw) == 0;
}

/* Returns whether there was any. */
static bool show_output(struct relay *relay)
{
	char bytes[4096];
	ssize_t length = read(relay->master, bytes, sizeof(bytes));
	for (ssize_t done = 0; done < length;) {
		ssize_t part = write(STDOUT_FILENO, bytes + done, (size_t)(length - done));
		if (part < 0 && errno != EAGAIN && errno != EINTR)
			break;
		if (part < 0)
			(void)poll(&(struct pollfd){ STDOUT_FILENO, POLLOUT, 0 }, 1, -1);
		else
			done += part;
	}
	return length > 0;
}

void relay_pause(struct relay *relay)
{
	/* More than a terminal holds. A stopped command's background jobs may write for ever. */
	enum { DRAIN_MAX_READS = 64 };
	for (int i = 0; relay->master >= 0 && i < DRAIN_MAX_READS && show_output(relay); i++)
		;
	if (relay->raw)
		(void)tcsetattr(STDIN_FILENO, TCSADRAIN, &relay->saved);
	relay->raw = false;
}

void relay_watch(const struct relay *relay, struct pollfd sources[RELAY_SOURCES])
{
	bool reads = relay->raw && !relay->pending;
	sources[FROM_USER] = (struct pollfd){ reads ? STDIN_FILENO : -1, POLLIN, 0 };
	sources[FROM_COMMAND] =
		(struct pollfd){ relay->master, relay->pending ? POLLIN | POLLOUT : POLLIN, 0 };
}

void relay_move(struct relay *relay, const struct pollfd sources[RELAY_SOURCES])
{
	bool hung_up = sources[FROM_USER].revents & POLLHUP;
	if (sources[FROM_USER].revents & POLLIN) {
		ssize_t length = read(STDIN_FILENO, relay->typed, sizeof(relay->typed));
		relay->pending = length > 0 ? (size_t)length : 0;
	}
	ssize_t taken = relay->pending ? write(relay->master, relay->typed, relay->pending) : 0;
	if (taken > 0) {
		relay->pending -= (size_t)taken;
		memmove(relay->typed, relay->typed + taken, relay->pending);
	}
	if (sources[FROM_COMMAND].revents && !show_output(relay))
		hung_up |= (sources[FROM_COMMAND].revents & POLLHUP) != 0;
	if (hung_up) {
		relay_pause(relay);
		relay->pending = 0;
		fd_close(&relay->master);
	}
}
