/* Programs that start a command, and whose options are known well enough to find it. */
#include <string.h>

#include "base/cleanup.h"
#include "rules/safe.h"
#include "rules/shell_parts.h"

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
		split_doubt(splitter, DOUBT_OPTION);
	if (*at == '-') {
		size_t length = strcspn(++at, "=");
		if (!word_abbreviates(at, length, wrapper->valued_long))
			return option;
		option = (struct wrapper_option){ *at, at[length] ? at + length + 1 : NULL };
	} else {
		for (; *at; at++) {
			if (!strchr(wrapper->harmless, *at))
				split_doubt(splitter, DOUBT_OPTION);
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
	       word_abbreviates(word + 2, length - 2, "command|session-command");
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
		split_doubt(splitter, DOUBT_ARGUMENTS);
	if (words[0][0] == '-')
		split_doubt(splitter, DOUBT_OPTION);
	if (strcmp(wrapper->name, "trap") == 0)
		split_joined(splitter, *words, (char *[]){ NULL });
	else if ((wrapper->traits & JOINS) && !watch_executes(argv, words))
		split_joined(splitter, *words, words + 1);
	else
		split_command(splitter, words);
	return opened;
}

bool split_wrapper(struct splitter *splitter, const char *name, char *const *argv,
		   struct opened *ret)
{
	for (size_t i = 0; i < COUNT_OF(wrappers); i++) {
		if (strcmp(name, wrappers[i].name) == 0) {
			*ret = open_wrapper(splitter, &wrappers[i], argv);
			return true;
		}
	}
	return false;
}
