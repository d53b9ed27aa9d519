#include "config/git.h"

#include <fcntl.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "config/limits.h"

/* Follows a file in `folder` that holds `prefix` and a path. */
static bool follow_pointer(struct loader *loader, const char *folder, const char *name,
			   const char *prefix, struct resolved *ret)
{
	AUTO_BUFFER struct buffer text = { 0 };
	const char *path = path_join(loader->arena, folder, name);
	if (file_read(AT_FDCWD, path, GIT_FILE_MAX_BYTES, &text) < 0 ||
	    !text_starts_with(buffer_text(&text), prefix))
		return false;
	const char *target = buffer_text(&text) + strlen(prefix);
	target += strspn(target, " ");
	size_t length = strlen(target);
	while (length && strchr("\r\n", target[length - 1]))
		length--;
	if (!length || length > CONFIG_MAX_PATH)
		return false;
	*ret = resolve(&loader->resolver, folder, arena_strndup(loader->arena, target, length));
	return true;
}

bool git_find_folders(struct loader *loader, const char *tree, struct git_folders *ret)
{
	ret->own = resolve(&loader->resolver, tree, ".git");
	if (ret->own.presence != PRESENT)
		return false;
	bool is_file = resolve(&loader->resolver, ret->own.path, "config").presence == IMPOSSIBLE;
	if (is_file && !follow_pointer(loader, tree, ".git", "gitdir:", &ret->own))
		return false;
	if (!follow_pointer(loader, ret->own.path, "commondir", "", &ret->common))
		ret->common = ret->own;
	return true;
}

/* Anyone can write a pointer. Only the repository can point back from inside itself. */
bool git_points_back(struct loader *loader, const char *tree, const struct git_folders *git)
{
	struct resolved back;
	return path_is_below(git->own.path, git->common.path) &&
	       follow_pointer(loader, git->own.path, "gitdir", "", &back) &&
	       strcmp(back.path, path_join(loader->arena, tree, ".git")) == 0;
}

const char *git_main_checkout(struct loader *loader, const char *tree)
{
	struct git_folders folders;
	if (!git_find_folders(loader, tree, &folders) ||
	    strcmp(path_last_name(folders.common.path), ".git") != 0 ||
	    !git_points_back(loader, tree, &folders))
		return NULL;
	return path_parent(loader->arena, folders.common.path);
}

int git_config_read(struct loader *loader, const char *path, git_setting_list *ret)
{
	AUTO_BUFFER struct buffer text = { 0 };
	int r = file_read(AT_FDCWD, path, GIT_FILE_MAX_BYTES, &text);
	if (r == -EFBIG)
		return error_fail(loader->err,
				  "%s is larger than %d MiB, so what git would run is unknown; "
				  "shorten it",
				  path, GIT_FILE_MAX_BYTES >> 20);
	*ret = git_config_parse(loader->arena, buffer_text(&text), r < 0 ? 0 : text.length)
		       .settings;
	return 0;
}
