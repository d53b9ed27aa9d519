/* What the Windows files of every layer share. Functions return 0 or a negative errno. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <windows.h>

#include "base/buffer.h"
#include "base/memory.h"

#define SHARE_ALL (FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE)

/* Takes both of the values by which Windows says "none", and keeps the last error. */
void win32_close(HANDLE *handle);
#define AUTO_WIN32_CLOSE __attribute__((cleanup(win32_close)))

/* The negative errno nearest to `code`, or to GetLastError(). */
int win32_errno_of(DWORD code);
int win32_errno(void);

/* Milliseconds since 1970. Windows counts tenths of a microsecond from 1601. */
static inline int64_t win32_time_ms(FILETIME time)
{
	return ((int64_t)time.dwHighDateTime << 32 | time.dwLowDateTime) / 10000 -
	       INT64_C(11644473600000);
}

/* Between UTF-8 and UTF-16. What is malformed becomes U+FFFD. */
wchar_t *win32_wide(struct arena *arena, const char *text);
char *win32_text(struct arena *arena, const wchar_t *wide);

/* One of our paths for a system call; a relative one starts from the current folder. Or NULL. */
const wchar_t *win32_path(struct arena *arena, const char *path);

/* A path from the system as one of ours, or NULL. */
const char *win32_clean_path(struct arena *arena, const wchar_t *wide);

/* The real path of an open file: long names in their own case, and no link. Or NULL. */
const char *win32_real_path(struct arena *arena, HANDLE file);

struct win32_opening {
	DWORD access;
	DWORD disposition; /* 0 is OPEN_EXISTING */
	DWORD flags;
	DWORD unshared;  /* the FILE_SHARE_ bits that others are refused */
	bool owner_only; /* if it is created */
};

/* Opens a file or a folder. */
int win32_open(const char *path, struct win32_opening how, HANDLE *ret);

/* Whether it is a symbolic link or a junction. */
bool win32_is_link(HANDLE file);

/* Whether its real path is `path`, in any case. */
bool win32_has_path(HANDLE file, const char *path);

/* Opens real path `path` if it still is one: a link that has appeared on the way is -ESTALE. */
int win32_open_real_folder(const char *path, HANDLE *ret);

struct win32_entry_opening {
	DWORD access;
	enum { WIN32_OPEN = 1, WIN32_CREATE, WIN32_OPEN_OR_CREATE } disposition;
	bool folder;
	bool shared;                   /* else others can only read a file while it is open */
	DWORD attributes;              /* if it is created */
	PSECURITY_DESCRIPTOR security; /* the same; NULL inherits */
};

/* Opens `name` in `folder`, and never what it links to. */
int win32_open_in(HANDLE folder, const char *name, struct win32_entry_opening how, HANDLE *ret);

/* These need DELETE access. A rename replaces nothing; a doomed file goes when it is closed. */
int win32_rename_in(HANDLE file, HANDLE folder, const char *name);
int win32_doom(HANDLE file, bool doomed);

/* Follows no link. Absence is success. */
int win32_remove_tree(const char *path);

/* Appends the rest of `file`. -EFBIG past `limit` bytes. */
int win32_read_all(HANDLE file, size_t limit, struct buffer *ret);
int win32_write_all(HANDLE file, const void *bytes, size_t length);

/* The entries of a folder but "." and "..". Empty if it cannot be listed. */
typedef LIST_OF(WIN32_FIND_DATAW) win32_entry_list;
win32_entry_list win32_list(struct arena *arena, const char *folder);
int win32_list_whole(struct arena *arena, const char *folder, win32_entry_list *ret);

/* Of our account, or NULL. */
PSID win32_own_sid(struct arena *arena);
/* Lets in our account alone, and is inherited by what a folder holds. NULL on failure. */
SECURITY_ATTRIBUTES *win32_owner_only(void);

/* Replaces `to`. Both wait a little for a reader or a virus scanner that is in the way. */
int win32_rename(const char *from, const char *to);
int win32_remove_file(const char *path);
