#include "server/work.h"

#include <stdio.h>

#include "approval/review.h"
#include "base/cleanup.h"
#include "base/status.h"
#include "exec/access.h"
#include "exec/ahead.h"
#include "exec/consent.h"
#include "exec/patch.h"
#include "exec/plea.h"
#include "server/limit.h"
#include "server/mcp_relay.h"
#include "server/settings.h"

struct work {
	const struct server *server;
	const json_t *order;
	int events_fd;
	bool looks_only;
	struct arena arena;
	struct policy limit;
	struct thread_job thread;
	struct error err;
};

/* Releases `event`. The descriptor waits, and only one thread at a time has anything to say. */
static void report(const struct work *work, const char *name, json_t *event)
{
	json_object_set_new(event, "event", json_string(name));
	line_send_json(work->events_fd, event);
}

static void on_posted(void *context, const struct question *question)
{
	report(context, "posted", json_pack("{so}", "question", question_to_json(question)));
}

static void on_settled(void *context, const struct question *question, const struct answer *answer)
{
	bool midway = question->kind != QUESTION_COMMAND && question->kind != QUESTION_ESCALATION &&
		      member_is(((struct work *)context)->order, "work", "run");
	report(context, "settled",
	       json_pack("{so sb sb sb}", "question", question_to_json(question), "allowed",
			 answer->allowed, "endsTurn", answer->ends_turn, "midway", midway));
}

static void on_review(void *context, const struct question *question, const struct review *review)
{
	static const char *const outcomes[] = { [REVIEW_FAILED] = "aborted",
						[REVIEW_TIMED_OUT] = "timedOut",
						[REVIEW_DENIED] = "denied",
						[REVIEW_APPROVED] = "approved" };
	json_t *event = json_pack("{so}", "question", question_to_json(question));
	if (review)
		json_object_update_new(event,
				       json_pack("{ss ss? ss? so}", "outcome",
						 outcomes[review->outcome], "risk", review->risk,
						 "authorization", review->authorization,
						 "rationale", json_from_text(review->rationale)));
	report(context, "review", event);
}

static struct audience choose_audience(struct work *work)
{
	if (!member_is(work->order, "asks", "client"))
		return (struct audience){ .wait_ms = work->server->wait_ms };
	return (struct audience){ .on_posted = on_posted,
				  .on_settled = on_settled,
				  .on_review = on_review,
				  .context = work,
				  .instructions = member_text(work->order, "instructions") };
}

static int open_job(struct work *work)
{
	const json_t *order = work->order;
	struct config_options options = *work->server->options;
	struct job_request request = { .options = &options,
				       .session = member_text(order, "thread"),
				       .turn = member_text(order, "turn"),
				       .workdir = member_text(order, "cwd"),
				       .audience = choose_audience(work),
				       .looks_only = work->looks_only };
	if (request.session)
		return thread_job_resume(&request, &work->thread, &work->err);

	const char *limit = member_text(order, "limit");
	request.session = member_text(order, "session");
	request.limit = limit ? &work->limit : NULL;
	int r = choices_apply(member(order, "choices"), &work->arena, &options, &work->err);
	if (r == 0 && limit)
		r = limit_load(limit, member_text(order, "limitWorkspace"), &options, &work->arena,
			       &work->limit, &work->err);
	if (r == 0)
		r = job_open(&request, &work->thread.job, &work->err);
	if (member_is(order, "asks", "nobody"))
		work->thread.job.asks_no_more = true;
	return r;
}

static void add_patterns(const json_t *policy, const char *name, struct arena *arena,
			 env_entry_list *list)
{
	string_list patterns = member_texts(policy, name, arena);
	FOR_EACH(pattern, &patterns)
		LIST_PUSH(arena, list, (struct env_entry){ .name = *pattern });
}

/* A variable that is null goes into `unset`. */
static void add_variables(json_t *object, struct arena *arena, env_entry_list *set,
			  env_entry_list *unset)
{
	const char *name;
	json_t *value;
	json_object_foreach(object, name, value) {
		LIST_PUSH(arena, json_is_null(value) ? unset : set,
			  (struct env_entry){ .name = name, .value = json_string_value(value) });
	}
}

/* The client's policy comes first, and ours then judges what is left. */
static void choose_environment(struct work *work, struct exec_request *request)
{
	struct arena *arena = &work->arena;
	const json_t *asked = member(work->order, "envPolicy");
	struct env_policy policy = { .secrets = ENV_SECRETS_KEPT };
	if (json_is_false(member(asked, "ignoreDefaultExcludes")))
		policy.secrets = ENV_SECRETS_STRICT;
	if (member(asked, "inherit") && !member_is(asked, "inherit", "all"))
		policy.inherit =
			member_is(asked, "inherit", "core") ? ENV_INHERIT_CORE : ENV_INHERIT_NONE;
	add_patterns(asked, "exclude", arena, &policy.exclude);
	add_patterns(asked, "includeOnly", arena, &policy.include_only);
	add_variables(member(asked, "set"), arena, &policy.set, &policy.exclude);
	add_variables(member(work->order, "env"), arena, &request->variables, &policy.exclude);
	if (asked || policy.exclude.count)
		request->inherited =
			env_build(&policy, work->server->options->environment,
				  (struct env_setting){ .cwd = request->job->policy.cwd }, arena);
}

static json_t *outcome_of(const struct exec_result *result)
{
	json_t *denials = json_array();
	FOR_EACH(denial, &result->denials.list)
		if (!denial->quiet)
			json_array_append_new(denials, ruling_to_json(&denial->ruling));
	bool denied = result->run.status && !result->refused && json_array_size(denials);
	return json_pack("{si so sb sb sb}", "status", result->run.status, "denials", denials,
			 "refused", result->refused, "denied", denied, "endsTurn",
			 result->ends_turn);
}

static void print_warnings(struct work *work)
{
	FOR_EACH(notice, &work->thread.job.policy.notices) {
		struct error warning;
		if (!notice->for_run)
			continue;
		error_fail(&warning, "warning: %s", notice->text);
		error_print(&warning);
	}
}

void work_advise(struct job *job, const struct denials *denials, struct buffer *out)
{
	bool would_ask = false;
	FOR_EACH(denial, &denials->list)
		would_ask |= !denial->quiet && denial->ruling.verdict == VERDICT_ASK;
	if (would_ask && job->policy.approval.asks && !job->asks_no_more &&
	    !consent_is_possible(job))
		buffer_add(out, "ultari: " CONSENT_NOBODY "; then try again\n");
}

static json_t *run_command(struct work *work)
{
	const json_t *order = work->order;
	struct exec_request request = {
		.job = &work->thread.job,
		.argv = (char *const *)member_texts(order, "argv", &work->arena).items,
		.timeout_ms = (uint64_t)member_count(order, "timeoutMs"),
		.escalation = member_text(order, "escalate"),
		.prefix = member_texts(order, "prefixRule", &work->arena),
		.reports = member(order, "thread") != NULL,
	};
	choose_environment(work, &request);
	report(work, "ready", json_object());
	print_warnings(work);

	AUTO_EXEC_RESULT struct exec_result result = { 0 };
	AUTO_BUFFER struct buffer lines = { 0 };
	if (exec_run(&request, &result, &work->err) < 0)
		error_print(&work->err);
	else
		exec_describe(&request, &result, &lines);
	if (result.run.status)
		work_advise(request.job, &result.denials, &lines);
	fputs(buffer_text(&lines), stderr);
	return outcome_of(&result);
}

static json_t *apply_patch(struct work *work)
{
	const char *text = member_text(work->order, "patch");
	struct patch_request request = { .job = &work->thread.job,
					 .text = SPAN(text),
					 .reason = member_text(work->order, "reason") };
	AUTO_EXEC_RESULT struct exec_result result = { 0 };
	AUTO_BUFFER struct buffer lines = { 0 };
	exec_patch(&request, &result, &lines);
	fputs(buffer_text(&lines), stderr);
	return outcome_of(&result);
}

static json_t *request_grants(struct work *work)
{
	struct claim claim = { .command = "request_permissions",
			       .reason = member_text(work->order, "reason") };
	struct job *job = &work->thread.job;
	struct plea_outcome outcome =
		plea_put(job, &claim, member_texts(work->order, "grants", &work->arena), NULL);
	struct answer answer = outcome.answer;
	AUTO_BUFFER struct buffer lines = { 0 };
	plea_describe(job, &outcome, NULL, &lines);
	return json_pack("{si sb s{so ss so}}", "status", !answer.allowed, "endsTurn",
			 answer.ends_turn, "result", "grants",
			 json_from_texts(answer.allowed ? answer.grants : (string_list){ 0 }),
			 "scope", answer.lifetime > LIFETIME_TURN ? "session" : "turn", "output",
			 json_from_text(buffer_text(&lines)));
}

static struct ruling judge_tool(struct job *job, const json_t *params, const char *arguments)
{
	struct tool_call call = { member_text(params, "server"), member_text(params, "tool"),
				  mcp_hints_in(params) };
	const char *name = arena_printf(&job->arena, "%s/%s", call.server, call.tool);
	struct tool_decision decision = tools_decide(&job->policy, &call, &job->arena);
	/* An app may insist on a person. */
	const char *reviewer = tools_reviewer(&job->policy.tools, call.server);
	if (reviewer && strcmp(reviewer, "user") == 0)
		job->policy.approval.reviewer = REVIEWER_USER;
	return access_tool(job, &(struct claim){ call.tool, .detail = arguments }, name, decision);
}

static json_t *approve_tool(struct work *work)
{
	struct job *job = &work->thread.job;
	const json_t *params = member(work->order, "params");
	AUTO_FREE char *arguments = json_dumps(member(params, "arguments"), JSON_INDENT(2));
	if (arguments && strlen(arguments) > MCP_MAX_ARGUMENTS)
		return work_failure(RPC_INVALID_REQUEST,
				    arena_printf(&work->arena,
						 "`arguments` can have %d KiB at most",
						 MCP_MAX_ARGUMENTS >> 10));
	struct ruling ruling = judge_tool(job, params, arguments);
	AUTO_BUFFER struct buffer lines = { 0 };
	consent_describe(job, &lines);
	return json_pack("{si sb s{sb so so}}", "status", 0, "endsTurn", job->last_no.ends_turn,
			 "result", "allowed", ruling.verdict == VERDICT_ALLOW, "rule",
			 json_from_text(ruling.rule), "output",
			 json_from_text(buffer_text(&lines)));
}

static json_t *print_status(struct work *work)
{
	int r = work->server->print_status(work->server, member_text(work->order, "thread"),
					   &work->err);
	fflush(stdout);
	return r < 0 ? work_failure(RPC_INVALID_REQUEST, work->err.message)
		     : json_pack("{si}", "status", r);
}

json_t *work_failure(int code, const char *message)
{
	return json_pack("{si si so}", "status", STATUS_FAILED, "code", code, "error",
			 json_from_text(message));
}

static json_t *do_work(struct work *work)
{
	const json_t *order = work->order;
	if (member_is(order, "work", "status"))
		return print_status(work);
	if (open_job(work) < 0)
		return work_failure(RPC_INVALID_REQUEST, work->err.message);
	if (member_is(order, "work", "run"))
		return run_command(work);
	if (member_is(order, "work", "patch"))
		return apply_patch(work);
	if (member_is(order, "work", "request"))
		return request_grants(work);
	if (member_is(order, "work", "tool"))
		return approve_tool(work);
	return work_on_files(&work->thread.job, member_text(order, "work"),
			     member(order, "params"));
}

void work_carry_out(const struct server *server, const json_t *order, int events_fd)
{
	struct work work = { .server = server, .order = order, .events_fd = events_fd };
	report(&work, "end", do_work(&work));
	thread_job_close(&work.thread);
}

static waitable build_ahead(const struct server *server, const json_t *model)
{
	struct work work = {
		.server = server, .order = model, .events_fd = -1, .looks_only = true
	};
	waitable outdated =
		open_job(&work) < 0 ? WAITABLE_NONE : exec_build_ahead(&work.thread.job);
	thread_job_close(&work.thread);
	policy_free(&work.limit);
	arena_free(&work.arena);
	return outdated;
}

/* NULL if the server has no use for us any more. */
static json_t *await_order(int fd, waitable outdated)
{
	if (wait_for_any((waitable[]){ fd, outdated }, 2, WAIT_FOREVER) == 1)
		sandbox_discard_ahead();
	struct line_reader reader = { .fd = fd };
	struct line line;
	struct error err;
	json_t *order = NULL;
	while (!order && (line_reader_fill(&reader), !reader.ended))
		if (line_reader_next(&reader, &line) == LINE_READY)
			order = line_parse(line, &err);
	line_reader_free(&reader);
	return order;
}

void work_stand_by(const struct server *server, const json_t *model, int order_fd, int events_fd)
{
	json_auto_t *order = await_order(order_fd, build_ahead(server, model));
	fd_close(&order_fd);
	if (order)
		work_carry_out(server, order, events_fd);
	sandbox_discard_ahead();
}
