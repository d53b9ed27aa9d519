/* What the routes need of the operating system. Results are 0 or a negative errno. */
#pragma once

#include <stdbool.h>

#include "base/buffer.h"
#include "base/memory.h"

/*
 * Makes real path `path` hold `text`, whole or not at all. A file that is there keeps its mode
 * and owner, and must be writable. Missing parents are made.
 */
int system_replace_file(const char *path, const char *text, bool executable);

/* A file, or a folder that is empty. */
int system_remove(const char *path);

int system_make_link(const char *path, const char *target);
bool system_can_execute(const char *path);

enum entry_kind { ENTRY_OTHER, ENTRY_FOLDER, ENTRY_LINK };

struct folder_entry {
	const char *name;
	enum entry_kind kind;
};

typedef LIST_OF(struct folder_entry) folder_entry_list;

/* -ENOTDIR for any other kind of file. */
int system_list_folder(const char *path, struct arena *arena, folder_entry_list *ret);

/* After `seconds`, writes `message` to stderr and exits with `status`, whatever is going on. */
void system_set_deadline(unsigned seconds, const char *message, int status);

/* Creates `path`, which must not exist, and makes it our standard input, open for writing. */
int system_create_as_input(const char *path);

/* Becomes the system's shell, running `line` with no sandbox. Returns only on failure. */
int system_become_shell(const char *line, char *const *environment);
