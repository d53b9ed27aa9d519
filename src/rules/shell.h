/*
 * Lists the commands that one command would start, through wrappers and shell scripts. Reading
 * never stops at something strange: it raises a doubt and goes on, so that a rule which forbids
 * still finds what follows. Where there is no doubt, the list is complete and exact.
 */
#pragma once

#include <stdbool.h>

#include "base/memory.h"
#include "base/system.h"

enum {
	SHELL_MAX_DEPTH = 64,      /* wrappers, scripts and expansions inside each other */
	SHELL_MAX_BYTES = 8 << 20, /* text counts again for each wrapper or script around it */
};

struct shell_command {
	char *const *argv; /* NULL-terminated, not empty, unquoted; expansions are left undone */
	/* It does nothing but start the commands listed after it, so it needs no rule itself. */
	bool transparent;
	/* How many of its words come before the command or script that it starts; else 0. */
	size_t own_words;
	size_t inner_count; /* how many of the commands that follow are started by it */
	bool on_windows;    /* where names have no case, and need no .exe */
	bool built_in;      /* of cmd or PowerShell */
	const char *alias;  /* another name that it has there, or NULL */
};

typedef LIST_OF(struct shell_command) shell_command_list;

struct shell_split {
	shell_command_list commands; /* the first is the command itself */
	shell_command_list suspects; /* what those might start in turn: see shell_runners.c */
	const char *doubt;           /* the first reason why something else could run, or NULL */
	bool writes;                 /* a redirection opens a file for writing */
	bool too_large;              /* past a limit, so that part was not read */
};

/* `argv` is NULL-terminated and not empty. The result points into it and `arena`. */
struct shell_split shell_split_on(bool windows, char *const *argv, struct arena *arena);

static inline struct shell_split shell_split(char *const *argv, struct arena *arena)
{
	return shell_split_on(ON_WINDOWS, argv, arena);
}
