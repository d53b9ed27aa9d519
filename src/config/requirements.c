#include "config/requirements.h"

#include <string.h>

#include "base/cleanup.h"
#include "base/glob.h"
#include "base/host.h"
#include "base/path.h"
#include "config/rules.h"
#include "config/schema.h"

static const char *const mode_names[] = { "read-only", "workspace-write", "danger-full-access" };

static int add_allowed(struct loader *loader, value_list *lists, const struct value *list)
{
	if (list && !list->children.count)
		return origin_fail(loader->err, list->origin,
				   "%s is empty; list what is allowed, or remove it", list->key);
	if (list)
		LIST_PUSH(loader->arena, lists, list);
	return 0;
}

static bool names_this_host(struct loader *loader, const struct value *patterns)
{
	const char *name = host_name(loader->arena);
	FOR_EACH(pattern, &patterns->children)
		if (wildcard_matches(pattern->text, name, strlen(name)))
			return true;
	return false;
}

static int read_modes(struct loader *loader, struct requirements *requirements,
		      const struct value *file)
{
	const struct value *allowed = value_get(file, "allowed_sandbox_modes");
	const struct value *remotes = value_get(file, "remote_sandbox_config");
	/* Backwards, so that the first match wins and every item is checked. */
	for (size_t i = remotes ? remotes->children.count : 0; i-- > 0;) {
		const struct value *remote = &remotes->children.items[i];
		const struct value *patterns = value_get(remote, "hostname_patterns");
		const struct value *modes = value_get(remote, "allowed_sandbox_modes");
		if (!patterns || !modes)
			return origin_fail(loader->err, remote->origin,
					   "remote_sandbox_config needs both hostname_patterns and "
					   "allowed_sandbox_modes");
		if (names_this_host(loader, patterns))
			allowed = modes;
	}
	if (allowed && !value_holds(allowed, mode_names[MODE_READ_ONLY]))
		return origin_fail(loader->err, allowed->origin,
				   "allowed_sandbox_modes must include \"read-only\"");
	for (size_t mode = 0; allowed && mode < MODE_COUNT; mode++)
		if (!value_holds(allowed, mode_names[mode]))
			requirements->mode_bar[mode] = allowed;
	return 0;
}

static int read_profile_list(struct loader *loader, struct requirements *requirements,
			     const struct value *file)
{
	const struct value *allowed = value_get(file, "allowed_permission_profiles");
	const struct value *named = value_get(file, "default_permissions");
	if (!allowed)
		return named ? origin_fail(loader->err, named->origin,
					   "default_permissions needs an "
					   "[allowed_permission_profiles] table here")
			     : 0;

	const char *name = named ? profile_canonical_name(named->text) : PROFILE_WORKSPACE;
	if (!value_is(value_get(allowed, named ? named->text : name), "true") ||
	    (!named && !value_is(value_get(allowed, PROFILE_READ_ONLY), "true")))
		return origin_fail(loader->err, (named ? named : allowed)->origin,
				   "set default_permissions, above the first table, to one of "
				   "[allowed_permission_profiles]");
	LIST_PUSH(loader->arena, &requirements->profile_lists, allowed);
	if (!requirements->default_profile.name || !requirements_bar_profile(requirements, name))
		requirements->default_profile =
			(struct selection){ name, (named ? named : allowed)->origin, false };
	return 0;
}

/* Anyone can set HOME, so the administrator's "~" is also the account's own folder. */
static void deny_in_account_home(struct loader *loader, entry_list *denied)
{
	const char *home = NULL;
	for (size_t i = 0, count = denied->count; i < count; i++) {
		struct entry entry = denied->items[i];
		if (entry.anchor != ANCHOR_HOME)
			continue;
		home = home ? home : host_account_home(loader->arena);
		if (!home || !home[1] ||
		    (loader->places.home && strcmp(home, loader->places.home) == 0))
			return;
		entry.anchor = ANCHOR_ROOT;
		entry.path = path_join(loader->arena, home, entry.path);
		LIST_PUSH(loader->arena, denied, entry);
	}
}

static int read_permissions(struct loader *loader, struct requirements *requirements,
			    const struct value *permissions)
{
	value_list users = stack_descend(loader->arena, loader->layers, "permissions");
	FOR_EACH(profile, &permissions->children) {
		const struct value *twin = stack_get(users, profile->key);
		if (twin)
			return origin_fail(loader->err, twin->origin,
					   "the administrator defines profile \"%s\" (%s); give "
					   "this one another name",
					   twin->key, origin_name(loader->arena, profile->origin));
	}
	const struct value *paths = value_get(value_get(permissions, "filesystem"), "deny_read");
	for (size_t i = 0; paths && i < paths->children.count; i++) {
		const struct value *path = &paths->children.items[i];
		const struct value deny = { .text = "deny", .origin = path->origin };
		struct entry entry;
		int r = entry_parse(loader->arena, path->text, NULL, &deny, &entry, loader->err);
		if (r < 0)
			return r;
		LIST_PUSH(loader->arena, &requirements->denied, entry);
	}
	return 0;
}

static void read_network(struct arena *arena, struct requirements *requirements,
			 const struct value *file)
{
	const struct value *tables[] = {
		value_get(file, "network_proxy"),
		value_get(file, "experimental_network"),
		value_get(value_get(file, "permissions"), "network"),
		value_get(value_get(file, "features"), "network_proxy"),
	};
	for (size_t i = 0; i < COUNT_OF(tables); i++)
		if (tables[i])
			LIST_PUSH(arena, &requirements->network, tables[i]);
}

/* A line added at the end lands in the last table, which may be one that we pass over. */
static int refuse_strays(const struct value *table, const char *top, struct error *err)
{
	FOR_EACH(item, &table->children) {
		if (!top && strcmp(item->key, "remote_sandbox_config") == 0)
			continue;
		if (top && text_is_among(item->key, REQUIREMENT_LISTS
					 "|default_permissions|allow_login_shell"))
			return origin_fail(
				err, item->origin,
				"%s has no effect inside [%.200s]; move it up, above the "
				"first [table] of the file",
				item->key, top);
		if (strcmp(item->key, "deny_read") == 0 &&
		    !(top && strcmp(top, "permissions") == 0))
			return origin_fail(err, item->origin,
					   "deny_read has no effect here; move it into "
					   "[permissions.filesystem]");
		int r = refuse_strays(item, top ? top : item->key, err);
		if (r < 0)
			return r;
	}
	return 0;
}

static int read_file(struct loader *loader, struct requirements *requirements,
		     const char *directory)
{
	struct value *file;
	int r = loader_read(loader, path_join(loader->arena, directory, "requirements.toml"), NULL,
			    &file);
	if (r == 0 && file)
		r = refuse_strays(file, NULL, loader->err);
	if (r == 0 && file)
		r = schema_check(&requirements_schema, file, NULL, loader->err);
	if (r < 0 || !file)
		return r;
	LIST_PUSH(loader->arena, &requirements->files, file);
	FOR_EACH(item, &file->children)
		if (!schema_child(&requirements_schema, item->key))
			loader_notice(loader, FOR_STATUS, item->origin,
				      arena_printf(loader->arena,
						   "%s is not a requirement on commands",
						   item->key));

	read_network(loader->arena, requirements, file);
	const struct value *login_shell = value_get(file, "allow_login_shell");
	if (login_shell && !value_is(requirements->login_shell, "false"))
		requirements->login_shell = login_shell;

	const struct value *permissions = value_get(file, "permissions");
	r = permissions ? read_permissions(loader, requirements, permissions) : 0;
	if (r == 0)
		r = add_allowed(loader, &requirements->approvals,
				value_get(file, "allowed_approval_policies"));
	if (r == 0)
		r = add_allowed(loader, &requirements->reviewers,
				value_get(file, "allowed_approvals_reviewers"));
	if (r == 0)
		r = read_modes(loader, requirements, file);
	if (r == 0)
		r = read_profile_list(loader, requirements, file);
	return r < 0 ? r : rules_load_required(loader, file);
}

static const struct value *holding_only(struct arena *arena, enum value_type type,
					const struct value *setting, struct value item)
{
	struct value *holder = arena_alloc(arena, sizeof(*holder));
	*holder =
		(struct value){ type, .key = setting->key, .text = "", .origin = setting->origin };
	LIST_PUSH(arena, &holder->children, item);
	return holder;
}

static void pin(struct arena *arena, value_list *lists, const struct value *setting)
{
	if (setting)
		LIST_PUSH(arena, lists, holding_only(arena, VALUE_ARRAY, setting, *setting));
}

/* The sandbox, approval policy and reviewer of managed_config.toml are also limits. */
static void read_managed(struct loader *loader, struct requirements *requirements)
{
	struct arena *arena = loader->arena;
	pin(arena, &requirements->approvals, value_get(loader->managed, "approval_policy"));
	pin(arena, &requirements->reviewers, value_get(loader->managed, "approvals_reviewer"));

	struct selection chosen = selection_of_layers((value_list){ &loader->managed, 1 });
	if (!chosen.name || strcmp(chosen.name, PROFILE_FULL_ACCESS) == 0)
		return;
	const struct value *setting =
		value_get(loader->managed, chosen.legacy ? "sandbox_mode" : "default_permissions");
	if (chosen.name[0] == ':') {
		requirements->mode_bar[MODE_FULL_ACCESS] = setting;
		if (strcmp(chosen.name, PROFILE_READ_ONLY) == 0)
			requirements->mode_bar[MODE_WORKSPACE_WRITE] = setting;
		return;
	}
	const struct value allowed = { VALUE_BOOLEAN, .key = chosen.name, .text = "true" };
	LIST_PUSH(arena, &requirements->profile_lists,
		  holding_only(arena, VALUE_TABLE, setting, allowed));
	requirements->default_profile = chosen;
}

int requirements_load(struct loader *loader, struct requirements *ret)
{
	*ret = (struct requirements){ 0 };
	int r = read_file(loader, ret, loader->places.system_codex);
	if (r == 0)
		r = read_file(loader, ret, loader->places.system_own);
	if (r == 0 && loader->managed)
		read_managed(loader, ret);
	deny_in_account_home(loader, &ret->denied);
	return r;
}

const struct value *requirements_bar_profile(const struct requirements *requirements,
					     const char *name)
{
	FOR_EACH(allowed, &requirements->profile_lists)
		if (!value_is(value_get(*allowed, name), "true"))
			return *allowed;
	return NULL;
}

static bool allows_only_read_only(const struct value *allowed)
{
	FOR_EACH(profile, &allowed->children)
		if (value_is(profile, "true") && strcmp(profile->key, PROFILE_READ_ONLY) != 0)
			return false;
	return true;
}

const struct value *requirements_bar_writing(const struct requirements *requirements)
{
	FOR_EACH(allowed, &requirements->profile_lists)
		if (allows_only_read_only(*allowed))
			return *allowed;
	return requirements->mode_bar[MODE_WORKSPACE_WRITE];
}
