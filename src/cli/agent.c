#include <stdio.h>

#include "agents/fence.h"
#include "agents/hook.h"
#include "agents/install.h"
#include "agents/notes.h"
#include "base/words.h"
#include "cli/commands.h"
#include "exec/exec.h"

/* Without its route, the agent's commands would have all that it has, its login too. */
static int check_route_holds(const struct site *site, const struct options *typed,
			     struct error *err)
{
	AUTO_POLICY struct policy policy = { 0 };
	int r = config_load(&typed->config, &policy, err);
	if (r < 0)
		return r;
	if (!policy.sandboxed)
		return error_fail(err,
				  "under full access there is no fence to put an agent behind; "
				  "add -s workspace-write");
	for (char *const *word = typed->operands + 1; *word; word++)
		if (**word == '-' &&
		    word_is_among(*word, strcspn(*word, "="), site->agent->off_switches))
			return error_fail(err,
					  "with %.*s, the commands of %s could read its login; "
					  "leave that out",
					  (int)strcspn(*word, "="), *word, site->agent->title);
	/* For the others, what we pass on the command line has the last word. */
	const char *obstacle = site->agent->id == AGENT_GEMINI
				       ? installation_find_obstacle(site, policy.cwd)
				       : NULL;
	return obstacle ? error_fail(err, "the route is needed, but %s", obstacle) : 0;
}

/* Tells the hook inside which options the agent's commands get. */
static void pass_options_in(const struct site *site, const struct options *typed,
			    const struct policy *policy, struct fence *fence)
{
	struct options inner = { .config = typed->config };
	fence_narrow(site, fence, policy, &inner.config);
	AUTO_BUFFER struct buffer words = { 0 };
	options_spell(FOR_HOOK, &inner, &words);
	const char *value = arena_strdup(site->arena, buffer_text(&words));
	LIST_PUSH(site->arena, &fence->variables,
		  (struct env_entry){ .name = FENCE_OPTIONS_VARIABLE, .value = value });
}

static int run(const struct site *site, const struct options *typed, struct fence *fence,
	       struct error *err)
{
	struct options options = *typed;
	FOR_EACH(grant, &typed->config.grants)
		LIST_PUSH(site->arena, &fence->grants, *grant);
	options.config.grants = fence->grants;
	options.config.protected_paths = fence->protected_paths;
	for (size_t i = 1; i <= typed->operand_count; i++)
		LIST_PUSH(site->arena, &fence->argv, typed->operands[i]);

	AUTO_JOB struct job job = { 0 };
	int r = hook_open_agents_job(site, command_job_request(&options), &job, err);
	if (r < 0)
		return error_prefix(err, r, "cannot give %s what it needs", site->agent->title);
	pass_options_in(site, typed, &job.policy, fence);
	/* The user has just typed this command. */
	struct exec_request request = { .job = &job,
					.argv = (char *const *)fence->argv.items,
					.variables = fence->variables,
					.start_approved = true };
	return exec_run_and_describe(&request, err);
}

static int start(const struct options *typed, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct site site;
	struct fence fence = { 0 };
	struct options options = *typed;
	if (!options.session)
		options.session = arena_printf(&arena, "agent-%s", store_new_id(&arena));
	int r = site_find(options.operands[0], options.config.environment, &arena, &site, err);
	if (r == 0)
		r = fence_add_models(&site, &fence, err);
	if (r == 0)
		r = check_route_holds(&site, &options, err);
	if (r == 0)
		r = fence_prepare(&site, &fence, err);
	return r < 0 ? r : run(&site, &options, &fence, err);
}

static const char help[] =
	"Usage: ultari agent [OPTIONS] codex|claude|gemini|opencode [ARGUMENT...]\n"
	"\n"
	"Runs the whole agent in the sandbox. Beyond the policy it gets its state folder,\n"
	"its login and the hosts of its models. Its commands get none of these. Questions\n"
	"go to ultari approvals, in another terminal.\n";

const struct command agent_command = { "agent", FOR_AGENT, SIZE_MAX, help, start };
