/*
 * Two verdicts rest on what a name holds: whether a file has hard links elsewhere, and whether a
 * socket is the one that was just bound. So a call that changes a file or a name shares
 * TURN_ON_NAMES from before it looks, and one that meets such a file or a socket has it alone.
 * Under a shared turn, no command can therefore move, link or remove either kind.
 */
#pragma once

#include "sandbox/linux/broker/place.h"

/* Returns 0, or -EBUSY if the turn did not come. */
int steady_before_looking(const struct call *call);

/* These may also return CALL_LOOK_AGAIN, with the turn taken: what was seen is out of date. */
int steady_after_looking(const struct call *call, const struct place *place);
int steady_alone(const struct call *call);
