/* The signals that a supervisor takes in the command's place. */
#pragma once

#include <signal.h>

/* As our caller left them, for the command to inherit. */
struct inherited_signals {
	sigset_t mask;
	struct sigaction on_child;
};

/* Those that are handed on to the command. */
sigset_t signals_passed(void);

/* Blocks those and a few more. The keeper is born so: none can end it. */
int signals_hold(struct inherited_signals *ret);
void signals_release(const struct inherited_signals *inherited);
