/* The fs/ methods of the exec-server protocol, inside a worker. */
#include <stdio.h>

#include "base/cleanup.h"
#include "exec/changes.h"
#include "exec/consent.h"
#include "exec/files.h"
#include "server/base64.h"
#include "server/uri.h"
#include "server/work.h"

struct task {
	struct files files;
	const json_t *params;
	const char *path; /* the one that is being worked on */
	json_t *result;
	struct error err; /* if the parameters are at fault */
};

/* Codex takes these for true when they are left out. */
static bool is_on(const struct task *task, const char *name)
{
	return !json_is_false(member(task->params, name));
}

static int take_path(struct task *task, const char *name)
{
	const char *uri = member_text(task->params, name);
	struct resolver resolver = { .arena = &task->files.job->arena };
	int r = uri_to_path(uri ? uri : "", resolver.arena, &task->path, &task->err);
	if (r < 0 || is_on(task, "followSymlinks"))
		return r;
	/* A link in a hidden folder is for the policy to refuse, which tells nothing of it. */
	string_list links = resolve(&resolver, "/", task->path).links;
	FOR_EACH(link, &links)
		if (paths_decide(&task->files.job->policy.paths, PATH_READ, *link).verdict ==
		    VERDICT_ALLOW)
			return -ELOOP;
	return 0;
}

static int get_metadata(struct task *task)
{
	struct file_facts facts;
	int r = files_examine(&task->files, task->path, &facts);
	if (r == 0)
		task->result = json_pack("{sb sb sb sI sI sI}", "isDirectory", facts.is_folder,
					 "isFile", facts.is_file, "isSymlink", facts.is_link,
					 "size", (json_int_t)facts.size, "createdAtMs",
					 (json_int_t)facts.created_ms, "modifiedAtMs",
					 (json_int_t)facts.modified_ms);
	return r;
}

static int canonicalize(struct task *task)
{
	const char *path;
	int r = files_resolve(&task->files, task->path, &path);
	if (r == 0)
		task->result = json_pack("{so}", "path", uri_from_path(path));
	return r;
}

static int read_directory(struct task *task)
{
	file_facts_list list;
	int r = files_list(&task->files, task->path, &list);
	if (r < 0)
		return r;
	json_t *entries = json_array();
	FOR_EACH(entry, &list)
		json_array_append_new(entries,
				      json_pack("{so sb sb}", "fileName",
						json_from_text(entry->name), "isDirectory",
						entry->is_folder, "isFile", entry->is_file));
	task->result = json_pack("{so}", "entries", entries);
	return 0;
}

static size_t walk_limit(const json_t *options, const char *name)
{
	json_int_t limit = member_count(options, name);
	return member(options, name) && limit >= 0 && limit < FILES_MAX_NAMES ? (size_t)limit
									      : FILES_MAX_NAMES;
}

static int walk(struct task *task)
{
	const json_t *options = member(task->params, "options");
	struct walk walk = { .max_depth = walk_limit(options, "maxDepth"),
			     .max_folders = walk_limit(options, "maxDirectories"),
			     .max_names = walk_limit(options, "maxEntries"),
			     .follows_links = member_flag(options, "followDirectorySymlinks"),
			     .skips_dot_folders = member_flag(options, "pruneHiddenDirectories") };
	int r = files_walk(&task->files, task->path, &walk);
	json_t *entries = json_array();
	FOR_EACH(entry, &walk.found)
		json_array_append_new(entries,
				      json_pack("{so ss}", "path", uri_from_path(entry->name),
						"kind", entry->is_folder ? "directory" : "file"));
	task->result =
		json_pack("{so s[] sb}", "entries", entries, "errors", "truncated", walk.cut_short);
	return r;
}

static int read_file(struct task *task)
{
	AUTO_BUFFER struct buffer content = { 0 };
	int r = files_read(&task->files, task->path, &content);
	if (r < 0)
		return r;
	task->result = json_integer((json_int_t)content.length);
	size_t sent = fwrite(buffer_text(&content), 1, content.length, stdout);
	return sent == content.length && fflush(stdout) == 0 ? 0 : -EIO;
}

static int write_content(struct task *task, const struct buffer *content)
{
	return files_write(&task->files, task->path,
			   (struct span){ buffer_text(content), content->length });
}

static int write_file(struct task *task)
{
	AUTO_BUFFER struct buffer content = { 0 };
	int r = base64_decode(member_text(task->params, "dataBase64"), &content, &task->err);
	return r < 0 ? r : write_content(task, &content);
}

static int copy(struct task *task)
{
	AUTO_BUFFER struct buffer content = { 0 };
	int r = files_read(&task->files, task->path, &content);
	if (r == 0)
		r = take_path(task, "destinationPath");
	return r < 0 ? r : write_content(task, &content);
}

static int create_directory(struct task *task)
{
	return files_make_folder(&task->files, task->path, is_on(task, "recursive"));
}

static int remove_path(struct task *task)
{
	int r = files_remove(&task->files, task->path, is_on(task, "recursive"));
	return r == -ENOENT && is_on(task, "force") ? 0 : r;
}

static const struct operation {
	const char *method, *path;
	int (*perform)(struct task *task);
} operations[] = {
	{ "fs/getMetadata", "path", get_metadata },
	{ "fs/canonicalize", "path", canonicalize },
	{ "fs/readDirectory", "path", read_directory },
	{ "fs/walk", "path", walk },
	{ "fs/readFile", "path", read_file },
	{ "fs/writeFile", "path", write_file },
	{ "fs/copy", "sourcePath", copy },
	{ "fs/createDirectory", "path", create_directory },
	{ "fs/remove", "path", remove_path },
};

static json_t *describe_failure(const struct task *task, int result)
{
	if (task->err.message[0])
		return work_failure(RPC_INVALID_PARAMS, task->err.message);
	AUTO_BUFFER struct buffer text = { 0 };
	if (task->files.refusal.op) {
		struct denials denials = {
			.list = { &(struct denial){ .ruling = task->files.refusal }, 1 }
		};
		denials_describe(&denials, &text);
		consent_describe(task->files.job, &text);
		work_advise(task->files.job, &denials, &text);
		return work_failure(RPC_INVALID_REQUEST, buffer_text(&text));
	}
	buffer_add_escaped(&text, task->path);
	if (result == -EFBIG)
		buffer_printf(&text, ": a file can have %d MiB at most", FILES_MAX_BYTES >> 20);
	else if (result == -E2BIG)
		buffer_printf(&text, ": more than %d names; use a command", FILES_MAX_NAMES);
	else
		buffer_printf(&text, ": %s", change_strerror(result));
	bool is_misuse = result == -EACCES || result == -EISDIR || result == CHANGE_NOT_PLAIN;
	int code = is_misuse ? RPC_INVALID_REQUEST : RPC_INTERNAL_ERROR;
	return work_failure(result == -ENOENT ? RPC_NOT_FOUND : code, buffer_text(&text));
}

json_t *work_on_files(struct job *job, const char *method, const json_t *params)
{
	const struct operation *operation = operations;
	while (strcmp(operation->method, method) != 0)
		if (++operation == operations + COUNT_OF(operations))
			return work_failure(RPC_UNKNOWN_METHOD, method);

	struct task task = { .files = { .job = job, .claim.command = method }, .params = params };
	int r = take_path(&task, operation->path);
	if (r == 0)
		r = files_begin(&task.files);
	if (r == 0)
		r = operation->perform(&task);
	json_auto_t *result = task.result ? task.result : json_object();
	return r < 0 ? describe_failure(&task, r)
		     : json_pack("{si sO}", "status", 0, "result", result);
}
