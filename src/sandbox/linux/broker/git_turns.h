/*
 * One command may ask whether git enters a folder while another saves the index that makes it so.
 * Each has its own broker, so the brokers take turns: any number may ask and act on the answer, or
 * one may vet and save. Use these under the broker's lock.
 */
#pragma once

#include <stdbool.h>

enum git_turn { GIT_TURN_NONE, GIT_TURN_ASK, GIT_TURN_SAVE };

enum { GIT_TURN_PATIENCE_MS = 10 * 1000 };

/* False if it did not come in time, which callers take for a refusal. */
bool git_turn_take(enum git_turn turn);

/* When the call is over, or is about to wait. */
void git_turn_end(void);

/* For the main thread, around stopping the process: a turn would stop every other broker too. */
void git_turns_pause(bool begin);
