#include "agents/search.h"

#include <errno.h>
#include <string.h>

#include "agents/agents.h"
#include "agents/system.h"
#include "base/path.h"
#include "base/realpath.h"

struct walk {
	const struct path_policy *paths;
	struct arena *arena;
	string_list roots; /* the folder, and those outside it that links lead to */
	size_t names;
	const char *hidden;
	struct error *err;
};

static int judge(struct walk *walk, const char *path)
{
	/* Below /proc lie the agent's own variables, which a sandbox would not show. */
	if (paths_decide(walk->paths, PATH_READ, path).verdict == VERDICT_ALLOW &&
	    !path_is_within(path, "/proc"))
		return 0;
	walk->hidden = arena_strdup(walk->arena, path);
	return 1;
}

static bool is_known(const struct walk *walk, const char *path)
{
	FOR_EACH(root, &walk->roots)
		if (path_is_within(path, *root))
			return true;
	return false;
}

static int follow_link(struct walk *walk, const char *folder, const char *name)
{
	AUTO_ARENA struct arena scratch = { 0 };
	struct resolver resolver = { .arena = &scratch };
	struct resolved target = resolve_for_agent(&resolver, folder, name);
	/* Each comparison with a root counts as a name, so that the limit bounds the time. */
	walk->names += walk->roots.count / 16;
	if (target.presence != PRESENT || is_known(walk, target.path))
		return 0;
	LIST_PUSH(walk->arena, &walk->roots, arena_strdup(walk->arena, target.path));
	return judge(walk, target.path);
}

static int visit(struct walk *walk, const char *folder)
{
	AUTO_ARENA struct arena scratch = { 0 };
	folder_entry_list entries = { 0 };
	int r = system_list_folder(folder, &scratch, &entries);
	if (r == -ENOTDIR || r == -ENOENT || r == -EACCES)
		return 0;
	if (r < 0)
		return error_set(walk->err, r, "cannot list %s", folder);
	walk->names += entries.count;
	bool has_holes = paths_hole_below(walk->paths, folder, ACCESS_READ) ||
			 walk->paths->folded || strcmp(folder, "/") == 0;
	for (size_t i = 0; r == 0 && i < entries.count; i++) {
		const struct folder_entry *entry = &entries.items[i];
		if (walk->names > SEARCH_MAX_NAMES)
			return error_fail(walk->err, "it has more than %d names to check",
					  SEARCH_MAX_NAMES);
		const char *path = path_join(&scratch, folder, entry->name);
		r = has_holes ? judge(walk, path) : 0;
		if (r == 0 && entry->kind == ENTRY_FOLDER)
			r = visit(walk, path);
		else if (r == 0 && entry->kind == ENTRY_LINK)
			r = follow_link(walk, folder, entry->name);
	}
	return r;
}

int search_find_hidden(const struct policy *policy, const char *folder, struct arena *arena,
		       const char **ret, struct error *err)
{
	if (!policy->sandboxed)
		return 0;
	struct walk walk = { .paths = &policy->paths, .arena = arena, .err = err };
	LIST_PUSH(arena, &walk.roots, folder);
	int r = 0;
	for (size_t i = 0; r == 0 && i < walk.roots.count; i++)
		r = visit(&walk, walk.roots.items[i]);
	*ret = walk.hidden;
	return r;
}
