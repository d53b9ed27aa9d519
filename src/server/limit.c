#include "server/limit.h"

#include "base/text.h"
#include "base/words.h"
#include "server/uri.h"
#include "store/store.h"

#define NO_SUCH_FOLDER "/proc/none"
#define WORKSPACE_KEY ":workspace_roots"
#define WORKSPACE_SCHEME "codex-project-roots://"

static const struct field *const sandbox_fields = FIELDS(
	MUST("permissions", OBJECT), MAY("cwd", TEXT), MAY("workspaceRoots", TEXTS),
	MAY("policyContext", OBJECT),
	/* These describe this machine, or choose among Codex's own mechanisms. */
	MAY("userHomeDir", TEXT), MAY("temporaryDirectories", TEXTS),
	MAY("useLegacyLandlock", FLAG), MAY("windowsSandboxLevel", TEXT),
	MAY("windowsSandboxPrivateDesktop", FLAG), MAY("windowsSandboxProxySettingsMode", TEXT));

struct parser {
	struct arena *arena;
	struct error *err;
	json_t *filesystem; /* each key has a table, in which "." is the path itself */
	bool has_workspace;
};

static int check_choice(const json_t *object, const char *name, const char *choices,
			struct error *err)
{
	const char *text = member_text(object, name);
	if (!text || text_is_among(text, choices))
		return 0;
	return error_fail(err, "`%s` is \"%.200s\"; ultari knows %s", name, text, choices);
}

/* For one path, deny beats write, and write beats read. */
static int add_access(struct parser *parser, const char *key, const char *below, const char *access)
{
	if (strcmp(key, WORKSPACE_KEY) == 0 && !parser->has_workspace &&
	    strcmp(access, "deny") != 0)
		return 0;
	if (!member(parser->filesystem, key) &&
	    json_object_set_new(parser->filesystem, key, json_object()) < 0)
		return error_fail(parser->err, "the path %.400s is not UTF-8", key);
	json_t *table = member(parser->filesystem, key);
	if (!member(table, below) ||
	    (!member_is(table, below, "deny") && strcmp(access, "read") != 0))
		json_object_set_new(table, below, json_string(access));
	return 0;
}

/* A profile would take these characters for a pattern, and so miss the file. */
static const char *as_literal(struct arena *arena, const char *path)
{
	if (!strpbrk(path, "*?["))
		return path;
	char *escaped = arena_alloc(arena, 2 * strlen(path) + 1);
	for (char *out = escaped; *path; *out++ = *path++)
		if (strchr("*?[]{}\\", *path))
			*out++ = '\\';
	return escaped;
}

static int add_path(struct parser *parser, const char *path, const char *access)
{
	int r = path[0] == '/' ? 0 : uri_to_path(path, parser->arena, &path, parser->err);
	return r < 0 ? r : add_access(parser, as_literal(parser->arena, path), ".", access);
}

static int add_pattern(struct parser *parser, const char *pattern, const char *access)
{
	if (text_starts_with(pattern, WORKSPACE_SCHEME))
		pattern += strlen(WORKSPACE_SCHEME);
	if (strstr(pattern, "://"))
		return error_fail(parser->err, "the pattern \"%.400s\" is not a path", pattern);
	return pattern[0] == '/' || strncmp(pattern, "~/", 2) == 0
		       ? add_access(parser, pattern, ".", access)
		       : add_access(parser, WORKSPACE_KEY, pattern, access);
}

static int add_special(struct parser *parser, const json_t *value, const char *access)
{
	int r = fields_check_all(value, FIELDS(MUST("kind", TEXT), MAY("subpath", TEXT)),
				 parser->err);
	if (r == 0)
		r = check_choice(value, "kind", "root|minimal|project_roots|tmpdir|slash_tmp",
				 parser->err);
	if (r < 0)
		return r;
	const char *key = member_is(value, "kind", "project_roots")
				  ? WORKSPACE_KEY
				  : arena_printf(parser->arena, ":%s", member_text(value, "kind"));
	const char *below = member_text(value, "subpath");
	return add_access(parser, key, below ? as_literal(parser->arena, below) : ".", access);
}

static int add_entry(struct parser *parser, const json_t *entry)
{
	struct error *err = parser->err;
	/* An entry for a missing path is never skipped: it holds once the path is there. */
	int r = fields_check_all(entry,
				 FIELDS(MUST("path", OBJECT), MUST("access", TEXT),
					MAY("missing_path_behavior", TEXT)),
				 err);
	if (r == 0)
		r = check_choice(entry, "access", "read|write|deny|none", err);
	if (r == 0)
		r = check_choice(entry, "missing_path_behavior", "skip", err);
	if (r < 0)
		return r;

	const json_t *path = member(entry, "path");
	const char *access =
		member_is(entry, "access", "none") ? "deny" : member_text(entry, "access");
	if (member_is(path, "type", "path")) {
		r = fields_check_all(path, FIELDS(MUST("type", TEXT), MUST("path", TEXT)), err);
		return r < 0 ? r : add_path(parser, member_text(path, "path"), access);
	}
	if (member_is(path, "type", "glob_pattern")) {
		r = fields_check_all(path, FIELDS(MUST("type", TEXT), MUST("pattern", TEXT)), err);
		return r < 0 ? r : add_pattern(parser, member_text(path, "pattern"), access);
	}
	r = check_choice(path, "type", "path|glob_pattern|special", err);
	if (r == 0)
		r = fields_check_all(path, FIELDS(MUST("type", TEXT), MUST("value", OBJECT)), err);
	return r < 0 ? r : add_special(parser, member(path, "value"), access);
}

static int add_file_system(struct parser *parser, const json_t *system)
{
	int r = fields_check_all(
		system,
		FIELDS(MUST("type", TEXT), MAY("entries", LIST), MAY("glob_scan_max_depth", COUNT)),
		parser->err);
	if (r == 0)
		r = check_choice(system, "type", "restricted|unrestricted", parser->err);
	if (r == 0 && member_is(system, "type", "unrestricted"))
		r = add_access(parser, ":root", ".", "write");
	const json_t *entries = member(system, "entries");
	for (size_t i = 0; r == 0 && i < json_array_size(entries); i++)
		r = add_entry(parser, json_array_get(entries, i));
	return r;
}

static int add_permissions(struct parser *parser, const json_t *permissions)
{
	int r = check_choice(permissions, "type", "managed|external|disabled", parser->err);
	if (r == 0)
		r = check_choice(permissions, "network", "restricted|enabled", parser->err);
	if (r == 0)
		r = fields_check_all(permissions,
				     FIELDS(MUST("type", TEXT), MUST("network", TEXT),
					    MAY("file_system", OBJECT)),
				     parser->err);
	if (r < 0)
		return r;
	if (member_is(permissions, "type", "external") && !member(permissions, "file_system"))
		return add_access(parser, ":root", ".", "write");
	return add_file_system(parser, member(permissions, "file_system"));
}

/* The first root is the workspace, and the others go into `roots`. */
static int find_roots(struct parser *parser, const json_t *sandbox, json_t *roots, const char **ret)
{
	const json_t *context = member(sandbox, "policyContext");
	int r = context ? fields_check_all(context,
					   FIELDS(MAY("cwd", TEXT), MAY("workspaceRoots", TEXTS)),
					   parser->err)
			: 0;
	context = context ? context : sandbox;
	string_list uris = member_texts(context, "workspaceRoots", parser->arena);
	parser->has_workspace = uris.count || !member(context, "workspaceRoots");
	const char *first = uris.count ? uris.items[0] : member_text(context, "cwd");
	if (r == 0 && first)
		r = uri_to_path(first, parser->arena, ret, parser->err);
	for (size_t i = 1; r == 0 && i < uris.count; i++) {
		const char *path;
		r = uri_to_path(uris.items[i], parser->arena, &path, parser->err);
		if (r == 0 && json_object_set_new(roots, path, json_true()) < 0)
			r = error_fail(parser->err, "the path %.400s is not UTF-8", path);
	}
	return r;
}

/* Some special paths take no table. */
static void simplify(json_t *filesystem)
{
	for (void *at = json_object_iter(filesystem); at;
	     at = json_object_iter_next(filesystem, at)) {
		const json_t *table = json_object_iter_value(at);
		if (json_object_size(table) == 1 && member(table, "."))
			json_object_iter_set(filesystem, at, member(table, "."));
	}
}

int limit_parse(const json_t *sandbox, struct arena *arena, struct limit *ret, struct error *err)
{
	struct limit limit = { 0 };
	json_auto_t *filesystem = json_object();
	json_auto_t *roots = json_object();
	struct parser parser = { .arena = arena, .err = err, .filesystem = filesystem };
	const json_t *permissions = member(sandbox, "permissions");
	bool bounds = sandbox && !(member_is(permissions, "type", "disabled") &&
				   json_object_size(permissions) == 1);

	int r = sandbox ? fields_check_all(sandbox, sandbox_fields, err) : 0;
	if (r == 0)
		r = find_roots(&parser, sandbox, roots, &limit.workspace);
	if (r == 0 && bounds)
		r = add_permissions(&parser, permissions);
	if (r < 0)
		return error_prefix(err, r, "sandbox");
	if (bounds) {
		simplify(filesystem);
		json_auto_t *profile = json_pack("{sO sO s{sb}}", "filesystem", filesystem,
						 "workspace_roots", roots, "network", "enabled",
						 member_is(permissions, "network", "enabled"));
		AUTO_BUFFER struct buffer text = { 0 };
		json_add_as_toml(&text, profile);
		limit.profile = arena_strdup(arena, buffer_text(&text));
	}
	limit.is_root = parser.has_workspace;
	*ret = limit;
	return 0;
}

static void name_origin(struct origin *origin)
{
	if (origin->source && !origin->line && origin->source[0] == '-')
		origin->source = "Codex's sandbox";
}

int limit_load(const char *profile, const char *workspace, const struct config_options *ours,
	       struct arena *arena, struct policy *ret, struct error *err)
{
	/* No file can add to a profile whose name is new. */
	const char *name = arena_printf(arena, "codex-%s", store_new_id(arena));
	struct config_options options = {
		.permission_profile = name,
		.directory = workspace ? workspace : ours->directory,
		.environment = ours->environment,
		/* The administrator binds our own policy. Here a fallback could only be wider. */
		.system_root = NO_SUCH_FOLDER,
	};
	LIST_PUSH(arena, &options.overrides,
		  arena_printf(arena, "permissions.%s=%s", name, profile));
	int r = config_load(&options, ret, err);
	if (r == 0 && strcmp(ret->profile, name) != 0)
		r = error_fail(err, "the administrator would put %s in its place", ret->profile);
	if (r < 0)
		return error_prefix(err, r, "cannot enforce Codex's sandbox");
	FOR_EACH(rule, &ret->paths.rules)
		name_origin(&rule->origin);
	FOR_EACH(rule, &ret->paths.globs)
		name_origin(&rule->origin);
	name_origin(&ret->network.origin);
	return 0;
}
