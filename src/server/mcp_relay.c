/* Which messages pass as they are, and which we look into. */
#include "server/mcp_relay.h"

#include <string.h>

#include "base/text.h"

/* A server that needs a page visited first says so with this error. */
enum { MCP_URL_ELICITATION_REQUIRED = -32042 };

void mcp_pass_on(struct mcp_peer *peer, const struct mcp_message *message)
{
	line_writer_add(&peer->to, (struct line){ message->bytes.data, message->bytes.length });
}

void mcp_reply(struct mcp_peer *peer, json_t *reply)
{
	size_t before = peer->to.queue.length;
	line_writer_add_json(&peer->to, reply);
	peer->replied += peer->to.queue.length - before;
}

static bool is_method(const struct mcp_message *message, const char *method)
{
	return texts_are_equal(message->method, method);
}

static bool answers_us(const struct mcp_relay *relay, const struct mcp_message *message)
{
	const char *id = mcp_name_of(message->id);
	return !message->method && id && text_starts_with(id, relay->id_prefix);
}

/* Whoever waits on a refused message's id gets the error. False if no one can be told so. */
static bool fail_exchange(struct mcp_relay *relay, struct mcp_peer *sender,
			  const struct mcp_message *message, const struct error *err)
{
	if (!message->id || answers_us(relay, message))
		return false;
	struct mcp_peer *other = sender == &relay->client ? &relay->server : &relay->client;
	mcp_reply(json_object_get(message->json, "method") ? sender : other,
		  mcp_error(message->id, MCP_INVALID_REQUEST, err->message));
	return true;
}

static json_t *capability(const json_t *object, const char *name)
{
	return json_object_get(json_object_get(object, "capabilities"), name);
}

static void note_request(struct mcp_relay *relay, const struct mcp_message *request)
{
	if (is_method(request, "initialize")) {
		const json_t *forms = capability(request->params, "elicitation");
		relay->client_has_forms =
			json_is_object(forms) &&
			(json_object_get(forms, "form") || !json_object_get(forms, "url"));
		json_decref(relay->initializing);
		relay->initializing = json_incref(request->id);
	} else if (is_method(request, "tools/list")) {
		if (json_array_size(relay->listings) == MCP_MAX_LISTINGS)
			json_array_remove(relay->listings, 0);
		json_array_append(relay->listings, request->id);
	} else if (is_method(request, "notifications/cancelled")) {
		const json_t *id = json_object_get(request->params, "requestId");
		if (id)
			mcp_questions_cancel(relay, id);
	}
}

void mcp_from_client(struct mcp_relay *relay, struct line line)
{
	struct error err;
	AUTO_MCP_MESSAGE struct mcp_message message = { 0 };
	if (mcp_message_read(line, &message, &err) < 0) {
		error_prefix(&err, 0, "ultari did not pass the client's message on");
		if (!fail_exchange(relay, &relay->client, &message, &err))
			mcp_reply(&relay->client,
				  mcp_error(NULL, MCP_INVALID_REQUEST, err.message));
	} else if (answers_us(relay, &message)) {
		mcp_question_hear_client(relay, &message);
	} else if (is_method(&message, "tools/call")) {
		mcp_call_judge(relay, &message);
	} else if (is_method(&message, "server/discover") && message.id) {
		/* The client then falls back on `initialize`, where capabilities are agreed. */
		mcp_reply(&relay->client,
			  mcp_error(message.id, MCP_NO_SUCH_METHOD, "Method not found"));
	} else {
		note_request(relay, &message);
		mcp_pass_on(&relay->server, &message);
	}
}

static bool take_listing(struct mcp_relay *relay, const json_t *id)
{
	for (size_t i = 0; i < json_array_size(relay->listings); i++)
		if (mcp_id_equals(json_array_get(relay->listings, i), id))
			return json_array_remove(relay->listings, i) == 0;
	return false;
}

static bool elicits(const struct mcp_message *message)
{
	const json_t *code = json_object_get(json_object_get(message->json, "error"), "code");
	return is_method(message, "elicitation/create") ||
	       json_number_value(code) == MCP_URL_ELICITATION_REQUIRED ||
	       json_object_size(json_object_get(message->result, "inputRequests"));
}

static bool may_elicit(const struct mcp_relay *relay)
{
	struct error err;
	AUTO_JOB struct job job = { 0 };
	return job_open(&relay->job_request, &job, &err) == 0 &&
	       job.policy.approval.asks & ASK_MCP_ELICITATIONS;
}

static void decline(struct mcp_relay *relay, const struct mcp_message *message)
{
	if (!message->id)
		return;
	if (message->method)
		mcp_reply(&relay->server,
			  mcp_result(message->id, json_pack("{ss}", "action", "decline")));
	else
		line_writer_add_json(&relay->client.to,
				     mcp_error(message->id, MCP_INVALID_REQUEST,
					       "ultari: the server has a question for the user, "
					       "which the approval policy refuses"));
}

void mcp_from_server(struct mcp_relay *relay, struct line line)
{
	struct error err;
	AUTO_MCP_MESSAGE struct mcp_message message = { 0 };
	if (mcp_message_read(line, &message, &err) < 0) {
		error_prefix(&err, 0, "a line from the MCP server was dropped");
		error_print(&err);
		fail_exchange(relay, &relay->server, &message, &err);
		return;
	}
	if (elicits(&message) && !may_elicit(relay)) {
		decline(relay, &message);
		return;
	}
	if (is_method(&message, "notifications/tools/list_changed"))
		json_object_clear(relay->hints);
	if (!message.method && mcp_id_equals(message.id, relay->initializing)) {
		relay->server_wants_state =
			json_object_get(capability(message.result, "experimental"), MCP_STATE_KEY);
		json_decref(relay->initializing);
		relay->initializing = NULL;
	}
	if (!message.method && take_listing(relay, message.id))
		mcp_tools_learn(relay, &message);
	mcp_pass_on(&relay->client, &message);
}
