/* Layouts and the ledger over many starts, in the model of Windows. */
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "windows_model.h"

#define WS "/C:/me/ws"

/* `rules` is words such as "w/C:/a", "r/C:/b" and "d/C:/c". */
static struct policy policy_of(struct model *model, bool elevated, const char *rules)
{
	struct arena *arena = &model->arena;
	struct policy policy = {
		.cwd = WS, .home = "/C:/me", .project_root = WS, .sandboxed = true
	};
	policy.windows =
		(struct windows_policy){ elevated ? WINDOWS_ELEVATED : WINDOWS_UNELEVATED,
					 .accepts_secrets = true, .accepts_deletion = true };
	char *words[16];
	for (char **word = split_words(arena_printf(arena, "r/ %s", rules), words); *word; word++)
		paths_set(&policy.paths, arena,
			  (struct path_rule){ .path = *word + 1,
					      .access = **word == 'w'   ? ACCESS_WRITE
							: **word == 'r' ? ACCESS_READ
									: ACCESS_DENY,
					      .key = *word + 1 });
	return policy;
}

static struct command start(struct model *model, bool elevated, const char *rules)
{
	struct policy policy = policy_of(model, elevated, rules);
	struct command command;
	struct error err;
	if (command_start(model, &policy, &command, &err) < 0)
		fail_msg("%s", err.message);
	return command;
}

static void assert_refused(struct model *model, const struct policy *policy, const char *words)
{
	struct command command;
	struct error err;
	assert_true(command_start(model, policy, &command, &err) < 0);
	if (!strstr(err.message, words))
		fail_msg("\"%s\" is not in: %s", words, err.message);
}

static void make_tree(struct model *model, size_t files)
{
	model_start(model);
	static const char *const folders[] = { WS "/src", WS "/.git", WS "/keys", "/C:/me/.ssh" };
	for (size_t i = 0; i < files; i++)
		FOR_EACH(folder, ROWS(folders))
			model_create(model, arena_printf(&model->arena, "%s/%zu", *folder, i),
				     USER);
}

static const char *usual(bool elevated)
{
	return elevated ? "w" WS " r" WS "/.git r" WS "/.codex d" WS "/keys d/C:/me/.ssh"
			: "w" WS " r" WS "/.git r" WS "/.codex";
}

static size_t calls_of_second_start(bool elevated, size_t files)
{
	AUTO_MODEL struct model model;
	make_tree(&model, files);
	struct command first = start(&model, elevated, usual(elevated));
	command_end(&model, &first);
	assert_true(model.files_touched > 3 * files);
	model.calls = model.files_touched = 0;
	struct command second = start(&model, elevated, usual(elevated));
	command_end(&model, &second);
	assert_int_equal(model.files_touched, 0);
	return model.calls;
}

TEST(a_second_start_does_no_work_that_grows_with_the_tree)
{
	for (int elevated = 0; elevated < 2; elevated++) {
		size_t calls = calls_of_second_start(elevated, 2);
		print_message("%zu calls\n", calls);
		assert_int_equal(calls_of_second_start(elevated, 200), calls);
	}
}

static void assert_usual_boundary(struct model *model, const struct command *command)
{
	assert_true(command_can(model, command, "write", WS "/src/2"));
	assert_true(command_can(model, command, "read", WS "/.git/2"));
	assert_false(command_can(model, command, "write", WS "/.git/2"));
	assert_false(command_can(model, command, "read", WS "/keys/2"));
	assert_false(command_can(model, command, "mkdir", WS "/.codex"));
	assert_false(command_can(model, command, "create", WS "/.codex/config.toml"));
}

static void assert_cleans_to_nothing(struct model *model)
{
	struct ledger ledger = model_ledger(model, false);
	struct error err;
	size_t count;
	assert_int_equal(ledger_clean(&ledger, "/", &count, &err), 0);
	assert_int_equal(model_ledger(model, false).entries.count, 0);
	assert_null(model_find(model, WS "/.codex"));
	FOR_EACH(node, &model->nodes)
		assert_true(!node->path || model_acl(model, node).count == 1);
}

TEST(a_start_that_is_killed_anywhere_is_finished_or_cleaned_later)
{
	bool survived = false;
	for (size_t steps = 2; !survived; steps++) {
		AUTO_MODEL struct model model;
		make_tree(&model, 3);
		struct policy policy = policy_of(&model, true, usual(true));
		struct command command;
		struct error err;
		model.calls = model.files_touched = 0;
		model.dies_after = steps / 2;
		survived = command_start(&model, &policy, &command, &err) == 0;
		model.dies_after = 0;
		command_kill(&model, &command);
		if (steps % 2) {
			command = start(&model, true, usual(true));
			assert_usual_boundary(&model, &command);
			command_end(&model, &command);
		}
		assert_cleans_to_nothing(&model);
	}
}

TEST(marks_of_other_runs_open_nothing)
{
	for (int elevated = 0; elevated < 2; elevated++) {
		AUTO_MODEL struct model model;
		make_tree(&model, 1);
		struct command guarded = start(&model, elevated, "w" WS " r" WS "/.git");
		struct command open = start(&model, elevated, "w" WS " w" WS "/.git");
		struct command reader = start(&model, elevated, "");
		assert_true(command_can(&model, &open, "write", WS "/.git/0"));
		assert_false(command_can(&model, &guarded, "write", WS "/.git/0"));
		assert_true(command_can(&model, &reader, "read", WS "/src/0"));
		assert_false(command_can(&model, &reader, "write", WS "/src/0"));
	}
}

TEST(a_folder_that_everyone_may_write_is_guarded_around_the_workspace)
{
	for (int elevated = 0; elevated < 2; elevated++) {
		AUTO_MODEL struct model model;
		struct error err;
		model_start(&model);
		model_create(&model, "/D:/all/other/file", USER);
		model_create(&model, "/D:/all/ws/file", USER);
		model_add(&model, "/D:/all",
			  &(struct aces){ { { false, SID_EVERYONE, RIGHTS_ALL } }, 1 }, &err);
		struct command unaware = start(&model, elevated, "w/D:/all/ws");
		assert_true(command_can(&model, &unaware, "write", "/D:/all/other/file"));

		LIST_PUSH(&model.arena, &model.open_folders, "/D:/all");
		struct command command = start(&model, elevated, "w/D:/all/ws");
		assert_false(command_can(&model, &command, "write", "/D:/all/other/file"));
		assert_false(command_can(&model, &command, "create", "/D:/all/new"));
		assert_true(command_can(&model, &command, "read", "/D:/all/other/file"));
		assert_true(command_can(&model, &command, "write", "/D:/all/ws/file"));
		struct command wider = start(&model, elevated, "w/D:/all");
		assert_true(command_can(&model, &wider, "write", "/D:/all/other/file"));
	}
}

TEST(a_file_that_the_account_made_does_not_stay_its_own)
{
	AUTO_MODEL struct model model;
	make_tree(&model, 1);
	start(&model, true, "w" WS);
	const struct node *made = model_create(&model, WS "/made", ACCOUNT);
	const char *user = USER;
	assert_true(pass_grants(&model, made, &(string_list){ &user, 1 }, RIGHT_WRITE_DAC));
	struct command reader = start(&model, true, "");
	assert_false(command_may(&model, &reader, WS "/made", RIGHT_WRITE_DAC));
}

TEST(a_deny_stays_while_any_run_relies_on_it)
{
	AUTO_MODEL struct model model;
	make_tree(&model, 3);
	struct command first = start(&model, true, usual(true));
	struct command second = start(&model, true, usual(true));
	command_end(&model, &first);
	struct command other = start(&model, true, "w" WS);
	assert_usual_boundary(&model, &second);
	command_end(&model, &other);
	assert_usual_boundary(&model, &second);

	command_kill(&model, &second);
	other = start(&model, true, "w" WS);
	assert_true(command_can(&model, &other, "read", WS "/keys/0"));
}

TEST(an_allow_below_a_deny_reaches_no_other_run)
{
	AUTO_MODEL struct model model;
	make_tree(&model, 2);
	struct policy hiding = policy_of(&model, true, "d/C:/me/.ssh");
	struct policy granted = policy_of(&model, true, "d/C:/me/.ssh r/C:/me/.ssh/0");
	struct command command = start(&model, true, "d/C:/me/.ssh r/C:/me/.ssh/0");
	assert_true(command_can(&model, &command, "read", "/C:/me/.ssh/0"));
	assert_false(command_can(&model, &command, "read", "/C:/me/.ssh/1"));
	assert_refused(&model, &hiding, "still running");
	command_end(&model, &command);

	command = start(&model, true, "d/C:/me/.ssh");
	assert_false(command_can(&model, &command, "read", "/C:/me/.ssh/0"));
	assert_refused(&model, &granted, "still running");
	assert_false(command_can(&model, &command, "read", "/C:/me/.ssh/0"));
}

TEST(the_way_to_a_protected_path_is_held_in_place)
{
	AUTO_MODEL struct model model;
	make_tree(&model, 1);
	struct command command = start(&model, true, "w" WS " r" WS "/src/a/b");
	assert_false(command_can(&model, &command, "rename", WS "/src"));
	assert_false(command_can(&model, &command, "remove", WS));
	assert_true(command_can(&model, &command, "create", WS "/src/a/c"));
	assert_true(command_can(&model, &command, "rename", WS "/keys"));
	model_create(&model, WS "/src/a/c", ACCOUNT);
	command_end(&model, &command);
	assert_null(model_find(&model, WS "/src/a/b"));
	assert_non_null(model_find(&model, WS "/src/a/c"));
}

TEST(a_workspace_that_was_renamed_is_not_opened_with_its_successor)
{
	AUTO_MODEL struct model model;
	make_tree(&model, 1);
	struct command command = start(&model, false, "w" WS);
	command_end(&model, &command);
	FOR_EACH(node, &model.nodes)
		if (node->path && path_is_within(node->path, WS))
			node->path =
				arena_printf(&model.arena, WS "-old%s", node->path + strlen(WS));
	model_create(&model, WS "/new", USER);
	command = start(&model, false, "w" WS);
	assert_true(command_can(&model, &command, "write", WS "/new"));
	assert_false(command_can(&model, &command, "write", WS "-old/src/0"));
}

TEST(cleaning_waits_for_running_commands)
{
	AUTO_MODEL struct model model;
	make_tree(&model, 3);
	struct command command = start(&model, true, usual(true));
	struct ledger ledger = model_ledger(&model, true);
	struct error err;
	size_t count;
	assert_true(ledger_clean(&ledger, "/", &count, &err) < 0);
	assert_usual_boundary(&model, &command);
	command_kill(&model, &command);
	assert_cleans_to_nothing(&model);
}

TEST(what_cannot_be_enforced_is_refused_with_a_remedy)
{
	AUTO_MODEL struct model model;
	make_tree(&model, 1);
	static const struct {
		bool elevated;
		const char *rules, *words;
	} rows[] = {
		{ false, "d" WS "/keys", "ultari windows setup" },
		{ true, "d/", "\":root\" = \"read\"" },
		{ true, "w/C:", "name the folders" },
		{ true, "w/C:/me", "name the folders" },
		{ true, "d/C:/me", "name the folders" },
	};
	FOR_EACH(row, ROWS(rows)) {
		struct policy policy = policy_of(&model, row->elevated, row->rules);
		assert_refused(&model, &policy, row->words);
	}

#define REFUSED(elevated, change, words)                                                           \
	do {                                                                                       \
		struct policy policy = policy_of(&model, elevated, "w" WS " d/C:/me/.ssh");        \
		policy.paths.rules.items[1].kind = RULE_SECRET;                                    \
		policy.change;                                                                     \
		assert_refused(&model, &policy, words);                                            \
	} while (0)
	struct path_rule glob = { .path = WS, .key = "*.env" };
	REFUSED(false, windows.accepts_secrets = false, "accepts = [\"secrets\", \"deletion\"]");
	REFUSED(false, windows.accepts_deletion = false, "deleting files");
	REFUSED(false, paths.rules.items[1].kind = RULE_REQUIRED, "administrator's requirement");
	REFUSED(false, paths.globs = ((path_rule_list){ &glob, 1 }), "does not limit reading");
	REFUSED(false, network.reach = NETWORK_LISTED, "a list of domains");
	REFUSED(false, network.grant_barred = true, "cannot keep it closed");
	REFUSED(true, paths.globs = ((path_rule_list){ &glob, 1 }), "globs = \"at-start\"");
	REFUSED(true, paths.pinned_links = ((path_rule_list){ &glob, 1 }), "replace the link");
	REFUSED(true, paths.git.granted = true, "--grant write:.git");
	REFUSED(true, network = ((struct network_policy){ NETWORK_LISTED, .limited.on = true }),
		"mode = \"full\"");
	REFUSED(true, network.published.count = 1, "--publish");
	REFUSED(true, windows.sandbox = WINDOWS_MXC, "mxc");
	assert_string_equal(model.journal, "");

	model.forgets = true;
	REFUSED(true, sandboxed = true, "did not keep the permissions");
}

TEST(a_token_holds_only_so_many_folders_and_protected_paths)
{
	AUTO_MODEL struct model model;
	model_start(&model);
	struct policy policy = policy_of(&model, false, "w" WS);
	struct layout_input input = { .policy = &policy };
	for (size_t count = 2; count <= 901; count++) {
		const char *path =
			arena_printf(&model.arena, "%s%zu", count % 2 ? WS "/" : WS, count);
		paths_set(&policy.paths, &model.arena,
			  (struct path_rule){ .path = path,
					      .access = count % 2 ? ACCESS_READ : ACCESS_WRITE,
					      .key = path });
		struct layout layout;
		struct error err;
		if (count == 900)
			assert_int_equal(layout_make(&input, &model.arena, &layout, &err), 0);
	}
	assert_refused(&model, &policy, "at most 900");
}

TEST(a_glob_may_match_only_so_many_paths)
{
	AUTO_ARENA struct arena arena = { 0 };
	char folder[] = "/tmp/ultari-glob-XXXXXX";
	struct path_rule rule = { .path = mkdtemp(folder), .access = ACCESS_DENY, .key = "*.env" };
	struct error err;
	assert_non_null(rule.path);
	assert_int_equal(glob_compile(&arena, rule.key, &rule.glob, &err), 0);
	struct path_policy policy = { .globs = { &rule, 1 } }, within = { 0 }, past = { 0 };
	int results[2] = { 0 };
	for (int count = 1; count <= 901; count++) {
		assert_int_equal(mkdir(arena_printf(&arena, "%s/%d.env", folder, count), 0700), 0);
		if (count >= 900)
			results[count - 900] = layout_expand_globs(
				&policy, &arena, count == 900 ? &within : &past, &err);
	}
	for (int count = 1; count <= 901; count++)
		rmdir(arena_printf(&arena, "%s/%d.env", folder, count));
	rmdir(folder);
	assert_int_equal(results[0], 0);
	assert_int_equal(within.rules.count, 900);
	assert_true(results[1] < 0 && strstr(err.message, "more than 900"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_second_start_does_no_work_that_grows_with_the_tree),
		cmocka_unit_test(a_start_that_is_killed_anywhere_is_finished_or_cleaned_later),
		cmocka_unit_test(marks_of_other_runs_open_nothing),
		cmocka_unit_test(a_folder_that_everyone_may_write_is_guarded_around_the_workspace),
		cmocka_unit_test(a_file_that_the_account_made_does_not_stay_its_own),
		cmocka_unit_test(a_deny_stays_while_any_run_relies_on_it),
		cmocka_unit_test(an_allow_below_a_deny_reaches_no_other_run),
		cmocka_unit_test(the_way_to_a_protected_path_is_held_in_place),
		cmocka_unit_test(a_workspace_that_was_renamed_is_not_opened_with_its_successor),
		cmocka_unit_test(cleaning_waits_for_running_commands),
		cmocka_unit_test(what_cannot_be_enforced_is_refused_with_a_remedy),
		cmocka_unit_test(a_token_holds_only_so_many_folders_and_protected_paths),
		cmocka_unit_test(a_glob_may_match_only_so_many_paths),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
