#include "agents/install.h"

#include <fcntl.h>
#include <string.h>

#include "agents/route.h"
#include "agents/system.h"
#include "base/cleanup.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/host.h"
#include "base/json.h"
#include "base/path.h"
#include "base/realpath.h"
#include "base/text.h"
#include "config/config.h"

/* A record holds a settings file twice, as JSON strings. */
enum { RECORD_VERSION = 1, RECORD_MAX_BYTES = 8 * SETTINGS_MAX_BYTES };

static int read_text(const char *path, size_t limit, struct arena *arena, const char **ret,
		     struct error *err)
{
	AUTO_BUFFER struct buffer text = { 0 };
	int r = file_read(AT_FDCWD, path, limit, &text);
	if (r < 0 && r != -ENOENT)
		return error_set(err, r, "cannot read %s", path);
	if (strlen(buffer_text(&text)) != text.length)
		return error_fail(err, "%s: this is not UTF-8 text; save it as such", path);
	*ret = r < 0 ? NULL : arena_strdup(arena, buffer_text(&text));
	return 0;
}

int agent_file_read(const char *path, struct arena *arena, const char **ret, struct error *err)
{
	return read_text(path, SETTINGS_MAX_BYTES, arena, ret, err);
}

/* The files of a route, each with `after` the same as `before`. */
struct files {
	struct file_change settings, record;
	LIST_OF(struct file_change) own; /* but here `after` is what installing writes */
	json_t *kept; /* the record: "before" and "after" of the settings, and the "folders" made */
};

static void files_free(struct files *files)
{
	json_decref(files->kept);
}
#define AUTO_FILES __attribute__((cleanup(files_free)))

static int open_file(const struct site *site, const char *path, size_t limit,
		     struct file_change *file, struct error *err)
{
	struct resolver resolver = { .arena = site->arena };
	file->path = resolve(&resolver, "/", path).path;
	int r = read_text(file->path, limit, site->arena, &file->before, err);
	file->after = file->before;
	return r;
}

static int open_files(const struct site *site, struct files *files, struct error *err)
{
	struct arena *arena = site->arena;
	const char *state = config_state_folder(site->environment, arena);
	if (!state)
		return error_fail(err, "cannot find the home folder; set HOME");
	files->record.unshown = true;
	int r = open_file(site, path_join(arena, site->folder, site->agent->route),
			  SETTINGS_MAX_BYTES, &files->settings, err);
	own_file_list own = route_own_files(site, false);
	for (size_t i = 0; r == 0 && i < own.count; i++) {
		struct file_change file = { .executable = own.items[i].executable };
		r = open_file(site, own.items[i].path, SETTINGS_MAX_BYTES, &file, err);
		file.after = own.items[i].text;
		LIST_PUSH(arena, &files->own, file);
	}
	/* One agent may have several folders, each with a route. */
	const char *record =
		arena_printf(arena, "%s/routes/%s-%016llx.json", state, site->agent->name,
			     (unsigned long long)text_hash(site->folder));
	if (r == 0)
		r = open_file(site, record, RECORD_MAX_BYTES, &files->record, err);

	/* Without a record, the route can still be told from the rest. */
	json_auto_t *kept = files->record.before ? json_loads(files->record.before, 0, NULL) : NULL;
	if (member_count(kept, "version") == RECORD_VERSION)
		files->kept = TAKE(kept);
	return r;
}

/* The settings as they would be had the route never been there. NULL is no file. */
static int without_route(const struct site *site, const struct files *files, const char **ret,
			 struct error *err)
{
	const char *now = files->settings.before;
	const char *original = member_text(files->kept, "before");
	if (!now || texts_are_equal(now, member_text(files->kept, "after"))) {
		*ret = now && original ? arena_strdup(site->arena, original) : NULL;
		return 0;
	}
	AUTO_BUFFER struct buffer text = { 0 };
	buffer_add(&text, now);
	int r = route_remove(site, files->settings.path, &text, original, err);
	*ret = text.length || !*now ? arena_strdup(site->arena, buffer_text(&text)) : NULL;
	return r;
}

static void note_absent_folders(const struct site *site, const char *path, json_t *folders)
{
	struct resolver resolver = { .arena = site->arena };
	while (resolve(&resolver, "/", path = path_parent(site->arena, path)).presence == ABSENT)
		json_array_append_new(folders, json_from_text(path));
}

static int make_record(const struct site *site, struct files *files, struct error *err)
{
	const char *original;
	int r = without_route(site, files, &original, err);
	if (r < 0)
		return r;
	json_t *folders = json_array();
	json_array_extend(folders, json_object_get(files->kept, "folders"));
	FOR_EACH(file, &files->own)
		note_absent_folders(site, file->path, folders);
	note_absent_folders(site, files->settings.path, folders);
	json_t *record = json_pack("{si ss? ss so}", "version", RECORD_VERSION, "before", original,
				   "after", files->settings.after, "folders", folders);
	if (!record)
		return error_fail(err, "%s: this is not UTF-8 text; save it as such",
				  files->settings.path);
	AUTO_BUFFER struct buffer text = { 0 };
	json_format(record, &text);
	files->record.after = arena_strdup(site->arena, buffer_text(&text));
	return 0;
}

static void add_change(const struct site *site, struct installation *to, struct file_change file)
{
	bool lost_mode = file.executable && file.after && !system_can_execute(file.path);
	if (lost_mode || !texts_are_equal(file.before, file.after))
		LIST_PUSH(site->arena, &to->changes, file);
}

int installation_plan(const struct site *site, struct installation *ret, struct error *err)
{
	AUTO_FILES struct files files = { 0 };
	AUTO_BUFFER struct buffer text = { 0 };
	int r = open_files(site, &files, err);
	if (r < 0)
		return r;
	buffer_add(&text, files.settings.before ? files.settings.before : "");
	const char *obstacle = route_obstacle(site, buffer_text(&text));
	if (obstacle)
		return error_fail(err, "%s: %s would switch the route off; remove that setting",
				  files.settings.path, obstacle);
	r = route_add(site, files.settings.path, &text, err);
	if (r < 0)
		return r;
	files.settings.after = arena_strdup(site->arena, buffer_text(&text));
	if (!texts_are_equal(files.settings.before, files.settings.after))
		r = make_record(site, &files, err);
	add_change(site, ret, files.record);
	FOR_EACH(file, &files.own)
		add_change(site, ret, *file);
	add_change(site, ret, files.settings);
	return r;
}

int installation_plan_removal(const struct site *site, struct installation *ret, struct error *err)
{
	AUTO_FILES struct files files = { 0 };
	int r = open_files(site, &files, err);
	if (r == 0)
		r = without_route(site, &files, &files.settings.after, err);
	if (r < 0)
		return r;
	files.record.after = NULL;
	/* The route in another folder of this agent may still need the shell. */
	size_t routes = 0;
	string_list records =
		host_names_in(site->arena, path_parent(site->arena, files.record.path));
	FOR_EACH(name, &records)
		routes += text_starts_with(*name, site->agent->name);
	add_change(site, ret, files.settings);
	FOR_EACH(file, &files.own) {
		file->after = NULL;
		if (!file->executable || routes <= (files.record.before != NULL))
			add_change(site, ret, *file);
	}
	add_change(site, ret, files.record);

	const json_t *folders = json_object_get(files.kept, "folders");
	for (size_t i = 0; i < json_array_size(folders); i++) {
		const char *folder = json_string_value(json_array_get(folders, i));
		if (folder)
			LIST_PUSH(site->arena, &ret->spare_folders,
				  arena_strdup(site->arena, folder));
	}
	return 0;
}

int installation_apply(const struct installation *installation, struct error *err)
{
	FOR_EACH(file, &installation->changes) {
		int r = file->after ? system_replace_file(file->path, file->after, file->executable)
				    : system_remove(file->path);
		if (r < 0)
			return error_set(err, r, "cannot change %s", file->path);
	}
	FOR_EACH(folder, &installation->spare_folders)
		(void)system_remove(*folder);
	return 0;
}

const char *installation_find_obstacle(const struct site *site, const char *project)
{
	string_list names = { 0 };
	LIST_PUSH(site->arena, &names, path_join(site->arena, site->folder, "settings.json"));
	site_add_each(site, arena_printf(site->arena, "%s/.%s/", project, site->agent->name),
		      "settings.json|settings.local.json", &names);
	FOR_EACH(path, &names) {
		struct error ignored;
		const char *text = NULL;
		(void)agent_file_read(*path, site->arena, &text, &ignored);
		const char *obstacle = text ? route_obstacle(site, text) : NULL;
		if (obstacle)
			return arena_printf(site->arena, "%s: %s switches it off here", *path,
					    obstacle);
	}
	return NULL;
}

bool installation_check(const struct site *site, const char *project, struct sandbox_check *ret)
{
	struct error err;
	const char *bare = NULL;
	AUTO_FILES struct files files = { 0 };
	(void)open_files(site, &files, &err);
	if (!files.record.before && (without_route(site, &files, &bare, &err) < 0 ||
				     texts_are_equal(bare, files.settings.before)))
		return false;

	struct installation missing = { 0 };
	const char *name = site->agent->name;
	*ret = (struct sandbox_check){ .name = name };
	if (installation_plan(site, &missing, &err) < 0) {
		ret->detail = arena_strdup(site->arena, err.message);
	} else if (missing.changes.count) {
		ret->detail = arena_printf(site->arena, "%s does not lead to %s",
					   missing.changes.items[missing.changes.count - 1].path,
					   site->program);
		ret->remedy = arena_printf(site->arena, "run ultari install %s", name);
	} else if (!project || !(ret->detail = installation_find_obstacle(site, project))) {
		ret->ok = true;
		ret->detail = files.settings.path;
	}
	return true;
}

sandbox_check_list installations_check(char *const *environment, const char *project,
				       struct arena *arena)
{
	sandbox_check_list checks = { 0 };
	for (size_t i = 0; i < AGENT_COUNT; i++) {
		struct error ignored;
		struct site site;
		struct sandbox_check check;
		if (site_find(agents[i].name, environment, arena, &site, &ignored) == 0 &&
		    installation_check(&site, project, &check))
			LIST_PUSH(arena, &checks, check);
	}
	return checks;
}
