#include "agents/call.h"

#include <string.h>

#include "base/native_path.h"
#include "base/text.h"
#include "base/words.h"

const char *whole_text(const json_t *value)
{
	const char *text = json_string_value(value);
	return text && strlen(text) == json_string_length(value) ? text : NULL;
}

const char *text_member(const json_t *object, const char *key)
{
	return whole_text(json_object_get(object, key));
}

static void find_server(struct tool_use *call, struct arena *arena)
{
	const json_t *context = json_object_get(call->message, "mcp_context");
	const char *server =
		text_starts_with(call->name, "mcp__") ? call->name + strlen("mcp__") : "";
	const char *end = strstr(server, "__");
	if (text_member(context, "server_name") && text_member(context, "tool_name")) {
		call->server = text_member(context, "server_name");
		call->server_tool = text_member(context, "tool_name");
	} else if (end) {
		call->server = arena_strndup(arena, server, (size_t)(end - server));
		call->server_tool = end + strlen("__");
	}
}

int tool_use_read(const struct site *site, const char *text, size_t length, struct tool_use *ret,
		  struct error *err)
{
	json_error_t problem;
	ret->message = json_loadb(text, length, JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL, &problem);
	if (!ret->message)
		return error_fail(err, "the hook's input is not JSON, at byte %d",
				  problem.position);
	const char *event = text_member(ret->message, "hook_event_name");
	const char *cwd = path_from_absolute(site->arena, text_member(ret->message, "cwd"));
	if (!event || !cwd)
		return error_fail(err,
				  "the hook's input needs hook_event_name and an absolute cwd");
	ret->cwd = path_fold(site->arena, "/", cwd);
	ret->session = text_member(ret->message, "session_id");
	if (!text_is_among(event, "PreToolUse|BeforeTool")) {
		ret->event = strcmp(event, "SessionStart") == 0 ? EVENT_START : EVENT_OTHER;
		if (text_is_among(event, "UserPromptSubmit|BeforeAgent"))
			ret->event = EVENT_PROMPT;
		return 0;
	}

	ret->event = EVENT_TOOL;
	ret->name = text_member(ret->message, "tool_name");
	ret->input = json_object_get(ret->message, "tool_input");
	if (!ret->name || !json_is_object(ret->input))
		return error_fail(err, "the hook's input needs tool_name and tool_input");
	ret->tool = tool_find(site->agent->id, ret->name);
	if (!ret->tool)
		find_server(ret, site->arena);
	/* It may well run that outside the sandbox, so it asks as a tool of an unknown server does.
	 */
	if (!ret->tool && !ret->server && json_object_get(ret->input, "command")) {
		ret->server = site->agent->name;
		ret->server_tool = ret->name;
	}
	int r = tool_use_list_wants(site, ret, err);
	return r < 0 ? error_prefix(err, r, "blocked %s", ret->name) : 0;
}
