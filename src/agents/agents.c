#include "agents/agents.h"

#include <string.h>

#include "base/cleanup.h"
#include "base/environment.h"
#include "base/host.h"
#include "base/path.h"
#include "base/realpath.h"
#include "base/words.h"

const struct agent agents[AGENT_COUNT] = {
	{
		.id = AGENT_CODEX,
		.name = "codex",
		.title = "Codex",
		.route = "environments.toml",
		.settings =
			"config.toml|environments.toml|hooks.json|rules|skills|AGENTS.md|prompts",
		.project_settings = "",
		.off_switches = "",
		.logins = "auth.json|.credentials.json",
		.hosts = "api.openai.com|chatgpt.com|auth.openai.com",
		.variables = "OPENAI_*|CODEX_*",
	},
	{
		.id = AGENT_CLAUDE,
		.name = "claude",
		.title = "Claude Code",
		.route = "settings.json",
		.settings =
			"settings.json|settings.local.json|hooks|plugins|skills|commands|agents|"
			"local|CLAUDE.md",
		.project_settings = "",
		.off_switches = "--settings|--bare",
		.logins = ".credentials.json|.claude.json|backups",
		.hosts = "api.anthropic.com|claude.ai|claude.com|platform.claude.com",
		.variables = "ANTHROPIC_*|CLAUDE_CODE_OAUTH_TOKEN",
	},
	{
		.id = AGENT_GEMINI,
		.name = "gemini",
		.title = "Gemini CLI",
		.route = "settings.json",
		.settings =
			"settings.json|trustedFolders.json|.env|policies|hooks|extensions|skills|"
			"commands|agents|GEMINI.md",
		/* It hands what .env sets, BASH_ENV or CODEX_HOME too, to its shell and our hook.
		 */
		.project_settings = ".env|.gemini/.env",
		/* It follows a link in the first three, and starts what the others name as an
		   editor. */
		.temp_glob = "{gemini-shell-*,gemini-cli-tool-modify-*,gemini-client-error-*,"
			     "gemini-ide-[0-9]*,gemini/ide}",
		.off_switches = "-e|--extensions",
		.logins = "oauth_creds.json",
		.hosts = "generativelanguage.googleapis.com|cloudcode-pa.googleapis.com|"
			 "oauth2.googleapis.com",
		.variables = "GEMINI_*|GOOGLE_API_KEY|GOOGLE_*_BASE_URL",
	},
	{
		.id = AGENT_OPENCODE,
		.name = "opencode",
		.title = "OpenCode",
		.route = "plugins/ultari.js",
		.settings = "opencode.json|opencode.jsonc|config.json|plugins|plugins/ultari.js",
		.project_settings = "opencode.json|opencode.jsonc|.opencode",
		.off_switches = "--pure",
		.logins = "",
		.hosts = "opencode.ai|models.opencode.ai|api.anthropic.com|api.openai.com|"
			 "generativelanguage.googleapis.com",
		.variables = "OPENCODE_*|*_API_KEY|ANTHROPIC_BASE_URL|OPENAI_BASE_URL",
	},
};

const char *site_place(const struct site *site, const char *variable, const char *usual)
{
	const char *moved = environment_get(site->environment, variable);
	return moved && moved[0] == '/' ? path_fold(site->arena, "/", moved)
					: path_fold(site->arena, site->home, usual);
}

static const char *find_folder(const struct site *site, const char *config_home)
{
	if (site->agent->id == AGENT_CODEX)
		return site_place(site, "CODEX_HOME", ".codex");
	if (site->agent->id == AGENT_CLAUDE)
		return site_place(site, "CLAUDE_CONFIG_DIR", ".claude");
	if (site->agent->id == AGENT_GEMINI)
		return path_join(site->arena, site_place(site, "GEMINI_CLI_HOME", "."), ".gemini");
	return path_join(site->arena, config_home, "opencode");
}

int site_find(const char *name, char *const *environment, struct arena *arena, struct site *ret,
	      struct error *err)
{
	struct site site = { .environment = environment, .arena = arena };
	for (size_t i = 0; name && i < AGENT_COUNT; i++)
		if (strcmp(name, agents[i].name) == 0)
			site.agent = &agents[i];
	if (!site.agent)
		return error_fail(err, "name the agent: codex, claude, gemini or opencode");

	const char *home = environment_get(environment, "HOME");
	home = home && home[0] == '/' ? home : host_account_home(arena);
	if (!home)
		return error_fail(err, "cannot find the home folder; set HOME");
	site.home = path_fold(arena, "/", home);
	site.program = host_program(arena);
	if (!site.program)
		return error_fail(err, "cannot tell where the ultari program is; mount /proc");

	const char *config_home = site_place(&site, "XDG_CONFIG_HOME", ".config");
	site.folder = find_folder(&site, config_home);
	site.ours = path_join(arena, config_home, "ultari/agents");
	*ret = site;
	return 0;
}

void site_add_each(const struct site *site, const char *prefix, const char *names,
		   string_list *list)
{
	while (*names) {
		int length = (int)strcspn(names, "|");
		LIST_PUSH(site->arena, list,
			  arena_printf(site->arena, "%s%.*s", prefix, length, names));
		names += length + (names[length] == '|');
	}
}

struct resolved resolve_for_agent(struct resolver *resolver, const char *base, const char *path)
{
	struct resolved file = resolve(resolver, base, path);
	FOR_EACH(link, &file.links)
		if (path_is_within(*link, "/proc"))
			return (struct resolved){ .path = AGENTS_OWN_PROC, .presence = PRESENT };
	return file;
}

const char *site_temp_folder(const struct site *site)
{
	static const char *const variables[] = { "TMPDIR", "TMP", "TEMP" };
	for (size_t i = 0; i < COUNT_OF(variables); i++) {
		const char *folder = environment_get(site->environment, variables[i]);
		if (folder)
			return folder;
	}
	return "/tmp";
}

/* An active virtual environment puts a folder of the workspace first in PATH. */
static void add_helpers(const struct site *site, const char *workspace, string_list *paths)
{
	static const char helpers[] = "bash|sh|zsh|git|gh|rg|grep|ps|pgrep|printenv";
	const char *search = environment_get(site->environment, "PATH");
	char *rest = search ? arena_strdup(site->arena, search) : NULL;
	for (const char *folder; (folder = strsep(&rest, ":"));)
		if (!path_is_within(folder, "/usr") && !text_is_among(folder, "/bin|/sbin"))
			site_add_each(site,
				      arena_printf(site->arena, "%s/",
						   path_join(site->arena, workspace, folder)),
				      helpers, paths);
}

void site_add_protected(const struct site *site, const char *workspace, string_list *paths)
{
	site_add_each(site, arena_printf(site->arena, "%s/", site->folder), site->agent->settings,
		      paths);
	const char *here =
		workspace && workspace[0] == '/' ? "/" : host_current_folder(site->arena);
	const char *folder = path_join(site->arena, here ? here : "/", workspace ? workspace : ".");
	add_helpers(site, folder, paths);
	if (!*site->agent->project_settings)
		return;
	struct resolver resolver = { .arena = site->arena };
	for (folder = resolve(&resolver, "/", folder).path; folder[1];
	     folder = path_parent(site->arena, folder))
		site_add_each(site, arena_printf(site->arena, "%s/", folder),
			      site->agent->project_settings, paths);
}
