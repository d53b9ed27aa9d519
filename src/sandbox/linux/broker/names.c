/*
 * Making, removing and moving names. None of these continues, so that no link or directory of
 * the command's changes while the broker is deciding on another call. Another command can still
 * change what a name holds, so a verdict that rests on a file's type must bind that very file.
 */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/linux/inode.h"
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
	int r = place_resolve_args(call, dir_arg, NAME_ONLY | TO_CHANGE, ret);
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

static int link_pinned(const struct place *from, int folder, const char *name)
{
	const struct fd_link link = fd_link(from->file);
	return or_errno(linkat(AT_FDCWD, link.path, folder, name, AT_SYMLINK_FOLLOW));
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
	int r = place_resolve_args(call, 0, how | TO_CHANGE, &from);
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
	r = link_pinned(&from, to.parent, to.name);
	if ((r == -EROFS || r == -EXDEV) && permit_through_host(call, &from) &&
	    permit_through_host(call, &to) && place_pin(&from) == 0)
		r = link_pinned(&from, to.parent, to.name);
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

/* Whether a folder or a link could go this way as well. None can be made in git's folders. */
static bool suits_any_type(const struct call *call, const char *from, const struct place *to)
{
	return git_granted_entry(call, to).root ||
	       (paths_move_keeps_rules(&call->policy->paths, from, to->path) &&
		permit_allows_link(call, to));
}

/* No link replaces a name. One beside it shows that links work, before anything is lost. */
static int replace_by_link(const struct call *call, const struct place *from,
			   const struct place *to)
{
	AUTO_ARENA struct arena arena = { 0 };
	const char *name = arena_printf(&arena, ".ultari-%d-%" PRIx64, getpid(), call->id);
	int r = link_pinned(from, to->parent, name);
	if (r < 0)
		return r;
	if (suits_any_type(call, path_join(&arena, path_parent(&arena, to->path), name), to))
		r = or_errno(renameat(to->parent, name, to->parent, to->name));
	else if ((r = or_errno(unlinkat(to->parent, to->name, 0))) == 0)
		r = link_pinned(from, to->parent, to->name);
	(void)unlinkat(to->parent, name, 0);
	return r;
}

/* A rename takes whatever has the name by then. A link takes the file that was judged. */
static int move_by_link(const struct call *call, struct place *from, const struct place *to,
			unsigned flags)
{
	if (flags & RENAME_EXCHANGE)
		return -EXDEV;
	int r = place_pin(from);
	if (r < 0)
		return r;
	if (to->exists && inode_is_same(&from->st, &to->st))
		return 0;
	if (faccessat(from->parent, ".", W_OK, AT_EACCESS) < 0)
		return -errno;

	r = link_pinned(from, to->parent, to->name);
	if (r == -EEXIST && !(flags & RENAME_NOREPLACE))
		r = replace_by_link(call, from, to);
	if (r < 0)
		return r == -EPERM || r == -EMLINK || r == -EOPNOTSUPP ? -EXDEV : r;
	return PERFORM(call, from, unlinkat(from->parent, from->name, 0));
}

/* With a slash after its name, the kernel moves nothing but a folder. */
static void spell_with_type(const struct place *place, char ret[NAME_MAX + 2])
{
	stpcpy(stpcpy(ret, place->name), S_ISDIR(place->st.st_mode) ? "/" : "");
}

static int rename_places(const struct call *call, struct place *from, const struct place *to,
			 unsigned flags)
{
	bool exchange = flags & RENAME_EXCHANGE;
	if ((!S_ISDIR(from->st.st_mode) && !suits_any_type(call, from->path, to)) ||
	    (exchange && !S_ISDIR(to->st.st_mode) && !suits_any_type(call, to->path, from)))
		return move_by_link(call, from, to, flags);

	char source[NAME_MAX + 2];
	char target[NAME_MAX + 2];
	spell_with_type(from, source);
	if (exchange)
		spell_with_type(to, target);
	return or_errno(
		renameat2(from->parent, source, to->parent, exchange ? target : to->name, flags));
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
	r = rename_places(call, &from, &to, flags);
	if ((is_mounts_doing(r) || r == -EXDEV) && permit_through_host(call, &from) &&
	    permit_through_host(call, &to))
		r = rename_places(call, &from, &to, flags);
	return r;
}
