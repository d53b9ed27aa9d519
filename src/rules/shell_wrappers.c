/* Lists one command, and looks into it if it is known to start another. */
#include <string.h>

#include "base/cleanup.h"
#include "base/path.h"
#include "base/windows_path.h"
#include "base/words.h"
#include "rules/safe.h"
#include "rules/shell_parts.h"
#include "rules/windows_programs.h"

enum {
	TRANSPARENT = 1 << 0,
	ASSIGNS = 1 << 1,       /* NAME=VALUE may precede the command */
	JOINS = 1 << 2,         /* its operands, joined, are a script */
	SCRIPT_OPTION = 1 << 3, /* -c SCRIPT, wherever it stands */
	ADDS_WORDS = 1 << 4,
	BARE_SHELL = 1 << 5, /* with no command it starts a shell */
};

/* Arrays rather than pointers, which each start of the program would have to relocate. */
struct wrapper {
	char name[12];
	unsigned char traits;
	unsigned char operands; /* before the command */
	char harmless[8];       /* any other option is a doubt */
	char valued[16];        /* the options that take a value */
	char valued_long[96];
};

static const struct wrapper wrappers[] = {
	{ "builtin", TRANSPARENT, 0, "", "", "" },
	{ "at", BARE_SHELL, 255, "", "", "" },
	{ "batch", BARE_SHELL, 0, "", "", "" },
	{ "busybox", 0, 0, "", "", "" },
	{ "chroot", BARE_SHELL, 1, "", "", "userspec|groups" },
	{ "chrt", 0, 1, "bfior", "TPD", "sched-runtime|sched-period|sched-deadline" },
	{ "command", TRANSPARENT, 0, "p", "", "" },
	{ "coproc", 0, 0, "", "", "" },
	{ "doas", BARE_SHELL, 0, "nu", "auC", "" },
	{ "env", TRANSPARENT | ASSIGNS, 0, "", "uCSa", "unset|chdir|split-string|argv0" },
	{ "eval", JOINS, 0, "", "", "" },
	{ "exec", TRANSPARENT, 0, "", "a", "" },
	{ "flock", SCRIPT_OPTION, 1, "nsxw", "wE", "timeout|wait|conflict-exit-code" },
	{ "ionice", TRANSPARENT, 0, "cnt", "cn", "class|classdata" },
	{ "ltrace", 0, 0, "", "AaDeFlnopsuwx", "align|config|debug|indent|library|output|where" },
	{ "newgrp", BARE_SHELL, 1, "", "", "" },
	{ "nice", TRANSPARENT, 0, "n", "n", "adjustment" },
	{ "noglob", 0, 0, "", "", "" },
	{ "nohup", TRANSPARENT, 0, "", "", "" },
	{ "pkexec", BARE_SHELL, 0, "", "", "user" },
	{ "runuser", SCRIPT_OPTION | BARE_SHELL, 0, "u", "ugGsw", "user|group|shell" },
	{ "script", SCRIPT_OPTION | BARE_SHELL, 1, "", "BEImOoT", "" },
	{ "setsid", TRANSPARENT, 0, "fw", "", "" },
	{ "stdbuf", TRANSPARENT, 0, "ioe", "ioe", "input|output|error" },
	{ "strace", 0, 0, "f", "abeEIoOpPsSuUX",
	  "output|trace|attach|user|env|string-limit|signal|status|trace-path|inject|fault|"
	  "columns" },
	{ "su", SCRIPT_OPTION | BARE_SHELL, 1, "", "gGsw", "group|shell" },
	{ "sudo", ASSIGNS | BARE_SHELL, 0, "nugH", "aCcDghpRrTtUu",
	  "user|group|host|prompt|chdir|chroot|role|type|close-from|command-timeout|other-user" },
	{ "taskset", 0, 1, "c", "", "" },
	{ "time", TRANSPARENT, 0, "p", "fo", "format|output" },
	{ "timeout", TRANSPARENT, 1, "ksv", "ks", "kill-after|signal" },
	{ "trap", JOINS, 0, "", "", "" },
	{ "unshare", BARE_SHELL, 0, "", "RwSG",
	  "root|wd|setuid|setgid|propagation|map-user|map-group|map-users|map-groups|setgroups" },
	{ "watch", JOINS, 0, "n", "nq", "interval|equexit" },
	{ "xargs", ADDS_WORDS, 0, "", "adEILnPs",
	  "arg-file|delimiter|max-args|max-procs|max-chars|process-slot-var" },
};

/* What was learnt of one command. */
struct opened {
	size_t own_words;
	bool transparent;
};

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

static void doubt_option(struct splitter *splitter)
{
	split_doubt(splitter, "an option that could change what runs");
}

/* `first` and then `rest`, joined by spaces. */
static void split_joined(struct splitter *splitter, const char *first, char *const *rest)
{
	AUTO_BUFFER struct buffer script = { 0 };
	buffer_add(&script, first);
	for (; *rest; rest++) {
		buffer_add(&script, " ");
		buffer_add(&script, *rest);
	}
	split_doubt(splitter, "text that is run as a script");
	split_script(splitter, DIALECT_BASH, buffer_text(&script), script.length);
}

static bool abbreviates_one_of(const char *name, size_t length, const char *choices)
{
	for (; *choices; choices += *choices == '|') {
		if (strncmp(choices, name, length) == 0)
			return true;
		choices += strcspn(choices, "|");
	}
	return false;
}

struct wrapper_option {
	char letter;       /* the last of a group, or the first of a long name */
	const char *value; /* or NULL */
};

/* Moves `*words` past one option or group of options. */
static struct wrapper_option take_option(struct splitter *splitter, const struct wrapper *wrapper,
					 char *const **words)
{
	const char *at = *(*words)++ + 1;
	struct wrapper_option option = { 0 };
	if (*at == '-' || !*at)
		doubt_option(splitter);
	if (*at == '-') {
		size_t length = strcspn(++at, "=");
		if (!abbreviates_one_of(at, length, wrapper->valued_long))
			return option;
		option = (struct wrapper_option){ *at, at[length] ? at + length + 1 : NULL };
	} else {
		for (; *at; at++) {
			if (!strchr(wrapper->harmless, *at))
				doubt_option(splitter);
			if (strchr(wrapper->valued, *at))
				break;
		}
		if (!*at)
			return option;
		option = (struct wrapper_option){ *at, at[1] ? at + 1 : NULL };
	}
	if (!option.value && **words)
		option.value = *(*words)++;
	return option;
}

/* --command, cut short or not, and su's other name for it. */
static bool is_long_script_option(const char *word)
{
	size_t length = strcspn(word, "=");
	return length > 2 && word[0] == '-' && word[1] == '-' &&
	       abbreviates_one_of(word + 2, length - 2, "command|session-command");
}

/* Returns whether there was one. */
static bool split_script_option(struct splitter *splitter, const struct wrapper *wrapper,
				char *const *words)
{
	/* flock alone takes no script that is attached to its -c. */
	bool attaches = strcmp(wrapper->name, "flock") != 0;
	size_t before = splitter->result.commands.count;
	for (; *words; words++) {
		const char *word = *words;
		const char *c = word[0] == '-' && word[1] != '-' ? strchr(word, 'c') : NULL;
		bool ends_in_c = c && word[strlen(word) - 1] == 'c';
		if (attaches && c && c[1])
			split_joined(splitter, c + 1, (char *[]){ NULL });
		if (is_long_script_option(word) && strchr(word, '='))
			split_joined(splitter, strchr(word, '=') + 1, (char *[]){ NULL });
		else if (words[1] && (ends_in_c || is_long_script_option(word)))
			split_joined(splitter, words[1], (char *[]){ NULL });
	}
	return splitter->result.commands.count > before;
}

/* With -x or --exec, before `operands`, watch gives them to no shell. */
static bool watch_executes(char *const *argv, char *const *operands)
{
	for (char *const *word = argv + 1; word < operands; word++)
		if (word[0][0] == '-' && (word[0][1] == '-' ? strncmp(*word, "--ex", 4) == 0
							    : strchr(*word, 'x') != NULL))
			return true;
	return false;
}

static struct opened open_wrapper(struct splitter *splitter, const struct wrapper *wrapper,
				  char *const *argv)
{
	char *const *words = argv + 1;
	bool has_script =
		(wrapper->traits & SCRIPT_OPTION) && split_script_option(splitter, wrapper, words);
	while (*words && words[0][0] == '-' && strcmp(*words, "--") != 0) {
		struct wrapper_option option = take_option(splitter, wrapper, &words);
		if (option.value && strchr("Ss", option.letter) && !strcmp(wrapper->name, "env")) {
			split_joined(splitter,
				     arena_printf(splitter->arena, "env %s", option.value), words);
			return (struct opened){ 0 };
		}
	}
	words += *words && strcmp(*words, "--") == 0;
	for (unsigned i = 0; i < wrapper->operands && *words; i++)
		words++;
	while (wrapper->traits & ASSIGNS && *words && strchr(*words, '='))
		split_assignment(splitter, *words++);
	if (!*words) {
		splitter->readers += (wrapper->traits & BARE_SHELL) && !has_script;
		return (struct opened){ 0 };
	}

	struct opened opened = { (size_t)(words - argv), wrapper->traits & TRANSPARENT };
	if (wrapper->traits & ADDS_WORDS)
		split_doubt(splitter, "arguments that come from input");
	if (words[0][0] == '-')
		doubt_option(splitter);
	if (strcmp(wrapper->name, "trap") == 0)
		split_joined(splitter, *words, (char *[]){ NULL });
	else if ((wrapper->traits & JOINS) && !watch_executes(argv, words))
		split_joined(splitter, *words, words + 1);
	else
		split_command(splitter, words);
	return opened;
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
				doubt_option(splitter);
			*words += **words && text_is_among(word, "--rcfile|--init-file");
			continue;
		}
		for (const char *at = word + 1; *at; at++) {
			const char *name = strchr("oO", *at) && **words ? *(*words)++ : NULL;
			if (name ? !text_is_among(name, "errexit|nounset|pipefail|xtrace")
				 : !strchr("celuvx", *at))
				doubt_option(splitter);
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
		split_doubt(splitter, "arguments that come from input");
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

static void list_plainly(struct splitter *splitter, char *const *argv)
{
	split_command(splitter, argv);
}

static struct opened open_on_windows(struct splitter *splitter, const char *name, char *const *argv)
{
	size_t own_words = 0;
	if (strcmp(name, "cmd") == 0)
		own_words = split_cmd(splitter, argv);
	else if (text_is_among(name, "powershell|pwsh"))
		own_words = split_powershell(splitter, argv);
	else
		split_any_tail(splitter, argv + 1, list_plainly);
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
	for (size_t i = 0; i < COUNT_OF(wrappers); i++)
		if (strcmp(name, wrappers[i].name) == 0)
			return open_wrapper(splitter, &wrappers[i], argv);
	if (strcmp(name, "find") == 0)
		open_find(splitter, words);
	split_runner(splitter, name, argv);
	if (text_is_among(name, "echo|printf"))
		feed_add_printed(splitter, name, words);
	if (runs_substitution_or_input(argv))
		feed_note_reader(splitter);
	if (changes_shell(argv[0], words))
		split_doubt(splitter, "a built-in command that could change what runs");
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
