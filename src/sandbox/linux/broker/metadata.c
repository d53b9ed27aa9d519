/* Modes, owners, times, extended attributes and sizes, for which Landlock has no rights. */
#include <linux/limits.h>
#include <string.h>
#include <sys/time.h>
#include <sys/xattr.h>
#include <utime.h>

#include "base/path.h"
#include "sandbox/linux/broker/git.h"
#include "sandbox/linux/broker/handlers.h"
#include "sandbox/linux/broker/hard_links.h"
#include "sandbox/linux/broker/permit.h"
#include "sandbox/linux/broker/waits.h"
#include "sandbox/linux/kernel.h"

/* Changes the file that `place` has pinned. Returns as the C library does. */
typedef int change_fn(const struct call *call, const struct place *place, const void *data);

static change_fn apply_mode, apply_times;

static unsigned how_for(int flags)
{
	return (flags & AT_SYMLINK_NOFOLLOW ? 0 : FOLLOW_LAST) |
	       (flags & AT_EMPTY_PATH ? ALLOW_EMPTY : 0);
}

/* The command may write to /dev/null, but its mode is the host's business. */
static bool is_hosts_device(const struct place *place)
{
	if (path_is_below(place->path, "/dev/pts"))
		return strcmp(place->path, "/dev/pts/ptmx") == 0;
	return path_is_within(place->path, "/dev") && !path_is_within(place->path, "/dev/shm");
}

static long change(const struct call *call, change_fn *apply, const void *data, const char *verb)
{
	int flags = call_int(call, 2);
	if (flags & ~(AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH))
		return -EINVAL;
	AUTO_PLACE(place);
	int r = place_resolve_args(call, 0, how_for(flags) | TO_CHANGE, &place);
	r = r < 0 ? permit_unresolved(call, &place, PATH_WRITE, "write", r) : place_pin(&place);
	if (r == 0 && apply != apply_times)
		r = hard_links_part(call, &place);
	if (r == 0 && apply == apply_mode)
		RETURN_IF_GIT(git_chmod(call, &place, (mode_t)call->args[3]));
	if (r == 0)
		r = permit(call, &place, PATH_WRITE, verb);
	if (r < 0)
		return r;
	if (is_hosts_device(&place))
		return data ? -EPERM : 0; /* `touch /dev/null` succeeds outside */

	r = or_errno(apply(call, &place, data));
	if (r == -EROFS && permit_through_host(call, &place) && place_pin(&place) == 0)
		r = or_errno(apply(call, &place, data));
	return r;
}

struct truncation {
	struct call *call;
	struct fd_link link;
	off_t size;
};

static int truncate_now(void *argument)
{
	const struct truncation *truncation = argument;
	return or_errno(truncate(truncation->link.path, truncation->size));
}

/* Like an open, it waits for whoever has a lease on the file. */
static int apply_size(const struct call *call, const struct place *place, const void *data)
{
	(void)call;
	struct truncation truncation = *(const struct truncation *)data;
	truncation.link = fd_link(place->file);
	const char *link = truncation.link.path;
	bool plain = S_ISREG(place->st.st_mode);
	/* While this is open, nobody can take a new lease. */
	AUTO_CLOSE int probe = plain ? or_errno(open(link, O_WRONLY | O_NONBLOCK | O_CLOEXEC)) : -1;
	int r = probe == -EWOULDBLOCK ? waits_run(truncation.call, truncate_now, &truncation)
				      : truncate_now(&truncation);
	errno = -r;
	return r < 0 ? -1 : 0;
}

long on_truncate(struct call *call)
{
	struct truncation truncation = { .call = call, .size = (off_t)call->args[1] };
	call->args[1] = call->args[0];
	call->args[0] = (uint64_t)AT_FDCWD;
	call->args[2] = 0;
	return change(call, apply_size, &truncation, "write");
}

static int apply_mode(const struct call *call, const struct place *place, const void *data)
{
	(void)data;
	mode_t mode = (mode_t)call->args[3];
	if (S_ISLNK(place->st.st_mode)) {
		errno = EOPNOTSUPP;
		return -1;
	}
	/* That call came with Linux 6.6, and saves a slow lookup under /proc. */
	if (syscall(NR_FCHMODAT2, place->file, "", mode, AT_EMPTY_PATH) == 0)
		return 0;
	return chmod(fd_link(place->file).path, mode);
}

long on_chmod(struct call *call)
{
	return change(call, apply_mode, call, "metadata");
}

static int apply_owner(const struct call *call, const struct place *place, const void *data)
{
	(void)data;
	return fchownat(place->file, "", (uid_t)call->args[3], (gid_t)call->args[4], AT_EMPTY_PATH);
}

long on_chown(struct call *call)
{
	return change(call, apply_owner, call, "metadata");
}

static int apply_times(const struct call *call, const struct place *place, const void *data)
{
	(void)call;
	return utimensat(place->file, "", data, AT_EMPTY_PATH);
}

/* With no path these calls mean the descriptor, and with no times they mean now. */
static long change_times(struct call *call, const struct timespec times[2])
{
	if (!call->args[1] && call_int(call, 0) != AT_FDCWD)
		call->args[2] |= AT_EMPTY_PATH;
	return change(call, apply_times, call->args[3] ? times : NULL, "metadata");
}

static int read_times(const struct call *call, void *ret, size_t size)
{
	return call->args[3] ? call_read(call, call->args[3], ret, size) : 0;
}

long on_utimensat(struct call *call)
{
	struct timespec times[2];
	int r = read_times(call, times, sizeof(times));
	return r < 0 ? r : change_times(call, times);
}

long on_utimes(struct call *call)
{
	struct timeval given[2] = { 0 };
	int r = read_times(call, given, sizeof(given));
	struct timespec times[2];
	for (int i = 0; i < 2; i++) {
		if (given[i].tv_usec < 0 || given[i].tv_usec >= 1000000)
			return -EINVAL;
		TIMEVAL_TO_TIMESPEC(&given[i], &times[i]);
	}
	return r < 0 ? r : change_times(call, times);
}

long on_utime(struct call *call)
{
	struct utimbuf given = { 0 };
	int r = read_times(call, &given, sizeof(given));
	return r < 0 ? r
		     : change_times(call, (struct timespec[]){ { given.actime, 0 },
							       { given.modtime, 0 } });
}

struct attribute {
	char name[XATTR_NAME_MAX + 1];
	char value[XATTR_SIZE_MAX];
};

static int read_name(const struct call *call, struct attribute *ret)
{
	int r = call_read_string(call, call->args[3], ret->name, sizeof(ret->name));
	return r == -ENAMETOOLONG ? -ERANGE : r;
}

static int apply_attribute(const struct call *call, const struct place *place, const void *data)
{
	const struct attribute *attribute = data;
	return setxattr(fd_link(place->file).path, attribute->name, attribute->value, call->args[5],
			(int)call->raw.args[4]);
}

long on_setxattr(struct call *call)
{
	struct attribute attribute;
	if (call->args[5] > sizeof(attribute.value))
		return -E2BIG;
	int r = read_name(call, &attribute);
	if (r == 0)
		r = call_read(call, call->args[4], attribute.value, call->args[5]);
	return r < 0 ? r : change(call, apply_attribute, &attribute, "metadata");
}

static int apply_removal(const struct call *call, const struct place *place, const void *data)
{
	(void)call;
	return removexattr(fd_link(place->file).path, ((const struct attribute *)data)->name);
}

long on_removexattr(struct call *call)
{
	struct attribute attribute;
	int r = read_name(call, &attribute);
	return r < 0 ? r : change(call, apply_removal, &attribute, "metadata");
}

static int test_access(const struct place *place, int mode)
{
	return or_errno(faccessat(AT_FDCWD, fd_link(place->file).path, mode, AT_EACCESS));
}

/* Programs ask before they write, and the answer must be the policy's, not a mount's. */
long on_access(struct call *call)
{
	AUTO_PLACE(place);
	if (place_resolve_args(call, 0, how_for(call_int(call, 2)), &place) < 0 ||
	    place_pin(&place) < 0)
		return CALL_CONTINUE;
	if (!permit_allows(call, &place, PATH_WRITE))
		return path_is_within(place.path, "/dev") || path_is_within(place.path, "/proc")
			       ? CALL_CONTINUE
			       : -EACCES;

	int r = test_access(&place, call_int(call, 3));
	if (r == -EROFS && permit_through_host(call, &place) && place_pin(&place) == 0)
		r = test_access(&place, call_int(call, 3));
	return r;
}
