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

static struct subject {
	enum turn held;
	int folder;
	bool stays_open;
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
static void open_meeting_place(struct subject *subject)
{
	AUTO_ARENA struct arena arena = { 0 };
	const char *state = config_state_folder(environ, &arena);
	int fd = state ? open(state, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
	bool absent = !state || (fd < 0 && is_unreachable(-errno));
	subject->stays_open = fd >= 0;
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

static bool try_turn(struct subject *subject, enum turn turn)
{
	enum turn rivals = turn == TURN_ALONE ? TURN_SHARED : TURN_ALONE;
	pthread_mutex_lock(&subject->in_turn);
	if (lock_bytes(subject, F_OFD_SETLK, F_RDLCK, turn, turn) >= 0 &&
	    lock_bytes(subject, F_OFD_GETLK, F_WRLCK, rivals, TURN_ALONE) == F_UNLCK)
		return true;
	let_go(subject);
	return false;
}

bool turn_take(enum turn_subject which, enum turn turn)
{
	struct subject *subject = &subjects[which];
	if (subject->held >= turn)
		return true;
	turn_end(which);
	if (!subject->stays_open)
		open_meeting_place(subject);
	for (int64_t end = time_steady_ms() + TURN_PATIENCE_MS; !try_turn(subject, turn);) {
		if (subject->folder < 0 || time_steady_ms() > end) {
			turn_end(which);
			return false;
		}
		/* Two that saw each other must not come back together. */
		usleep(100 + arc4random_uniform(400));
	}
	subject->held = turn;
	return true;
}

void turn_end(enum turn_subject which)
{
	struct subject *subject = &subjects[which];
	int failure = errno;
	if (subject->held)
		let_go(subject);
	if (!subject->stays_open)
		fd_close(&subject->folder);
	subject->held = TURN_NONE;
	errno = failure;
}
