#include "unit.h"

#include "base/buffer.h"
#include "policy/env.h"

static void assert_removal(const struct env_policy *env, const char *variable,
			   enum env_removal want)
{
	if (env_decide(env, variable).removal != want)
		fail_msg("%s: %d", variable, env_decide(env, variable).removal);
}

TEST(secret_names_are_removed)
{
	static const char *const rows[] = {
		"OPENAI_API_KEY=x",
		"GITHUB_TOKEN=x",
		"AWS_SECRET_ACCESS_KEY=x",
		"AWS_SESSION_TOKEN=x",
		"PGPASSWORD=x",
		"MYSQL_PWD=x",
		"DB_PASS=123456",
		"npm_config__authToken=x",
		"apikey=x",
		"SECRET_KEY_BASE=x",
		"TOKEN2=x",
		"GH_PAT=x",
		"DOCKER_AUTH_CONFIG=x",
		"SSHPASS=x",
		"GPG_PASSPHRASE=x",
		"SLACK_WEBHOOK_URL=x",
		"API_TOKENS=a,b",
		"MAX_API_KEY=12",
		"TOKEN_FOR_PUBLIC_KEY=x",
		"CARGO_REGISTRIES_MINE_TOKEN=x",
	};
	FOR_EACH(row, ROWS(rows))
		assert_removal(&(struct env_policy){ 0 }, *row, ENV_SECRET_NAME);
}

TEST(secret_values_are_removed)
{
	static const char *const rows[] = {
		"DATABASE_URL=postgres://me:dummy@db.test/x",
		"https_proxy=http://me:p@ss@proxy.test:80",
		"REDIS=redis://:dummy@db.test",
		"INDEXES=https://a.test/x https://me:dummy@b.test",
		"REMOTE=https://0123456789abcdef0123456789abcdef@git.test/x",
		"DB=Server=x;Password=dummy",
		"DB=jdbc:postgresql://db.test/x?user=me&password=dummy",
		"DEPLOY=-----BEGIN OPENSSH PRIVATE KEY-----",
		"HEADER=Authorization: Basic ZHVtbXk=",
	};
	FOR_EACH(row, ROWS(rows))
		assert_removal(&(struct env_policy){ 0 }, *row, ENV_SECRET_VALUE);
}

TEST(look_alikes_stay)
{
	static const char *const rows[] = {
		"KEYBOARD_LAYOUT=us",
		"TOKENIZERS_PARALLELISM=4",
		"SSH_ASKPASS=/bin/x",
		"PWD=/a",
		"OLDPWD=/a",
		"GIT_CONFIG_KEY_0=user.name",
		"GIT_AUTHOR_NAME=me",
		"SSH_AUTH_SOCK=/s",
		"XAUTHORITY=/a",
		"MONKEY=patch",
		"MAX_OUTPUT_TOKENS=4096",
		"PASSWORD_STORE_DIR=/a",
		"SSH_PUBLIC_KEY=x",
		"USE_AUTH=true",
		"API_KEY=",
		"PATH=/bin",
		"_=/bin/env",
		"=",
		"NO_SIGN",
		"DATABASE_URL=postgres://me@db.test:5432/x",
		"URL=https://a.test:8080/@me",
		"REMOTE=ssh://git@git.test/x",
		"BASH_FUNC_f%%=() { password=$1; }",
	};
	FOR_EACH(row, ROWS(rows))
		assert_removal(&(struct env_policy){ 0 }, *row, ENV_KEPT);
}

static void add(struct arena *arena, env_entry_list *list, const char *name, const char *value)
{
	LIST_PUSH(arena, list, (struct env_entry){ .name = name, .value = value });
}

TEST(naming_a_secret_passes_it)
{
	AUTO_ARENA struct arena arena = { 0 };
	assert_removal(&(struct env_policy){ .secrets = ENV_SECRETS_KEPT }, "A_KEY=x", ENV_KEPT);
	assert_removal(&(struct env_policy){ .secrets = ENV_SECRETS_STRICT }, "MONKEY=x",
		       ENV_SECRET_NAME);

	struct env_policy env = { 0 };
	add(&arena, &env.include_only, "a_key", NULL);
	add(&arena, &env.include_only, "B_*", NULL);
	assert_removal(&env, "A_KEY=x", ENV_KEPT);
	assert_removal(&env, "B_KEY=x", ENV_SECRET_NAME);
	assert_removal(&env, "B_NAME=x", ENV_KEPT);
	assert_removal(&env, "C_KEY=x", ENV_NOT_INCLUDED);

	env.inherit = ENV_INHERIT_NONE;
	add(&arena, &env.granted, "C_KEY", NULL);
	assert_removal(&env, "C_KEY=x", ENV_KEPT);
	assert_removal(&env, "C_KEY2=x", ENV_NOT_INHERITED);
	add(&arena, &env.exclude, "c_*", NULL);
	assert_removal(&env, "C_KEY=x", ENV_EXCLUDED);
}

static void assert_built(const struct env_policy *env, const char *inherited, bool sandboxed,
			 const char *want)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_BUFFER struct buffer got = { 0 };
	char *words[16];
	struct env_setting setting = { "/ws", sandboxed, sandboxed, { 0 } };
	split_words(arena_strdup(&arena, inherited), words);
	for (char **item = env_build(env, words, setting, &arena); *item; item++)
		buffer_printf(&got, "%s%s", got.length ? " " : "", *item);
	assert_string_equal(buffer_text(&got), want);
}

TEST(steps_run_in_order)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct env_policy env = { .inherit = ENV_INHERIT_CORE };
	assert_built(&env, "PATH=/bin PAT=x EDITOR=vi", false, "PATH=/bin");
	add(&arena, &env.exclude, "*", NULL);
	add(&arena, &env.set, "A_KEY", "1");
	add(&arena, &env.set, "B", "2");
	assert_built(&env, "PATH=/bin", false, "A_KEY=1 B=2");
	add(&arena, &env.include_only, "A*", NULL);
	assert_built(&env, "PATH=/bin", false, "A_KEY=1");
}

TEST(markers_replace_what_was_inherited)
{
	assert_built(
		&(struct env_policy){ 0 }, "PWD=/a ULTARI_SANDBOX=0 PWD=/b", true,
		"PWD=/ws GIT_OPTIONAL_LOCKS=0 ULTARI_SANDBOX=1 CODEX_SANDBOX_NETWORK_DISABLED=1");
}

TEST(only_the_last_value_of_a_name_that_is_set_stays)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct env_policy env = { 0 };
	add(&arena, &env.set, "A", "1");
	add(&arena, &env.set, "B", "2");
	add(&arena, &env.set, "A", "3");
	assert_built(&env, "C=x A=x AB=x A C=y A=y", false, "C=x AB=x A C=y B=2 A=3");
}

TEST(numbered_git_settings_stay_paired)
{
	assert_built(
		&(struct env_policy){ 0 },
		"GIT_CONFIG_KEY_0=url.https://a:b@git.test.insteadOf GIT_CONFIG_VALUE_0=x://a:b@c",
		false, "GIT_CONFIG_KEY_0=ultari.removed GIT_CONFIG_VALUE_0=");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(secret_names_are_removed),
		cmocka_unit_test(secret_values_are_removed),
		cmocka_unit_test(look_alikes_stay),
		cmocka_unit_test(naming_a_secret_passes_it),
		cmocka_unit_test(steps_run_in_order),
		cmocka_unit_test(markers_replace_what_was_inherited),
		cmocka_unit_test(only_the_last_value_of_a_name_that_is_set_stays),
		cmocka_unit_test(numbered_git_settings_stay_paired),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
