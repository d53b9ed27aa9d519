#pragma once

#include "sandbox/linux/plan.h"
#include "sandbox/sandbox.h"

/*
 * A command may open its streams again, so each must show a right that the caller really has. And
 * from a directory of the host's, ".." would lead round our mounts.
 */
int run_check_stream(int fd, struct error *err);

/*
 * sandbox_run(), which also leaves in `plan` the last plan that it tried. With no `argv` it builds
 * the whole sandbox and runs nothing in it.
 */
int run_planned(const struct sandbox_request *request, struct plan *plan,
		struct sandbox_result *ret, struct error *err);
