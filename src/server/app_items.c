/* What a model would have Codex do in a turn. We have no model, so the client asks for it. */
#include "base/cleanup.h"
#include "base/path.h"
#include "base/wait.h"
#include "rules/quote.h"
#include "server/app.h"
#include "server/shapes.h"
#include "server/text.h"

static void item_notify(const struct item *item, const char *method, const char *time_name)
{
	if (item->shape)
		thread_notify(item->thread, method,
			      json_pack("{ss sO sI}", "turnId", item->turn, "item", item->shape,
					time_name, (json_int_t)time_now_ms()));
}

static bool is_command(const struct item *item)
{
	return member_is(item->shape, "type", "commandExecution");
}

/* Takes `length` bytes from the start of `text`. */
static void pass_output(struct item *item, struct buffer *text, size_t length)
{
	if (!length)
		return;
	buffer_add_bytes(&item->output, text->data, length);
	if (item->output.length > 2 * (size_t)APP_DEFAULT_OUTPUT_BYTES)
		text_keep_last(&item->output, APP_DEFAULT_OUTPUT_BYTES);
	if (is_command(item))
		thread_notify(item->thread, "item/commandExecution/outputDelta",
			      json_pack("{ss ss so}", "turnId", item->turn, "itemId", item->id,
					"delta", text_from_output(text->data, length)));
	text_keep_last(text, text->length - length);
}

static void on_output(struct worker *worker, enum worker_stream stream, const char *bytes,
		      size_t length)
{
	struct item *item = worker->context;
	struct buffer *text = &item->unfinished[stream];
	buffer_add_bytes(text, bytes, length);
	pass_output(item, text, text_whole_length(text->data, text->length));
}

static void on_event(struct worker *worker, const json_t *event)
{
	questions_on_event(worker->context, event);
}

static json_t *conclude(struct item *item, const json_t *outcome)
{
	json_int_t status = member_count(outcome, "status");
	bool refused = member_flag(outcome, "refused") || (item->declined && !is_command(item));
	const char *word = status ? "failed" : "completed";
	text_keep_last(&item->output, APP_DEFAULT_OUTPUT_BYTES);
	json_t *output = text_from_output(buffer_text(&item->output), item->output.length);
	json_object_set_new(item->shape, "status", json_string(refused ? "declined" : word));
	if (is_command(item))
		json_object_update_new(item->shape,
				       json_pack("{sI sI so}", "exitCode", status, "durationMs",
						 (json_int_t)(time_steady_ms() - item->started_ms),
						 "aggregatedOutput", TAKE(output)));
	json_t *denials = member(outcome, "denials");
	return json_pack("{sO so so*}", "item", item->shape, "denials",
			 denials ? json_incref(denials) : json_array(), "output", output);
}

static json_t *conclude_request(const json_t *outcome)
{
	AUTO_ARENA struct arena arena = { 0 };
	json_t *result = json_copy(member(outcome, "result"));
	if (member(result, "grants"))
		json_object_set_new(result, "permissions",
				    shape_permissions(member_texts(result, "grants", &arena)));
	return result;
}

static void item_free(struct item *item)
{
	buffer_free(&item->output);
	json_decref(item->shape);
	free(item->id);
	free(item->turn);
	free(item);
}

static void on_end(struct worker *worker, const json_t *outcome)
{
	struct item *item = worker->context;
	struct thread *thread = item->thread;
	questions_drop(item);
	for (int i = 0; i < WORKER_STREAMS; i++) {
		pass_output(item, &item->unfinished[i], item->unfinished[i].length);
		buffer_free(&item->unfinished[i]);
	}
	json_auto_t *result = item->shape ? conclude(item, outcome) : conclude_request(outcome);
	item_notify(item, "item/completed", "completedAtMs");
	if (!worker_refuse_if_failed(worker, outcome, result && !member(outcome, "error")))
		server_reply(worker->server, worker->call_id, TAKE(result));

	struct item **link = &thread->items;
	while (*link != item)
		link = &(*link)->next;
	*link = item->next;
	if (member_flag(outcome, "endsTurn") && item_is_of_turn(item))
		turn_interrupt(thread);
	else
		turn_follow_items(thread);
	item_free(item);
}

static struct thread *thread_at_work(struct call *call)
{
	struct thread *thread = thread_of(call);
	if (!thread || (thread->turn && !thread->interrupted))
		return thread;
	error_fail(&call->err, "the thread has no open turn; send turn/start first");
	return NULL;
}

/* Releases `order` and `shape`. */
static int start_item(struct call *call, struct thread *thread, struct worker_request *request,
		      json_t *order, json_t *shape)
{
	static const struct worker_hooks hooks = { on_event, on_output, on_end };
	const char *id = member_text(call->params, "itemId");
	struct item *item = must_realloc(NULL, 1, sizeof(*item));
	*item = (struct item){ .next = thread->items,
			       .thread = thread,
			       .id = must_strdup(id ? id : store_new_id(&call->arena)),
			       .turn = must_strdup(thread->turn),
			       .shape = shape,
			       .started_ms = time_steady_ms() };
	const struct buffer *told = &thread->instructions;
	json_object_update_new(
		order, json_pack("{ss ss ss so*}", "thread", thread->id, "turn", thread->turn,
				 "asks", "client", "instructions",
				 told->length ? text_from_output(told->data, told->length) : NULL));
	request->hooks = &hooks;
	request->context = item;
	int r = worker_start(call, request, order);
	if (r < 0) {
		item_free(item);
		return r;
	}
	item->worker = call->server->workers;
	thread->items = item;
	json_object_update_new(shape, json_pack("{ss ss}", "id", item->id, "status", "inProgress"));
	item_notify(item, "item/started", "startedAtMs");
	return 0;
}

static int run_command(struct call *call)
{
	const json_t *params = call->params;
	struct thread *thread = thread_at_work(call);
	/* What is typed later would be no part of the question. */
	if (member(params, "escalate") &&
	    (member_flag(params, "tty") || member_flag(params, "streamStdin")))
		return error_fail(&call->err, "a command that leaves the sandbox takes no input; "
					      "leave out `tty` and `streamStdin`");
	struct worker_request request = { 0 };
	json_t *order = thread ? command_prepare(call, thread->cwd, &request) : NULL;
	if (!order)
		return -EINVAL;
	json_object_update_new(order, json_pack("{sO? sO?}", "escalate", member(params, "escalate"),
						"prefixRule", member(params, "prefixRule")));
	AUTO_BUFFER struct buffer line = { 0 };
	quote_command((char *const *)member_texts(params, "command", &call->arena).items, &line);
	const char *cwd = member_text(order, "cwd");
	json_t *shape = json_pack("{ss so so s[] ss?}", "type", "commandExecution", "command",
				  json_from_text(buffer_text(&line)), "cwd",
				  json_from_text(cwd ? cwd : thread->cwd), "commandActions",
				  "processId", request.name);
	return start_item(call, thread, &request, order, shape);
}

static int apply_patch(struct call *call)
{
	const json_t *params = call->params;
	struct thread *thread = thread_at_work(call);
	if (!thread)
		return -EINVAL;
	const char *cwd = member_text(params, "cwd");
	cwd = cwd ? path_join(&call->arena, thread->cwd, cwd) : thread->cwd;

	/* The worker tells of a mistake, in the words that a model knows. */
	const char *text = member_text(params, "patch");
	struct patch patch;
	if (patch_parse(&call->arena, SPAN(text), &patch, &call->err) < 0)
		patch = (struct patch){ 0 };
	json_t *order =
		json_pack("{ss sO sO? so}", "work", "patch", "patch", member(params, "patch"),
			  "reason", member(params, "reason"), "cwd", json_from_text(cwd));
	return start_item(
		call, thread, &(struct worker_request){ .changes_files = true }, order,
		json_pack("{ss so}", "type", "fileChange", "changes", shape_changes(&patch, cwd)));
}

static int request_permissions(struct call *call)
{
	struct thread *thread = thread_at_work(call);
	if (!thread)
		return -EINVAL;
	string_list grants = shape_read_grants(call->params, &call->arena);
	if (!grants.count)
		return error_fail(&call->err, "name what is needed, in `permissions` or `grants`");
	json_t *order =
		json_pack("{ss so sO?}", "work", "request", "grants", json_from_texts(grants),
			  "reason", member(call->params, "reason"));
	return start_item(call, thread, &(struct worker_request){ 0 }, order, NULL);
}

static int approve_tool(struct call *call)
{
	struct thread *thread = thread_at_work(call);
	if (!thread)
		return -EINVAL;
	return start_item(call, thread, &(struct worker_request){ 0 },
			  json_pack("{ss sO}", "work", "tool", "params", call->params), NULL);
}

#define ITEM_FIELDS(...) FIELDS(MUST("threadId", TEXT), MAY("itemId", TEXT), __VA_ARGS__)

const struct method item_methods[] = {
	{ "ultari/command/run", run_command,
	  ITEM_FIELDS(COMMAND_FIELDS, MAY("escalate", TEXT), MAY("prefixRule", TEXTS),
		      MAY("sandboxPolicy", UNSUPPORTED), MAY("permissionProfile", UNSUPPORTED)) },
	{ "ultari/patch/apply", apply_patch,
	  ITEM_FIELDS(MUST("patch", TEXT), MAY("cwd", TEXT), MAY("reason", TEXT)) },
	{ "ultari/permissions/request", request_permissions,
	  ITEM_FIELDS(MAY("permissions", OBJECT), MAY("grants", TEXTS), MAY("reason", TEXT)) },
	{ "ultari/tool/approve", approve_tool,
	  ITEM_FIELDS(MUST("server", TEXT), MUST("tool", TEXT), MAY("arguments", OBJECT),
		      MAY("annotations", OBJECT)) },
	{ 0 },
};
