/* Opening files. */
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/sysmacros.h>

#include "base/linux/inode.h"
#include "base/linux/pty_relay.h"
#include "base/path.h"
#include "sandbox/linux/broker/git.h"
#include "sandbox/linux/broker/handlers.h"
#include "sandbox/linux/broker/hard_links.h"
#include "sandbox/linux/broker/owned.h"
#include "sandbox/linux/broker/permit.h"
#include "sandbox/linux/broker/procfs.h"
#include "sandbox/linux/broker/steady.h"
#include "sandbox/linux/broker/threads.h"
#include "sandbox/linux/broker/waits.h"
#include "sandbox/linux/holds/spares.h"
#include "sandbox/linux/kernel.h"
#include "sandbox/linux/process.h"

/* openat() drops flags that it does not know, where openat2() would fail. */
#define KNOWN_FLAGS                                                                                \
	(O_ACCMODE | O_CREAT | O_EXCL | O_NOCTTY | O_TRUNC | O_APPEND | O_NONBLOCK | O_SYNC |      \
	 O_ASYNC | O_DIRECT | O_DIRECTORY | O_NOFOLLOW | O_NOATIME | O_CLOEXEC | O_TMPFILE)

#define DEVICE_TTY makedev(5, 0)
#define DEVICE_PTMX makedev(5, 2)
enum { PTS_MAJOR = 136 };

struct opening {
	struct place *place;
	int flags;
	mode_t mode;
};

static bool is_unnamed(int flags)
{
	return (flags & O_TMPFILE) == O_TMPFILE;
}

static bool changes_file(int flags)
{
	return (flags & O_ACCMODE) != O_RDONLY || (flags & O_TRUNC);
}

static bool is_device(const struct place *place, dev_t device)
{
	return place->exists && S_ISCHR(place->st.st_mode) && place->st.st_rdev == device;
}

/* What the kernel would answer before it came to permissions. */
static int check_shape(const struct place *place, int flags)
{
	if (!place->exists) {
		if (!(flags & O_CREAT))
			return -ENOENT;
		return place->wants_folder ? -EISDIR : 0;
	}
	if ((flags & O_CREAT) && (flags & O_EXCL))
		return -EEXIST;
	if ((flags & O_DIRECTORY) && !S_ISDIR(place->st.st_mode))
		return -ENOTDIR;
	if (S_ISLNK(place->st.st_mode))
		return -ELOOP;
	bool writes = changes_file(flags) || (flags & O_CREAT);
	return S_ISDIR(place->st.st_mode) && writes && !is_unnamed(flags) ? -EISDIR : 0;
}

/* The command may open a standard stream again, as /dev/stdout does, in the mode it was given. */
static bool is_given_stream(const struct place *place, int flags)
{
	for (int fd = 0; place->exists && fd <= STDERR_FILENO; fd++) {
		struct stat st;
		if (fstat(fd, &st) < 0 || !inode_is_same(&st, &place->st))
			continue;
		int given = fcntl(fd, F_GETFL) & O_ACCMODE;
		if (given == O_RDWR ||
		    (given == (flags & O_ACCMODE) && (given || !(flags & O_TRUNC))))
			return true;
	}
	return false;
}

static int open_place(void *argument)
{
	const struct opening *opening = argument;
	const struct place *place = opening->place;
	int flags = opening->flags | O_NOCTTY | O_CLOEXEC;
	if (place->file >= 0)
		return or_errno(open(fd_link(place->file).path, flags & ~(O_NOFOLLOW | O_CREAT),
				     opening->mode));
	return open_direct(place->parent, place->name, flags, opening->mode);
}

static int open_waiting(struct call *call, struct opening *opening)
{
	int r = place_pin(opening->place);
	return r < 0 ? r : waits_run(call, open_place, opening);
}

/* Another command may put a FIFO or a leased file under a name that we saw free, or a folder's. */
static bool may_wait(const struct place *place, int flags)
{
	if (flags & (O_NONBLOCK | O_DIRECTORY))
		return false;
	if (!place->exists)
		return !(flags & O_EXCL);
	mode_t type = place->st.st_mode;
	return !S_ISCHR(type) && !S_ISBLK(type) && !S_ISFIFO(type);
}

/* Whoever has a lease on a file may take 45 s to give it up, and only the caller must wait. */
static int open_plain(struct call *call, struct opening *opening)
{
	if (!may_wait(opening->place, opening->flags))
		return open_place(opening);
	struct opening hurried = *opening;
	hurried.flags |= O_NONBLOCK;
	AUTO_CLOSE int fd = open_place(&hurried);
	if (fd == -EWOULDBLOCK)
		return open_waiting(call, opening);
	if (fd < 0)
		return fd;
	return ioctl(fd, FIONBIO, &(int){ 0 }) < 0 ? -errno : fd_take(&fd);
}

/* Our /dev/tty is the caller's only if it has not made itself a new terminal. */
static int find_own_terminal(const struct call *call, struct place *place)
{
	dev_t terminal = process_terminal(call->tid);
	if (!terminal)
		return -ENXIO;
	if (getsid(call->tid) == getsid(0))
		return 0;
	/* The keeper's is the one that we relay. It has no name in the sandbox's /dev/pts. */
	const struct pty *relayed = pty_relay_pty();
	if (relayed && getsid(call->tid) == call->broker->keeper) {
		fd_close(&place->file);
		place->file = or_errno(fcntl(relayed->slave, F_DUPFD_CLOEXEC, 0));
		return place->file < 0 ? place->file : 0;
	}
	char path[32];
	(void)snprintf(path, sizeof(path), "/dev/pts/%u", minor(terminal));
	place_close(place);
	place_init(place);
	return major(terminal) == PTS_MAJOR ? place_resolve(call, AT_FDCWD, path, 0, place)
					    : -ENXIO;
}

static void remember_terminal(int master)
{
	int peer = ioctl(master, TIOCGPTPEER, O_PATH | O_CLOEXEC);
	if (peer >= 0)
		owned_add_file(peer);
}

/*
 * The caller usually runs on before we close our copy, and a program that anyone has open for
 * writing cannot be executed. So for a program we spend a second round trip, and close first.
 * Only that second answer wakes the caller on our core.
 */
static long hand_in(const struct call *call, const struct opening *opening, int *fd)
{
	const struct place *place = opening->place;
	bool close_on_exec = opening->flags & O_CLOEXEC;
	bool made = !place->exists || is_unnamed(opening->flags);
	mode_t mode = made ? opening->mode : place->st.st_mode;
	bool is_program = changes_file(opening->flags) && (made || S_ISREG(mode)) &&
			  (mode & (S_IXUSR | S_IXGRP | S_IXOTH));
	long r = is_program || call->fetches ? call_give(call, *fd, close_on_exec)
					     : call_answer_with(call, *fd, close_on_exec);
	fd_close(fd);
	/* The kernel finds a number before it creates, so callers try again once one is free. */
	if (r == -EMFILE && !place->exists && (opening->flags & O_EXCL) &&
	    steady_alone(call) != -EBUSY)
		(void)unlinkat(place->parent, place->name, 0);
	return r;
}

static long perform(struct call *call, struct opening *opening)
{
	struct place *place = opening->place;
	int flags = opening->flags;
	int r = is_device(place, DEVICE_TTY) ? find_own_terminal(call, place) : 0;
	if (r == 0 && (!place->exists || is_unnamed(flags)))
		r = call_adopt_umask(call);
	bool blocks = place->exists && S_ISFIFO(place->st.st_mode) && !place->anonymous &&
		      !(flags & O_NONBLOCK) && (flags & O_ACCMODE) != O_RDWR;
	if (r < 0)
		return r;

	AUTO_CLOSE int fd =
		place->exists ? -1 : spares_make_file(call, place, flags, opening->mode);
	if (fd < 0)
		fd = blocks ? open_waiting(call, opening) : open_plain(call, opening);
	if (fd == -EROFS && permit_through_host(call, place))
		fd = open_plain(call, opening);
	if (fd < 0)
		return fd;
	if (is_device(place, DEVICE_PTMX) && !call_plan(call)->namespaces)
		remember_terminal(fd);
	return hand_in(call, opening, &fd);
}

/* What lies in a process's "net" belongs to its network, which may be the host's. */
static bool is_process_entry(const struct place *place)
{
	return procfs_owner(place->path) && !strstr(place->path, "/net/");
}

/* Debuggers write a child's memory through /proc, and threads name each other there. */
static long open_process_entry(const struct call *call, const struct place *place, int flags)
{
	const char *rest = path_after(place->path, "/proc");
	AUTO_CLOSE int fd = open_direct(call->broker->proc, rest, flags & ~O_CREAT, 0);
	return fd < 0 ? fd : call_answer_with(call, fd, flags & O_CLOEXEC);
}

/*
 * Landlock's rule stays with the file or folder that had the name at the start. Anyone may save a
 * file by rename, and the command may make a folder anew where it can write the parent.
 */
static bool wall_may_be_stale(const struct plan *plan, const struct place *place)
{
	const struct path_rule *rule = paths_rule_for(&plan->paths, place->path);
	if (rule->kind == RULE_SYSTEM)
		return false;
	if (strcmp(rule->path, place->path) == 0 && !(place->exists && S_ISDIR(place->st.st_mode)))
		return true;
	AUTO_ARENA struct arena arena = { 0 };
	return plan_has_writable_parent(&plan->paths, rule->path) &&
	       !plan_walls_write(plan, path_parent(&arena, rule->path));
}

/* Whether the walls allow this open, and would judge any other path put in its place. */
static bool walls_suffice(const struct call *call, const struct place *place, int flags)
{
	const struct plan *plan = call_plan(call);
	if (plan->broker_is_wall || place->anonymous ||
	    (place->exists && S_ISFIFO(place->st.st_mode)))
		return false;
	if ((flags & O_TRUNC) && (flags & O_ACCMODE) == O_RDONLY)
		return false; /* Landlock would not take that for a write */
	if (!plan->namespaces && is_device(place, DEVICE_PTMX))
		return false;
	return (plan_walls_write(plan, place->path) && !wall_may_be_stale(plan, place)) ||
	       (!changes_file(flags) && path_is_within(place->path, "/proc"));
}

long on_openat(struct call *call)
{
	int flags = call_int(call, 2) & KNOWN_FLAGS;
	bool exclusive = (flags & O_CREAT) && (flags & O_EXCL);
	bool writes = changes_file(flags);

	AUTO_PLACE(place);
	unsigned how = (flags & O_NOFOLLOW ? 0 : FOLLOW_LAST) | (writes ? TO_CHANGE : 0);
	int r = place_resolve_args(call, 0, exclusive ? 0 : how, &place);
	/* Another's /proc entry, or a read with no path: Landlock knows which are harmless. */
	bool unjudged = r == -EPERM || (r == -ESTALE && !writes && !(flags & O_CREAT));
	if (unjudged && !call_plan(call)->broker_is_wall && !(flags & O_TRUNC))
		return CALL_CONTINUE;
	if (r < 0)
		return permit_unresolved(call, &place, writes ? PATH_WRITE : PATH_READ,
					 writes ? "write" : "read", r);
	r = check_shape(&place, flags);
	if (r == 0 && writes && hard_links_exist(&place) && !is_given_stream(&place, flags))
		r = hard_links_part(call, &place);
	if (r < 0)
		return r;

	bool creates = !place.exists || is_unnamed(flags);
	enum path_op op = writes || creates ? PATH_WRITE : PATH_READ;
	if (op == PATH_READ)
		flags &= ~O_CREAT;
	bool has_mode = (flags & O_CREAT) || is_unnamed(flags);
	struct opening opening = { &place, flags, has_mode ? (mode_t)call->args[3] & ALLPERMS : 0 };

	if (op == PATH_WRITE)
		RETURN_IF_GIT(git_open(call, &place, flags, opening.mode));
	if (permit_allows(call, &place, op))
		return walls_suffice(call, &place, flags) ? CALL_CONTINUE : perform(call, &opening);
	if (is_given_stream(&place, flags) || (op == PATH_READ && strcmp(place.path, "/dev") == 0))
		return perform(call, &opening);
	if (!creates && is_process_entry(&place) && permit_allows(call, &place, PATH_READ))
		return open_process_entry(call, &place, flags);
	const char *verb = writes ? "write" : "read";
	return permit(call, &place, op, creates ? "create" : verb);
}

/*
 * A lock lasts as long as any copy of its descriptor, and ours may outlive the command's by a
 * moment. That we have come to this call means that ours is closed.
 */
long on_try_lock(struct call *call)
{
	(void)call;
	return CALL_CONTINUE;
}

long on_umask(struct call *call)
{
	(void)call;
	threads_forget_umasks();
	return CALL_CONTINUE;
}
