/* The names through which the host would later run a program. They can be read, not written. */
#include <string.h>

#include "base/cleanup.h"
#include "base/native_path.h"
#include "base/text.h"
#include "config/git_grant.h"
#include "config/limits.h"
#include "config/restrict.h"

static const char protected_names[][sizeof(".mcp.json")] = {
	".agents", ".aws", ".claude",   ".codex",    ".cursor",
	".gemini", ".git", ".mcp.json", ".opencode", ".ultari",
};

struct survey {
	struct draft *draft;
	struct loader *loader;
	string_list hook_paths; /* every core.hooksPath so far, whatever its condition */
	bool user_config_read;
	bool git_granted;
	bool in_workspace; /* the repository in hand is one that the git grant is for */
	size_t included_files, submodules;
	size_t submodule_hooks; /* paths that only a submodule's settings or links protect */
};

static struct path_rule protected_rule(const char *key)
{
	return (struct path_rule){ .access = ACCESS_READ, .kind = RULE_PROTECTED, .key = key };
}

static struct resolved protect(struct survey *survey, const char *folder, const char *name,
			       const char *key)
{
	struct resolved at = resolve(&survey->loader->resolver, folder, name);
	if (at.presence != IMPOSSIBLE || at.links.count)
		restrict_resolved(survey->draft, at, protected_rule(key));
	return at;
}

/* Git runs or obeys what is there, so the git grant must not open it either. */
static struct resolved protect_named(struct survey *survey, const char *folder, const char *name,
				     const char *key)
{
	struct resolved at = protect(survey, folder, name, key);
	LIST_PUSH(survey->loader->arena, &survey->draft->paths.git.kept, at.path);
	return at;
}

static bool setting_is(const struct git_setting *setting, const char *sections, const char *key)
{
	return strcmp(setting->key, key) == 0 && text_is_among(setting->section, sections) &&
	       *setting->value && strlen(setting->value) <= CONFIG_MAX_PATH;
}

static const char *expand_home(const struct loader *loader, const char *path)
{
	if (!loader->places.home || strncmp(path, "~/", 2) != 0)
		return path;
	return path_join(loader->arena, loader->places.home, path + 2);
}

static int read_git_config(struct survey *survey, const char *path)
{
	struct loader *loader = survey->loader;
	git_setting_list settings = { 0 };
	int r = git_config_read(loader, path, &settings);
	for (size_t i = 0; r == 0 && i < settings.count; i++) {
		const struct git_setting *setting = &settings.items[i];
		const char *value = expand_home(loader, setting->value);
		if (setting_is(setting, "core", "hookspath"))
			LIST_PUSH(loader->arena, &survey->hook_paths, value);
		if (!setting_is(setting, "include|includeif", "path"))
			continue;
		if (++survey->included_files > GIT_MAX_INCLUDED_FILES)
			return error_fail(loader->err,
					  "%s: git's settings include more than %d files; look for "
					  "a loop",
					  path, GIT_MAX_INCLUDED_FILES);
		const char *included =
			path_join(loader->arena, path_parent(loader->arena, path), value);
		struct resolved at =
			protect_named(survey, ON_WINDOWS ? path_parent(loader->arena, path) : "/",
				      included, "git's include.path");
		included = ON_WINDOWS ? at.path : included;
		r = read_git_config(survey, included);
	}
	return r;
}

/* Such a file may be a link into the workspace. */
static int protect_git_config(struct survey *survey, const char *folder, const char *name)
{
	if (!folder)
		return 0;
	const char *path = path_join(survey->loader->arena, folder, name);
	struct resolved at = loader_resolve(survey->loader, path);
	if (at.links.count)
		restrict_resolved(survey->draft, at, protected_rule(path));
	return at.presence == PRESENT ? read_git_config(survey, ON_WINDOWS ? at.path : path) : 0;
}

static int read_user_git_config(struct survey *survey)
{
	if (survey->user_config_read)
		return 0;
	survey->user_config_read = true;
	const struct places *places = &survey->loader->places;
	const char *chosen = loader_variable(survey->loader, "GIT_CONFIG_GLOBAL");
	int r = protect_git_config(survey, "/etc", "gitconfig");
	if (r == 0)
		r = protect_git_config(survey, places->config_home, "git/config");
	if (r == 0)
		r = protect_git_config(survey, places->home, ".gitconfig");
	/* Git for Windows prefers %HOME%. */
	if (r == 0 && ON_WINDOWS)
		r = protect_git_config(survey, loader_path_variable(survey->loader, "HOME"),
				       ".gitconfig");
	return r < 0 || !chosen ? r : protect_git_config(survey, "/", chosen);
}

static int protect_hooks(struct survey *survey, const char *tree, const struct git_folders *git)
{
	struct resolved hooks = resolve(&survey->loader->resolver, git->common.path, "hooks");
	if (hooks.links.count)
		restrict_resolved(survey->draft, hooks, protected_rule(".git/hooks"));
	restrict_linked_files(survey->draft, hooks, "", protected_rule(".git/hooks"));

	int r = read_user_git_config(survey);
	size_t users_own = survey->hook_paths.count;
	survey->included_files = 0;
	if (r == 0)
		r = protect_git_config(survey, git->common.path, "config");
	if (r == 0)
		r = protect_git_config(survey, git->own.path, "config.worktree");
	FOR_EACH(path, &survey->hook_paths)
		restrict_linked_files(survey->draft,
				      protect_named(survey, tree, *path, "core.hooksPath"), "",
				      protected_rule("core.hooksPath"));
	survey->hook_paths.count = users_own;
	return r;
}

static int protect_repository(struct survey *survey, const char *tree, bool is_submodule);

static int protect_submodules(struct survey *survey, const char *tree, bool git_is_writable,
			      bool vetted)
{
	struct loader *loader = survey->loader;
	const char *file = path_join(loader->arena, tree, ".gitmodules");
	git_setting_list settings = { 0 };
	int r = git_config_read(loader, file, &settings);
	for (size_t i = 0; r == 0 && i < settings.count; i++) {
		if (!setting_is(&settings.items[i], "submodule", "path"))
			continue;
		if (++survey->submodules > GIT_MAX_SUBMODULES)
			return error_fail(loader->err,
					  "%s: more than %d submodules; work inside one", file,
					  GIT_MAX_SUBMODULES);
		struct resolved module = resolve(&loader->resolver, tree, settings.items[i].value);
		if (!path_is_below(module.path, tree))
			continue;
		restrict_links(survey->draft, module.links, protected_rule(GIT_SUBMODULE_RULE));
		protect(survey, module.path, ".git", GIT_SUBMODULE_RULE);
		size_t own_hooks = survey->submodule_hooks;
		r = protect_repository(survey, module.path, true);
		/*
		 * Else a command could drop the entry, and so the protection in the next run. Under
		 * the git grant that loses only hooks in the tree, for the broker also goes by the
		 * index.
		 */
		if (!git_is_writable && (!vetted || survey->submodule_hooks > own_hooks))
			protect(survey, tree, ".gitmodules", ".gitmodules");
	}
	return r;
}

static int protect_repository(struct survey *survey, const char *tree, bool is_submodule)
{
	struct git_folders git;
	if (!git_find_folders(survey->loader, tree, &git))
		return 0;
	bool opened = survey->in_workspace &&
		      (is_submodule ? git_grant_add_submodule
				    : git_grant_add_repository)(survey->draft, tree, &git);
	restrict_resolved(survey->draft, git.own, protected_rule(".git"));
	restrict_resolved(survey->draft, git.common, protected_rule(".git"));
	const struct path_policy *paths = &survey->draft->paths;
	size_t rules = paths->rules.count;
	int r = protect_hooks(survey, tree, &git);
	survey->submodule_hooks += is_submodule ? paths->rules.count - rules : 0;
	bool writable = paths_access(paths, git.own.path) == ACCESS_WRITE;
	return r < 0 ? r
		     : protect_submodules(survey, tree, writable, opened && survey->git_granted);
}

/* The folder and its files may be links, and an entry may have opened the folder around it. */
static void protect_rules(struct survey *survey, const char *folder)
{
	const char *rules = path_join(survey->loader->arena, folder, "rules");
	restrict_linked_files(survey->draft, protect(survey, "/", rules, rules), ".rules",
			      protected_rule(rules));
}

static int protect_root(struct survey *survey, const char *root, bool only_existing)
{
	for (size_t i = 0; i < COUNT_OF(protected_names); i++) {
		const char *name = protected_names[i];
		struct resolved at = resolve(&survey->loader->resolver, root, name);
		if (at.presence == PRESENT || at.links.count ||
		    (at.presence == ABSENT && !only_existing))
			restrict_resolved(survey->draft, at, protected_rule(name));
		if (!only_existing && text_is_among(name, ".codex|.ultari"))
			protect_rules(survey, at.path);
	}
	int r = protect_repository(survey, root, false);
	if (only_existing && !survey->in_workspace)
		FOR_EACH(rule, &survey->draft->paths.rules)
			rule->lapses |= rule->kind == RULE_PROTECTED &&
					path_is_below(rule->path, root) &&
					strcmp(path_after(rule->path, root), rule->key) == 0;
	return r;
}

static void add_once(struct arena *arena, string_list *list, const char *path)
{
	if (path && !text_is_listed(path, list))
		LIST_PUSH(arena, list, path);
}

static bool is_temp_folder(struct loader *loader, const char *path)
{
	const char *tmpdir = loader->places.tmpdir;
	return strcmp(path, loader_resolve(loader, "/tmp").path) == 0 ||
	       (tmpdir && strcmp(path, loader_resolve(loader, tmpdir).path) == 0);
}

/* The repository in hand may be a command's own, made to shed an outer one's hooks. */
static int protect_outer_hooks(struct survey *survey)
{
	struct loader *loader = survey->loader;
	FOR_EACH(outer, &loader->outer_repositories) {
		struct git_folders git;
		bool found =
			!is_temp_folder(loader, *outer) && git_find_folders(loader, *outer, &git);
		int r = found ? protect_hooks(survey, *outer, &git) : 0;
		if (r < 0)
			return r;
	}
	return 0;
}

static bool is_inside_git_folder(const char *path)
{
	return strcmp(path_last_name(path), ".git") == 0 || strstr(path, "/.git/");
}

/* Their names are random, and made at any time, so only a glob can keep a command from them. */
static int hide_agent_temp_files(struct draft *draft)
{
	struct loader *loader = draft->loader;
	const struct config_options *options = loader->options;
	if (!options->agent_temp)
		return 0;
	struct path_rule rule = { .path = loader_resolve(loader, options->agent_temp).path,
				  .kind = RULE_PROTECTED,
				  .key = options->agent_temp_glob };
	if (paths_access(&draft->paths, rule.path) != ACCESS_WRITE)
		return 0;
	/* Where there is no broker, a glob that the user never wrote must not stop commands. */
	loader->policy->globs_at_start |= !draft->paths.globs.count;
	int r = glob_compile(loader->arena, rule.key, &rule.glob, loader->err);
	if (r == 0)
		paths_set(&draft->paths, loader->arena, rule);
	return r < 0 ? r : restrict_aliases(draft, rule);
}

int restrict_protected(struct draft *draft, const string_list *workspaces)
{
	struct loader *loader = draft->loader;
	string_list roots = { 0 };
	FOR_EACH(rule, &draft->paths.rules)
		if (rule->access == ACCESS_WRITE && rule->kind != RULE_SYSTEM &&
		    !is_inside_git_folder(rule->path))
			LIST_PUSH(loader->arena, &roots, rule->path);
	bool git_granted = false;
	FOR_EACH(grant, &loader->policy->grants)
		git_granted |= grant->kind == GRANT_GIT;
	if (!roots.count && !git_granted) {
		/* Nothing needs protecting, but a denial should name the grant. */
		struct git_folders git;
		if (loader->repository && git_find_folders(loader, loader->repository, &git))
			git_grant_add_repository(draft, loader->repository, &git);
		return 0;
	}
	if (!loader->repository)
		git_grant_add_absent(draft, loader->policy->cwd);
	/* These may be writable through a wider root, and their hooks may lie in a narrower one. */
	FOR_EACH(workspace, workspaces)
		add_once(loader->arena, &roots, *workspace);
	add_once(loader->arena, &roots, loader->repository);
	add_once(loader->arena, &roots, loader->policy->project_root);

	struct survey survey = { .draft = draft, .loader = loader, .git_granted = git_granted };
	FOR_EACH(root, &roots) {
		bool temporary =
			!text_is_listed(*root, workspaces) && is_temp_folder(loader, *root);
		survey.in_workspace =
			text_is_listed(*root, workspaces) ||
			(loader->repository && strcmp(*root, loader->repository) == 0);
		const char *closed = loader->resolver.closed;
		int failure = protect_root(&survey, *root, temporary);
		/* Anyone can leave a bad file in a temp folder; that must not stop every command.
		 */
		if (temporary)
			loader->resolver.closed = closed;
		else if (failure < 0)
			return failure;
	}
	int r = protect_outer_hooks(&survey);
	if (r < 0)
		return r;
	FOR_EACH(layer, &loader->layers)
		if ((*layer)->from_project)
			protect(&survey, "/", (*layer)->origin.source, (*layer)->origin.source);
	FOR_EACH(path, &loader->options->protected_paths)
		protect(&survey, "/", *path, *path);
	FOR_EACH(folder, &loader->rule_folders)
		protect_rules(&survey, *folder);
	draft->paths.git.granted = git_granted;
	return hide_agent_temp_files(draft);
}
