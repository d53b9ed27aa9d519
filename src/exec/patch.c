#include "exec/patch.h"

#include <string.h>

#include "base/native_path.h"
#include "base/text.h"
#include "exec/audit.h"
#include "exec/consent.h"
#include "exec/patch_plan.h"

#define FAILED_TO_READ "Failed to read file to update"
#define FAILED_TO_WRITE "Failed to write file"
#define FAILED_TO_DELETE "Failed to delete file"

struct work {
	const struct patch_request *request;
	struct exec_result *result;
	struct arena *arena;
	struct changes *changes;
	struct patch patch;
	patch_step_list steps;
	/* What went wrong, unless the policy refused. */
	struct error err;
	const struct patch_chunk *missing;
	string_list unrestored;
};

static struct ruling ruling_of_untrusted(const struct policy *policy, struct arena *arena)
{
	const char *rule = "approval policy \"untrusted\" asks before a patch";
	return (struct ruling){ VERDICT_ASK, "run", "apply-patch",
				with_origin(rule, policy->approval.origin, arena),
				.origin = policy->approval.origin };
}

/* The grants that would lift every denial. False if there are none such. */
static bool gather_grants(const struct work *work, string_list *ret)
{
	struct denials *denials = &work->result->denials;
	bool liftable = !denials->dropped;
	FOR_EACH(denial, &denials->list) {
		job_confirm_grant(work->request->job, &denial->ruling, &denials->arena);
		const char *grant = denial->ruling.grant;
		if (grant && !text_is_listed(grant, ret))
			LIST_PUSH(work->arena, ret, grant);
		liftable &= grant != NULL;
	}
	return liftable;
}

/* The patch is its own diff. */
static struct answer ask_about(const struct work *work, const struct ruling *ruling,
			       string_list grants)
{
	struct span text = work->request->text;
	struct question question = {
		.kind = QUESTION_PATCH,
		.op = "patch",
		.target = grants.count ? ruling->target
				       : path_shown(work->arena, work->request->job->policy.cwd),
		.detail = arena_strndup(work->arena, text.data, text.length),
		.rule = ruling_why(ruling, work->arena),
		.reason = work->request->reason,
		.command = "apply-patch",
		.grants = grants,
	};
	return consent_ask(work->request->job, &question, grants.count > 0, NULL);
}

static int plan(struct work *work, const struct policy *policy)
{
	struct denials *denials = &work->result->denials;
	*denials = (struct denials){ .arena = denials->arena };
	return patch_plan(policy, &work->patch, work->arena, &work->steps, denials, &work->err);
}

/* After a yes the patch is planned again, as the files may have changed meanwhile. */
static bool is_approved(struct work *work, bool is_valid)
{
	struct job *job = work->request->job;
	struct denials *denials = &work->result->denials;
	const struct approval_policy *approval = &job->policy.approval;
	string_list grants = { 0 };
	if (!gather_grants(work, &grants) || !is_valid ||
	    (grants.count && !(approval->asks & ASK_SANDBOX)))
		return false;
	if (!grants.count && approval->mode != APPROVAL_UNTRUSTED)
		return true;
	if (!grants.count)
		LIST_PUSH(&denials->arena, &denials->list,
			  (struct denial){
				  .ruling = ruling_of_untrusted(&job->policy, &denials->arena) });

	struct answer answer = ask_about(work, &denials->list.items[0].ruling, grants);
	work->result->refused = !answer.allowed && !grants.count;
	const struct policy *wider =
		answer.allowed ? consent_try(job, answer.grants, &work->err) : NULL;
	return wider && plan(work, wider) == 0 && !denials->list.count;
}

/* Messages name a file as the patch does, so that they tell nothing of where a link leads. */
static const char *full_name(const struct work *work, const char *path)
{
	return path_join(work->arena, work->request->job->policy.cwd, path);
}

static const char *final_path(const struct patch_operation *operation)
{
	return operation->move_to ? operation->move_to : operation->path;
}

static int fail_on(struct work *work, int result, const char *what, const char *path)
{
	return error_fail(&work->err, "%s %s: %s", what, full_name(work, path),
			  change_strerror(result));
}

static int prepare_update(struct work *work, struct patch_step *step)
{
	const struct patch_operation *operation = step->operation;
	struct span old;
	int r = change_open(work->changes, step->read.path ? &step->read : &step->written, &old);
	if (r == -EFBIG)
		return error_fail(&work->err,
				  FAILED_TO_READ " %s: a file may have %d MiB, and those of one "
						 "patch %d MiB together",
				  full_name(work, operation->path), PATCH_MAX_FILE_BYTES >> 20,
				  PATCH_MAX_READ_BYTES >> 20);
	if (r < 0) {
		bool of_writing =
			!step->read.path && (r == -EACCES || r == -EROFS || r == CHANGE_LINKED);
		return fail_on(work, r, of_writing ? FAILED_TO_WRITE : FAILED_TO_READ,
			       operation->path);
	}
	struct patch_outcome outcome;
	r = patch_update(work->arena, operation, old, full_name(work, operation->path), &outcome,
			 &work->err);
	work->missing = outcome.missing;
	step->written.content = outcome.content;
	step->written.moved_from = step->read.path ? &step->read : NULL;
	return r;
}

/* Opens and checks all, and changes nothing. */
static int prepare(struct work *work, struct patch_step *step)
{
	const struct patch_operation *operation = step->operation;
	step->written.content = operation->content;
	int r = operation->kind == PATCH_UPDATE ? prepare_update(work, step) : 0;
	if (r < 0)
		return r;
	if (step->written.path && !step->written.state)
		r = change_open(work->changes, &step->written, NULL);
	if (r < 0)
		return fail_on(work, r, FAILED_TO_WRITE, final_path(operation));
	if (step->removed.path)
		r = change_open(work->changes, &step->removed, NULL);
	return r < 0 ? fail_on(work, r, FAILED_TO_DELETE, operation->path) : 0;
}

static int commit(struct work *work)
{
	const struct change *failed = NULL;
	int r = changes_commit(work->changes, &failed, &work->unrestored);
	FOR_EACH(step, &work->steps) {
		if (failed == &step->written)
			return fail_on(work, r, FAILED_TO_WRITE, final_path(step->operation));
		if (failed == &step->read || failed == &step->removed)
			return fail_on(work, r, FAILED_TO_DELETE, step->operation->path);
	}
	return r;
}

static int apply(struct work *work)
{
	const struct policy *policy = &work->request->job->policy;
	int r = patch_parse(work->arena, work->request->text, &work->patch, &work->err);
	if (r < 0)
		return r;
	AUTO_CHANGES struct changes *changes = NULL;
	r = changes_begin(work->arena, policy->sandboxed, &changes);
	if (r < 0)
		return error_set(&work->err, r, "Failed to give up privileges");
	work->changes = changes;

	r = plan(work, policy);
	if (r < 0 && !work->result->denials.list.count)
		return r;
	/* No file is opened before this, so no message can tell of a hidden one. */
	if (!is_approved(work, r == 0)) {
		error_fail(&work->err, "Patch refused. No files were modified.");
		return -EACCES;
	}
	FOR_EACH(step, &work->steps) {
		r = prepare(work, step);
		if (r < 0)
			return r;
	}
	return commit(work);
}

static void describe_success(const struct patch *patch, struct buffer *out)
{
	buffer_add(out, "Success. Updated the following files:\n");
	for (enum patch_kind kind = PATCH_ADD; kind <= PATCH_DELETE; kind++)
		FOR_EACH(operation, &patch->operations) {
			if (operation->kind != kind)
				continue;
			buffer_printf(out, "%c ", "AMD"[kind]);
			buffer_add_escaped(out, final_path(operation));
			buffer_add(out, "\n");
		}
}

/* Tabs stay, so that a line can be compared with the file's. */
static void add_line(struct arena *arena, struct span line, struct buffer *out)
{
	char *text = arena_strndup(arena, line.data, line.length);
	for (char *tab; (tab = strchr(text, '\t')); text = tab + 1) {
		*tab = '\0';
		buffer_add_escaped(out, text);
		buffer_add(out, "\t");
	}
	buffer_add_escaped(out, text);
	buffer_add(out, "\n");
}

static void describe_failure(const struct work *work, struct buffer *out)
{
	add_line(work->arena, SPAN(work->err.message), out);
	if (work->missing)
		FOR_EACH(line, &work->missing->lines)
			if (line->in_old)
				add_line(work->arena, line->text, out);
	FOR_EACH(path, &work->unrestored) {
		buffer_add(out, "Failed to put back ");
		buffer_add_escaped(out, path_shown(work->arena, *path));
		buffer_add(out,
			   "; the old file may lie beside it, as " CHANGE_TEMPORARY_PREFIX "*\n");
	}
	struct exec_request request = { .job = work->request->job,
					.argv = (char *const[]){ "apply-patch", NULL } };
	exec_describe(&request, work->result, out);
}

void exec_patch(const struct patch_request *request, struct exec_result *result, struct buffer *out)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct work work = { .request = request, .result = result, .arena = &arena };
	audit_start(request->job, "apply-patch", false);
	if (apply(&work) < 0)
		result->run.status = PATCH_STATUS_FAILED;
	audit_end(request->job, result->run.status, &result->denials);
	result->ends_turn = request->job->last_no.ends_turn;
	if (result->run.status)
		describe_failure(&work, out);
	else
		describe_success(&work.patch, out);
}
