#include "server/app.h"

#include "base/environment.h"
#include "base/path.h"
#include "base/system.h"

struct store app_store(const struct server *server, struct arena *arena)
{
	return (struct store){ .root = config_state_folder(server->options->environment, arena) };
}

static int initialize(struct call *call)
{
	struct server *server = call->server;
	const json_t *capabilities = member(call->params, "capabilities");
	int r = fields_check(capabilities, FIELDS(MAY("optOutNotificationMethods", TEXTS)),
			     &call->err);
	if (r < 0)
		return r;
	string_list muted = member_texts(capabilities, "optOutNotificationMethods", &call->arena);
	server->muted = json_object();
	FOR_EACH(method, &muted)
		json_object_set_new(server->muted, *method, json_true());

	const char *home = environment_get(server->options->environment, "HOME");
	const char *codex = environment_get(server->options->environment, "CODEX_HOME");
	codex = codex ? codex : path_join(&call->arena, home ? home : "/", ".codex");
	return call_reply(call, json_pack("{ss so ss ss}", "userAgent", "ultari/" ULTARI_VERSION,
					  "codexHome", json_from_text(codex), "platformFamily",
					  "unix", "platformOs", "linux"));
}

static int load_profile(struct call *call, const char *name, struct policy *ret)
{
	struct config_options options = *call->server->options;
	const char *cwd = member_text(call->params, "cwd");
	if (cwd)
		options.directory = path_join(&call->arena, call->server->directory, cwd);
	if (name) {
		options.permission_profile = name;
		options.sandbox = NULL;
		options.yolo = false;
	}
	return config_load(&options, ret, &call->err);
}

/* It is allowed if choosing it gives it. */
static json_t *describe_profile(struct call *call, const char *name)
{
	AUTO_POLICY struct policy policy = { 0 };
	bool allowed = load_profile(call, name, &policy) == 0 && strcmp(policy.profile, name) == 0;
	return json_pack("{so so sb}", "id", json_from_text(name), "description",
			 json_from_text(allowed ? policy.profile_description : NULL), "allowed",
			 allowed);
}

static int list_profiles(struct call *call)
{
	static const char *const built_in[] = { ":read-only", ":workspace", ":danger-full-access",
						NULL };
	AUTO_POLICY struct policy policy = { 0 };
	/* A default may be missing where profiles are defined, and an administrator may bar any. */
	int r = load_profile(call, NULL, &policy);
	if (r < 0)
		r = load_profile(call, built_in[0], &policy);
	if (r < 0)
		return r;
	json_t *data = json_array();
	for (const char *const *name = built_in; *name; name++)
		json_array_append_new(data, describe_profile(call, *name));
	FOR_EACH(name, &policy.profile_names)
		json_array_append_new(data, describe_profile(call, *name));
	return call_reply(call, json_pack("{so sn}", "data", data, "nextCursor"));
}

static const struct method methods[] = {
	{ "initialize", initialize,
	  FIELDS(MUST("clientInfo", OBJECT), MAY("capabilities", OBJECT)) },
	{ "permissionProfile/list", list_profiles, FIELDS(MAY("cwd", TEXT)) },
	{ 0 },
};

const struct protocol app_protocol = {
	.methods =
		(const struct method *const[]){ command_methods, item_methods, turn_methods,
						thread_methods, question_methods, methods, NULL },
	.bad_params_code = RPC_INVALID_REQUEST,
	.unknown_method_code = RPC_INVALID_REQUEST,
	.on_response = questions_on_response,
	.on_wake = questions_on_wake,
	.on_end = threads_on_end,
};
