#include "exec/holds.h"

#include <string.h>

#include "base/path.h"
#include "base/text.h"
#include "exec/consent.h"
#include "exec/plea.h"
#include "exec/skill.h"

static void on_edge(void *context, const struct edge *edge)
{
	struct holds *holds = context;
	denials_add_edge(holds->denials, holds->newest, edge);
}

static void on_inner_run(void *context, const struct inner_run *run)
{
	struct holds *holds = context;
	audit_inner_run(&holds->inner, run);
}

/* In one folder, or anywhere in a workspace that is read-only. */
static const char *burst_folder(const struct policy *policy, const struct edge *edge,
				const char *grant, struct arena *arena)
{
	if (consent_kind_of(edge) != QUESTION_FILE || !strchr(grant, ':'))
		return NULL;
	const struct path_rule *rule = edge->path.rule;
	if (rule && rule->kind != RULE_PROFILE)
		return NULL;
	bool in_workspace = edge->path_op != PATH_READ && policy_is_read_only(policy) &&
			    path_is_below(edge->target, policy_workspace(policy));
	return in_workspace ? policy_workspace(policy) : path_parent(arena, edge->target);
}

static bool is_like(const struct asked_edge *a, const struct asked_edge *b)
{
	return a->folder && texts_are_equal(a->folder, b->folder) && a->writes == b->writes &&
	       texts_are_equal(a->script, b->script);
}

static bool was_refused(const struct holds *holds, const struct asked_edge *edge)
{
	FOR_EACH(old, &holds->asked)
		if (!old->allowed &&
		    (texts_are_equal(old->grant, edge->grant) || is_like(old, edge)))
			return true;
	return false;
}

/* The second of its kind starts a burst, so its question is for the folder. Never the home. */
static const char *burst_grant(const struct holds *holds, const struct asked_edge *edge)
{
	struct job *job = holds->job;
	const char *home = job->policy.home ? job->policy.home : "/";
	FOR_EACH(old, &holds->asked)
		if (old->lasts && is_like(old, edge) && !path_is_within(home, edge->folder))
			return arena_printf(&job->arena, "%s:%s", edge->writes ? "write" : "read",
					    edge->folder);
	return NULL;
}

/* A script's grants lie over the command's policy, and are no part of it. */
static string_list grants_of_script(const struct holds *holds, const char *script)
{
	struct job *job = holds->job;
	string_list grants = { 0 };
	FOR_EACH(saved, &job->saved)
		if (script && saved->kind == SAVED_GRANT && texts_are_equal(saved->script, script))
			LIST_PUSH(&job->arena, &grants, saved->name);
	FOR_EACH(old, &holds->asked)
		if (script && old->lasts && texts_are_equal(old->script, script))
			LIST_PUSH(&job->arena, &grants, old->grant);
	return grants;
}

static const struct policy *try_grant(struct holds *holds, const char *script, const char *grant)
{
	struct error barred;
	string_list grants = grants_of_script(holds, script);
	if (grant)
		LIST_PUSH(&holds->job->arena, &grants, grant);
	return grants.count ? consent_try(holds->job, grants, &barred) : NULL;
}

/* Nothing is asked twice: the yes may have been given to another command since this one began. */
static struct widening use_saved(struct holds *holds, const struct edge *edge, const char *script)
{
	struct job *job = holds->job;
	struct error barred;
	string_list grants = consent_newly_saved(job);
	const struct policy *policy = grants.count ? consent_try(job, grants, &barred) : NULL;
	if (policy)
		consent_keep(job, grants, LIFETIME_COMMAND);
	if (policy && edge_is_allowed(policy, edge)) {
		holds->newest = policy;
		return (struct widening){ .policy = policy };
	}
	policy = try_grant(holds, script, NULL);
	bool covered = policy && edge_is_allowed(policy, edge);
	return (struct widening){ .policy = covered ? policy : NULL, .script = script };
}

static struct question describe(const struct holds *holds, const struct edge *edge,
				const struct hold *hold, const struct ruling *ruling,
				struct skill skill)
{
	return (struct question){
		.kind = skill.script ? QUESTION_SKILL : consent_kind_of(edge),
		.op = ruling->op,
		.target = ruling->target,
		.protocol = edge->protocol,
		.rule = ruling_why(ruling, &holds->job->arena),
		.command = holds->command,
		.program = hold->callers.count ? hold->callers.items[0] : NULL,
		.skill = skill.name,
		.script = skill.script,
	};
}

static struct widening put_question(struct holds *holds, struct question *question,
				    struct asked_edge asked, const struct hold *hold)
{
	struct job *job = holds->job;
	const char *wide = burst_grant(holds, &asked);
	const struct policy *policy = wide ? try_grant(holds, asked.script, wide) : NULL;
	if (policy)
		asked.grant = wide;
	else
		policy = try_grant(holds, asked.script, asked.grant);

	struct answer answer = { 0 };
	LIST_PUSH(&job->arena, &question->grants, asked.grant);
	if (policy)
		answer = consent_ask(job, question, true, hold);
	asked.allowed = answer.allowed;
	asked.lasts = answer.allowed && answer.lifetime != LIFETIME_ONCE;
	if (!asked.allowed || asked.lasts)
		LIST_PUSH(&job->arena, &holds->asked, asked);
	if (asked.lasts && !asked.script) {
		consent_keep(job, question->grants, answer.lifetime);
		holds->newest = policy;
	}
	return (struct widening){ asked.allowed ? policy : NULL, !asked.lasts, asked.script };
}

static struct widening on_hold(void *context, const struct edge *edge, const struct hold *hold)
{
	struct holds *holds = context;
	struct job *job = holds->job;
	if (edge_is_optional(edge) || holds->tries++ >= HOLDS_MAX)
		return (struct widening){ 0 };
	struct ruling ruling = ruling_on_edge(hold->policy, edge, &job->arena);
	if (ruling.verdict != VERDICT_ASK)
		return (struct widening){ 0 };

	struct skill skill = skill_among(hold->callers, &job->arena);
	struct asked_edge asked = {
		.grant = ruling.grant,
		.folder = burst_folder(hold->policy, edge, ruling.grant, &job->arena),
		.script = skill.script,
		.writes = edge->path_op != PATH_READ,
	};
	if (was_refused(holds, &asked))
		return (struct widening){ 0 };
	struct widening saved = use_saved(holds, edge, skill.script);
	const struct approval_policy *approval = &job->policy.approval;
	bool may_ask =
		skill.script ? approval->asks & ASK_SKILL : consent_covers(approval, edge->kind);
	if (saved.policy || !may_ask || job->asks_no_more || !consent_is_possible(job))
		return saved;
	struct question question = describe(holds, edge, hold, &ruling, skill);
	return put_question(holds, &question, asked, hold);
}

static struct widening on_plea(void *context, const struct plea *plea, const struct hold *hold,
			       struct buffer *reply)
{
	struct holds *holds = context;
	if (holds->pleas++ >= PLEAS_MAX) {
		buffer_printf(reply, "ultari: not granted: a command may make %d requests\n",
			      PLEAS_MAX);
		return (struct widening){ 0 };
	}
	struct claim claim = { .command = holds->command, .reason = plea->reason };
	struct plea_outcome outcome = plea_put(holds->job, &claim, plea->grants, hold);
	plea_describe(holds->job, &outcome, hold, reply);
	bool once = outcome.answer.lifetime == LIFETIME_ONCE;
	if (outcome.policy && !once)
		holds->newest = outcome.policy;
	return (struct widening){ .policy = outcome.policy, .once = once };
}

static bool has_script_grants(const struct job *job)
{
	FOR_EACH(saved, &job->saved)
		if (saved->script)
			return true;
	return false;
}

void holds_attach(struct holds *holds, struct sandbox_request *request)
{
	struct job *job = holds->job;
	holds->newest = request->policy;
	request->command = holds->command;
	request->context = holds;
	request->on_edge = on_edge;
	request->on_plea = on_plea;
	holds->inner = audit_for_inner_runs(job);
	request->on_inner_run = on_inner_run;
	request->skips_hold = edge_is_optional;
	if (!request->policy->sandboxed)
		return;
	struct asking asking = consent_asking(job, WAITABLE_NONE);
	bool asks = consent_is_possible(job);
	request->own_terminal = asks && asking_uses_terminal(&asking);
	if (asks || has_script_grants(job))
		request->on_hold = on_hold;
}
