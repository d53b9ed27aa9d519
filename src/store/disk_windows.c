#include "store/disk.h"

#include <errno.h>

#include "base/cleanup.h"
#include "base/host.h"
#include "base/path.h"
#include "base/private_file.h"
#include "base/windows/win32.h"

/* After windows.h, which it needs. */
#include <bcrypt.h>

/* A lock keeps others from reading the bytes that it covers, so it covers one that no file has. */
static OVERLAPPED locked_byte(void)
{
	return (OVERLAPPED){ .OffsetHigh = MAXLONG };
}

static int check(BOOL succeeded)
{
	return succeeded ? 0 : win32_errno();
}

static int make_file(const char *path, DWORD disposition, HANDLE *ret)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct win32_opening how = { GENERIC_READ | GENERIC_WRITE, disposition,
				     .owner_only = true };
	int r = win32_open(path, how, ret);
	if (r == -ENOENT && (r = private_folder_make(path_parent(&arena, path))) == 0)
		r = win32_open(path, how, ret);
	return r;
}

int disk_open(const char *path, disk_file *ret)
{
	HANDLE file;
	int r = win32_open(path, (struct win32_opening){ .access = GENERIC_READ }, &file);
	if (r == 0)
		*ret = (disk_file)file;
	return r;
}

int64_t disk_size(disk_file file)
{
	LARGE_INTEGER size;
	return GetFileSizeEx((HANDLE)file, &size) ? size.QuadPart : win32_errno();
}

int64_t disk_read_at(disk_file file, int64_t offset, char *bytes, size_t length)
{
	OVERLAPPED at = { .Offset = (DWORD)offset, .OffsetHigh = (DWORD)(offset >> 32) };
	DWORD got;
	if (ReadFile((HANDLE)file, bytes, length < MAXLONG ? (DWORD)length : MAXLONG, &got, &at))
		return got;
	return GetLastError() == ERROR_HANDLE_EOF ? 0 : win32_errno();
}

int disk_lock(const char *path, int64_t patience_ms, disk_file *ret)
{
	AUTO_WIN32_CLOSE HANDLE file = NULL;
	OVERLAPPED at = locked_byte();
	int r = make_file(path, OPEN_ALWAYS, &file);
	if (r < 0)
		return r;
	int64_t deadline = time_steady_ms() + patience_ms;
	while (r == 0 && !LockFileEx(file, LOCKFILE_EXCLUSIVE_LOCK | LOCKFILE_FAIL_IMMEDIATELY, 0,
				     1, 0, &at)) {
		if (GetLastError() != ERROR_LOCK_VIOLATION)
			return win32_errno();
		if (time_steady_ms() >= deadline)
			r = -EBUSY;
		else
			Sleep(1);
	}
	*ret = (disk_file)TAKE(file);
	return r;
}

int disk_append(disk_file file, const char *bytes, size_t length)
{
	int r = check(SetFilePointerEx((HANDLE)file, (LARGE_INTEGER){ 0 }, NULL, FILE_END));
	return r < 0 ? r : win32_write_all((HANDLE)file, bytes, length);
}

int disk_truncate(disk_file file, int64_t size)
{
	return check(SetFilePointerEx((HANDLE)file, (LARGE_INTEGER){ .QuadPart = size }, NULL,
				      FILE_BEGIN) &&
		     SetEndOfFile((HANDLE)file));
}

int disk_sync(disk_file file)
{
	return check(FlushFileBuffers((HANDLE)file));
}

void disk_close(disk_file *file)
{
	if (*file != DISK_NONE)
		CloseHandle((HANDLE)*file);
	*file = DISK_NONE;
}

/* Windows may take its time over a lock that is merely closed. */
void disk_unlock(disk_file *file)
{
	OVERLAPPED at = locked_byte();
	if (*file != DISK_NONE)
		UnlockFileEx((HANDLE)*file, 0, 1, 0, &at);
	disk_close(file);
}

int disk_replace(const char *path, const struct buffer *content, bool durable)
{
	AUTO_ARENA struct arena arena = { 0 };
	const char *draft = arena_printf(&arena, "%s.draft", path);
	HANDLE file;
	int r = make_file(draft, CREATE_ALWAYS, &file);
	if (r < 0)
		return r;
	r = win32_write_all(file, content->data, content->length);
	if (r == 0 && durable)
		r = check(FlushFileBuffers(file));
	CloseHandle(file);
	if (r == 0)
		r = disk_rename(draft, path);
	if (r < 0)
		win32_remove_file(draft);
	return r;
}

/* NTFS keeps names in a journal, which goes to the disk with any file that does. */
int disk_sync_path(const char *path)
{
	AUTO_WIN32_CLOSE HANDLE file = NULL;
	if (host_check_folder(path) == 0)
		return 0;
	int r = win32_open(path, (struct win32_opening){ .access = GENERIC_WRITE }, &file);
	return r < 0 ? r : check(FlushFileBuffers(file));
}

int disk_examine(const char *path, struct disk_facts *ret)
{
	AUTO_WIN32_CLOSE HANDLE file = NULL;
	BY_HANDLE_FILE_INFORMATION about;
	int r = win32_open(path, (struct win32_opening){ .access = FILE_READ_ATTRIBUTES }, &file);
	if (r < 0 || (r = check(GetFileInformationByHandle(file, &about))) < 0)
		return r;
	*ret = (struct disk_facts){ (int64_t)about.nFileSizeHigh << 32 | about.nFileSizeLow,
				    win32_time_ms(about.ftLastWriteTime) };
	return 0;
}

int disk_touch(const char *path)
{
	AUTO_WIN32_CLOSE HANDLE file = NULL;
	FILETIME now;
	GetSystemTimeAsFileTime(&now);
	int r = win32_open(path, (struct win32_opening){ .access = GENERIC_WRITE }, &file);
	return r < 0 ? r : check(SetFileTime(file, NULL, NULL, &now));
}

int disk_rename(const char *from, const char *to)
{
	return win32_rename(from, to);
}

int disk_remove(const char *path)
{
	return win32_remove_tree(path);
}

int disk_list(const char *folder, struct arena *arena, string_list *ret)
{
	*ret = (string_list){ 0 };
	int r = host_list(arena, folder, ret);
	return r == -ENOENT ? 0 : r;
}

int disk_random(void *bytes, size_t length)
{
	return BCryptGenRandom(NULL, bytes, (ULONG)length, BCRYPT_USE_SYSTEM_PREFERRED_RNG) < 0
		       ? -EIO
		       : 0;
}
