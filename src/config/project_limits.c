/*
 * What a project's config may do. Each setting is free, an opening that needs the user's
 * acceptance, or barred. The user's denies are kept elsewhere, where paths are known.
 */
#include <string.h>

#include "base/native_path.h"
#include "config/flatten.h"
#include "config/limits.h"
#include "config/project.h"
#include "config/schema.h"
#include "policy/secret.h"

/* FREE_IN_SANDBOX is an opening only where a command starts unconfined, or on trust in its name. */
enum standing { FREE, FREE_IN_SANDBOX, OPENING, BARRED };

struct judging {
	struct loader *loader;
	struct project_config *config;
	value_list profiles;          /* the stack of the project's [permissions] */
	struct path_policy workspace; /* what :workspace gives; made on first need */
	int result;
};

/* One value, with what the user's files and the project's earlier ones say in the same place. */
struct setting {
	struct value *value;
	const struct schema *schema;
	struct trail trail;
	value_list users;
};

static const struct path_policy *workspace_paths(struct judging *judging)
{
	if (!judging->workspace.rules.count && judging->result == 0)
		judging->result = flatten_workspace(judging->loader, NULL, &judging->workspace);
	return &judging->workspace;
}

static enum standing judge_entry(struct judging *judging, const char *key, const char *sub_key,
				 const struct value *access)
{
	struct entry entry;
	struct error ignored; /* reported if the profile is used */
	if (entry_parse(judging->loader->arena, key, sub_key, access, &entry, &ignored) < 0 ||
	    entry.access == ACCESS_DENY)
		return FREE;

	const char *target = entry_target(judging->loader, &entry);
	bool writes = entry.access == ACCESS_WRITE;
	bool named = entry.anchor == ANCHOR_ROOT || entry.anchor == ANCHOR_HOME;
	if (!target)
		return writes && entry.anchor != ANCHOR_TMPDIR ? OPENING : FREE;
	if (!*entry.path && (!named || !writes))
		return FREE;
	if (writes && named)
		return path_is_top(target) ? BARRED : OPENING;
	return paths_access(workspace_paths(judging), target) < entry.access ? OPENING : FREE;
}

static enum standing judge_writable_root(struct loader *loader, const struct value *root)
{
	const char *path = "";
	const char *folder = path_parent(loader->arena, root->origin.source);
	if (loader_expand(loader, folder, root->text, root->origin, &path) < 0)
		return FREE; /* an error if it is used */
	return path_is_top(loader_resolve(loader, path).path) ? BARRED : OPENING;
}

static bool user_defines(struct loader *loader, const char *profile)
{
	return stack_get(stack_descend(loader->arena, loader->user_layers, "permissions"), profile);
}

static bool is_at(const struct trail *trail, const char *key, size_t depth)
{
	size_t above = 0;
	for (const struct trail *at = trail; at; at = at->parent)
		above++;
	return trail && above == depth && strcmp(trail->key, key) == 0;
}

/* A profile of the user or the administrator may be much wider than :workspace. */
static enum standing judge_profile_name(const struct judging *judging, const char *name)
{
	if (strcmp(profile_canonical_name(name), PROFILE_FULL_ACCESS) == 0)
		return BARRED;
	bool projects_own =
		stack_get(judging->profiles, name) && !user_defines(judging->loader, name);
	return name[0] == ':' || projects_own ? FREE : OPENING;
}

/* `workspace-write` brings the user's [sandbox_workspace_write], which may have lain unused. */
static enum standing judge_mode(const struct judging *judging, const char *mode)
{
	const struct loader *loader = judging->loader;
	const char *name = profile_for_mode(mode);
	struct selection chosen = selection_of_layers(loader->user_layers);
	bool in_use =
		!chosen.name || (chosen.legacy && strcmp(chosen.name, PROFILE_READ_ONLY) != 0);
	value_list settings =
		stack_descend(loader->arena, loader->user_layers, "sandbox_workspace_write");
	const struct value *roots = stack_get(settings, "writable_roots");
	bool wider = value_is(stack_get(settings, "network_access"), "true") ||
		     (roots && roots->children.count);
	if (strcmp(name, PROFILE_WORKSPACE) == 0 && wider && !in_use)
		return OPENING;
	return judge_profile_name(judging, name);
}

static bool is_assignment(const struct trail *trail)
{
	return is_at(trail->parent, "set", 2);
}

static bool configures_reviewer(const struct trail *trail)
{
	const struct trail *table = trail->parent;
	return table && (is_at(table, "auto_review", 1) ||
			 (is_at(table, "reviewer", 2) && is_at(table->parent, "ultari", 1)));
}

static enum standing judge_by_schema(const struct setting *setting, const struct value *users)
{
	const struct schema *schema = setting->schema;
	if (!schema->opens ||
	    (schema->opens[0] != '*' && !text_is_among(setting->value->text, schema->opens)))
		return FREE;
	return !schema->over || (users && text_is_among(users->text, schema->over)) ? OPENING
										    : FREE;
}

static enum standing judge(struct judging *judging, const struct setting *setting)
{
	struct loader *loader = judging->loader;
	const struct value *value = setting->value;
	const struct trail *trail = &setting->trail;
	const struct value *users =
		setting->users.count ? setting->users.items[setting->users.count - 1] : NULL;
	if (*value->text && configures_reviewer(trail))
		return BARRED;
	if (value->type != VALUE_STRING)
		return *value->text && value_is(users, value->text)
			       ? FREE
			       : judge_by_schema(setting, users);

	if (is_at(trail, "sandbox_mode", 1))
		return judge_mode(judging, value->text);
	if (is_at(trail, "default_permissions", 1)) {
		const char *chosen = selection_of_layers(loader->user_layers).name;
		enum standing standing = judge_profile_name(judging, value->text);
		return standing == OPENING && chosen && value_is(value, chosen) ? FREE : standing;
	}
	if (users && !users->unaccepted && value_is(users, value->text))
		return FREE;
	if (is_assignment(trail))
		return FREE_IN_SANDBOX;
	if (is_at(trail, "approvals_reviewer", 1))
		return value_is(value, "user") ? FREE : BARRED;
	if (is_at(trail, "link_local", 2))
		return value_is(value, "allow") ? BARRED : FREE;
	if (is_at(trail->parent, "writable_roots", 2) && !*trail->key)
		return judge_writable_root(loader, value);
	if (trail->parent && is_at(trail, "extends", 3))
		return user_defines(loader, trail->parent->key)
			       ? OPENING
			       : judge_profile_name(judging, value->text);
	if (is_at(trail->parent, "filesystem", 3))
		return judge_entry(judging, trail->key, NULL, value);
	if (trail->parent && is_at(trail->parent->parent, "filesystem", 3))
		return judge_entry(judging, trail->parent->key, trail->key, value);
	return judge_by_schema(setting, users);
}

static bool was_accepted(struct loader *loader, const char *file, const char *text)
{
	/* Named from the project's top, so that the answer also holds in its linked worktrees. */
	value_list lists =
		stack_descend(loader->arena, loader->accepted,
			      trust_record_file(loader->arena, trust_subject(loader), file));
	const char *stored = trust_record_text(loader->arena, text);
	FOR_EACH(list, &lists)
		if (value_holds(*list, stored))
			return true;
	return false;
}

int project_add_opening(struct loader *loader, struct project_config *config,
			struct opening *opening)
{
	if (config->openings.count == PROJECT_MAX_OPENINGS)
		return origin_fail(
			loader->err, opening->origin,
			"a project can have %d openings and variables at most; remove some",
			PROJECT_MAX_OPENINGS);
	opening->accepted = was_accepted(loader, opening->origin.source, opening->setting);
	LIST_PUSH(loader->arena, &config->openings, *opening);
	return 0;
}

static const char *spell(struct arena *arena, const struct setting *setting)
{
	const struct value *value = setting->value;
	AUTO_BUFFER struct buffer text = { 0 };
	toml_add_trail(&text, &setting->trail);
	buffer_add(&text, *setting->trail.key ? " = " : " += ");
	if (is_assignment(&setting->trail) &&
	    secret_is_named(value->key, strlen(value->key), value->text))
		buffer_add(&text, "(not shown)");
	else
		toml_add_value(&text, value);
	return arena_strdup(arena, buffer_text(&text));
}

static bool may_apply(struct judging *judging, const struct setting *setting)
{
	struct loader *loader = judging->loader;
	enum standing standing = judge(judging, setting);
	if (standing == FREE)
		return true;

	struct opening opening = { .setting = spell(loader->arena, setting),
				   .origin = setting->value->origin,
				   .applies_in_sandbox = standing == FREE_IN_SANDBOX };
	if (standing != BARRED) {
		if (judging->result == 0)
			judging->result = project_add_opening(loader, judging->config, &opening);
		setting->value->unaccepted = !opening.accepted;
	} else {
		bool reviewer = is_at(&setting->trail, "approvals_reviewer", 1) ||
				configures_reviewer(&setting->trail);
		loader_notice(loader, reviewer ? FOR_STATUS : FOR_RUN, opening.origin,
			      arena_printf(loader->arena,
					   "%s is ignored: only your own config can set that",
					   opening.setting));
	}
	return opening.accepted || opening.applies_in_sandbox;
}

static void limit_children(struct judging *judging, const struct setting *parent, bool top)
{
	struct value *table = parent->value;
	size_t kept = 0;
	table->from_project = true;
	FOR_EACH(child, &table->children) {
		struct setting setting = {
			.value = child,
			.schema = parent->schema ? schema_child(parent->schema, child->key) : NULL,
			.trail = { top ? NULL : &parent->trail, child->key },
			.users = stack_descend(judging->loader->arena, parent->users, child->key),
		};
		if (setting.schema && !may_apply(judging, &setting))
			continue;
		size_t had = child->children.count;
		limit_children(judging, &setting, false);
		/* A list replaces the user's, so one with nothing left in it goes too. */
		if (child->type != VALUE_ARRAY || child->children.count || !had)
			table->children.items[kept++] = *child;
	}
	table->children.count = kept;
}

static bool chooses_sandbox(const struct value *layer)
{
	return selection_of_layers((value_list){ &layer, 1 }).name;
}

int project_limit(struct loader *loader, struct value *layer, value_list others,
		  struct project_config *config)
{
	FOR_EACH(item, &layer->children)
		if (text_is_among(item->key, "projects|project_root_markers|profile"))
			loader_notice(
				loader, FOR_STATUS, item->origin,
				arena_printf(loader->arena,
					     "%s is ignored: only your own config can set that",
					     item->key));

	bool chose = chooses_sandbox(layer);
	struct judging judging = { .loader = loader, .config = config };
	judging.profiles = stack_descend(loader->arena, config->layers, "permissions");
	/* A copy, because taking settings out moves their neighbours. */
	struct value own_profiles = { 0 };
	if (value_get(layer, "permissions"))
		own_profiles = *value_get(layer, "permissions");
	LIST_PUSH(loader->arena, &judging.profiles, &own_profiles);
	limit_children(
		&judging,
		&(struct setting){ .value = layer, .schema = &config_schema, .users = others },
		true);
	loader->project_choice_lost |= chose && !chooses_sandbox(layer);
	return judging.result;
}
