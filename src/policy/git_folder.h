/*
 * What the `git` grant opens in a repository's git folder, by an allow-list of names. No I/O.
 * The folder's rule stays read-only, so the walls give nothing: the broker does each write.
 */
#pragma once

#include <stdbool.h>

#include "base/memory.h"

/* The key of the rule that protects a submodule's pointer, which the grant may vet and replace. */
#define GIT_SUBMODULE_RULE "a submodule's .git"

enum git_kind {
	GIT_KIND_MAIN,
	GIT_KIND_MODULE, /* modules/NAME */
	GIT_KIND_LINKED, /* worktrees/NAME */
};

struct git_folder {
	const char *path;
	const char *tree; /* its working tree, or NULL */
	enum git_kind kind;
	bool absent; /* `git init` is yet to make it */
};

struct git_policy {
	bool granted;
	LIST_OF(struct git_folder) folders; /* those that the grant opens, or would */
	string_list kept;                   /* hooks and included settings, wherever they lie */
};

enum git_role {
	GIT_CLOSED,
	GIT_FREE,   /* data: any plain file or folder */
	GIT_FOLDER, /* may only be a folder */
	GIT_LOCK,   /* about to become a vetted file, so only its maker may touch it */
	GIT_SAMPLE, /* an example hook; accepted and thrown away */
	/* Vetted when another file is renamed onto it. */
	GIT_CONFIG,
	GIT_INDEX,
	GIT_HEAD,
	GIT_TODO,
	GIT_RERERE, /* names files for the next commit to copy or rewrite, so none is kept */
	GIT_PICK_OPTIONS,
	/* Git writes these in place, so the command gets a stand-in whose content is vetted. */
	GIT_STRATEGY,
	GIT_APPLY_OPTIONS,
	GIT_COMMONDIR,
	GIT_BACK_POINTER, /* worktrees/NAME/gitdir */
	GIT_POINTER,      /* the .git file of a submodule or linked worktree */
};

struct git_entry {
	const struct git_folder *root; /* NULL outside every git folder */
	enum git_role role;
	/* The innermost git folder, which is the first `folder_length` bytes of the path. */
	size_t folder_length;
	enum git_kind kind;
	bool established; /* that folder is `root`, and was in use at the start */
	/* Without it git would pass the folder over, and take the working tree for a repository. */
	bool vital;
};

struct git_entry git_entry_at(const struct git_policy *git, const char *path);

static inline bool git_role_is_renamed_onto(enum git_role role)
{
	return role >= GIT_CONFIG && role <= GIT_PICK_OPTIONS;
}

static inline bool git_entry_is_staged(const struct git_entry *entry)
{
	return entry->role >= GIT_STRATEGY || entry->role == GIT_SAMPLE ||
	       (entry->role == GIT_HEAD && !entry->established);
}

/* Whether the name may be written, or replaced. The broker may still refuse the content. */
static inline bool git_entry_allows(const struct git_entry *entry, bool replaces)
{
	if (git_role_is_renamed_onto(entry->role))
		return replaces || git_entry_is_staged(entry);
	return entry->role != GIT_CLOSED && !(replaces && entry->vital);
}

/* Whether `name` is the file, and then the link, with which `git init` tries the file system. */
bool git_name_is_probe(const char *name);
