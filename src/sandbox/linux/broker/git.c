#include "sandbox/linux/broker/git.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "base/file.h"
#include "base/path.h"
#include "sandbox/linux/broker/git_guard.h"
#include "sandbox/linux/broker/git_locks.h"
#include "sandbox/linux/broker/git_trees.h"
#include "sandbox/linux/broker/git_vet.h"
#include "sandbox/linux/broker/permit.h"
#include "sandbox/linux/broker/turns.h"
#include "sandbox/linux/kernel.h"

enum { GIT_MAX_STAND_INS = 64, GIT_MAX_THWARTED = 64 };

/* Git fills these files with one write, and makes a trapped call before anything reads them. */
static struct stand_in {
	struct arena arena;
	const char *path;
	struct git_entry entry;
	const struct policy *policy; /* of the call that opened it */
	int fd;
} stand_ins[GIT_MAX_STAND_INS];
static size_t stand_in_count;

/* The latest threads to be refused a write since they locked an index. */
static pid_t thwarted[GIT_MAX_THWARTED];

static int refuse(const struct call *call, const char *path, const char *why)
{
	const struct path_rule rule = { .kind = RULE_GIT, .key = why };
	call_refuse(call, &(struct edge){ .kind = EDGE_PATH,
					  .op = "write",
					  .target = path,
					  .path_op = PATH_REPLACE,
					  .path = { VERDICT_ASK, &rule } });
	return -EACCES;
}

/* Saves the content of `source` at `path`; without one, only asks whether `path` may be empty. */
static int save_from(const struct call *call, int source, const char *path, struct git_entry entry)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct git_save save = {
		.arena = &arena, .paths = &call->policy->paths, .path = path, .entry = entry
	};
	size_t limit = entry.role == GIT_INDEX ? GIT_INDEX_MAX_BYTES : GIT_TEXT_MAX_BYTES;
	int r = source < 0 ? 0 : or_errno(fstat(source, &save.source));
	if (r == 0 && source >= 0)
		r = (size_t)save.source.st_size > limit
			    ? -EFBIG
			    : file_read(AT_FDCWD, fd_link(source).path, limit, &save.content);
	const char *why = NULL;
	if (r == 0)
		why = turn_take(TURN_ON_GIT, TURN_ALONE, TURN_ON_GIT_PATIENCE_MS)
			      ? git_vet(&save)
			      : "waited too long for another command; try again";
	if (r == -EFBIG)
		why = arena_printf(&arena, "saves at most %zu MiB here", limit >> 20);
	if (why)
		r = refuse(call, path, why);
	if (r == 0 && source >= 0)
		r = git_install(&save);
	buffer_free(&save.content);
	return r;
}

/* To git, an empty one of these files is the same as none. */
static void drop_stand_in(size_t at)
{
	struct stand_in *stand_in = &stand_ins[at];
	fd_close(&stand_in->fd);
	arena_free(&stand_in->arena);
	memmove(stand_in, stand_in + 1, (--stand_in_count - at) * sizeof(*stand_in));
}

static void settle_stand_in(struct broker *broker, size_t at)
{
	struct stand_in *stand_in = &stand_ins[at];
	const struct call *call = &(struct call){ .broker = broker, .policy = stand_in->policy };
	int r = save_from(call, stand_in->fd, stand_in->path, stand_in->entry);
	if (r < 0 && r != -EACCES)
		refuse(call, stand_in->path,
		       arena_printf(&stand_in->arena, "could not save it: %s", strerror(-r)));
	drop_stand_in(at);
	turns_end(); /* the call that comes next may be a long one */
}

void git_catch_up(struct broker *broker)
{
	for (size_t i = 0; i < stand_in_count;) {
		struct stat st;
		if (fstat(stand_ins[i].fd, &st) == 0 && st.st_size > 0)
			settle_stand_in(broker, i);
		else
			i++;
	}
}

void git_finish(struct broker *broker)
{
	git_catch_up(broker);
	while (stand_in_count)
		drop_stand_in(0);
	git_locks_release();
}

/* The next to read it is a child of git, with no trapped call between. */
static int install_commondir(const char *path, mode_t mode)
{
	struct git_save save = { .path = path, .source.st_mode = mode };
	save.source.st_atim.tv_nsec = save.source.st_mtim.tv_nsec = UTIME_NOW;
	buffer_add(&save.content, GIT_COMMONDIR_TEXT);
	int r = git_install(&save);
	buffer_free(&save.content);
	return r;
}

static long open_stand_in(const struct call *call, const struct place *place,
			  struct git_entry entry, int flags, mode_t mode)
{
	int r = call_adopt_umask(call);
	if (r < 0)
		return r;
	mode_t mask = umask(0);
	umask(mask);
	AUTO_CLOSE int fd = memfd_create("git", MFD_CLOEXEC);
	if (fd < 0 || fchmod(fd, (mode & ~mask) | S_IRUSR) < 0)
		return -errno;
	r = entry.role == GIT_COMMONDIR ? install_commondir(place->path, mode & ~mask) : 0;
	long answer = r < 0 ? r : call_answer_with(call, fd, flags & O_CLOEXEC);
	if (answer != CALL_ANSWERED || entry.role == GIT_SAMPLE)
		return answer;

	if (stand_in_count == GIT_MAX_STAND_INS)
		drop_stand_in(0);
	struct stand_in *stand_in = &stand_ins[stand_in_count++];
	*stand_in = (struct stand_in){ .entry = entry, .policy = call->policy, .fd = fd_take(&fd) };
	stand_in->path = arena_strdup(&stand_in->arena, place->path);
	return answer;
}

static bool forget_refusal(pid_t tid)
{
	bool found = false;
	for (size_t i = 0; i < GIT_MAX_THWARTED; i++) {
		found |= thwarted[i] == tid;
		thwarted[i] = thwarted[i] == tid ? 0 : thwarted[i];
	}
	return found;
}

void git_note_refusal(const struct call *call, const struct place *place)
{
	static size_t next;
	const struct git_policy *git = &call->policy->paths.git;
	/* Git tries to remove each folder that it may have emptied. */
	if (!git->granted || (place->exists && S_ISDIR(place->st.st_mode)) ||
	    git_entry_at(git, place->path).root)
		return;
	FOR_EACH(folder, &git->folders) {
		if (folder->tree && path_is_within(place->path, folder->tree)) {
			forget_refusal(call->tid);
			thwarted[next++ % GIT_MAX_THWARTED] = call->tid;
			return;
		}
	}
}

static long create_own(const struct call *call, const struct place *place, enum git_role role,
		       int flags, mode_t mode)
{
	AUTO_CLOSE int parent = git_open_parent(place->path);
	int r = parent < 0 ? parent : call_adopt_umask(call);
	AUTO_CLOSE int fd = r < 0 ? r : open_direct(parent, place->name, flags | O_EXCL, mode);
	if (fd < 0)
		return fd;
	git_lock_add(place->path, role, fd);
	if (strcmp(place->name, "index.lock") == 0)
		forget_refusal(call->tid);
	return call_answer_with(call, fd, flags & O_CLOEXEC);
}

static bool is_probe(const struct git_entry *entry, const struct place *place)
{
	return entry->role == GIT_FOLDER && !entry->established && git_name_is_probe(place->name);
}

long git_open(const struct call *call, const struct place *place, int flags, mode_t mode)
{
	struct git_entry entry = git_granted_entry(call, place);
	if (!place->exists && (git_is_lock(entry.role, place->name) || is_probe(&entry, place)))
		return create_own(call, place, entry.role, flags, mode);
	if (!entry.root && git_is_pointer(call, place))
		entry.role = GIT_POINTER;
	bool whole = !place->exists || ((flags & O_TRUNC) && S_ISREG(place->st.st_mode));
	return whole && git_entry_is_staged(&entry) ? open_stand_in(call, place, entry, flags, mode)
						    : GIT_PASS;
}

long git_mkdir(const struct call *call, const struct place *place, mode_t mode)
{
	if (git_granted_entry(call, place).role != GIT_FOLDER)
		return GIT_PASS;
	AUTO_CLOSE int parent = git_open_parent(place->path);
	int r = parent < 0 ? parent : call_adopt_umask(call);
	return r < 0 ? r : or_errno(mkdirat(parent, place->name, mode));
}

/* Refused, it would leave core.symlinks off. Its target is a name that only a folder can have. */
long git_symlink(const struct call *call, const struct place *place, const char *target)
{
	struct git_entry entry = git_granted_entry(call, place);
	if (!is_probe(&entry, place) || strcmp(target, "testing") != 0)
		return GIT_PASS;
	AUTO_CLOSE int parent = git_open_parent(place->path);
	return parent < 0 ? parent : or_errno(symlinkat(target, parent, place->name));
}

static int remove_name(const struct place *place)
{
	AUTO_CLOSE int parent = git_open_parent(place->path);
	int flags = S_ISDIR(place->st.st_mode) ? AT_REMOVEDIR : 0;
	int r = parent < 0 ? parent : or_errno(unlinkat(parent, place->name, flags));
	if (r == 0)
		git_lock_forget(place->path);
	return r;
}

long git_unlink(const struct call *call, const struct place *place)
{
	struct git_entry entry = git_granted_entry(call, place);
	if (!entry.root)
		return git_is_pointer(call, place) ? remove_name(place) : GIT_PASS;
	/* Git tries to remove the parents of what it has removed. */
	if (entry.vital && S_ISDIR(place->st.st_mode))
		return -ENOTEMPTY;
	if (entry.vital || entry.role == GIT_CLOSED ||
	    (entry.role == GIT_LOCK && !git_lock_is_own(place)) ||
	    (S_ISLNK(place->st.st_mode) && !is_probe(&entry, place)))
		return GIT_PASS;
	bool matters = entry.role == GIT_CONFIG || entry.role == GIT_BACK_POINTER;
	int r = matters ? save_from(call, -1, place->path, entry) : 0;
	return r < 0 ? r : remove_name(place);
}

/* `git init` tries the config's executable bit, and a shared repository opens its folders. */
long git_chmod(const struct call *call, const struct place *place, mode_t mode)
{
	enum git_role role = git_granted_entry(call, place).role;
	mode_t changed = (mode ^ place->st.st_mode) & ALLPERMS;
	mode_t harmless = role == GIT_FOLDER ? S_IRWXG | S_ISGID : S_IXUSR;
	if ((role != GIT_FOLDER && role != GIT_CONFIG) || (changed & ~harmless))
		return GIT_PASS;
	AUTO_CLOSE int fd = open_direct(AT_FDCWD, place->path, O_PATH, 0);
	return fd < 0 ? fd : or_errno(chmod(fd_link(fd).path, mode));
}

/* Only plain data moves about, and only inside. On EXDEV programs copy, and the copy is judged. */
long git_link(const struct call *call, const struct place *from, const struct place *to)
{
	struct git_entry source = git_granted_entry(call, from);
	struct git_entry target = git_granted_entry(call, to);
	if ((!source.root && !target.root) || !permit_allows(call, to, PATH_WRITE))
		return GIT_PASS;
	bool plain =
		source.role == GIT_FREE && target.role == GIT_FREE && S_ISREG(from->st.st_mode);
	return plain ? GIT_PASS : -EXDEV;
}

static long rename_lock(struct place *from, const struct place *to, enum git_role role)
{
	AUTO_CLOSE int source = git_open_parent(from->path);
	AUTO_CLOSE int target = git_open_parent(to->path);
	if (source < 0 || target < 0)
		return source < 0 ? source : target;
	bool stays_lock = git_is_lock(role, to->name) && place_pin(from) == 0;
	/* The host may be taking that lock just now. Not every file system knows the flag. */
	int r = to->exists || role != GIT_LOCK ? -EINVAL
					       : or_errno(renameat2(source, from->name, target,
								    to->name, RENAME_NOREPLACE));
	if (r == -EINVAL)
		r = or_errno(renameat(source, from->name, target, to->name));
	if (r == 0)
		git_lock_forget(from->path);
	if (r == 0 && stays_lock)
		git_lock_add(to->path, role, from->file);
	return r;
}

long git_rename(const struct call *call, struct place *from, const struct place *to, unsigned flags)
{
	struct git_entry entry = git_granted_entry(call, to);
	struct git_entry source = git_granted_entry(call, from);
	if (!entry.root && !source.root)
		return GIT_PASS;
	if (flags & RENAME_EXCHANGE)
		return -EINVAL;
	if (!permit_allows(call, from, PATH_REPLACE))
		return GIT_PASS;
	bool may_replace = entry.role == GIT_FREE ||
			   (entry.role == GIT_LOCK && (!to->exists || git_lock_is_own(to)));
	if (may_replace && source.role == entry.role && git_lock_is_own(from))
		return rename_lock(from, to, entry.role);
	if (!git_role_is_renamed_onto(entry.role) || !S_ISREG(from->st.st_mode) ||
	    (to->exists && !S_ISREG(to->st.st_mode)))
		return git_link(call, from, to);

	/* Git would move HEAD, exit with 0 and leave the old file looking like the user's change.
	 */
	if (entry.role == GIT_INDEX && forget_refusal(call->tid))
		return -EACCES;
	if (entry.role == GIT_RERERE)
		return to->exists && remove_name(to) < 0 ? -EACCES : remove_name(from);
	int r = place_pin(from);
	if (r == 0)
		r = save_from(call, from->file, to->path, entry);
	return r < 0 ? r : remove_name(from);
}
