/* The config files and -c flags, in order of precedence. */
#include <string.h>

#include "base/cleanup.h"
#include "base/path.h"
#include "base/text.h"
#include "config/loader.h"
#include "config/schema.h"

#define TOP_LEVEL_KEYS "default_permissions|sandbox_mode|approval_policy|approvals_reviewer"
#define OUR_TABLES "permissions|sandbox_workspace_write|shell_environment_policy|ultari"

static bool is_stray(const char *top, const char *key)
{
	/* Codex has keys of the same names in these two. */
	if (strcmp(top, "profiles") == 0 ||
	    (strcmp(top, "apps") == 0 && strcmp(key, "approvals_reviewer") == 0))
		return false;
	return text_is_among(key, TOP_LEVEL_KEYS);
}

/* Whether ignoring a stray top-level key could leave more open than its writer meant. */
static bool may_restrict(const struct value *value)
{
	if (strcmp(value->key, "default_permissions") == 0)
		return !text_starts_with(value->text, ":danger");
	return text_is_among(value->text, "read-only|untrusted");
}

static int report_stray(struct loader *loader, const struct value *layer, const char *top,
			const struct trail *trail, const struct value *stray)
{
	AUTO_BUFFER struct buffer table = { 0 };
	toml_add_trail(&table, trail);
	const char *text = arena_printf(loader->arena,
					"%s has no effect inside [%.400s]; move it up, above the "
					"first [table] of the file",
					stray->key, buffer_text(&table));
	if (may_restrict(stray) || text_is_among(top, OUR_TABLES))
		return origin_fail(loader->err, stray->origin, "%s", text);
	bool contested = value_get(layer, stray->key) || value_get(layer, "default_permissions");
	loader_notice(loader, contested ? FOR_RUN : FOR_STATUS, stray->origin, text);
	return 0;
}

/* A line added at the end of a file lands in whatever table came last. */
static int find_strays(struct loader *loader, const struct value *layer, const char *top,
		       const struct trail *trail, const struct value *table)
{
	FOR_EACH(child, &table->children) {
		const struct trail inner = { trail, child->key };
		int r = 0;
		if (child->type != VALUE_STRING)
			r = find_strays(loader, layer, top, &inner, child);
		else if (is_stray(top, child->key))
			r = report_stray(loader, layer, top, trail, child);
		if (r < 0)
			return r;
	}
	return 0;
}

static int layer_check(struct loader *loader, const struct value *layer)
{
	FOR_EACH(table, &layer->children) {
		if (table->type == VALUE_ARRAY && text_is_among(table->key, REQUIREMENT_LISTS))
			return origin_fail(loader->err, table->origin,
					   "%s has no effect in this file; it belongs in the "
					   "administrator's requirements.toml",
					   table->key);
		int r = find_strays(loader, layer, table->key, &(struct trail){ NULL, table->key },
				    table);
		if (r < 0)
			return r;
	}
	return schema_check(&config_schema, layer, NULL, loader->err);
}

int layer_read(struct loader *loader, const char *directory, const char *name, struct value **ret)
{
	*ret = NULL;
	if (!directory)
		return 0;
	const char *path = path_join(loader->arena, directory, name);
	int r = loader_read(loader, path, NULL, ret);
	return r < 0 || !*ret ? r : layer_check(loader, *ret);
}

static int add_layer(struct loader *loader, const struct value *layer)
{
	const struct value *profile = value_get(layer, "profile");
	if (profile)
		return origin_fail(loader->err, profile->origin,
				   "the `profile` key is no longer read; move those settings to "
				   "NAME.config.toml and pass -p NAME");
	LIST_PUSH(loader->arena, &loader->user_layers, layer);
	return 0;
}

/* Codex's file, then ours over it. */
static int add_files(struct loader *loader, const char *codex, const char *own, const char *name)
{
	const char *directories[] = { codex, own };
	for (size_t i = 0; i < COUNT_OF(directories); i++) {
		struct value *layer;
		int r = layer_read(loader, directories[i], name, &layer);
		if (r == 0 && layer)
			r = add_layer(loader, layer);
		if (r < 0)
			return r;
	}
	return 0;
}

static int add_named_files(struct loader *loader, const char *name)
{
	if (!*name || strpbrk(name, "/\\"))
		return error_fail(loader->err, "-p takes the NAME of NAME.config.toml, not a path");
	const char *file = arena_printf(loader->arena, "%s.config.toml", name);
	const struct value *old_form =
		stack_get(stack_descend(loader->arena, loader->user_layers, "profiles"), name);
	if (old_form)
		return origin_fail(
			loader->err, old_form->origin,
			"[profiles.%s] is no longer read; move its settings to %s beside "
			"this file, and remove the table",
			name, file);

	size_t before = loader->user_layers.count;
	int r = add_files(loader, loader->places.user_codex, loader->places.user_own, file);
	if (r == 0 && loader->user_layers.count == before)
		loader_notice(loader, FOR_RUN, flag_origin("-p"),
			      arena_printf(loader->arena,
					   "there is no %s, so this changes nothing (a permission "
					   "profile is chosen with -P)",
					   file));
	return r;
}

static int add_overrides(struct loader *loader)
{
	FOR_EACH(text, &loader->options->overrides) {
		struct value *layer = arena_alloc(loader->arena, sizeof(*layer));
		int r = override_parse(loader->arena, *text, layer, loader->err);
		if (r == 0)
			r = layer_check(loader, layer);
		if (r == 0)
			r = add_layer(loader, layer);
		if (r < 0)
			return r;
	}
	return 0;
}

static int add_managed(struct loader *loader)
{
	struct value *layer;
	int r = layer_read(loader, loader->places.system_codex, "managed_config.toml", &layer);
	loader->managed = layer;
	return r < 0 || !layer ? r : add_layer(loader, layer);
}

int layers_read_user(struct loader *loader)
{
	const struct places *places = &loader->places;
	int r = add_files(loader, places->system_codex, places->system_own, "config.toml");
	if (r == 0)
		r = add_files(loader, places->user_codex, places->user_own, "config.toml");
	if (r == 0 && loader->options->config_profile)
		r = add_named_files(loader, loader->options->config_profile);
	loader->project_layers_at = loader->user_layers.count;
	if (r == 0)
		r = add_overrides(loader);
	if (r == 0)
		r = add_managed(loader);
	loader->layers = loader->user_layers;
	return r;
}
