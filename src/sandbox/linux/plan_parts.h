/* Shared by the files that make a plan. */
#pragma once

#include "sandbox/linux/plan.h"

void plan_walls(struct plan *plan);
void plan_mounts(struct plan *plan);

/* Whether `rule` is for a folder of which the command gets its own, and then which mount. */
bool plan_is_private(const struct path_rule *rule, enum mount_kind *ret);
