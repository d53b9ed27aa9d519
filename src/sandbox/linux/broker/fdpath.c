#include "sandbox/linux/broker/fdpath.h"

#include <dirent.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/linux/inode.h"
#include "base/text.h"
#include "sandbox/linux/kernel.h"

static _Thread_local bool owns_working_folder;

void fdpath_prepare_for_many(void)
{
	owns_working_folder = unshare(CLONE_FS) == 0;
}

/* The same answer as a link under /proc gives, in a third of the time. */
static bool ask_by_entering(int folder, char *ret, size_t size)
{
	static const char elsewhere[] = "(unreachable)"; /* in another mount namespace */
	if (fchdir(folder) < 0 || syscall(SYS_getcwd, ret, size) < 0)
		return false;
	if (text_starts_with(ret, elsewhere))
		memmove(ret, ret + strlen(elsewhere), strlen(ret) - strlen(elsewhere) + 1);
	return true;
}

static int ask_kernel(const struct broker *broker, int fd, char *ret, size_t size)
{
	char number[16];
	(void)snprintf(number, sizeof(number), "%d", fd);
	int length = or_errno(readlinkat(broker->own_fds, number, ret, size));
	if (length < 0 || (size_t)length == size)
		return length < 0 ? length : -ENAMETOOLONG;
	ret[length] = '\0';
	return 0;
}

/* Writes "/NAME" so that it ends at `*tail`, and moves `*tail` back to its start. */
static int prepend_name(int parent, int child, const char *limit, char **tail)
{
	struct stat wanted;
	int copy = openat(parent, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *dir = fstat(child, &wanted) < 0 ? NULL : fdopendir(copy);
	if (!dir) {
		fd_close(&copy);
		return -ENAMETOOLONG;
	}
	int r = -ENAMETOOLONG;
	for (const struct dirent *entry; r < 0 && (entry = readdir(dir));) {
		struct stat st;
		size_t length = strlen(entry->d_name);
		if (fstatat(parent, entry->d_name, &st, AT_SYMLINK_NOFOLLOW) < 0 ||
		    !inode_is_same(&st, &wanted) || length >= (size_t)(*tail - limit))
			continue;
		*tail = memcpy(*tail - length, entry->d_name, length);
		*--*tail = '/';
		r = 0;
	}
	closedir(dir);
	return r;
}

/* Climbs, as getcwd() once did, until the kernel can name the rest. */
static int climb(const struct broker *broker, int fd, char *ret, size_t size)
{
	char *tail = ret + size - 1;
	*tail = '\0';
	AUTO_CLOSE int at = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	int r;
	do {
		int parent = openat(at, "..", O_PATH | O_CLOEXEC);
		r = prepend_name(parent, at, ret, &tail);
		fd_close(&at);
		at = parent;
		if (r < 0)
			return r;
		r = ask_kernel(broker, at, ret, (size_t)(tail - ret));
	} while (r == -ENAMETOOLONG);
	if (r == 0)
		memmove(ret + strlen(ret), tail, strlen(tail) + 1);
	return r;
}

/* The kernel calls "/" whatever has been moved out of the mount through which it was opened. */
static bool has_left_its_mount(const struct broker *broker, int fd, const char *path)
{
	struct stat st;
	struct stat root;
	if (strcmp(path, "/") != 0 && strcmp(path, "/ (deleted)") != 0)
		return false;
	return fstat(fd, &st) < 0 || fstat(broker->root, &root) < 0 || !inode_is_same(&st, &root);
}

int fdpath_read(const struct broker *broker, int fd, char *ret, size_t size)
{
	int r = ask_kernel(broker, fd, ret, size);
	if (r == -ENAMETOOLONG)
		r = climb(broker, fd, ret, size);
	if (r == 0 && has_left_its_mount(broker, fd, ret))
		r = -ESTALE;
	if (r < 0)
		ret[0] = '\0';
	return r;
}

int fdpath_read_folder(const struct broker *broker, int folder, char *ret, size_t size)
{
	if (owns_working_folder && ask_by_entering(folder, ret, size) && strcmp(ret, "/") != 0)
		return 0;
	return fdpath_read(broker, folder, ret, size);
}
