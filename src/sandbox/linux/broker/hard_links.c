#include "sandbox/linux/broker/hard_links.h"

#include <linux/fs.h>
#include <linux/limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/sendfile.h>
#include <sys/xattr.h>

#include "base/linux/inode.h"
#include "base/path.h"
#include "sandbox/linux/broker/census.h"
#include "sandbox/linux/broker/permit.h"
#include "sandbox/linux/broker/steady.h"
#include "sandbox/linux/kernel.h"
#include "store/store.h"

static int copy_content(int from, int to)
{
	if (ioctl(to, FICLONE, from) == 0)
		return 0;
	ssize_t copied;
	do
		copied = sendfile(to, from, NULL, INT_MAX);
	while (copied > 0);
	return or_errno(copied);
}

/* As far as we may. The access list is among the attributes. */
static int copy_metadata(int from, int to, const struct stat *st, struct arena *arena)
{
	char *names = arena_alloc(arena, XATTR_LIST_MAX);
	char *value = arena_alloc(arena, XATTR_SIZE_MAX);
	(void)!fchown(to, (uid_t)-1, st->st_gid);
	(void)fremovexattr(to, "system.posix_acl_access");
	ssize_t length = flistxattr(from, names, XATTR_LIST_MAX);
	for (const char *name = names; name - names < length; name += strlen(name) + 1) {
		ssize_t size = fgetxattr(from, name, value, XATTR_SIZE_MAX);
		if (size >= 0)
			(void)fsetxattr(to, name, value, (size_t)size, 0);
	}
	int r = or_errno(fchmod(to, st->st_mode & ACCESSPERMS));
	return r < 0 ? r : or_errno(futimens(to, (struct timespec[]){ st->st_atim, st->st_mtim }));
}

/* In the host's view, where no mount of ours is in the way. */
static int replace_by_copy(const struct place *place, struct stat *ret)
{
	AUTO_ARENA struct arena arena = { 0 };
	const char *name = path_last_name(place->path);
	AUTO_CLOSE int folder =
		open_direct(AT_FDCWD, path_parent(&arena, place->path), O_PATH | O_DIRECTORY, 0);
	AUTO_CLOSE int from =
		folder < 0 ? folder : open_direct(folder, name, O_RDONLY | O_NONBLOCK, 0);
	struct stat st;
	if (from < 0 || fstat(from, &st) < 0 || !inode_is_same(&st, &place->st))
		return -EACCES;

	const char *draft = arena_printf(&arena, ".ultari-%s", store_new_id(&arena));
	AUTO_CLOSE int to =
		open_direct(folder, draft, O_WRONLY | O_CREAT | O_EXCL, S_IRUSR | S_IWUSR);
	if (to < 0)
		return to;
	int r = copy_content(from, to);
	if (r == 0)
		r = copy_metadata(from, to, &st, &arena);
	if (r == 0)
		r = or_errno(fstat(to, ret));
	if (r == 0)
		r = or_errno(renameat(folder, draft, folder, name));
	if (r < 0)
		(void)unlinkat(folder, draft, 0);
	return r;
}

/* The writable root around `place`; or NULL where the user opened that very file or all, or where
 * the kernel lets the command write without us. */
static const char *root_of(const struct call *call, const struct place *place)
{
	const struct path_rule *rule = paths_rule_for(&call->policy->paths, place->path);
	bool is_root = rule && rule->kind != RULE_SYSTEM && rule->path[1] &&
		       path_is_below(place->path, rule->path) &&
		       !plan_walls_write(call_plan(call), place->path);
	return is_root ? rule->path : NULL;
}

/* Then the change fails by itself, which a copy of ours would not. */
static bool is_strangers(const struct place *place)
{
	return place->st.st_uid != geteuid() &&
	       faccessat(AT_FDCWD, fd_link(place->file).path, W_OK, AT_EACCESS) < 0 &&
	       errno == EACCES;
}

int hard_links_part(const struct call *call, struct place *place)
{
	const char *root = hard_links_exist(place) ? root_of(call, place) : NULL;
	if (!root || !permit_allows(call, place, PATH_WRITE))
		return 0;
	int r = place_pin(place);
	if (r < 0 || is_strangers(place) ||
	    census_finds_all(&call->policy->paths, root, &place->st))
		return r;
	struct stat copy = { 0 };
	r = replace_by_copy(place, &copy);
	if (r < 0)
		return r;
	fd_close(&place->file);
	place->file = open_direct(call->broker->root, place->path + 1, O_PATH | O_NOFOLLOW, 0);
	r = place->file < 0 ? place->file : or_errno(fstat(place->file, &place->st));
	return r == 0 && !inode_is_same(&copy, &place->st) ? -EACCES : r;
}

static int part_before_leaving(const struct call *call, struct place *from, const struct place *to)
{
	if (root_of(call, to) || plan_walls_write(call_plan(call), from->path))
		return 0;
	/* Or a folder that holds such a file could take its name, or get one, meanwhile. */
	int r = steady_alone(call);
	if (r < 0 || !S_ISDIR(from->st.st_mode))
		return r < 0 ? r : hard_links_part(call, from);
	bool unwatched = plan_walls_write(call_plan(call), to->path);
	return unwatched && census_has_linked_file(from->path) ? -EXDEV : 0;
}

int hard_links_before_move(const struct call *call, struct place *from, const struct place *to)
{
	int r = part_before_leaving(call, from, to);
	if (r == 0 && hard_links_exist(from))
		census_note(to->path, from->st.st_ino, root_of(call, from) != root_of(call, to));
	return r;
}

int hard_links_before_link(const struct call *call, struct place *from, const struct place *to)
{
	if (!S_ISREG(from->st.st_mode))
		return 0;
	int r = part_before_leaving(call, from, to);
	bool crosses = root_of(call, from) != root_of(call, to);
	if (from->st.st_nlink == 1)
		census_note(from->path, from->st.st_ino, crosses);
	census_note(to->path, from->st.st_ino, crosses);
	return r;
}
