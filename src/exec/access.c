#include "exec/access.h"

#include <string.h>

#include "exec/audit.h"
#include "exec/consent.h"
#include "policy/hosts.h"

static struct question question_of(struct job *job, const struct claim *claim,
				   const struct ruling *ruling, enum question_kind kind)
{
	return (struct question){ .kind = kind,
				  .op = ruling->op,
				  .target = ruling->target,
				  .rule = ruling_why(ruling, &job->arena),
				  .command = claim->command,
				  .reason = claim->reason,
				  .detail = claim->detail };
}

static struct ruling conclude(struct job *job, const struct claim *claim, struct ruling ruling,
			      struct question *question, bool may_ask)
{
	if (ruling.verdict == VERDICT_ASK && may_ask && claim->unasked)
		return ruling;
	if (ruling.verdict == VERDICT_ASK && may_ask &&
	    consent_ask(job, question, true, claim->hold).allowed)
		ruling.verdict = VERDICT_ALLOW;
	/* The agent's own prompt must not offer what the approval policy refuses. */
	if (ruling.verdict == VERDICT_ASK && !may_ask && claim->unasked)
		ruling.verdict = VERDICT_DENY;
	if (ruling.verdict != VERDICT_ALLOW)
		audit_denial(job, &ruling, false);
	return ruling;
}

static struct ruling access_edge(struct job *job, const struct claim *claim,
				 const struct edge *edge)
{
	struct ruling ruling = ruling_on_edge(&job->policy, edge, &job->arena);
	ruling_without_git_grant(&job->policy, edge, &ruling, &job->arena);
	job_confirm_grant(job, &ruling, &job->arena);
	struct question question = question_of(job, claim, &ruling, consent_kind_of(edge));
	question.protocol = edge->protocol;
	LIST_PUSH(&job->arena, &question.grants, ruling.grant);
	return conclude(job, claim, ruling, &question,
			consent_covers(&job->policy.approval, edge->kind));
}

struct ruling access_path(struct job *job, const struct claim *claim, enum path_op op,
			  const char *path)
{
	struct edge edge = edge_at_path(&job->policy, op, path, &job->arena);
	edge.path = decide_unwatched(&job->policy, op, edge.target);
	return access_edge(job, claim, &edge);
}

struct ruling access_host(struct job *job, const struct claim *claim, const char *host,
			  const char *protocol)
{
	struct error err;
	struct edge edge = { .kind = EDGE_HOST, .op = "connect", .protocol = protocol };
	if (host_port_parse(&job->arena, host, &edge.target, &edge.port, &err) < 0)
		return conclude(job, claim,
				(struct ruling){ VERDICT_DENY, edge.op, host,
						 .rule = arena_strdup(&job->arena, err.message) },
				NULL, false);
	/* The agent's loopback is the host's. */
	edge.network = network_decide_outside(&job->policy.network, edge.target, edge.port);
	return access_edge(job, claim, &edge);
}

struct ruling access_tool(struct job *job, const struct claim *claim, const char *name,
			  struct tool_decision decision)
{
	struct ruling ruling = { decision.verdict, "call", name, .rule = decision.rule };
	if (ruling.verdict != VERDICT_ASK)
		return conclude(job, claim, ruling, NULL, false);
	job_read_saved(job);
	FOR_EACH(saved, &job->saved)
		if (saved->kind == SAVED_TOOL && strcmp(saved->name, name) == 0)
			ruling.verdict = VERDICT_ALLOW;
	struct question question = question_of(job, claim, &ruling, QUESTION_TOOL);
	return conclude(job, claim, ruling, &question, job->policy.approval.mode != APPROVAL_NEVER);
}
