/* One attempt to run the command under one plan: from making the keeper until all has ended. */
#pragma once

#include "sandbox/linux/plan.h"
#include "sandbox/sandbox.h"

/* The host refused a mechanism, nothing ran, and `plan->host` now says what is missing. */
enum { SUPERVISE_REPLAN = 1 };

/* Returns 0, SUPERVISE_REPLAN or a negative errno. */
int supervise(struct plan *plan, const struct sandbox_request *request, struct sandbox_result *ret,
	      struct error *err);
