#include "sandbox/windows/win32/books.h"

#include <string.h>

#include "base/file.h"
#include "base/private_file.h"
#include "config/config.h"
#include "sandbox/windows/win32/acl.h"

static int make_folder(void *context, const char *path, struct error *err)
{
	(void)context;
	AUTO_ARENA struct arena arena = { 0 };
	const wchar_t *wide = win32_path(&arena, path);
	if (wide && (CreateDirectoryW(wide, NULL) || GetLastError() == ERROR_ALREADY_EXISTS))
		return 0;
	return os_fail(err, "cannot make the folder %s", path);
}

static bool remove_folder(void *context, const char *path, bool whole)
{
	(void)context;
	AUTO_ARENA struct arena arena = { 0 };
	const wchar_t *wide = win32_path(&arena, path);
	if (whole || !wide)
		return win32_remove_tree(path) == 0;
	/* A link that took its place is not ours. */
	DWORD attributes = GetFileAttributesW(wide);
	if (attributes == INVALID_FILE_ATTRIBUTES)
		return win32_errno() == -ENOENT;
	return !(attributes & FILE_ATTRIBUTE_REPARSE_POINT) && RemoveDirectoryW(wide);
}

static const char *file_in(const struct books *books, const char *name)
{
	return path_join(books->ledger.arena, books->folder, name);
}

static int save(void *context, const journal_entry_list *entries, struct error *err)
{
	AUTO_BUFFER struct buffer text = { 0 };
	const char *path = file_in(context, "marks.json");
	journal_format(entries, &text);
	int r = text.length > JOURNAL_MAX_BYTES ? -EFBIG
						: private_file_replace(path, buffer_text(&text));
	return r < 0 ? error_set(err, r, "cannot write %s", path) : 0;
}

static const char *run_file(const struct books *books, const char *run)
{
	return file_in(books, arena_printf(books->ledger.arena, "run-%s", run));
}

/* The file outlives its run only after a power cut, and can then be removed. */
static bool is_running(void *context, const char *run)
{
	const struct books *books = context;
	if (run[strspn(run, "0123456789abcdef")])
		return false;
	const wchar_t *wide = win32_path(books->ledger.arena, run_file(books, run));
	return wide && !DeleteFileW(wide) && win32_errno() != -ENOENT;
}

int books_announce(const struct books *books, const char *run, HANDLE *ret, struct error *err)
{
	struct win32_opening how = { GENERIC_WRITE, CREATE_NEW, FILE_FLAG_DELETE_ON_CLOSE,
				     FILE_SHARE_DELETE, true };
	int r = win32_open(run_file(books, run), how, ret);
	return r < 0 ? error_set(err, r, "cannot write in %s", books->folder) : 0;
}

static const char *new_capability(void *context, struct arena *arena)
{
	(void)context;
	return os_new_capability(arena);
}

int books_find_folder(struct arena *arena, const char **ret, struct error *err)
{
	const char *state = config_state_folder(environ, arena);
	if (!state)
		return error_fail(err, "there is no folder for ultari's state; set LOCALAPPDATA");
	*ret = path_join(arena, state, "windows");
	return 0;
}

static int take_lock(struct books *books, struct error *err)
{
	struct win32_opening how = { GENERIC_READ | GENERIC_WRITE, OPEN_ALWAYS,
				     .unshared = FILE_SHARE_DELETE, .owner_only = true };
	int r = private_folder_make(books->folder);
	if (r == 0)
		r = win32_open(file_in(books, "lock"), how, &books->lock);
	if (r == 0 &&
	    !LockFileEx(books->lock, LOCKFILE_EXCLUSIVE_LOCK, 0, 1, 0, &(OVERLAPPED){ 0 }))
		r = win32_errno();
	return r < 0 ? error_set(err, r, "cannot lock %s", books->folder) : 0;
}

int books_open(struct books *books, struct arena *arena, const char *group_sid, struct error *err)
{
	books->disk = (struct disk){ acl_look,       acl_add,       acl_take, acl_needs_no_sharing,
				     make_folder,    remove_folder, save,     is_running,
				     new_capability, books };
	books->ledger =
		(struct ledger){ &books->disk, arena, { 0 }, os_user_sid(arena), group_sid };
	if (!books->ledger.user_sid)
		return os_fail(err, "cannot tell whose process this is");
	int r = books_find_folder(arena, &books->folder, err);
	if (r < 0 || (r = take_lock(books, err)) < 0)
		return r;

	AUTO_BUFFER struct buffer text = { 0 };
	const char *path = file_in(books, "marks.json");
	r = file_read(AT_FDCWD, path, JOURNAL_MAX_BYTES, &text);
	if (r < 0 && r != -ENOENT)
		return error_set(err, r, "cannot read %s", path);
	r = journal_parse(arena, buffer_text(&text), text.length, &books->ledger.entries, err);
	return r < 0 ? error_prefix(err, r, "%s", path) : 0;
}

void books_close(struct books *books)
{
	if (books->lock)
		UnlockFileEx(books->lock, 0, 1, 0, &(OVERLAPPED){ 0 });
	win32_close(&books->lock);
}
