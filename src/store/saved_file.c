#include "store/saved_file.h"

#include <fcntl.h>
#include <string.h>

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "store/parts.h"
#include "store/record.h"
#include "store/session.h"

const char *saved_file_of_project(const struct store *store, const char *project,
				  struct arena *arena)
{
	return arena_printf(arena, "%s.jsonl",
			    store_hashed_path(store, "projects", project, arena));
}

const char *saved_file_of_session(const struct store *store, const char *session,
				  struct arena *arena)
{
	return path_join(arena, session_folder(store, session, arena), SESSION_APPROVALS);
}

int saved_files_of_projects(struct store *store, struct arena *arena, string_list *ret,
			    struct error *err)
{
	const char *folder = path_join(arena, store->root, "projects");
	string_list names;
	int r = disk_list(folder, arena, &names);
	if (r < 0)
		return error_set(err, r, "cannot read %s", folder);
	FOR_EACH(name, &names)
		if (texts_are_equal(strchr(*name, '.'), ".jsonl"))
			LIST_PUSH(arena, ret, path_join(arena, folder, *name));
	return 0;
}

static int read_whole(struct store *store, const char *path, struct buffer *text, struct error *err)
{
	int r = file_read(AT_FDCWD, path, RECORD_MAX_FILE, text);
	if (r == 0 && text->length && text->data[text->length - 1] != '\n') {
		/* Someone may be in the middle of that line. */
		AUTO_UNLOCK struct store *locked = NULL;
		store_lock(store, &locked, err);
		buffer_free(text);
		r = file_read(AT_FDCWD, path, RECORD_MAX_FILE, text);
	}
	return r < 0 && r != -ENOENT ? error_set(err, r, "cannot read %s", path) : 0;
}

int saved_file_read(struct store *store, const char *path, struct arena *arena,
		    saved_line_list *ret, struct error *err)
{
	AUTO_BUFFER struct buffer text = { 0 };
	int r = read_whole(store, path, &text, err);
	for (size_t at = 0; r == 0 && at < text.length;) {
		const char *start = text.data + at, *end = memchr(start, '\n', text.length - at);
		struct saved_line line = { .length =
						   end ? (size_t)(end - start) : text.length - at };
		line.text = arena_strndup(arena, start, line.length);
		json_auto_t *record = NULL;
		struct error why;
		if (!record_line_is_blank(line.text, line.length) &&
		    (record_parse(line.text, line.length, &record, &why) < 0 ||
		     saved_from_json(record, arena, &line.saved, &why) < 0))
			store_note_damage(store, path, ret->count + 1, why.message);
		LIST_PUSH(arena, ret, line);
		at += line.length + 1;
	}
	return r;
}

/* A new file is only as lasting as the names that lead to it, and as its session. */
static int sync_way_to(const struct store *store, const char *path, bool of_session)
{
	AUTO_ARENA struct arena arena = { 0 };
	const char *folder = path_parent(&arena, path);
	int r = of_session ? disk_sync_path(path_join(&arena, folder, SESSION_RECORD)) : 0;
	for (; r == 0 && strlen(folder) >= strlen(store->root);
	     folder = path_parent(&arena, folder))
		r = disk_sync_path(folder);
	return r;
}

int saved_file_append(const struct store *store, const char *path, bool of_session,
		      const struct buffer *records, struct error *err)
{
	AUTO_DISK_UNLOCK disk_file file = DISK_NONE;
	int r = disk_lock(path, STORE_LOCK_LOOK_MS, &file);
	int64_t size = r < 0 ? r : disk_size(file);
	if (size < 0 || (size_t)size + records->length >= RECORD_MAX_FILE)
		r = size < 0 ? (int)size : -EFBIG;
	if (r == 0)
		r = store_append_lines(file, size, records, true);
	if (r == 0 && size == 0 && (r = sync_way_to(store, path, of_session)) < 0)
		disk_truncate(file, 0);
	return r < 0 ? error_set(err, r, "cannot save the approval in %s", path) : 0;
}
