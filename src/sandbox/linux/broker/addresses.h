/* Binding, listening and connecting. */
#pragma once

#include "sandbox/linux/broker/place.h"

/*
 * Call this before `place` gets another name. A socket that some other program has bound gives
 * -EPERM: moved over one that a second command is binding, it would count as that command's own.
 */
int addresses_before_move(struct place *place);
