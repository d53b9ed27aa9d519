/* What Codex was seen to allow and refuse, against our layout in the model of Windows. */
#include <ftw.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/json.h"
#include "base/realpath.h"
#include "base/words.h"
#include "config/config.h"
#include "windows_model.h"

#define VECTORS "../shared/vectors/filesystem.jsonl"

/* No mode limits reading to a list, or marks a whole drive. */
#define REFUSED_BY_BOTH                                                                            \
	"minimal-hides-everything-else|root-deny-over-workspace|root-write-with-deny"

struct sample {
	json_t *vector;
	const char *name, *root;
	struct model model;
};

static const char *text_of(json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key));
}

static const char *expand(struct sample *sample, const char *text)
{
	for (const char *at; (at = strstr(text, "{root}"));)
		text = arena_printf(&sample->model.arena, "%.*s%s%s", (int)(at - text), text,
				    sample->root, at + strlen("{root}"));
	return text;
}

static const char *place(struct sample *sample, const char *name)
{
	return path_fold(&sample->model.arena, sample->root, name);
}

/* The configuration is loaded from a real folder, which the model mirrors. */
static void put(struct sample *sample, const char *name, const char *text)
{
	const char *path = place(sample, name);
	char *whole = path_join(&sample->model.arena, sample->root, name);
	for (char *at = whole + strlen(sample->root); (at = strchr(at + 1, '/')); *at = '/') {
		*at = '\0';
		assert_true(mkdir(whole, 0700) == 0 || errno == EEXIST);
	}
	if (name[strlen(name) - 1] != '/') {
		FILE *file = fopen(path, "we");
		assert_true(file && fputs(expand(sample, text ? text : "text\n"), file) >= 0 &&
			    fclose(file) == 0);
	}
	model_create(&sample->model, path, USER);
}

static void lay_out(struct sample *sample)
{
	struct error err;
	static const char *const folders[] = { "ws/", "outside/", "home/" };
	FOR_EACH(folder, ROWS(folders))
		put(sample, *folder, NULL);
	/* As a folder on a drive's root is. The workspace and the profile are the user's alone. */
	model_add(&sample->model, place(sample, "outside"),
		  &(struct aces){ { { false, USERS, RIGHTS_READ } }, 1 }, &err);
	put(sample, "codex-home/config.toml", text_of(sample->vector, "config"));
	json_t *files = json_object_get(sample->vector, "files"), *target;
	for (size_t i = 0; i < json_array_size(files); i++) {
		const char *name = json_string_value(json_array_get(files, i));
		put(sample, name, text_of(json_object_get(sample->vector, "contents"), name));
	}
	const char *name;
	json_object_foreach(json_object_get(sample->vector, "symlinks"), name, target) {
		assert_int_equal(
			symlink(expand(sample, json_string_value(target)), place(sample, name)), 0);
		model_create(&sample->model, place(sample, name), USER);
	}
}

static void load(struct sample *sample, bool elevated, struct policy *ret)
{
	const char *tmpdir = text_of(json_object_get(sample->vector, "env"), "TMPDIR");
	struct arena *arena = &sample->model.arena;
	char *environment[] = { arena_printf(arena, "HOME=%s/home", sample->root),
				arena_printf(arena, "CODEX_HOME=%s/codex-home", sample->root),
				tmpdir ? arena_printf(arena, "TMPDIR=%s", expand(sample, tmpdir))
				       : NULL,
				NULL };
	struct config_options options = { .permission_profile = text_of(sample->vector, "profile"),
					  .directory = place(sample, "ws"),
					  .environment = environment,
					  .system_root = place(sample, "etc") };
	struct error err;
	if (config_load(&options, ret, &err) < 0)
		fail_msg("%s: %s", sample->name, err.message);
	ret->windows = (struct windows_policy){ elevated ? WINDOWS_ELEVATED : WINDOWS_UNELEVATED,
						.accepts_secrets = true, .accepts_deletion = true };
	ret->globs_at_start = true;
}

struct tally {
	size_t agreed, refused;
	struct buffer differences;
};

static void check(struct sample *sample, const struct command *command, json_t *row,
		  struct tally *tally)
{
	struct resolver resolver = { .arena = &sample->model.arena };
	const char *op = text_of(row, "op"), *name = text_of(row, "path");
	const char *path = text_is_among(op, "remove|rename")
				   ? place(sample, name)
				   : resolve(&resolver, sample->root, name).path;
	bool expected = json_is_true(json_object_get(row, "allowed"));
	/* The command is given another temp folder, and the user's own stays closed. */
	if (expected && strcmp(name, "outside/tmp/x") == 0) {
		assert_false(command_can(&sample->model, command, op, path));
		path = path_join(resolver.arena, command->layout.scratch, "x");
	}
	if (command_can(&sample->model, command, op, path) == expected)
		tally->agreed++;
	else
		buffer_printf(&tally->differences, "%s: %s %s\n", sample->name, op, name);
}

static void try_vector(struct sample *sample, bool elevated, struct tally *tally)
{
	AUTO_POLICY struct policy policy = { 0 };
	lay_out(sample);
	load(sample, elevated, &policy);
	if (!policy.sandboxed)
		return;
	struct command command;
	struct error err = { "" };
	const char *config = text_of(sample->vector, "config");
	bool hides = strstr(config, "\"deny\"") || strstr(config, "\"none\"");
	bool refused = command_start(&sample->model, &policy, &command, &err) < 0;
	if (refused != (text_is_among(sample->name, REFUSED_BY_BOTH) || (hides && !elevated)))
		fail_msg("%s: %s", sample->name, refused ? err.message : "was not refused");
	tally->refused += refused;
	json_t *checks = json_object_get(sample->vector, "checks");
	for (size_t i = 0; !refused && i < json_array_size(checks); i++)
		check(sample, &command, json_array_get(checks, i), tally);
}

static int remove_one(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
	(void)status, (void)kind, (void)walk;
	return remove(path);
}

static void try_all(bool elevated, const char *differences)
{
	FILE *file = fopen(VECTORS, "re");
	if (!file) {
		print_message(VECTORS " is absent\n");
		skip();
	}
	struct tally tally = { 0 };
	for (json_t *vector; (vector = json_loadf(file, JSON_DISABLE_EOF_CHECK, NULL));) {
		char root[] = "/var/tmp/ultari-model-XXXXXX";
		struct sample sample = { vector, text_of(vector, "name"), .root = mkdtemp(root) };
		assert_non_null(sample.root);
		model_start(&sample.model);
		try_vector(&sample, elevated, &tally);
		nftw(root, remove_one, 16, FTW_DEPTH | FTW_PHYS);
		model_free(&sample.model);
		json_decref(vector);
	}
	fclose(file);
	print_message("%zu checks agree; %zu configurations are refused\n", tally.agreed,
		      tally.refused);
	assert_true(tally.agreed > 100);
	assert_string_equal(buffer_text(&tally.differences), differences);
	buffer_free(&tally.differences);
}

/* In the profile it reads only what is named. */
TEST(elevated_allows_nothing_more_than_codex)
{
	try_all(true, "deny-home-subdir: read home/.profile\n");
}

/* The user has accepted these, or nothing would run. */
TEST(unelevated_differs_only_in_deleting)
{
	try_all(false, "empty-config-is-read-only: remove ws/a.txt\n"
		       "legacy-read-only: remove ws/a.txt\n"
		       "legacy-workspace-write: remove outside/b.txt\n"
		       "builtin-read-only: remove ws/a.txt\n"
		       "builtin-workspace: remove outside/b.txt\n"
		       "protected-git: remove ws/.git/config\n"
		       "protected-codex-agents-aws: remove ws/.agents/old.md\n"
		       "read-subdir: remove ws/docs/a.md\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(elevated_allows_nothing_more_than_codex),
		cmocka_unit_test(unelevated_differs_only_in_deleting),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
