/* A question on the terminal. */
#pragma once

#include "base/wait.h"
#include "store/question.h"

/*
 * Shows `question` and waits for a key. Returns 1 with the answer, less its `by`; or 0, with the
 * box taken down, as soon as one of `others` is ready. The terminal is left as it was.
 */
int prompt_ask(const struct question *question, const waitable *others, size_t other_count,
	       struct answer *ret, struct error *err);
