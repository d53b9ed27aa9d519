/* The one path from "run this" to a result. Every front end calls it. */
#pragma once

#include "exec/denials.h"
#include "exec/job.h"

struct exec_request {
	struct job *job;
	char *const *argv;
	/* What really starts, if an agent has wrapped `argv` in a script of its own; or NULL. */
	char *const *envelope;
	uint64_t timeout_ms;    /* 0 for none */
	const char *escalation; /* why it should run outside the sandbox; or NULL */
	string_list prefix;     /* proposed for a saved yes; ignored if it does not fit */
	/* The agent's own prompt has had the question before the start. A refusal still holds. */
	bool start_approved;
	char *const *inherited;   /* in place of our environment, or NULL */
	env_entry_list variables; /* the client's, set after the policy's own */
	bool reports;             /* every denial will be read, not only those of exec_describe() */
};

struct exec_result {
	struct sandbox_result run; /* its `status` is always set */
	bool refused;              /* a rule or the approval policy kept it from starting */
	const char *remedy;        /* then what would let it start, or NULL */
	bool ends_turn;            /* an answer said that the agent should stop */
	struct denials denials;
};

/* `result` starts as zero. On failure nothing ran, and the status is STATUS_FAILED. */
int exec_run(const struct exec_request *request, struct exec_result *result, struct error *err);

/* Adds the escaped lines that follow the command's own output. Mostly there are none. */
void exec_describe(const struct exec_request *request, const struct exec_result *result,
		   struct buffer *out);

/* exec_run(), and then those lines on stderr. Returns the status, or a negative errno. */
int exec_run_and_describe(const struct exec_request *request, struct error *err);

static inline void exec_result_free(struct exec_result *result)
{
	arena_free(&result->denials.arena);
}
#define AUTO_EXEC_RESULT __attribute__((cleanup(exec_result_free)))
