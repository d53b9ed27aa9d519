/* An agent's hook: before each call of a tool it asks us, and then starts our shell if we agree. */
#pragma once

#include "agents/call.h"
#include "exec/job.h"

/* The one status after which every agent blocks the call, and shows the model our stderr. */
enum { HOOK_STATUS_BLOCK = 2 };

/* The workspace that the agent was started for, wherever its shell has gone since. */
const char *hook_workspace(const struct site *site, const struct tool_use *call);

/* Opens a job in which the agent's settings are protected, and our terminal is the agent's. */
int hook_open_agents_job(const struct site *site, struct job_request request, struct job *job,
			 struct error *err);

/* The same for the model's work, from which the agent's temporary files are hidden too. */
int hook_open_job(const struct site *site, struct job_request request, struct job *job,
		  struct error *err);

/* The answer to `call`, in the agent's own form. `options` are those of `request`, as words. */
int hook_answer(const struct site *site, struct job_request request, const char *options,
		struct tool_use *call, json_t **ret, struct error *err);

/* Its part for the call of a tool. */
int hook_hear(const struct site *site, struct tool_use *call, struct job *job, json_t **ret,
	      struct error *err);

/* Runs `words` as a shell would, but in the sandbox. Returns the status. */
int hook_run_shell(const struct site *site, struct job_request request, char *const *words,
		   struct error *err);

/* The shell in which the agent would have run a command. */
const char *hook_shell_name(const struct site *site);

/* Adds a line that tells the model how `ruling`, a refusal, can be changed. */
void hook_advise(const struct site *site, struct job *job, const struct ruling *ruling,
		 struct buffer *out);

/* Whether `command` is nothing but `ultari request`. If so, gives its grants and its reason. */
bool hook_read_request(const struct site *site, const char *command, string_list *ret_grants,
		       const char **ret_reason);
