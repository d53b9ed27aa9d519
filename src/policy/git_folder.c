#include "policy/git_folder.h"

#include <string.h>

#include "base/cleanup.h"
#include "base/glob.h"
#include "base/path.h"
#include "policy/folding.h"

struct row {
	char pattern[36];
	enum git_role role;
};

/* After gitrepository-layout(5). In both tables the first match decides; none is GIT_CLOSED. */
static const struct row top_names[] = {
	{ "objects", GIT_FOLDER },      { "refs", GIT_FOLDER },
	{ "logs", GIT_FOLDER },         { "info", GIT_FOLDER },
	{ "hooks", GIT_FOLDER },        { "branches", GIT_FOLDER },
	{ "modules", GIT_FOLDER },      { "worktrees", GIT_FOLDER },
	{ "rebase-merge", GIT_FOLDER }, { "rebase-apply", GIT_FOLDER },
	{ "sequencer", GIT_FOLDER },    { "rr-cache", GIT_FOLDER },
	{ "reftable", GIT_FOLDER },     { "lfs", GIT_FOLDER },
	{ "config", GIT_CONFIG },       { "config.lock", GIT_LOCK },
	{ "index", GIT_INDEX },         { "index.lock*", GIT_LOCK },
	{ "index.stash.*", GIT_LOCK },  { "next-index-*", GIT_LOCK },
	{ "HEAD", GIT_HEAD },           { "HEAD.lock", GIT_LOCK },
	{ "commondir", GIT_COMMONDIR }, { "gitdir", GIT_BACK_POINTER },
	{ "*_HEAD", GIT_FREE },         { "*_HEAD.lock", GIT_FREE },
	{ "*_EDITMSG*", GIT_FREE },     { "lost-found", GIT_FOLDER },
	{ "MERGE_RR", GIT_RERERE },     { "MERGE_RR.lock", GIT_LOCK },
	{ "MERGE_*", GIT_FREE },        { "AUTO_MERGE*", GIT_FREE },
	{ "SQUASH_MSG*", GIT_FREE },    { "BISECT_*", GIT_FREE },
	{ "NOTES_MERGE_*", GIT_FREE },  { "EDIT_DESCRIPTION*", GIT_FREE },
	{ "ADD_EDIT.patch", GIT_FREE }, { "addp-hunk-edit.diff", GIT_FREE },
	{ "packed-refs*", GIT_FREE },   { "rebased-patches", GIT_FREE },
	{ "shallow", GIT_FREE },        { "shallow.lock", GIT_FREE },
	{ "shallow_??????", GIT_FREE }, { "gc.pid*", GIT_FREE },
	{ "gc.log*", GIT_FREE },        { "description", GIT_FREE },
	{ "locked", GIT_FREE },         { "config.worktree", GIT_CLOSED },
	{ "remotes", GIT_CLOSED },
};

/* Here * also matches a slash. */
static const struct row inner_names[] = {
	{ "*/.ultari-*", GIT_CLOSED }, /* where the broker writes what it has vetted */
	{ "objects/info", GIT_FOLDER },
	{ "objects/info/packs*", GIT_FREE },
	{ "objects/info/commit-graph*", GIT_FREE },
	{ "objects/info/tmp_graph_*", GIT_FREE },
	{ "objects/info/*", GIT_CLOSED },
	{ "objects/*/info/*", GIT_CLOSED }, /* a push's quarantine is moved up one level */
	{ "objects/*", GIT_FREE },
	{ "refs/*", GIT_FREE },
	{ "logs/*", GIT_FREE },
	{ "info/exclude", GIT_FREE },
	{ "info/attributes", GIT_FREE },
	{ "info/refs*", GIT_FREE },
	{ "info/sparse-checkout*", GIT_FREE },
	{ "hooks/*/*", GIT_CLOSED },
	{ "hooks/*.sample", GIT_SAMPLE },
	{ "rebase-merge/git-rebase-todo", GIT_TODO },
	{ "rebase-merge/git-rebase-todo.lock", GIT_LOCK },
	{ "rebase-merge/strategy", GIT_STRATEGY },
	{ "rebase-merge/*", GIT_FREE },
	{ "rebase-apply/strategy", GIT_STRATEGY },
	{ "rebase-apply/apply-opt", GIT_APPLY_OPTIONS },
	{ "rebase-apply/*", GIT_FREE },
	{ "sequencer/todo", GIT_TODO },
	{ "sequencer/todo.lock", GIT_LOCK },
	{ "sequencer/opts", GIT_PICK_OPTIONS },
	{ "sequencer/opts.lock", GIT_LOCK },
	{ "sequencer/*", GIT_FREE },
	{ "rr-cache/*", GIT_FREE },
	{ "reftable/*", GIT_FREE },
	{ "lfs/*", GIT_FREE },
	{ "lost-found/*", GIT_FREE },
};

static const struct row *row_for(const char *name, size_t length)
{
	bool inner = memchr(name, '/', length);
	const struct row *rows = inner ? inner_names : top_names;
	for (size_t i = 0; i < (inner ? COUNT_OF(inner_names) : COUNT_OF(top_names)); i++)
		if (wildcard_matches(rows[i].pattern, name, length))
			return &rows[i];
	return NULL;
}

static bool matches(const char *pattern, const char *text)
{
	return wildcard_matches(pattern, text, strlen(text));
}

bool git_name_is_probe(const char *name)
{
	return name[0] == 't' && matches("t??????", name) && !strchr(name, '/');
}

/* What sed, vim and nano make beside a message that they edit. */
static bool is_editors_file(const char *rest)
{
	return !strchr(rest, '/') &&
	       (matches("sed??????", rest) || matches("4913", rest) || matches(".*.sw?", rest));
}

/*
 * The tables ignore ASCII case. A file system may also take another script's letter for one of
 * ours, drop a dot or space from the end of a name, or know it by a short one.
 */
static bool has_one_reading(const char *rest)
{
	for (const char *at = rest; *at; at++)
		if ((unsigned char)*at >= 0x80 || (strchr(". ", *at) && (!at[1] || at[1] == '/')))
			return false;
	return !folding_has_short_name(rest);
}

/* .gitmodules can name any folder below modules/, so no data there may amount to a repository. */
static bool could_found_repository(const char *rest)
{
	return matches("*/objects", rest) || matches("*/objects/*", rest) ||
	       matches("*/commondir", rest);
}

static enum git_role role_of(const struct git_entry *entry, const char *rest)
{
	if (!*rest || (!entry->established && git_name_is_probe(rest)))
		return GIT_FOLDER;
	if (is_editors_file(rest))
		return GIT_FREE;
	const struct row *row = row_for(rest, strlen(rest));
	if (!row || (entry->kind != GIT_KIND_MAIN && could_found_repository(rest)))
		return GIT_CLOSED;
	if (!has_one_reading(rest) && !matches("*refs/*", rest))
		return GIT_CLOSED;

	bool linked = entry->kind == GIT_KIND_LINKED;
	if (linked && (row->role == GIT_CONFIG || matches("objects*", rest)))
		return GIT_CLOSED;
	if (row->role == GIT_COMMONDIR || row->role == GIT_BACK_POINTER)
		return linked && !entry->established ? row->role : GIT_CLOSED;
	return row->role == GIT_SAMPLE && entry->established ? GIT_CLOSED : row->role;
}

/* A submodule's name may hold slashes. It ends before the first part that git would own. */
static const char *skip_module_name(const char *name)
{
	const char *end = name + strcspn(name, "/");
	while (*end && !row_for(end + 1, strcspn(end + 1, "/")))
		end += 1 + strcspn(end + 1, "/");
	return end;
}

/* Steps into the git folder of a submodule or worktree, if `rest` leads into one. */
static const char *enter_inner_folder(struct git_entry *entry, const char *rest, bool at_root)
{
	const char *module = path_after(rest, "modules");
	const char *worktree = path_after(rest, "worktrees");
	if (module && *module) {
		entry->kind = GIT_KIND_MODULE;
		return skip_module_name(module);
	}
	if (!worktree || !*worktree || !at_root || entry->kind == GIT_KIND_LINKED)
		return NULL;
	entry->kind = GIT_KIND_LINKED;
	return worktree + strcspn(worktree, "/");
}

struct git_entry git_entry_at(const struct git_policy *git, const char *path)
{
	struct git_entry entry = { 0 };
	FOR_EACH(folder, &git->folders)
		if (path_is_within(path, folder->path) &&
		    strlen(folder->path) > entry.folder_length)
			entry = (struct git_entry){ .root = folder,
						    .folder_length = strlen(folder->path),
						    .kind = folder->kind,
						    .established = !folder->absent };
	if (!entry.root)
		return entry;
	FOR_EACH(kept, &git->kept)
		if (path_is_within(path, *kept))
			return entry;

	const char *rest = path_after(path, entry.root->path);
	bool at_root = true;
	for (const char *end; (end = enter_inner_folder(&entry, rest, at_root)); at_root = false) {
		entry.folder_length = (size_t)(end - path);
		entry.established = false;
		rest = end + (*end == '/');
	}
	entry.role = role_of(&entry, rest);
	entry.vital = entry.established &&
		      (!*rest || entry.role == GIT_HEAD || entry.role == GIT_CONFIG ||
		       matches("objects", rest) || matches("refs", rest));
	return entry;
}
