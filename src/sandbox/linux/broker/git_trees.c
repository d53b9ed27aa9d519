#include "sandbox/linux/broker/git_trees.h"

#include <dirent.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

#include "base/file.h"
#include "base/path.h"
#include "policy/folding.h"
#include "sandbox/linux/broker/place.h"
#include "sandbox/linux/broker/turns.h"
#include "sandbox/linux/kernel.h"

/* What a git folder's file said when it last looked like `st`. Each new link asks for these. */
struct known {
	struct known *next;
	struct arena arena;
	struct stat st;
	union {
		struct git_index index;
		const char *tree;
	};
	char folder[];
};

struct knowledge {
	struct known *indexes, *worktrees;
};

/* The first is under the broker's lock, and the second under that of git_trees_visit(). */
static struct knowledge brokers, visitors;
static _Thread_local struct knowledge *knowledge = &brokers;

void git_trees_visit(bool begin)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	(begin ? pthread_mutex_lock : pthread_mutex_unlock)(&lock);
	knowledge = begin ? &visitors : &brokers;
}

const char *git_read_text(struct arena *arena, const char *path)
{
	AUTO_BUFFER struct buffer text = { 0 };
	AUTO_CLOSE int fd = open_direct(AT_FDCWD, path, O_PATH, 0);
	if (fd < 0 || file_read(AT_FDCWD, fd_link(fd).path, GIT_TEXT_MAX_BYTES, &text) < 0 ||
	    strlen(buffer_text(&text)) != text.length)
		return NULL;
	return arena_strdup(arena, buffer_text(&text));
}

struct git_config git_read_config(struct arena *arena, const char *folder)
{
	AUTO_BUFFER struct buffer text = { 0 };
	int r = file_read(AT_FDCWD, path_join(arena, folder, "config"), GIT_TEXT_MAX_BYTES, &text);
	struct git_config config = git_config_parse(arena, buffer_text(&text), text.length);
	config.malformed |= r < 0 && r != -ENOENT;
	return config;
}

size_t git_hash_bytes(struct arena *arena, const char *folder)
{
	const char *text = git_read_text(arena, path_join(arena, folder, "commondir"));
	const char *common = text ? git_follow(arena, folder, text) : NULL;
	struct git_config config = git_read_config(arena, common ? common : folder);
	const char *format = git_config_get(&config, "extensions", "objectformat");
	return format && strcmp(format, "sha256") == 0 ? 32 : 20;
}

static struct git_index read_index(struct arena *arena, const char *folder, const char *name)
{
	AUTO_BUFFER struct buffer data = { 0 };
	(void)file_read(AT_FDCWD, path_join(arena, folder, name), GIT_INDEX_MAX_BYTES, &data);
	AUTO_ARENA struct arena scratch = { 0 };
	return git_index_parse(arena, buffer_text(&data), data.length,
			       git_hash_bytes(&scratch, folder));
}

static struct known *slot_for(struct known **list, const char *folder)
{
	for (struct known *known = *list; known; known = known->next)
		if (strcmp(known->folder, folder) == 0)
			return known;
	struct known *known = must_realloc(NULL, 1, sizeof(*known) + strlen(folder) + 1);
	*known = (struct known){ .next = *list };
	stpcpy(known->folder, folder);
	return *list = known;
}

/* If the file has changed, empties the slot for what it says now. */
static bool is_current(struct known *known, const struct stat *st)
{
	if (st->st_ino == known->st.st_ino && st->st_size == known->st.st_size &&
	    st->st_ctim.tv_sec == known->st.st_ctim.tv_sec &&
	    st->st_ctim.tv_nsec == known->st.st_ctim.tv_nsec)
		return true;
	arena_free(&known->arena);
	known->st = *st;
	return false;
}

const struct git_index *git_index_of(const char *folder)
{
	static const struct git_index empty;
	AUTO_ARENA struct arena scratch = { 0 };
	struct stat st;
	if (stat(path_join(&scratch, folder, "index"), &st) < 0)
		return &empty;
	struct known *known = slot_for(&knowledge->indexes, folder);
	if (is_current(known, &st))
		return &known->index;

	known->index = read_index(&known->arena, folder, "index");
	if (known->index.shared) {
		struct git_index shared = read_index(&known->arena, folder, known->index.shared);
		git_index_add_gitlinks(&known->arena, &known->index, &shared);
	}
	return &known->index;
}

void git_index_forget(const char *folder)
{
	slot_for(&knowledge->indexes, folder)->st = (struct stat){ 0 };
}

const char *git_pointer_target(struct arena *arena, const char *tree, const char *text)
{
	static const char prefix[] = "gitdir: ";
	if (!text || strncmp(text, prefix, strlen(prefix)) != 0)
		return NULL;
	return git_follow(arena, tree, text + strlen(prefix));
}

bool git_is_within(const struct path_policy *paths, const char *path, const char *base)
{
	if (!paths->folded)
		return path_is_within(path, base);
	AUTO_ARENA struct arena arena = { 0 };
	return path_is_within(folding_fold(&arena, path), folding_fold(&arena, base));
}

bool git_is_same(const struct path_policy *paths, const char *a, const char *b)
{
	return git_is_within(paths, a, b) && git_is_within(paths, b, a);
}

struct search {
	struct arena *arena;
	const struct path_policy *paths;
	const char *near;
	git_tree_list found;
};

static bool is_near(const struct search *search, const char *tree)
{
	return !search->near || git_is_within(search->paths, search->near, tree) ||
	       git_is_within(search->paths, tree, search->near);
}

static const char *folder_of(struct arena *arena, const char *tree)
{
	const char *path = path_join(arena, tree, ".git");
	struct stat st;
	if (lstat(path, &st) == 0 && S_ISDIR(st.st_mode))
		return path;
	return git_pointer_target(arena, tree, git_read_text(arena, path));
}

static bool visit(struct search *search, struct git_tree tree, int depth)
{
	if (depth > GIT_MAX_NESTING || search->found.count == GIT_MAX_VISITS)
		return false;
	LIST_PUSH(search->arena, &search->found, tree);
	if (!tree.folder)
		return true;
	/* Copied, because a deeper visit may read the same index afresh. */
	string_list inner = { 0 };
	const struct git_index *index = git_index_of(tree.folder);
	bool exact = search->near && !search->paths->folded;
	const char *rest = exact ? path_after(search->near, tree.path) : NULL;
	FOR_EACH(name, &index->gitlinks)
		if (!rest || !*rest || path_is_within(rest, *name) || path_is_within(*name, rest))
			LIST_PUSH(search->arena, &inner,
				  path_join(search->arena, tree.path, *name));
	FOR_EACH(path, &inner)
		if (is_near(search, *path) &&
		    !visit(search,
			   (struct git_tree){ *path, folder_of(search->arena, *path), true },
			   depth + 1))
			return false;
	return true;
}

/* The working tree that a linked worktree's git folder names, or NULL. */
static const char *worktree_of(struct arena *arena, const char *folder)
{
	enum { SETTLED_SECONDS = 2 }; /* until then, a further change may keep the file's time */
	const char *path = path_join(arena, folder, "gitdir");
	struct stat st;
	if (lstat(path, &st) < 0)
		return NULL;
	struct known *known = slot_for(&knowledge->worktrees, folder);
	if (!is_current(known, &st)) {
		bool settled = time(NULL) - st.st_ctime > SETTLED_SECONDS;
		const char *text = git_read_text(arena, path);
		const char *pointer = text ? git_follow(arena, folder, text) : NULL;
		known->tree =
			pointer ? arena_strdup(&known->arena, path_parent(arena, pointer)) : NULL;
		if (!settled || !text)
			known->st = (struct stat){ 0 };
	}
	return known->tree ? arena_strdup(arena, known->tree) : NULL;
}

static bool visit_worktrees(struct search *search, const char *common)
{
	struct arena *arena = search->arena;
	const char *parent = path_join(arena, common, "worktrees");
	DIR *listing = opendir(parent);
	if (!listing)
		return errno == ENOENT || errno == ENOTDIR || errno == EACCES;
	bool complete = true;
	for (const struct dirent *entry; complete && (entry = readdir(listing));) {
		const char *folder = path_join(arena, parent, entry->d_name);
		const char *tree = worktree_of(arena, folder);
		if (tree && is_near(search, tree))
			complete = visit(search, (struct git_tree){ tree, folder, false }, 0);
	}
	closedir(listing);
	return complete;
}

bool git_trees_find(struct arena *arena, const struct path_policy *paths, const char *near,
		    git_tree_list *ret)
{
	struct search search = { .arena = arena, .paths = paths, .near = near };
	bool complete = !paths->git.folders.count || knowledge == &visitors ||
			turn_take(TURN_ON_GIT, TURN_SHARED, TURN_ON_GIT_PATIENCE_MS);
	FOR_EACH(root, &paths->git.folders) {
		/* Whoever may write the whole folder needs no detour. */
		if (paths_access(paths, root->path) == ACCESS_WRITE)
			continue;
		if (complete && root->tree && is_near(&search, root->tree))
			complete = visit(&search,
					 (struct git_tree){ root->tree, root->path, false }, 0);
		if (complete && root->kind != GIT_KIND_LINKED)
			complete = visit_worktrees(&search, root->path);
	}
	*ret = search.found;
	return complete;
}
