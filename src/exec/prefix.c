#include "exec/prefix.h"

#include <string.h>

#include "base/path.h"
#include "base/words.h"
#include "exec/program.h"
#include "rules/verdict.h"

static size_t count_words(char *const *argv)
{
	size_t count = 0;
	while (argv[count])
		count++;
	return count;
}

static bool starts_with(char *const *argv, string_list prefix)
{
	for (size_t i = 0; i < prefix.count; i++)
		if (!argv[i] || strcmp(argv[i], prefix.items[i]) != 0)
			return false;
	return prefix.count > 0;
}

/* What the rules say of one part of the command, as if it were all. */
static struct command_finding classify_alone(const struct job *job, const struct gate *gate,
					     struct shell_command *part)
{
	struct shell_split alone = { .commands = { part, 1 } };
	if (part == gate->split.commands.items)
		alone.writes = gate->split.writes;
	return command_classify(job->policy.rules, &alone, job->policy.cwd);
}

/* Outside the sandbox, nothing is safe by itself: `cat` could read a key. */
static bool needs_yes(const struct job *job, const struct gate *gate, struct shell_command *part)
{
	enum command_class class = classify_alone(job, gate, part).class;
	if (part->transparent && class != COMMAND_PROMPT)
		return false;
	struct command_case alone = { class, .sandboxed = job->policy.sandboxed, .can_ask = true };
	return gate->leaves_sandbox ||
	       command_decide(&job->policy.approval, alone).verdict != VERDICT_ALLOW;
}

static bool is_subcommand(const char *word)
{
	return word && word[0] != '-' &&
	       !word[strspn(word, "abcdefghijklmnopqrstuvwxyz0123456789-")];
}

/* For any other program, such as `cp` or `find`, the second word says little of what it does. */
static bool has_subcommands(const char *program)
{
	return text_is_among(
		path_last_name(program),
		"git|gh|glab|hg|svn|jj|npm|pnpm|yarn|pip|pip3|pipx|uv|poetry|conda|"
		"cargo|rustup|go|gem|bundle|composer|dotnet|mvn|gradle|bazel|make|just|"
		"ninja|meson|docker|podman|kubectl|helm|terraform|aws|az|gcloud|apt|"
		"apt-get|dnf|brew|systemctl");
}

/* Whether the words after the first one or two can make it do anything at all. */
static bool is_open_ended(char *const *argv)
{
	const char *name = path_last_name(argv[0]);
	if (program_runs_code(argv[0]) || strcmp(name, "rm") == 0)
		return true;
	if (!is_subcommand(argv[1]))
		return strcmp(name, "git") == 0;
	return has_subcommands(name) &&
	       text_is_among(argv[1], "run|run-script|exec|x|dlx|shell|node|tool|config|alias|"
				      "bisect|submodule|compose|container");
}

/* The fewest words that a saved prefix must have to speak for `part`, or 0 if it must be exact. */
static size_t shortest_prefix(const struct job *job, const struct gate *gate,
			      struct shell_command *part)
{
	struct command_finding found = classify_alone(job, gate, part);
	if (found.class == COMMAND_DANGEROUS || part->own_words || is_open_ended(part->argv))
		return 0;
	size_t named = has_subcommands(part->argv[0]) && is_subcommand(part->argv[1]) ? 2 : 1;
	return found.class == COMMAND_PROMPT && found.rule->length > named ? found.rule->length
									   : named;
}

/* Whether a prefix of one part could not say what the yes was for. */
static bool needs_exact_words(const struct job *job, const struct gate *gate)
{
	FOR_EACH(part, &gate->split.suspects)
		if (classify_alone(job, gate, part).class == COMMAND_PROMPT)
			return true;
	return gate->split.doubt || gate->split.writes;
}

static bool is_required(const struct job *job, const struct gate *gate, shell_command_list parts)
{
	FOR_EACH(part, &parts) {
		rule_match_list matches = rules_match(job->policy.rules, part->argv, LOOKUP_STRICT,
						      job->policy.cwd, gate->arena);
		FOR_EACH(match, &matches)
			if (match->rule->required)
				return true;
	}
	return false;
}

/* A sandboxed command could otherwise choose what is run outside. */
static bool is_fixed(struct job *job, const struct gate *gate)
{
	if (gate->split.doubt || gate->split.writes || job->has_given_variables)
		return false;
	FOR_EACH(part, &gate->split.commands)
		if ((!part->transparent && program_runs_code(part->argv[0])) ||
		    program_is_steered(job, part->argv) ||
		    !program_is_out_of_reach(job, part->argv[0]))
			return false;
	return true;
}

/* The administrator's `prompt` means each time. */
static bool can_be_saved(struct job *job, const struct gate *gate)
{
	return !is_required(job, gate, gate->split.commands) &&
	       !is_required(job, gate, gate->split.suspects) &&
	       (!gate->leaves_sandbox || is_fixed(job, gate));
}

static struct offer offer_of(char *const *argv, size_t count, bool exact)
{
	return (struct offer){ { (const char **)argv, count }, exact };
}

struct offer prefix_offer(struct job *job, const struct gate *gate, string_list proposed)
{
	if (!can_be_saved(job, gate))
		return (struct offer){ 0 };
	struct shell_command *only = NULL;
	size_t asking = 0;
	FOR_EACH(part, &gate->split.commands)
		if (needs_yes(job, gate, part)) {
			only = part;
			asking++;
		}
	char *const *whole = gate->split.commands.items[0].argv;
	if (asking != 1 || needs_exact_words(job, gate))
		return offer_of(whole, count_words(whole), true);

	size_t shortest = shortest_prefix(job, gate, only);
	size_t length = !gate->leaves_sandbox && is_subcommand(only->argv[1]) ? 2 : 0;
	if (starts_with(only->argv, proposed))
		length = proposed.count;
	if (!length && (!gate->leaves_sandbox || shortest > 1))
		length = shortest;
	if (!shortest || !length)
		return offer_of(only->argv, count_words(only->argv), true);
	return offer_of(only->argv, length > shortest ? length : shortest, false);
}

static bool is_covered(const struct job *job, const struct gate *gate, char *const *argv,
		       size_t shortest)
{
	enum saved_kind kind = gate->leaves_sandbox ? SAVED_ESCALATION : SAVED_COMMAND;
	FOR_EACH(saved, &job->saved)
		if (saved->kind == kind &&
		    saved_covers(saved, (const char *const *)argv, count_words(argv)) &&
		    (saved->exact || (shortest && saved->prefix.count >= shortest)))
			return true;
	return false;
}

static bool covers_each_part(const struct job *job, const struct gate *gate)
{
	bool any = false;
	FOR_EACH(part, &gate->split.commands) {
		if (!needs_yes(job, gate, part))
			continue;
		if (!is_covered(job, gate, part->argv, shortest_prefix(job, gate, part)))
			return false;
		any = true;
	}
	return any && !needs_exact_words(job, gate);
}

bool prefix_is_saved(struct job *job, const struct gate *gate)
{
	return job->saved.count &&
	       (is_covered(job, gate, gate->split.commands.items[0].argv, 0) ||
		covers_each_part(job, gate)) &&
	       can_be_saved(job, gate);
}
