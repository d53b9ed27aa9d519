/*
 * All that the store asks of the operating system. Paths are absolute. What is made is for its
 * owner alone, missing parents included. Failure is a negative errno.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/buffer.h"
#include "base/memory.h"
#include "base/wait.h"

/* An open file. A file may be renamed or removed while it is open. */
typedef intptr_t disk_file;
#define DISK_NONE ((disk_file)-1)

int disk_open(const char *path, disk_file *ret); /* to read */
int64_t disk_size(disk_file file);
int64_t disk_read_at(disk_file file, int64_t offset, char *bytes, size_t length);

/*
 * Opens or makes `path`, and waits until nobody else has it locked. It can still be read. The
 * lock ends with disk_unlock(), which also closes it, or with the process. After
 * `patience_ms` it gives -EBUSY, and in `ret` the file, open but not locked.
 */
int disk_lock(const char *path, int64_t patience_ms, disk_file *ret);
int disk_append(disk_file file, const char *bytes, size_t length);
int disk_truncate(disk_file file, int64_t size);
int disk_sync(disk_file file);

void disk_close(disk_file *file);
void disk_unlock(disk_file *file);
#define AUTO_DISK_UNLOCK __attribute__((cleanup(disk_unlock)))

/* Whole or not at all; if `durable`, even across a power cut. One writer at a time. */
int disk_replace(const char *path, const struct buffer *content, bool durable);

/* A file's content, or a folder's names. */
int disk_sync_path(const char *path);

struct disk_facts {
	int64_t size, changed_ms;
};

int disk_examine(const char *path, struct disk_facts *ret);
int disk_touch(const char *path);
int disk_rename(const char *from, const char *to);

/* A file, a bell, or a folder with all in it. Follows no link. Absence is success. */
int disk_remove(const char *path);

/* In no order. A folder that is absent is empty. */
int disk_list(const char *folder, struct arena *arena, string_list *ret);

int disk_random(void *bytes, size_t length);

/*
 * A bell has a name in a folder and one holder, whom others can wake. Like a lock it is let go
 * when the holder dies, which is how we know who is still there. The name stays until removed.
 */
int bell_hold(const char *path, waitable *ret);
void bell_hush(waitable bell);
int bell_ring(const char *path);
bool bell_is_held(const char *path);

/* Ready once the holder has let go. WAITABLE_NONE if there is none. */
waitable bell_watch(const char *path);

/* For what bell_hold() or bell_watch() gave. */
void bell_close(waitable *bell);
