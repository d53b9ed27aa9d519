#include "sandbox/linux/mounts.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "base/linux/descriptor_limit.h"
#include "base/path.h"
#include "sandbox/linux/kernel.h"

#define INERT (MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV | MOUNT_ATTR_NOEXEC)

struct builder {
	const struct plan *plan;
	int *sources; /* per step: the host's tree, cloned while it was still writable */
	int scratch;  /* one tmpfs that holds every mask and the shared memory */
	int proc;
};

static int clone_tree(int dir_fd, const char *path)
{
	unsigned flags = OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_RECURSIVE | AT_EMPTY_PATH;
	return or_errno(open_tree(dir_fd, path, flags));
}

static int make_read_only(int dir_fd, const char *path)
{
	/* Private, or what the host mounts later would arrive writable. */
	struct mount_attr attr = { .attr_set = MOUNT_ATTR_RDONLY, .propagation = MS_PRIVATE };
	unsigned flags = AT_RECURSIVE | AT_EMPTY_PATH;
	return or_errno(mount_setattr(dir_fd, path, flags, &attr, sizeof(attr)));
}

static int new_file_system(const char *type, const char *key, const char *value, unsigned attrs)
{
	AUTO_CLOSE int context = fsopen(type, FSOPEN_CLOEXEC);
	if (context < 0 || (key && fsconfig(context, FSCONFIG_SET_STRING, key, value, 0) < 0) ||
	    fsconfig(context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) < 0)
		return -errno;
	return or_errno(fsmount(context, FSMOUNT_CLOEXEC, attrs));
}

static int attach(int tree, int target)
{
	unsigned flags = MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_EMPTY_PATH;
	return or_errno(move_mount(tree, "", target, "", flags));
}

static bool is_directory(int fd)
{
	struct stat st;
	return fstat(fd, &st) == 0 && S_ISDIR(st.st_mode);
}

static int make_node(int dir_fd, const char *path, bool directory, mode_t mode)
{
	int r = or_errno(directory ? mkdirat(dir_fd, path, mode)
				   : mknodat(dir_fd, path, S_IFREG | mode, 0));
	return r == -EEXIST ? 0 : r;
}

static bool is_bind(const struct mount_step *step)
{
	return step->kind == MOUNT_WRITABLE || step->kind == MOUNT_READ_ONLY;
}

static bool covers_root(const struct mount_step *step)
{
	return strcmp(step->path, "/") == 0;
}

/* A path that is absent gets no mount, and -1 for a source. */
static int clone_source(const struct mount_step *step, int *ret)
{
	AUTO_CLOSE int fd = open_direct(AT_FDCWD, step->path, O_PATH | O_NOFOLLOW, 0);
	if (fd < 0)
		return is_unreachable(fd) ? 0 : fd;
	*ret = clone_tree(fd, "");
	if (*ret < 0)
		return *ret;
	return step->kind == MOUNT_READ_ONLY ? make_read_only(*ret, "") : 0;
}

/* Makes the place for `inner` in the scratch folder `name`, and the way to it. */
static int make_mount_point(const struct builder *builder, const char *name, size_t inner)
{
	const struct mount_step *step = &builder->plan->mounts.items[inner];
	char path[PATH_MAX];
	int length =
		snprintf(path, sizeof(path), "%s/%s", name,
			 path_after(step->path, builder->plan->mounts.items[step->outer - 1].path));
	if (length >= (int)sizeof(path))
		return -ENAMETOOLONG;

	for (char *slash = path; (slash = strchr(slash, '/')); *slash++ = '/') {
		*slash = '\0';
		int r = make_node(builder->scratch, path, true, S_IXUSR);
		if (r < 0)
			return r;
	}
	int source = builder->sources[inner];
	return make_node(builder->scratch, path, source < 0 || is_directory(source), 0);
}

static int make_scratch_tree(const struct builder *builder, size_t index, bool directory)
{
	const struct plan *plan = builder->plan;
	const struct mount_step *step = &plan->mounts.items[index];
	char name[24];
	(void)snprintf(name, sizeof(name), "%zu", index);

	int r = step->kind == MOUNT_MASK ? 0
					 : make_node(builder->scratch, name, true, S_ISVTX | 0777);
	for (size_t i = index + 1; r == 0 && i < plan->mounts.count; i++) {
		const struct mount_step *inner = &plan->mounts.items[i];
		if (!path_is_below(inner->path, step->path))
			break;
		if (inner->outer == index + 1 && (!is_bind(inner) || builder->sources[i] >= 0))
			r = make_mount_point(builder, name, i);
	}
	if (r == 0)
		r = make_node(builder->scratch, name, directory, 0);
	if (r < 0)
		return r;

	AUTO_CLOSE int tree = clone_tree(builder->scratch, name);
	if (tree >= 0 && step->kind == MOUNT_MASK && (r = make_read_only(tree, "")) < 0)
		return r;
	return tree < 0 ? tree : fd_take(&tree);
}

/* With a terminal of the host's hidden by our devpts, this is where ttyname() finds it. */
static void keep_terminal_name(void)
{
	char name[64];
	for (int fd = 0; fd <= STDERR_FILENO; fd++) {
		if (ttyname_r(fd, name, sizeof(name)) != 0)
			continue;
		AUTO_CLOSE int tree = clone_tree(AT_FDCWD, name);
		(void)move_mount(tree, "", AT_FDCWD, "/dev/console", MOVE_MOUNT_F_EMPTY_PATH);
		return;
	}
}

static int make_proc(struct builder *builder, int target)
{
	AUTO_CLOSE int proc = new_file_system("proc", NULL, NULL, INERT);
	int r = proc < 0 ? proc : attach(proc, target);
	if (r < 0)
		return r;
	if (plan_has(builder->plan, DUTY_BROKER)) {
		builder->proc = clone_tree(proc, "");
		if (builder->proc < 0)
			return builder->proc;
	} else if (geteuid() != 0) {
		return 0;
	}
	/* Root owns what is there, and a change of mode would show on the host. */
	return make_read_only(proc, "");
}

static int apply_step(struct builder *builder, size_t index)
{
	const struct mount_step *step = &builder->plan->mounts.items[index];
	if (is_bind(step) && builder->sources[index] < 0)
		return 0;
	AUTO_CLOSE int target = open_direct(AT_FDCWD, step->path, O_PATH | O_NOFOLLOW, 0);
	if (target < 0)
		return is_unreachable(target) && step->kind != MOUNT_PROC ? 0 : target;
	if (step->kind == MOUNT_PROC)
		return make_proc(builder, target);

	AUTO_CLOSE int tree = -1;
	if (is_bind(step)) {
		tree = fd_take(&builder->sources[index]);
	} else if (step->kind == MOUNT_PIN) {
		tree = clone_tree(target, "");
	} else if (step->kind == MOUNT_TERMINALS) {
		keep_terminal_name();
		tree = new_file_system("devpts", "ptmxmode", "0666", INERT & ~MOUNT_ATTR_NODEV);
	} else {
		tree = make_scratch_tree(builder, index, is_directory(target));
	}
	int r = tree < 0 ? tree : attach(tree, target);
	/* The host has just removed it. The broker covers that, as it does later in the run. */
	bool covered = plan_has(builder->plan, DUTY_BROKER) && step->kind != MOUNT_TERMINALS &&
		       step->kind != MOUNT_SHARED_MEMORY;
	return r == -ENOENT && covered ? 0 : r;
}

/* Only an attached mount can be cloned. Ours goes where the new /proc will cover it. */
static int make_scratch(struct builder *builder)
{
	builder->scratch = new_file_system("tmpfs", NULL, NULL, INERT & ~MOUNT_ATTR_NOEXEC);
	if (builder->scratch < 0)
		return builder->scratch;
	return or_errno(
		move_mount(builder->scratch, "", AT_FDCWD, "/proc/sys", MOVE_MOUNT_F_EMPTY_PATH));
}

static int build(struct builder *builder, struct error *err)
{
	const struct plan *plan = builder->plan;
	bool root_writable = false;
	for (size_t i = 0; i < plan->mounts.count; i++) {
		const struct mount_step *step = &plan->mounts.items[i];
		builder->sources[i] = -1;
		root_writable |= covers_root(step);
		int r = is_bind(step) && !covers_root(step)
				? clone_source(step, &builder->sources[i])
				: 0;
		if (r < 0)
			return error_set(err, r, "cannot bind %s", step->path);
	}

	int r = root_writable ? 0 : make_read_only(AT_FDCWD, "/");
	if (r < 0)
		return error_set(err, r, "cannot make the file system read-only");
	r = make_scratch(builder);
	if (r < 0)
		return error_set(err, r, "cannot mount a tmpfs");

	for (size_t i = 0; i < plan->mounts.count; i++) {
		r = apply_step(builder, i);
		if (r < 0)
			return error_set(err, r, "cannot mount %s", plan->mounts.items[i].path);
	}
	return 0;
}

int mounts_apply(const struct plan *plan, int *ret_proc, struct error *err)
{
	AUTO_FREE int *sources = must_realloc(NULL, plan->mounts.count, sizeof(int));
	struct builder builder = { .plan = plan, .sources = sources, .scratch = -1, .proc = -1 };
	/* Every source is open at once. The command gets the limit that it was started with. */
	rlim_t enough = 2 * plan->mounts.count;
	struct rlimit files = descriptor_limit_raise(enough);
	mode_t mask = umask(0);
	int r = build(&builder, err);
	if (files.rlim_cur < enough)
		(void)setrlimit(RLIMIT_NOFILE, &files);
	umask(mask);
	fd_close(&builder.scratch);
	*ret_proc = builder.proc;
	return r;
}

size_t mounts_count_standing(const struct plan *plan)
{
	size_t count = 0;
	FOR_EACH(step, &plan->mounts) {
		struct statx st;
		/* A writable mount that falls takes nothing with it but the right to write. */
		if (step->kind == MOUNT_WRITABLE)
			continue;
		const struct path_rule *rule = paths_rule_at(&plan->paths, step->path);
		if (statx(AT_FDCWD, step->path, AT_SYMLINK_NOFOLLOW, 0, &st) == 0)
			count += (st.stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0;
		else /* A command that started now could create it too. */
			count += errno == ENOENT && rule && rule->lapses;
	}
	return count;
}

void mounts_remove(const struct plan *plan)
{
	for (size_t i = plan->mounts.count; i-- > 0;)
		(void)umount2(plan->mounts.items[i].path, MNT_DETACH | UMOUNT_NOFOLLOW);
}
