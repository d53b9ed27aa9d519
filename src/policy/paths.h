/*
 * The file system half of a policy, and the decisions on it. No I/O: every path given here is a
 * real path (base/path.h), and a link is judged by passing what it reaches.
 *
 * A matching deny glob beats everything. Otherwise the rule with the longest path decides. With
 * no rule, there is no access.
 */
#pragma once

#include <stdbool.h>

#include "base/buffer.h"
#include "base/glob.h"
#include "base/memory.h"
#include "policy/decision.h"
#include "policy/git_folder.h"

enum access { ACCESS_DENY, ACCESS_READ, ACCESS_WRITE };

/* Why a rule exists. That also says whether a grant can override it. */
enum rule_kind {
	RULE_PROFILE,   /* from the profile or a flag; no grant overrides its `deny` */
	RULE_GRANT,     /* given by the user for this run */
	RULE_PROTECTED, /* a name through which the host would run a program */
	RULE_SECRET,    /* a well-known credential store */
	RULE_SYSTEM,    /* /dev, /proc, /sys */
	RULE_CACHE,     /* the workspace's private cache */
	RULE_OWN,       /* our state, settings or program; never overridden */
	RULE_GIT,       /* only in a decision; the key is what follows "the git grant" */
	RULE_REQUIRED,  /* from the administrator; never overridden */
};

struct path_rule {
	const char *path;        /* for a glob, its base, which is never a pattern */
	const struct glob *glob; /* NULL for a plain subtree */
	enum access access;
	enum rule_kind kind;
	const char *key; /* as the user would write it: ":workspace_roots/.git", "~/.ssh" */
	struct origin origin;
	bool absent; /* known not to exist when the policy was made */
	bool lapses; /* it is there only because its path exists */
	/* In a nested sandbox, what the outer rule around this one passes on to it. */
	bool in_tree_with_holes; /* so the broker does its writing too */
	bool keeps_git_guard;    /* it names a .git that the user outside did not name */
};

typedef LIST_OF(struct path_rule) path_rule_list;

struct path_policy {
	path_rule_list rules; /* one per path, in path_compare() order */
	path_rule_list globs; /* all deny */
	/* Links on the way to a restricted path. Changing one would lead the host elsewhere. */
	path_rule_list pinned_links;
	struct git_policy git;
	const struct path_policy *folded; /* see folding.h; NULL where case matters */
	bool write_grants_barred;         /* the administrator allows only read-only */
};

/* Adds a rule or glob. A rule replaces any other for the same path. */
void paths_set(struct path_policy *paths, struct arena *arena, struct path_rule rule);

/* The plain rule with the longest path that holds `path`, or NULL. Ignores globs. */
const struct path_rule *paths_rule_for(const struct path_policy *paths, const char *path);

/* The plain rule for exactly `path`, or NULL. */
const struct path_rule *paths_rule_at(const struct path_policy *paths, const char *path);

/* A plain rule for something below `path` that gives less than `access`, or NULL. */
const struct path_rule *paths_rule_below(const struct path_policy *paths, const char *path,
					 enum access access);

/* The access that the plain rules give. Ignores globs. */
enum access paths_access(const struct path_policy *paths, const char *path);

/* A rule or glob that gives less than `access` to something below `path`, or NULL. */
const struct path_rule *paths_hole_below(const struct path_policy *paths, const char *path,
					 enum access access);

/* Whether `rule` hides a part of a tree that is otherwise readable. */
bool paths_rule_hides(const struct path_policy *paths, const struct path_rule *rule);

enum path_op {
	PATH_READ,    /* read a file or list a directory */
	PATH_WRITE,   /* change a file or its metadata; create a file or directory */
	PATH_REPLACE, /* remove it, rename it or onto it, or make it a link */
};

struct path_decision {
	enum verdict verdict;
	const struct path_rule *rule; /* NULL if no rule covers the path */
};

struct path_decision paths_decide(const struct path_policy *paths, enum path_op op,
				  const char *path);

/* What `path` is to the `git` grant, given or not. No `root` if another rule has the last word. */
struct git_entry paths_git_entry(const struct path_policy *paths, const char *path);

/* Whether `path` may become a symbolic link, which would redirect all that is named below it. */
struct path_decision paths_decide_link(const struct path_policy *paths, const char *path);

/* Whether renaming directory `from` to `to` leaves everything in it under the same rules. */
bool paths_move_keeps_rules(const struct path_policy *paths, const char *from, const char *to);

/*
 * Whether `path`, which `rule` lets be written, is or lies in a .git that nobody has opened by
 * name. The broker then looks whether the host's git enters that repository.
 */
bool path_rule_guards_git(const struct path_rule *rule, const char *path);

/* Adds a few words that name `rule` (which may be NULL) and where it was set. Not escaped. */
void path_rule_describe(const struct path_rule *rule, struct buffer *out);

const char *access_name(enum access access);
