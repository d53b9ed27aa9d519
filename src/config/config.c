#include "config/config.h"

#include <string.h>

#include "base/host.h"
#include "base/native_path.h"
#include "config/cache.h"
#include "config/choice.h"
#include "config/escalation.h"
#include "config/flatten.h"
#include "config/gpu.h"
#include "config/letter_case.h"
#include "config/project.h"
#include "config/rules.h"
#include "config/settings.h"
#include "rules/quote.h"

/* The user typed this path, so its links are followed. */
static int resolve_typed(struct loader *loader, struct grant *grant)
{
	int r = loader_expand(loader, loader->policy->cwd, grant->target, grant->origin,
			      &grant->target);
	if (r < 0)
		return r;
	struct resolved at = loader_resolve(loader, grant->target);
	if (at.presence == IMPOSSIBLE)
		return origin_fail(
			loader->err, grant->origin,
			"%s cannot exist: it lies below a file, or its links form a loop",
			grant->target);
	grant->target = at.path;
	return 0;
}

static int check_write_grant(struct loader *loader, const struct requirements *requirements,
			     const struct grant *grant)
{
	const struct value *bar = requirements_bar_writing(requirements);
	bool opens_all = grant->kind == GRANT_WRITE && path_is_top(grant->target);
	if (!bar && opens_all)
		bar = requirements->mode_bar[MODE_FULL_ACCESS];
	if (!bar && opens_all)
		bar = requirements_bar_profile(requirements, PROFILE_FULL_ACCESS);
	if (!bar)
		return 0;
	return origin_fail(loader->err, grant->origin,
			   "%s is barred by the administrator's %s (%s)",
			   grant_spell(grant, loader->arena), bar->key,
			   origin_name(loader->arena, bar->origin));
}

static int add_env_grant(struct loader *loader, const struct grant *grant)
{
	struct env_policy *env = &loader->policy->env;
	FOR_EACH(excluded, &env->exclude)
		if (wildcard_matches(excluded->name, grant->target, strlen(grant->target)))
			return origin_fail(loader->err, grant->origin,
					   "env:%s is barred by the excluded name \"%s\" (%s)",
					   grant->target, excluded->name,
					   origin_name(loader->arena, excluded->origin));
	LIST_PUSH(loader->arena, &env->granted,
		  (struct env_entry){ .name = grant->target, .origin = grant->origin });
	return 0;
}

static int add_grant(struct loader *loader, const struct requirements *requirements,
		     struct grant *grant)
{
	int r = grant_has_path(grant) ? resolve_typed(loader, grant) : 0;
	if (r == 0 && (grant->kind == GRANT_WRITE || grant->kind == GRANT_GIT))
		r = check_write_grant(loader, requirements, grant);
	if (r == 0 && grant->kind == GRANT_ENV)
		r = add_env_grant(loader, grant);
	if (r == 0)
		LIST_PUSH(loader->arena, &loader->policy->grants, *grant);
	return r;
}

static int read_grants(struct loader *loader, const struct requirements *requirements)
{
	FOR_EACH(text, &loader->options->grants) {
		struct grant grant;
		int r = grant_parse(loader->arena, *text, &grant, loader->err);
		if (r < 0)
			return error_prefix(loader->err, r, "--grant");
		grant.origin = flag_origin("--grant");
		r = add_grant(loader, requirements, &grant);
		if (r < 0)
			return r;
	}
	return 0;
}

/* A command may have put a link where the approved file was. */
static int add_approved(struct loader *loader, const struct requirements *requirements,
			const struct approved_grant *approved)
{
	struct grant grant;
	int r = grant_parse(loader->arena, approved->text, &grant, loader->err);
	if (r < 0)
		return error_prefix(loader->err, r, "%s", approved->source);
	grant.origin = flag_origin(approved->source);
	grant.approved = !approved->typed;
	const char *named = grant.target;
	r = add_grant(loader, requirements, &grant);
	if (r == 0 && grant_has_path(&grant) &&
	    strcmp(path_shown(loader->arena, named), path_shown(loader->arena, grant.target)) != 0)
		return origin_fail(loader->err, grant.origin, "%s now leads through a link",
				   approved->text);
	return r;
}

static int read_approved(struct loader *loader, const struct requirements *requirements)
{
	const struct config_options *options = loader->options;
	if (options->on_profile)
		options->on_profile(options->context, loader->policy);
	int r = 0;
	for (size_t i = 0; r == 0 && i < options->approved.count; i++)
		r = add_approved(loader, requirements, &options->approved.items[i]);
	return r;
}

/* `git` is the only one that the schema takes. Whoever chooses read-only means it. */
static void read_standing_grants(struct loader *loader, const struct requirements *requirements)
{
	const struct value *list =
		stack_get(stack_descend(loader->arena, loader->layers, "ultari"), "grants");
	if (list && list->children.count && !requirements_bar_writing(requirements) &&
	    !policy_is_read_only(loader->policy))
		LIST_PUSH(loader->arena, &loader->policy->grants,
			  (struct grant){ .kind = GRANT_GIT, .origin = list->origin });
}

/* Each is one more workspace root, and a grant to write it. */
static int read_added_dirs(struct loader *loader, const struct requirements *requirements,
			   struct flatten_input *input)
{
	const struct origin origin = flag_origin("--add-dir");
	if (loader->options->add_dirs.count && policy_is_read_only(loader->policy)) {
		loader_notice(loader, FOR_RUN, origin,
			      "this has no effect under :read-only; add -s workspace-write, or use "
			      "--grant write:PATH");
		return 0;
	}
	FOR_EACH(typed, &loader->options->add_dirs) {
		struct grant grant = {
			.kind = GRANT_WRITE, .target = *typed, .added_dir = true, .origin = origin
		};
		int r = add_grant(loader, requirements, &grant);
		if (r < 0)
			return r;
		LIST_PUSH(loader->arena, &input->added_dirs,
			  (struct workspace_root){ grant.target, origin });
	}
	return 0;
}

static int load_paths(struct loader *loader, const struct requirements *requirements,
		      const struct choice *choice)
{
	struct policy *policy = loader->policy;
	if (!policy->sandboxed) {
		flatten_full_access(policy);
		return 0;
	}
	struct flatten_input input = { .profile = &choice->profile,
				       .overruled = choice->overruled,
				       .required = requirements->denied,
				       .escalated = loader->options->escalated };
	struct flattened flat = { 0 };
	int r = read_added_dirs(loader, requirements, &input);
	input.grants = policy->grants;
	if (r == 0)
		r = flatten(loader, &input, &flat);
	if (r < 0)
		return r;
	policy->paths = flat.paths;
	policy->paths.write_grants_barred = requirements_bar_writing(requirements) != NULL;
	policy->workspace_roots.items = flat.roots.items;
	policy->workspace_roots.count = flat.roots.count;
	return 0;
}

static void load_own_settings(struct loader *loader)
{
	struct policy *policy = loader->policy;
	value_list tables = stack_descend(loader->arena, loader->layers, "ultari");
	const struct value *watch = stack_get(tables, "watch");
	const struct value flag = { .text = loader->options->watch, .origin.source = "--watch" };
	if (flag.text)
		watch = &flag;
	if (watch && !value_is(watch, "writes"))
		policy->watch = value_is(watch, "all") ? WATCH_ALL : WATCH_NONE;
	policy->watch_origin = value_origin(watch);

	const struct value *globs = stack_get(tables, "globs");
	policy->globs_at_start = value_is(globs, "at-start");
	policy->globs_origin = value_origin(globs);
}

static void list_files(struct loader *loader, value_list files)
{
	FOR_EACH(file, &files)
		if ((*file)->origin.line)
			LIST_PUSH(loader->arena, &loader->policy->files, (*file)->origin.source);
}

static void hand_over_rules(struct loader *loader)
{
	if (loader->rules.files.count)
		loader->policy->rules = memcpy(arena_alloc(loader->arena, sizeof(loader->rules)),
					       &loader->rules, sizeof(loader->rules));
}

static int read_sources(struct loader *loader, struct requirements *requirements)
{
	int r = host_mounts(loader->arena, &loader->mounts, loader->err);
	if (r == 0)
		r = trust_find(loader);
	if (r == 0)
		r = rules_load_users(loader);
	if (r == 0)
		r = project_apply(loader);
	if (r == 0)
		r = requirements_load(loader, requirements);
	list_files(loader, loader->layers);
	list_files(loader, requirements->files);
	return r;
}

static int load_boundary(struct loader *loader, const struct requirements *requirements,
			 struct choice *choice)
{
	bool escalated = loader->options->escalated && loader->policy->sandboxed;
	int r = escalated ? escalation_open_profile(loader, requirements, &choice->profile) : 0;
	if (r == 0)
		r = load_paths(loader, requirements, choice);
	if (r == 0)
		r = gpu_open(loader, requirements);
	if (r == 0)
		r = network_load(loader, &choice->profile, choice->overruled, requirements);
	if (r < 0)
		return r;
	if (escalated)
		escalation_finish(loader, requirements);
	cache_decide(loader);
	const char *state = loader->places.state;
	loader->policy->state_absent = state && loader_resolve(loader, state).presence == ABSENT;
	return 0;
}

static int resolve_policy(struct loader *loader, const struct requirements *requirements)
{
	struct policy *policy = loader->policy;
	struct choice choice = { 0 };
	int r = approval_load(loader, requirements);
	if (r == 0)
		r = choice_make(loader, requirements, &choice);
	if (r < 0)
		return r;
	policy->profile = choice.profile.selection.name;
	policy->profile_origin = choice.profile.selection.origin;
	policy->profile_description = choice.profile.description;
	policy->sandboxed = !choice.profile.unsandboxed;
	load_own_settings(loader);
	mcp_load(loader, requirements);
	profiles_report_mistakes(loader);
	hand_over_rules(loader);

	read_standing_grants(loader, requirements);
	r = environment_load(loader);
	if (r == 0 && ON_WINDOWS)
		r = windows_load(loader, requirements);
	if (r == 0)
		r = reviewer_load(loader, requirements);
	if (r == 0)
		r = read_grants(loader, requirements);
	if (r == 0)
		r = read_approved(loader, requirements);
	return r < 0 ? r : load_boundary(loader, requirements, &choice);
}

/* A rule for a name that we could not follow would miss what a link there leads to. */
static int check_answers(const struct loader *loader)
{
	const struct resolver *resolver = &loader->resolver;
	if (resolver->unusable)
		return error_fail(loader->err, "%s", resolver->unusable);
	if (resolver->unanswered)
		return error_set(loader->err, resolver->unanswered_errno,
				 "cannot tell where %s leads", resolver->unanswered);
	if (!resolver->closed || !loader->policy->sandboxed)
		return 0;
	AUTO_BUFFER struct buffer folder = { 0 };
	quote_word(resolver->closed, &folder);
	return error_fail(loader->err,
			  "a closed folder hides a path that the sandbox has a rule for; open it "
			  "with chmod u+x %s",
			  buffer_text(&folder));
}

int config_load(const struct config_options *options, struct policy *ret, struct error *err)
{
	AUTO_POLICY struct policy policy = { 0 };
	struct requirements requirements = { 0 };
	struct loader loader;
	int r = selection_check_flags(options, err);
	if (r == 0)
		r = loader_start(&loader, options, &policy, err);
	if (r == 0)
		r = read_sources(&loader, &requirements);
	if (r == 0)
		r = resolve_policy(&loader, &requirements);
	if (r == 0)
		r = letter_case_cover(&policy, err);
	if (r == 0)
		r = check_answers(&loader);
	if (r < 0)
		return r;
	*ret = policy;
	policy.arena = (struct arena){ 0 };
	return 0;
}
