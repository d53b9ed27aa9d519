/* The commands, each in a file of its own, and how they get from their options to a job. */
#pragma once

#include "cli/options.h"
#include "exec/job.h"
#include "exec/report.h"
#include "server/settings.h"

struct command {
	const char *name;
	enum scope scope; /* 0 for one that this system lacks, and that only says so */
	size_t max_operands;
	const char *help; /* what precedes the options */
	/* Returns an exit status, or a negative errno with `err` filled. */
	int (*start)(const struct options *options, struct error *err);
};

extern const struct command run_command, status_command, explain_command, doctor_command,
	trust_command, cache_command, apply_patch_command, execpolicy_command, shell_command,
	request_command, approvals_command, grants_command, sessions_command, log_command,
	serve_command, exec_server_command, mcp_command, hook_command, install_command,
	uninstall_command, agent_command, windows_command;

/* The exit statuses of `execpolicy`, which are Codex's. */
enum { EXECPOLICY_BAD_FILE = 1, EXECPOLICY_BAD_USAGE = 2 };

/* Writes the report of a run that ends at `failure` before it has a policy. */
void command_run_report_failure(const struct options *options, const struct error *failure);

/* The job that the command line describes. */
struct job_request command_job_request(const struct options *options);

/* Opens that job only to look at it. */
int command_look(const struct options *options, struct job *job, struct error *err);

/* The same, but --session alone gives the policy of a thread of `serve`. */
int command_look_at_thread(const struct options *options, struct thread_job *thread,
			   struct error *err);

/* Opens that job and the report, and prints the warnings that bear on a run. */
int command_run_prepare(const struct options *options, struct job *job, struct report *report,
			struct error *err);
