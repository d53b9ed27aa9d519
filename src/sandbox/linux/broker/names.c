/*
 * Making, removing and moving names. None of these continues, so that no link or directory of
 * the command's changes while the broker is deciding on another call.
 */
#include <stdio.h>
#include <string.h>

#include "base/path.h"
#include "sandbox/linux/broker/git.h"
#include "sandbox/linux/broker/git_guard.h"
#include "sandbox/linux/broker/handlers.h"
#include "sandbox/linux/broker/hard_links.h"
#include "sandbox/linux/broker/permit.h"
#include "sandbox/linux/holds/spares.h"
#include "sandbox/linux/kernel.h"

/* A name that was protected at the start is a mount point still. */
static bool is_mounts_doing(int result)
{
	return result == -EROFS || result == -EBUSY;
}

/* Runs `call_`, and again in the host's view if one of our read-only mounts was in its way. */
#define PERFORM(call, place, call_)                                                                \
	({                                                                                         \
		int result_ = or_errno(call_);                                                     \
		is_mounts_doing(result_) && permit_through_host(call, place) ? or_errno(call_)     \
									     : result_;            \
	})

static int resolve_new(const struct call *call, int dir_arg, bool folder, const char *verb,
		       struct place *ret)
{
	int r = place_resolve_args(call, dir_arg, NAME_ONLY, ret);
	if (r < 0)
		return permit_unresolved(call, ret, PATH_WRITE, verb, r);
	if (ret->exists)
		return -EEXIST;
	return ret->wants_folder && !folder ? -ENOENT : 0;
}

static int prepare_create(const struct call *call, const struct place *place)
{
	int r = permit(call, place, PATH_WRITE, "create");
	return r < 0 ? r : call_adopt_umask(call);
}

long on_mkdirat(struct call *call)
{
	AUTO_PLACE(place);
	int r = resolve_new(call, 0, true, "create", &place);
	if (r < 0)
		return r;
	RETURN_IF_GIT(git_mkdir(call, &place, (mode_t)call->args[2]));
	r = prepare_create(call, &place);
	if (r == 0 && spares_make_folder(call, &place, (mode_t)call->args[2]))
		return 0;
	return r < 0 ? r
		     : PERFORM(call, &place,
			       mkdirat(place.parent, place.name, (mode_t)call->args[2]));
}

long on_mknodat(struct call *call)
{
	mode_t mode = (uint16_t)call->args[2];
	if (S_ISCHR(mode) || S_ISBLK(mode))
		return -EPERM;
	AUTO_PLACE(place);
	int r = resolve_new(call, 0, false, "create", &place);
	if (r == 0) /* The host's git would wait for ever on a FIFO among its files. */
		r = git_granted_entry(call, &place).root ? -EPERM : prepare_create(call, &place);
	return r < 0 ? r : PERFORM(call, &place, mknodat(place.parent, place.name, mode, 0));
}

long on_symlinkat(struct call *call)
{
	char target[PATH_MAX];
	AUTO_PLACE(place);
	int r = call_read_string(call, call->args[0], target, sizeof(target));
	if (r == 0)
		r = resolve_new(call, 1, false, "create", &place);
	if (r < 0)
		return r;
	RETURN_IF_GIT(git_symlink(call, &place, target));
	r = permit_link(call, &place, "create");
	return r < 0 ? r : PERFORM(call, &place, symlinkat(target, place.parent, place.name));
}

/* `dots` is the answer for ".", ".." and "/", which are not names that can be changed. */
static int resolve_name(const struct call *call, int dir_arg, int dots, const char *verb,
			struct place *ret)
{
	int r = place_resolve_args(call, dir_arg, NAME_ONLY, ret);
	if (r < 0)
		return permit_unresolved(call, ret, PATH_REPLACE, verb, r);
	if (ret->parent < 0)
		return dots;
	return ret->exists && ret->wants_folder && !S_ISDIR(ret->st.st_mode) ? -ENOTDIR : 0;
}

long on_unlinkat(struct call *call)
{
	int flags = call_int(call, 2);
	bool folder = flags & AT_REMOVEDIR;
	AUTO_PLACE(place);
	int r = resolve_name(call, 0, folder ? -EINVAL : -EISDIR, "remove", &place);
	if (r < 0 || !place.exists)
		return r < 0 ? r : -ENOENT;
	if (folder != S_ISDIR(place.st.st_mode))
		return folder ? -ENOTDIR : -EISDIR;
	RETURN_IF_GIT(git_unlink(call, &place));
	r = permit(call, &place, PATH_REPLACE, "remove");
	return r < 0 ? r : PERFORM(call, &place, unlinkat(place.parent, place.name, flags));
}

static int link_pinned(const struct place *from, const struct place *to)
{
	return or_errno(linkat(AT_FDCWD, fd_link(from->file).path, to->parent, to->name,
			       AT_SYMLINK_FOLLOW));
}

long on_linkat(struct call *call)
{
	int flags = call_int(call, 4);
	if (flags & ~(AT_SYMLINK_FOLLOW | AT_EMPTY_PATH))
		return -EINVAL;
	unsigned how = (flags & AT_SYMLINK_FOLLOW ? FOLLOW_LAST : 0) |
		       (flags & AT_EMPTY_PATH ? ALLOW_EMPTY : 0);

	AUTO_PLACE(from);
	AUTO_PLACE(to);
	int r = place_resolve_args(call, 0, how, &from);
	r = r < 0 ? permit_unresolved(call, &from, PATH_WRITE, "link", r) : place_pin(&from);
	if (r == 0)
		r = resolve_new(call, 2, false, "link", &to);
	if (r == 0)
		r = S_ISLNK(from.st.st_mode) ? permit_link(call, &to, "link")
					     : permit(call, &to, PATH_WRITE, "link");
	if (r < 0)
		return r;
	RETURN_IF_GIT(git_link(call, &from, &to));
	/*
	 * The new name could be written, so the old one must be. On EXDEV programs copy instead, so
	 * that is worth no question.
	 */
	call->refusal = NULL;
	if (permit(call, &from, PATH_WRITE, "link") < 0)
		return permit_allows(call, &from, PATH_READ) ? -EXDEV : -EACCES;

	r = hard_links_before_link(call, &from, &to);
	if (r < 0)
		return r;

	/* pnpm and uv link from their cache into the workspace, which is another of our mounts. */
	r = link_pinned(&from, &to);
	if ((r == -EROFS || r == -EXDEV) && permit_through_host(call, &from) &&
	    permit_through_host(call, &to) && place_pin(&from) == 0)
		r = link_pinned(&from, &to);
	return r;
}

/* On EXDEV, mv copies file by file, and each copy is judged. */
static int permit_move(const struct call *call, struct place *from, const struct place *to)
{
	int r = permit(call, from, PATH_REPLACE, "rename");
	if (r == 0)
		r = S_ISLNK(from->st.st_mode) ? permit_link(call, to, "rename")
					      : permit(call, to, PATH_REPLACE, "rename");
	if (r == 0 && S_ISDIR(from->st.st_mode) &&
	    (!paths_move_keeps_rules(&call->policy->paths, from->path, to->path) ||
	     git_enters_below(call, to)))
		return -EXDEV;
	return r < 0 ? r : hard_links_before_move(call, from, to);
}

static int rename_places(const struct place *from, const struct place *to, unsigned flags)
{
	return or_errno(renameat2(from->parent, from->name, to->parent, to->name, flags));
}

long on_renameat2(struct call *call)
{
	unsigned flags = (unsigned)call->args[4];
	if (flags & ~(unsigned)(RENAME_NOREPLACE | RENAME_EXCHANGE))
		return -EINVAL;

	AUTO_PLACE(from);
	AUTO_PLACE(to);
	int r = resolve_name(call, 0, -EBUSY, "rename", &from);
	if (r == 0)
		r = resolve_name(call, 2, flags & RENAME_NOREPLACE ? -EEXIST : -EBUSY, "rename",
				 &to);
	if (r < 0)
		return r;
	if (!from.exists || (!to.exists && (flags & RENAME_EXCHANGE)))
		return -ENOENT;
	if (to.exists && (flags & RENAME_NOREPLACE))
		return -EEXIST;
	if (to.wants_folder && !S_ISDIR(from.st.st_mode) && !(flags & RENAME_EXCHANGE))
		return -ENOTDIR;

	RETURN_IF_GIT(git_rename(call, &from, &to, flags));
	r = permit_move(call, &from, &to);
	if (r == 0 && (flags & RENAME_EXCHANGE))
		r = permit_move(call, &to, &from);
	if (r < 0)
		return r;
	/* Between two of our mounts, the host's view spares the command a copy. */
	r = rename_places(&from, &to, flags);
	if ((is_mounts_doing(r) || r == -EXDEV) && permit_through_host(call, &from) &&
	    permit_through_host(call, &to))
		r = rename_places(&from, &to, flags);
	return r;
}
