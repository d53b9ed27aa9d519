/*
 * A keeper that is started before there is a plan, so that its IPC and network namespaces are made
 * on another core while the configuration loads. It has looked at no file by the time it is sent
 * the plan, and only then takes its copy of the mounts.
 */
#pragma once

#include "sandbox/linux/keeper.h"

enum { EARLY_MAX_PLAN_BYTES = 1 << 20 }; /* a larger plan gets a keeper of its own */

/* There is none if it fails, or if a session is to be joined. An unused one ends when we exit. */
void early_start(const char *meeting_place);

/* Sends it `launch`, if that is one that it can serve. Either way there is none afterwards. */
bool early_take(const struct launch *launch, pid_t *ret_keeper, int *ret_channel);
