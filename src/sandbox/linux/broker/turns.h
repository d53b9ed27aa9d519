/*
 * Each command has its own broker, and what one decides on, another could change. So on two
 * subjects the brokers take turns: any number may share one, or one has it alone. Use these under
 * the broker's lock, and wait for no subject while holding a later one.
 */
#pragma once

#include <stdbool.h>

enum turn_subject {
	TURN_ON_NAMES, /* see steady.h */
	/* Shared to ask whether git enters a folder and act on that; alone to save the index. */
	TURN_ON_GIT,
	TURN_SUBJECTS
};

enum turn { TURN_NONE, TURN_SHARED, TURN_ALONE };

enum { TURN_ON_GIT_PATIENCE_MS = 10 * 1000 };

/* False if it did not come in time, which callers take for a refusal. */
bool turn_take(enum turn_subject which, enum turn turn, int patience_ms);

enum turn turn_held(enum turn_subject which);

/* When the call is over, or is about to wait. */
void turns_end(void);

/* For the main thread, around stopping the process: a turn would stop every other broker too. */
void turns_pause(bool begin);
