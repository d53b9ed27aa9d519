/* Follows the links in paths that need not exist. Each name is asked of the disk only once. */
#pragma once

#include <stdbool.h>

#include "base/memory.h"

enum { RESOLVE_MAX_LINKS = 40, RESOLVER_BUCKETS = 256 };

enum presence {
	PRESENT,
	ABSENT,     /* or behind a folder that we may not search */
	IMPOSSIBLE, /* below a file, too long, or a loop of links */
};

/* Zero, with an arena, is a new one. */
struct resolver {
	struct arena *arena;
	/* The first name of which the disk gave no answer. Results are then not to be relied on. */
	const char *unanswered;
	int unanswered_errno;
	const char *unusable; /* a message, if Windows would misread that name; or NULL */
	/* The first folder that hid a name from us, and whose mode a command could have set. */
	const char *closed;
	struct known_name *buckets[RESOLVER_BUCKETS];
};

struct resolved {
	const char *path; /* a real path; a dangling link is followed too */
	enum presence presence;
	string_list links; /* the real path of each link on the way */
};

/*
 * `base` is a real path, from which a relative `path` starts. On Windows `path` may be in the
 * system's own form, and leads to another server only from the base "/".
 */
struct resolved resolve(struct resolver *resolver, const char *base, const char *path);
