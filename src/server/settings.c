#include "server/settings.h"

#include <stddef.h>

#include "base/cleanup.h"
#include "store/session.h"

enum { SETTINGS_VERSION = 1 };

static const struct flag {
	const char *name;
	enum field_type type;
	size_t offset;
} flags[] = {
	{ "sandbox", FIELD_TEXT, offsetof(struct config_options, sandbox) },
	{ "ask-for-approval", FIELD_TEXT, offsetof(struct config_options, approval) },
	{ "permission-profile", FIELD_TEXT, offsetof(struct config_options, permission_profile) },
	{ "profile", FIELD_TEXT, offsetof(struct config_options, config_profile) },
	{ "cd", FIELD_TEXT, offsetof(struct config_options, directory) },
	{ "watch", FIELD_TEXT, offsetof(struct config_options, watch) },
	{ "add-dir", FIELD_TEXTS, offsetof(struct config_options, add_dirs) },
	{ "grant", FIELD_TEXTS, offsetof(struct config_options, grants) },
	{ "publish", FIELD_TEXTS, offsetof(struct config_options, published) },
	{ "config", FIELD_TEXTS, offsetof(struct config_options, overrides) },
	{ "approve-for-me", FIELD_FLAG, offsetof(struct config_options, approve_for_me) },
	{ "yolo", FIELD_FLAG, offsetof(struct config_options, yolo) },
};

/* Only those that were given. */
static json_t *flags_to_json(const struct config_options *options)
{
	json_t *object = json_object();
	for (const struct flag *flag = flags; flag < flags + COUNT_OF(flags); flag++) {
		const void *field = (const char *)options + flag->offset;
		if (flag->type == FIELD_TEXT && *(const char *const *)field)
			json_object_set_new(object, flag->name,
					    json_from_text(*(const char *const *)field));
		if (flag->type == FIELD_TEXTS && ((const string_list *)field)->count)
			json_object_set_new(object, flag->name,
					    json_from_texts(*(const string_list *)field));
		if (flag->type == FIELD_FLAG && *(const bool *)field)
			json_object_set_new(object, flag->name, json_true());
	}
	return object;
}

static void flags_from_json(const json_t *object, struct arena *arena,
			    struct config_options *options)
{
	for (const struct flag *flag = flags; flag < flags + COUNT_OF(flags); flag++) {
		void *field = (char *)options + flag->offset;
		if (flag->type == FIELD_TEXT)
			*(const char **)field = member_text(object, flag->name);
		else if (flag->type == FIELD_TEXTS)
			*(string_list *)field = member_texts(object, flag->name, arena);
		else
			*(bool *)field = member_flag(object, flag->name);
	}
}

static json_t *new_settings(const char *name, json_t *base)
{
	return json_pack("{si sI s{} so}", "version", SETTINGS_VERSION, "createdMs",
			 (json_int_t)time_now_ms(), "choices", name, base);
}

json_t *settings_for_root(const struct config_options *options, const char *directory)
{
	struct config_options placed = *options;
	placed.directory = directory;
	return new_settings("flags", flags_to_json(&placed));
}

json_t *settings_for_child(const char *parent)
{
	return new_settings("parent", json_string(parent));
}

int settings_read(char *const *environment, const char *thread, json_t **ret, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_STORE struct store store = { .root = config_state_folder(environment, &arena) };
	struct session session;
	json_auto_t *settings = NULL;
	int r = session_find(&store, thread, &arena, &session, err);
	if (r == 0)
		r = session_read_settings(&session, &settings, err);
	if (r == -ENOENT || (r == 0 && !member(settings, "choices"))) {
		error_fail(err, "thread not found: %.200s", thread);
		return -ENOENT;
	}
	if (r == 0 && member_count(settings, "version") != SETTINGS_VERSION)
		r = error_fail(err, "thread %s was started by a later release of ultari", thread);
	if (r == 0)
		*ret = TAKE(settings);
	return r;
}

static int open_thread(const struct job_request *request, struct thread_job *thread,
		       unsigned descendants, struct error *err);

static int open_parent(const struct job_request *request, struct thread_job *thread,
		       unsigned descendants, struct error *err)
{
	if (descendants == THREAD_MAX_DEPTH)
		return error_fail(err, "a thread can have %d ancestors at most", THREAD_MAX_DEPTH);
	struct job_request above = { .options = request->options,
				     .session = member_text(thread->settings, "parent"),
				     .looks_only = request->looks_only };
	struct thread_job *parent = thread->parent = arena_alloc(&thread->arena, sizeof(*parent));
	int r = settings_read(request->options->environment, above.session, &parent->settings, err);
	if (r == 0)
		r = open_thread(&above, parent, descendants + 1, err);
	thread->depth = parent->depth + 1;
	return r;
}

static int open_thread(const struct job_request *request, struct thread_job *thread,
		       unsigned descendants, struct error *err)
{
	struct config_options options = { .environment = request->options->environment };
	struct job_request own = *request;
	own.options = &options;
	own.parent = member_text(thread->settings, "parent");
	int r = own.parent ? open_parent(request, thread, descendants, err) : 0;
	if (r < 0)
		return r;

	const struct thread_job *parent = thread->parent;
	own.limit = parent ? &parent->job.policy : NULL;
	thread->flags = json_incref(parent ? parent->flags : member(thread->settings, "flags"));
	thread->choices = parent ? json_copy(parent->choices) : json_object();
	flags_from_json(thread->flags, &thread->arena, &options);
	json_auto_t *chosen = json_copy(member(thread->settings, "choices"));
	thread->workdir = parent ? parent->workdir : NULL;
	/* Another workspace would bring other rules, and no limit bounds those. */
	if (member(chosen, "cwd") && (parent || member(chosen, "runtimeWorkspaceRoots")))
		thread->workdir = member_text(chosen, "cwd");
	if (parent)
		json_object_del(chosen, "cwd");
	own.workdir = own.workdir ? own.workdir : thread->workdir;
	r = choices_take(thread->choices, chosen, NULL, err);
	if (r == 0)
		r = choices_apply(thread->choices, &thread->arena, &options, err);
	return r < 0 ? r : job_open(&own, &thread->job, err);
}

int thread_job_resume(const struct job_request *request, struct thread_job *thread,
		      struct error *err)
{
	int r = settings_read(request->options->environment, request->session, &thread->settings,
			      err);
	return r < 0 ? r : open_thread(request, thread, 0, err);
}

int thread_job_change(const struct job_request *request, json_t *settings,
		      struct thread_job *thread, struct error *err)
{
	struct job *job = &thread->job;
	struct session session;
	thread->settings = json_incref(settings);
	int r = open_thread(request, thread, 0, err);
	if (r == 0 && job->is_nested)
		r = error_fail(err, "a thread cannot be kept from inside a sandbox of ultari; use "
				    "command/exec, or start the server outside");
	if (r == 0)
		r = session_find(&job->store, request->session, &job->arena, &session, err);
	if (r == 0)
		r = session_keep_settings(&job->store, &session, settings, err);
	return r < 0 ? r : job_log_mode(job, err);
}

int thread_job_open(const struct job_request *request, struct thread_job *thread, struct error *err)
{
	json_auto_t *given = request->session ? flags_to_json(request->options) : NULL;
	if (given && !json_object_size(given) &&
	    settings_read(request->options->environment, request->session, &thread->settings,
			  err) == 0)
		return open_thread(request, thread, 0, err);
	return job_open(request, &thread->job, err);
}

void thread_job_close(struct thread_job *thread)
{
	job_close(&thread->job);
	if (thread->parent)
		thread_job_close(thread->parent);
	json_decref(thread->settings);
	json_decref(thread->flags);
	json_decref(thread->choices);
	arena_free(&thread->arena);
}
