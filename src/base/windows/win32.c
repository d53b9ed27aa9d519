#include "base/windows/win32.h"

#include <errno.h>
#include <sddl.h>
#include <wchar.h>

#include "base/cleanup.h"
#include "base/host.h"
#include "base/native_path.h"

enum { CHUNK_BYTES = 64 << 10, BUSY_TRIES = 100, BUSY_PAUSE_MS = 10 };

void win32_close(HANDLE *handle)
{
	DWORD saved = GetLastError();
	if (*handle && *handle != INVALID_HANDLE_VALUE)
		CloseHandle(*handle);
	*handle = NULL;
	SetLastError(saved);
}

int win32_errno_of(DWORD code)
{
	switch (code) {
	case ERROR_FILE_NOT_FOUND:
	case ERROR_PATH_NOT_FOUND:
	case ERROR_INVALID_DRIVE:
	case ERROR_NOT_READY:
	case ERROR_DELETE_PENDING:
	case ERROR_BAD_NET_NAME:
		return -ENOENT;
	case ERROR_DIRECTORY:
		return -ENOTDIR;
	case ERROR_ACCESS_DENIED:
	case ERROR_CANT_ACCESS_FILE:
	case ERROR_PRIVILEGE_NOT_HELD:
		return -EACCES;
	case ERROR_SHARING_VIOLATION:
	case ERROR_LOCK_VIOLATION:
		return -EBUSY;
	case ERROR_FILE_EXISTS:
	case ERROR_ALREADY_EXISTS:
		return -EEXIST;
	case ERROR_DIR_NOT_EMPTY:
		return -ENOTEMPTY;
	case ERROR_DISK_FULL:
	case ERROR_HANDLE_DISK_FULL:
		return -ENOSPC;
	case ERROR_WRITE_PROTECT:
		return -EROFS;
	case ERROR_NOT_SAME_DEVICE:
		return -EXDEV;
	case ERROR_INVALID_NAME:
	case ERROR_FILENAME_EXCED_RANGE:
		return -ENAMETOOLONG;
	case ERROR_BROKEN_PIPE:
	case ERROR_NO_DATA:
		return -EPIPE;
	default:
		return -EIO;
	}
}

int win32_errno(void)
{
	return win32_errno_of(GetLastError());
}

wchar_t *win32_wide(struct arena *arena, const char *text)
{
	int count = MultiByteToWideChar(CP_UTF8, 0, text, -1, NULL, 0);
	wchar_t *wide = arena_alloc(arena, ((size_t)count + 1) * sizeof(wchar_t));
	MultiByteToWideChar(CP_UTF8, 0, text, -1, wide, count);
	return wide;
}

char *win32_text(struct arena *arena, const wchar_t *wide)
{
	int size = WideCharToMultiByte(CP_UTF8, 0, wide, -1, NULL, 0, NULL, NULL);
	char *text = arena_alloc(arena, (size_t)size + 1);
	WideCharToMultiByte(CP_UTF8, 0, wide, -1, text, size, NULL, NULL);
	return text;
}

const wchar_t *win32_path(struct arena *arena, const char *path)
{
	if (!windows_path_volume_length(path)) {
		if (path[0] == '/' && !windows_path_is_absolute(path))
			return NULL;
		const char *here = host_current_folder(arena);
		struct error unusable;
		if (!here || windows_path_parse(arena, here, path, &path, &unusable) < 0)
			return NULL;
	}
	const char *extended = windows_path_extended(arena, path);
	return extended ? win32_wide(arena, extended) : NULL;
}

const char *win32_clean_path(struct arena *arena, const wchar_t *wide)
{
	const char *text = win32_text(arena, wide);
	/* Half of a surrogate pair does not come back, and would name another file. */
	return wcscmp(win32_wide(arena, text), wide) == 0 ? path_from_absolute(arena, text) : NULL;
}

const char *win32_real_path(struct arena *arena, HANDLE file)
{
	wchar_t wide[PATH_MAX];
	DWORD length = GetFinalPathNameByHandleW(file, wide, COUNT_OF(wide),
						 FILE_NAME_NORMALIZED | VOLUME_NAME_DOS);
	return length && length < COUNT_OF(wide) ? win32_clean_path(arena, wide) : NULL;
}

int win32_open(const char *path, struct win32_opening how, HANDLE *ret)
{
	AUTO_ARENA struct arena arena = { 0 };
	const wchar_t *wide = win32_path(&arena, path);
	SECURITY_ATTRIBUTES *security = how.owner_only ? win32_owner_only() : NULL;
	if (!wide)
		return -ENOENT;
	if (how.owner_only && !security)
		return -EACCES;
	HANDLE file = CreateFileW(wide, how.access, SHARE_ALL & ~how.unshared, security,
				  how.disposition ? how.disposition : OPEN_EXISTING,
				  how.flags | FILE_FLAG_BACKUP_SEMANTICS, NULL);
	if (file == INVALID_HANDLE_VALUE)
		return win32_errno();
	*ret = file;
	return 0;
}

int win32_read_all(HANDLE file, size_t limit, struct buffer *ret)
{
	for (size_t total = 0;;) {
		char chunk[CHUNK_BYTES];
		DWORD length;
		if (!ReadFile(file, chunk, sizeof(chunk), &length, NULL))
			return win32_errno();
		if (!length)
			return 0;
		total += length;
		if (total > limit)
			return -EFBIG;
		buffer_add_bytes(ret, chunk, length);
	}
}

int win32_write_all(HANDLE file, const void *bytes, size_t length)
{
	for (const char *at = bytes; length;) {
		DWORD written;
		if (!WriteFile(file, at, length < MAXLONG ? (DWORD)length : MAXLONG, &written,
			       NULL))
			return win32_errno();
		at += written;
		length -= written;
	}
	return 0;
}

int win32_list_whole(struct arena *arena, const char *folder, win32_entry_list *ret)
{
	const wchar_t *wide = win32_path(arena, folder);
	if (!wide)
		return -ENOENT;
	const char *text = win32_text(arena, wide);
	const char *pattern =
		arena_printf(arena, "%s%s*", text, text[strlen(text) - 1] == '\\' ? "" : "\\");
	WIN32_FIND_DATAW entry;
	HANDLE search = FindFirstFileW(win32_wide(arena, pattern), &entry);
	if (search == INVALID_HANDLE_VALUE)
		return win32_errno();
	do {
		if (wcscmp(entry.cFileName, L".") != 0 && wcscmp(entry.cFileName, L"..") != 0)
			LIST_PUSH(arena, ret, entry);
	} while (FindNextFileW(search, &entry));
	int r = GetLastError() == ERROR_NO_MORE_FILES ? 0 : win32_errno();
	FindClose(search);
	return r;
}

win32_entry_list win32_list(struct arena *arena, const char *folder)
{
	win32_entry_list entries = { 0 };
	(void)win32_list_whole(arena, folder, &entries);
	return entries;
}

PSID win32_own_sid(struct arena *arena)
{
	AUTO_WIN32_CLOSE HANDLE token = NULL;
	DWORD size = sizeof(TOKEN_USER) + SECURITY_MAX_SID_SIZE;
	TOKEN_USER *user = arena_alloc(arena, size);
	bool known = OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &token) &&
		     GetTokenInformation(token, TokenUser, user, size, &size);
	return known ? user->User.Sid : NULL;
}

static BOOL CALLBACK describe_owner_only(INIT_ONCE *once, void *security, void **unused)
{
	(void)once;
	(void)unused;
	AUTO_ARENA struct arena arena = { 0 };
	PSID user = win32_own_sid(&arena);
	char *sid;
	if (!user || !ConvertSidToStringSidA(user, &sid))
		return FALSE;
	/* Protected, so that nothing is inherited from the parent. */
	const char *text = arena_printf(&arena, "D:P(A;OICI;FA;;;%s)", sid);
	LocalFree(sid);
	return ConvertStringSecurityDescriptorToSecurityDescriptorA(
		text, SDDL_REVISION_1, &((SECURITY_ATTRIBUTES *)security)->lpSecurityDescriptor,
		NULL);
}

SECURITY_ATTRIBUTES *win32_owner_only(void)
{
	static INIT_ONCE once = INIT_ONCE_STATIC_INIT;
	static SECURITY_ATTRIBUTES security = { .nLength = sizeof(security) };
	return InitOnceExecuteOnce(&once, describe_owner_only, &security, NULL) ? &security : NULL;
}

/* Replacing a file that someone has open is "access denied". */
static bool should_try_again(int result, int *tries)
{
	if ((result != -EBUSY && result != -EACCES) || ++*tries == BUSY_TRIES)
		return false;
	Sleep(BUSY_PAUSE_MS);
	return true;
}

int win32_rename(const char *from, const char *to)
{
	AUTO_ARENA struct arena arena = { 0 };
	const wchar_t *old = win32_path(&arena, from);
	const wchar_t *new = win32_path(&arena, to);
	if (!old || !new)
		return -ENOENT;
	DWORD flags = MOVEFILE_WRITE_THROUGH | MOVEFILE_REPLACE_EXISTING;
	int r;
	int tries = 0;
	do
		r = MoveFileExW(old, new, flags) ? 0 : win32_errno();
	while (should_try_again(r, &tries));
	return r;
}

int win32_remove_file(const char *path)
{
	AUTO_ARENA struct arena arena = { 0 };
	const wchar_t *wide = win32_path(&arena, path);
	if (!wide)
		return -ENOENT;
	int r;
	int tries = 0;
	do
		r = DeleteFileW(wide) ? 0 : win32_errno();
	while (r == -EBUSY && should_try_again(r, &tries));
	return r;
}
