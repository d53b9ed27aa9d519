#include "base/private_file.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/path.h"

int private_folder_make(const char *path)
{
	AUTO_ARENA struct arena arena = { 0 };
	int r = or_errno(mkdir(path, S_IRWXU));
	if (r == -ENOENT && path[1] && (r = private_folder_make(path_parent(&arena, path))) == 0)
		r = or_errno(mkdir(path, S_IRWXU));
	return r == -EEXIST ? 0 : r;
}

int private_file_replace(const char *path, const char *text)
{
	AUTO_ARENA struct arena arena = { 0 };
	int r = private_folder_make(path_parent(&arena, path));
	if (r < 0)
		return r;

	char *draft = arena_printf(&arena, "%s.XXXXXX", path);
	AUTO_CLOSE int fd = mkostemp(draft, O_CLOEXEC);
	if (fd < 0)
		return -errno;
	if (dprintf(fd, "%s", text) < 0 || fsync(fd) < 0 || rename(draft, path) < 0) {
		r = -errno;
		unlink(draft);
	}
	return r;
}
