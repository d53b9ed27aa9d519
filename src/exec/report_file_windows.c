#include "exec/report_file.h"

#include <io.h>
#include <string.h>

#include "base/path.h"
#include "base/windows/win32.h"

bool report_file_inherit(struct report *report, const char *name)
{
	(void)report;
	(void)name;
	return false;
}

int report_file_open(struct report *report, const char *path, bool afresh, struct error *err)
{
	(void)afresh;
	AUTO_WIN32_CLOSE HANDLE folder = NULL;
	AUTO_WIN32_CLOSE HANDLE file = NULL;
	int r = win32_open_real_folder(path_parent(&report->arena, path), &folder);
	if (r < 0)
		return error_set(err, r, "cannot open its folder");
	struct win32_entry_opening how = { .access = GENERIC_WRITE,
					   .disposition = WIN32_OPEN_OR_CREATE };
	r = win32_open_in(folder, path_last_name(path), how, &file);
	BY_HANDLE_FILE_INFORMATION about;
	if (r < 0 || !GetFileInformationByHandle(file, &about))
		return error_set(err, r < 0 ? r : win32_errno(), "cannot open it");
	if (about.nNumberOfLinks > 1 || win32_is_link(file))
		return error_fail(err, "the file has a second name; remove it or choose another");
	if (!SetEndOfFile(file))
		return error_set(err, win32_errno(), "cannot empty it");

	report->fd = _open_osfhandle((intptr_t)file, 0);
	if (report->fd < 0)
		return error_set(err, errno, "cannot open it");
	file = NULL;
	report->path = path;
	return 0;
}

/* While we have it open, nothing else can write, rename or remove it. */
int report_file_reclaim(struct report *report, struct error *err)
{
	(void)report;
	(void)err;
	return 0;
}

int report_file_write(const struct report *report, const char *text)
{
	return win32_write_all((HANDLE)_get_osfhandle(report->fd), text, strlen(text));
}

/* It takes no privilege to make a junction, and many folders are open to everyone. */
bool report_folder_is_public(const char *folder)
{
	(void)folder;
	return true;
}
