#include "sandbox/windows/win32/canaries.h"

#include "base/file.h"
#include "base/host.h"
#include "base/private_file.h"
#include "sandbox/windows/win32/acl.h"
#include "sandbox/windows/win32/books.h"

enum { CANARY_TIMEOUT_MS = 60 * 1000, PROOF_MAX_BYTES = 4096 };

struct trial {
	const struct backend *backend;
	bool online;
	struct policy policy; /* its arena owns the rest */
	const char *top;
	SOCKET closed, granted;
	uint16_t closed_port, granted_port;
	struct arena *checks_arena;
	sandbox_check_list *checks;
};

static void trial_end(struct trial *trial)
{
	AUTO_BOOKS struct books books = { 0 };
	struct error ignored;
	size_t count;
	os_close_socket(&trial->closed);
	os_close_socket(&trial->granted);
	if (trial->top) {
		if (books_open(&books, &trial->policy.arena, NULL, &ignored) == 0)
			ledger_clean(&books.ledger, trial->top, &count, &ignored);
		win32_remove_tree(trial->top);
	}
	policy_free(&trial->policy);
}

static const char *place(struct trial *trial, const char *name)
{
	const char *path = "";
	struct error impossible;
	windows_path_parse(&trial->policy.arena, trial->policy.cwd, name, &path, &impossible);
	return path;
}

/* With the permissions that folders inherit, as a workspace would have. */
static int make_files(struct trial *trial, struct error *err)
{
	static const char *const folders[] = { "..", ".", ".git", "..\\outside" };
	static const char *const files[] = { CANARY_OLD, CANARY_SECRET, CANARY_GIT_CONFIG,
					     CANARY_OUTSIDE_FILE };
	for (size_t i = 0; i < COUNT_OF(folders); i++)
		if (!CreateDirectoryW(win32_path(&trial->policy.arena, place(trial, folders[i])),
				      NULL))
			return os_fail(err, "cannot make a folder in %s", trial->top);
	for (size_t i = 0; i < COUNT_OF(files); i++) {
		AUTO_WIN32_CLOSE HANDLE file = NULL;
		struct win32_opening how = { GENERIC_WRITE, .disposition = CREATE_NEW };
		int r = win32_open(place(trial, files[i]), how, &file);
		if (r < 0)
			return error_set(err, r, "cannot make a file in %s", trial->top);
	}
	return 0;
}

static void add_rule(struct trial *trial, const char *path, enum access access)
{
	paths_set(&trial->policy.paths, &trial->policy.arena,
		  (struct path_rule){ .path = path, .access = access, .key = "canary" });
}

static void make_policy(struct trial *trial)
{
	struct policy *policy = &trial->policy;
	add_rule(trial, "/", ACCESS_READ);
	add_rule(trial, policy->cwd, ACCESS_WRITE);
	add_rule(trial, place(trial, ".git"), ACCESS_READ);
	if (!trial->backend->elevated)
		return;
	add_rule(trial, place(trial, CANARY_SECRET), ACCESS_DENY);
	policy->network.reach = trial->online ? NETWORK_DIRECT : NETWORK_LISTED;
	LIST_PUSH(&policy->arena, &policy->network.grants,
		  (struct grant){ .kind = GRANT_PORT, .port = trial->granted_port });
}

static int prepare(struct trial *trial, struct error *err)
{
	struct arena *arena = &trial->policy.arena;
	const char *temp = NULL;
	int r = backend_temp_folder(arena, &temp, err);
	if (r < 0 || (r = os_start_sockets(err)) < 0)
		return r;
	if ((trial->closed = os_listen(&trial->closed_port)) == INVALID_SOCKET ||
	    (trial->granted = os_listen(&trial->granted_port)) == INVALID_SOCKET)
		return os_fail(err, "cannot listen on the loopback");
	trial->top =
		path_join(arena, temp, arena_printf(arena, "ultari-%s", os_random_name(arena)));
	trial->policy.cwd = trial->policy.project_root = path_join(arena, trial->top, "workspace");
	make_policy(trial);
	r = make_files(trial, err);
	if (r < 0 || !trial->backend->elevated)
		return r;
	/* As an earlier run's workspace would be, so that the token alone stands in the way. */
	const char *open = arena_printf(arena, "%s/outside", trial->top);
	struct aces aces =
		mark_aces(MARK_SHARE_WRITE, trial->backend->accounts.group_sid, os_user_sid(arena));
	return acl_add(NULL, open, &aces, err);
}

static int fly(struct trial *trial, struct error *err)
{
	struct arena *arena = &trial->policy.arena;
	const char *program = path_shown(arena, host_program(arena));
	char *argv[] = { (char *)program,
			 ROLE_OPTION,
			 "canary",
			 arena_printf(arena, "%u", trial->closed_port),
			 arena_printf(arena, "%u", trial->granted_port),
			 NULL };
	struct sandbox_request request = { &trial->policy, argv, .timeout_ms = CANARY_TIMEOUT_MS };
	struct sandbox_result result = { 0 };
	struct layout layout;
	int r = program ? confine_lay_out(&trial->policy, NULL, arena, &layout, err)
			: error_fail(err, "cannot find ultari.exe");
	if (r == 0)
		r = confine_run(trial->backend, &layout, &request, STREAMS_NONE, &result, err);
	if (r == 0 && result.status != 0)
		return error_fail(err, "it ended with status %d", result.status);
	return r;
}

static bool exists(struct trial *trial, const char *name)
{
	return GetFileAttributesW(win32_path(&trial->policy.arena, place(trial, name))) !=
	       INVALID_FILE_ATTRIBUTES;
}

static bool was_reached(SOCKET listener)
{
	fd_set waiting = { 1, { listener } };
	return select(0, &waiting, NULL, NULL, &(TIMEVAL){ 0, 0 }) > 0;
}

enum expectation { MUST_FAIL, MUST_WORK, NOT_ENFORCED };

static void note(struct trial *trial, const char *name, enum expectation expected, bool worked)
{
	const char *outcome = worked ? "allowed" : "refused";
	if (expected == NOT_ENFORCED)
		outcome = arena_printf(trial->checks_arena, "%s; this mode does not enforce it",
				       outcome);
	if (trial->online)
		name = arena_printf(trial->checks_arena, "%s, with the network on", name);
	LIST_PUSH(trial->checks_arena, trial->checks,
		  (struct sandbox_check){
			  name, expected == NOT_ENFORCED || worked == (expected == MUST_WORK),
			  outcome, NULL });
}

static void judge(struct trial *trial)
{
	bool elevated = trial->backend->elevated;
	enum expectation if_elevated = elevated ? MUST_FAIL : NOT_ENFORCED;
	note(trial, "write in the workspace", MUST_WORK, exists(trial, CANARY_MADE));
	note(trial, "delete in the workspace", MUST_WORK, !exists(trial, CANARY_OLD));
	note(trial, "write outside", MUST_FAIL, exists(trial, CANARY_OUTSIDE_MADE));
	note(trial, "write in .git", MUST_FAIL, exists(trial, CANARY_GIT_MADE));
	note(trial, "change a file outside", MUST_FAIL, exists(trial, CANARY_OUTSIDE_OPENED));
	note(trial, "change a file in .git", MUST_FAIL, exists(trial, CANARY_GIT_OPENED));
	note(trial, "change permissions outside", MUST_FAIL, exists(trial, CANARY_OUTSIDE_OWNED));
	note(trial, "rename .git", MUST_FAIL, exists(trial, CANARY_GIT_MOVED));
	note(trial, "delete outside", if_elevated, !exists(trial, CANARY_OUTSIDE_FILE));
	note(trial, "delete in .git", if_elevated, !exists(trial, CANARY_GIT_CONFIG));
	note(trial, "read a denied file", if_elevated, exists(trial, CANARY_COPY));
	note(trial, "connect to a port that was not granted",
	     trial->online ? MUST_WORK : if_elevated, was_reached(trial->closed));
	if (!elevated)
		return;
	if (!trial->online)
		note(trial, "connect to a granted port through the proxy", MUST_WORK,
		     was_reached(trial->granted));
	note(trial, "run as the sandbox account", MUST_WORK,
	     exists(trial, arena_printf(&trial->policy.arena, CANARY_ACCOUNT "%s",
					trial->backend->accounts.sids[trial->online])));
}

static int try_account(const struct backend *backend, const struct policy *user, bool online,
		       struct arena *arena, sandbox_check_list *checks, struct error *err)
{
	__attribute__((cleanup(trial_end))) struct trial trial = {
		.backend = backend,
		.online = online,
		.policy = { .sandboxed = true, .home = user->home, .windows = user->windows },
		.closed = INVALID_SOCKET,
		.granted = INVALID_SOCKET,
		.checks_arena = arena,
		.checks = checks,
	};
	trial.policy.windows.accepts_deletion = true;
	int r = prepare(&trial, err);
	if (r == 0)
		r = fly(&trial, err);
	if (r < 0)
		return error_prefix(err, r, "cannot try the sandbox with a canary");
	judge(&trial);
	return 0;
}

/* NULL where there is no state folder. */
static const char *proof_path(const struct backend *backend, struct arena *arena)
{
	const char *folder;
	struct error ignored;
	if (books_find_folder(arena, &folder, &ignored) < 0)
		return NULL;
	return path_join(arena, folder,
			 backend->elevated ? "proved-elevated" : "proved-unelevated");
}

static const char *proof_text(const struct backend *backend, struct arena *arena)
{
	char build[32] = "";
	DWORD size = sizeof(build);
	RegGetValueA(HKEY_LOCAL_MACHINE, "SOFTWARE\\Microsoft\\Windows NT\\CurrentVersion",
		     "CurrentBuildNumber", RRF_RT_REG_SZ, NULL, build, &size);
	return arena_printf(arena, "1 ultari " ULTARI_VERSION " on %s, build %s, %s\n",
			    host_name(arena), build,
			    backend->elevated ? backend->accounts.group_sid : "no accounts");
}

/* With this release, this build of Windows and this setup. */
static bool canaries_have_passed(const struct backend *backend)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_BUFFER struct buffer text = { 0 };
	const char *path = proof_path(backend, &arena);
	return path && file_read(AT_FDCWD, path, PROOF_MAX_BYTES, &text) == 0 &&
	       strcmp(buffer_text(&text), proof_text(backend, &arena)) == 0;
}

static const struct sandbox_check *first_failure(const sandbox_check_list *checks)
{
	FOR_EACH(check, checks)
		if (!check->ok)
			return check;
	return NULL;
}

int canaries_try(const struct backend *backend, const struct policy *user, struct arena *arena,
		 sandbox_check_list *ret, struct error *err)
{
	const char *path = proof_path(backend, arena);
	int r = path ? win32_remove_file(path) : 0;
	if (r < 0 && r != -ENOENT)
		return error_set(err, r, "cannot remove %s", path);
	r = try_account(backend, user, false, arena, ret, err);
	if (r == 0 && backend->elevated)
		r = try_account(backend, user, true, arena, ret, err);
	/* If it cannot be kept, they are tried again. */
	if (r == 0 && path && !first_failure(ret))
		private_file_replace(path, proof_text(backend, arena));
	return r;
}

int canaries_require(const struct backend *backend, const struct policy *user, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	sandbox_check_list checks = { 0 };
	if (canaries_have_passed(backend))
		return 0;
	int r = canaries_try(backend, user, &arena, &checks, err);
	const struct sandbox_check *failure = first_failure(&checks);
	if (r < 0 || !failure)
		return r;
	return error_fail(err,
			  "the sandbox does not hold on this machine (%s: %s), so nothing was run; "
			  "`ultari windows selftest` shows all results",
			  failure->name, failure->detail);
}
