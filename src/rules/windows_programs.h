/* What is known of programs on Windows, and of the commands built into its shells. No I/O. */
#pragma once

#include <stdbool.h>

#include "base/memory.h"

/* Without its folder, in lower case, and without .exe, .com, .bat or .cmd. */
const char *windows_program_name(struct arena *arena, const char *program);

bool windows_program_has_folder(const char *program);

/* Whether both have the same name, and the same folder or none. */
bool windows_programs_are_same(const char *a, const char *b);

/* A bare name, or one in a folder that only an administrator can write. */
bool windows_program_is_the_systems(const char *program);

/* The same words, with `name` for the first. */
char *const *words_renamed(struct arena *arena, char *const *argv, const char *name);

/* As in rules/safe.h. */
bool windows_command_is_known_safe(char *const *argv);
bool windows_command_is_dangerous(char *const *argv);

/* The command that a name in lower case is short for in PowerShell, or in cmd; or NULL. */
const char *powershell_alias(const char *name);
const char *cmd_alias(const char *name);

/* Such a command gets its words as they are, and is not looked for on the disk. */
bool powershell_has_built_in(const char *name);
bool cmd_has_built_in(const char *name);

/* Whether `file` has an ending that cmd tries, and is what `name` (or if NULL, any) means. */
bool cmd_would_run(const char *file, const char *name);
