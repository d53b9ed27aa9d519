#include "exec/names.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/path.h"

enum { FOLDER_FLAGS = O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC };

/* Name by name, since inside one of our own sandboxes there is no openat2(). */
int name_open_parent(const char *path)
{
	AUTO_ARENA struct arena arena = { 0 };
	char *rest = path_parent(&arena, path);
	int fd = or_errno(open("/", O_PATH | FOLDER_FLAGS));
	for (const char *name; fd >= 0 && (name = strtok_r(rest, "/", &rest));) {
		AUTO_CLOSE int above = fd;
		fd = or_errno(openat(above, name, O_PATH | FOLDER_FLAGS));
	}
	return fd;
}

static const char *name_in_parent(const char *path)
{
	return path[1] ? path_last_name(path) : ".";
}

static int64_t in_ms(struct statx_timestamp time)
{
	return time.tv_sec * 1000 + time.tv_nsec / 1000000;
}

static int examine_at(int folder, const char *name, struct file_facts *ret)
{
	struct statx st;
	if (statx(folder, name, AT_SYMLINK_NOFOLLOW, STATX_BASIC_STATS | STATX_BTIME, &st) < 0)
		return -errno;
	*ret = (struct file_facts){
		.is_folder = S_ISDIR(st.stx_mode),
		.is_file = S_ISREG(st.stx_mode),
		.is_link = S_ISLNK(st.stx_mode),
		.size = (int64_t)st.stx_size,
		.created_ms = st.stx_mask & STATX_BTIME ? in_ms(st.stx_btime) : 0,
		.modified_ms = in_ms(st.stx_mtime),
	};
	return 0;
}

int name_examine(const char *path, struct file_facts *ret)
{
	AUTO_CLOSE int parent = name_open_parent(path);
	return parent < 0 ? parent : examine_at(parent, name_in_parent(path), ret);
}

static int read_names(DIR *folder, size_t limit, struct arena *arena, file_facts_list *ret)
{
	for (;;) {
		errno = 0;
		const struct dirent *entry = readdir(folder);
		if (!entry)
			return -errno;
		if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0)
			continue;
		if (ret->count == limit)
			return -E2BIG;
		struct file_facts facts = { 0 };
		if (examine_at(dirfd(folder), entry->d_name, &facts) == -ENOENT)
			continue;
		facts.name = arena_strdup(arena, entry->d_name);
		LIST_PUSH(arena, ret, facts);
	}
}

int name_list(const char *path, size_t limit, struct arena *arena, file_facts_list *ret)
{
	AUTO_CLOSE int parent = name_open_parent(path);
	if (parent < 0)
		return parent;
	AUTO_CLOSE int fd = openat(parent, name_in_parent(path), O_RDONLY | FOLDER_FLAGS);
	DIR *folder = fd < 0 ? NULL : fdopendir(fd);
	if (!folder)
		return -errno;
	fd = -1;
	*ret = (file_facts_list){ 0 };
	int r = read_names(folder, limit, arena, ret);
	closedir(folder);
	return r;
}

int name_make_folder(const char *path)
{
	AUTO_CLOSE int parent = name_open_parent(path);
	return parent < 0 ? parent : or_errno(mkdirat(parent, name_in_parent(path), 0777));
}

int name_remove(const char *path, bool is_folder)
{
	AUTO_CLOSE int parent = name_open_parent(path);
	return parent < 0 ? parent
			  : or_errno(unlinkat(parent, name_in_parent(path),
					      is_folder ? AT_REMOVEDIR : 0));
}
