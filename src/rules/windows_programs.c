#include "rules/windows_programs.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "base/cleanup.h"
#include "base/windows_path.h"
#include "base/words.h"
#include "rules/safe.h"

#define HARMLESS_CMDLETS                                                                           \
	"format-list|format-table|get-childitem|get-content|get-date|get-item|get-location|"       \
	"measure-object|out-null|out-string|resolve-path|select-object|select-string|"             \
	"set-location|sort-object|test-path|write-host|write-output"

static size_t folder_length(const char *program)
{
	size_t length = strlen(program);
	while (length && !strchr("/\\:", program[length - 1]))
		length--;
	return length;
}

static size_t name_length(const char *name)
{
	static const char suffixes[][5] = { ".exe", ".com", ".bat", ".cmd" };
	size_t length = strlen(name);
	while (length && strchr(". ", name[length - 1]))
		length--;
	for (size_t i = 0; length > 4 && i < COUNT_OF(suffixes); i++)
		if (strncasecmp(name + length - 4, suffixes[i], 4) == 0)
			return length - 4;
	return length ? length : strlen(name);
}

static char *lowered(struct arena *arena, const char *text, size_t length)
{
	char *lower = arena_strndup(arena, text, length);
	for (char *at = lower; *at; at++)
		*at = (char)tolower((unsigned char)*at);
	return lower;
}

const char *windows_program_name(struct arena *arena, const char *program)
{
	const char *name = program + folder_length(program);
	return lowered(arena, name, name_length(name));
}

bool windows_program_has_folder(const char *program)
{
	return folder_length(program) > 0;
}

static int plain(char character)
{
	return character == '\\' ? '/' : tolower((unsigned char)character);
}

bool windows_programs_are_same(const char *a, const char *b)
{
	size_t length = folder_length(a) + name_length(a + folder_length(a));
	if (length != folder_length(b) + name_length(b + folder_length(b)))
		return false;
	for (size_t i = 0; i < length; i++)
		if (plain(a[i]) != plain(b[i]))
			return false;
	return true;
}

/* Not all of System32: anyone can write some of the folders in it. */
bool windows_program_is_the_systems(const char *program)
{
	AUTO_ARENA struct arena arena = { 0 };
	const char *folder = lowered(&arena, program, folder_length(program));
	return !*folder ||
	       text_is_among(windows_path_slashed(&arena, folder),
			     "c:/windows/system32/|c:/windows/system32/windowspowershell/v1.0/|"
			     "c:/program files/powershell/7/|c:/program files/git/cmd/|"
			     "c:/program files/git/bin/|c:/program files/git/usr/bin/");
}

char *const *words_renamed(struct arena *arena, char *const *argv, const char *name)
{
	size_t count = 1;
	while (argv[count])
		count++;
	const char **copy = arena_alloc(arena, (count + 1) * sizeof(*copy));
	memcpy(copy, argv, count * sizeof(*copy));
	copy[0] = name;
	return (char *const *)copy;
}

bool windows_command_is_known_safe(char *const *argv)
{
	AUTO_ARENA struct arena arena = { 0 };
	if (!windows_program_is_the_systems(argv[0]))
		return false;
	argv = words_renamed(&arena, argv, windows_program_name(&arena, argv[0]));
	return text_is_among(argv[0], "dir|findstr|type|ver|where|" HARMLESS_CMDLETS) ||
	       command_is_known_safe(argv);
}

/* Switches may be run together, as in /s/q. */
static bool has_switch(char *const *words, char letter)
{
	for (; *words; words++)
		for (const char *at = *words; (at = strchr(at, '/')); at++)
			if (plain(at[1]) == letter && strchr("/ ", at[2]))
				return true;
	return false;
}

/* -Force, under any abbreviation that PowerShell takes. */
static bool has_force(char *const *words)
{
	for (; *words; words++) {
		size_t length = strcspn(*words, ":");
		if (length >= strlen("-fo") && strncasecmp(*words, "-force", length) == 0)
			return true;
	}
	return false;
}

bool windows_command_is_dangerous(char *const *argv)
{
	AUTO_ARENA struct arena arena = { 0 };
	argv = words_renamed(&arena, argv, windows_program_name(&arena, argv[0]));
	if (!text_is_among(argv[0], "del|erase|rd|remove-item|ri|rm|rmdir"))
		return false;
	return has_force(argv + 1) || command_is_dangerous(argv) ||
	       (text_is_among(argv[0], "del|erase") && has_switch(argv + 1, 'f')) ||
	       (text_is_among(argv[0], "rd|rmdir") && has_switch(argv + 1, 's'));
}

struct alias_row {
	char command[20];
	char names[28];
};

static const char *find_alias(const struct alias_row *rows, size_t count, const char *name)
{
	for (size_t i = 0; i < count; i++)
		if (text_is_among(name, rows[i].names))
			return rows[i].command;
	return NULL;
}

const char *powershell_alias(const char *name)
{
	static const struct alias_row rows[] = {
		{ "add-content", "ac" },
		{ "clear-content", "clc" },
		{ "copy-item", "copy|cp|cpi" },
		{ "foreach-object", "foreach|%" },
		{ "format-list", "fl" },
		{ "format-table", "ft" },
		{ "get-childitem", "dir|gci|ls" },
		{ "get-content", "cat|gc|type" },
		{ "get-item", "gi" },
		{ "get-location", "gl|pwd" },
		{ "import-module", "ipmo" },
		{ "invoke-command", "icm" },
		{ "invoke-expression", "iex" },
		{ "invoke-item", "ii" },
		{ "invoke-restmethod", "irm" },
		{ "invoke-webrequest", "curl|iwr|wget" },
		{ "measure-object", "measure" },
		{ "move-item", "mi|move|mv" },
		{ "new-alias", "nal" },
		{ "new-item", "md|mkdir|ni" },
		{ "push-location", "pushd" },
		{ "pop-location", "popd" },
		{ "remove-item", "del|erase|rd|ri|rm|rmdir" },
		{ "rename-item", "ren|rni" },
		{ "select-object", "select" },
		{ "select-string", "sls" },
		{ "set-alias", "sal" },
		{ "set-content", "sc" },
		{ "set-item", "si" },
		{ "set-location", "cd|chdir|sl" },
		{ "set-variable", "set|sv" },
		{ "sort-object", "sort" },
		{ "start-process", "saps|start" },
		{ "stop-process", "kill|spps" },
		{ "where-object", "where|?" },
		{ "write-output", "echo|write" },
	};
	return find_alias(rows, COUNT_OF(rows), name);
}

const char *cmd_alias(const char *name)
{
	static const struct alias_row rows[] = {
		{ "cd", "chdir" },   { "del", "erase" },  { "erase", "del" },
		{ "md", "mkdir" },   { "mkdir", "md" },   { "rd", "rmdir" },
		{ "ren", "rename" }, { "rename", "ren" }, { "rmdir", "rd" },
	};
	return find_alias(rows, COUNT_OF(rows), name);
}

bool powershell_has_built_in(const char *name)
{
	/* These aliases are gone from PowerShell 7, where they start programs. */
	if (powershell_alias(name) && !text_is_among(name, "curl|sc|wget"))
		name = powershell_alias(name);
	return text_is_among(name, "add-content|copy-item|move-item|new-item|out-file|remove-item|"
				   "rename-item|set-content|" HARMLESS_CMDLETS);
}

bool cmd_has_built_in(const char *name)
{
	return text_is_among(
		name, "assoc|call|cd|chdir|cls|copy|del|dir|do|echo|else|endlocal|erase|exit|for|"
		      "ftype|goto|if|md|mkdir|mklink|move|path|popd|pushd|rd|rem|ren|rename|rmdir|"
		      "set|setlocal|start|type|ver");
}

bool cmd_would_run(const char *file, const char *name)
{
	AUTO_ARENA struct arena arena = { 0 };
	const char *dot = strrchr(file, '.');
	if (!dot || !text_is_among(lowered(&arena, dot, strlen(dot)),
				   ".bat|.cmd|.com|.exe|.js|.jse|.msc|.py|.vbe|.vbs|.wsf|.wsh"))
		return false;
	return !name || strcasecmp(file, name) == 0 ||
	       strcasecmp(arena_strndup(&arena, file, (size_t)(dot - file)), name) == 0;
}
