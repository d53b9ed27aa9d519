/* Whether a command may start: what the rules say of it, then what the approval policy does. */
#pragma once

#include "policy/approval.h"
#include "rules/rules.h"
#include "rules/shell.h"

/* The strictest first. A command has the class of its strictest part. */
enum command_class {
	COMMAND_FORBIDDEN,
	COMMAND_TOO_LARGE, /* to be searched for what the rules restrict */
	COMMAND_PROMPT,
	COMMAND_DANGEROUS,
	COMMAND_UNMATCHED,
	COMMAND_ALLOWED,
	COMMAND_KNOWN_SAFE,
};

struct command_finding {
	enum command_class class;
	char *const *part;              /* the first of that class */
	const struct prefix_rule *rule; /* for FORBIDDEN, PROMPT and ALLOWED */
	/* What keeps an allow rule or the known-safe list from applying, or NULL. */
	const char *obstacle;
};

/* `rules` may be NULL. `cwd` is a clean path. */
struct command_finding command_classify(const struct rule_set *rules,
					const struct shell_split *split, const char *cwd);

struct command_case {
	enum command_class class;
	bool sandboxed;
	bool escalated; /* it asks to leave the sandbox */
	/* Someone could say yes. If not, only the sandbox holds a merely dangerous command. */
	bool can_ask;
};

/* Zero refuses. */
struct command_decision {
	enum verdict verdict;
	bool for_escalation; /* that is what is asked or refused, rather than the class */
	bool leaves_sandbox; /* after a yes. Never without a question */
};

struct command_decision command_decide(const struct approval_policy *approval,
				       struct command_case command);
