/*
 * A turn is a lock on one of its subject's two bytes of the state folder, which no command or other
 * user can open. A folder takes only read locks, so each broker sets its own and then looks for a
 * rival's.
 */
#include "sandbox/linux/broker/turns.h"

#include <pthread.h>
#include <stdlib.h>

#include "base/wait.h"
#include "config/config.h"
#include "sandbox/linux/kernel.h"

enum { NAP_US = 50, LONGEST_NAP_US = 2000, NAPS_FOR_SHARERS = 10 };

/* The user may remove the state folder, and later brokers then meet at a new one. */
enum { REOPEN_MS = 1000 };

static struct subject {
	enum turn held;
	int folder;
	int64_t reopen_ms;       /* when `folder` is out of date */
	pthread_mutex_t in_turn; /* locked for as long as a byte is */
} subjects[TURN_SUBJECTS] = {
	{ .folder = -1, .in_turn = PTHREAD_MUTEX_INITIALIZER },
	{ .folder = -1, .in_turn = PTHREAD_MUTEX_INITIALIZER },
};

void turns_pause(bool begin)
{
	for (size_t i = 0; i < TURN_SUBJECTS; i++)
		(begin ? pthread_mutex_lock : pthread_mutex_unlock)(&subjects[i].in_turn);
}

/* Brokers that have no state folder meet at the root, until there is one. */
static void open_meeting_place(struct subject *subject, int64_t now_ms)
{
	fd_close(&subject->folder);
	AUTO_ARENA struct arena arena = { 0 };
	const char *state = config_state_folder(environ, &arena);
	int fd = state ? open(state, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
	bool absent = !state || (fd < 0 && is_unreachable(-errno));
	subject->reopen_ms = fd >= 0 ? now_ms + REOPEN_MS : 0;
	subject->folder = absent ? open("/", O_RDONLY | O_CLOEXEC) : fd;
}

/* On the bytes of the turns from `first` to `last`. */
static int lock_bytes(const struct subject *subject, int command, short type, enum turn first,
		      enum turn last)
{
	struct flock lock = { .l_type = type,
			      .l_start = 2 * (subject - subjects) + first - TURN_SHARED,
			      .l_len = last - first + 1 };
	return fcntl(subject->folder, command, &lock) < 0 ? -errno : lock.l_type;
}

/* Closing would not do: a process that we forked meanwhile has a copy. */
static void let_go(struct subject *subject)
{
	(void)lock_bytes(subject, F_OFD_SETLK, F_UNLCK, TURN_SHARED, TURN_ALONE);
	pthread_mutex_unlock(&subject->in_turn);
}

static bool is_taken(const struct subject *subject, enum turn turn)
{
	return lock_bytes(subject, F_OFD_GETLK, F_WRLCK, turn, turn) != F_UNLCK;
}

/* Our byte keeps new ones out. Without this wait, busy brokers would never all be gone. */
static bool sharers_leave(const struct subject *subject)
{
	for (int naps = 0; is_taken(subject, TURN_SHARED); naps++) {
		if (naps == NAPS_FOR_SHARERS)
			return false;
		usleep(NAP_US);
	}
	return true;
}

static bool try_turn(struct subject *subject, enum turn turn)
{
	pthread_mutex_lock(&subject->in_turn);
	if (lock_bytes(subject, F_OFD_SETLK, F_RDLCK, turn, turn) >= 0 &&
	    !is_taken(subject, TURN_ALONE) && (turn == TURN_SHARED || sharers_leave(subject)))
		return true;
	let_go(subject);
	return false;
}

static void end(struct subject *subject)
{
	if (subject->held)
		let_go(subject);
	subject->held = TURN_NONE;
}

bool turn_take(enum turn_subject which, enum turn turn, int patience_ms)
{
	struct subject *subject = &subjects[which];
	if (subject->held >= turn)
		return true;
	end(subject);
	int64_t now_ms = time_steady_ms();
	if (now_ms >= subject->reopen_ms)
		open_meeting_place(subject, now_ms);
	int64_t deadline = now_ms + patience_ms;
	for (uint32_t most_us = NAP_US; !try_turn(subject, turn);) {
		if (subject->folder < 0 || time_steady_ms() > deadline)
			return false;
		/* Two that saw each other must not come back together. */
		usleep(arc4random_uniform(most_us));
		most_us += most_us < LONGEST_NAP_US ? NAP_US : 0;
	}
	subject->held = turn;
	return true;
}

enum turn turn_held(enum turn_subject which)
{
	return subjects[which].held;
}

void turns_end(void)
{
	for (size_t i = 0; i < TURN_SUBJECTS; i++)
		end(&subjects[i]);
}
