/* The Landlock ruleset of a plan. Its rules hold inodes, so most can be added from outside. */
#pragma once

#include "sandbox/linux/plan.h"

/* Returns an empty ruleset's descriptor, or a negative errno. */
int landlock_create(const struct plan *plan, struct error *err);

/* Adds the rules for the host's files. May set the host's `uncarvable_file`. */
int landlock_add_outside(int ruleset, struct plan *plan, struct error *err);

/* Adds the rules for our own mounts. Runs in the sandbox's mount namespace. */
int landlock_add_inside(int ruleset, const struct plan *plan, struct error *err);

int landlock_enter(int ruleset);

/* From now on, this thread can make sockets only below `folder`. */
int landlock_keep_sockets_below(int folder);
