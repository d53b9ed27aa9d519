#include "sandbox/linux/landlock.h"

#include <dirent.h>
#include <limits.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include "sandbox/linux/holds/spares.h"
#include "sandbox/linux/kernel.h"

#define ACCESS_TRUNCATE (1ULL << 14)
#define ACCESS_RESOLVE_UNIX (1ULL << 16)
#define ACCESS_UDP_SEND (1ULL << 3)
#define SCOPE_ABSTRACT_SOCKETS_AND_SIGNALS 3ULL

/* The rights that a rule on something other than a directory may carry. */
#define FILE_ACCESS                                                                                \
	(LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_WRITE_FILE | ACCESS_TRUNCATE |          \
	 ACCESS_RESOLVE_UNIX)

struct ruleset_attr {
	uint64_t files, network, scopes;
};

/* Executing is not listed: it opens the file for reading, which is. */
static uint64_t access_for(unsigned rights, const struct plan *plan)
{
	int abi = plan->host.landlock_abi;
	/* The right to truncate makes each open walk up to the root. The broker needs no such
	 * right. */
	bool truncation = abi >= LANDLOCK_ABI_TRUNCATE && !plan_has(plan, DUTY_BROKER);
	uint64_t access = 0;
	if (rights & RIGHT_READ)
		access |= LANDLOCK_ACCESS_FS_READ_FILE;
	if (rights & RIGHT_LIST)
		access |= LANDLOCK_ACCESS_FS_READ_DIR;
	if (rights & RIGHT_WRITE)
		access |= LANDLOCK_ACCESS_FS_WRITE_FILE | LANDLOCK_ACCESS_FS_REMOVE_DIR |
			  LANDLOCK_ACCESS_FS_REMOVE_FILE | LANDLOCK_ACCESS_FS_MAKE_CHAR |
			  LANDLOCK_ACCESS_FS_MAKE_DIR | LANDLOCK_ACCESS_FS_MAKE_REG |
			  LANDLOCK_ACCESS_FS_MAKE_SOCK | LANDLOCK_ACCESS_FS_MAKE_FIFO |
			  LANDLOCK_ACCESS_FS_MAKE_BLOCK | LANDLOCK_ACCESS_FS_MAKE_SYM |
			  (abi >= LANDLOCK_ABI_REFER ? LANDLOCK_ACCESS_FS_REFER : 0) |
			  (truncation ? ACCESS_TRUNCATE : 0);
	if ((rights & RIGHT_CONNECT) && abi >= LANDLOCK_ABI_UNIX)
		access |= ACCESS_RESOLVE_UNIX;
	return access;
}

int landlock_create(const struct plan *plan, struct error *err)
{
	int abi = plan->host.landlock_abi;
	struct ruleset_attr attr = {
		.files = access_for(RIGHT_READ | RIGHT_LIST | RIGHT_WRITE | RIGHT_CONNECT, plan),
		.scopes = abi >= LANDLOCK_ABI_SCOPES ? SCOPE_ABSTRACT_SOCKETS_AND_SIGNALS : 0,
	};
	if (plan_has(plan, DUTY_DATAGRAMS) && abi >= LANDLOCK_ABI_UDP)
		attr.network = ACCESS_UDP_SEND;

	int fd = or_errno(syscall(SYS_landlock_create_ruleset, &attr, sizeof(attr), 0));
	return fd < 0 ? error_set(err, fd, "cannot create a Landlock ruleset") : fd;
}

static int add_rule(int ruleset, const struct plan *plan, int fd, mode_t type, unsigned rights)
{
	struct landlock_path_beneath_attr rule = {
		.allowed_access = access_for(rights, plan),
		.parent_fd = fd,
	};
	if (!S_ISDIR(type))
		rule.allowed_access &= FILE_ACCESS;
	if (!rule.allowed_access)
		return 0;
	int r = or_errno(
		syscall(SYS_landlock_add_rule, ruleset, LANDLOCK_RULE_PATH_BENEATH, &rule, 0));
	/* A pipe, socket or namespace: Landlock does not restrict those. */
	return r == -EBADFD ? 0 : r;
}

static int add_wall(int ruleset, const struct plan *plan, const struct wall_rule *wall)
{
	AUTO_CLOSE int fd = open_direct(AT_FDCWD, wall->path, O_PATH | O_NOFOLLOW, 0);
	if (fd < 0)
		return is_unreachable(fd) ? 0 : fd;
	struct stat st;
	if (fstat(fd, &st) < 0)
		return -errno;
	return S_ISLNK(st.st_mode) ? 0 : add_rule(ruleset, plan, fd, st.st_mode, wall->rights);
}

static int add_walls(int ruleset, const struct plan *plan, bool inside, struct error *err)
{
	FOR_EACH(wall, &plan->walls) {
		int r = wall->inside == inside ? add_wall(ruleset, plan, wall) : 0;
		if (r < 0)
			return error_set(err, r, "cannot add the Landlock rule for %s", wall->path);
	}
	return 0;
}

static int add_sibling(int ruleset, struct plan *plan, int dir_fd, const struct dirent64 *entry)
{
	int flags = O_PATH | O_NOFOLLOW | O_CLOEXEC | (entry->d_type == DT_DIR ? O_DIRECTORY : 0);
	AUTO_CLOSE int fd = openat(dir_fd, entry->d_name, flags);
	struct stat st = { .st_mode = S_IFDIR };
	/* It is gone, or on a mount that we cannot use. Without a rule it stays closed. */
	if (fd < 0 || (entry->d_type != DT_DIR && fstat(fd, &st) < 0))
		return errno == EMFILE || errno == ENFILE || errno == ENOMEM ? -errno : 0;
	if (S_ISLNK(st.st_mode))
		return 0;
	/* A rule would open it by its other name too, which may be a hidden one. */
	if (!S_ISDIR(st.st_mode) && st.st_nlink > 1) {
		plan->host.uncarvable_file = true;
		return 0;
	}
	return add_rule(ruleset, plan, fd, st.st_mode, plan->carved_rights);
}

static bool is_plain_sibling(const struct plan *plan, const char *dir, const struct dirent64 *entry)
{
	const char *name = entry->d_name;
	if (entry->d_type == DT_LNK || strcmp(name, ".") == 0 || strcmp(name, "..") == 0)
		return false;
	char path[PATH_MAX + NAME_MAX + 2];
	stpcpy(stpcpy(stpcpy(path, dir), dir[1] ? "/" : ""), name);
	const struct path_policy *paths = &plan->paths;
	return !paths_rule_at(paths, path) && !paths_rule_below(paths, path, ACCESS_READ);
}

/* Grants everything in `dir` but the entries that have a rule, or lead to a hidden path. */
static int carve(int ruleset, struct plan *plan, const char *dir)
{
	AUTO_CLOSE int fd = open_direct(AT_FDCWD, dir, O_RDONLY | O_DIRECTORY, 0);
	if (fd < 0)
		return is_unreachable(fd) ? 0 : fd;

	_Alignas(struct dirent64) char entries[8192];
	ssize_t length;
	while ((length = getdents64(fd, entries, sizeof(entries))) > 0) {
		for (ssize_t at = 0; at < length;) {
			const struct dirent64 *entry = (const struct dirent64 *)(entries + at);
			at += entry->d_reclen;
			int r = is_plain_sibling(plan, dir, entry)
					? add_sibling(ruleset, plan, fd, entry)
					: 0;
			if (r < 0)
				return r;
		}
	}
	return length < 0 && errno != ENOENT ? -errno : 0;
}

/* /dev/stdout and its like open the stream's file again, wherever that lies. */
static int add_stream(int ruleset, const struct plan *plan, int fd)
{
	struct stat st;
	int flags = fcntl(fd, F_GETFL);
	if (flags < 0 || fstat(fd, &st) < 0)
		return -errno;
	int mode = flags & O_ACCMODE;
	unsigned rights =
		(mode != O_WRONLY ? RIGHT_READ : 0) | (mode != O_RDONLY ? RIGHT_WRITE : 0);
	return add_rule(ruleset, plan, fd, st.st_mode, rights);
}

struct filling {
	int ruleset;
	const struct plan *plan;
};

static int add_spare(void *context, int fd, bool folder)
{
	const struct filling *filling = context;
	return add_rule(filling->ruleset, filling->plan, fd, folder ? S_IFDIR : S_IFREG,
			filling->plan->carved_rights);
}

int landlock_add_outside(int ruleset, struct plan *plan, struct error *err)
{
	spares_claim(plan, add_spare, &(struct filling){ ruleset, plan });
	FOR_EACH(dir, &plan->carved) {
		int r = carve(ruleset, plan, *dir);
		if (r < 0)
			return error_set(err, r, "cannot add the Landlock rules in %s", *dir);
	}
	for (int fd = 0; fd <= STDERR_FILENO; fd++) {
		int r = add_stream(ruleset, plan, fd);
		if (r < 0)
			return error_set(err, r, "cannot add the Landlock rule for stream %d", fd);
	}
	return add_walls(ruleset, plan, false, err);
}

int landlock_add_inside(int ruleset, const struct plan *plan, struct error *err)
{
	return add_walls(ruleset, plan, true, err);
}

int landlock_enter(int ruleset)
{
	return or_errno(syscall(SYS_landlock_restrict_self, ruleset, 0));
}

int landlock_keep_sockets_below(int folder)
{
	struct ruleset_attr attr = { .files = LANDLOCK_ACCESS_FS_MAKE_SOCK };
	struct landlock_path_beneath_attr rule = { .allowed_access = attr.files,
						   .parent_fd = folder };
	AUTO_CLOSE int ruleset = (int)syscall(SYS_landlock_create_ruleset, &attr, sizeof(attr), 0);
	if (ruleset < 0 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 ||
	    syscall(SYS_landlock_add_rule, ruleset, LANDLOCK_RULE_PATH_BENEATH, &rule, 0) < 0)
		return -errno;
	return landlock_enter(ruleset);
}
