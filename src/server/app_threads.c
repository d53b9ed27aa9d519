#include "base/cleanup.h"
#include "server/app.h"
#include "server/settings.h"
#include "server/shapes.h"
#include "store/session.h"

struct thread *loaded_threads;
static size_t loaded_count;

static struct thread *find_thread(const char *id)
{
	struct thread *thread = loaded_threads;
	while (thread && strcmp(thread->id, id) != 0)
		thread = thread->next;
	return thread;
}

struct thread *thread_of(struct call *call)
{
	const char *id = member_text(call->params, "threadId");
	struct thread *thread = find_thread(id);
	if (!thread)
		error_fail(&call->err, "thread not found: %.200s; start or resume it first", id);
	return thread;
}

static enum thread_state state_of(const struct thread *thread)
{
	if (thread->pendings)
		return THREAD_WAITING;
	return thread->turn ? THREAD_ACTIVE : THREAD_IDLE;
}

static json_t *thread_status(const struct thread *thread)
{
	if (!thread || state_of(thread) == THREAD_IDLE)
		return json_pack("{ss}", "type", thread ? "idle" : "notLoaded");
	return json_pack("{ss s[s*]}", "type", "active", "activeFlags",
			 thread->pendings ? "waitingOnApproval" : NULL);
}

void thread_notify(const struct thread *thread, const char *method, json_t *params)
{
	json_object_set_new(params, "threadId", json_string(thread->id));
	server_notify(thread->server, method, params);
}

void thread_tell_status(struct thread *thread)
{
	if (thread->told != state_of(thread))
		thread_notify(thread, "thread/status/changed",
			      json_pack("{so}", "status", thread_status(thread)));
	thread->told = state_of(thread);
}

static json_t *shape_thread(const struct thread_job *opened, const struct thread *thread)
{
	const struct owner *owner = &opened->job.owner;
	json_t *source = opened->parent ? json_pack("{s{s{ss si}}}", "subAgent", "thread_spawn",
						    "parent_thread_id", owner->parent, "depth",
						    (int)opened->depth)
					: json_string("appServer");
	return json_pack("{ss ss ss? sn ss ss ss sb sI sI so so so s[o*]}", "id", owner->session,
			 "sessionId", owner->session, "parentThreadId", owner->parent, "projectId",
			 "preview", "", "modelProvider", "none", "cliVersion", ULTARI_VERSION,
			 "ephemeral", thread && thread->ephemeral, "createdAt",
			 member_count(opened->settings, "createdMs") / 1000, "updatedAt",
			 (json_int_t)time_now_ms() / 1000, "cwd",
			 json_from_text(opened->job.policy.cwd), "source", source, "status",
			 thread_status(thread), "turns",
			 thread && thread->turn ? turn_shape(thread->turn, "inProgress") : NULL);
}

static json_t *shape_result(const struct thread_job *opened, const struct thread *thread)
{
	json_t *saved = json_array();
	FOR_EACH(approval, &opened->job.saved)
		json_array_append_new(saved, saved_to_json(approval));
	json_t *result = shape_policy(&opened->job.policy);
	json_object_update_new(result,
			       json_pack("{so ss ss s{so}}", "thread", shape_thread(opened, thread),
					 "model", "none", "modelProvider", "none", "ultari",
					 "grants", saved));
	return result;
}

static void replace_text(char **text, const char *value)
{
	free(*text);
	*text = must_strdup(value);
}

static struct thread *load_thread(struct server *server, const struct job *job)
{
	struct thread *thread = find_thread(job->owner.session);
	if (!thread) {
		thread = must_realloc(NULL, 1, sizeof(*thread));
		*thread = (struct thread){ .next = loaded_threads,
					   .server = server,
					   .id = must_strdup(job->owner.session) };
		loaded_threads = thread;
		loaded_count++;
	}
	replace_text(&thread->project, job->owner.project);
	replace_text(&thread->cwd, job->policy.cwd);
	return thread;
}

static struct job_request request_for(const struct call *call, const char *id)
{
	const struct thread *thread = find_thread(id);
	return (struct job_request){ .options = call->server->options,
				     .session = id,
				     .turn = thread ? thread->turn : NULL };
}

static int check_choices(struct call *call, const char *id, const json_t *settings)
{
	if (loaded_count >= APP_MAX_THREADS && !find_thread(id))
		return error_fail(&call->err, "%d threads are loaded; end some with thread/archive",
				  APP_MAX_THREADS);
	const char *unbounded =
		member(settings, "parent") ? choices_find_unbounded(call->params) : NULL;
	if (unbounded)
		return error_fail(&call->err, "a child thread has its parent's `%s`; leave it out",
				  unbounded);
	return 0;
}

/* Opens thread `id` with the call's choices over `settings`. */
static int apply_choices(struct call *call, const char *id, json_t *settings,
			 struct thread_job *opened)
{
	int r = check_choices(call, id, settings);
	if (r == 0)
		r = choices_take(member(settings, "choices"), call->params, call->server->directory,
				 &call->err);
	struct job_request request = request_for(call, id);
	if (r == 0)
		r = thread_job_change(&request, settings, opened, &call->err);
	if (r != 0)
		return r;
	FOR_EACH(notice, &opened->job.policy.notices)
		if (notice->for_run)
			server_notify(call->server, "warning",
				      json_pack("{ss so}", "threadId", id, "message",
						json_from_text(notice->text)));
	return 0;
}

static int reopen(struct call *call, const char *id, struct thread_job *opened)
{
	json_auto_t *settings = NULL;
	int r = settings_read(call->server->options->environment, id, &settings, &call->err);
	return r < 0 ? r : apply_choices(call, id, settings, opened);
}

int thread_reconfigure(struct call *call, struct thread *thread)
{
	json_auto_t *asked = json_object();
	int r = choices_take(asked, call->params, NULL, &call->err);
	if (r < 0 || !json_object_size(asked))
		return r;
	AUTO_THREAD_JOB struct thread_job opened = { 0 };
	r = reopen(call, thread->id, &opened);
	if (r == 0)
		load_thread(call->server, &opened.job);
	return r;
}

/* Releases `settings`. */
static int start_thread(struct call *call, json_t *settings)
{
	json_auto_t *owned = settings;
	AUTO_THREAD_JOB struct thread_job opened = { 0 };
	const char *id = arena_printf(&call->arena, "thread-%s", store_new_id(&call->arena));
	int r = apply_choices(call, id, owned, &opened);
	if (r != 0)
		return r;
	struct thread *thread = load_thread(call->server, &opened.job);
	thread->ephemeral = member_flag(call->params, "ephemeral");
	call_reply(call, shape_result(&opened, thread));
	server_notify(call->server, "thread/started",
		      json_pack("{so}", "thread", shape_thread(&opened, thread)));
	return 0;
}

static int start(struct call *call)
{
	return start_thread(call,
			    settings_for_root(call->server->options, call->server->directory));
}

static int start_child(struct call *call)
{
	const struct thread *parent = thread_of(call);
	return parent ? start_thread(call, settings_for_child(parent->id)) : -EINVAL;
}

static int resume(struct call *call)
{
	AUTO_THREAD_JOB struct thread_job opened = { 0 };
	int r = reopen(call, member_text(call->params, "threadId"), &opened);
	if (r != 0)
		return r;
	struct thread *thread = load_thread(call->server, &opened.job);
	questions_load(thread);
	thread->told = state_of(thread);
	call_reply(call, shape_result(&opened, thread));
	questions_resend(thread);
	return 0;
}

static int read_thread(struct call *call)
{
	AUTO_THREAD_JOB struct thread_job opened = { 0 };
	struct job_request request = request_for(call, member_text(call->params, "threadId"));
	request.looks_only = true;
	int r = thread_job_resume(&request, &opened, &call->err);
	return r < 0 ? r : call_reply(call, shape_result(&opened, find_thread(request.session)));
}

static int end_session(const struct thread *thread, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_STORE struct store store = app_store(thread->server, &arena);
	int r = session_end(&store, thread->id, err);
	return r == -ENOENT ? 0 : r;
}

static int archive(struct call *call)
{
	struct thread *thread = thread_of(call);
	if (!thread)
		return -EINVAL;
	if (thread->turn || thread->items)
		return error_fail(&call->err,
				  "the thread is at work; end its turn and its commands");
	int r = end_session(thread, &call->err);
	if (r < 0)
		return r;
	questions_forget(thread);
	call_reply(call, json_object());
	thread_notify(thread, "thread/archived", json_object());

	struct thread **link = &loaded_threads;
	while (*link != thread)
		link = &(*link)->next;
	*link = thread->next;
	loaded_count--;
	buffer_free(&thread->instructions);
	free(thread->id);
	free(thread->project);
	free(thread->cwd);
	free(thread);
	return 0;
}

void threads_on_end(__attribute__((unused)) struct server *server)
{
	struct error err;
	for (const struct thread *thread = loaded_threads; thread; thread = thread->next) {
		if (thread->turn)
			turn_drop_approvals(thread);
		if (thread->ephemeral && end_session(thread, &err) < 0)
			error_print(&err);
	}
}

static void gather_status(struct worker *worker, enum worker_stream stream, const char *bytes,
			  size_t length)
{
	if (stream == WORKER_STDOUT)
		buffer_add_bytes(worker->context, bytes, length);
}

static void reply_status(struct worker *worker, const json_t *outcome)
{
	AUTO_FREE struct buffer *text = worker->context;
	json_t *status = json_loads(buffer_text(text), 0, NULL);
	if (!worker_refuse_if_failed(worker, outcome, status))
		server_reply(worker->server, worker->call_id, status);
	buffer_free(text);
}

/* In a worker, since it tries the sandbox out. */
static int read_status(struct call *call)
{
	static const struct worker_hooks hooks = { .on_output = gather_status,
						   .on_end = reply_status };
	const struct thread *thread = thread_of(call);
	if (!thread)
		return -EINVAL;
	struct buffer *text = must_realloc(NULL, 1, sizeof(*text));
	*text = (struct buffer){ 0 };
	int r = worker_start(call, &(struct worker_request){ .hooks = &hooks, .context = text },
			     json_pack("{ss ss}", "work", "status", "thread", thread->id));
	if (r < 0)
		free(text);
	return r;
}

const struct method thread_methods[] = {
	{ "thread/start", start, FIELDS(MAY("ephemeral", FLAG)) },
	{ "ultari/thread/spawn", start_child,
	  FIELDS(MUST("threadId", TEXT), MAY("ephemeral", FLAG)) },
	{ "thread/resume", resume, FIELDS(MUST("threadId", TEXT)) },
	{ "thread/read", read_thread, FIELDS(MUST("threadId", TEXT)) },
	{ "thread/archive", archive, FIELDS(MUST("threadId", TEXT)) },
	{ "ultari/status", read_status, FIELDS(MUST("threadId", TEXT)) },
	{ 0 },
};
