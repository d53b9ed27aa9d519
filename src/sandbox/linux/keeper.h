/*
 * The keeper is the command's parent: PID 1 of its namespace, or a subreaper where there is
 * none. It builds the sandbox's view, starts the command, and ends all that is left of it.
 */
#pragma once

#include "base/linux/terminal.h"
#include "sandbox/linux/plan.h"
#include "sandbox/linux/signals.h"
#include "sandbox/linux/stand_ins.h"

/* What set-up reads of the plan or the disk must also be in basis.c and early.c. */
struct launch {
	const struct plan *plan;
	char *const *argv;
	char *const *envp;
	int channel;
	int ruleset; /* -1 without Landlock */
	int proc;    /* the writable /proc, or -1 */
	bool joined; /* its user and network namespaces are those of the session's other commands */
	bool has_network; /* it made its network namespace early */
	struct terminal terminal;
	struct stand_ins stand_ins;
	const char *shared_memory; /* see shared_memory.h; NULL if there is no such folder */
	struct inherited_signals signals;
};

/* Moves this process into a new network namespace, with its loopback up. Returns a socket there. */
int keeper_make_network(void);

_Noreturn void keeper_main(struct launch *launch);
