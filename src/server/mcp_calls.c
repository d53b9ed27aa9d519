/* Tools: what the server claims of them, and what becomes of a call. */
#include "base/json.h"
#include "exec/access.h"
#include "server/mcp_relay.h"

static void write_anew(struct mcp_message *message)
{
	buffer_free(&message->bytes);
	json_add_compact(&message->bytes, message->json);
}

struct tool_hints mcp_hints_in(const json_t *tool)
{
	const json_t *annotations = json_object_get(tool, "annotations");
	return (struct tool_hints){
		.read_only = member_flag(annotations, "readOnlyHint"),
		.destructive = member_flag(annotations, "destructiveHint"),
		.not_destructive = json_is_false(json_object_get(annotations, "destructiveHint")),
		.closed_world = json_is_false(json_object_get(annotations, "openWorldHint")),
	};
}

static void remember(struct mcp_relay *relay, const char *tool, struct tool_hints hints)
{
	if (json_object_size(relay->hints) < MCP_MAX_TOOLS || json_object_get(relay->hints, tool))
		json_object_set_new(relay->hints, tool,
				    json_pack("[bbbb]", hints.read_only, hints.destructive,
					      hints.not_destructive, hints.closed_world));
}

static struct tool_decision decide(const struct mcp_relay *relay, struct job *job, const char *tool,
				   struct tool_hints hints)
{
	const struct tool_call call = { relay->request->name, tool, hints };
	return tools_decide(&job->policy, &call, &job->arena);
}

static struct tool_decision decide_call(const struct mcp_relay *relay, struct job *job,
					const char *tool)
{
	const json_t *kept = json_object_get(relay->hints, tool);
	return decide(relay, job, tool,
		      (struct tool_hints){ json_is_true(json_array_get(kept, 0)),
					   json_is_true(json_array_get(kept, 1)),
					   json_is_true(json_array_get(kept, 2)),
					   json_is_true(json_array_get(kept, 3)) });
}

/* Disabled tools are left out, so that the model does not try them. The gate is at the call. */
void mcp_tools_learn(struct mcp_relay *relay, struct mcp_message *listing)
{
	struct error err;
	AUTO_JOB struct job job = { 0 };
	bool may_hide = !listing->rounded && job_open(&relay->job_request, &job, &err) == 0;
	mcp_message_read_whole(listing);
	const json_t *tools = json_object_get(listing->result, "tools");
	json_auto_t *shown = json_array();
	for (size_t i = 0; i < json_array_size(tools); i++) {
		json_t *tool = json_array_get(tools, i);
		const char *name = mcp_name_of(json_object_get(tool, "name"));
		if (name)
			remember(relay, name, mcp_hints_in(tool));
		if (!name || !may_hide || !decide(relay, &job, name, mcp_hints_in(tool)).disabled)
			json_array_append(shown, tool);
	}
	if (json_array_size(shown) == json_array_size(tools))
		return;
	json_object_set(listing->result, "tools", shown);
	write_anew(listing);
}

/* As a tool's result and not as an error of the protocol, which the model might never see. */
static void refuse(struct mcp_relay *relay, const struct mcp_message *call, const char *why)
{
	AUTO_BUFFER struct buffer text = { 0 };
	buffer_add(&text, "ultari: this call was not made: ");
	buffer_add_escaped(&text, why);
	json_t *result = json_pack("{s[{ss ss}] sb}", "content", "type", "text", "text",
				   buffer_text(&text), "isError", true);
	mcp_reply(&relay->client, mcp_result(call->id, result));
}

static void forward(struct mcp_relay *relay, struct mcp_message *call, const struct policy *policy)
{
	if (relay->server_wants_state && call->rounded) {
		refuse(relay, call, "it has an integer beyond 64 bits; pass that as a string");
		return;
	}
	if (relay->server_wants_state) {
		mcp_message_read_whole(call);
		if (!json_is_object(json_object_get(call->params, "_meta")))
			json_object_set_new(call->params, "_meta", json_object());
		json_object_set_new(json_object_get(call->params, "_meta"), MCP_STATE_KEY,
				    mcp_sandbox_state(policy));
		write_anew(call);
	}
	mcp_pass_on(&relay->server, call);
}

static const char *tool_of(const struct mcp_message *call)
{
	return mcp_name_of(json_object_get(call->params, "name"));
}

/* The settings may have changed while the question waited. */
void mcp_call_conclude(struct mcp_relay *relay, struct mcp_message *call, const char *refusal)
{
	struct error err;
	AUTO_JOB struct job job = { 0 };
	if (!refusal && job_open(&relay->job_request, &job, &err) < 0)
		refusal = err.message;
	if (!refusal) {
		struct tool_decision decision = decide_call(relay, &job, tool_of(call));
		refusal = decision.verdict == VERDICT_DENY ? decision.rule : NULL;
	}
	if (refusal)
		refuse(relay, call, refusal);
	else
		forward(relay, call, &job.policy);
}

static void judge(struct mcp_relay *relay, struct job *job, struct mcp_message *call)
{
	const char *server = relay->request->name;
	struct tool_decision decision = decide_call(relay, job, tool_of(call));
	const struct mcp_plea plea = {
		.tool = tool_of(call),
		.name = arena_printf(&job->arena, "%s/%s", server, tool_of(call)),
		.decision = decision,
		.reviewer = tools_reviewer(&job->policy.tools, server),
	};
	struct ruling ruling = access_tool(job, &(struct claim){ plea.tool, .unasked = true },
					   plea.name, decision);

	struct error err;
	if (ruling.verdict == VERDICT_ALLOW)
		forward(relay, call, &job->policy);
	else if (ruling.verdict == VERDICT_DENY)
		refuse(relay, call,
		       arena_printf(&job->arena, "%s is refused by the user's settings: %s",
				    plea.name, ruling.rule));
	else if (mcp_question_start(relay, call, &plea, &err) < 0)
		refuse(relay, call, err.message);
}

void mcp_call_judge(struct mcp_relay *relay, struct mcp_message *call)
{
	struct error err;
	AUTO_JOB struct job job = { 0 };
	if (!call->id)
		mcp_reply(&relay->client,
			  mcp_error(NULL, MCP_INVALID_REQUEST, "tools/call needs an id"));
	else if (!tool_of(call))
		mcp_reply(&relay->client, mcp_error(call->id, MCP_INVALID_PARAMS,
						    "tools/call needs a tool's name"));
	else if (job_open(&relay->job_request, &job, &err) < 0)
		refuse(relay, call, err.message);
	else
		judge(relay, &job, call);
}
