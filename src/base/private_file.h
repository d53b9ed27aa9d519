/* Files that only their owner may see. */
#pragma once

/* Creates absolute `path` and its missing parents with mode 0700. Presence is success. */
int private_folder_make(const char *path);

/*
 * Makes absolute `path` hold `text`, whole or not at all, even across a crash. Creates missing
 * parents with mode 0700. Returns 0 or a negative errno.
 */
int private_file_replace(const char *path, const char *text);
