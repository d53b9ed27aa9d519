/*
 * The host's git enters every repository that an index names, and obeys its settings. So such a
 * tree has either no .git, or a file of our own making that leads to a vetted folder, whose working
 * tree it is. Each save that could change one of those facts checks them again.
 */
#include "sandbox/linux/broker/git_vet.h"

#include <stdio.h>
#include <string.h>

#include "base/path.h"
#include "sandbox/linux/broker/git_trees.h"
#include "sandbox/linux/kernel.h"

static const char too_many[] = "cannot check so many submodules and worktrees";

int git_open_parent(const char *path)
{
	AUTO_ARENA struct arena arena = { 0 };
	return open_direct(AT_FDCWD, path_parent(&arena, path), O_PATH | O_DIRECTORY, 0);
}

static int fill(int fd, const struct git_save *save, mode_t mode)
{
	for (size_t done = 0; done < save->content.length;) {
		ssize_t length = write(fd, save->content.data + done, save->content.length - done);
		if (length < 0)
			return -errno;
		done += (size_t)length;
	}
	/* Some file systems have no modes. Git compares the index's time with its entries'. */
	(void)fchmod(fd, (mode & 0664) | S_IRUSR | S_IWUSR);
	(void)futimens(fd, (struct timespec[]){ save->source.st_atim, save->source.st_mtim });
	return 0;
}

int git_install(const struct git_save *save)
{
	/* No command can open that name in a git folder. In a working tree, another one could. */
	char closed[32];
	(void)snprintf(closed, sizeof(closed), ".ultari-%d", getpid());
	const char *name = path_last_name(save->path);
	const char *temporary = save->entry.role == GIT_POINTER ? name : closed;
	AUTO_CLOSE int parent = git_open_parent(save->path);
	if (parent < 0)
		return parent;
	struct stat old;
	bool replaces = fstatat(parent, name, &old, AT_SYMLINK_NOFOLLOW) == 0;

	(void)unlinkat(parent, temporary, 0);
	AUTO_CLOSE int fd = open_direct(parent, temporary, O_WRONLY | O_CREAT | O_EXCL, S_IRUSR);
	int r = fd < 0 ? fd : fill(fd, save, replaces ? old.st_mode : save->source.st_mode);
	if (r == 0)
		r = or_errno(renameat(parent, temporary, parent, name));
	if (r < 0)
		(void)unlinkat(parent, temporary, 0);
	return r;
}

static bool may_write(const struct git_save *save, const char *path)
{
	struct path_decision decision = paths_decide(save->paths, PATH_WRITE, path);
	return decision.verdict == VERDICT_ALLOW && decision.rule->access == ACCESS_WRITE &&
	       decision.rule->kind != RULE_SYSTEM;
}

static const char *folder_being_saved(const struct git_save *save)
{
	return arena_strndup(save->arena, save->path, save->entry.folder_length);
}

static bool is_inner_folder(const struct git_save *save, const char *path)
{
	struct git_entry entry = git_entry_at(&save->paths->git, path);
	return entry.role == GIT_FOLDER && entry.kind != GIT_KIND_MAIN &&
	       entry.folder_length == strlen(path);
}

static bool serves(struct arena *arena, const struct git_config *config, const char *folder,
		   const char *tree)
{
	const char *value = git_config_get(config, "core", "worktree");
	const char *path = value ? git_follow(arena, folder, value) : tree;
	return path && strcmp(path, tree) == 0;
}

/* The command may hold the pointer open, or under a second name. */
static bool take_over_pointer(const struct git_save *save, const char *path, const char *text)
{
	struct git_save copy = { .path = path };
	if (!may_write(save, path))
		return true;
	buffer_add(&copy.content, text);
	bool done = lstat(path, &copy.source) == 0 && git_install(&copy) == 0;
	buffer_free(&copy.content);
	return done;
}

struct admission {
	const struct git_save *save;
	size_t visits;
};

static const char *admit_gitlink(struct admission *admission, const char *tree, int depth);

static const char *admit_index(struct admission *admission, const char *tree, const char *folder,
			       int depth)
{
	struct arena *arena = admission->save->arena;
	const struct git_index *index = git_index_of(folder);
	const char *why = index->flaw;
	string_list inner = { 0 };
	FOR_EACH(name, &index->gitlinks)
		LIST_PUSH(arena, &inner, path_join(arena, tree, *name));
	for (size_t i = 0; !why && i < inner.count; i++)
		why = admit_gitlink(admission, inner.items[i], depth + 1);
	return why;
}

static const char *admit_module(struct admission *admission, const char *tree, const char *text,
				int depth)
{
	struct arena *arena = admission->save->arena;
	const char *folder = git_pointer_target(arena, tree, text);
	if (folder && is_inner_folder(admission->save, folder)) {
		struct git_config config = git_read_config(arena, folder);
		if (!config.malformed && serves(arena, &config, folder, tree))
			return admit_index(admission, tree, folder, depth);
	}
	return arena_printf(arena,
			    "does not add the repository in %s, whose settings git would obey; "
			    "ignore it, or use `git submodule add URL` with a new folder",
			    tree);
}

static const char *admit_gitlink(struct admission *admission, const char *tree, int depth)
{
	struct arena *arena = admission->save->arena;
	if (depth > GIT_MAX_NESTING || ++admission->visits > GIT_MAX_VISITS)
		return too_many;
	const char *pointer = path_join(arena, tree, ".git");
	AUTO_CLOSE int fd = open_direct(AT_FDCWD, pointer, O_PATH, 0);
	if (fd == -ENOENT || fd == -ENOTDIR)
		return NULL;
	const char *text = git_read_text(arena, pointer);
	const char *why = admit_module(admission, tree, text, depth);
	if (!why && !take_over_pointer(admission->save, pointer, text))
		return arena_printf(arena, "cannot replace %s", pointer);
	return why;
}

/* The trees that use `folder`. One that comes to use it later is checked then. */
static bool find_users(const struct git_save *save, const char *folder, string_list *ret)
{
	git_tree_list trees;
	bool complete = git_trees_find(save->arena, save->paths, NULL, &trees);
	FOR_EACH(tree, &trees)
		if (tree->folder && git_is_same(save->paths, tree->folder, folder))
			LIST_PUSH(save->arena, ret, tree->path);
	return complete;
}

static const char *vet_index(const struct git_save *save)
{
	struct arena *arena = save->arena;
	const char *folder = folder_being_saved(save);
	struct git_index index =
		git_index_parse(arena, buffer_text(&save->content), save->content.length,
				git_hash_bytes(arena, folder));
	const char *why = index.flaw;
	string_list added = { 0 };
	const struct git_index *old = index.gitlinks.count ? git_index_of(folder) : NULL;
	FOR_EACH(name, &index.gitlinks)
		if (!git_index_has_gitlink(old, *name))
			LIST_PUSH(arena, &added, *name);

	string_list trees = { 0 };
	if (!why && added.count && !find_users(save, folder, &trees))
		return too_many;
	struct admission admission = { .save = save };
	FOR_EACH(tree, &trees)
		for (size_t i = 0; !why && i < added.count; i++)
			why = admit_gitlink(&admission, path_join(arena, *tree, added.items[i]), 0);
	git_index_forget(folder);
	return why;
}

static const char *vet_module_tree(const struct git_save *save, const struct git_config *old,
				   const struct git_config *new)
{
	static const char why[] = "saves core.worktree only as the submodule's own folder";
	struct arena *arena = save->arena;
	const char *folder = folder_being_saved(save);
	const char *before = git_config_get(old, "core", "worktree");
	const char *after = git_config_get(new, "core", "worktree");
	if (!after || (before && strcmp(before, after) == 0))
		return NULL;

	string_list trees = { 0 };
	const char *named = git_follow(arena, folder, after);
	if (!named || !may_write(save, named))
		return why;
	if (!find_users(save, folder, &trees))
		return too_many;
	FOR_EACH(tree, &trees)
		if (strcmp(*tree, named) != 0)
			return why;
	return NULL;
}

static const char *vet_config(struct git_save *save)
{
	struct arena *arena = save->arena;
	struct git_config old = git_read_config(arena, folder_being_saved(save));
	git_config_drop_guards(&save->content);
	struct git_config new =
		git_config_parse(arena, buffer_text(&save->content), save->content.length);
	if (old.malformed)
		return "does not replace settings that git cannot read";
	bool is_module = save->entry.kind == GIT_KIND_MODULE;
	const char *why = git_vet_config(arena, &old, &new, is_module, &save->content);
	return why || !is_module ? why : vet_module_tree(save, &old, &new);
}

/* The index of a worktree that was cut loose could no longer be checked against it. */
static bool serves_outside(const struct git_save *save, const char *folder)
{
	const char *text = git_read_text(save->arena, save->path);
	const char *pointer = text ? git_follow(save->arena, folder, text) : NULL;
	struct stat st;
	return pointer && !may_write(save, pointer) && lstat(pointer, &st) == 0;
}

/* From here on the file that it names is guarded, so that must be absent, or lead back here. */
static const char *vet_back_pointer(const struct git_save *save, const char *text)
{
	static const char why[] = "adds a worktree only in a new folder that the command may write";
	struct arena *arena = save->arena;
	const char *folder = folder_being_saved(save);
	if (serves_outside(save, folder))
		return "does not detach a worktree that the command may not write";
	if (!*text)
		return NULL;
	const char *pointer = git_follow(arena, folder, text);
	if (!pointer || strcmp(path_last_name(pointer), ".git") != 0 || !may_write(save, pointer))
		return why;

	const char *tree = path_parent(arena, pointer);
	AUTO_CLOSE int fd = open_direct(AT_FDCWD, pointer, O_PATH, 0);
	const char *forward = git_read_text(arena, pointer);
	const char *target = git_pointer_target(arena, tree, forward);
	if (fd != -ENOENT &&
	    !(target && strcmp(target, folder) == 0 && take_over_pointer(save, pointer, forward)))
		return why;
	return admit_index(&(struct admission){ .save = save }, tree, folder, 0);
}

static const char *vet_pointer(const struct git_save *save, const char *text)
{
	const char *path = path_parent(save->arena, save->path);
	const char *target = git_pointer_target(save->arena, path, text);
	git_tree_list trees;
	if (!git_trees_find(save->arena, save->paths, save->path, &trees))
		return too_many;
	FOR_EACH(tree, &trees) {
		if (!git_is_same(save->paths, tree->path, path))
			continue;
		if (tree->is_gitlink &&
		    admit_module(&(struct admission){ .save = save }, path, text, 0))
			return "lets a submodule's .git lead only to its folder in .git/modules";
		if (!tree->is_gitlink && !(target && strcmp(target, tree->folder) == 0))
			return "lets a worktree's .git lead only to its own git folder";
	}
	return NULL;
}

const char *git_vet(struct git_save *save)
{
	const char *text = buffer_text(&save->content);
	if (save->entry.role != GIT_INDEX && strlen(text) != save->content.length)
		return "does not save a NUL character here";
	struct git_config options;
	switch (save->entry.role) {
	case GIT_CONFIG:
		return vet_config(save);
	case GIT_INDEX:
		return vet_index(save);
	case GIT_HEAD:
		return git_vet_head(text);
	case GIT_TODO:
		return git_vet_todo(text);
	case GIT_PICK_OPTIONS:
		options = git_config_parse(save->arena, text, save->content.length);
		return git_vet_pick_options(&options);
	case GIT_STRATEGY:
		return git_vet_strategy(text);
	case GIT_APPLY_OPTIONS:
		return git_vet_apply_options(text);
	case GIT_COMMONDIR:
		return strcmp(text, GIT_COMMONDIR_TEXT) == 0 ? NULL : "saves only ../.. here";
	case GIT_BACK_POINTER:
		return vet_back_pointer(save, text);
	case GIT_POINTER:
		return vet_pointer(save, text);
	default:
		return "does not cover it";
	}
}
