/* Lists one command, and looks into it if it is known to start another. */
#include <string.h>

#include "base/path.h"
#include "base/windows_path.h"
#include "base/words.h"
#include "rules/safe.h"
#include "rules/shell_parts.h"
#include "rules/windows_programs.h"

static bool is_plain_locale(const char *value)
{
	const char *encoding = strchr(value, '.');
	return encoding ? text_is_among(encoding, ".UTF-8|.utf8") : text_is_among(value, "C|POSIX");
}

/* Programs take code from too many variables to list, so the harmless ones are listed instead. */
void split_assignment(struct splitter *splitter, const char *assignment)
{
	size_t length = strcspn(assignment, "=");
	const char *value = assignment + length + (assignment[length] != 0);
	/* In some encodings a backslash can be half of a character. */
	bool harmless =
		word_is_among(assignment, length, "LANG|LC_ALL|LC_COLLATE|LC_CTYPE|LC_MESSAGES")
			? is_plain_locale(value)
			: word_is_among(assignment, length,
					"CI|CLICOLOR|COLUMNS|DEBUG|FORCE_COLOR|LINES|NODE_ENV|"
					"NO_COLOR|PYTHONDONTWRITEBYTECODE|PYTHONUNBUFFERED|"
					"RUST_BACKTRACE|RUST_LOG|TERM|TZ");
	if (!harmless || value[0] == '/' || strstr(value, ".."))
		split_doubt(splitter, "an assignment that could change what runs");
}

/* Moves past the options of a shell or of `set`, and returns 'c' or 's' if one was given. */
static char take_shell_options(struct splitter *splitter, char *const **words)
{
	char mode = 0;
	while (**words && (***words == '-' || ***words == '+')) {
		const char *word = *(*words)++;
		if (text_is_among(word, "-|--"))
			break;
		if (word[1] == '-') {
			if (!text_is_among(word, "--login|--noprofile|--norc"))
				split_doubt(splitter, DOUBT_OPTION);
			*words += **words && text_is_among(word, "--rcfile|--init-file");
			continue;
		}
		for (const char *at = word + 1; *at; at++) {
			const char *name = strchr("oO", *at) && **words ? *(*words)++ : NULL;
			if (name ? !text_is_among(name, "errexit|nounset|pipefail|xtrace")
				 : !strchr("celuvx", *at))
				split_doubt(splitter, DOUBT_OPTION);
			if (*at == 'c' || (*at == 's' && !mode))
				mode = *at;
		}
	}
	return mode;
}

static struct opened open_shell(struct splitter *splitter, const char *name, char *const *argv)
{
	char *const *words = argv + 1;
	char mode = take_shell_options(splitter, &words);
	if (mode != 'c' || !*words) {
		if (mode == 's' || !*words || feed_is_named_by(*words))
			feed_note_reader(splitter);
		return (struct opened){ 0 };
	}
	if (!text_is_among(name, "sh|dash|ash|bash|zsh"))
		split_doubt(splitter, "a shell with another syntax");
	split_script(splitter, text_is_among(name, "sh|dash|ash") ? DIALECT_POSIX : DIALECT_BASH,
		     *words, strlen(*words));
	return (struct opened){ .own_words = (size_t)(words - argv), .transparent = true };
}

static void open_find(struct splitter *splitter, char *const *words)
{
	while (*words) {
		if (!text_is_among(*words++, "-exec|-execdir|-ok|-okdir"))
			continue;
		split_doubt(splitter, DOUBT_ARGUMENTS);
		word_list inner = { 0 };
		for (; *words && strcmp(*words, ";") != 0; words++) {
			if (inner.count && strcmp(*words, "+") == 0 && strcmp(words[-1], "{}") == 0)
				break;
			LIST_PUSH(splitter->arena, &inner, *words);
		}
		LIST_PUSH(splitter->arena, &inner, NULL);
		if (inner.items[0])
			split_command(splitter, inner.items);
	}
}

/* bash's printf assigns to a variable for %n. */
static bool format_assigns(const char *format)
{
	while ((format = strchr(format, '%'))) {
		format += 1 + strspn(format + 1, "#'-+ *.0123456789hjlLtz");
		if (*format == 'n')
			return true;
		format += *format == '%';
	}
	return false;
}

/* Such a built-in command sets variables, or runs text: bash evaluates NAME[INDEX]. */
static bool changes_shell(const char *name, char *const *words)
{
	if (text_is_among(name, "printf|wait|jobs"))
		return *words && (words[0][0] == '-' || format_assigns(*words));
	if (text_is_among(name, "test|["))
		for (; *words; words++)
			if (text_is_among(*words, "-v|-R"))
				return true;
	return text_is_among(name, ".|alias|autoload|bind|compgen|complete|declare|emulate|enable|"
				   "export|fc|getopts|hash|let|local|mapfile|read|readarray|"
				   "readonly|setopt|shopt|source|typeset|unset");
}

void split_any_tail(struct splitter *splitter, char *const *words,
		    void (*list)(struct splitter *, char *const *))
{
	enum { MOST_TAILS = 16 };
	split_doubt(splitter, "a command that starts another");
	/* Those of an inner one are among the outer's. */
	if (splitter->in_tail)
		return;
	splitter->in_tail = true;
	for (size_t i = 0; words[i] && i < MOST_TAILS; i++)
		list(splitter, words + i);
	splitter->in_tail = false;
}

static struct opened open_on_windows(struct splitter *splitter, const char *name, char *const *argv)
{
	size_t own_words = 0;
	if (strcmp(name, "cmd") == 0)
		own_words = split_cmd(splitter, argv);
	else if (text_is_among(name, "powershell|pwsh"))
		own_words = split_powershell(splitter, argv);
	else
		split_any_tail(splitter, argv + 1, split_command);
	return (struct opened){ .own_words = own_words, .transparent = own_words > 0 };
}

/* As `eval "$(cat)"` and `source /dev/stdin` do. */
static bool runs_substitution_or_input(char *const *argv)
{
	if (!text_is_among(argv[0], ".|source") || !argv[1])
		return strcmp(argv[0], "$()") == 0;
	return feed_is_named_by(argv[2] && strcmp(argv[1], "--") == 0 ? argv[2] : argv[1]);
}

static struct opened open_command(struct splitter *splitter, char *const *argv)
{
	const char *name = splitter->on_windows ? windows_program_name(splitter->arena, argv[0])
						: path_last_name(argv[0]);
	char *const *words = argv + 1;
	if (splitter->on_windows && text_is_among(name, "cmd|powershell|pwsh|conhost|gsudo|wsl"))
		return open_on_windows(splitter, name, argv);
	if (text_is_among(name,
			  "sh|dash|ash|bash|zsh|rbash|ksh|ksh93|mksh|oksh|posh|yash|fish|csh|tcsh"))
		return open_shell(splitter, name, argv);
	if (strcmp(name, "set") == 0) {
		take_shell_options(splitter, &words);
		return (struct opened){ .transparent = argv[1] && !*words };
	}
	/* These only name a program. */
	if (strcmp(name, "command") == 0 && *words && text_is_among(*words, "-v|-V|-pv|-pV"))
		return (struct opened){ 0 };
	struct opened opened;
	if (split_wrapper(splitter, name, argv, &opened))
		return opened;
	if (strcmp(name, "find") == 0)
		open_find(splitter, words);
	split_runner(splitter, name, argv);
	if (text_is_among(name, "echo|printf"))
		feed_add_printed(splitter, name, words);
	if (runs_substitution_or_input(argv))
		feed_note_reader(splitter);
	if (changes_shell(argv[0], words))
		split_doubt(splitter, DOUBT_BUILT_IN);
	splitter->changes_folder |= text_is_among(name, "cd|chdir|pushd|popd");
	return (struct opened){ .transparent = strcmp(name, ":") == 0 };
}

void split_command(struct splitter *splitter, char *const *argv)
{
	size_t index = splitter->result.commands.count;
	LIST_PUSH(splitter->arena, &splitter->result.commands,
		  (struct shell_command){ .argv = argv, .on_windows = splitter->on_windows });
	size_t bytes = strlen(argv[0]) + 1;
	for (char *const *word = argv + 1; *word; word++)
		bytes += strlen(*word) + 1;
	if (!split_enter(splitter, bytes))
		return;
	splitter->has_relative_program |=
		splitter->on_windows
			? windows_program_has_folder(argv[0]) && !windows_path_is_absolute(argv[0])
			: argv[0][0] != '/' && strchr(argv[0], '/');
	struct opened opened = open_command(splitter, argv);
	split_leave(splitter);

	struct shell_command *command = &splitter->result.commands.items[index];
	command->transparent =
		opened.transparent && (splitter->on_windows ? windows_program_is_the_systems
							    : program_is_the_systems)(argv[0]);
	command->own_words = opened.own_words;
	command->inner_count = splitter->result.commands.count - index - 1;
}

struct shell_split shell_split_on(bool windows, char *const *argv, struct arena *arena)
{
	struct splitter splitter = { .arena = arena, .on_windows = windows };
	split_command(&splitter, argv);
	if (splitter.changes_folder && splitter.has_relative_program)
		split_doubt(&splitter, "a program whose path depends on `cd`");
	return splitter.result;
}
