#include "config/profile.h"

#include <string.h>

#include "base/path.h"
#include "base/text.h"
#include "config/limits.h"
#include "config/schema.h"
#include "config/spelling.h"

#define BUILT_IN_PROFILES PROFILE_READ_ONLY "|" PROFILE_WORKSPACE "|" PROFILE_FULL_ACCESS

/* The setting that chose the profile. A record of trust is none: no one edits it. */
static struct origin built_in_origin(const struct loader *loader, struct selection selection)
{
	if (loader->trust_record && texts_are_equal(selection.origin.source, loader->trust_record))
		return flag_origin(arena_printf(loader->arena, "profile %s", selection.name));
	return selection.origin;
}

static void add_built_in(struct loader *loader, struct profile *profile, const char *key,
			 enum anchor anchor, enum access access)
{
	LIST_PUSH(loader->arena, &profile->entries,
		  (struct entry){ .key = key,
				  .sub_key = "",
				  .anchor = anchor,
				  .path = "",
				  .access = access,
				  .origin = built_in_origin(loader, profile->selection),
				  .built_in = true });
}

static int add_writable_root(struct loader *loader, struct profile *profile,
			     const struct value *root)
{
	const char *base = root->origin.line ? path_parent(loader->arena, root->origin.source)
					     : loader->policy->cwd;
	struct entry entry = { .key = root->text,
			       .sub_key = "",
			       .anchor = ANCHOR_ROOT,
			       .access = ACCESS_WRITE,
			       .origin = root->origin,
			       .from_project = root->from_project };
	if (profile->entries.count >= PROFILE_MAX_ENTRIES)
		return origin_fail(loader->err, root->origin,
				   "a profile can have %d paths at most; name a folder above them",
				   PROFILE_MAX_ENTRIES);
	int r = loader_expand(loader, base, root->text, root->origin, &entry.path);
	if (r == 0)
		LIST_PUSH(loader->arena, &profile->entries, entry);
	return r;
}

/* `settings` is the stack of [sandbox_workspace_write], where that applies. */
static int add_workspace(struct loader *loader, struct profile *profile, value_list settings)
{
	add_built_in(loader, profile, ":workspace_roots", ANCHOR_WORKSPACE, ACCESS_WRITE);
	if (!value_is(stack_get(settings, "exclude_tmpdir_env_var"), "true"))
		add_built_in(loader, profile, ":tmpdir", ANCHOR_TMPDIR, ACCESS_WRITE);
	if (!value_is(stack_get(settings, "exclude_slash_tmp"), "true"))
		add_built_in(loader, profile, ":slash_tmp", ANCHOR_SLASH_TMP, ACCESS_WRITE);
	profile->network_enabled = stack_get(settings, "network_access");

	const struct value *roots = stack_get(settings, "writable_roots");
	int r = 0;
	for (size_t i = 0; roots && r == 0 && i < roots->children.count; i++)
		r = add_writable_root(loader, profile, &roots->children.items[i]);
	return r;
}

static int start_from_built_in(struct loader *loader, value_list layers, struct profile *profile,
			       const char *name)
{
	if (strcmp(name, PROFILE_FULL_ACCESS) == 0) {
		profile->unsandboxed = true;
		return 0;
	}
	add_built_in(loader, profile, ":root", ANCHOR_ROOT, ACCESS_READ);
	if (strcmp(name, PROFILE_WORKSPACE) != 0)
		return 0;
	value_list settings = { 0 };
	if (profile->selection.legacy)
		settings = stack_descend(loader->arena, layers, "sandbox_workspace_write");
	return add_workspace(loader, profile, settings);
}

static int undefined(struct loader *loader, value_list definitions, const char *name,
		     struct origin origin)
{
	struct spelling spelling = { .word = name };
	spelling_offer(&spelling, BUILT_IN_PROFILES);
	value_list defined = stack_items(loader->arena, definitions);
	FOR_EACH(profile, &defined)
		spelling_offer(&spelling, (*profile)->key);
	return origin_fail(loader->err, origin,
			   "there is no permission profile \"%.200s\"; did you mean \"%.*s\"?",
			   name, spelling.length, spelling.nearest);
}

static int check_definition(const struct value *table, struct error *err)
{
	if (table->key[0] == ':')
		return origin_fail(err, table->origin,
				   "a profile's name cannot begin with \":\"; choose another, and "
				   "set extends = \"%.200s\"",
				   table->key);
	const struct trail top = { NULL, "permissions" };
	return schema_check(&profile_schema, table, &(struct trail){ &top, table->key }, err);
}

struct lineage {
	const char *built_in; /* the eldest, or NULL */
	string_list names;
	value_list tables; /* a stack: the eldest's first */
};

static int add_ancestor(struct loader *loader, struct lineage *lineage, value_list tables,
			struct origin origin)
{
	const char *name = tables.items[0]->key;
	if (text_is_listed(name, &lineage->names))
		return origin_fail(loader->err, origin,
				   "profile \"%.200s\" extends itself; end the chain with "
				   "\":read-only\" or \":workspace\"",
				   name);
	if (lineage->names.count > PROFILE_MAX_ANCESTORS)
		return origin_fail(loader->err, origin, "a profile can have %d ancestors at most",
				   PROFILE_MAX_ANCESTORS);
	FOR_EACH(table, &tables) {
		int r = check_definition(*table, loader->err);
		if (r < 0)
			return r;
	}
	LIST_PUSH(loader->arena, &lineage->names, name);
	stack_append(loader->arena, &tables, lineage->tables);
	lineage->tables = tables;
	return 0;
}

static int follow_extends(struct loader *loader, value_list definitions, struct selection at,
			  bool partial, struct lineage *lineage)
{
	for (;;) {
		value_list tables = stack_descend(loader->arena, definitions, at.name);
		if (!tables.count)
			break;
		const struct value *parent = stack_get(tables, "extends");
		int r = add_ancestor(loader, lineage, tables, at.origin);
		if (r < 0 || !parent)
			return r;
		at = (struct selection){ profile_canonical_name(parent->text), parent->origin,
					 false };
	}
	if (!text_is_among(at.name, BUILT_IN_PROFILES))
		return partial ? 0 : undefined(loader, definitions, at.name, at.origin);
	if (lineage->names.count && strcmp(at.name, PROFILE_FULL_ACCESS) == 0)
		return origin_fail(loader->err, at.origin,
				   "a profile cannot extend full access; extend \":workspace\" and "
				   "name what else it needs");
	lineage->built_in = at.name;
	return 0;
}

static int apply_tables(struct loader *loader, struct profile *profile, value_list tables)
{
	struct arena *arena = loader->arena;
	value_list filesystems = stack_descend(arena, tables, "filesystem");
	FOR_EACH(table, &filesystems) {
		int r = entries_add_table(arena, &profile->entries, *table, loader->err);
		if (r < 0)
			return r;
	}
	value_list roots = stack_items(arena, stack_descend(arena, tables, "workspace_roots"));
	FOR_EACH(root, &roots)
		if (value_is(*root, "true"))
			LIST_PUSH(arena, &profile->roots, *root);
	if (profile->roots.count > PROFILE_MAX_ROOTS)
		return origin_fail(loader->err, profile->roots.items[PROFILE_MAX_ROOTS]->origin,
				   "a profile can have %d workspace roots at most; name a folder "
				   "above them",
				   PROFILE_MAX_ROOTS);

	const struct value *description = stack_get(tables, "description");
	profile->description = description ? description->text : NULL;
	profile->network = stack_descend(arena, tables, "network");
	profile->network_enabled = stack_get(profile->network, "enabled");
	return 0;
}

int profile_resolve(struct loader *loader, value_list layers, struct selection selection,
		    bool partial, struct profile *ret)
{
	struct profile profile = { .selection = selection };
	struct lineage lineage = { 0 };
	value_list definitions = stack_descend(loader->arena, layers, "permissions");
	int r = follow_extends(loader, definitions, selection, partial, &lineage);
	if (r == 0 && lineage.built_in)
		r = start_from_built_in(loader, layers, &profile, lineage.built_in);
	if (r == 0 && lineage.tables.count)
		r = apply_tables(loader, &profile, lineage.tables);
	if (r == 0)
		*ret = profile;
	return r;
}

static void report_mistake(struct loader *loader, const struct value *table)
{
	AUTO_ARENA struct arena scratch = { 0 };
	struct error mistake;
	entry_list entries = { 0 };
	const struct value *filesystem = value_get(table, "filesystem");
	if (check_definition(table, &mistake) < 0 ||
	    (filesystem && entries_add_table(&scratch, &entries, filesystem, &mistake) < 0))
		loader_notice(loader, FOR_STATUS, (struct origin){ 0 },
			      arena_printf(loader->arena, "%s (profile \"%s\" is not in use)",
					   mistake.message, table->key));
}

void profiles_report_mistakes(struct loader *loader)
{
	value_list definitions = stack_descend(loader->arena, loader->layers, "permissions");
	FOR_EACH(profiles, &definitions)
		FOR_EACH(table, &(*profiles)->children)
			if (strcmp(table->key, loader->policy->profile) != 0)
				report_mistake(loader, table);
}
