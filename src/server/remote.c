#include "server/remote.h"

#include "base/cleanup.h"
#include "base/environment.h"
#include "base/path.h"
#include "base/words.h"
#include "server/base64.h"
#include "server/limit.h"
#include "server/uri.h"
#include "store/session.h"

/* A session belongs to one project, so each workspace that Codex names has its own. */
static struct {
	struct arena arena;
	const char *id;
	json_t *sessions;
	/* For the calls that name no workspace: the latest of each of Codex's threads, or of any.
	 */
	json_t *threads;
	const char *workspace;
} client;

static void use_workspace(const struct server *server, const char *workspace)
{
	if (!member(client.sessions, workspace)) {
		size_t count = json_object_size(client.sessions);
		const char *name =
			count ? arena_printf(&client.arena, "%s-%zu", client.id, count + 1)
			      : client.id;
		json_object_set_new_nocheck(client.sessions, workspace,
					    json_string(server->session ? server->session : name));
	}
	client.workspace = json_object_iter_key(json_object_iter_at(client.sessions, workspace));
}

int remote_place_order(struct call *call, json_t *order)
{
	const struct server *server = call->server;
	struct limit limit;
	int r = limit_parse(member(call->params, "sandbox"), &call->arena, &limit, &call->err);
	if (r < 0) {
		call->code = RPC_INVALID_PARAMS;
		return r;
	}
	const char *thread = member_text(member(call->params, "metadata"), "threadId");
	const char *workspace = limit.is_root ? limit.workspace : NULL;
	if (thread && workspace)
		json_object_set_new(client.threads, thread, json_string(workspace));
	else if (thread)
		workspace = member_text(client.threads, thread);
	if (workspace && !server->options->directory)
		use_workspace(server, workspace);
	r = json_object_update_new(order, json_pack("{s{ss} ss ss? ss? ss}", "choices", "cwd",
						    client.workspace, "session",
						    member_text(client.sessions, client.workspace),
						    "limit", limit.profile, "limitWorkspace",
						    limit.workspace, "asks", "approvers"));
	return r < 0 ? error_fail(&call->err, "the workspace's path is not UTF-8") : 0;
}

static json_t *describe_shell(char *const *environment)
{
	const char *path = environment_get(environment, "SHELL");
	if (!path || path[0] != '/' || !text_is_among(path_last_name(path), "bash|zsh|sh"))
		path = access("/bin/bash", X_OK) == 0 ? "/bin/bash" : "/bin/sh";
	return json_pack("{ss so}", "name", path_last_name(path), "path", json_from_text(path));
}

static int environment_info(struct call *call)
{
	char *const *environment = call->server->options->environment;
	const char *home = environment_get(environment, "HOME");
	return call_reply(call,
			  json_pack("{so so so?}", "shell", describe_shell(environment), "cwd",
				    uri_from_path(call->server->directory), "userHomeDir",
				    home && home[0] == '/' ? uri_from_path(home) : NULL));
}

static int environment_status(struct call *call)
{
	return call_reply(call, json_pack("{ss}", "status", "ready"));
}

static int initialize(struct call *call)
{
	client.id = arena_printf(&client.arena, "codex-%s", store_new_id(&client.arena));
	client.sessions = json_object();
	client.threads = json_object();
	use_workspace(call->server, call->server->directory);
	return call_reply(call, json_pack("{ss}", "sessionId",
					  member_text(client.sessions, client.workspace)));
}

static void on_file_work_end(struct worker *worker, const json_t *outcome)
{
	if (!worker_refuse_if_failed(worker, outcome, member(outcome, "result")))
		server_reply(worker->server, worker->call_id,
			     json_incref(member(outcome, "result")));
}

static int start_file_work(struct call *call, const struct worker_hooks *hooks)
{
	json_auto_t *order = json_pack("{ss sO}", "work", call->method, "params", call->params);
	int r = remote_place_order(call, order);
	struct worker_request request = { .hooks = hooks, .changes_files = true };
	return r < 0 ? r : worker_start(call, &request, TAKE(order));
}

static int file_work(struct call *call)
{
	static const struct worker_hooks hooks = { .on_end = on_file_work_end };
	return start_file_work(call, &hooks);
}

static void on_content(struct worker *worker, enum worker_stream stream, const char *bytes,
		       size_t length)
{
	if (stream == WORKER_STDOUT)
		buffer_add_bytes(worker->context, bytes, length);
}

/* The reply is written by hand, since jansson is slow with a long string. */
static void on_read_end(struct worker *worker, const json_t *outcome)
{
	AUTO_FREE struct buffer *gathered = worker->context;
	AUTO_BUFFER struct buffer content = *gathered;
	bool is_whole = member(outcome, "result") &&
			member_count(outcome, "result") == (json_int_t)content.length;
	if (worker_refuse_if_failed(worker, outcome, is_whole))
		return;
	struct buffer *out = &worker->server->out.queue;
	buffer_add(out, "{\"id\":");
	json_add_compact(out, worker->call_id);
	buffer_add(out, ",\"result\":{\"dataBase64\":\"");
	base64_encode(content.data, content.length, out);
	buffer_add(out, "\"}}\n");
}

static int read_file(struct call *call)
{
	static const struct worker_hooks hooks = { .on_output = on_content, .on_end = on_read_end };
	int r = start_file_work(call, &hooks);
	if (r < 0)
		return r;
	struct buffer *content = must_realloc(NULL, 1, sizeof(*content));
	*content = (struct buffer){ 0 };
	call->server->workers->context = content;
	return 0;
}

#define PATH_FIELDS(...) FIELDS(__VA_ARGS__, MAY("sandbox", OBJECT), MAY("followSymlinks", FLAG))

static const struct method methods[] = {
	{ "initialize", initialize, FIELDS(MAY("resumeSessionId", UNSUPPORTED)) },
	{ "environment/info", environment_info, NULL },
	{ "environment/status", environment_status, NULL },
	{ "fs/getMetadata", file_work, PATH_FIELDS(MUST("path", TEXT)) },
	{ "fs/canonicalize", file_work, PATH_FIELDS(MUST("path", TEXT)) },
	{ "fs/readDirectory", file_work, PATH_FIELDS(MUST("path", TEXT)) },
	{ "fs/walk", file_work, PATH_FIELDS(MUST("path", TEXT), MUST("options", OBJECT)) },
	{ "fs/readFile", read_file, PATH_FIELDS(MUST("path", TEXT)) },
	{ "fs/writeFile", file_work, PATH_FIELDS(MUST("path", TEXT), MUST("dataBase64", TEXT)) },
	{ "fs/copy", file_work,
	  PATH_FIELDS(MUST("sourcePath", TEXT), MUST("destinationPath", TEXT)) },
	{ "fs/createDirectory", file_work,
	  PATH_FIELDS(MUST("path", TEXT), MAY("recursive", FLAG)) },
	{ "fs/remove", file_work,
	  PATH_FIELDS(MUST("path", TEXT), MAY("recursive", FLAG), MAY("force", FLAG)) },
	{ 0 },
};

static void end_sessions(struct server *server)
{
	AUTO_STORE struct store store = {
		.root = config_state_folder(server->options->environment, &client.arena),
	};
	struct error never_used;
	const char *workspace;
	json_t *name;
	json_object_foreach(server->session ? NULL : client.sessions, workspace, name) {
		(void)session_end(&store, json_string_value(name), &never_used);
	}
}

const struct protocol exec_protocol = {
	.methods = (const struct method *const[]){ methods, process_methods, NULL },
	.bad_params_code = RPC_INVALID_PARAMS,
	.unknown_method_code = RPC_UNKNOWN_METHOD,
	.on_wake = processes_on_wake,
	.on_end = end_sessions,
};
