#include "agents/fence.h"

#include <string.h>

#include "agents/install.h"
#include "agents/notes.h"
#include "agents/route.h"
#include "agents/system.h"
#include "base/cleanup.h"
#include "base/environment.h"
#include "base/path.h"
#include "base/private_file.h"
#include "base/realpath.h"
#include "config/value.h"

struct building {
	const struct site *site;
	struct arena *arena;
	struct fence *fence;
	struct error *err;
};

static void set(struct building *work, const char *name, const char *value)
{
	LIST_PUSH(work->arena, &work->fence->variables,
		  (struct env_entry){ .name = name, .value = value });
}

static void let_write(struct building *work, const char *path)
{
	LIST_PUSH(work->arena, &work->fence->grants, arena_printf(work->arena, "write:%s", path));
}

static int open_folder(struct building *work, const char *path)
{
	int r = private_folder_make(path);
	let_write(work, path);
	return r < 0 ? error_set(work->err, r, "cannot make %s", path) : 0;
}

static string_list files_in(struct building *work, const char *folder, const char *names)
{
	string_list paths = { 0 };
	site_add_each(work->site, arena_printf(work->arena, "%s/", folder), names, &paths);
	return paths;
}

static void protect(struct building *work, const char *folder, const char *names)
{
	site_add_each(work->site, arena_printf(work->arena, "%s/", folder), names,
		      &work->fence->protected_paths);
}

static int put_file(struct building *work, const struct own_file *file)
{
	const char *old = NULL;
	(void)agent_file_read(file->path, work->arena, &old, work->err);
	int r = old && strcmp(old, file->text) == 0
			? 0
			: system_replace_file(file->path, file->text, file->executable);
	return r < 0 ? error_set(work->err, r, "cannot write %s", file->path) : 0;
}

static bool is_installed(const struct site *site)
{
	struct sandbox_check check;
	return installation_check(site, NULL, &check) && check.ok;
}

/*
 * Codex must write at the top of its home, where no sandbox may. So it gets a home of its own, with
 * links to the user's settings and login.
 */
static int prepare_codex(struct building *work)
{
	const struct site *site = work->site;
	const char *home = path_join(work->arena, site->folder, "fenced");
	const char *shared = "config.toml|rules|AGENTS.md|prompts|auth.json|.credentials.json";
	int r = open_folder(work, home);
	string_list links = files_in(work, home, shared);
	FOR_EACH(link, &links) {
		int made = system_make_link(*link,
					    path_join(work->arena, "..", path_last_name(*link)));
		if (r == 0 && made < 0 && made != -EEXIST)
			r = error_set(work->err, made, "cannot make the link %s", *link);
	}
	protect(work, home, shared);
	protect(work, home, "environments.toml|hooks.json|.env");
	set(work, "CODEX_HOME", home);
	LIST_PUSH(work->arena, &work->fence->argv, "--sandbox=danger-full-access");

	AUTO_BUFFER struct buffer text = { 0 };
	const char *line = "export CODEX_HOME=\"$1\"; eval \"set -- $" FENCE_OPTIONS_VARIABLE
			   "\"; exec \"$0\" exec-server \"$@\"";
	const char *argv[] = { "/bin/sh", "-c", line, site->program, site->folder, NULL };
	struct own_file file = { .path = path_join(work->arena, home, site->agent->route) };
	if (r == 0)
		r = route_add_environment(argv, file.path, &text, work->err);
	file.text = buffer_text(&text);
	return r < 0 ? r : put_file(work, &file);
}

/* Claude Code saves ~/.claude.json by way of the home folder, unless it is told of another place.
 */
static int move_claude_state(struct building *work)
{
	const struct site *site = work->site;
	struct own_file copy = { .path = path_join(work->arena, site->folder, ".claude.json") };
	struct resolver resolver = { .arena = work->arena };
	set(work, "CLAUDE_CONFIG_DIR", site->folder);
	if (environment_get(site->environment, "CLAUDE_CONFIG_DIR") ||
	    resolve(&resolver, "/", copy.path).presence != ABSENT)
		return 0;
	(void)agent_file_read(path_join(work->arena, site->home, ".claude.json"), work->arena,
			      &copy.text, work->err);
	return copy.text ? put_file(work, &copy) : 0;
}

static int prepare_claude(struct building *work)
{
	AUTO_BUFFER struct buffer settings = { 0 };
	buffer_add(&settings, "{\"sandbox\": {\"enabled\": false}, \"disableAllHooks\": false}");
	int r = route_add(work->site, "--settings", &settings, work->err);
	LIST_PUSH(work->arena, &work->fence->argv, "--settings");
	LIST_PUSH(work->arena, &work->fence->argv,
		  arena_strdup(work->arena, buffer_text(&settings)));
	/* Should the hook be missing after all, the shell refuses to run. */
	set(work, CLAUDE_PREFIX_VARIABLE, route_shell_path(work->site));
	return r < 0 ? r : move_claude_state(work);
}

static int prepare_opencode(struct building *work)
{
	const struct site *site = work->site;
	const char *const places[][2] = { { "XDG_DATA_HOME", ".local/share" },
					  { "XDG_STATE_HOME", ".local/state" },
					  { "XDG_CACHE_HOME", ".cache" } };
	int r = 0;
	for (size_t i = 0; r == 0 && i < COUNT_OF(places); i++)
		r = open_folder(work,
				path_join(work->arena, site_place(site, places[i][0], places[i][1]),
					  "opencode"));
	/* It runs what lies in its cache, so that is neither the commands' nor its own to fill. */
	const char *caches = site_place(site, "XDG_CACHE_HOME", ".cache");
	set(work, "XDG_CACHE_HOME", caches);
	protect(work, caches, "opencode/bin|opencode/packages|opencode/node_modules");
	(void)private_folder_make(path_join(work->arena, caches, "opencode/bin"));
	if (r < 0 || is_installed(site))
		return r;
	if (environment_get(site->environment, "OPENCODE_CONFIG_CONTENT"))
		return error_fail(work->err, "with OPENCODE_CONFIG_CONTENT set, run "
					     "ultari install opencode first");

	AUTO_BUFFER struct buffer text = { 0 };
	struct own_file plugin = { .path = path_join(work->arena, site->ours, "opencode.js") };
	r = route_add(site, plugin.path, &text, work->err);
	plugin.text = buffer_text(&text);
	json_auto_t *config = json_pack("{s[s]}", "plugin", plugin.path);
	AUTO_FREE char *spelled = json_dumps(config, 0);
	set(work, "OPENCODE_CONFIG_CONTENT", arena_strdup(work->arena, r < 0 ? "" : spelled));
	return r < 0 ? r : put_file(work, &plugin);
}

static int put_own_files(struct building *work)
{
	const struct site *site = work->site;
	if (is_installed(site))
		return 0;
	own_file_list files = route_own_files(site, true);
	int r = 0;
	for (size_t i = 0; r == 0 && i < files.count; i++)
		r = put_file(work, &files.items[i]);
	return r;
}

static int prepare_agent(struct building *work)
{
	const struct site *site = work->site;
	enum agent_id id = site->agent->id;
	if (id == AGENT_CODEX)
		return prepare_codex(work);
	if (id == AGENT_OPENCODE) {
		/* Nothing but settings lies there, so it stays read-only. */
		LIST_PUSH(work->arena, &work->fence->grants,
			  arena_printf(work->arena, "read:%s", site->folder));
		int r = private_folder_make(site->folder);
		return r < 0 ? error_set(work->err, r, "cannot make %s", site->folder)
			     : prepare_opencode(work);
	}
	int r = open_folder(work, site->folder);
	if (id == AGENT_GEMINI) {
		set(work, "GEMINI_SANDBOX", "false");
		LIST_PUSH(work->arena, &work->fence->grants,
			  arena_printf(work->arena, "read:%s/.env", site->folder));
	}
	return r < 0 || id != AGENT_CLAUDE ? r : prepare_claude(work);
}

int fence_prepare(const struct site *site, struct fence *ret, struct error *err)
{
	struct building work = { site, site->arena, ret, err };
	LIST_PUSH(work.arena, &ret->argv, site->agent->name);
	string_list logins = files_in(&work, site->folder, site->agent->logins);
	FOR_EACH(login, &logins)
		let_write(&work, *login);
	int r = prepare_agent(&work);
	return r < 0 ? r : put_own_files(&work);
}

void fence_narrow(const struct site *site, const struct fence *fence, const struct policy *policy,
		  struct config_options *options)
{
	struct arena *arena = site->arena;
	options->directory = policy->cwd;
	options->published = (string_list){ 0 };
	/* Inside, the records of trust cannot be read, and the project's rules would be lost. */
	AUTO_BUFFER struct buffer project = { 0 };
	toml_add_string(&project, policy->cwd);
	if (policy->trust != TRUST_UNLISTED)
		LIST_PUSH(arena, &options->overrides,
			  arena_printf(arena, "projects.%s.trust_level=%s", buffer_text(&project),
				       trust_name(policy->trust)));
	/* A key that the settings name need not look like a secret. */
	FOR_EACH(key, &fence->keys)
		if (!strpbrk(*key, "*.=\"'"))
			LIST_PUSH(arena, &options->overrides,
				  arena_printf(arena, "shell_environment_policy.filters.%s=exclude",
					       *key));
	FOR_EACH(cache, &policy->cache.variables)
		if (site->agent->id == AGENT_OPENCODE && strcmp(cache->name, "XDG_CACHE_HOME") == 0)
			LIST_PUSH(arena, &options->overrides,
				  arena_printf(arena, "shell_environment_policy.set.%s=%s",
					       cache->name, cache->value));
}
