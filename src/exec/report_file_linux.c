#include "exec/report_file.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/linux/inode.h"
#include "base/path.h"
#include "exec/names.h"

/* Never 0 to 2, which would mix the report with output if a standard stream came closed. */
static int copy_descriptor(int fd)
{
	return or_errno(fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
}

/* The descriptor that a name such as /dev/fd/3 stands for, or -1. */
static int named_descriptor(const char *name)
{
	if (strcmp(name, "/dev/stdout") == 0)
		return STDOUT_FILENO;
	if (strcmp(name, "/dev/stderr") == 0)
		return STDERR_FILENO;
	const char *digits = path_after(name, "/dev/fd");
	digits = digits ? digits : path_after(name, "/proc/self/fd");
	if (!digits || !*digits || strlen(digits) > 9 || digits[strspn(digits, "0123456789")])
		return -1;
	return (int)strtol(digits, NULL, 10);
}

int report_file_open(struct report *report, const char *path, bool afresh, struct error *err)
{
	AUTO_CLOSE int parent = name_open_parent(path);
	if (parent < 0)
		return error_set(err, parent, "cannot open its folder");
	if (afresh)
		(void)unlinkat(parent, path_last_name(path), 0);
	/* O_NONBLOCK, because a FIFO that no one reads must not hold us. */
	int flags = O_WRONLY | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
	AUTO_CLOSE int fd =
		openat(parent, path_last_name(path), flags | (afresh ? O_EXCL : 0), 0666);
	struct stat file;
	if (fd < 0 || fstat(fd, &file) < 0 || fcntl(fd, F_SETFL, 0) < 0)
		return error_set(err, errno, "cannot open it");
	if (S_ISREG(file.st_mode) && file.st_nlink > 1)
		return error_fail(err, "the file has a second name; remove it or choose another");
	if (file.st_size > 0 && ftruncate(fd, 0) < 0)
		return error_set(err, errno, "cannot empty it");

	fd_close(&report->fd);
	report->path = S_ISREG(file.st_mode) ? path : NULL;
	report->fd = copy_descriptor(fd);
	return report->fd < 0 ? error_set(err, report->fd, "cannot open it") : 0;
}

/* Under full access nothing kept the command from changing or replacing the file. */
int report_file_reclaim(struct report *report, struct error *err)
{
	struct stat ours;
	struct stat named;
	if (fstat(report->fd, &ours) < 0)
		return error_set(err, errno, "cannot examine it");
	bool gone = lstat(report->path, &named) < 0;
	/* Without our capabilities, the way to the file can be closed to us. */
	if (gone ? errno != EACCES : !inode_is_same(&named, &ours))
		return report_file_open(report, report->path, true, err);
	if (ours.st_size > 0 && ftruncate(report->fd, 0) < 0)
		return error_set(err, errno, "cannot empty it");
	return 0;
}

bool report_file_inherit(struct report *report, const char *name)
{
	int inherited = named_descriptor(name);
	if (inherited >= 0)
		report->fd = copy_descriptor(inherited);
	return inherited >= 0;
}

int report_file_write(const struct report *report, const char *text)
{
	return or_errno(dprintf(report->fd, "%s", text));
}

bool report_folder_is_public(const char *folder)
{
	struct stat st;
	return stat(folder, &st) < 0 || st.st_mode & S_IWOTH;
}
