/* For what an agent does by itself, outside any sandbox: the same policy, questions and log. */
#pragma once

#include "exec/job.h"
#include "exec/ruling.h"

/* Who wants it. */
struct claim {
	const char *command;     /* a tool's name, or a command line */
	const char *reason;      /* or NULL */
	const char *detail;      /* or NULL */
	bool unasked;            /* only judge: ASK comes back as ASK, for the agent's own prompt */
	const struct hold *hold; /* for its `abandoned`; or NULL */
};

/*
 * These put a question where the policy has one, and log a refusal. The verdict is ALLOW; ASK if
 * its `grant` would help, but no one said yes; or DENY. Strings last as long as the job.
 */

/* `path` starts from the policy's cwd. The `target` is what it reaches; for PATH_REPLACE, names. */
struct ruling access_path(struct job *job, const struct claim *claim, enum path_op op,
			  const char *path);

/* `host` is HOST[:PORT]. */
struct ruling access_host(struct job *job, const struct claim *claim, const char *host,
			  const char *protocol);

/* `name` is SERVER/TOOL, and `decision` is from tools_decide(). A saved approval counts. */
struct ruling access_tool(struct job *job, const struct claim *claim, const char *name,
			  struct tool_decision decision);
