/*
 * Each file is held open, so that nothing else can change it. Drafting makes the folders and writes
 * each new file under a temporary name. Installing sets the old files aside and renames the new
 * ones into place. Old files go only as they are closed; until then every step can be taken back.
 */
#include "exec/changes.h"

#include <inttypes.h>

#include "base/cleanup.h"
#include "base/path.h"
#include "base/windows/win32.h"

/* After windows.h, which it needs. */
#include <bcrypt.h>

enum {
	BUSY_PATIENCE_MS = 2000,
	BUSY_PAUSE_MS = 20,
	KEPT_ATTRIBUTES = FILE_ATTRIBUTE_HIDDEN | FILE_ATTRIBUTE_SYSTEM | FILE_ATTRIBUTE_READONLY,
};

struct change_state {
	HANDLE folder; /* NULL while it is absent */
	const char *name;
	HANDLE old, draft; /* or NULL */
	DWORD attributes;
	PSECURITY_DESCRIPTOR permissions;
	struct span content; /* if it was read, as it always is to be changed in place */
	bool is_aside, is_overwritten;
};

struct changes {
	struct arena *arena;
	change_list list;
	size_t bytes_read;
	int patience_ms;
	string_list made; /* folders, parents first */
};

/* Only these two privileges pass by the permissions of a file. */
int changes_begin(struct arena *arena, bool confined, struct changes **ret)
{
	*ret = arena_alloc(arena, sizeof(**ret));
	**ret = (struct changes){ .arena = arena, .patience_ms = BUSY_PATIENCE_MS };
	AUTO_WIN32_CLOSE HANDLE token = NULL;
	if (confined && (!OpenProcessToken(GetCurrentProcess(), TOKEN_ADJUST_PRIVILEGES, &token)))
		return win32_errno();
	static const char *const names[] = { "SeBackupPrivilege", "SeRestorePrivilege" };
	for (size_t i = 0; confined && i < COUNT_OF(names); i++) {
		TOKEN_PRIVILEGES off = { .PrivilegeCount = 1 };
		if (!LookupPrivilegeValueA(NULL, names[i], &off.Privileges[0].Luid) ||
		    !AdjustTokenPrivileges(token, FALSE, &off, 0, NULL, NULL))
			return win32_errno();
	}
	return 0;
}

static void close_all(const struct changes *changes)
{
	FOR_EACH(change, &changes->list) {
		win32_close(&(*change)->state->draft);
		win32_close(&(*change)->state->old);
		win32_close(&(*change)->state->folder);
	}
}

void changes_end(struct changes **changes)
{
	if (*changes)
		close_all(*changes);
}

static int read_content(struct changes *changes, struct change_state *state)
{
	AUTO_BUFFER struct buffer text = { 0 };
	int r = win32_read_all(state->old, PATCH_MAX_FILE_BYTES, &text);
	changes->bytes_read += text.length;
	if (r < 0 || changes->bytes_read > PATCH_MAX_READ_BYTES)
		return r < 0 ? r : -EFBIG;
	state->content =
		(struct span){ arena_strndup(changes->arena, buffer_text(&text), text.length),
			       text.length };
	return 0;
}

static int read_permissions(struct arena *arena, struct change_state *state)
{
	DWORD size = 0;
	GetKernelObjectSecurity(state->old, DACL_SECURITY_INFORMATION, NULL, 0, &size);
	/* FAT keeps none. */
	if (!size)
		return GetLastError() == ERROR_NOT_SUPPORTED ? 0 : win32_errno();
	state->permissions = arena_alloc(arena, size);
	return GetKernelObjectSecurity(state->old, DACL_SECURITY_INFORMATION, state->permissions,
				       size, &size)
		       ? 0
		       : win32_errno();
}

/* Opening it for writing is the test of its permissions, which a rename would pass by. */
static int open_old(struct changes *changes, const struct change *change, bool reads)
{
	struct change_state *state = change->state;
	bool writes = change->kind == CHANGE_WRITE;
	bool moves = change->kind == CHANGE_REMOVE || (writes && !change->in_place);
	struct win32_entry_opening how = {
		.access = (reads || writes ? GENERIC_READ : 0) | (writes ? GENERIC_WRITE : 0) |
			  (moves ? DELETE : 0),
		.disposition = WIN32_OPEN,
	};
	int r;
	while ((r = win32_open_in(state->folder, state->name, how, &state->old)) == -EBUSY &&
	       changes->patience_ms > 0) {
		Sleep(BUSY_PAUSE_MS);
		changes->patience_ms -= BUSY_PAUSE_MS;
	}
	return r;
}

int change_open(struct changes *changes, struct change *change, struct span *ret_old)
{
	struct change_state *state = change->state = arena_alloc(changes->arena, sizeof(*state));
	state->name = path_last_name(change->path);
	LIST_PUSH(changes->arena, &changes->list, change);
	int r = win32_open_real_folder(path_parent(changes->arena, change->path), &state->folder);
	if (r == 0)
		r = open_old(changes, change, ret_old != NULL);
	if (r < 0)
		return r == -ENOENT && change->kind == CHANGE_WRITE && !ret_old ? 0 : r;
	/* A short name need not look like one, and the policy has judged only the text. */
	if (!win32_has_path(state->old, change->path))
		return CHANGE_OVERTAKEN;
	if (change->kind == CHANGE_REMOVE && !ret_old)
		return 0;

	BY_HANDLE_FILE_INFORMATION about;
	if (win32_is_link(state->old) || !GetFileInformationByHandle(state->old, &about))
		return CHANGE_NOT_PLAIN;
	/* Another name of the file may be a protected one, so it is never written through. */
	if (change->kind == CHANGE_WRITE && change->in_place && about.nNumberOfLinks != 1)
		return CHANGE_LINKED;
	state->attributes = about.dwFileAttributes & KEPT_ATTRIBUTES;
	r = read_permissions(changes->arena, state);
	if (r == 0 && (ret_old || change->in_place))
		r = read_content(changes, state);
	if (ret_old)
		*ret_old = state->content;
	return r;
}

static const char *temporary_name(struct arena *arena)
{
	uint64_t number = 0;
	BCryptGenRandom(NULL, (UCHAR *)&number, sizeof(number), BCRYPT_USE_SYSTEM_PREFERRED_RNG);
	return arena_printf(arena, CHANGE_TEMPORARY_PREFIX "%016" PRIx64, number);
}

static int make_folder(struct changes *changes, const char *path, size_t allowed, HANDLE *ret)
{
	int r = win32_open_real_folder(path, ret);
	if (r != -ENOENT || !allowed)
		return r;
	AUTO_WIN32_CLOSE HANDLE parent = NULL;
	r = make_folder(changes, path_parent(changes->arena, path), allowed - 1, &parent);
	struct win32_entry_opening how = { .access = FILE_TRAVERSE,
					   .disposition = WIN32_CREATE,
					   .folder = true };
	if (r == 0)
		r = win32_open_in(parent, path_last_name(path), how, ret);
	if (r == 0)
		LIST_PUSH(changes->arena, &changes->made, path);
	return r;
}

static int overwrite(HANDLE file, const span_list *content)
{
	AUTO_BUFFER struct buffer whole = { 0 };
	FOR_EACH(piece, content)
		buffer_add_bytes(&whole, piece->data, piece->length);
	if (!SetFilePointerEx(file, (LARGE_INTEGER){ 0 }, NULL, FILE_BEGIN))
		return win32_errno();
	int r = win32_write_all(file, whole.data, whole.length);
	return r < 0 || SetEndOfFile(file) ? r : win32_errno();
}

static int write_new_file(const struct change *change, const char *name)
{
	struct change_state *state = change->state;
	const struct change_state *model = change->moved_from ? change->moved_from->state : state;
	struct win32_entry_opening how = {
		.access = GENERIC_WRITE | DELETE,
		.disposition = WIN32_CREATE,
		.attributes = model->attributes,
		.security = model->permissions,
	};
	int r = win32_open_in(state->folder, name, how, &state->draft);
	if (r == 0)
		r = overwrite(state->draft, &change->content);
	return r < 0 || !model->old || FlushFileBuffers(state->draft) ? r : win32_errno();
}

static int draft(struct changes *changes, const struct change *change)
{
	struct change_state *state = change->state;
	if (change->kind != CHANGE_WRITE)
		return 0;
	int r = state->folder ? 0
			      : make_folder(changes, path_parent(changes->arena, change->path),
					    change->new_folders, &state->folder);
	return r < 0 || change->in_place ? r
					 : write_new_file(change, temporary_name(changes->arena));
}

static int install(struct changes *changes, const struct change *change)
{
	struct change_state *state = change->state;
	if (change->kind != CHANGE_WRITE)
		return 0;
	if (change->in_place) {
		state->is_overwritten = state->old != NULL;
		return state->old ? overwrite(state->old, &change->content)
				  : write_new_file(change, state->name);
	}
	int r = state->old
			? win32_rename_in(state->old, state->folder, temporary_name(changes->arena))
			: 0;
	state->is_aside = state->old && r == 0;
	return r < 0 ? r : win32_rename_in(state->draft, state->folder, state->name);
}

static bool drops_old(const struct change *change)
{
	return change->kind == CHANGE_REMOVE || change->state->is_aside;
}

static int doom_old(__attribute__((unused)) struct changes *changes, const struct change *change)
{
	return drops_old(change) ? win32_doom(change->state->old, true) : 0;
}

static int take_back(struct changes *changes, const struct change *change)
{
	struct change_state *state = change->state;
	int r = drops_old(change) ? win32_doom(state->old, false) : 0;
	/* A doomed file keeps its name for as long as anyone has it open. */
	if (state->draft && state->is_aside)
		win32_rename_in(state->draft, state->folder, temporary_name(changes->arena));
	if (state->draft && r == 0)
		r = win32_doom(state->draft, true);
	if (state->is_aside && r == 0)
		r = win32_rename_in(state->old, state->folder, state->name);
	return state->is_overwritten ? overwrite(state->old, &(span_list){ &state->content, 1 })
				     : r;
}

static void remove_if_empty(struct arena *arena, const char *path)
{
	AUTO_WIN32_CLOSE HANDLE parent = NULL;
	AUTO_WIN32_CLOSE HANDLE folder = NULL;
	struct win32_entry_opening how = { .access = DELETE,
					   .disposition = WIN32_OPEN,
					   .folder = true };
	if (win32_open_real_folder(path_parent(arena, path), &parent) == 0 &&
	    win32_open_in(parent, path_last_name(path), how, &folder) == 0)
		win32_doom(folder, true);
}

static void roll_back(struct changes *changes, string_list *unrestored)
{
	for (size_t i = changes->list.count; i-- > 0;)
		if (take_back(changes, changes->list.items[i]) < 0)
			LIST_PUSH(changes->arena, unrestored, changes->list.items[i]->path);
	close_all(changes);
	for (size_t i = changes->made.count; i-- > 0;)
		remove_if_empty(changes->arena, changes->made.items[i]);
}

static BOOL WINAPI ignore_interruption(__attribute__((unused)) DWORD event)
{
	return TRUE;
}

int changes_commit(struct changes *changes, const struct change **ret_failed,
		   string_list *ret_unrestored)
{
	/* Ctrl-C does not leave some files new and some old. */
	SetConsoleCtrlHandler(ignore_interruption, TRUE);
	change_stage *const stages[] = { draft, install, doom_old, NULL };
	int r = changes_run_stages(changes, &changes->list, stages, ret_failed);
	if (r < 0)
		roll_back(changes, ret_unrestored);
	close_all(changes);
	SetConsoleCtrlHandler(ignore_interruption, FALSE);
	return r;
}
