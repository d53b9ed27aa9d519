#include "exec/gate.h"

#include <string.h>

#include "base/utf8.h"
#include "exec/consent.h"
#include "exec/prefix.h"
#include "exec/program.h"
#include "rules/quote.h"
#include "rules/verdict.h"

enum { SHOWN_MAX_BYTES = 200 }; /* of one part of a command, in a message */

static struct command_decision decide(struct job *job, enum command_class class, bool escalated)
{
	struct command_case command = {
		class,
		job->policy.sandboxed,
		escalated,
		.can_ask = class == COMMAND_DANGEROUS && consent_is_possible(job),
	};
	return command_decide(&job->policy.approval, command);
}

bool gate_allows(struct job *job, char *const *argv)
{
	const struct policy *policy = &job->policy;
	/* With no rules, "dangerous" is the worst that reading the command could find. */
	bool has_rules = policy->rules && policy->rules->prefixes.count;
	if (!has_rules && decide(job, COMMAND_DANGEROUS, false).verdict == VERDICT_ALLOW)
		return true;
	AUTO_ARENA struct arena arena = { 0 };
	struct shell_split split = programs_started_by(argv, policy->cwd, &arena);
	struct command_finding found = command_classify(policy->rules, &split, policy->cwd);
	return decide(job, found.class, false).verdict == VERDICT_ALLOW;
}

const char *spell_command(char *const *argv, struct arena *arena)
{
	AUTO_BUFFER struct buffer text = { 0 };
	quote_command(argv, &text);
	return arena_strdup(arena, buffer_text(&text));
}

static const char *spell_part(char *const *argv, struct arena *arena)
{
	const char *text = spell_command(argv, arena);
	size_t length = utf8_fit(text, SHOWN_MAX_BYTES);
	return arena_printf(arena, "`%.*s%s`", (int)length, text, text[length] ? "..." : "");
}

/* The words of the command that the rule's pattern matched. */
static const char *spell_match(const struct command_finding *found, struct arena *arena)
{
	char **words = arena_alloc(arena, (found->rule->length + 1) * sizeof(*words));
	memcpy(words, found->part, found->rule->length * sizeof(*words));
	return spell_part(words, arena);
}

static const char *describe_policy(const struct approval_policy *approval, const char *what,
				   struct arena *arena)
{
	return with_origin(arena_printf(arena, "approval policy \"%s\" %s",
					approval_mode_name(approval->mode), what),
			   approval->origin, arena);
}

static const char *describe_rule(const struct policy *policy, const struct command_finding *found,
				 enum verdict verdict, struct arena *arena)
{
	static const char verbs[][12] = { "allows", "asks before", "forbids" };
	const struct prefix_rule *rule = found->rule;
	/* An allow may be that of a wrapper around the part, and then is longer. */
	const char *text = arena_printf(
		arena, "%s %s %s", rule->required ? "the administrator's rule" : "a rule",
		verbs[rule->decision],
		rule->decision == RULE_ALLOW ? spell_part(found->part, arena)
					     : spell_match(found, arena));
	text = with_origin(text, rule->origin, arena);
	if (rule->justification)
		text = arena_printf(arena, "%s: %s", text, rule->justification);
	if (rule->decision == RULE_PROMPT && verdict == VERDICT_DENY)
		text = arena_printf(arena, "%s; %s", text,
				    describe_policy(&policy->approval, "does not ask", arena));
	return text;
}

static const char *describe_class(const struct policy *policy, const struct command_finding *found,
				  enum verdict verdict, struct arena *arena)
{
	const char *part = spell_part(found->part, arena);
	const char *what = "starts a command unasked";
	if (verdict == VERDICT_ALLOW && policy->approval.mode == APPROVAL_UNTRUSTED)
		what = "starts a known-safe command unasked";
	else if (verdict != VERDICT_ALLOW && found->class == COMMAND_DANGEROUS)
		what = arena_printf(arena, "%s the forced removal %s",
				    verdict == VERDICT_ASK ? "asks before" : "refuses", part);
	else if (verdict != VERDICT_ALLOW && found->obstacle)
		what = arena_printf(arena, "asks before a command with %s", found->obstacle);
	else if (verdict != VERDICT_ALLOW)
		what = arena_printf(arena, "asks before %s, which is not known to be safe", part);
	return describe_policy(&policy->approval, what, arena);
}

/* The program and its first argument, which is mostly a subcommand or the options. */
static const char *suggest_rule(char *const *argv, struct arena *arena)
{
	AUTO_BUFFER struct buffer pattern = { 0 };
	for (size_t i = 0; i < 2 && argv[i]; i++) {
		if (i && strlen(argv[i]) > SHOWN_MAX_BYTES)
			break;
		buffer_add(&pattern, i ? ", \"" : "\"");
		for (const char *at = argv[i]; *at; at++)
			buffer_printf(&pattern, "%s%c", strchr("\"\\", *at) ? "\\" : "", *at);
		buffer_add(&pattern, "\"");
	}
	return arena_printf(arena, "add prefix_rule([%s]) to a rules file", buffer_text(&pattern));
}

static const char *find_remedy(const struct policy *policy, const struct command_finding *found,
			       struct arena *arena)
{
	if (found->class == COMMAND_FORBIDDEN)
		return NULL;
	if (found->class == COMMAND_TOO_LARGE)
		return "split it into smaller commands";
	if (found->rule)
		return found->rule->required ? "the administrator must remove that rule"
					     : "change that rule's decision to \"allow\"";
	bool untrusted = policy->approval.mode == APPROVAL_UNTRUSTED;
	bool needs_rule = found->class == COMMAND_DANGEROUS && (!policy->sandboxed || !untrusted);
	if (found->obstacle && untrusted)
		return needs_rule ? arena_printf(arena, "%s, and use -a on-request",
						 suggest_rule(found->part, arena))
				  : "use -a on-request, because no allow rule applies to it";
	return arena_printf(arena, "%s%s", suggest_rule(found->part, arena),
			    needs_rule ? "" : ", or use -a on-request");
}

static void rule_on_class(const struct policy *policy, const struct command_finding *found,
			  struct gate *gate)
{
	struct ruling *ruling = &gate->ruling;
	if (found->class == COMMAND_TOO_LARGE) {
		ruling->rule = arena_printf(
			gate->arena,
			"the rules cannot be checked past %d levels of nesting or %d MiB",
			SHELL_MAX_DEPTH, SHELL_MAX_BYTES >> 20);
	} else if (found->rule) {
		ruling->rule = describe_rule(policy, found, ruling->verdict, gate->arena);
		ruling->origin = found->rule->origin;
	} else {
		ruling->rule = describe_class(policy, found, ruling->verdict, gate->arena);
		ruling->origin = policy->approval.origin;
	}
	if (ruling->verdict != VERDICT_ALLOW)
		gate->remedy = find_remedy(policy, found, gate->arena);
}

static void rule_on_escalation(struct job *job, const struct command_finding *found,
			       struct gate *gate)
{
	struct ruling *ruling = &gate->ruling;
	struct error bar;
	struct config_options options = job->options;
	options.escalated = true;
	ruling->op = "escalate";
	ruling->origin = job->policy.approval.origin;
	gate->remedy = "leave out --escalate, and pass a --grant for what it needs";
	if (ruling->verdict == VERDICT_DENY) {
		ruling->rule = describe_policy(&job->policy.approval,
					       "lets no command leave the sandbox", gate->arena);
	} else if (!(gate->outside = job_load_other(job, &options, &bar))) {
		*ruling = (struct ruling){ VERDICT_DENY, ruling->op, ruling->target,
					   .rule = arena_strdup(gate->arena, bar.message) };
	} else {
		ruling->rule = "leaving the sandbox takes an approval";
		if (found->class == COMMAND_PROMPT)
			ruling->rule = arena_printf(
				gate->arena, "%s, and %s", ruling->rule,
				describe_rule(&job->policy, found, VERDICT_ASK, gate->arena));
	}
}

struct gate gate_examine(struct job *job, char *const *argv, bool escalated, struct arena *arena)
{
	const struct policy *policy = &job->policy;
	struct gate gate = { arena, .split = programs_started_by(argv, policy->cwd, arena) };
	struct command_finding found = command_classify(policy->rules, &gate.split, policy->cwd);
	struct command_decision decision = decide(job, found.class, escalated);
	gate.leaves_sandbox = decision.leaves_sandbox;
	gate.ruling =
		(struct ruling){ decision.verdict, "run", .target = spell_command(argv, arena) };
	if (decision.for_escalation)
		rule_on_escalation(job, &found, &gate);
	else
		rule_on_class(policy, &found, &gate);
	if (gate.ruling.verdict == VERDICT_ASK && prefix_is_saved(job, &gate)) {
		gate.ruling = (struct ruling){ VERDICT_ALLOW, gate.ruling.op, gate.ruling.target,
					       .rule = "a saved approval; see `ultari grants`" };
		gate.remedy = NULL;
	}
	return gate;
}
