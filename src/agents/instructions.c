#include "agents/instructions.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "agents/call.h"
#include "agents/system.h"
#include "base/cleanup.h"
#include "base/file.h"
#include "base/host.h"
#include "base/path.h"
#include "base/realpath.h"
#include "exec/ruling.h"

struct reading {
	const struct policy *policy;
	const char *written;
	struct arena *arena;
	struct resolver resolver;
	string_list queue; /* of files to read, and of folders of rules */
	json_t *seen;
	size_t lookups;
	struct error *err;
};

static int count_lookup(struct reading *reading, const char *path)
{
	reading->lookups += 1 + strlen(path) / 64;
	return reading->lookups > INSTRUCTIONS_MAX_LOOKUPS
		       ? error_fail(reading->err, "it names too many other files to check")
		       : 0;
}

static int consider(struct reading *reading, const char *path)
{
	int r = count_lookup(reading, path);
	if (r < 0)
		return r;
	struct resolved file = resolve_for_agent(&reading->resolver, "/", path);
	if (reading->written && strcmp(file.path, reading->written) == 0)
		return error_fail(reading->err, "it is read before what is written can be checked");
	if (file.presence != PRESENT || json_object_get(reading->seen, path))
		return 0;
	if (decide_unwatched(reading->policy, PATH_READ, file.path).verdict != VERDICT_ALLOW)
		return error_fail(reading->err, "it leads to %s, which is hidden", file.path);
	json_object_set_new_nocheck(reading->seen, path, json_true());
	LIST_PUSH(reading->arena, &reading->queue, path);
	/* Its imports may start from either folder. */
	return file.links.count ? consider(reading, file.path) : 0;
}

static int consider_import(struct reading *reading, const char *folder, const char *name)
{
	const char *home = reading->policy->home;
	const char *in_home = home ? path_after(name, "~") : NULL;
	const char *path =
		path_fold(reading->arena, in_home ? home : folder, in_home ? in_home : name);
	int r = count_lookup(reading, name);
	/* No agent imports a folder, and a name that is cut short is often one. */
	return r < 0 || host_check_folder(path) == 0 ? r : consider(reading, path);
}

/* Markdown may end the name at any mark, as in **@name**. */
static int consider_word(struct reading *reading, const char *folder, const char *word)
{
	char name[CALL_MAX_PATH];
	int r = 0;
	for (size_t length = 0; r == 0 && length < sizeof(name); length++, word++) {
		name[length] = '\0';
		if (length && !isalnum((unsigned char)*word) && *word != '/' &&
		    (*word & 0xc0) != 0x80)
			r = consider_import(reading, folder, name);
		if (!*word || isspace((unsigned char)*word))
			break;
		word += word[0] == '\\' && word[1] == ' ';
		name[length] = *word;
	}
	return r;
}

static int follow(struct reading *reading, const char *path)
{
	folder_entry_list entries = { 0 };
	int r = system_list_folder(path, reading->arena, &entries);
	for (size_t i = 0; r == 0 && i < entries.count; i++)
		r = consider(reading, path_join(reading->arena, path, entries.items[i].name));
	if (entries.count)
		return r;

	AUTO_BUFFER struct buffer text = { 0 };
	r = file_read(AT_FDCWD, path, INSTRUCTIONS_MAX_BYTES, &text);
	if (r == -EFBIG)
		return error_fail(reading->err, "it leads to %s, which is too large to check",
				  path);
	const char *folder = path_parent(reading->arena, path);
	const char *start = buffer_text(&text);
	r = 0;
	for (size_t i = 0; r == 0 && i < text.length; i++)
		if (start[i] == '@' && !(i && isalnum((unsigned char)start[i - 1])))
			r = consider_word(reading, folder, start + i + 1);
	return r;
}

static int check_folder(struct reading *reading, const char *folder)
{
	static const char *const names[] = { "AGENTS.md",    "CLAUDE.md", "CLAUDE.local.md",
					     "CONTEXT.md",   "GEMINI.md", ".claude/CLAUDE.md",
					     ".claude/rules" };
	for (size_t i = 0; i < COUNT_OF(names); i++) {
		const char *file = path_join(reading->arena, folder, names[i]);
		reading->queue.count = 0;
		int r = consider(reading, file);
		for (size_t next = 0; r == 0 && next < reading->queue.count; next++)
			r = follow(reading, reading->queue.items[next]);
		if (r < 0)
			return error_prefix(reading->err, r, "the agent would give the model %s",
					    file);
	}
	return 0;
}

int instructions_check(const struct policy *policy, const char *path, const char *written,
		       struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	json_auto_t *seen = json_object();
	struct reading reading = { policy,       written,   &arena, { .arena = &arena },
				   .seen = seen, .err = err };
	int r = 0;
	for (; r == 0 && policy->sandboxed && path[1]; path = path_parent(&arena, path)) {
		/* Those elsewhere are the user's own. */
		const char *folder = resolve(&reading.resolver, "/", path).path;
		bool is_home = policy->home && path_is_within(policy->home, folder);
		if ((path_is_within(folder, policy->project_root) && !is_home) ||
		    paths_access(&policy->paths, folder) == ACCESS_WRITE)
			r = check_folder(&reading, path);
	}
	return r;
}
