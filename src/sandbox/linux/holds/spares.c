#include "sandbox/linux/holds/spares.h"

#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/xattr.h>

#include "base/path.h"
#include "config/config.h"
#include "sandbox/linux/broker/permit.h"
#include "sandbox/linux/kernel.h"

#define SPARES_FOLDER "spares.1"

struct name {
	char text[3];
};

static struct {
	int set;
	unsigned ready[2]; /* of files and of folders: a bit for each that has a rule */
} spares = { .set = -1 };

static struct name name_of(bool folder, int number)
{
	return (struct name){ { folder ? 'd' : 'f', (char)('0' + number) } };
}

static int open_or_make(int parent, const char *name, bool folder, int flags)
{
	flags |= O_NOFOLLOW | O_CLOEXEC | (folder ? O_DIRECTORY : 0);
	int fd = openat(parent, name, flags);
	if (fd >= 0 || errno != ENOENT)
		return fd;
	(void)(folder ? mkdirat(parent, name, S_IRWXU)
		      : mknodat(parent, name, S_IFREG | S_IRUSR | S_IWUSR, 0));
	return openat(parent, name, flags);
}

/* No other run may have a rule on what will become our command's files. */
static int lock_a_set(void)
{
	AUTO_ARENA struct arena arena = { 0 };
	const char *state = config_state_folder(environ, &arena);
	AUTO_CLOSE int all = state ? open_or_make(AT_FDCWD, path_join(&arena, state, SPARES_FOLDER),
						  true, O_PATH)
				   : -1;
	for (int i = 0; all >= 0 && i < SPARE_SETS; i++) {
		AUTO_CLOSE int set =
			open_or_make(all, arena_printf(&arena, "%d", i), true, O_RDONLY);
		if (set >= 0 && flock(set, LOCK_EX | LOCK_NB) == 0)
			return fd_take(&set);
	}
	return -1;
}

void spares_claim(const struct plan *plan, int (*allow)(void *context, int fd, bool folder),
		  void *context)
{
	if (plan->holds_calls && plan->carved.count && spares.set < 0)
		spares.set = lock_a_set();
	for (int folder = 0; spares.set >= 0 && folder < 2; folder++) {
		spares.ready[folder] = 0;
		for (int i = 0; i < SPARES_OF_A_KIND; i++) {
			AUTO_CLOSE int fd =
				open_or_make(spares.set, name_of(folder, i).text, folder, O_PATH);
			if (fd >= 0 && allow(context, fd, folder) == 0)
				spares.ready[folder] |= 1U << i;
		}
	}
}

/* The rule gives nothing new: the first policy lets all of it be read, unlike the walls. */
static bool needs_spare(const struct call *call, const struct place *place)
{
	const struct plan *plan = call_plan(call);
	if (call->policy == plan->policy ||
	    paths_decide(&plan->paths, PATH_READ, place->path).verdict != VERDICT_ALLOW ||
	    paths_rule_below(&plan->paths, place->path, ACCESS_READ))
		return false;
	FOR_EACH(folder, &plan->carved) {
		const char *rest = path_after(place->path, *folder);
		if (rest && *rest && !strchr(rest, '/'))
			return true;
	}
	return false;
}

/* A file that is moved in inherits neither a group nor an access list. */
static bool passes_nothing_on(int folder)
{
	struct stat st;
	return fstat(folder, &st) == 0 && !(st.st_mode & S_ISGID) &&
	       getxattr(fd_link(folder).path, "system.posix_acl_default", NULL, 0) <= 0;
}

static int take(const struct call *call, struct place *place, bool folder, int flags, mode_t mode)
{
	unsigned *ready = &spares.ready[folder];
	if (!*ready || !needs_spare(call, place) || !passes_nothing_on(place->parent))
		return -1;
	(void)permit_through_host(call, place);
	struct name name = name_of(folder, __builtin_ctz(*ready));
	AUTO_CLOSE int fd = open_direct(spares.set, name.text, flags, 0);
	struct stat st;
	if (fd < 0 || fstat(fd, &st) < 0 || (!folder && st.st_size) ||
	    renameat2(spares.set, name.text, place->parent, place->name, RENAME_NOREPLACE) < 0)
		return -1;
	*ready &= *ready - 1;
	mode_t mask = umask(0);
	umask(mask);
	(void)futimens(fd, NULL);
	(void)fchmod(fd, mode & ~mask);
	return fd_take(&fd);
}

bool spares_make_folder(const struct call *call, struct place *place, mode_t mode)
{
	AUTO_CLOSE int fd =
		take(call, place, true, O_RDONLY | O_DIRECTORY, mode & (ACCESSPERMS | S_ISVTX));
	return fd >= 0;
}

int spares_make_file(const struct call *call, struct place *place, int flags, mode_t mode)
{
	return take(call, place, false, flags & ~(O_CREAT | O_EXCL), mode);
}
