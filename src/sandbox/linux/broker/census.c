#include "sandbox/linux/broker/census.h"

#include <dirent.h>
#include <string.h>
#include <time.h>

#include "base/linux/inode.h"
#include "base/path.h"
#include "base/text.h"
#include "sandbox/linux/kernel.h"

enum { BUCKETS = 1 << 16, FREE_RELISTINGS = 4 };

struct name {
	struct name *next;
	ino_t inode;
	const char *folder, *last;
	bool has_outsider; /* known of its file */
};

/* Under the broker's lock. */
static struct {
	struct arena arena;
	struct name **buckets;
	size_t count;
	string_list roots;
	struct timespec taken;
} census;

/* What outlasts a new listing. */
static struct {
	struct arena arena;
	LIST_OF(struct name) crossings;
	size_t doubts;            /* since the last listing */
	size_t futile_relistings; /* in a row */
} kept;

/* Returns false to stop the walk. */
typedef bool visit_fn(int dir_fd, const char *folder, const struct dirent *entry);

struct walk {
	struct arena *arena;
	visit_fn *visit;
	dev_t device;
	string_list folders;
	size_t entries;
	bool missed, stopped;
};

static bool is_folder(int dir_fd, const struct dirent *entry)
{
	struct stat st;
	if (entry->d_type != DT_UNKNOWN)
		return entry->d_type == DT_DIR;
	return fstatat(dir_fd, entry->d_name, &st, AT_SYMLINK_NOFOLLOW) == 0 && S_ISDIR(st.st_mode);
}

static void walk_folder(struct walk *walk, const char *folder)
{
	AUTO_CLOSE int fd = open_direct(AT_FDCWD, folder, O_RDONLY | O_DIRECTORY, 0);
	struct stat st;
	bool opened = fd >= 0 && fstat(fd, &st) == 0;
	if (opened && walk->folders.count == 1)
		walk->device = st.st_dev;
	DIR *dir = opened && st.st_dev == walk->device ? fdopendir(fd) : NULL;
	walk->missed |= !dir;
	if (!dir)
		return;
	int dir_fd = fd_take(&fd);
	for (const struct dirent *entry; !walk->stopped && (errno = 0, entry = readdir(dir));) {
		if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0)
			continue;
		if (is_folder(dir_fd, entry))
			LIST_PUSH(walk->arena, &walk->folders,
				  path_join(walk->arena, folder, entry->d_name));
		else
			walk->stopped = !walk->visit(dir_fd, folder, entry);
		walk->stopped |= ++walk->entries == CENSUS_MAX_ENTRIES;
	}
	walk->missed |= errno != 0;
	closedir(dir);
}

/* Returns whether everything was visited. */
static bool walk_tree(const char *top, visit_fn *visit, struct arena *arena)
{
	struct walk walk = { .arena = arena, .visit = visit };
	LIST_PUSH(arena, &walk.folders, top);
	for (size_t i = 0; i < walk.folders.count && !walk.stopped; i++)
		walk_folder(&walk, walk.folders.items[i]);
	return !walk.missed && !walk.stopped;
}

static bool has_one_name(int dir_fd, const char *folder, const struct dirent *entry)
{
	(void)folder;
	struct stat st;
	return fstatat(dir_fd, entry->d_name, &st, AT_SYMLINK_NOFOLLOW) == 0 &&
	       (!S_ISREG(st.st_mode) || st.st_nlink == 1);
}

bool census_has_linked_file(const char *folder)
{
	AUTO_ARENA struct arena arena = { 0 };
	return !walk_tree(folder, has_one_name, &arena);
}

static void add_name(const char *folder, const char *last, ino_t inode)
{
	struct name **bucket = &census.buckets[inode % BUCKETS];
	struct name *name = arena_alloc(&census.arena, sizeof(*name));
	*name = (struct name){ *bucket, inode, folder, arena_strdup(&census.arena, last), false };
	*bucket = name;
	census.count++;
}

static bool add_entry(int dir_fd, const char *folder, const struct dirent *entry)
{
	(void)dir_fd;
	add_name(folder, entry->d_name, entry->d_ino);
	return true;
}

void census_note(const char *path, ino_t inode, bool crosses)
{
	if (crosses && kept.crossings.count < CENSUS_MAX_ENTRIES) {
		struct name name = { .inode = inode,
				     .folder = path_parent(&kept.arena, path),
				     .last = arena_strdup(&kept.arena, path_last_name(path)) };
		LIST_PUSH(&kept.arena, &kept.crossings, name);
	}
	if (census.buckets && census.count < CENSUS_MAX_ENTRIES)
		add_name(path_parent(&census.arena, path), path_last_name(path), inode);
}

static void take_census(const char *root, bool afresh)
{
	if (afresh || !census.buckets) {
		arena_free(&census.arena);
		census = (typeof(census)){ 0 };
		census.buckets = arena_alloc(&census.arena, BUCKETS * sizeof(struct name *));
		/* This clock is never ahead of the times that files get. */
		clock_gettime(CLOCK_REALTIME_COARSE, &census.taken);
		FOR_EACH(name, &kept.crossings)
			add_name(name->folder, name->last, name->inode);
	}
	root = arena_strdup(&census.arena, root);
	LIST_PUSH(&census.arena, &census.roots, root);
	(void)walk_tree(root, add_entry, &census.arena);
}

/* The names of one file that still stand. A mount can show one of them at two paths. */
struct tally {
	struct {
		ino_t folder;
		const char *last;
	} found[CENSUS_MAX_LINKS];
	size_t count;
	bool moved, has_outsider;
};

static void count_name(const struct path_policy *paths, const struct name *name,
		       const struct stat *file, struct tally *tally)
{
	AUTO_CLOSE int dir_fd = open_direct(AT_FDCWD, name->folder, O_PATH | O_DIRECTORY, 0);
	struct stat folder;
	struct stat st;
	if (dir_fd < 0 || fstat(dir_fd, &folder) < 0 ||
	    fstatat(dir_fd, name->last, &st, AT_SYMLINK_NOFOLLOW) < 0 ||
	    !inode_is_same(&st, file)) {
		tally->moved = true;
		return;
	}
	for (size_t i = 0; i < tally->count; i++)
		if (tally->found[i].folder == folder.st_ino &&
		    strcasecmp(tally->found[i].last, name->last) == 0)
			return;
	AUTO_ARENA struct arena arena = { 0 };
	const char *path = path_join(&arena, name->folder, name->last);
	if (paths_decide(paths, PATH_WRITE, path).verdict == VERDICT_ALLOW)
		tally->found[tally->count++] =
			(typeof(tally->found[0])){ folder.st_ino, name->last };
}

static void count_names(const struct path_policy *paths, const struct stat *file, struct tally *ret)
{
	ret->count = 0;
	ret->moved = ret->has_outsider = false;
	for (const struct name *name = census.buckets[file->st_ino % BUCKETS];
	     name && ret->count < file->st_nlink; name = name->next) {
		if (name->inode != file->st_ino)
			continue;
		ret->has_outsider |= name->has_outsider;
		count_name(paths, name, file, ret);
	}
}

/* Making, moving or removing a name of a file changes that time. */
static bool changed_since_census(const struct stat *st)
{
	return st->st_ctim.tv_sec != census.taken.tv_sec
		       ? st->st_ctim.tv_sec > census.taken.tv_sec
		       : st->st_ctim.tv_nsec >= census.taken.tv_nsec;
}

/* Where file after file has a name elsewhere, each new listing waits for twice as many. */
static bool is_relisting_due(void)
{
	return ++kept.doubts >= ((size_t)1 << kept.futile_relistings) >> FREE_RELISTINGS;
}

bool census_finds_all(const struct path_policy *paths, const char *root, const struct stat *st)
{
	if (st->st_nlink > CENSUS_MAX_LINKS)
		return false;
	bool is_fresh = !text_is_listed(root, &census.roots);
	if (is_fresh)
		take_census(root, false);
	struct tally tally;
	count_names(paths, st, &tally);
	if (tally.count < st->st_nlink && !is_fresh && !tally.has_outsider &&
	    (tally.moved || changed_since_census(st)) && is_relisting_due()) {
		take_census(root, true);
		count_names(paths, st, &tally);
		kept.doubts = 0;
		kept.futile_relistings =
			tally.count < st->st_nlink ? kept.futile_relistings + 1 : 0;
	}
	bool all = tally.count == st->st_nlink;
	for (struct name *name = census.buckets[st->st_ino % BUCKETS]; name; name = name->next)
		if (name->inode == st->st_ino)
			name->has_outsider = !all;
	return all;
}
