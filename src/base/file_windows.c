#include "base/file.h"

#include <aclapi.h>
#include <errno.h>

#include "base/host.h"
#include "base/path.h"
#include "base/windows/win32.h"

/* Any account can make a file in ProgramData, where the administrator's settings are. */
static bool is_planted(const char *path, HANDLE file)
{
	AUTO_ARENA struct arena arena = { 0 };
	if (!path_is_below(path, host_settings_folder(&arena)))
		return false;
	PSID owner = NULL;
	PSECURITY_DESCRIPTOR security = NULL;
	if (GetSecurityInfo(file, SE_FILE_OBJECT, OWNER_SECURITY_INFORMATION, &owner, NULL, NULL,
			    NULL, &security) != ERROR_SUCCESS)
		return true;
	PSID us = win32_own_sid(&arena);
	bool trusted =
		owner && (IsWellKnownSid(owner, WinBuiltinAdministratorsSid) ||
			  IsWellKnownSid(owner, WinLocalSystemSid) || (us && EqualSid(owner, us)));
	LocalFree(security);
	return !trusted;
}

int file_read(int dir_fd, const char *path, size_t limit, struct buffer *ret)
{
	if (dir_fd != AT_FDCWD)
		return -EBADF;
	AUTO_WIN32_CLOSE HANDLE file = NULL;
	int r = win32_open(path, (struct win32_opening){ .access = GENERIC_READ }, &file);
	if (r < 0)
		return r;
	BY_HANDLE_FILE_INFORMATION about;
	if (GetFileType(file) != FILE_TYPE_DISK || !GetFileInformationByHandle(file, &about))
		return -EINVAL;
	if (about.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY)
		return -EISDIR;
	return is_planted(path, file) ? -EPERM : win32_read_all(file, limit, ret);
}
