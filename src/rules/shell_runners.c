/*
 * Programs that run their operands, and whose options are too many to know. What they might start
 * is only a suspect: a rule can stop it, but an `allow` for the program needs none for it.
 */
#include <string.h>

#include "base/cleanup.h"
#include "base/words.h"
#include "rules/shell_parts.h"

enum { EVERY_OPERAND = 255 };

/* Arrays rather than pointers, which each start of the program would have to relocate. */
static const struct runner {
	char names[80];
	char subcommands[2][24]; /* these come first, in order */
	unsigned char operands;  /* that may come before the command */
} runners[] = {
	{ "aa-exec|catchsegv|cgexec|choom|chpst|chronic|cpulimit|daemonize|dumb-init", { "" }, 0 },
	{ "dbus-launch|dbus-run-session|eatmydata|entr|fakechroot|fakeroot", { "" }, 0 },
	{ "firejail|gdb|ifne|linux32|linux64|lldb|nocache|nocorrect|nsenter|numactl", { "" }, 0 },
	{ "npx|bunx|pnpx|uvx|parallel|prlimit|proot|proxychains|proxychains4|rlwrap", { "" }, 0 },
	{ "run0|screen|sem|setpriv|ssh-agent|sshpass|systemd-cat|systemd-inhibit", { "" }, 0 },
	{ "systemd-run|tini|torsocks|toybox|uclampset|unbuffer|valgrind|xvfb-run", { "" }, 0 },
	{ "ccache|sccache|cross-env|dotenv|nix-shell|watchexec|jobs", { "" }, 0 },
	{ "envdir|faketime|gosu|logsave|repeat|runcon|setarch|setuidgid|sg|su-exec", { "" }, 1 },
	{ "perf|tmux", { "" }, 1 },
	{ "bwrap|concurrently|hyperfine", { "" }, EVERY_OPERAND },
	{ "bundle|npm|pnpm|yarn|pyenv|rbenv|asdf|opam|stack|cabal", { "exec|x" }, 0 },
	{ "conda|mamba|micromamba|hatch|pdm|pipenv|pixi|poetry|rye|uv|ultari", { "run" }, 0 },
	{ "direnv|mise|rustup", { "exec|x|run" }, 1 },
	{ "nix", { "develop|shell" }, 1 },
	{ "git", { "submodule", "foreach" }, 0 },
	{ "git", { "bisect", "run" }, 0 },
};

static bool is_option(const char *word)
{
	return word[0] == '-';
}

/* Whether the word after `word` may be its value. */
static bool may_take_value(const char *word)
{
	return is_option(word) && !strchr(word, '=') && strcmp(word, "--") != 0;
}

/* The words after `subcommand`, or NULL if another comes first. */
static char *const *pass_subcommand(char *const *words, const char *subcommand)
{
	for (; *words; words++) {
		if (text_is_among(*words, subcommand))
			return words + 1;
		if (!is_option(*words) && !may_take_value(words[-1]))
			break;
	}
	return NULL;
}

/* An operand with a space in it is taken for a script. */
static void suspect(struct splitter *splitter, char *const *words)
{
	struct shell_split known = splitter->result;
	bool changes_folder = splitter->changes_folder, relative = splitter->has_relative_program;
	splitter->result.commands = (shell_command_list){ 0 };
	if (strpbrk(*words, " \n"))
		split_script(splitter, DIALECT_BASH, *words, strlen(*words));
	else
		split_command(splitter, words);

	known.suspects = splitter->result.suspects;
	FOR_EACH(command, &splitter->result.commands)
		LIST_PUSH(splitter->arena, &known.suspects, *command);
	known.too_large = splitter->result.too_large;
	if (known.too_large && !known.doubt)
		known.doubt = splitter->result.doubt;
	splitter->result = known;
	splitter->changes_folder = changes_folder;
	splitter->has_relative_program = relative;
}

/* The command starts at an operand, no later than the first that cannot be anything else. */
static void suspect_operands(struct splitter *splitter, char *const *words, unsigned operands)
{
	for (unsigned passed = 0; *words && !splitter->result.too_large; words++) {
		if (is_option(*words))
			continue;
		suspect(splitter, words);
		bool assigns = strchr(*words, '=') && !strchr(*words, ' ');
		if (operands != EVERY_OPERAND && !assigns && !may_take_value(words[-1]) &&
		    passed++ == operands)
			break;
	}
}

void split_runner(struct splitter *splitter, const char *name, char *const *argv)
{
	for (const struct runner *runner = runners; runner < runners + COUNT_OF(runners);
	     runner++) {
		char *const *words = text_is_among(name, runner->names) ? argv + 1 : NULL;
		for (size_t i = 0; words && i < COUNT_OF(runner->subcommands); i++)
			if (runner->subcommands[i][0])
				words = pass_subcommand(words, runner->subcommands[i]);
		if (words)
			suspect_operands(splitter, words, runner->operands);
	}
}
