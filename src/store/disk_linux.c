#include "store/disk.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/random.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/host.h"
#include "base/path.h"
#include "base/private_file.h"

enum { FILE_MODE = S_IRUSR | S_IWUSR };

static int make_parent(const char *path)
{
	AUTO_ARENA struct arena arena = { 0 };
	return private_folder_make(path_parent(&arena, path));
}

/* O_NONBLOCK is for bells, and so that a FIFO in a file's place cannot hang us. */
static int open_path(const char *path, int flags)
{
	flags |= O_CLOEXEC | O_NONBLOCK | O_NOCTTY;
	int r = or_errno(open(path, flags, FILE_MODE));
	if (r == -ENOENT && flags & O_CREAT && (r = make_parent(path)) == 0)
		r = or_errno(open(path, flags, FILE_MODE));
	return r;
}

int disk_open(const char *path, disk_file *ret)
{
	int fd = open_path(path, O_RDONLY);
	if (fd < 0)
		return fd;
	*ret = fd;
	return 0;
}

int64_t disk_size(disk_file file)
{
	off_t size = lseek((int)file, 0, SEEK_END);
	return size < 0 ? -errno : size;
}

int64_t disk_read_at(disk_file file, int64_t offset, char *bytes, size_t length)
{
	ssize_t got = pread((int)file, bytes, length, offset);
	return got < 0 ? -errno : got;
}

int disk_lock(const char *path, int64_t patience_ms, disk_file *ret)
{
	AUTO_CLOSE int fd = open_path(path, O_RDWR | O_APPEND | O_CREAT);
	if (fd < 0)
		return fd;
	/* flock() has no time limit, so we look again and again, more rarely as time passes. */
	int r;
	int64_t start = time_steady_ms();
	while ((r = or_errno(flock(fd, LOCK_EX | LOCK_NB))) == -EWOULDBLOCK) {
		int64_t waited_ms = time_steady_ms() - start;
		if (waited_ms >= patience_ms)
			break;
		usleep((useconds_t)(100 + 20 * waited_ms));
	}
	if (r < 0 && r != -EWOULDBLOCK)
		return r;
	*ret = fd_take(&fd);
	return r < 0 ? -EBUSY : 0;
}

int disk_append(disk_file file, const char *bytes, size_t length)
{
	for (size_t done = 0; done < length;) {
		ssize_t written = write((int)file, bytes + done, length - done);
		if (written < 0)
			return -errno;
		done += (size_t)written;
	}
	return 0;
}

int disk_truncate(disk_file file, int64_t size)
{
	return or_errno(ftruncate((int)file, size));
}

int disk_sync(disk_file file)
{
	return or_errno(fdatasync((int)file));
}

void disk_close(disk_file *file)
{
	if (*file != DISK_NONE)
		close((int)*file);
	*file = DISK_NONE;
}

void disk_unlock(disk_file *file)
{
	/* Closing is not enough: a child that another thread forked meanwhile shares the lock. */
	if (*file != DISK_NONE)
		flock((int)*file, LOCK_UN);
	disk_close(file);
}

int disk_replace(const char *path, const struct buffer *content, bool durable)
{
	AUTO_ARENA struct arena arena = { 0 };
	const char *draft = arena_printf(&arena, "%s.draft", path);
	AUTO_CLOSE int fd = open_path(draft, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW);
	if (fd < 0)
		return fd;
	int r = disk_append(fd, content->data, content->length);
	if (r == 0 && durable)
		r = disk_sync(fd);
	if (r == 0)
		r = disk_rename(draft, path);
	if (r < 0)
		unlink(draft);
	return r == 0 && durable ? disk_sync_path(path_parent(&arena, path)) : r;
}

int disk_sync_path(const char *path)
{
	AUTO_CLOSE int fd = open_path(path, O_RDONLY);
	if (fd < 0)
		return fd;
	/* Some file systems have no way to sync a folder. */
	return fsync(fd) == 0 || errno == EINVAL ? 0 : -errno;
}

int disk_examine(const char *path, struct disk_facts *ret)
{
	struct stat st;
	if (stat(path, &st) < 0)
		return -errno;
	*ret = (struct disk_facts){ st.st_size,
				    st.st_mtim.tv_sec * 1000 + st.st_mtim.tv_nsec / 1000000 };
	return 0;
}

int disk_touch(const char *path)
{
	return or_errno(utimensat(AT_FDCWD, path, NULL, 0));
}

int disk_rename(const char *from, const char *to)
{
	return or_errno(rename(from, to));
}

int disk_remove(const char *path)
{
	if (unlink(path) == 0 || errno == ENOENT)
		return 0;
	if (errno != EISDIR)
		return -errno;
	AUTO_ARENA struct arena arena = { 0 };
	string_list names = host_names_in(&arena, path);
	FOR_EACH(name, &names)
		disk_remove(path_join(&arena, path, *name));
	return or_errno(rmdir(path));
}

int disk_list(const char *folder, struct arena *arena, string_list *ret)
{
	*ret = host_names_in(arena, folder);
	if (ret->count)
		return 0;
	AUTO_CLOSE int fd = open_path(folder, O_RDONLY | O_DIRECTORY);
	return fd >= 0 || fd == -ENOENT ? 0 : fd;
}

int disk_random(void *bytes, size_t length)
{
	return TEMP_FAILURE_RETRY(getrandom(bytes, length, 0)) < 0 ? -errno : 0;
}

/* A bell is a FIFO, and its holder is its reader. */
int bell_hold(const char *path, waitable *ret)
{
	int r = or_errno(mkfifo(path, FILE_MODE));
	if (r == -ENOENT && (r = make_parent(path)) == 0)
		r = or_errno(mkfifo(path, FILE_MODE));
	/* For writing too, or it would stay readable once a ringer had come and gone. */
	if (r < 0 || (r = open_path(path, O_RDWR)) < 0)
		return r;
	*ret = r;
	return 0;
}

void bell_hush(waitable bell)
{
	char rings[256];
	while (read((int)bell, rings, sizeof(rings)) == sizeof(rings))
		;
}

int bell_ring(const char *path)
{
	/* For reading too, so that a holder that dies just now brings us no SIGPIPE. */
	AUTO_CLOSE int fd = open_path(path, O_RDWR);
	int r = fd < 0 ? fd : disk_append(fd, "", 1);
	return r == -EAGAIN ? 0 : r; /* a full one has been rung */
}

/* The writing end opens only while there is a reader, and polls as an error when it has gone. */
waitable bell_watch(const char *path)
{
	int fd = open_path(path, O_WRONLY);
	return fd < 0 ? WAITABLE_NONE : fd;
}

bool bell_is_held(const char *path)
{
	/* Trouble of our own is no sign that the holder has gone. */
	AUTO_CLOSE int fd = open_path(path, O_WRONLY);
	return fd >= 0 || fd == -EMFILE || fd == -ENFILE || fd == -ENOMEM || fd == -EIO;
}

void bell_close(waitable *bell)
{
	disk_close(bell);
}
