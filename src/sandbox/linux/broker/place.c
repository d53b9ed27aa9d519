#include "sandbox/linux/broker/place.h"

#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>

#include "base/linux/inode.h"
#include "base/path.h"
#include "sandbox/linux/broker/fdpath.h"
#include "sandbox/linux/broker/procfs.h"
#include "sandbox/linux/broker/steady.h"
#include "sandbox/linux/kernel.h"

enum { LINKS_MAX = 40 }; /* as in the kernel */

struct walk {
	const struct call *call;
	int at; /* where we stand */
	char *rest;
	int links;
	/* What is left of the path lies at the end, so that a link's text can be put before it. */
	char text[2 * PATH_MAX];
};

void place_init(struct place *place)
{
	place->parent = place->file = -1;
	place->exists = place->wants_folder = place->unlinked = place->anonymous = false;
	place->name[0] = place->path[0] = '\0';
}

void place_close(struct place *place)
{
	fd_close(&place->parent);
	fd_close(&place->file);
}

struct fd_link fd_link(int fd)
{
	struct fd_link link;
	(void)snprintf(link.path, sizeof(link.path), "/proc/self/fd/%d", fd);
	return link;
}

static void leave(struct walk *walk)
{
	if (walk->at != walk->call->broker->root)
		fd_close(&walk->at);
}

static int move_to(struct walk *walk, int fd)
{
	if (fd < 0)
		return fd;
	leave(walk);
	walk->at = fd;
	return 0;
}

/* Goes to the last name in one step, which works if no link or fault is on the way. */
static void leap(struct walk *walk)
{
	if (walk->rest[0] == '/')
		move_to(walk, walk->call->broker->root);
	walk->rest += strspn(walk->rest, "/");

	char *last = walk->rest + strlen(walk->rest);
	while (last > walk->rest && last[-1] == '/')
		last--;
	while (last > walk->rest && last[-1] != '/')
		last--;
	if (last == walk->rest)
		return;
	last[-1] = '\0';
	int r = move_to(walk, open_direct(walk->at, walk->rest, O_PATH | O_DIRECTORY, 0));
	last[-1] = '/';
	if (r == 0)
		walk->rest = last;
}

static int prepend(struct walk *walk, const char *text)
{
	size_t length = strlen(text);
	if (length > (size_t)(walk->rest - walk->text))
		return -ENAMETOOLONG;
	walk->rest = memcpy(walk->rest - length, text, length);
	leap(walk);
	return 0;
}

static bool is_procfs(int fd)
{
	struct statfs fs;
	return fstatfs(fd, &fs) < 0 || fs.f_type == PROC_SUPER_MAGIC;
}

/* As fs.protected_symlinks: in a folder such as /tmp, no path may end in a stranger's link. */
static bool is_strangers_link(int dir, const struct stat *link)
{
	struct stat st;
	const mode_t shared = S_ISVTX | S_IWOTH;
	return link->st_uid != geteuid() && fstat(dir, &st) == 0 &&
	       (st.st_mode & shared) == shared && st.st_uid != link->st_uid;
}

static int follow(struct walk *walk, const char *name, const struct stat *st, bool last)
{
	if (++walk->links > LINKS_MAX)
		return -ELOOP;
	if (last && is_strangers_link(walk->at, st))
		return -EACCES;

	char text[PATH_MAX];
	int r = is_procfs(walk->at) ? procfs_read_link(walk->call, walk->at, name, text)
				    : PROC_PLAIN;
	if (r == PROC_MAGIC)
		return move_to(walk, or_errno(openat(walk->at, name, O_PATH | O_CLOEXEC)));
	if (r == PROC_PLAIN) {
		r = or_errno(readlinkat(walk->at, name, text, sizeof(text) - 1));
		text[r < 0 ? 0 : r] = '\0';
	}
	return r < 0 ? r : prepend(walk, text);
}

static int take_name(struct walk *walk, char name[NAME_MAX + 1])
{
	walk->rest += strspn(walk->rest, "/");
	size_t length = strcspn(walk->rest, "/");
	if (length > NAME_MAX)
		return -ENAMETOOLONG;
	*(char *)mempcpy(name, walk->rest, length) = '\0';
	walk->rest += length;
	return 0;
}

static bool is_dots(const char *name)
{
	return strcmp(name, ".") == 0 || strcmp(name, "..") == 0;
}

/* Ends in the directory that holds `ret->name`; or, if that is empty, on the file itself. */
static int walk_path(struct walk *walk, unsigned how, struct place *ret)
{
	for (;;) {
		ret->wants_folder = walk->rest[0] == '/';
		int r = take_name(walk, ret->name);
		if (r < 0 || !ret->name[0])
			return r;

		bool last = !walk->rest[strspn(walk->rest, "/")];
		ret->wants_folder = walk->rest[0] == '/';
		r = or_errno(fstatat(walk->at, ret->name, &ret->st, AT_SYMLINK_NOFOLLOW));
		ret->exists = r == 0;
		if (r < 0)
			return last && r == -ENOENT ? 0 : r;

		bool follows =
			!last || (how & FOLLOW_LAST) || (ret->wants_folder && !(how & NAME_ONLY));
		if (S_ISLNK(ret->st.st_mode) && follows)
			r = follow(walk, ret->name, &ret->st, last);
		else if (last && !is_dots(ret->name))
			return 0;
		else
			r = move_to(walk,
				    open_direct(walk->at, ret->name, O_PATH | O_DIRECTORY, 0));
		if (r < 0)
			return r;
	}
}

static int append(struct place *place, const char *separator, const char *text)
{
	size_t used = strlen(place->path);
	if (used + strlen(text) + 2 > sizeof(place->path))
		return -ENAMETOOLONG;
	stpcpy(stpcpy(place->path + used, used > 1 ? separator : ""), text);
	return 0;
}

static bool is_memfd(const struct place *place)
{
	static const char prefix[] = "/memfd:";
	if (strncmp(place->path, prefix, sizeof(prefix) - 1) != 0)
		return false;
	struct stat st;
	AUTO_CLOSE int sample = memfd_create("", MFD_CLOEXEC);
	return fstat(sample, &st) == 0 && st.st_dev == place->st.st_dev;
}

/* A file that lost its name, say to a newer copy of itself, stays under that name's rule. */
static void strip_deleted(const struct call *call, struct place *place)
{
	static const char suffix[] = " (deleted)";
	size_t length = strlen(place->path);
	if (length < sizeof(suffix) || strcmp(place->path + length - strlen(suffix), suffix) != 0)
		return;
	struct stat st;
	place->unlinked =
		fstatat(call->broker->root, place->path + 1, &st, AT_SYMLINK_NOFOLLOW) < 0 ||
		!inode_is_same(&st, &place->st);
	if (place->unlinked)
		place->path[length - strlen(suffix)] = '\0';
}

static int describe(struct walk *walk, struct place *ret)
{
	const struct call *call = walk->call;
	int fd = walk->at == call->broker->root ? fcntl(walk->at, F_DUPFD_CLOEXEC, 0)
						: fd_take(&walk->at);
	*(ret->name[0] ? &ret->parent : &ret->file) = fd;
	if (fd < 0)
		return -errno;
	int r = ret->name[0] ? fdpath_read_folder(call->broker, fd, ret->path, sizeof(ret->path))
			     : fdpath_read(call->broker, fd, ret->path, sizeof(ret->path));
	if (r < 0)
		return r;

	if (ret->name[0]) {
		r = append(ret, "/", ret->name);
	} else if ((r = or_errno(fstat(fd, &ret->st))) == 0) {
		ret->exists = true;
		ret->anonymous = ret->path[0] != '/' || is_memfd(ret);
		strip_deleted(call, ret);
	}
	/* Nothing can be made in procfs, and it has no device of its own. */
	bool may_be_procfs = ret->exists && !major(ret->st.st_dev);
	if (r == 0 && may_be_procfs && is_procfs(fd) && !procfs_is_open_to(call, ret->path))
		return -EPERM;
	return r;
}

static int resolve(const struct call *call, int dir_fd, const char *path, unsigned how,
		   struct place *ret)
{
	struct walk walk;
	walk.call = call;
	walk.links = 0;
	walk.rest = walk.text + sizeof(walk.text) - 1;
	walk.rest[0] = '\0';
	walk.at = path[0] == '/' ? call->broker->root : call_open_descriptor(call, dir_fd);
	if (walk.at < 0)
		return walk.at;

	int r = prepend(&walk, path);
	if (r == 0)
		r = walk_path(&walk, how, ret);
	if (r == 0) {
		r = describe(&walk, ret);
	} else if (r == -EACCES && describe(&walk, ret) == 0 && !strstr(walk.rest, "/..")) {
		(void)append(ret, "", walk.rest);
	}
	leave(&walk);
	return r;
}

/* Without a mount namespace, the command's /dev/shm is a folder inside the host's. */
static int enter_shared_memory(const struct call *call, unsigned how, struct place *place)
{
	const char *own = call->broker->shared_memory;
	const struct path_rule *rule = paths_rule_for(&call->policy->paths, place->path);
	bool by_descriptor = place->file >= 0 && !S_ISDIR(place->st.st_mode);
	if (!rule || rule->kind != RULE_SYSTEM || by_descriptor || path_is_within(place->path, own))
		return 0;

	AUTO_ARENA struct arena arena = { 0 };
	const char *path = path_join(&arena, own, path_after(place->path, "/dev/shm"));
	if (mkdir(own, S_IRWXU) == 0)
		(void)chmod(own, S_IRWXU);
	place_close(place);
	place_init(place);
	int r = resolve(call, AT_FDCWD, path, how, place);
	bool escaped = path_is_within(place->path, "/dev/shm") && !path_is_within(place->path, own);
	return r == 0 && escaped ? -ENOENT : r;
}

static bool is_masked(const struct plan *plan, const char *path)
{
	bool masked = false;
	FOR_EACH(step, &plan->mounts)
		if (path_is_within(path, step->path))
			masked = step->kind == MOUNT_MASK;
	return masked;
}

/*
 * A grant has opened a file that one of our masks covers, so only the host's view has it. No link
 * is followed there, and no folder is taken from there. Returns whether `place` was moved.
 */
static bool look_under_mask(const struct call *call, struct place *place)
{
	if (place->file >= 0 || place->path[0] != '/' || !is_masked(call_plan(call), place->path))
		return false;
	AUTO_ARENA struct arena arena = { 0 };
	const char *path = path_fold(&arena, "/", place->path);
	const char *name = path_last_name(path);
	if (strcmp(path, place->path) != 0 || strlen(name) > NAME_MAX ||
	    paths_decide(&call->policy->paths, PATH_READ, path).verdict != VERDICT_ALLOW)
		return false;
	AUTO_CLOSE int parent =
		open_direct(AT_FDCWD, path_parent(&arena, path), O_PATH | O_DIRECTORY, 0);
	struct stat st = { 0 };
	int r = parent < 0 ? parent : or_errno(fstatat(parent, name, &st, AT_SYMLINK_NOFOLLOW));
	if (parent < 0 || (r < 0 ? r != -ENOENT : !S_ISREG(st.st_mode)))
		return false;
	place_close(place);
	place->parent = fd_take(&parent);
	place->exists = r == 0;
	place->st = st;
	place->wants_folder = false;
	memcpy(place->name, name, strlen(name) + 1);
	return true;
}

int place_resolve(const struct call *call, int dir_fd, const char *path, unsigned how,
		  struct place *ret)
{
	if (!path[0] && !(how & ALLOW_EMPTY))
		return -ENOENT;
	int r = how & TO_CHANGE ? steady_before_looking(call) : 0;
	if (r == 0)
		r = resolve(call, dir_fd, path, how, ret);
	if ((r == 0 || r == -ENOENT) && call->broker->shared_memory &&
	    path_is_within(ret->path, "/dev/shm"))
		r = enter_shared_memory(call, how, ret);
	if (call->policy != call_plan(call)->policy && (r == 0 || r == -EACCES) &&
	    !strstr(path, "/..") && look_under_mask(call, ret))
		r = 0;
	if (r == 0 && ret->exists && ret->wants_folder && !S_ISDIR(ret->st.st_mode) &&
	    !(how & NAME_ONLY))
		return -ENOTDIR;
	if (r == 0 && (how & TO_CHANGE))
		r = steady_after_looking(call, ret);
	return r == 0 && !call_stands(call) ? -ESRCH : r;
}

int place_resolve_args(const struct call *call, int dir_arg, unsigned how, struct place *ret)
{
	char path[PATH_MAX];
	path[0] = '\0';
	uint64_t address = call->args[dir_arg + 1];
	int r = !address && (how & ALLOW_EMPTY)
			? 0
			: call_read_string(call, address, path, sizeof(path));
	return r < 0 ? r : place_resolve(call, call_int(call, dir_arg), path, how, ret);
}

int place_pin(struct place *place)
{
	if (place->file >= 0)
		return 0;
	struct stat st;
	AUTO_CLOSE int file = openat(place->parent, place->name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	if (file < 0 || fstat(file, &st) < 0)
		return -errno;
	if (place->exists && ((st.st_mode ^ place->st.st_mode) & S_IFMT))
		return -ENOENT;
	place->file = fd_take(&file);
	place->st = st;
	place->exists = true;
	return 0;
}
