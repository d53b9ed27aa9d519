#include "rules/safe.h"

#include <string.h>

#include "base/path.h"
#include "base/text.h"
#include "base/words.h"

bool word_abbreviates(const char *word, size_t length, const char *choices)
{
	for (; *choices; choices += *choices == '|') {
		size_t listed = strcspn(choices, "|");
		if (length <= listed && memcmp(choices, word, length) == 0)
			return true;
		choices += listed;
	}
	return false;
}

/* Finds a letter in a group such as -iz, and a long option under any abbreviation. */
static bool has_option(char *const *args, const char *letters, const char *long_names)
{
	for (; *args; args++) {
		const char *word = *args;
		if (word[0] != '-')
			continue;
		if (word[1] != '-' && strpbrk(word, letters))
			return true;
		size_t length = word[1] == '-' ? strcspn(word + 2, "=") : 0;
		if (length && word_abbreviates(word + 2, length, long_names))
			return true;
	}
	return false;
}

static bool find_is_safe(char *const *args)
{
	for (; *args; args++)
		if (text_is_among(
			    *args,
			    "-exec|-execdir|-ok|-okdir|-delete|-fls|-fprint|-fprint0|-fprintf"))
			return false;
	return true;
}

static const char *after_number(const char *text)
{
	size_t digits = strspn(text, "0123456789");
	return digits ? text + digits : NULL;
}

/* sed -n Np [FILE] or sed -n M,Np [FILE] */
static bool sed_is_safe(char *const *args)
{
	if (!args[0] || strcmp(args[0], "-n") != 0 || !args[1])
		return false;
	const char *rest = after_number(args[1]);
	if (rest && *rest == ',')
		rest = after_number(rest + 1);
	if (!rest || strcmp(rest, "p") != 0)
		return false;
	return !args[2] || (args[2][0] != '-' && !args[3]);
}

/* A second operand is a file to overwrite. Options end at the first, if POSIXLY_CORRECT is set. */
static bool uniq_is_safe(char *const *args)
{
	while (*args && args[0][0] == '-' && args[0][1]) {
		const char *option = *args++;
		if (strcmp(option, "--") == 0)
			break;
		if (*args && text_is_among(option, "-f|-s|-w"))
			args++;
	}
	return !args[0] || !args[1];
}

static bool git_branch_only_lists(char *const *args)
{
	for (; *args; args++)
		if (!text_is_among(
			    *args,
			    "--list|-l|--show-current|-a|--all|-r|--remotes|-v|-vv|--verbose") &&
		    !text_starts_with(*args, "--format="))
			return false;
	return true;
}

static bool git_is_safe(char *const *args)
{
	while (*args && args[0][0] == '-') {
		if (strcmp(*args, "-C") == 0 && args[1])
			args++;
		else if (!text_is_among(*args, "--no-pager|-P|--no-optional-locks"))
			return false;
		args++;
	}
	if (!*args)
		return false;
	if (strcmp(*args, "branch") == 0)
		return git_branch_only_lists(args + 1);
	return text_is_among(*args, "status|log|diff|show") &&
	       !has_option(args + 1, "",
			   "config-env|git-dir|work-tree|exec-path|namespace|super-prefix|output|"
			   "ext-diff|textconv|exec|paginate");
}

/* Any other path could be a program that a sandboxed command wrote. */
static const char *system_program_name(const char *program)
{
	if (text_starts_with(program, "/usr/bin/"))
		return program + strlen("/usr/bin/");
	if (text_starts_with(program, "/bin/"))
		return program + strlen("/bin/");
	return program;
}

bool program_is_the_systems(const char *program)
{
	return !strchr(system_program_name(program), '/');
}

bool command_is_known_safe(char *const *argv)
{
	const char *name = system_program_name(argv[0]);
	char *const *args = argv + 1;
	if (strcmp(name, "base64") == 0)
		return !has_option(args, "o", "output");
	if (strcmp(name, "rg") == 0)
		return !has_option(args, "z", "pre|hostname-bin|search-zip");
	if (strcmp(name, "find") == 0)
		return find_is_safe(args);
	if (strcmp(name, "sed") == 0)
		return sed_is_safe(args);
	if (strcmp(name, "uniq") == 0)
		return uniq_is_safe(args);
	if (strcmp(name, "git") == 0)
		return git_is_safe(args);
	return text_is_among(
		name, "cat|cd|cut|echo|expr|false|grep|head|id|ls|nl|numfmt|paste|pwd|rev|seq|stat|"
		      "tac|tail|tr|true|uname|wc|which|whoami");
}

bool command_is_dangerous(char *const *argv)
{
	if (strcmp(path_last_name(argv[0]), "rm") != 0)
		return false;
	for (argv++; *argv && strcmp(*argv, "--") != 0; argv++)
		if (has_option((char *[]){ *argv, NULL }, "f", "force"))
			return true;
	return false;
}
