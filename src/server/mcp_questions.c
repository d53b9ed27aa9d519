/*
 * A call that needs a yes. Its asker, a process of its own, sends us {"posted": QUESTION} if the
 * client should show a form, and in the end {"refusal": TEXT or null}.
 */
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "base/cleanup.h"
#include "exec/access.h"
#include "exec/consent.h"
#include "server/mcp_relay.h"
#include "store/desk.h"

#define OTHER_WAY                                                                                  \
	"the user can run `ultari approvals` in another terminal and keep it open; then call the " \
	"tool again"

static void on_posted(void *fd, const struct question *question)
{
	line_send_json(*(int *)fd, json_pack("{so}", "posted", question_to_json(question)));
}

static const char *explain_no(struct job *job, const struct mcp_plea *plea)
{
	const struct answer *no = &job->last_no;
	const char *by = no->by ? no->by : "nobody";
	const char *reason = "the user said no; do not work round this";
	if (job->is_nested)
		reason = "inside another sandbox no one can be asked; the user can set the tool's "
			 "approval_mode to \"approve\"";
	else if (strcmp(by, "reviewer") == 0)
		reason = "the reviewer said no";
	else if (!consent_was_refused(job))
		reason = "no one answered: " OTHER_WAY;
	else if (strcmp(by, "client") == 0)
		reason = "the answer was no; do not work round this. If no question was shown, the "
			 "user can add "
			 "--wait-for-approval 60 to `ultari mcp`, and answer with `ultari "
			 "approvals`";
	return arena_printf(&job->arena, "%s needs an approval (%s), and %s%s%s", plea->name,
			    plea->decision.rule, reason, no->comment ? ": " : "",
			    no->comment ? no->comment : "");
}

/* As a -c flag, so that the administrator's list of reviewers still binds. */
static void choose_reviewer(struct config_options *options, const char *reviewer,
			    struct arena *arena)
{
	string_list overrides = { 0 };
	FOR_EACH(item, &options->overrides)
		LIST_PUSH(arena, &overrides, *item);
	LIST_PUSH(arena, &overrides, arena_printf(arena, "approvals_reviewer=\"%s\"", reviewer));
	if (options->approve_for_me)
		LIST_PUSH(arena, &overrides, "approval_policy=\"on-request\"");
	options->overrides = overrides;
	options->approve_for_me = false;
}

void mcp_question_ask(const struct mcp_relay *relay, const struct mcp_plea *plea, int fd)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct config_options options = *relay->job_request.options;
	if (plea->reviewer)
		choose_reviewer(&options, plea->reviewer, &arena);
	struct job_request request = relay->job_request;
	request.options = &options;
	request.looks_only = false;
	/* Whoever says how long to wait means `ultari approvals`: some clients decline every form.
	 */
	if (relay->client_has_forms && !request.audience.wait_ms) {
		request.audience.on_posted = on_posted;
		request.audience.context = &fd;
	}
	AUTO_FREE char *detail = json_dumps(plea->arguments, JSON_INDENT(2) | JSON_ENCODE_ANY);
	const struct claim claim = { plea->tool, .detail = detail,
				     .hold = &(struct hold){ .abandoned = fd } };

	struct error err;
	AUTO_JOB struct job job = { 0 };
	const char *refusal = NULL;
	if (detail && strlen(detail) > MCP_MAX_ARGUMENTS)
		refusal = arena_printf(
			&arena, "its arguments are larger than the %d KiB that a question can show",
			MCP_MAX_ARGUMENTS >> 10);
	else if (job_open(&request, &job, &err) < 0)
		refusal = err.message;
	else if (access_tool(&job, &claim, plea->name, plea->decision).verdict != VERDICT_ALLOW)
		refusal = explain_no(&job, plea);
	line_send_json(fd, json_pack("{so}", "refusal", json_from_text(refusal)));
}

int mcp_question_start(struct mcp_relay *relay, struct mcp_message *call,
		       const struct mcp_plea *plea, struct error *err)
{
	struct mcp_held *held = relay->held;
	while (held->call.json)
		if (++held == relay->held + MCP_MAX_QUESTIONS)
			return error_fail(
				err, "%d calls are waiting for an approval; try again after those",
				MCP_MAX_QUESTIONS);
	mcp_message_read_whole(call);
	struct mcp_plea whole = *plea;
	whole.arguments = json_object_get(call->params, "arguments");
	int fd = mcp_asker_start(relay, &whole, err);
	if (fd < 0)
		return fd;
	*held = (struct mcp_held){ .call = *call, .asker.fd = fd };
	*call = (struct mcp_message){ 0 };
	relay->has_asked = true;
	return 0;
}

static json_t *form_id(const struct mcp_relay *relay, const struct mcp_held *held)
{
	return json_sprintf("%s%s", relay->id_prefix, json_string_value(held->question));
}

static json_t *describe(const struct question *question, struct arena *arena)
{
	AUTO_BUFFER struct buffer text = { 0 };
	buffer_add_escaped(&text,
			   arena_printf(arena, "ultari: allow the tool %s? Asked because: %s",
					question->target, question->rule));
	if (question->advice) {
		buffer_add(&text, "\nReviewer: ");
		buffer_add_escaped(&text, question->advice);
	}
	const char *detail = question->detail ? question->detail : "";
	char *rest = arena_strndup(arena, detail, MIN(strlen(detail), MCP_SHOWN_ARGUMENTS));
	for (const char *line; *detail && (line = strsep(&rest, "\n"));) {
		buffer_add(&text, "\n");
		buffer_add_escaped(&text, line);
	}
	if (strlen(detail) > MCP_SHOWN_ARGUMENTS)
		buffer_printf(
			&text,
			"\n%zu more bytes are not shown; `ultari approvals list --json` has them",
			strlen(detail) - MCP_SHOWN_ARGUMENTS);
	return json_string(buffer_text(&text));
}

/* The field is required, because some clients accept a form with none by themselves. */
static json_t *make_form(const struct question *question)
{
	json_t *choices = json_pack("[ss]", "no", "once");
	for (enum lifetime lifetime = LIFETIME_SESSION; lifetime <= LIFETIME_PROJECT; lifetime++)
		if (question->lifetimes & 1U << lifetime)
			json_array_append_new(choices, json_string(lifetime_name(lifetime)));
	return json_pack("{ss s{s{ss ss ss so}} s[s]}", "type", "object", "properties", "allow",
			 "type", "string", "title", "Allow", "description",
			 "session and project allow this tool with any arguments", "enum", choices,
			 "required", "allow");
}

static void show_form(struct mcp_relay *relay, struct mcp_held *held, const json_t *posted)
{
	struct error err;
	struct question question;
	AUTO_ARENA struct arena arena = { 0 };
	if (held->cancelled || question_from_json(posted, &arena, &question, &err) < 0) {
		mcp_asker_abandon(held->asker.fd);
		return;
	}
	held->question = json_string(question.id);
	mcp_reply(&relay->client,
		  json_pack("{ss so ss s{so so}}", "jsonrpc", "2.0", "id", form_id(relay, held),
			    "method", "elicitation/create", "params", "message",
			    describe(&question, &arena), "requestedSchema", make_form(&question)));
}

static void conclude(struct mcp_relay *relay, struct mcp_held *held, const char *refusal)
{
	if (held->question)
		mcp_reply(&relay->client, json_pack("{ss ss s{so}}", "jsonrpc", "2.0", "method",
						    "notifications/cancelled", "params",
						    "requestId", form_id(relay, held)));
	if (!held->cancelled)
		mcp_call_conclude(relay, &held->call, refusal);
	json_decref(held->question);
	mcp_message_free(&held->call);
	line_reader_free(&held->asker);
	close(held->asker.fd);
	*held = (struct mcp_held){ 0 };
}

void mcp_question_hear_asker(struct mcp_relay *relay, struct mcp_held *held)
{
	line_reader_fill(&held->asker);
	for (struct line line; line_reader_next(&held->asker, &line) == LINE_READY;) {
		struct error err;
		json_auto_t *report = line_parse(line, &err);
		const json_t *refusal = json_object_get(report, "refusal");
		if (json_is_null(refusal) || json_is_string(refusal)) {
			conclude(relay, held, json_string_value(refusal));
			return;
		}
		show_form(relay, held, json_object_get(report, "posted"));
	}
	if (held->asker.ended)
		conclude(relay, held, "the question was lost; call the tool again");
}

static struct answer answer_in(const struct mcp_message *response)
{
	struct error ignored;
	struct answer answer = { .by = "client" };
	const char *action = mcp_name_of(json_object_get(response->result, "action"));
	const char *choice =
		mcp_name_of(json_object_get(json_object_get(response->result, "content"), "allow"));
	answer.allowed = action && strcmp(action, "accept") == 0 && choice &&
			 lifetime_parse(choice, &answer.lifetime, &ignored) == 0;
	return answer;
}

void mcp_question_hear_client(struct mcp_relay *relay, const struct mcp_message *response)
{
	const char *id = json_string_value(response->id) + strlen(relay->id_prefix);
	for (struct mcp_held *held = relay->held; held < relay->held + MCP_MAX_QUESTIONS; held++) {
		if (!held->question || strcmp(json_string_value(held->question), id) != 0)
			continue;
		struct error err;
		struct answer answer = answer_in(response);
		AUTO_STORE struct store store = { .root = relay->request->job->store.root };
		if (desk_answer(&store, id, &answer, &err) < 0)
			mcp_asker_abandon(held->asker.fd);
		json_decref(TAKE(held->question));
	}
}

void mcp_questions_cancel(struct mcp_relay *relay, const json_t *id)
{
	for (struct mcp_held *held = relay->held; held < relay->held + MCP_MAX_QUESTIONS; held++) {
		if (held->call.json && (!id || mcp_id_equals(held->call.id, id))) {
			held->cancelled = true;
			mcp_asker_abandon(held->asker.fd);
		}
	}
}
