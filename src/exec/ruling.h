/* A decision put into words, with the smallest grant that would change it. */
#pragma once

#include "base/json.h"
#include "base/realpath.h"
#include "policy/policy.h"
#include "sandbox/sandbox.h"

/* Nothing here is escaped. */
struct ruling {
	enum verdict verdict;
	const char *op;
	const char *target;
	const char *rule;  /* names its origin too */
	const char *grant; /* as --grant takes it; NULL unless one would help */
	struct origin origin;
	bool by_profile; /* `rule` is just an entry of the profile, with no words of ours before it
			  */
};

struct ruling ruling_on_edge(const struct policy *policy, const struct edge *edge,
			     struct arena *arena);

bool edge_is_allowed(const struct policy *policy, const struct edge *edge);

/* What an operation on `path`, which starts from the cwd, would meet. */
struct edge edge_at_path(const struct policy *policy, enum path_op op, const char *path,
			 struct arena *arena);

/* These two are for a patch or an agent's file tool, which act with no broker beside them. */
struct path_decision decide_unwatched(const struct policy *policy, enum path_op op,
				      const char *path);
void ruling_without_git_grant(const struct policy *policy, const struct edge *edge,
			      struct ruling *ruling, struct arena *arena);

/* The path to judge for `file`. A link in a hidden folder leads no further than that folder. */
const char *path_as_reached(const struct policy *policy, const struct resolved *file);

/* The same for the name itself, which may be a link. `path` starts from the cwd. */
const char *name_as_reached(const struct policy *policy, struct resolver *resolver,
			    const char *path);

/* The `target` of that ruling: a path, or HOST:PORT. */
const char *edge_target(const struct edge *edge, struct arena *arena);

/* "RULE (ORIGIN)", or RULE alone for a default. */
const char *with_origin(const char *rule, struct origin origin, struct arena *arena);

/* `rule`, as the answer to "why am I asked?" */
const char *ruling_why(const struct ruling *ruling, struct arena *arena);

/* {"op", "target", "rule", "grant"} */
json_t *ruling_to_json(const struct ruling *ruling);

/* Makes a path from a patch or an agent absolute, if that takes more than base_of(): on Windows. */
int path_read_given(const struct policy *policy, struct arena *arena, const char **path,
		    struct error *err);

/* Where such a path starts, for resolve(). */
static inline const char *base_of(const struct policy *policy, const char *path)
{
	return path[0] == '/' ? "/" : policy->cwd;
}
