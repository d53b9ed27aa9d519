/* Finds the project and whether the user trusts it. */
#include <inttypes.h>
#include <string.h>
#include <strings.h>

#include "base/cleanup.h"
#include "base/hash.h"
#include "base/native_path.h"
#include "config/git.h"
#include "config/project.h"
#include "config/schema.h"

static bool has_marker(struct loader *loader, const char *folder, const struct value *markers)
{
	if (!markers)
		return resolve(&loader->resolver, folder, ".git").presence == PRESENT;
	FOR_EACH(marker, &markers->children)
		if (resolve(&loader->resolver, folder, marker->text).presence == PRESENT)
			return true;
	return false;
}

/* NULL below a temp folder, where any command can leave a marker. */
static const char *folder_above(struct loader *loader, const char *folder)
{
	const char *tmpdir = loader->places.tmpdir ? loader->places.tmpdir : "";
	if (strcmp(folder, "/") == 0)
		return NULL;
	folder = path_parent(loader->arena, folder);
	return strcmp(folder, "/tmp") == 0 || strcmp(folder, tmpdir) == 0 ? NULL : folder;
}

static const char *nearest_marked(struct loader *loader, const char *folder,
				  const struct value *markers)
{
	while (folder && !has_marker(loader, folder, markers))
		folder = folder_above(loader, folder);
	return folder;
}

const char *trust_subject(const struct loader *loader)
{
	return loader->repository ? loader->repository : loader->policy->cwd;
}

const char *trust_record_text(struct arena *arena, const char *text)
{
	AUTO_BUFFER struct buffer escaped = { 0 };
	buffer_add_escaped(&escaped, text);
	return arena_strdup(arena, buffer_text(&escaped));
}

const char *trust_record_file(struct arena *arena, const char *project, const char *file)
{
	const char *inside = path_after(file, project);
	return trust_record_text(arena, inside ? inside : file);
}

const char *trust_record_path(struct loader *loader, const char *project)
{
	if (!loader->places.state)
		return NULL;
	return arena_printf(loader->arena, "%s/trust/%016" PRIx64 ".toml", loader->places.state,
			    text_hash(project));
}

int trust_record_read(struct loader *loader, const char *project, struct value **ret)
{
	*ret = NULL;
	const char *path = trust_record_path(loader, project);
	struct value *record = NULL;
	int r = path ? loader_read(loader, path, NULL, &record) : 0;
	if (r == 0 && !record)
		return 0;
	const struct value *version = value_get(record, "version");
	if (r == 0 && !value_is(version, "1"))
		r = error_fail(loader->err, "%s is not of format version %d", path,
			       TRUST_RECORD_VERSION);
	if (r == 0)
		r = schema_check(&trust_schema, record, NULL, loader->err);
	if (r < 0)
		return error_prefix(
			loader->err, r,
			"a record of trust is damaged or from a newer release; remove it "
			"and run `ultari trust` again");
	if (value_is(value_get(record, "project"), trust_record_text(loader->arena, project)))
		*ret = record;
	return 0;
}

/* What the user has said of a project. */
struct standing {
	bool decided;
	bool unreadable; /* the records, as inside our sandbox */
	enum trust trust;
	struct origin origin, distrust;
	const char *record; /* the first of ours that says anything */
	value_list accepted;
};

static int read_records(struct loader *loader, string_list folders, struct standing *ret)
{
	const struct value *first = NULL;
	FOR_EACH(folder, &folders) {
		struct value *record;
		int r = trust_record_read(loader, *folder, &record);
		if (r == -EACCES) {
			loader_notice(
				loader, FOR_STATUS, (struct origin){ 0 },
				"the records of trust cannot be read from here, so the project "
				"is not trusted");
			ret->decided = ret->unreadable = true;
			return 0;
		}
		if (r < 0)
			return r;
		if (!first)
			first = value_get(record, "trusted");
		if (value_get(record, "accepted"))
			LIST_PUSH(loader->arena, &ret->accepted, value_get(record, "accepted"));
	}
	ret->decided = first != NULL;
	ret->trust = value_is(first, "true") ? TRUST_TRUSTED : TRUST_UNLISTED;
	ret->origin = value_origin(first);
	ret->record = ret->origin.source;
	return 0;
}

static bool ends_in_name_of(const char *key, const char *folder)
{
	const char *name = path_last_name(folder);
	size_t length = strlen(key);
	length -= length > 1 && strchr(PATH_SEPARATORS, key[length - 1]);
	return length >= strlen(name) &&
	       (ON_WINDOWS ? strncasecmp : strncmp)(key + length - strlen(name), name,
						    strlen(name)) == 0;
}

/* Few trusted keys are followed, so that a long list costs nothing. No untrusted one is missed. */
static const struct value *listed_trust(struct loader *loader, const char *folder)
{
	value_list tables = stack_descend(loader->arena, loader->user_layers, "projects");
	const struct value *found = NULL;
	FOR_EACH(table, &tables) {
		FOR_EACH(project, &(*table)->children) {
			const struct value *level = value_get(project, "trust_level");
			if (level && native_path_is_absolute(project->key) &&
			    (ends_in_name_of(project->key, folder) ||
			     value_is(level, "untrusted")) &&
			    strcmp(loader_resolve(loader, project->key).path, folder) == 0)
				found = level;
		}
	}
	return found;
}

/* Of `folder`, then of its repository (which may be NULL) and that one's main checkout. */
static int find_standing(struct loader *loader, const char *folder, const char *repository,
			 struct standing *ret)
{
	string_list folders = { 0 };
	LIST_PUSH(loader->arena, &folders, folder);
	if (repository && strcmp(repository, folder) != 0)
		LIST_PUSH(loader->arena, &folders, repository);
	const char *checkout = repository ? git_main_checkout(loader, repository) : NULL;
	if (checkout)
		LIST_PUSH(loader->arena, &folders, checkout);

	*ret = (struct standing){ .trust = TRUST_UNLISTED };
	int r = read_records(loader, folders, ret);
	if (r < 0 || ret->trust == TRUST_TRUSTED)
		return r;
	const struct value *level = NULL;
	for (size_t i = 0; !level && i < folders.count; i++)
		level = listed_trust(loader, folders.items[i]);
	if (value_is(level, "untrusted"))
		ret->distrust = value_origin(level);
	/* A withdrawal could be hidden from us, so no file counts then. `ultari agent` passes -c.
	 */
	if (level && (!ret->decided || (ret->unreadable && !level->origin.line))) {
		ret->decided = true;
		ret->trust = value_is(level, "trusted") ? TRUST_TRUSTED : TRUST_UNTRUSTED;
		ret->origin = level->origin;
	}
	return 0;
}

/* A command can make a subfolder a repository. That must not shed the restrictions around it. */
static int find_enclosing(struct loader *loader)
{
	struct standing outer = { 0 };
	const char *folder = loader->repository;
	while (!outer.decided &&
	       (folder = nearest_marked(loader, folder_above(loader, folder), NULL))) {
		LIST_PUSH(loader->arena, &loader->outer_repositories, folder);
		int r = find_standing(loader, folder, folder, &outer);
		if (r < 0)
			return r;
	}
	loader->enclosing = outer.trust == TRUST_TRUSTED ? folder : NULL;
	loader->distrust = outer.distrust;
	return 0;
}

int trust_find(struct loader *loader)
{
	struct policy *policy = loader->policy;
	const struct value *markers = stack_get(loader->user_layers, "project_root_markers");
	loader->repository = nearest_marked(loader, policy->cwd, NULL);
	const char *root =
		markers ? nearest_marked(loader, policy->cwd, markers) : loader->repository;
	policy->project_root = root ? root : policy->cwd;

	struct standing standing;
	int r = find_standing(loader, policy->cwd, loader->repository, &standing);
	if (r < 0)
		return r;
	policy->trust = standing.trust;
	policy->trust_origin = standing.origin;
	loader->trust_record = standing.record;
	loader->accepted = standing.accepted;
	loader->distrust = standing.distrust;
	return standing.decided || !loader->repository ? 0 : find_enclosing(loader);
}
