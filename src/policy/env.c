#include "policy/env.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/cleanup.h"
#include "base/environment.h"
#include "base/glob.h"
#include "base/native_path.h"
#include "policy/secret.h"

enum { MARKERS_MAX = 4 };

static size_t name_length(const char *variable)
{
	return strcspn(variable, "=");
}

static bool is_named(const char *variable, size_t length, const char *name)
{
	return variable_names_match(variable, name, length) && name[length] == '\0';
}

static bool is_core(const char *variable, size_t length)
{
	static const char core[][9] = { "PATH",   "HOME",     "SHELL",  "USER", "LOGNAME", "LANG",
					"LC_ALL", "LC_CTYPE", "TMPDIR", "TEMP", "TMP" };
	for (size_t i = 0; i < COUNT_OF(core); i++)
		if (is_named(variable, length, core[i]))
			return true;
	static const char windows_core[][18] = {
		"PATHEXT",      "COMSPEC",     "SYSTEMROOT",   "SYSTEMDRIVE",
		"WINDIR",       "USERNAME",    "USERDOMAIN",   "USERPROFILE",
		"HOMEDRIVE",    "HOMEPATH",    "PROGRAMFILES", "PROGRAMFILES(X86)",
		"PROGRAMW6432", "PROGRAMDATA", "APPDATA",      "LOCALAPPDATA",
	};
	for (size_t i = 0; ON_WINDOWS && i < COUNT_OF(windows_core); i++)
		if (is_named(variable, length, windows_core[i]))
			return true;
	return false;
}

static const struct env_entry *find_match(const env_entry_list *patterns, const char *variable,
					  size_t length)
{
	FOR_EACH(entry, patterns)
		if (wildcard_matches(entry->name, variable, length))
			return entry;
	return NULL;
}

static bool is_granted(const struct env_policy *env, const char *variable, size_t length)
{
	FOR_EACH(entry, &env->granted)
		if (is_named(variable, length, entry->name))
			return true;
	return false;
}

static bool is_included_by_name(const struct env_policy *env, const char *variable, size_t length)
{
	FOR_EACH(entry, &env->include_only)
		if (strncasecmp(variable, entry->name, length) == 0 && !entry->name[length])
			return true;
	return false;
}

static bool is_included(const struct env_policy *env, const char *variable, size_t length)
{
	return !env->include_only.count || find_match(&env->include_only, variable, length);
}

static enum env_removal judge_secret(const struct env_policy *env, const char *variable,
				     size_t length)
{
	static const char *const strict[] = { "*KEY*", "*SECRET*", "*TOKEN*" };
	for (size_t i = 0; env->secrets == ENV_SECRETS_STRICT && i < COUNT_OF(strict); i++)
		if (wildcard_matches(strict[i], variable, length))
			return ENV_SECRET_NAME;
	if (env->secrets == ENV_SECRETS_KEPT || is_included_by_name(env, variable, length))
		return ENV_KEPT;
	const char *value = variable + length + (variable[length] == '=');
	if (secret_is_named(variable, length, value))
		return ENV_SECRET_NAME;
	return secret_is_in_value(value) ? ENV_SECRET_VALUE : ENV_KEPT;
}

struct env_decision env_decide(const struct env_policy *env, const char *variable)
{
	size_t length = name_length(variable);
	const struct env_entry *excluded = find_match(&env->exclude, variable, length);
	if (excluded)
		return (struct env_decision){ ENV_EXCLUDED, excluded->origin };
	if (is_granted(env, variable, length))
		return (struct env_decision){ .removal = ENV_KEPT };
	if (env->inherit == ENV_INHERIT_NONE ||
	    (env->inherit == ENV_INHERIT_CORE && !is_core(variable, length)))
		return (struct env_decision){ ENV_NOT_INHERITED, env->inherit_origin };
	if (!is_included(env, variable, length))
		return (struct env_decision){ ENV_NOT_INCLUDED, env->include_only.items[0].origin };
	return (struct env_decision){ judge_secret(env, variable, length), env->secrets_origin };
}

struct variables {
	char **items;
	size_t count;
};

static void variables_set(struct variables *variables, struct arena *arena, const char *name,
			  const char *value)
{
	char *item = arena_alloc(arena, strlen(name) + strlen(value) + 2);
	stpcpy(stpcpy(stpcpy(item, name), "="), value);
	variables->items[variables->count++] = item;
}

static int compare_names(const char *a, const char *b)
{
	return variable_names_compare(a, b, name_length(a) + 1);
}

static int by_name_and_place(const void *a, const void *b)
{
	char **one = *(char **const *)a;
	char **other = *(char **const *)b;
	int order = compare_names(*one, *other);
	return order ? order : (one > other) - (one < other);
}

/*
 * Of a name that we have set, only the last value stays. An environment can hold one name twice,
 * and programs differ on which they read.
 */
static void variables_settle(struct variables *variables, size_t inherited)
{
	AUTO_FREE char ***sorted = must_realloc(NULL, variables->count, sizeof(*sorted));
	for (size_t i = 0; i < variables->count; i++)
		sorted[i] = &variables->items[i];
	qsort(sorted, variables->count, sizeof(*sorted), by_name_and_place);

	const char *standing = NULL;
	for (size_t i = variables->count; i-- > 0;) {
		if (standing && compare_names(standing, *sorted[i]) == 0)
			*sorted[i] = NULL;
		else if (sorted[i] >= variables->items + inherited)
			standing = *sorted[i];
	}
	size_t kept = 0;
	for (size_t i = 0; i < variables->count; i++)
		if (variables->items[i])
			variables->items[kept++] = variables->items[i];
	variables->count = kept;
	variables->items[kept] = NULL;
}

/* Git refuses to start if a numbered setting has lost its key or its value. Else NULL. */
static char *stand_in_for(const char *variable, struct arena *arena)
{
	bool is_key = variable_names_match(variable, "GIT_CONFIG_KEY_", strlen("GIT_CONFIG_KEY_"));
	if (!is_key &&
	    !variable_names_match(variable, "GIT_CONFIG_VALUE_", strlen("GIT_CONFIG_VALUE_")))
		return NULL;
	return arena_printf(arena, "%.*s=%s", (int)name_length(variable), variable,
			    is_key ? "ultari.removed" : "");
}

char **env_build(const struct env_policy *env, char *const *inherited, struct env_setting setting,
		 struct arena *arena)
{
	size_t room = env->set.count + setting.caches.count + MARKERS_MAX + 1;
	for (char *const *variable = inherited; *variable; variable++)
		room++;
	struct variables out = { .items = arena_alloc(arena, room * sizeof(char *)) };

	bool has_pwd = false;
	for (char *const *variable = inherited; *variable; variable++) {
		enum env_removal removal = env_decide(env, *variable).removal;
		char *item = removal == ENV_KEPT ? *variable : NULL;
		if (removal == ENV_SECRET_VALUE)
			item = stand_in_for(*variable, arena);
		if (item)
			out.items[out.count++] = item;
		has_pwd |= item && variable_names_match(item, "PWD=", strlen("PWD="));
	}
	size_t inherited_count = out.count;
	if (has_pwd)
		variables_set(&out, arena, "PWD", path_shown(arena, setting.cwd));
	/* So that `git status` does not try to refresh the protected index. `set` can undo it. */
	if (setting.sandboxed)
		variables_set(&out, arena, "GIT_OPTIONAL_LOCKS", "0");
	FOR_EACH(entry, &setting.caches)
		if (is_included(env, entry->name, strlen(entry->name)) &&
		    !find_match(&env->exclude, entry->name, strlen(entry->name)))
			variables_set(&out, arena, entry->name, entry->value);
	FOR_EACH(entry, &env->set)
		if (is_included(env, entry->name, strlen(entry->name)))
			variables_set(&out, arena, entry->name, entry->value);
	if (setting.sandboxed)
		variables_set(&out, arena, "ULTARI_SANDBOX", "1");
	if (setting.network_off)
		variables_set(&out, arena, "CODEX_SANDBOX_NETWORK_DISABLED", "1");
	variables_settle(&out, inherited_count);
	return out.items;
}
