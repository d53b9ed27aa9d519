#include "base/text.h"
#include "policy/hosts.h"
#include "server/shapes.h"

#define SAVE_COMMAND "acceptWithExecpolicyAmendment"
#define SAVE_HOST "applyNetworkPolicyAmendment"

struct destination {
	const char *host; /* NULL unless the question is about one */
	uint16_t port;
	const char *protocol;
};

static struct destination destination_of(const struct question *question, struct arena *arena)
{
	struct destination to = { .protocol = "socks5Tcp" };
	struct error unusable;
	if (question->kind != QUESTION_HOST || !question->target || question->target[0] == '/' ||
	    host_port_parse(arena, question->target, &to.host, &to.port, &unusable) < 0)
		return (struct destination){ 0 };
	const char *protocol = question->protocol ? question->protocol : "";
	if (text_starts_with(protocol, "http"))
		to.protocol = strcmp(protocol, "http") == 0 ? "http" : "https";
	else if (strstr(protocol, "udp") || strcmp(protocol, "dns") == 0)
		to.protocol = "socks5Udp";
	return to;
}

static bool offers(const struct question *question, enum lifetime lifetime)
{
	return question->lifetimes & 1U << lifetime;
}

const char *shape_request_method(const struct question *question)
{
	if (question->kind == QUESTION_TOOL)
		return "mcpServer/elicitation/request";
	if (question->kind == QUESTION_PATCH)
		return "item/fileChange/requestApproval";
	return question->kind == QUESTION_REQUEST ? "item/permissions/requestApproval"
						  : "item/commandExecution/requestApproval";
}

static void add_part(struct buffer *out, const char *lead, const char *text)
{
	if (!text)
		return;
	buffer_add(out, lead);
	buffer_add_escaped(out, text);
}

/* All that a person needs, since a client of Codex shows no member of ours. */
static json_t *shape_reason(const struct question *question)
{
	AUTO_BUFFER struct buffer text = { 0 };
	add_part(&text, "", question->op);
	add_part(&text, " ", question->target);
	add_part(&text, ": ", question->rule);
	FOR_EACH(grant, &question->grants)
		add_part(&text, grant == question->grants.items ? ". A yes gives " : ", ", *grant);
	add_part(&text, ". Skill: ", question->skill);
	add_part(&text, ". Child of thread ", question->owner.parent);
	add_part(&text, ". Note: ", question->note);
	add_part(&text, ". Reviewer: ", question->advice);
	add_part(&text, ". The agent says: ", question->reason);
	return json_string(buffer_text(&text));
}

static json_t *decision_to_save(const struct question *question, const char *host)
{
	if (!offers(question, LIFETIME_PROJECT))
		return NULL;
	if (question->prefix.count)
		return json_pack("{s{so}}", SAVE_COMMAND, "execpolicy_amendment",
				 json_from_texts(question->prefix));
	return host ? json_pack("{s{s{ss ss}}}", SAVE_HOST, "network_policy_amendment", "host",
				host, "action", "allow")
		    : NULL;
}

static json_t *shape_command_request(const struct question *question)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct destination to = destination_of(question, &arena);
	json_auto_t *save = decision_to_save(question, to.host);
	json_t *host = member(member(save, SAVE_HOST), "network_policy_amendment");
	json_auto_t *permissions = shape_permissions(question->grants);
	return json_pack(
		"{ss ss so so so* sO* sO* so* s[s s* O* s s]}", "kind", "command", "approvalId",
		question->id, "command", json_from_text(question->command), "cwd",
		json_from_text(question->cwd), "networkApprovalContext",
		to.host ? json_pack("{ss ss}", "host", to.host, "protocol", to.protocol) : NULL,
		"additionalPermissions", json_object_size(permissions) ? permissions : NULL,
		"proposedExecpolicyAmendment",
		member(member(save, SAVE_COMMAND), "execpolicy_amendment"),
		"proposedNetworkPolicyAmendments", host ? json_pack("[O]", host) : NULL,
		"availableDecisions", "accept",
		offers(question, LIFETIME_SESSION) ? "acceptForSession" : NULL, save, "decline",
		"cancel");
}

/* The target is SERVER/TOOL, and the command is TOOL. */
static json_t *server_of(const struct question *question)
{
	const char *name = question->target ? question->target : "";
	size_t length = strlen(name), rest = question->command ? strlen(question->command) + 1 : 0;
	return json_stringn(name, rest < length ? length - rest : length);
}

static json_t *shape_tool_request(const struct question *question)
{
	return json_pack("{so ss so s{ss s{}} s{ss s[ss] so so?}}", "serverName",
			 server_of(question), "mode", "form", "message", shape_reason(question),
			 "requestedSchema", "type", "object", "properties", "_meta",
			 "codex_approval_kind", "mcp_tool_call", "persist", "session", "always",
			 "tool_name", json_from_text(question->command), "tool_params",
			 question->detail ? json_loads(question->detail, 0, NULL) : NULL);
}

json_t *shape_request(const struct question *question, const char *item)
{
	const struct owner *owner = &question->owner;
	json_t *params =
		json_pack("{so ss ss sI so so}", "threadId", json_from_text(owner->session),
			  "turnId", owner->turn ? owner->turn : "", "itemId", item, "startedAtMs",
			  (json_int_t)question->asked_ms, "reason", shape_reason(question),
			  "ultari", question_to_json(question));
	if (question->kind == QUESTION_REQUEST)
		json_object_update_new(
			params, json_pack("{so so}", "cwd", json_from_text(question->cwd),
					  "permissions", shape_permissions(question->grants)));
	else if (question->kind == QUESTION_TOOL)
		json_object_update_new(params, shape_tool_request(question));
	else if (question->kind != QUESTION_PATCH)
		json_object_update_new(params, shape_command_request(question));
	return params;
}

/* For the longest time on offer, up to `lifetime`. */
static struct answer yes(const struct question *question, enum lifetime lifetime)
{
	while (lifetime > LIFETIME_ONCE && !offers(question, lifetime))
		lifetime--;
	return (struct answer){ .allowed = true, .lifetime = lifetime, .by = "client" };
}

static struct answer no(const char *comment)
{
	return (struct answer){ .by = "client", .comment = comment };
}

static struct answer read_grants(const struct question *question, const json_t *result,
				 struct arena *arena)
{
	if (member_flag(result, "strictAutoReview"))
		return no("the client made it depend on strictAutoReview, which ultari lacks");
	struct answer answer = yes(
		question, member_is(result, "scope", "session") ? LIFETIME_SESSION : LIFETIME_TURN);
	string_list named = shape_read_grants(result, arena);
	FOR_EACH(asked, &question->grants)
		if (text_is_listed(*asked, &named))
			LIST_PUSH(arena, &answer.grants, *asked);
	return answer.grants.count ? answer : no(NULL);
}

static struct answer read_action(const struct question *question, const json_t *result)
{
	const json_t *meta = member(result, "_meta");
	if (!member_is(result, "action", "accept"))
		return no(NULL);
	if (member_is(meta, "persist", "always"))
		return yes(question, LIFETIME_PROJECT);
	return yes(question,
		   member_is(meta, "persist", "session") ? LIFETIME_SESSION : LIFETIME_ONCE);
}

struct answer shape_read_answer(const struct question *question, const json_t *result,
				struct arena *arena)
{
	if (question->kind == QUESTION_REQUEST)
		return read_grants(question, result, arena);
	if (question->kind == QUESTION_TOOL)
		return read_action(question, result);
	if (member_is(result, "decision", "accept"))
		return yes(question, LIFETIME_COMMAND);
	if (member_is(result, "decision", "acceptForSession"))
		return yes(question, LIFETIME_SESSION);
	json_auto_t *save = decision_to_save(question, destination_of(question, arena).host);
	if (json_equal(member(result, "decision"), save))
		return yes(question, LIFETIME_PROJECT);

	bool cancels = member_is(result, "decision", "cancel");
	struct answer answer = no(cancels || member_is(result, "decision", "decline")
					  ? NULL
					  : "the client's decision was not one of those on offer");
	answer.ends_turn = cancels;
	return answer;
}

json_t *shape_action(const struct question *question)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct destination to = destination_of(question, &arena);
	if (to.host)
		return json_pack("{ss ss si ss ss}", "type", "networkAccess", "host", to.host,
				 "port", to.port, "protocol", to.protocol, "target",
				 question->target);
	if (question->kind == QUESTION_REQUEST)
		return json_pack("{ss so so}", "type", "requestPermissions", "permissions",
				 shape_permissions(question->grants), "reason",
				 json_from_text(question->reason));
	if (question->kind == QUESTION_TOOL)
		return json_pack("{ss so so}", "type", "mcpToolCall", "server", server_of(question),
				 "toolName", json_from_text(question->command));
	if (question->kind == QUESTION_PATCH)
		return json_pack("{ss so s[o]}", "type", "applyPatch", "cwd",
				 json_from_text(question->cwd), "files",
				 json_from_text(question->target));
	return json_pack("{ss ss so so}", "type", "command", "source", "shell", "command",
			 json_from_text(question->command), "cwd", json_from_text(question->cwd));
}
