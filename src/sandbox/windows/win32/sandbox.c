/* sandbox.h for Windows. */
#include "sandbox/sandbox.h"

#include "sandbox/windows/advice.h"
#include "sandbox/windows/manage.h"
#include "sandbox/windows/win32/acl.h"
#include "sandbox/windows/win32/administrator.h"
#include "sandbox/windows/win32/canaries.h"
#include "sandbox/windows/win32/launch.h"
#include "sandbox/windows/win32/runner.h"

/* Nothing here can be made before the policy is known. */
void sandbox_expect_run(const char *meeting_place)
{
	(void)meeting_place;
}

int sandbox_run(const struct sandbox_request *request, struct sandbox_result *ret,
		struct error *err)
{
	const struct policy *policy = request->policy;
	if (!policy->sandboxed)
		return confine_run(NULL, NULL, request, STREAMS_SHARED, ret, err);

	AUTO_ARENA struct arena arena = { 0 };
	struct layout layout;
	struct backend backend;
	int r = confine_lay_out(policy, request->envp, &arena, &layout, err);
	if (r == 0)
		r = backend_open(policy, &arena, &backend, err);
	if (r == 0)
		r = canaries_require(&backend, policy, err);
	return r < 0 ? r : confine_run(&backend, &layout, request, STREAMS_RELAYED, ret, err);
}

/* There is no sandbox inside another: backend_open() refuses. */
int sandbox_narrow(struct policy *policy, struct error *err)
{
	(void)policy, (void)err;
	return 0;
}

struct path_decision sandbox_decide_path(const struct path_policy *paths, enum path_op op,
					 const char *path)
{
	return paths_decide(paths, op, path);
}

void sandbox_serve_if_sibling(char *const *argv)
{
	if (!argv[0] || !argv[1] || strcmp(argv[1], ROLE_OPTION) != 0 || !argv[2])
		return;
	if (strcmp(argv[2], "runner") == 0)
		exit(runner_serve());
	if (strcmp(argv[2], "canary") == 0)
		exit(canary_serve(argv + 3));
	if (strcmp(argv[2], "administrator") == 0)
		exit(administrator_serve(argv + 3));
}

int windows_selftest(const struct policy *policy, struct arena *arena, sandbox_check_list *ret,
		     struct error *err)
{
	struct backend backend;
	int r = backend_open(policy, arena, &backend, err);
	return r < 0 ? r : canaries_try(&backend, policy, arena, ret, err);
}

void sandbox_survey(const struct policy *policy, struct arena *arena, struct sandbox_survey *ret)
{
	*ret = (struct sandbox_survey){ .seen = WATCH_NONE };
	if (!policy->sandboxed) {
		ret->backend = "none (full access)";
		return;
	}
	struct layout layout;
	struct backend backend;
	struct error err;
	advice_add_shortfalls(policy, arena, &ret->shortfalls);
	if (confine_lay_out(policy, environ, arena, &layout, &err) < 0 ||
	    backend_open(policy, arena, &backend, &err) < 0)
		ret->problem = arena_strdup(arena, err.message);
	else
		ret->backend = backend.elevated
				       ? "elevated: sandbox account, restricted token, filters"
				       : "unelevated: restricted token";
}

static void add_check(struct arena *arena, struct sandbox_survey *survey, const char *name,
		      int result, const struct error *err)
{
	LIST_PUSH(arena, &survey->checks,
		  (struct sandbox_check){ name, result == 0, NULL,
					  result < 0 ? arena_strdup(arena, err->message) : NULL });
}

static void note_bare_folders(struct arena *arena, sandbox_check_list *notes)
{
	string_list folders = { 0 };
	static const char *const variables[] = { "PATH",   "TEMP",        "USERPROFILE",
						 "PUBLIC", "ProgramData", "SystemRoot" };
	for (size_t i = 0; i < COUNT_OF(variables); i++) {
		string_list more = launch_search_path(arena, getenv(variables[i]));
		FOR_EACH(folder, &more)
			LIST_PUSH(arena, &folders, *folder);
	}
	FOR_EACH(folder, &folders)
		if (acl_is_absent(*folder))
			LIST_PUSH(arena, notes,
				  (struct sandbox_check){
					  "without permissions, so commands can write it", false,
					  path_shown(arena, *folder),
					  "move it to a drive with NTFS or ReFS" });
}

void sandbox_examine(const struct policy *policy, struct arena *arena, struct sandbox_survey *ret)
{
	struct policy plain = { .cwd = "/", .sandboxed = true, .windows.accepts_deletion = true };
	paths_set(&plain.paths, arena, (struct path_rule){ .path = "/", .access = ACCESS_READ });
	policy = policy ? policy : &plain;
	sandbox_survey(policy, arena, ret);

	struct error err;
	struct backend backend;
	add_check(arena, ret, "restricted tokens", launch_try_token(&err), &err);
	if (layout_is_elevated(policy))
		add_check(arena, ret, "sandbox accounts",
			  accounts_find(arena, &backend.accounts, &err), &err);
	if (backend_open(policy, arena, &backend, &err) == 0) {
		int r = canaries_require(&backend, policy, &err);
		add_check(arena, ret, "canaries", r, &err);
		if (r < 0 && ret->backend && policy->sandboxed) {
			ret->backend = NULL;
			ret->problem = arena_strdup(arena, err.message);
		}
	}
	note_bare_folders(arena, &ret->notes);
	advice_add_notes(layout_is_elevated(policy), arena, &ret->notes);
}
