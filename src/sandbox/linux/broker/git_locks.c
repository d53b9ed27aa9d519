#include "sandbox/linux/broker/git_locks.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "base/glob.h"
#include "base/path.h"
#include "sandbox/linux/broker/git_vet.h"
#include "sandbox/linux/kernel.h"

struct lock {
	const char *path;
	int held; /* for that of a vetted file: keeps the inode's number from being used again */
	dev_t device;
	ino_t inode;
};

static void *locks; /* a tree, because a fetch may hold one for each ref */
static size_t held_count;

static int compare(const void *a, const void *b)
{
	return strcmp(((const struct lock *)a)->path, ((const struct lock *)b)->path);
}

static struct lock *find(const char *path)
{
	struct lock **found =
		(struct lock **)tfind(&(struct lock){ .path = path }, &locks, compare);
	return found ? *found : NULL;
}

static bool is_file(const struct lock *lock, const struct stat *st)
{
	return lock->device == st->st_dev && lock->inode == st->st_ino;
}

static void lock_free(struct lock *lock)
{
	held_count -= lock->held >= 0;
	fd_close(&lock->held);
	free(lock);
}

bool git_is_lock(enum git_role role, const char *name)
{
	static const char patterns[][12] = { "*.lock", "gc.pid", "tmp_pack_*" };
	for (size_t i = 0; role == GIT_FREE && i < COUNT_OF(patterns); i++)
		if (wildcard_matches(patterns[i], name, strlen(name)))
			return true;
	return role == GIT_LOCK;
}

void git_lock_forget(const char *path)
{
	struct lock *lock = find(path);
	if (!lock)
		return;
	tdelete(lock, &locks, compare);
	lock_free(lock);
}

void git_lock_add(const char *path, enum git_role role, int fd)
{
	git_lock_forget(path);
	bool holds = role != GIT_FREE;
	AUTO_CLOSE int held = holds ? open(fd_link(fd).path, O_PATH | O_CLOEXEC) : -1;
	struct stat st;
	if ((holds && (held < 0 || held_count == GIT_MAX_LOCKS)) || fstat(fd, &st) < 0)
		return;
	struct lock *lock = must_realloc(NULL, 1, sizeof(*lock) + strlen(path) + 1);
	*lock = (struct lock){ memcpy(lock + 1, path, strlen(path) + 1), fd_take(&held), st.st_dev,
			       st.st_ino };
	held_count += holds;
	if (!tsearch(lock, &locks, compare))
		lock_free(lock);
}

bool git_lock_is_own(const struct place *place)
{
	const struct lock *lock = place->exists ? find(place->path) : NULL;
	return lock && is_file(lock, &place->st);
}

static void release(void *item)
{
	struct lock *lock = item;
	const char *name = path_last_name(lock->path);
	AUTO_CLOSE int parent = git_open_parent(lock->path);
	struct stat st;
	if (parent >= 0 && fstatat(parent, name, &st, AT_SYMLINK_NOFOLLOW) == 0 &&
	    is_file(lock, &st))
		(void)unlinkat(parent, name, 0);
	lock_free(lock);
}

void git_locks_release(void)
{
	tdestroy(locks, release);
	locks = NULL;
}
