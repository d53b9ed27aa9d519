#include "exec/job.h"

#include <errno.h>
#include <string.h>

#include "approval/review.h"
#include "base/native_path.h"
#include "exec/job_limit.h"
#include "sandbox/sandbox.h"
#include "store/limits.h"
#include "store/log.h"
#include "store/session.h"

/* Last, so that it selects no project and opens nothing. */
static int enter_workdir(struct policy *policy, const char *workdir, struct error *err)
{
	struct resolver resolver = { .arena = &policy->arena };
	struct resolved folder = resolve(&resolver, policy->cwd, workdir);
	if (folder.presence != PRESENT)
		return error_set(err, ENOENT, "cannot work in %s", workdir);
	policy->cwd = folder.path;
	return 0;
}

static int load(struct job *job, const struct config_options *options, struct policy *ret,
		struct error *err)
{
	AUTO_POLICY struct policy policy = { 0 };
	int r = config_load(options, &policy, err);
	if (r == 0)
		r = sandbox_narrow(&policy, err);
	job->is_nested |= policy.outer != NULL;
	if (r == 0)
		r = job_limit_apply(job, &policy, err);
	if (r == 0 && job->workdir)
		r = enter_workdir(&policy, job->workdir, err);
	if (r < 0)
		return r;
	*ret = policy;
	policy.arena = (struct arena){ 0 };
	return 0;
}

const char *job_source_of(enum lifetime lifetime)
{
	static const char *const sources[] = { "approved once", "approved for this command",
					       "approved for this turn",
					       "approved for this session",
					       "approved for this project" };
	return sources[lifetime];
}

static void warn(struct job *job, const char *text)
{
	LIST_PUSH(&job->arena, &job->warnings, arena_strdup(&job->arena, text));
}

void job_read_saved(struct job *job)
{
	struct error err;
	saved_list all = { 0 };
	if (saved_load(&job->store, &job->owner, &job->arena, &all, &err) < 0)
		warn(job, err.message);
	job->saved = (saved_list){ 0 };
	/* Whoever goes down to read-only means it, whatever was approved before. */
	FOR_EACH(saved, &all)
		if (!job->owner.read_only || saved->owner.read_only || saved->kind == SAVED_TOOL)
			LIST_PUSH(&job->arena, &job->saved, *saved);
}

/* Called in the middle of loading, so that saved grants need no second load. */
static void add_saved_grants(void *context, const struct policy *policy)
{
	struct job *job = context;
	job->options.on_profile = NULL;
	job->owner.project =
		arena_strdup(&job->arena, path_shown(&job->arena, policy->project_root));
	job->owner.read_only = policy_is_read_only(policy);
	/* Those of --grant are the last so far. */
	for (size_t i = policy->grants.count - job->options.grants.count; i < policy->grants.count;
	     i++)
		LIST_PUSH(
			&job->arena, &job->typed,
			(struct approved_grant){ grant_spell(&policy->grants.items[i], &job->arena),
						 "--grant", .typed = true });
	job_read_saved(job);
	FOR_EACH(saved, &job->saved)
		if (saved->kind == SAVED_GRANT && !saved->script)
			LIST_PUSH(&job->arena, &job->options.approved,
				  (struct approved_grant){
					  saved->name, .source = job_source_of(saved->lifetime) });
}

static int reload(struct job *job, struct error *err)
{
	policy_free(&job->policy);
	job->policy = (struct policy){ 0 };
	return load(job, &job->options, &job->policy, err);
}

/* Whether the job's options load with no grants but these. */
static bool loads_with(const struct job *job, approved_grant_list grants, struct error *err)
{
	AUTO_POLICY struct policy policy = { 0 };
	struct config_options options = job->options;
	options.grants = (string_list){ 0 };
	options.approved = grants;
	return config_load(&options, &policy, err) == 0;
}

/* Adds those of `some` that load to `kept`. By halves, as there may be thousands. */
static void sift_into(struct job *job, approved_grant_list some, approved_grant_list *kept)
{
	struct error bar;
	if (!some.count || loads_with(job, some, &bar)) {
		FOR_EACH(grant, &some)
			LIST_PUSH(&job->arena, kept, *grant);
	} else if (some.count > 1) {
		size_t half = some.count / 2;
		sift_into(job, (approved_grant_list){ some.items, half }, kept);
		sift_into(job, (approved_grant_list){ some.items + half, some.count - half }, kept);
	} else if (job->warnings.count < STORE_MAX_DAMAGE) {
		warn(job, arena_printf(&job->arena, "%s; it is left out (see `ultari grants`)",
				       bar.message));
	}
}

/* Returns whether any was taken out. */
static bool sift(struct job *job, approved_grant_list *grants)
{
	struct error err;
	if (!grants->count || loads_with(job, *grants, &err) ||
	    !loads_with(job, (approved_grant_list){ 0 }, &err))
		return false;
	approved_grant_list all = *grants;
	*grants = (approved_grant_list){ 0 };
	sift_into(job, all, grants);
	return grants->count < all.count;
}

/* A deny written since, or a link where a folder was, must not keep every command from running. */
static int drop_barred_grants(struct job *job, struct error *err)
{
	sift(job, &job->options.approved);
	if (reload(job, err) == 0)
		return 0;
	warn(job,
	     arena_printf(&job->arena, "%s; all saved grants are left out (see `ultari grants`)",
			  err->message));
	job->options.approved = (approved_grant_list){ 0 };
	return reload(job, err);
}

/* A mount can only hide a folder that exists, so the policy must be made after it. */
static int make_state_folder(struct job *job, struct error *err)
{
	if (!job->policy.state_absent)
		return 0;
	/* A home such as /nonexistent is meant to stay so. */
	struct resolver resolver = { .arena = &job->arena };
	const char *home = job->policy.home;
	if (home && path_is_within(resolve(&resolver, "/", job->store.root).path, home) &&
	    resolve(&resolver, "/", home).presence != PRESENT)
		job->store.root = NULL;
	struct error unmade;
	return job->store.root && store_make(&job->store, &unmade) == 0 ? reload(job, err) : 0;
}

static int join_session(struct job *job, bool looks_only, struct error *err)
{
	struct session session;
	if (!job->owner.session || job->is_nested)
		return 0;
	int r = looks_only
			? session_find(&job->store, job->owner.session, &job->arena, &session, err)
			: session_use(&job->store, &job->owner, &job->arena, &session, err);
	if (r < 0)
		return looks_only && r == -ENOENT ? 0 : r;
	job->session_folder = session.folder;
	job->owner.parent = session.parent;
	return 0;
}

void job_expect_run(const struct config_options *options, const char *session)
{
	if (options->yolo)
		return;
	AUTO_ARENA struct arena arena = { 0 };
	const struct store store = {
		.root = session ? config_state_folder(options->environment, &arena) : NULL
	};
	sandbox_expect_run(store.root ? session_folder(&store, session, &arena) : NULL);
}

int job_open(const struct job_request *request, struct job *job, struct error *err)
{
	job->options = *request->options;
	job->options.on_profile = add_saved_grants;
	job->options.context = job;
	job->audience = request->audience;
	job->limit = request->limit;
	job->workdir = request->workdir;
	job->owner = (struct owner){ .session = request->session,
				     .parent = request->parent,
				     .turn = request->turn };
	job->store.root = config_state_folder(job->options.environment, &job->arena);

	int r = reload(job, err);
	/* The state is hidden in there. The outer ultari keeps the log, and puts the questions. */
	if (job->is_nested) {
		job->store.root = NULL;
		job->warnings = (string_list){ 0 };
	}
	if (r < 0 && job->options.approved.count)
		r = drop_barred_grants(job, err);
	if (r == 0 && !request->looks_only && !job->is_nested)
		r = make_state_folder(job, err);
	if (r == 0)
		r = join_session(job, request->looks_only, err);
	FOR_EACH(damage, &job->store.damage)
		warn(job, *damage);
	FOR_EACH(text, &job->warnings)
		LIST_PUSH(&job->policy.arena, &job->policy.notices,
			  (struct notice){ .text = *text, .for_run = true });
	log_hide_secrets_of(&job->store, job->options.environment);
	review_hide_key(&job->policy.reviewer, job->options.environment, &job->store);
	return r;
}

void job_close(struct job *job)
{
	store_close(&job->store);
	FOR_EACH(policy, &job->others)
		policy_free(*policy);
	policy_free(&job->policy);
	arena_free(&job->arena);
}

struct policy *job_load_other(struct job *job, const struct config_options *options,
			      struct error *err)
{
	struct policy *policy = arena_alloc(&job->arena, sizeof(*policy));
	if (load(job, options, policy, err) < 0)
		return NULL;
	LIST_PUSH(&job->arena, &job->others, policy);
	return policy;
}

/* A --grant keeps the path that it had at the start: the command may have put a link there. */
static struct config_options with_approved(const struct job *job, approved_grant_list more,
					   struct arena *arena)
{
	struct config_options options = job->options;
	options.grants = (string_list){ 0 };
	options.approved = (approved_grant_list){ 0 };
	FOR_EACH(grant, &job->typed)
		LIST_PUSH(arena, &options.approved, *grant);
	FOR_EACH(grant, &job->options.approved)
		LIST_PUSH(arena, &options.approved, *grant);
	FOR_EACH(grant, &more)
		LIST_PUSH(arena, &options.approved, *grant);
	return options;
}

/* One whose path has become a link meanwhile must not stand in the way of all later ones. */
static bool drop_stale_grants(struct job *job)
{
	bool dropped = sift(job, &job->typed);
	return sift(job, &job->options.approved) || dropped;
}

const struct policy *job_load_wider(struct job *job, approved_grant_list more, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct config_options options = with_approved(job, more, &arena);
	struct policy *policy = job_load_other(job, &options, err);
	if (!policy)
		return drop_stale_grants(job) ? job_load_wider(job, more, err) : NULL;
	/* A running command gains each grant that is new to it, as one through a link would be. */
	grant_list all = policy->grants;
	policy->grants = (grant_list){ 0 };
	FOR_EACH(grant, &all)
		if (!grant->added_dir)
			LIST_PUSH(&policy->arena, &policy->grants, *grant);
	return policy;
}

/* A policy has no rule for our own files where it writes nothing, so it cannot tell by itself. */
bool job_admits(struct job *job, const char *grant, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_POLICY struct policy policy = { 0 };
	struct approved_grant one = { grant, .source = "request" };
	struct config_options options =
		with_approved(job, (approved_grant_list){ &one, 1 }, &arena);
	if (config_load(&options, &policy, err) == 0)
		return true;
	if (drop_stale_grants(job))
		return job_admits(job, grant, err);
	const char *reason = strstr(err->message, grant);
	if (reason)
		memmove(err->message, reason, strlen(reason) + 1);
	return false;
}

void job_confirm_grant(struct job *job, struct ruling *ruling, struct arena *arena)
{
	struct error refusal;
	struct error other;
	/* If it no longer loads without the grant either, that says nothing of the grant. */
	if (!ruling->grant || job_admits(job, ruling->grant, &refusal) ||
	    !loads_with(job, job->options.approved, &other))
		return;
	ruling->rule = arena_strdup(arena, refusal.message);
	ruling->origin = (struct origin){ 0 };
	ruling->by_profile = false;
	ruling->verdict = VERDICT_DENY;
	ruling->grant = NULL;
}
