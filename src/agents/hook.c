#include "agents/hook.h"

#include <string.h>

#include "agents/instructions.h"
#include "agents/notes.h"
#include "base/cleanup.h"
#include "base/environment.h"
#include "base/native_path.h"
#include "exec/consent.h"
#include "rules/quote.h"

const char *hook_workspace(const struct site *site, const struct tool_use *call)
{
	const char *project = environment_get(site->environment, "CLAUDE_PROJECT_DIR");
	return site->agent->id == AGENT_CLAUDE && project ? project
							  : path_shown(site->arena, call->cwd);
}

int hook_open_agents_job(const struct site *site, struct job_request request, struct job *job,
			 struct error *err)
{
	struct config_options options = *request.options;
	site_add_protected(site, options.directory, &options.protected_paths);
	request.options = &options;
	request.audience.terminal = false;
	int r = job_open(&request, job, err);
	/* Only our sandbox bounds those options, and elsewhere a project's .env could set them. */
	if (r == 0 && !job->is_nested && environment_get(site->environment, FENCE_OPTIONS_VARIABLE))
		return error_fail(err,
				  FENCE_OPTIONS_VARIABLE " is set outside ultari agent; unset it");
	return r;
}

int hook_open_job(const struct site *site, struct job_request request, struct job *job,
		  struct error *err)
{
	struct config_options options = *request.options;
	options.agent_temp_glob = site->agent->temp_glob;
	options.agent_temp = options.agent_temp_glob ? site_temp_folder(site) : NULL;
	request.options = &options;
	return hook_open_agents_job(site, request, job, err);
}

static void add_request_line(const struct site *site, const char *grant, struct buffer *out)
{
	quote_word(site->program, out);
	buffer_add(out, " request ");
	quote_word(grant, out);
	buffer_add(out, " --reason 'WHY'");
}

void hook_advise(const struct site *site, struct job *job, const struct ruling *ruling,
		 struct buffer *out)
{
	const struct approval_policy *approval = &job->policy.approval;
	if (ruling->verdict != VERDICT_ASK || consent_was_refused(job) ||
	    approval->mode == APPROVAL_NEVER)
		return;
	if (ruling->grant && approval->asks & ASK_REQUEST_PERMISSIONS) {
		buffer_add(out, "ultari: if the task needs it, ask with the shell command: ");
		add_request_line(site, ruling->grant, out);
		buffer_add(out, "\n");
	}
	if (!consent_is_possible(job))
		buffer_add(out,
			   "ultari: to answer, the user keeps `ultari approvals` open in another "
			   "terminal; tell them so\n");
}

static const char *guidance(const struct site *site)
{
	AUTO_BUFFER struct buffer text = { 0 };
	buffer_add(&text,
		   "Your commands and tools are held to the user's ultari policy. Lines that "
		   "start with \"ultari:\" say what was blocked, and which grant would allow "
		   "it. Do not look for a way around a block. If the task needs more, run "
		   "this as a shell command by itself, and after a yes try again: ");
	add_request_line(site, "GRANT", &text);
	buffer_add(&text, " A GRANT is one of: ");
	grant_list_spellings(&text);
	return arena_strdup(site->arena, buffer_text(&text));
}

/* The folder in which the agent has the model keep its plans or memory, if `call` writes there. */
static const char *own_notebook(const struct site *site, const struct tool_use *call)
{
	struct arena *arena = site->arena;
	if (!call->tool || call->tool->kind != TOOL_WRITE)
		return NULL;
	const char *transcript =
		path_from_absolute(arena, text_member(call->message, "transcript_path"));
	const char *folders[] = {
		path_join(arena, site->folder, "plans"),
		transcript ? path_join(arena, path_parent(arena, transcript), "memory") : NULL,
		path_from_absolute(arena, environment_get(site->environment, "GEMINI_PLANS_DIR")),
	};
	for (size_t i = 0; i < COUNT_OF(folders); i++)
		if (folders[i] && path_is_below(folders[i], site->folder) &&
		    path_is_below(call->wants.items[0].target, folders[i]))
			return folders[i];
	return NULL;
}

/* The workspace's own instructions go to the model with the prompt, before any tool is called. */
static int check_prompt(const struct policy *policy, json_t **ret, struct error *err)
{
	int r = instructions_check(policy, policy->cwd, NULL, err);
	if (r < 0)
		return error_prefix(err, r, "blocked the prompt until that file is changed");
	*ret = json_object();
	return 0;
}

int hook_answer(const struct site *site, struct job_request request, const char *options,
		struct tool_use *call, json_t **ret, struct error *err)
{
	if (call->event == EVENT_OTHER) {
		*ret = json_object();
		return 0;
	}
	struct config_options config = *request.options;
	const char *notebook = own_notebook(site, call);
	/* As an approved grant, it is left out if it is a link, or barred. */
	if (notebook)
		LIST_PUSH(site->arena, &config.approved,
			  (struct approved_grant){ arena_printf(site->arena, "write:%s", notebook),
						   .source = "the agent's notes" });
	request.options = &config;
	request.session = call->session;
	AUTO_JOB struct job job = { 0 };
	int r = hook_open_job(site, request, &job, err);
	if (r == 0 && (call->event == EVENT_START || call->command))
		r = notes_keep_options(&job, options, err);
	if (r < 0)
		return r;
	if (call->event == EVENT_PROMPT)
		return check_prompt(&job.policy, ret, err);
	if (call->event == EVENT_TOOL)
		return hook_hear(site, call, &job, ret, err);
	*ret = json_pack("{s{ss ss}}", "hookSpecificOutput", "hookEventName", "SessionStart",
			 "additionalContext", guidance(site));
	return 0;
}
