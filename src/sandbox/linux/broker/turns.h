/*
 * Each command has its own broker, and what one decides on, another could change. So on two
 * subjects the brokers take turns: any number may share one, or one has it alone. Use these under
 * the broker's lock, and where both are needed, take git's first.
 */
#pragma once

#include <errno.h>
#include <stdbool.h>

enum turn_subject {
	/* Shared to ask whether git enters a folder and act on that; alone to save the index. */
	TURN_ON_GIT,
	/* Shared to make, move or remove a name of a file; alone to count a file's names. */
	TURN_ON_NAMES,
	TURN_SUBJECTS
};

enum turn { TURN_NONE, TURN_SHARED, TURN_ALONE };

enum { TURN_PATIENCE_MS = 10 * 1000 };

/* False if it did not come in time, which callers take for a refusal. */
bool turn_take(enum turn_subject which, enum turn turn);

/* When the call is over, or is about to wait. It leaves errno alone. */
void turn_end(enum turn_subject which);

/* For the main thread, around stopping the process: a turn would stop every other broker too. */
void turns_pause(bool begin);

/* Runs a link, unlink or rename of the C library's, and returns as that does. */
#define IN_TURN(call_)                                                                             \
	({                                                                                         \
		int turned_ =                                                                      \
			turn_take(TURN_ON_NAMES, TURN_SHARED) ? (call_) : (errno = EACCES, -1);    \
		turn_end(TURN_ON_NAMES);                                                           \
		turned_;                                                                           \
	})
