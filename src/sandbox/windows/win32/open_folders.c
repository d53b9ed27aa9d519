#include "sandbox/windows/win32/open_folders.h"

#include "base/realpath.h"
#include "base/text.h"
#include "sandbox/windows/win32/acl.h"
#include "sandbox/windows/win32/launch.h"

struct search {
	const struct policy *policy;
	struct arena *arena;
	string_list found, listed;
	const char *unguardable;
};

static bool lies_within(const string_list *folders, const char *path)
{
	FOR_EACH(folder, folders)
		if (path_is_within(path, *folder))
			return true;
	return false;
}

static void examine(struct search *search, const char *folder)
{
	/* A guard is inherited ahead of what it guards against, but behind a folder's own ACEs. */
	bool inherited_too = !lies_within(&search->found, folder);
	if (!acl_lets_everyone_write(folder, inherited_too))
		return;
	LIST_PUSH(search->arena, &search->found, folder);
	if (paths_access(&search->policy->paths, folder) != ACCESS_WRITE &&
	    (layout_is_too_wide(search->policy, folder) || !acl_can_change(folder)))
		search->unguardable = folder;
}

static void examine_from_the_top(struct search *search, const char *folder)
{
	if (!folder[1] || path_is_within(folder, WINDOWS_SHARES))
		return;
	examine_from_the_top(search, path_parent(search->arena, folder));
	examine(search, folder);
}

static void examine_with_children(struct search *search, const char *place)
{
	struct resolver resolver = { .arena = search->arena };
	if (!place || path_is_within(place, WINDOWS_SHARES))
		return;
	const char *folder = resolve(&resolver, "/", place).path;
	if (text_is_listed(folder, &search->listed))
		return;
	LIST_PUSH(search->arena, &search->listed, folder);
	if (path_is_within(folder, WINDOWS_SHARES))
		return;
	examine(search, folder);

	AUTO_ARENA struct arena scratch = { 0 };
	win32_entry_list entries = win32_list(&scratch, folder);
	size_t children = 0;
	FOR_EACH(entry, &entries)
		if (entry->dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY &&
		    children++ < OPEN_FOLDERS_MAX_CHILDREN)
			examine(search, path_join(search->arena, folder,
						  win32_text(&scratch, entry->cFileName)));
}

int open_folders_find(const struct policy *policy, const char *temp, struct arena *arena,
		      string_list *ret, struct error *err)
{
	struct search search = { .policy = policy, .arena = arena };
	const char *windows = path_from_absolute(arena, os_windows_folder(arena));
	examine_from_the_top(&search, policy->cwd);
	if (paths_access(&policy->paths, policy->cwd) != ACCESS_WRITE)
		examine_with_children(&search, policy->cwd);
	examine_with_children(&search, windows ? path_parent(arena, windows) : NULL);
	examine_with_children(&search, windows);
	examine_with_children(&search, policy->home);
	examine_with_children(&search, temp);
	static const char *const variables[] = { "PUBLIC", "PATH" };
	for (size_t i = 0; i < COUNT_OF(variables); i++) {
		string_list places = launch_search_path(arena, getenv(variables[i]));
		FOR_EACH(place, &places)
			examine_with_children(&search, *place);
	}
	*ret = search.found;
	if (!search.unguardable)
		return 0;
	return error_fail(err,
			  "Everyone may write %s, so a command could, and ultari cannot guard it; "
			  "have an administrator give that right to Users instead, with `icacls "
			  "FOLDER /grant *S-1-5-32-545:(OI)(CI)M /remove:g *S-1-1-0`",
			  path_shown(arena, search.unguardable));
}
