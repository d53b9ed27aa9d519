#include "sandbox/windows/surroundings.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/windows_path.h"

/* Nothing listens on the discard port. */
#define DEAD_PROXY "http://127.0.0.1:9"

struct variables {
	struct arena *arena;
	string_list list;
};

/* A name may start with "=", as those that hold each drive's working folder do. */
static int compare_names(const char *a, const char *b)
{
	for (size_t i = 0;; i++) {
		int left = i && a[i] == '=' ? 0 : toupper((unsigned char)a[i]);
		int right = i && b[i] == '=' ? 0 : toupper((unsigned char)b[i]);
		if (left != right || !left)
			return left - right;
	}
}

static int compare_items(const void *a, const void *b)
{
	return compare_names(*(const char *const *)a, *(const char *const *)b);
}

const char *surroundings_get(const string_list *variables, const char *name)
{
	FOR_EACH(variable, variables)
		if (compare_names(*variable, name) == 0)
			return *variable + strlen(name) + 1;
	return NULL;
}

static void put(struct variables *variables, const char *variable)
{
	FOR_EACH(old, &variables->list)
		if (compare_names(*old, variable) == 0) {
			*old = variable;
			return;
		}
	LIST_PUSH(variables->arena, &variables->list, variable);
}

/* `names` is one, or several with "|" between. */
static void set(struct variables *variables, const char *names, const char *value)
{
	for (size_t length; *names; names += length + (names[length] == '|')) {
		length = strcspn(names, "|");
		put(variables,
		    arena_printf(variables->arena, "%.*s=%s", (int)length, names, value));
	}
}

static void set_default(struct variables *variables, const char *name, const char *value)
{
	if (!surroundings_get(&variables->list, name))
		set(variables, name, value);
}

static void prepend(struct variables *variables, const char *name, const char *first,
		    const char *otherwise)
{
	const char *old = surroundings_get(&variables->list, name);
	set(variables, name, arena_printf(variables->arena, "%s;%s", first, old ? old : otherwise));
}

static void set_proxy(struct variables *variables, const char *http, const char *socks,
		      const char *exceptions)
{
	set(variables,
	    "HTTP_PROXY|HTTPS_PROXY|WS_PROXY|WSS_PROXY|GIT_HTTP_PROXY|GIT_HTTPS_PROXY|PIP_PROXY|"
	    "NPM_CONFIG_PROXY|NPM_CONFIG_HTTPS_PROXY|YARN_HTTP_PROXY|YARN_HTTPS_PROXY",
	    http);
	set(variables, "ALL_PROXY|FTP_PROXY", socks);
	set(variables, "NO_PROXY|NPM_CONFIG_NOPROXY", exceptions);
	set(variables, "NODE_USE_ENV_PROXY", "1");
}

static void set_offline(struct variables *variables, const char *stubs)
{
	set_proxy(variables, DEAD_PROXY, DEAD_PROXY, "localhost,127.0.0.1,::1");
	set(variables, "PIP_NO_INDEX|PIP_DISABLE_PIP_VERSION_CHECK|SBX_NONET_ACTIVE", "1");
	set(variables, "NPM_CONFIG_OFFLINE|CARGO_NET_OFFLINE", "true");
	set(variables, "GIT_SSH_COMMAND", "exit 1");
	set(variables, "GIT_ALLOW_PROTOCOL", "file");
	prepend(variables, "PATH", stubs, "");
	prepend(variables, "PATHEXT", ".BAT;.CMD", ".COM;.EXE");
}

static void trust_repository(struct variables *variables, const char *folder)
{
	struct arena *arena = variables->arena;
	const char *count = surroundings_get(&variables->list, "GIT_CONFIG_COUNT");
	unsigned long index = count ? strtoul(count, NULL, 10) : 0;
	set(variables, arena_printf(arena, "GIT_CONFIG_KEY_%lu", index), "safe.directory");
	const char *value = windows_path_slashed(arena, folder);
	set(variables, arena_printf(arena, "GIT_CONFIG_VALUE_%lu", index), value);
	set(variables, "GIT_CONFIG_COUNT", arena_printf(arena, "%lu", index + 1));
}

static void set_for_sandbox(struct variables *variables, const struct surroundings *surroundings)
{
	struct arena *arena = variables->arena;
	FOR_EACH(variable, &variables->list) {
		const char *value = strchr(*variable + 1, '=') + 1;
		if (strcmp(value, "/dev/null") == 0)
			*variable =
				arena_printf(arena, "%.*sNUL", (int)(value - *variable), *variable);
	}
	set_default(variables, "PAGER", "more.com");
	if (surroundings->scratch)
		set(variables, "TEMP|TMP|TMPDIR", surroundings->scratch);
	if (surroundings->plea_pipe)
		set(variables, PLEA_PIPE_VARIABLE, surroundings->plea_pipe);
	FOR_EACH(folder, &surroundings->foreign)
		trust_repository(variables, *folder);
	if (surroundings->egress == EGRESS_ADVISORY)
		set_offline(variables, surroundings->stubs);
	if (surroundings->egress != EGRESS_PROXY)
		return;
	const char *http = arena_printf(arena, "http://127.0.0.1:%u", surroundings->proxy_port);
	const char *socks = arena_printf(arena, "socks5h://127.0.0.1:%u", surroundings->proxy_port);
	set_proxy(variables, http, surroundings->no_socks ? http : socks, "");
	set(variables, "CODEX_NETWORK_PROXY_ACTIVE", "1");
}

string_list surroundings_apply(const struct surroundings *surroundings, char *const *envp,
			       struct arena *arena)
{
	struct variables variables = { .arena = arena };
	for (; envp && *envp; envp++)
		if (**envp && strchr(*envp + 1, '='))
			put(&variables, *envp);
	/* Without it, sockets and random numbers fail. */
	set_default(&variables, "SystemRoot", surroundings->system_root);
	if (surroundings->sandboxed)
		set_for_sandbox(&variables, surroundings);
	if (variables.list.items)
		qsort(variables.list.items, variables.list.count, sizeof(const char *),
		      compare_items);
	return variables.list;
}
