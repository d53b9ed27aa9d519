/* Here the label is a file, and no seed is a link. */
#include <errno.h>
#include <string.h>

#include "base/file.h"
#include "base/path.h"
#include "base/private_file.h"
#include "base/windows/win32.h"
#include "store/cache_parts.h"

const char *cache_read_label(struct arena *arena, const char *label)
{
	AUTO_BUFFER struct buffer text = { 0 };
	if (file_read(AT_FDCWD, label, sizeof(LABEL_PREFIX) + PATH_MAX, &text) < 0)
		return NULL;
	return arena_strdup(arena, buffer_text(&text));
}

int cache_prepare(const struct cache_policy *cache, const char *workspace)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_WIN32_CLOSE HANDLE folder = NULL;
	int r = private_folder_make(cache->folder);
	if (r == 0)
		r = win32_open_real_folder(cache->folder, &folder);
	if (r < 0)
		return r;
	/* A folder's name is a weak hash, so a second workspace could be given a name to match it.
	 */
	const char *label = cache_label_path(&arena, cache->folder);
	const char *ours = arena_printf(&arena, LABEL_PREFIX "%s", workspace);
	const char *found = cache_read_label(&arena, label);
	if (!found)
		return private_file_replace(label, ours);
	return strcmp(found, ours) == 0 ? 0 : -EEXIST;
}

uint64_t cache_measure(const char *folder)
{
	AUTO_ARENA struct arena arena = { 0 };
	uint64_t bytes = 0;
	win32_entry_list entries = win32_list(&arena, folder);
	FOR_EACH(entry, &entries) {
		DWORD kind = entry->dwFileAttributes &
			     (FILE_ATTRIBUTE_DIRECTORY | FILE_ATTRIBUTE_REPARSE_POINT);
		if (kind == FILE_ATTRIBUTE_DIRECTORY && strlen(folder) < PATH_MAX)
			bytes += cache_measure(
				path_join(&arena, folder, win32_text(&arena, entry->cFileName)));
		bytes += (uint64_t)entry->nFileSizeHigh << 32 | entry->nFileSizeLow;
	}
	return bytes;
}

int cache_remove(const char *folder, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	int r = win32_remove_tree(folder);
	if (r < 0)
		return error_set(err, r, "cannot clear %s (is a command still using it?)", folder);
	win32_remove_file(cache_label_path(&arena, folder));
	return 0;
}
