/*
 * What exec/changes.h leaves out: looking at names, and making and removing them. Paths are real,
 * and no link is followed. Each system has its own file behind this header.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/memory.h"

struct file_facts {
	const char *name; /* in a listing */
	bool is_folder, is_file, is_link;
	int64_t size, created_ms, modified_ms;
};

typedef LIST_OF(struct file_facts) file_facts_list;

/* These return 0 or a negative errno. */
int name_examine(const char *path, struct file_facts *ret);
int name_list(const char *path, size_t limit, struct arena *arena, file_facts_list *ret);
int name_make_folder(const char *path);
int name_remove(const char *path, bool is_folder);

/* On Linux, an O_PATH descriptor. A link that has appeared on the way makes this fail. */
int name_open_parent(const char *path);
