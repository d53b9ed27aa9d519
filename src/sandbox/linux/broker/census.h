/*
 * Where the names of a file are. The kernel only counts them, so the writable root is listed once,
 * at first need. What was listed is a hint: each name is looked at again before it counts.
 */
#pragma once

#include <stdbool.h>
#include <sys/stat.h>

#include "policy/paths.h"

/* Past these a file is taken to have a name elsewhere. */
enum { CENSUS_MAX_ENTRIES = 1 << 20, CENSUS_MAX_LINKS = 256 };

/* Whether each name of the file that `st` describes is writable, and in `root` or noted. */
bool census_finds_all(const struct path_policy *paths, const char *root, const struct stat *st);

/*
 * Spares listing the root again for a name that the broker makes. If it `crosses` between two
 * roots, no listing would find both ends, so it is kept for the whole run.
 */
void census_note(const char *path, ino_t inode, bool crosses);

/* Whether a file below `folder` has several names, or might. */
bool census_has_linked_file(const char *folder);
