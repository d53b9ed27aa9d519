#include "exec/consent.h"

#include <string.h>

#include "base/native_path.h"

struct asking consent_asking(struct job *job, waitable abandoned)
{
	return (struct asking){ &job->policy, job->options.environment, &job->store, job->audience,
				abandoned };
}

bool consent_is_possible(struct job *job)
{
	struct asking asking = consent_asking(job, WAITABLE_NONE);
	return job->policy.approval.mode != APPROVAL_NEVER && asking_has_answerer(&asking);
}

static unsigned lifetimes_on_offer(const struct owner *owner, bool savable)
{
	unsigned offer = 1U << LIFETIME_ONCE | 1U << LIFETIME_COMMAND;
	if (savable || !owner->turn)
		offer |= 1U << LIFETIME_TURN;
	if (savable && owner->session)
		offer |= 1U << LIFETIME_SESSION;
	return savable ? offer | 1U << LIFETIME_PROJECT : offer;
}

bool consent_comes_late(const struct hold *hold, const char *grant)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct grant parsed;
	struct error err;
	return hold && grant_parse(&arena, grant, &parsed, &err) == 0 &&
	       hold_defers(hold, parsed.kind);
}

struct answer consent_ask(struct job *job, struct question *question, bool savable,
			  const struct hold *hold)
{
	if (job->asks_no_more)
		return (struct answer){ .by = "nobody" };
	question->owner = job->owner;
	question->cwd = path_shown(&job->arena, job->policy.cwd);
	question->lifetimes = lifetimes_on_offer(&job->owner, savable);
	FOR_EACH(grant, &question->grants)
		if (consent_comes_late(hold, *grant))
			question->note = arena_printf(&job->arena, "%s: " CONSENT_LATE, *grant);
	struct asking asking = consent_asking(job, hold ? hold->abandoned : WAITABLE_NONE);
	struct answer answer = ask(&asking, question, &job->arena);
	if (!answer.allowed)
		job->last_no = answer;
	/* Where one wait was in vain, a command that meets a hundred edges must not wait for each.
	 */
	job->asks_no_more = answer.ends_turn || strcmp(answer.by, "timeout") == 0 ||
			    (question->id && ++job->question_count == QUESTIONS_MAX);
	return answer;
}

static void add_approved(struct job *job, approved_grant_list *list, string_list grants,
			 enum lifetime lifetime)
{
	FOR_EACH(grant, &grants)
		LIST_PUSH(&job->arena, list,
			  (struct approved_grant){ arena_strdup(&job->arena, *grant),
						   .source = job_source_of(lifetime) });
}

const struct policy *consent_try(struct job *job, string_list grants, struct error *err)
{
	approved_grant_list more = { 0 };
	add_approved(job, &more, grants, LIFETIME_COMMAND);
	return job_load_wider(job, more, err);
}

void consent_keep(struct job *job, string_list grants, enum lifetime lifetime)
{
	add_approved(job, &job->options.approved, grants, lifetime);
}

string_list consent_newly_saved(struct job *job)
{
	/* Each held call comes here, so the files are read only if they have changed. */
	string_list grants = { 0 };
	uint64_t stamp = saved_stamp(&job->store, &job->owner);
	if (stamp == job->saved_stamp)
		return grants;
	job->saved_stamp = stamp;
	json_auto_t *known = json_object();
	FOR_EACH(saved, &job->saved)
		json_object_set_new(known, saved->id, json_true());
	job_read_saved(job);
	FOR_EACH(saved, &job->saved)
		if (saved->kind == SAVED_GRANT && !saved->script &&
		    !json_object_get(known, saved->id))
			LIST_PUSH(&job->arena, &grants, saved->name);
	return grants;
}

bool consent_was_refused(const struct job *job)
{
	const char *by = job->last_no.by;
	return by && strcmp(by, "nobody") != 0 && strcmp(by, "timeout") != 0;
}

void consent_describe(const struct job *job, struct buffer *out)
{
	const struct answer *no = &job->last_no;
	if (!no->by || (!no->comment && strcmp(no->by, "nobody") == 0))
		return;
	if (strcmp(no->by, "reviewer") == 0)
		buffer_add(out, "ultari: the reviewer said no");
	else if (!consent_was_refused(job))
		buffer_add(out, "ultari: not approved");
	else
		buffer_add(out, "ultari: the user said no");
	if (no->comment) {
		buffer_add(out, ": ");
		buffer_add_escaped(out, no->comment);
	}
	buffer_add(out, "\n");
}

enum question_kind consent_kind_of(const struct edge *edge)
{
	if (edge->kind != EDGE_PATH)
		return QUESTION_HOST;
	const struct path_rule *rule = edge->path.rule;
	bool protects = rule && (rule->kind == RULE_PROTECTED || rule->kind == RULE_GIT);
	return protects ? QUESTION_PROTECTED : QUESTION_FILE;
}
