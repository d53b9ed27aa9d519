/* What the steps of config_load() share: where things are, and the files as they were read. */
#pragma once

#include "base/mounts.h"
#include "base/realpath.h"
#include "config/config.h"
#include "config/value.h"
#include "rules/rules.h"

/* As the environment spells them: links are not yet followed. NULL where there is no home. */
struct places {
	const char *home;
	const char *config_home; /* $XDG_CONFIG_HOME */
	const char *system_codex, *system_own;
	const char *user_codex, *user_own;
	const char *state;
	/* Our folder of private caches, with and without $XDG_CACHE_HOME. */
	const char *caches, *usual_caches;
	const char *tmpdir;         /* NULL unless $TMPDIR is absolute */
	const char *const *minimal; /* what :minimal stands for; ends with NULL */
};

struct loader {
	const struct config_options *options;
	struct policy *policy;
	struct arena *arena; /* the policy's */
	struct error *err;
	struct resolver resolver;
	struct places places;
	mount_list mounts;

	value_list layers;           /* lowest first */
	value_list user_layers;      /* the same, less the project's */
	size_t project_layers_at;    /* where in `layers` those belong */
	const struct value *managed; /* managed_config.toml, or NULL */
	/* Other stacks of layers, whose denies stay: without the project's, or its deeper ones. */
	LIST_OF(value_list) overlaid;

	struct rule_set rules;
	string_list rule_folders; /* a project's .codex and .ultari folders that gave some */

	const char *repository; /* the top of the working tree around the cwd, or NULL */
	value_list accepted;    /* the `accepted` tables of our trust records */
	string_list
		outer_repositories; /* those around it, up to the first that is trusted or not */
	const char *enclosing;      /* a trusted repository around one of which nothing is said */
	value_list enclosing_layers;
	const char *trust_record; /* the record of ours that decides on trust, or NULL */
	struct origin distrust;   /* where the project, or one around it, is marked untrusted */
	bool project_choice_lost; /* the project chose a sandbox that it may not have */
};

/* Finds the cwd and the places, and reads every layer but the project's. */
int loader_start(struct loader *loader, const struct config_options *options, struct policy *policy,
		 struct error *err);

/* Reads a TOML file and checks it. `*ret` is NULL if the file is absent. */
struct schema;
int loader_read(struct loader *loader, const char *path, const struct schema *schema,
		struct value **ret);

/* The same for a config.toml. `directory` may be NULL. */
int layer_read(struct loader *loader, const char *directory, const char *name, struct value **ret);

int layers_read_user(struct loader *loader);

/* One `-c KEY=VALUE` as a layer. */
int override_parse(struct arena *arena, const char *text, struct value *ret, struct error *err);

/* NULL if it is unset or empty. */
const char *loader_variable(const struct loader *loader, const char *name);

/* NULL unless it holds an absolute path. */
const char *loader_path_variable(const struct loader *loader, const char *name);

/* Expands a leading "~", and starts a relative path from `base`. Follows no link. */
int loader_expand(struct loader *loader, const char *base, const char *path, struct origin origin,
		  const char **ret);

static inline struct resolved loader_resolve(struct loader *loader, const char *path)
{
	return resolve(&loader->resolver, "/", path);
}

enum audience { FOR_STATUS, FOR_RUN };

void loader_notice(struct loader *loader, enum audience audience, struct origin origin,
		   const char *text);

static inline struct origin flag_origin(const char *flag)
{
	return (struct origin){ .source = flag };
}
