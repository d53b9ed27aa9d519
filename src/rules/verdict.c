#include "rules/verdict.h"

#include <string.h>

#include "base/path.h"
#include "base/windows_path.h"
#include "base/words.h"
#include "rules/safe.h"
#include "rules/windows_programs.h"

/* A rule for `git` does not vouch for ./git, which a sandboxed command could have written. */
static bool vouches(const struct rule_set *rules, const struct rule_match *match,
		    const char *program)
{
	if (!match->program || program_is_the_systems(program))
		return true;
	/* With a link on the way, a path that needs folding can lead anywhere. */
	if (strcmp(match->program, program) != 0)
		return false;
	FOR_EACH(executable, &rules->executables)
		if (strcmp(executable->name, path_last_name(program)) == 0)
			return true;
	return false;
}

static bool vouches_on_windows(const struct rule_set *rules, const struct rule_match *match,
			       const char *program)
{
	return !match->program || windows_program_is_the_systems(program) ||
	       (windows_path_is_absolute(program) &&
		rules_list_windows_program(rules, match->program));
}

static bool is_agents_shell(const struct shell_command *part)
{
	AUTO_ARENA struct arena arena = { 0 };
	if (part->on_windows)
		return text_is_among(windows_program_name(&arena, part->argv[0]),
				     "sh|bash|cmd|powershell|pwsh");
	return text_is_among(path_last_name(part->argv[0]), "sh|dash|ash|bash|zsh");
}

/*
 * An agent sends every command as `bash -lc SCRIPT`. As in Codex, a user's `prompt` for the shell
 * is not meant for that one, if its script is plain. Returns how many words go unasked.
 */
static size_t envelope_words(const struct shell_split *split, const struct shell_command *part)
{
	bool is_envelope =
		part == split->commands.items && part->transparent && is_agents_shell(part);
	return is_envelope && !split->doubt && !split->writes ? part->own_words : 0;
}

static const struct prefix_rule *rule_for(const struct rule_set *rules,
					  const struct shell_command *part, size_t unasked_words,
					  const char *cwd)
{
	AUTO_ARENA struct arena arena = { 0 };
	char *const *argv = part->argv;
	rule_match_list all = rules_match(
		rules, argv, part->on_windows ? LOOKUP_WINDOWS : LOOKUP_STRICT, cwd, &arena);
	if (part->alias) {
		rule_match_list more = rules_match(rules, words_renamed(&arena, argv, part->alias),
						   LOOKUP_WINDOWS, cwd, &arena);
		FOR_EACH(each, &more)
			if (part->built_in || each->rule->decision != RULE_ALLOW)
				LIST_PUSH(&arena, &all, *each);
	}
	rule_match_list kept = { 0 };
	FOR_EACH(each, &all)
		if (each->rule->decision != RULE_PROMPT || each->rule->required ||
		    each->rule->length > unasked_words)
			LIST_PUSH(&arena, &kept, *each);
	const struct rule_match *match = rules_strictest(kept);
	if (!match || (match->rule->decision == RULE_ALLOW &&
		       !(part->on_windows ? vouches_on_windows : vouches)(rules, match, argv[0])))
		return NULL;
	return match->rule;
}

static bool is_known_safe(const struct shell_command *part)
{
	if (!part->on_windows)
		return command_is_known_safe(part->argv);
	return windows_command_is_known_safe(part->argv) ||
	       (part->built_in && part->alias &&
		windows_command_is_known_safe((char *[]){ (char *)part->alias, NULL }));
}

static struct command_finding classify_part(const struct shell_split *split,
					    const struct shell_command *part,
					    const struct prefix_rule *rule)
{
	if (rule && rule->decision != RULE_ALLOW) {
		bool forbids = rule->decision == RULE_FORBIDDEN;
		return (struct command_finding){ forbids ? COMMAND_FORBIDDEN : COMMAND_PROMPT,
						 part->argv, rule, NULL };
	}
	struct command_finding found = { COMMAND_UNMATCHED, part->argv, NULL, split->doubt };
	if (!rule &&
	    (part->on_windows ? windows_command_is_dangerous : command_is_dangerous)(part->argv))
		found.class = COMMAND_DANGEROUS;
	else if (part->transparent)
		found.class = COMMAND_KNOWN_SAFE;
	else if (rule && !split->doubt)
		found = (struct command_finding){ COMMAND_ALLOWED, part->argv, rule, NULL };
	else if (!split->doubt && is_known_safe(part))
		found.class = split->writes ? COMMAND_UNMATCHED : COMMAND_KNOWN_SAFE;
	return found;
}

static bool restricts_any(const struct rule_set *rules)
{
	if (rules)
		FOR_EACH(rule, &rules->prefixes)
			if (rule->decision != RULE_ALLOW)
				return true;
	return false;
}

struct command_finding command_classify(const struct rule_set *rules,
					const struct shell_split *split, const char *cwd)
{
	char *const *whole = split->commands.items[0].argv;
	if (split->too_large && restricts_any(rules))
		return (struct command_finding){ .class = COMMAND_TOO_LARGE, .part = whole };

	struct command_finding strictest = { .class = COMMAND_KNOWN_SAFE, .part = whole };
	/* An allow for `sudo make install` holds for the `make install` in it. */
	const struct prefix_rule *cover = NULL;
	const struct shell_command *last_covered = NULL;
	FOR_EACH(part, &split->commands) {
		const struct prefix_rule *rule =
			rule_for(rules, part, envelope_words(split, part), cwd);
		if (cover && part > last_covered)
			cover = NULL;
		if (!cover && rule && rule->decision == RULE_ALLOW && part->own_words &&
		    rule->length > part->own_words) {
			cover = rule;
			last_covered = part + part->inner_count;
		}
		struct command_finding found = classify_part(split, part, rule ? rule : cover);
		if (found.class < strictest.class)
			strictest = found;
	}
	FOR_EACH(part, &split->suspects) {
		struct command_finding found =
			classify_part(split, part, rule_for(rules, part, 0, cwd));
		if (found.class <= COMMAND_PROMPT && found.class < strictest.class)
			strictest = found;
	}
	/* With no command at all, a script can still assign and redirect. */
	if (strictest.class == COMMAND_KNOWN_SAFE && (split->doubt || split->writes)) {
		strictest.class = COMMAND_UNMATCHED;
		strictest.obstacle =
			split->doubt ? split->doubt : "a redirection that writes a file";
	}
	return strictest;
}

static enum verdict ask_if(bool permitted)
{
	return permitted ? VERDICT_ASK : VERDICT_DENY;
}

/* The verdict on starting the command where the policy puts it. */
static enum verdict decide_start(const struct approval_policy *approval,
				 struct command_case command)
{
	switch (command.class) {
	case COMMAND_FORBIDDEN:
	case COMMAND_TOO_LARGE:
		break;
	case COMMAND_PROMPT:
		return ask_if(approval->asks & ASK_RULES);
	case COMMAND_DANGEROUS:
	case COMMAND_UNMATCHED:
		if (command.class == COMMAND_DANGEROUS && (command.can_ask || !command.sandboxed))
			return ask_if(approval->mode != APPROVAL_NEVER);
		return approval->mode == APPROVAL_UNTRUSTED ? VERDICT_ASK : VERDICT_ALLOW;
	case COMMAND_ALLOWED:
	case COMMAND_KNOWN_SAFE:
		return VERDICT_ALLOW;
	}
	return VERDICT_DENY;
}

struct command_decision command_decide(const struct approval_policy *approval,
				       struct command_case command)
{
	struct command_decision start = { .verdict = decide_start(approval, command) };
	if (start.verdict == VERDICT_DENY || !command.escalated)
		return start;
	if (!(approval->asks & ASK_SANDBOX))
		return (struct command_decision){ .verdict = VERDICT_DENY, .for_escalation = true };
	if (!command.sandboxed)
		return start;
	return (struct command_decision){ .verdict = VERDICT_ASK,
					  .for_escalation = true,
					  .leaves_sandbox = true };
}
