#include "base/private_file.h"

#include <errno.h>
#include <string.h>

#include "base/path.h"
#include "base/windows/win32.h"

int private_folder_make(const char *path)
{
	AUTO_ARENA struct arena arena = { 0 };
	const wchar_t *wide = win32_path(&arena, path);
	SECURITY_ATTRIBUTES *security = win32_owner_only();
	if (!wide || !security)
		return wide ? -EACCES : -ENOENT;
	int r = CreateDirectoryW(wide, security) ? 0 : win32_errno();
	if (r == -ENOENT && (r = private_folder_make(path_parent(&arena, path))) == 0)
		r = CreateDirectoryW(wide, security) ? 0 : win32_errno();
	return r == -EEXIST ? 0 : r;
}

static int write_draft(const char *path, const char *text)
{
	AUTO_WIN32_CLOSE HANDLE file = NULL;
	struct win32_opening how = { GENERIC_WRITE, CREATE_NEW, .owner_only = true };
	int r = win32_open(path, how, &file);
	if (r == 0)
		r = win32_write_all(file, text, strlen(text));
	return r < 0 || FlushFileBuffers(file) ? r : win32_errno();
}

int private_file_replace(const char *path, const char *text)
{
	AUTO_ARENA struct arena arena = { 0 };
	int r = private_folder_make(path_parent(&arena, path));
	if (r < 0)
		return r;

	const char *draft =
		arena_printf(&arena, "%s.%lx-%llx", path, GetCurrentThreadId(), GetTickCount64());
	r = write_draft(draft, text);
	if (r == 0)
		r = win32_rename(draft, path);
	if (r < 0)
		win32_remove_file(draft);
	return r;
}
