#include "exec/audit.h"

#include "base/native_path.h"
#include "store/log.h"

static void add(struct job *job, const char *event, json_t *fields)
{
	struct error err;
	if (!job->store.root)
		json_decref(fields);
	else if (log_add(&job->store, &job->owner, event, fields, &err) < 0 && !job->log_failure)
		job->log_failure = arena_strdup(&job->arena, err.message);
}

static json_t *mode_fields(const struct policy *policy)
{
	return json_pack("{so ss}", "profile", json_from_text(policy->profile), "approval",
			 approval_mode_name(policy->approval.mode));
}

int job_log_mode(struct job *job, struct error *err)
{
	return job->store.root
		       ? log_add(&job->store, &job->owner, "mode", mode_fields(&job->policy), err)
		       : 0;
}

void audit_start(struct job *job, const char *command, bool escalated)
{
	const struct policy *policy = &job->policy;
	job->owner.run = store_new_id(&job->arena);
	job->started_ms = time_steady_ms();
	json_t *grants = json_array();
	FOR_EACH(grant, &policy->grants)
		json_array_append_new(grants, json_from_text(grant_spell(grant, &job->arena)));
	json_t *fields = json_pack("{so so so sb}", "command", json_from_text(command), "cwd",
				   json_from_text(path_shown(&job->arena, policy->cwd)), "grants",
				   grants, "escalated", escalated);
	json_object_update_new(fields, mode_fields(policy));
	add(job, "run", fields);
}

void audit_denial(struct job *job, const struct ruling *ruling, bool optional)
{
	json_t *fields = ruling_to_json(ruling);
	if (optional)
		json_object_set_new(fields, "optional", json_true());
	add(job, "denial", fields);
}

static json_t *exit_fields(int status, int64_t ms)
{
	return json_pack("{si sI}", "status", status, "ms", (json_int_t)ms);
}

void audit_end(struct job *job, int status, const struct denials *denials)
{
	FOR_EACH(denial, &denials->list)
		audit_denial(job, &denial->ruling, denial->quiet);
	add(job, "exit", exit_fields(status, time_steady_ms() - job->started_ms));
}

struct inner_audit audit_for_inner_runs(struct job *job)
{
	return (struct inner_audit){ job->store.root, job->owner, log_secrets(&job->store), 0 };
}

void audit_inner_run(struct inner_audit *audit, const struct inner_run *run)
{
	if (!audit->root || audit->bytes > AUDIT_MAX_INNER_BYTES)
		return;
	AUTO_STORE struct store store = { .root = audit->root };
	FOR_EACH(secret, &audit->secrets)
		log_hide_secret(&store, *secret);
	json_t *fields = run->command
				 ? json_pack("{so so}", "command", json_from_text(run->command),
					     "cwd", json_from_text(run->cwd))
				 : exit_fields(run->status, run->ms);
	audit->bytes += AUDIT_INNER_RECORD_BYTES + json_dumpb(fields, NULL, 0, JSON_ENSURE_ASCII);
	json_object_set_new(fields, "outer", json_string(audit->owner.run));
	if (audit->bytes > AUDIT_MAX_INNER_BYTES)
		json_object_set_new(fields, "last", json_true());
	struct owner owner = audit->owner;
	owner.run = run->id;
	struct error ignored; /* the outer command's own records meet the same fault, and say so */
	(void)log_add(&store, &owner, run->command ? "run" : "exit", fields, &ignored);
}

void audit_refused_request(struct job *job, string_list grants, const char *obstacle)
{
	/* Or a command could push all other records out of the log. */
	for (size_t i = 0; i < grants.count && job->refused_grants++ < AUDIT_MAX_REFUSED_GRANTS;
	     i++)
		audit_denial(job,
			     &(struct ruling){ .op = "request",
					       .target = grants.items[i],
					       .rule = obstacle ? obstacle : "the answer was no",
					       .grant = grants.items[i] },
			     false);
}
