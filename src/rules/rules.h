/* Command rules as plain data, and the ones that match a command. No I/O. */
#pragma once

#include <stdbool.h>

#include "base/memory.h"
#include "policy/decision.h"

/* A stricter one compares greater. */
enum rule_decision { RULE_ALLOW, RULE_PROMPT, RULE_FORBIDDEN };

struct prefix_rule {
	const string_list *pattern; /* for each word, its alternatives: at least one */
	size_t length;              /* of `pattern`: at least 1 */
	const char *justification;  /* or NULL; not escaped */
	struct origin origin;
	enum rule_decision decision;
	bool required; /* by the administrator's requirements.toml */
};

/* The paths at which a program counts as `name`. The last one for a name holds. */
struct host_executable {
	const char *name;
	string_list paths; /* clean paths */
	struct origin origin;
};

/* A network_rule(). Allows and denies reach the policy's domain lists as it is loaded. */
struct host_rule {
	const char *host; /* in its canonical form (policy/hosts.h) */
	enum rule_decision decision;
	struct origin origin;
};

struct rules_file {
	const char *path;
	size_t prefix_rules, host_executables, network_rules;
};

/* Zero is an empty one. Everything is in the order of its definition. */
struct rule_set {
	LIST_OF(struct prefix_rule) prefixes;
	LIST_OF(struct host_executable) executables;
	LIST_OF(struct host_rule) hosts;
	LIST_OF(struct rules_file) files;
	size_t bytes; /* roughly what the files have made it take */
};

/* Lists `path` as the file of all that was added since the set was `before`. */
void rules_add_file(struct rule_set *rules, struct arena *arena, const char *path,
		    const struct rule_set *before);

/* How a program given as a path meets the rules for its bare name. */
enum program_lookup {
	LOOKUP_NONE,
	/* Codex's: only if no rule matches as written, and host_executable() admits the path. */
	LOOKUP_FALLBACK,
	/* For real runs: the same for an allow, but nothing hides a prompt or forbidden rule. */
	LOOKUP_STRICT,
	/* The same by Windows's names. Prompt and forbidden rules ignore the case of words. */
	LOOKUP_WINDOWS,
};

struct rule_match {
	const struct prefix_rule *rule;
	const char *program; /* the clean path that was looked up; NULL if matched as written */
};

typedef LIST_OF(struct rule_match) rule_match_list;

/*
 * The rules that match `argv`, which is NULL-terminated and not empty. `rules` may be NULL. A
 * relative program starts from the clean path `cwd`. No script or wrapper is looked into.
 */
rule_match_list rules_match(const struct rule_set *rules, char *const *argv,
			    enum program_lookup lookup, const char *cwd, struct arena *arena);

/* Whether `path` is among those that the last host_executable() for its name lists. */
bool rules_list_windows_program(const struct rule_set *rules, const char *path);

/* Of the strictest matches the longest, and of those the first. NULL if there is none. */
const struct rule_match *rules_strictest(rule_match_list matches);

static inline const char *rule_decision_name(enum rule_decision decision)
{
	static const char *const names[] = { "allow", "prompt", "forbidden" };
	return names[decision];
}
