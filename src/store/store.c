#include "store/store.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/native_path.h"
#include "base/private_file.h"
#include "base/status.h"
#include "base/text.h"
#include "store/files.h"
#include "store/record.h"

struct store_files *store_files(struct store *store)
{
	if (!store->files) {
		store->files = arena_alloc(&store->arena, sizeof(*store->files));
		store->files->lock = DISK_NONE;
	}
	return store->files;
}

void store_close(struct store *store)
{
	arena_free(&store->arena);
	*store = (struct store){ .root = store->root };
}

const char *store_new_id(struct arena *arena)
{
	static const char digits[] = "0123456789abcdefghjkmnpqrstvwxyz";
	struct {
		unsigned char id[STORE_ID_LENGTH];
		uint32_t seed;
	} drawn;
	struct error err;
	int r = disk_random(&drawn, sizeof(drawn));
	if (r < 0) {
		error_set(&err, r, "cannot get random bytes");
		error_print(&err);
		_Exit(STATUS_FAILED);
	}
	/* This spares jansson opening /dev/urandom on every run. Only its first seed counts. */
	json_object_seed(drawn.seed);

	char *id = arena_alloc(arena, STORE_ID_LENGTH + 1);
	for (size_t i = 0; i < STORE_ID_LENGTH; i++)
		id[i] = digits[drawn.id[i] % (sizeof(digits) - 1)];
	return id;
}

const char *store_hashed_path(const struct store *store, const char *folder, const char *name,
			      struct arena *arena)
{
	return arena_printf(arena, "%s/%s/%016" PRIx64, store->root, folder, text_hash(name));
}

int store_check_root(const struct store *store, struct error *err)
{
	if (store->root)
		return 0;
	return error_fail(err, "there is no folder for ultari's state; set HOME or XDG_STATE_HOME");
}

int store_make(struct store *store, struct error *err)
{
	int r = store_check_root(store, err);
	if (r == 0 && (r = private_folder_make(store->root)) < 0)
		error_set(err, r, "cannot create %s", store->root);
	return r;
}

/* The file's time says when it was taken, which tells a stopped holder from a long queue. */
static int take_lock(const char *path, disk_file *ret, struct error *err)
{
	int r;
	while ((r = disk_lock(path, STORE_LOCK_LOOK_MS, ret)) == -EBUSY) {
		disk_close(ret);
		struct disk_facts facts = { 0 };
		(void)disk_examine(path, &facts);
		if (imaxabs(time_now_ms() - facts.changed_ms) > STORE_LOCK_STUCK_MS) {
			error_fail(err,
				   "another ultari has held %s for over %d s; if it is stopped, "
				   "continue or end it",
				   path, STORE_LOCK_STUCK_MS / 1000);
			return -EBUSY;
		}
	}
	if (r < 0)
		return error_set(err, r, "cannot lock %s", path);
	(void)disk_touch(path);
	return 0;
}

int store_lock(struct store *store, struct store **ret_holder, struct error *err)
{
	int r = store_check_root(store, err);
	if (r < 0)
		return r;
	struct store_files *files = store_files(store);
	if (files->lock_depth == 0) {
		AUTO_ARENA struct arena arena = { 0 };
		if ((r = take_lock(path_join(&arena, store->root, "lock"), &files->lock, err)) < 0)
			return r;
	}
	files->lock_depth++;
	*ret_holder = store;
	return 0;
}

void store_unlock(struct store **holder)
{
	struct store *store = TAKE(*holder);
	if (store && --store->files->lock_depth == 0)
		disk_unlock(&store->files->lock);
}

void store_note_damage(struct store *store, const char *path, size_t line, const char *what)
{
	if (store->damage.count == STORE_MAX_DAMAGE)
		return;
	AUTO_BUFFER struct buffer note = { 0 };
	AUTO_ARENA struct arena arena = { 0 };
	buffer_add(&note, path_shown(&arena, path));
	if (line)
		buffer_printf(&note, ":%zu", line);
	buffer_printf(&note, ": passed over: %s", what);
	if (!text_is_listed(note.data, &store->damage))
		LIST_PUSH(&store->arena, &store->damage, arena_strdup(&store->arena, note.data));
}

int store_read_record(const char *path, json_t **ret, struct error *err)
{
	AUTO_BUFFER struct buffer text = { 0 };
	int r = file_read(AT_FDCWD, path, RECORD_MAX_FILE, &text);
	if (r < 0 || text.length == 0)
		return error_set(err, r < 0 ? r : -ENOENT, "cannot read it");
	return record_parse(text.data, text.length, ret, err);
}

int store_write_record(const char *path, json_t *record, bool durable, struct error *err)
{
	AUTO_BUFFER struct buffer text = { 0 };
	record_format(record, &text);
	json_decref(record);
	int r = text.length > RECORD_MAX_FILE ? -EFBIG : disk_replace(path, &text, durable);
	return r < 0 ? error_set(err, r, "cannot write %s", path) : 0;
}

int store_append_lines(disk_file file, int64_t size, const struct buffer *lines, bool durable)
{
	char last = '\n';
	int64_t got = size > 0 ? disk_read_at(file, size - 1, &last, 1) : 0;
	if (got < 0)
		return (int)got;
	int r = last == '\n' ? 0 : disk_append(file, "\n", 1);
	if (r == 0)
		r = disk_append(file, lines->data, lines->length);
	if (r == 0 && durable)
		r = disk_sync(file);
	/* More than our own bytes means that someone has added lines without the lock. */
	if (r < 0 && disk_size(file) <= size + 1 + (int64_t)lines->length)
		disk_truncate(file, size);
	return r;
}
