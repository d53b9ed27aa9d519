#include "config/restrict.h"

#include <limits.h>
#include <string.h>

#include "base/host.h"
#include "base/path.h"
#include "base/text.h"

static bool is_binding(const struct path_rule *rule)
{
	return rule->kind == RULE_OWN || rule->kind == RULE_REQUIRED;
}

/* Nothing at or below a binding rule may give more than it. */
static void bind_below(path_rule_list *rules, struct path_rule binding)
{
	size_t kept = 0;
	FOR_EACH(old, rules) {
		struct path_rule rule = *old;
		bool within = path_is_within(rule.path, binding.path);
		if (within && binding.access == ACCESS_DENY)
			continue;
		if (within && rule.access > binding.access) {
			rule = binding;
			rule.path = old->path;
		}
		rules->items[kept++] = rule;
	}
	rules->count = kept;
}

static void lower(struct draft *draft, struct path_rule rule)
{
	struct path_policy *paths = &draft->paths;
	if (is_binding(&rule))
		bind_below(&paths->rules, rule);

	const struct path_rule *outer = paths_rule_for(paths, rule.path);
	/* It now stands for this rule too. */
	if (outer)
		paths->rules.items[outer - paths->rules.items].lapses = false;
	if (!is_binding(&rule) && outer && strcmp(outer->path, rule.path) == 0)
		return;

	/* A binding deny is set even where nothing is readable, so that no grant opens it. */
	bool bars_grants = is_binding(&rule) && rule.access == ACCESS_DENY &&
			   !(outer && outer->access == ACCESS_DENY && is_binding(outer));
	if (bars_grants || (outer && outer->access > rule.access))
		paths_set(paths, draft->loader->arena, rule);
}

static void lower_aliases(struct draft *draft, struct path_rule rule)
{
	struct loader *loader = draft->loader;
	alias_list aliases = mounts_aliases(&loader->mounts, loader->arena, rule.path);
	FOR_EACH(alias, &aliases) {
		const struct path_rule *inner = paths_rule_for(&draft->paths, alias->path);
		if (inner && inner->access > rule.access && path_is_within(inner->path, rule.path))
			continue;
		struct path_rule copy = rule;
		copy.path = alias->other;
		lower(draft, copy);
	}
}

void restrict_real(struct draft *draft, struct path_rule rule)
{
	lower(draft, rule);
	lower_aliases(draft, rule);
}

/* The mount shows a folder below the glob's base, so the pattern is already partly matched. */
static int alias_inside_glob(struct draft *draft, struct path_rule rule, const struct alias *alias)
{
	const char *inside = path_after(alias->path, rule.path);
	rule.path = alias->other;
	if (glob_covers(rule.glob, inside)) {
		rule.glob = NULL;
		lower(draft, rule);
		return 0;
	}
	if (glob_same_below(rule.glob, NULL, inside))
		return 0;
	if (!glob_same_below(rule.glob, "", inside)) {
		/* No pattern says what is left of this one, so hide its last name at any depth. */
		const char *wider =
			arena_printf(draft->loader->arena, "**/%s", path_last_name(rule.key));
		int r = glob_compile(draft->loader->arena, wider, &rule.glob, draft->loader->err);
		if (r < 0)
			return origin_fail(draft->loader->err, rule.origin,
					   "\"%s\" cannot be enforced where %s is also mounted, at "
					   "%s; write it without braces",
					   rule.key, alias->path, alias->other);
	}
	paths_set(&draft->paths, draft->loader->arena, rule);
	return 0;
}

int restrict_aliases(struct draft *draft, struct path_rule rule)
{
	struct loader *loader = draft->loader;
	if (!rule.glob) {
		lower_aliases(draft, rule);
		return 0;
	}
	alias_list aliases = mounts_aliases(&loader->mounts, loader->arena, rule.path);
	FOR_EACH(alias, &aliases) {
		struct path_rule copy = rule;
		copy.path = alias->other;
		int r = 0;
		if (strcmp(alias->path, rule.path) == 0)
			paths_set(&draft->paths, loader->arena, copy);
		else
			r = alias_inside_glob(draft, rule, alias);
		if (r < 0)
			return r;
	}
	return 0;
}

void restrict_links(struct draft *draft, string_list links, struct path_rule rule)
{
	struct loader *loader = draft->loader;
	rule.glob = NULL;
	FOR_EACH(link, &links) {
		rule.path = *link;
		LIST_PUSH(loader->arena, &draft->paths.pinned_links, rule);
		alias_list aliases = mounts_aliases(&loader->mounts, loader->arena, *link);
		FOR_EACH(alias, &aliases) {
			rule.path = alias->other;
			LIST_PUSH(loader->arena, &draft->paths.pinned_links, rule);
		}
	}
}

/* Anyone can leave a link to such a path in a temp folder, and a rule on it could not be applied.
 */
static bool is_too_long(const char *path)
{
	for (const char *name = path; *name; name += 1 + strcspn(name + 1, "/"))
		if (strcspn(name + 1, "/") > NAME_MAX)
			return true;
	return strlen(path) >= PATH_MAX;
}

void restrict_resolved(struct draft *draft, struct resolved at, struct path_rule rule)
{
	restrict_links(draft, at.links, rule);
	rule.path = at.path;
	rule.absent = at.presence != PRESENT;
	if (at.links.count <= RESOLVE_MAX_LINKS && !is_too_long(at.path) &&
	    strcmp(at.path, "/dev/null") != 0)
		restrict_real(draft, rule);
}

void restrict_linked_files(struct draft *draft, struct resolved directory, const char *suffix,
			   struct path_rule rule)
{
	if (directory.presence != PRESENT)
		return;
	string_list names = host_links_in(draft->loader->arena, directory.path);
	FOR_EACH(name, &names)
		if (**name != '.' && text_ends_with(*name, suffix))
			restrict_resolved(draft,
					  resolve(&draft->loader->resolver, directory.path, *name),
					  rule);
}

static bool holds(const path_rule_list *rules, const char *path)
{
	FOR_EACH(rule, rules)
		if (strcmp(rule->path, path) == 0)
			return true;
	return false;
}

void restrict_finish(struct draft *draft)
{
	path_rule_list all = draft->paths.pinned_links;
	path_rule_list needed = { 0 };
	FOR_EACH(link, &all)
		if (paths_access(&draft->paths, link->path) == ACCESS_WRITE &&
		    !holds(&needed, link->path))
			LIST_PUSH(draft->loader->arena, &needed, *link);
	draft->paths.pinned_links = needed;
}
