/*
 * Names within an open folder. Only the native calls take a folder's handle, and so cannot be led
 * elsewhere by a junction that appears on the way.
 */
#include <errno.h>
#include <string.h>
#include <wchar.h>

#include "base/cleanup.h"
#include "base/path.h"
#include "base/windows/win32.h"

/* After windows.h, which it needs. */
#include <winternl.h>

enum { REMOVE_MAX_DEPTH = 1024 };

static int errno_of_status(NTSTATUS status)
{
	enum { FILE_IS_A_DIRECTORY = (NTSTATUS)0xC00000BA };
	if (status == FILE_IS_A_DIRECTORY)
		return -EISDIR;
	return NT_SUCCESS(status) ? 0 : win32_errno_of(RtlNtStatusToDosError(status));
}

bool win32_is_link(HANDLE file)
{
	FILE_ATTRIBUTE_TAG_INFO about;
	return GetFileInformationByHandleEx(file, FileAttributeTagInfo, &about, sizeof(about)) &&
	       (about.FileAttributes & FILE_ATTRIBUTE_REPARSE_POINT) &&
	       IsReparseTagNameSurrogate(about.ReparseTag);
}

bool win32_has_path(HANDLE file, const char *path)
{
	AUTO_ARENA struct arena arena = { 0 };
	const char *real = win32_real_path(&arena, file);
	return real && CompareStringOrdinal(win32_wide(&arena, real), -1, win32_wide(&arena, path),
					    -1, TRUE) == CSTR_EQUAL;
}

int win32_open_real_folder(const char *path, HANDLE *ret)
{
	AUTO_WIN32_CLOSE HANDLE folder = NULL;
	struct win32_opening how = { .access = FILE_TRAVERSE | FILE_READ_ATTRIBUTES };
	int r = win32_open(path, how, &folder);
	if (r < 0)
		return r;
	BY_HANDLE_FILE_INFORMATION about;
	if (!GetFileInformationByHandle(folder, &about))
		return win32_errno();
	if (!(about.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY))
		return -ENOTDIR;
	if (!win32_has_path(folder, path))
		return -ESTALE;
	*ret = TAKE(folder);
	return 0;
}

int win32_open_in(HANDLE folder, const char *name, struct win32_entry_opening how, HANDLE *ret)
{
	if (!*name || strlen(name) > NAME_MAX || strpbrk(name, "\\/:"))
		return -ENAMETOOLONG;
	AUTO_ARENA struct arena arena = { 0 };
	UNICODE_STRING wide;
	RtlInitUnicodeString(&wide, win32_wide(&arena, name));
	OBJECT_ATTRIBUTES object = { .Length = sizeof(object),
				     .RootDirectory = folder,
				     .ObjectName = &wide,
				     .Attributes = OBJ_CASE_INSENSITIVE,
				     .SecurityDescriptor = how.security };
	static const ULONG dispositions[] = { [WIN32_OPEN] = FILE_OPEN,
					      [WIN32_CREATE] = FILE_CREATE,
					      [WIN32_OPEN_OR_CREATE] = FILE_OPEN_IF };
	ULONG options = FILE_OPEN_REPARSE_POINT | FILE_SYNCHRONOUS_IO_NONALERT |
			(how.folder ? FILE_DIRECTORY_FILE : FILE_NON_DIRECTORY_FILE);
	IO_STATUS_BLOCK outcome;
	HANDLE file;
	int r = errno_of_status(NtCreateFile(
		&file, how.access | SYNCHRONIZE | FILE_READ_ATTRIBUTES, &object, &outcome, NULL,
		how.attributes ? how.attributes : FILE_ATTRIBUTE_NORMAL,
		how.folder || how.shared ? SHARE_ALL : FILE_SHARE_READ,
		dispositions[how.disposition], options, NULL, 0));
	if (r == 0)
		*ret = file;
	return r;
}

int win32_rename_in(HANDLE file, HANDLE folder, const char *name)
{
	AUTO_ARENA struct arena arena = { 0 };
	const wchar_t *wide = win32_wide(&arena, name);
	ULONG bytes = (ULONG)(wcslen(wide) * sizeof(wchar_t));
	ULONG size = (ULONG)sizeof(FILE_RENAME_INFORMATION) + bytes;
	FILE_RENAME_INFORMATION *renaming = arena_alloc(&arena, size);
	renaming->RootDirectory = folder;
	renaming->FileNameLength = bytes;
	memcpy((char *)renaming + offsetof(FILE_RENAME_INFORMATION, FileName), wide, bytes);
	IO_STATUS_BLOCK outcome;
	return errno_of_status(
		NtSetInformationFile(file, &outcome, renaming, size, FileRenameInformation));
}

int win32_doom(HANDLE file, bool doomed)
{
	FILE_DISPOSITION_INFO fate = { doomed };
	return SetFileInformationByHandle(file, FileDispositionInfo, &fate, sizeof(fate))
		       ? 0
		       : win32_errno();
}

/* A listing by path can mislead, but each name in it is then opened in the very folder. */
static int remove_in(HANDLE parent, const char *path, bool is_folder, int depth)
{
	/* First, because a listing may not share the folder with one who could remove it. */
	AUTO_ARENA struct arena arena = { 0 };
	win32_entry_list entries = is_folder ? win32_list(&arena, path) : (win32_entry_list){ 0 };
	AUTO_WIN32_CLOSE HANDLE file = NULL;
	struct win32_entry_opening how = { .access = DELETE | FILE_WRITE_ATTRIBUTES,
					   .disposition = WIN32_OPEN,
					   .shared = true,
					   .folder = is_folder };
	int r = depth < REMOVE_MAX_DEPTH ? win32_open_in(parent, path_last_name(path), how, &file)
					 : -ELOOP;
	if (r == -EISDIR)
		return remove_in(parent, path, true, depth);
	if (r < 0)
		return r == -ENOENT ? 0 : r;

	if (win32_is_link(file))
		entries.count = 0;
	for (size_t i = 0; r == 0 && i < entries.count; i++)
		r = remove_in(
			file,
			path_join(&arena, path, win32_text(&arena, entries.items[i].cFileName)),
			false, depth + 1);
	if (r < 0 || (r = win32_doom(file, true)) != -EACCES)
		return r;
	/* Go leaves its modules read-only. */
	FILE_BASIC_INFO writable = { .FileAttributes = FILE_ATTRIBUTE_NORMAL };
	SetFileInformationByHandle(file, FileBasicInfo, &writable, sizeof(writable));
	return win32_doom(file, true);
}

int win32_remove_tree(const char *path)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_WIN32_CLOSE HANDLE parent = NULL;
	int r = win32_open(path_parent(&arena, path),
			   (struct win32_opening){ .access = FILE_TRAVERSE }, &parent);
	if (r < 0)
		return r == -ENOENT ? 0 : r;
	return remove_in(parent, path, false, 0);
}
