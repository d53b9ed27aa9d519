/* One trapped call: reading its arguments, and answering it. */
#pragma once

#include <errno.h>
#include <limits.h>
#include <linux/seccomp.h>

#include "sandbox/linux/broker/broker.h"
#include "sandbox/linux/broker/calls.h"

/* Where a handler leaves the first refusal that a question could lift. */
struct refusal {
	struct arena *arena;
	const struct edge *edge;
};

struct call {
	struct broker *broker;
	uint64_t id;
	pid_t tid; /* in our PID namespace */
	struct seccomp_data raw;
	uint64_t args[CALL_ARGS];    /* as the handler expects them */
	const struct policy *policy; /* that judges it. The walls are those of the plan's */
	bool special;                /* `policy` has a grant for this call alone */
	struct refusal *refusal;     /* NULL if it cannot be held */
	bool may_block;              /* false on the main thread */
	bool stepped_aside;          /* another thread receives now */
	bool sprinting;              /* on the thread of sprint.h, which must not wait */
	bool fetches;                /* …and is to bring the caller to its core */
	bool put_back;               /* so the receiver will run it again */
	bool opened;                 /* it was answered with a file */
};

/* Results of a handler that are not the call's own. */
#define CALL_CONTINUE LONG_MIN
#define CALL_ANSWERED (LONG_MIN + 1)
/* Nothing was changed, and the handler is to run again. It passes through steps as a failure. */
#define CALL_LOOK_AGAIN (-ERESTART)

static inline int call_int(const struct call *call, int index)
{
	return (int)call->args[index];
}

static inline const struct plan *call_plan(const struct call *call)
{
	return call->broker->plan;
}

/* These return 0, or the negative errno that the kernel would give. */
int call_read(const struct call *call, uint64_t address, void *ret, size_t size);
int call_read_string(const struct call *call, uint64_t address, char *ret, size_t size);
int call_write(const struct call *call, uint64_t address, const void *data, size_t size);

/* Whether the caller still waits. If so, what was opened by its number is really its own. */
bool call_stands(const struct call *call);

/* Takes on the caller's umask, for what this handler creates. */
int call_adopt_umask(const struct call *call);

/* Opens the file behind the caller's `fd`, or its working directory. It may be O_PATH. */
int call_open_descriptor(const struct call *call, int fd);

/* Gives the caller a copy of `fd`. Returns its number there. */
int call_give(const struct call *call, int fd, bool close_on_exec);

/* Answers with a copy of `fd`. Returns CALL_ANSWERED or a negative errno. */
long call_answer_with(const struct call *call, int fd, bool close_on_exec);

void call_answer(const struct call *call, long result);

/*
 * Reports `edge` and ends the call's turns, or leaves it to be asked about and returns true. The
 * handler must then fail, and change nothing: it may run again.
 */
bool call_refuse(const struct call *call, const struct edge *edge);

/* For a refusal that the call need not wait for. */
void call_report(const struct call *call, const struct edge *edge);
