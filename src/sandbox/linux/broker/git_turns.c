/*
 * A turn is a lock on one of two bytes of the state folder, which no command or other user can
 * open. A folder takes only read locks, so each broker sets its own and then looks for a rival's.
 */
#include "sandbox/linux/broker/git_turns.h"

#include <pthread.h>
#include <stdlib.h>

#include "base/wait.h"
#include "config/config.h"
#include "sandbox/linux/kernel.h"

enum { ASKERS, SAVERS }; /* the two bytes */

static struct {
	enum git_turn turn;
	int folder;
} held = { .folder = -1 };

/* Locked for as long as a byte is. */
static pthread_mutex_t in_turn = PTHREAD_MUTEX_INITIALIZER;

void git_turns_pause(bool begin)
{
	(begin ? pthread_mutex_lock : pthread_mutex_unlock)(&in_turn);
}

/* Brokers that have no state folder meet at the root. */
static int open_meeting_place(void)
{
	AUTO_ARENA struct arena arena = { 0 };
	const char *state = config_state_folder(environ, &arena);
	int fd = state ? open(state, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
	bool absent = !state || (fd < 0 && is_unreachable(-errno));
	return absent ? open("/", O_RDONLY | O_CLOEXEC) : fd;
}

static int lock_bytes(int command, short type, off_t first, off_t last)
{
	struct flock lock = { .l_type = type, .l_start = first, .l_len = last - first + 1 };
	return fcntl(held.folder, command, &lock) < 0 ? -errno : lock.l_type;
}

static void let_go(void)
{
	(void)lock_bytes(F_OFD_SETLK, F_UNLCK, ASKERS, SAVERS);
	pthread_mutex_unlock(&in_turn);
}

static bool try_turn(enum git_turn turn)
{
	off_t own = turn == GIT_TURN_SAVE ? SAVERS : ASKERS;
	off_t rivals = turn == GIT_TURN_SAVE ? ASKERS : SAVERS;
	pthread_mutex_lock(&in_turn);
	if (lock_bytes(F_OFD_SETLK, F_RDLCK, own, own) >= 0 &&
	    lock_bytes(F_OFD_GETLK, F_WRLCK, rivals, SAVERS) == F_UNLCK)
		return true;
	let_go();
	return false;
}

bool git_turn_take(enum git_turn turn)
{
	if (held.turn >= turn)
		return true;
	git_turn_end();
	held.folder = open_meeting_place();
	int64_t end = time_steady_ms() + GIT_TURN_PATIENCE_MS;
	while (held.folder >= 0 && !try_turn(turn)) {
		if (time_steady_ms() > end)
			fd_close(&held.folder);
		/* Two that saw each other must not come back together. */
		usleep(100 + arc4random_uniform(400));
	}
	held.turn = held.folder < 0 ? GIT_TURN_NONE : turn;
	return held.folder >= 0;
}

void git_turn_end(void)
{
	/* Closing would not do: a process that we forked meanwhile has a copy. */
	if (held.folder >= 0)
		let_go();
	fd_close(&held.folder);
	held.turn = GIT_TURN_NONE;
}
