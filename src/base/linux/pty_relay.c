#include "base/linux/pty_relay.h"

#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>

#include "base/cleanup.h"
#include "base/wait.h"

enum { FROM_USER, FROM_COMMAND, FROM_QUESTION };

enum {
	CHUNK_BYTES = 4096,
	/* Nothing tells us when the command sets modes, so we look before output, and this often.
	 */
	LOOK_MS = 20,
	/* A command that ends within this never takes what was typed ahead for the next one. */
	PATIENCE_MS = 200,
	/* An echo that has not come by then was flushed. */
	ECHO_MS = 2000,
	/* More than a terminal holds. A stopped command's background jobs may write for ever. */
	DRAIN_MAX_CHUNKS = 256,
};

struct chunk {
	char bytes[CHUNK_BYTES + 1];
	size_t done, length;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t resumed = PTHREAD_COND_INITIALIZER;

static struct {
	bool open, lent, paused;
	struct pty pty;
	int wake;
	bool wants_raw, raw;
	struct termios found; /* while `raw` */
	pid_t first_job;
	bool has_typed;
	int64_t patient_until_ms, resize_at_ms;
	struct chunk input, output;
	size_t echo_length; /* of the line in `input`, which our terminal has echoed already */
	int64_t echo_until_ms;
	struct screen screen;
} relay;

static void unlock(pthread_mutex_t **mutex)
{
	pthread_mutex_unlock(*mutex);
}

#define LOCK_SCOPE                                                                                 \
	__attribute__((cleanup(unlock), unused)) pthread_mutex_t *held_ = &lock;                   \
	pthread_mutex_lock(&lock)

static bool is_pending(const struct chunk *chunk)
{
	return chunk->done < chunk->length;
}

static bool is_moving(void)
{
	return relay.open && !relay.paused && relay.pty.master >= 0;
}

static bool in_foreground(void)
{
	return tcgetpgrp(relay.pty.real) == getpgrp();
}

static void make_raw(void)
{
	struct termios raw = relay.found;
	cfmakeraw(&raw);
	relay.raw = tcsetattr(relay.pty.real, TCSANOW, &raw) == 0;
}

/* If the user's shell has taken the terminal, its modes are no longer ours to set. */
static void leave_raw(void)
{
	if (relay.raw && in_foreground())
		(void)tcsetattr(relay.pty.real, TCSANOW, &relay.found);
	relay.raw = false;
}

static void follow_modes(void)
{
	if (relay.raw || !relay.lent)
		return;
	if (!relay.wants_raw) {
		pid_t job = pty_foreground(&relay.pty);
		if (!relay.first_job)
			relay.first_job = job;
		relay.wants_raw = (job && job != relay.first_job) || pty_modes_changed(&relay.pty);
	}
	if (relay.wants_raw && in_foreground() && tcgetattr(relay.pty.real, &relay.found) == 0)
		make_raw();
}

/* Our terminal is about to add the carriage returns that the command's has added. */
static void drop_returns(struct chunk *chunk)
{
	struct termios modes;
	if (tcgetattr(relay.pty.real, &modes) < 0 || (~modes.c_oflag & (OPOST | ONLCR)))
		return;
	if (chunk->bytes[chunk->length - 1] == '\r' &&
	    read(relay.pty.master, chunk->bytes + chunk->length, 1) == 1)
		chunk->length++;
	size_t kept = 0;
	for (size_t i = 0; i < chunk->length; i++)
		if (chunk->bytes[i] != '\r' || i + 1 == chunk->length ||
		    chunk->bytes[i + 1] != '\n')
			chunk->bytes[kept++] = chunk->bytes[i];
	chunk->length = kept;
}

static void drop_echo(struct chunk *chunk)
{
	size_t length = relay.echo_length;
	if (length <= chunk->length && memcmp(chunk->bytes, relay.input.bytes, length) == 0)
		chunk->done = length;
	relay.echo_length = 0;
}

/* Returns whether there was any. */
static bool read_output(void)
{
	struct chunk *output = &relay.output;
	ssize_t length = read(relay.pty.master, output->bytes, CHUNK_BYTES);
	if (length <= 0)
		return false;
	output->done = 0;
	output->length = (size_t)length;
	/* Before a query or a request for a password shows, so that the reply is not echoed. */
	follow_modes();
	if (!relay.raw) {
		drop_returns(output);
		drop_echo(output);
	}
	return true;
}

/* Closing the master hangs up the command's terminal too. */
static void hang_up(void)
{
	relay.output.length = relay.input.length = 0;
	fd_close(&relay.pty.master);
}

static void write_output(void)
{
	struct chunk *output = &relay.output;
	const char *bytes = output->bytes + output->done;
	ssize_t length = write(relay.pty.real, bytes, output->length - output->done);
	if (length < 0 && errno == EIO)
		hang_up();
	if (length <= 0)
		return;
	screen_follow(&relay.screen, bytes, (size_t)length);
	output->done += (size_t)length;
}

static void drain_output(void)
{
	for (int i = 0; i < DRAIN_MAX_CHUNKS && (is_pending(&relay.output) || read_output()); i++)
		while (is_pending(&relay.output) &&
		       poll(&(struct pollfd){ relay.pty.real, POLLOUT, 0 }, 1, -1) != 0)
			write_output();
}

static void read_input(void)
{
	struct chunk *input = &relay.input;
	if (!in_foreground()) {
		relay.raw = false;
		return;
	}
	ssize_t length = read(relay.pty.real, input->bytes, CHUNK_BYTES);
	if (length < 0)
		return;
	input->done = 0;
	input->length = (size_t)length;
	relay.has_typed = true;
	if (relay.raw)
		return;
	relay.echo_length = relay.pty.modes.c_lflag & ECHO ? input->length : 0;
	relay.echo_until_ms = time_steady_ms() + ECHO_MS;
	/* Our terminal has used up the key that ended this line. */
	if (!length || input->bytes[length - 1] != '\n')
		input->bytes[input->length++] = (char)relay.pty.modes.c_cc[VEOF];
}

static void write_input(void)
{
	struct chunk *input = &relay.input;
	ssize_t length =
		write(relay.pty.master, input->bytes + input->done, input->length - input->done);
	if (length > 0)
		input->done += (size_t)length;
}

static bool takes_input(void)
{
	if (!relay.lent || is_pending(&relay.input))
		return false;
	return relay.raw || (time_steady_ms() >= relay.patient_until_ms && in_foreground());
}

int pty_relay_watch(struct pollfd sources[PTY_RELAY_SOURCES])
{
	LOCK_SCOPE;
	for (int i = 0; i < PTY_RELAY_SOURCES; i++)
		sources[i] = (struct pollfd){ .fd = -1 };
	if (relay.open)
		sources[FROM_QUESTION] = (struct pollfd){ relay.wake, POLLIN, 0 };
	if (!is_moving())
		return -1;
	bool showing = is_pending(&relay.output);
	/* One line at a time, so that each echo is known. */
	bool reading = takes_input() && !relay.echo_length;
	int user = (reading ? POLLIN : 0) | (showing ? POLLOUT : 0);
	int command = (showing ? 0 : POLLIN) | (is_pending(&relay.input) ? POLLOUT : 0);
	sources[FROM_USER] = (struct pollfd){ relay.pty.real, (short)user, 0 };
	sources[FROM_COMMAND] =
		(struct pollfd){ command ? relay.pty.master : -1, (short)command, 0 };
	return (relay.lent && !relay.raw) || relay.resize_at_ms || relay.echo_length ? LOOK_MS : -1;
}

void pty_relay_move(const struct pollfd sources[PTY_RELAY_SOURCES])
{
	LOCK_SCOPE;
	eventfd_t count;
	if (sources[FROM_QUESTION].revents)
		(void)eventfd_read(relay.wake, &count);
	if (!is_moving())
		return;
	if (relay.resize_at_ms && time_steady_ms() >= relay.resize_at_ms) {
		pty_copy_size(&relay.pty, 0);
		relay.resize_at_ms = 0;
	}
	if (is_pending(&relay.output) || !(sources[FROM_COMMAND].revents & POLLIN) ||
	    !read_output())
		follow_modes();
	if (relay.echo_length && (relay.raw || time_steady_ms() >= relay.echo_until_ms))
		relay.echo_length = 0;
	if (is_pending(&relay.output))
		write_output();
	if (sources[FROM_USER].revents & POLLHUP)
		hang_up();
	else if ((sources[FROM_USER].revents & POLLIN) && takes_input())
		read_input();
	if (is_pending(&relay.input))
		write_input();
}

static void take_back(void)
{
	bool was_lent = relay.lent;
	relay.lent = false;
	if (!is_moving())
		return;
	drain_output();
	leave_raw();
	struct chunk *input = &relay.input;
	if (was_lent && relay.has_typed && in_foreground()) {
		pty_give_back_input(&relay.pty, input->bytes + input->done,
				    is_pending(input) ? input->length - input->done : 0);
		input->length = 0;
	}
}

void pty_relay_lend(bool lent)
{
	LOCK_SCOPE;
	if (!lent)
		take_back();
	relay.lent = lent;
}

bool pty_relay_signal(int signal, bool from_terminal)
{
	LOCK_SCOPE;
	if (!relay.open)
		return false;
	if (signal == SIGWINCH || signal == SIGCONT)
		pty_copy_size(&relay.pty, 0);
	/* Whoever stopped us has let the user's shell set its own modes. */
	if (signal == SIGCONT && relay.raw && in_foreground())
		make_raw();
	if (!from_terminal || !pty_foreground(&relay.pty))
		return false;
	return signal == SIGWINCH || ioctl(relay.pty.master, TIOCSIG, signal) == 0;
}

struct screen pty_relay_pause(void)
{
	LOCK_SCOPE;
	/* What led to the question belongs above it. */
	if (is_moving())
		drain_output();
	leave_raw();
	relay.paused = true;
	return relay.screen;
}

void pty_relay_resume(void)
{
	LOCK_SCOPE;
	relay.paused = false;
	pthread_cond_broadcast(&resumed);
	if (!is_moving())
		return;
	follow_modes();
	/* A full-screen program draws itself again when its size changes. */
	if (relay.screen.alternate) {
		pty_copy_size(&relay.pty, 1);
		relay.resize_at_ms = time_steady_ms() + PATIENCE_MS;
	}
	(void)eventfd_write(relay.wake, 1);
}

int pty_relay_open(struct error *err)
{
	LOCK_SCOPE;
	AUTO_CLOSE int wake = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	int r = wake < 0 ? error_set(err, errno, "cannot prepare to relay the terminal")
			 : pty_open(&relay.pty, err);
	if (r < 0)
		return r;
	relay.open = true;
	relay.wake = fd_take(&wake);
	relay.first_job = 0;
	relay.wants_raw = !(relay.pty.modes.c_lflag & ICANON);
	relay.patient_until_ms = time_steady_ms() + PATIENCE_MS;
	return 0;
}

void pty_relay_close(void)
{
	LOCK_SCOPE;
	if (!relay.open)
		return;
	while (relay.paused)
		pthread_cond_wait(&resumed, &lock);
	take_back();
	pty_close(&relay.pty);
	fd_close(&relay.wake);
	relay.open = false;
}

const struct pty *pty_relay_pty(void)
{
	LOCK_SCOPE;
	return relay.open ? &relay.pty : NULL;
}

pid_t pty_relay_real_foreground(void)
{
	LOCK_SCOPE;
	return relay.open ? tcgetpgrp(relay.pty.real) : -1;
}
