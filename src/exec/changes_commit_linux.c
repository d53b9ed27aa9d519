/*
 * Three stages. Drafting makes the folders and writes each new file under a temporary name.
 * Installing renames those into place and keeps each old file aside. Only when that is done for all
 * are the old files dropped; until then every step can be taken back. Nothing is allocated on the
 * way, since a failed allocation ends the process.
 */
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <sys/random.h>
#include <sys/uio.h>
#include <sys/xattr.h>

#include "base/cleanup.h"
#include "base/path.h"
#include "base/status.h"
#include "exec/changes_linux.h"

#define ACL_ATTRIBUTE "system.posix_acl_access"

enum purpose { FOR_DRAFT, FOR_ASIDE };

static const char *temporary_name(struct change_state *state, enum purpose purpose)
{
	uint64_t number = 0;
	while (getrandom(&number, sizeof(number), 0) < 0 && errno == EINTR)
		continue;
	char *name = state->temporary_names[purpose];
	(void)snprintf(name, sizeof(state->temporary_names[0]),
		       CHANGE_TEMPORARY_PREFIX "%016" PRIx64, number);
	return name;
}

/* Replaces nothing. NFS and Windows drives take no flag, so there a look has to do. */
static int rename_to_new(int folder, const char *from, const char *to)
{
	int r = or_errno(renameat2(folder, from, folder, to, RENAME_NOREPLACE));
	if (r != -EINVAL)
		return r;
	struct stat st;
	if (fstatat(folder, to, &st, AT_SYMLINK_NOFOLLOW) == 0)
		return -EEXIST;
	return or_errno(renameat(folder, from, folder, to));
}

static int make_folder(struct changes *changes, struct folder *folder, size_t allowed)
{
	if (folder->fd >= 0)
		return 0;
	int r = allowed ? make_folder(changes, folder->parent, allowed - 1) : -ENOENT;
	if (r == 0)
		r = or_errno(mkdirat(folder->parent->fd, path_last_name(folder->path), 0777));
	if (r == 0) {
		folder->made_before = changes->last_made;
		changes->last_made = folder;
	}
	return r == 0 || r == -EEXIST ? folder_open(folder) : r;
}

/* Writes from the start of the file. */
static int write_content(int fd, const span_list *content)
{
	off_t offset = 0;
	size_t skip = 0; /* of the piece at `next` */
	for (size_t next = 0; next < content->count;) {
		struct iovec pieces[IOV_MAX];
		int count = 0;
		for (size_t i = next; i < content->count && count < IOV_MAX; i++) {
			size_t start = i == next ? skip : 0;
			pieces[count++] = (struct iovec){ (char *)content->items[i].data + start,
							  content->items[i].length - start };
		}
		ssize_t written = pwritev(fd, pieces, count, offset);
		if (written < 0)
			return -errno;
		offset += written;
		skip += (size_t)written;
		while (next < content->count && skip >= content->items[next].length)
			skip -= content->items[next++].length;
	}
	return 0;
}

/* As a write does, this drops the set-user-ID and set-group-ID bits. */
static int copy_permissions(int fd, const struct change_state *from)
{
	struct stat st;
	if (fstat(fd, &st) < 0)
		return -errno;
	/* The folder may have handed down a list that the old file did not have. */
	if (fgetxattr(fd, ACL_ATTRIBUTE, NULL, 0) > 0 && fremovexattr(fd, ACL_ATTRIBUTE) < 0)
		return -errno;
	FOR_EACH(attribute, &from->attributes)
		if (strcmp(attribute->name, "security.capability") != 0 &&
		    fsetxattr(fd, attribute->name, attribute->value.data, attribute->value.length,
			      0) < 0 &&
		    (errno == ENOSPC || errno == EDQUOT ||
		     strcmp(attribute->name, ACL_ATTRIBUTE) == 0))
			return -errno;

	mode_t mode = from->st.st_mode & ACCESSPERMS;
	/* What the old group could do is not for another group to inherit. */
	if (st.st_gid != from->st.st_gid && fchown(fd, (uid_t)-1, from->st.st_gid) < 0)
		mode &= ~(mode_t)S_IRWXG | (mode & S_IRWXO) << 3;
	int r = (st.st_mode & ALLPERMS) == mode ? 0 : or_errno(fchmod(fd, mode));
	/* Only root under full access can give a file away. */
	if (st.st_uid != from->st.st_uid && fchown(fd, from->st.st_uid, (gid_t)-1) < 0 &&
	    errno == EDQUOT)
		return -errno;
	return r;
}

static int write_new_file(const struct change *change, const char *name)
{
	struct change_state *state = change->state;
	const struct change_state *model = change->moved_from ? change->moved_from->state : state;
	AUTO_CLOSE int fd = openat(state->folder->fd, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
				   model->exists ? 0600 : 0666);
	if (fd < 0)
		return -errno;
	state->draft = name;
	struct stat st;
	if (fstat(fd, &st) < 0)
		return -errno;
	state->new_inode = st.st_ino;
	int r = write_content(fd, &change->content);
	if (r == 0 && model->exists)
		r = copy_permissions(fd, model);
	/* File systems do this by themselves before a plain rename, but not before an exchange. */
	if (r == 0 && model->exists)
		(void)sync_file_range(fd, 0, 0, SYNC_FILE_RANGE_WRITE);
	/* A network file system tells of a full disk only now. */
	return r < 0 ? r : or_errno(close(fd_take(&fd)));
}

static int draft(struct changes *changes, const struct change *change)
{
	if (change->kind != CHANGE_WRITE)
		return 0;
	int r = make_folder(changes, change->state->folder, change->new_folders);
	return r < 0 || change->in_place
		       ? r
		       : write_new_file(change, temporary_name(change->state, FOR_DRAFT));
}

static int set_aside(struct change_state *state)
{
	const char *name = temporary_name(state, FOR_ASIDE);
	int r = rename_to_new(state->folder->fd, state->name, name);
	if (r == 0)
		state->aside = name;
	return r;
}

static int swap_in(struct change_state *state)
{
	int folder = state->folder->fd;
	int r = 0;
	if (state->exists) {
		r = or_errno(renameat2(folder, state->draft, folder, state->name, RENAME_EXCHANGE));
		if (r == 0)
			state->aside = state->draft;
	}
	if (!state->exists || r == -EINVAL) {
		r = state->exists ? set_aside(state) : 0;
		if (r == 0)
			r = rename_to_new(folder, state->draft, state->name);
	}
	if (r < 0)
		return r;
	state->draft = NULL;
	state->installed = true;
	struct stat st;
	bool is_ours = fstatat(folder, state->name, &st, AT_SYMLINK_NOFOLLOW) == 0 &&
		       st.st_ino == state->new_inode;
	return is_ours ? 0 : CHANGE_OVERTAKEN;
}

static int overwrite(int fd, const span_list *content)
{
	size_t size = 0;
	FOR_EACH(piece, content)
		size += piece->length;
	int r = write_content(fd, content);
	return r < 0 ? r : or_errno(ftruncate(fd, (off_t)size));
}

static int change_in_place(const struct change *change)
{
	struct change_state *state = change->state;
	if (!state->exists) {
		int r = write_new_file(change, state->name);
		state->installed = TAKE(state->draft) != NULL;
		return r;
	}
	/* It had one name when it was opened. This shows that the name is the one that was judged.
	 */
	if (!change_still_at(state, state->name))
		return CHANGE_OVERTAKEN;
	if (change->kind == CHANGE_REMOVE) {
		int r = or_errno(unlinkat(state->folder->fd, state->name, 0));
		state->installed = r == 0;
		return r;
	}
	state->installed = true;
	return overwrite(state->fd, &change->content);
}

static int install(__attribute__((unused)) struct changes *changes, const struct change *change)
{
	struct change_state *state = change->state;
	if (change->kind == CHANGE_NONE || change->in_place)
		return 0;
	if (state->exists && !change_still_at(state, state->name))
		return CHANGE_OVERTAKEN;
	int r = change->kind == CHANGE_REMOVE ? set_aside(state) : swap_in(state);
	/* A save between that look and the rename is now aside, and is put back. */
	return r == 0 && state->aside && !change_still_at(state, state->aside) ? CHANGE_OVERTAKEN
									       : r;
}

/* Last, because this is the hardest to take back. */
static int install_in_place(__attribute__((unused)) struct changes *changes,
			    const struct change *change)
{
	return change->in_place ? change_in_place(change) : 0;
}

static int take_back(const struct change *change)
{
	struct change_state *state = change->state;
	int folder = state->folder->fd;
	if (state->draft)
		(void)unlinkat(folder, state->draft, 0);
	if (state->aside)
		return or_errno(renameat(folder, state->aside, folder, state->name));
	if (!state->installed)
		return 0;
	if (!state->exists)
		return or_errno(unlinkat(folder, state->name, 0));
	struct change old = { .content = { &state->old, 1 }, .state = state };
	return change->kind == CHANGE_REMOVE ? write_new_file(&old, state->name)
					     : overwrite(state->fd, &old.content);
}

static void roll_back(struct changes *changes, string_list *unrestored)
{
	for (size_t i = changes->list.count; i-- > 0;)
		changes->list.items[i]->state->unrestored = take_back(changes->list.items[i]) < 0;
	for (const struct folder *folder = changes->last_made; folder; folder = folder->made_before)
		(void)unlinkat(folder->parent->fd, path_last_name(folder->path), AT_REMOVEDIR);
	FOR_EACH(change, &changes->list)
		if ((*change)->state->unrestored)
			LIST_PUSH(changes->arena, unrestored, (*change)->path);
}

int changes_commit(struct changes *changes, const struct change **ret_failed,
		   string_list *ret_unrestored)
{
	folders_lock(changes);
	/* A signal waits until the files are all new or all old. */
	sigset_t all;
	sigset_t before;
	sigfillset(&all);
	signal(SIGXFSZ, SIG_IGN);
	sigprocmask(SIG_BLOCK, &all, &before);

	memory_set_failure_status(STATUS_SIGNAL_BASE + SIGKILL);
	change_stage *const stages[] = { draft, install, install_in_place, NULL };
	int r = changes_run_stages(changes, &changes->list, stages, ret_failed);
	if (r < 0)
		roll_back(changes, ret_unrestored);
	FOR_EACH(change, &changes->list)
		if (r == 0 && (*change)->state->aside)
			(void)unlinkat((*change)->state->folder->fd, (*change)->state->aside, 0);
	sigprocmask(SIG_SETMASK, &before, NULL);
	return r;
}
