#include <fcntl.h>
#include <linux/limits.h>
#include <sys/file.h>
#include <sys/xattr.h>

#include "base/cleanup.h"
#include "base/hash.h"
#include "base/linux/descriptor_limit.h"
#include "base/linux/inode.h"
#include "base/path.h"
#include "exec/changes_linux.h"
#include "sandbox/linux/identity.h"

int changes_begin(struct arena *arena, bool confined, struct changes **ret)
{
	/* Each folder stays open until the end. */
	descriptor_limit_raise(RLIM_INFINITY);
	*ret = arena_alloc(arena, sizeof(**ret));
	(*ret)->arena = arena;
	return confined ? capabilities_drop() : 0;
}

void changes_end(struct changes **changes)
{
	if (!*changes)
		return;
	FOR_EACH(change, &(*changes)->list)
		fd_close(&(*change)->state->fd);
	FOR_EACH(text, &(*changes)->texts)
		free(*text);
	for (size_t i = 0; i < FOLDER_BUCKETS; i++)
		for (struct folder *folder = (*changes)->buckets[i]; folder; folder = folder->next)
			fd_close(&folder->fd);
}

int folder_open(struct folder *folder)
{
	int flags = O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
	folder->fd = folder->parent
			     ? openat(folder->parent->fd, path_last_name(folder->path), flags)
			     : open("/", flags);
	return folder->fd < 0 ? -errno : 0;
}

/* Name by name, since inside one of our own sandboxes there is no openat2(). */
static int find_folder(struct changes *changes, const char *path, struct folder **ret)
{
	struct folder **bucket = &changes->buckets[text_hash(path) % FOLDER_BUCKETS];
	for (*ret = *bucket; *ret; *ret = (*ret)->next)
		if (strcmp((*ret)->path, path) == 0)
			return 0;

	struct folder *folder = arena_alloc(changes->arena, sizeof(*folder));
	*folder = (struct folder){ .path = path, .fd = -1 };
	int r = path[1] ? find_folder(changes, path_parent(changes->arena, path), &folder->parent)
			: 0;
	if (r == 0 && (!folder->parent || folder->parent->fd >= 0))
		r = folder_open(folder);
	folder->next = *bucket;
	*ret = *bucket = folder;
	return r == -ENOENT ? 0 : r;
}

void folders_lock(struct changes *changes)
{
	int patience = LOCK_PATIENCE_MS;
	for (size_t i = 0; i < FOLDER_BUCKETS; i++)
		for (struct folder *folder = changes->buckets[i]; folder; folder = folder->next) {
			if (!folder->holds_change || folder->fd < 0)
				continue;
			int fd = openat(folder->fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
			if (fd < 0)
				continue;
			fd_close(&folder->fd);
			folder->fd = fd;
			while (flock(fd, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK &&
			       patience-- > 0)
				usleep(1000);
		}
}

bool change_still_at(const struct change_state *state, const char *name)
{
	struct stat now;
	const struct stat *then = &state->st;
	return fstatat(state->folder->fd, name, &now, AT_SYMLINK_NOFOLLOW) == 0 &&
	       inode_is_same(&now, then) && now.st_size == then->st_size &&
	       now.st_mtim.tv_sec == then->st_mtim.tv_sec &&
	       now.st_mtim.tv_nsec == then->st_mtim.tv_nsec;
}

static int read_old(struct changes *changes, struct change_state *state, int fd)
{
	size_t size = (size_t)state->st.st_size;
	changes->bytes_read += size;
	if (size > PATCH_MAX_FILE_BYTES || changes->bytes_read > PATCH_MAX_READ_BYTES)
		return -EFBIG;
	char *text = must_realloc(NULL, size + 1, 1);
	LIST_PUSH(changes->arena, &changes->texts, text);
	/* Asking for a byte more shows a file that has grown. */
	size_t length = 0;
	for (ssize_t got; length <= size && (got = read(fd, text + length, size + 1 - length));) {
		if (got < 0)
			return -errno;
		length += (size_t)got;
	}
	if (length != size)
		return CHANGE_OVERTAKEN;
	text[size] = '\0';
	state->old = (struct span){ text, size };
	return 0;
}

/* Access control lists are among these. */
static void read_attributes(struct arena *arena, struct change_state *state, int fd)
{
	static char names[XATTR_LIST_MAX];
	static char value[XATTR_SIZE_MAX];
	ssize_t length = flistxattr(fd, names, sizeof(names));
	for (ssize_t at = 0; at < length; at += (ssize_t)strlen(names + at) + 1) {
		ssize_t size = fgetxattr(fd, names + at, value, sizeof(value));
		if (size < 0)
			continue;
		struct span copy = { arena_strndup(arena, value, (size_t)size), (size_t)size };
		LIST_PUSH(arena, &state->attributes,
			  (struct attribute){ arena_strdup(arena, names + at), copy });
	}
}

/* Whether a new file can take this one's place, and have the same owners. */
static bool is_replaceable(const struct change_state *state)
{
	struct stat folder;
	return state->st.st_uid == geteuid() &&
	       (state->st.st_gid == getegid() || group_member(state->st.st_gid)) &&
	       faccessat(state->folder->fd, ".", W_OK, AT_EACCESS) == 0 &&
	       fstat(state->folder->fd, &folder) == 0 && folder.st_dev == state->st.st_dev;
}

static int open_plain_file(struct changes *changes, struct change *change, bool reads)
{
	struct change_state *state = change->state;
	/* Opening it for writing is the test of its permissions, which a rename would pass by. */
	bool writes = change->kind == CHANGE_WRITE;
	int flags = (writes ? O_RDWR : O_RDONLY) | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
	AUTO_CLOSE int fd = openat(state->folder->fd, state->name, flags);
	if (fd < 0 || fstat(fd, &state->st) < 0)
		return -errno;
	if (!S_ISREG(state->st.st_mode))
		return CHANGE_NOT_PLAIN;
	read_attributes(changes->arena, state, fd);

	/* Another name of the file may be a protected one, so it is never written through. */
	bool linked = state->st.st_nlink != 1;
	if (writes && change->in_place && linked)
		return CHANGE_LINKED;
	change->in_place |= writes && !linked && !is_replaceable(state);
	int r = reads || change->in_place ? read_old(changes, state, fd) : 0;
	if (writes && change->in_place)
		state->fd = fd_take(&fd);
	return r;
}

int change_open(struct changes *changes, struct change *change, struct span *ret_old)
{
	struct change_state *state = change->state = arena_alloc(changes->arena, sizeof(*state));
	*state = (struct change_state){ .name = path_last_name(change->path), .fd = -1 };
	LIST_PUSH(changes->arena, &changes->list, change);
	if (!state->name[0])
		return -EISDIR;
	int r = find_folder(changes, path_parent(changes->arena, change->path), &state->folder);
	if (r < 0)
		return r;

	state->folder->holds_change = true;
	int folder = state->folder->fd;
	r = folder < 0 ? -ENOENT
		       : or_errno(fstatat(folder, state->name, &state->st, AT_SYMLINK_NOFOLLOW));
	if (r < 0)
		return r == -ENOENT && change->kind == CHANGE_WRITE && !ret_old ? 0 : r;
	state->exists = true;
	if (S_ISDIR(state->st.st_mode))
		return -EISDIR;
	if (change->kind == CHANGE_REMOVE && !ret_old && !change->in_place)
		return 0;
	/* Before it is opened too, as opening a device can have effects. */
	if (!S_ISREG(state->st.st_mode))
		return CHANGE_NOT_PLAIN;
	r = open_plain_file(changes, change, ret_old != NULL);
	if (ret_old)
		*ret_old = state->old;
	return r;
}
