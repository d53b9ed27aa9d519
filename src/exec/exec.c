#include "exec/exec.h"

#include <stdio.h>
#include <string.h>

#include "base/path.h"
#include "base/status.h"
#include "base/text.h"
#include "exec/audit.h"
#include "exec/cache.h"
#include "exec/consent.h"
#include "exec/holds.h"
#include "exec/prefix.h"
#include "rules/quote.h"

static const char *note_on_leaving(const struct policy *outside)
{
	return outside->sandboxed ? "What you or the administrator denied stays denied. All else "
				    "is open to it, your credentials included."
				  : "It can do all that you can, and read your credentials.";
}

static bool is_approved(const struct exec_request *request, const struct gate *gate)
{
	struct offer offer = prefix_offer(request->job, gate, request->prefix);
	struct question question = {
		.kind = gate->leaves_sandbox ? QUESTION_ESCALATION : QUESTION_COMMAND,
		.op = gate->ruling.op,
		.target = gate->ruling.target,
		.rule = gate->ruling.rule,
		.reason = request->escalation,
		.note = gate->leaves_sandbox ? note_on_leaving(gate->outside) : NULL,
		.command = gate->ruling.target,
		.prefix = offer.prefix,
		.exact = offer.exact,
	};
	return consent_ask(request->job, &question, offer.prefix.count > 0, NULL).allowed;
}

/* The policy to run under, or NULL after a refusal. */
static const struct policy *pass_gate(const struct exec_request *request,
				      struct exec_result *result)
{
	struct job *job = request->job;
	if (!request->escalation && gate_allows(job, request->argv))
		return &job->policy;
	struct arena *arena = &result->denials.arena;
	struct gate gate = gate_examine(job, request->argv, request->escalation != NULL, arena);
	bool asks = gate.ruling.verdict == VERDICT_ASK;
	if (gate.ruling.verdict == VERDICT_ALLOW ||
	    (asks && (request->start_approved || is_approved(request, &gate)))) {
		job->options.escalated = gate.leaves_sandbox;
		return gate.leaves_sandbox ? gate.outside : &job->policy;
	}
	LIST_PUSH(arena, &result->denials.list, (struct denial){ .ruling = gate.ruling });
	result->refused = true;
	result->remedy = gate.remedy;
	result->run.status = STATUS_REFUSED;
	return NULL;
}

static bool tells_denials(const struct exec_result *result)
{
	return result->run.status != 0 || result->denials.hindered_git;
}

static char **build_environment(const struct policy *policy, const struct exec_request *request)
{
	struct job *job = request->job;
	struct env_setting setting = {
		.cwd = policy->cwd,
		.sandboxed = policy->sandboxed,
		.network_off = policy->sandboxed && policy->network.reach == NETWORK_OFF,
		.caches = policy->cache.variables,
	};
	struct env_policy env = policy->env;
	env.set = (env_entry_list){ 0 };
	FOR_EACH(entry, &policy->env.set)
		LIST_PUSH(&job->arena, &env.set, *entry);
	FOR_EACH(entry, &request->variables)
		LIST_PUSH(&job->arena, &env.set, *entry);
	return env_build(&env, request->inherited ? request->inherited : job->options.environment,
			 setting, &job->arena);
}

static int run_under(const struct policy *policy, const struct exec_request *request,
		     struct holds *holds, struct exec_result *result, struct error *err)
{
	struct job *job = request->job;
	policy = policy_with_cache_ready(policy, &job->arena);
	struct sandbox_request sandboxed = {
		.policy = policy,
		.argv = request->envelope ? request->envelope : request->argv,
		.envp = build_environment(policy, request),
		.timeout_ms = request->timeout_ms,
		.meeting_place = job->session_folder,
	};
	holds_attach(holds, &sandboxed);
	int r = sandbox_run(&sandboxed, &result->run, err);
	if (r < 0)
		result->run = (struct sandbox_result){ .status = STATUS_FAILED };
	FOR_EACH(denial, &result->denials.list)
		if (request->reports || (tells_denials(result) && !denial->quiet))
			job_confirm_grant(job, &denial->ruling, &result->denials.arena);
	return r;
}

int exec_run(const struct exec_request *request, struct exec_result *result, struct error *err)
{
	struct job *job = request->job;
	struct holds holds = { job, &result->denials,
			       .command = spell_command(request->argv, &job->arena) };
	job->has_given_variables = request->variables.count > 0;
	audit_start(job, holds.command, request->escalation != NULL);
	const struct policy *policy = pass_gate(request, result);
	int r = policy ? run_under(policy, request, &holds, result, err) : 0;
	audit_end(job, result->run.status, &result->denials);
	result->ends_turn = job->last_no.ends_turn;
	return r;
}

static void describe_refusal(const struct exec_request *request, const struct exec_result *result,
			     struct buffer *out)
{
	bool answered = consent_was_refused(request->job);
	const struct ruling *ruling = &result->denials.list.items[0].ruling;
	buffer_add(out, "ultari: did not run ");
	quote_word(request->argv[0], out);
	buffer_add(out, ": ");
	buffer_add_escaped(out, ruling->rule);
	if (ruling->verdict == VERDICT_ASK && !answered && !request->job->last_no.comment)
		buffer_add(out, "; there is no one to ask");
	if (result->remedy && !answered) {
		buffer_add(out, "; to let it run, ");
		buffer_add_escaped(out, result->remedy);
	}
	buffer_add(out, "\n");
}

static void describe_failed_start(const char *program, const struct sandbox_result *run,
				  struct buffer *out)
{
	buffer_add(out, "ultari: cannot run ");
	quote_word(program, out);
	if (run->status != STATUS_NOT_FOUND || strchr(program, '/'))
		buffer_printf(out, ": %s", strerror(run->exec_errno));
	else
		buffer_add(out, ": command not found");
	if (run->status == STATUS_NOT_FOUND && strchr(program, ' '))
		buffer_add(out, "; for a shell line, use -- sh -c 'LINE'");
	buffer_add(out, "\n");
}

/* A grant for one file is a poor first step in a project that is read-only only by default. */
static bool wants_trust(const struct policy *policy, const struct denials *denials)
{
	if (policy->profile_origin.source || policy->outer ||
	    path_is_within(policy->home ? policy->home : "/", policy->cwd))
		return false;
	FOR_EACH(denial, &denials->list)
		if (!denial->quiet && denial->ruling.grant &&
		    text_starts_with(denial->ruling.grant, "write:") &&
		    path_is_within(denial->ruling.target, policy->cwd))
			return true;
	return false;
}

void exec_describe(const struct exec_request *request, const struct exec_result *result,
		   struct buffer *out)
{
	const struct sandbox_result *run = &result->run;
	if (request->job->log_failure) {
		buffer_add(out, "ultari: warning: ");
		buffer_add_escaped(out, request->job->log_failure);
		buffer_add(out, "\n");
	}
	if (result->refused) {
		describe_refusal(request, result, out);
		consent_describe(request->job, out);
		return;
	}
	if (run->exec_errno)
		describe_failed_start(request->argv[0], run, out);
	if (run->timed_out)
		buffer_printf(
			out,
			"ultari: timed out after %.10g s; ended the command and its children\n",
			(double)request->timeout_ms / 1000);
	else if (run->interruption == INTERRUPTION_BROKEN)
		buffer_add(
			out,
			"ultari: ended the command: a part of the sandbox failed or was killed\n");
	else if (run->interruption == INTERRUPTION_UNCOVERED)
		buffer_add(out, "ultari: ended the command: a protected or hidden path was "
				"replaced from outside, "
				"which only the broker could have followed; run it again\n");
	else if (run->ended_background_jobs)
		buffer_add(out,
			   "ultari: ended the background jobs that the command left running\n");
	if (!tells_denials(result))
		return;
	denials_describe(&result->denials, out);
	consent_describe(request->job, out);
	if (wants_trust(&request->job->policy, &result->denials))
		buffer_add(out,
			   "ultari: this project is read-only until you run `ultari trust`, or "
			   "pass -s workspace-write\n");
}

int exec_run_and_describe(const struct exec_request *request, struct error *err)
{
	AUTO_EXEC_RESULT struct exec_result result = { 0 };
	AUTO_BUFFER struct buffer lines = { 0 };
	int r = exec_run(request, &result, err);
	if (r < 0)
		return r;
	exec_describe(request, &result, &lines);
	(void)fputs(buffer_text(&lines), stderr);
	return result.run.status;
}
