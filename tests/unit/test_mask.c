#include "store/mask.h"
#include "store/seal.h"
#include "unit.h"

static char *const environment[] = { "API_TOKEN=dummy-value-1234", "DB_PASSWORD=it's a dummy",
				     "SHORT_SECRET=pear",          "USE_TOKEN=true",
				     "EDITOR=plain-old-editor",    NULL };

static const char *masked(const char *text, struct arena *arena)
{
	string_list secrets = { 0 };
	mask_collect(environment, arena, &secrets);
	return mask_text(text, &secrets, arena);
}

TEST(only_the_value_is_hidden)
{
	static const char *const rows[][2] = {
		{ "echo xdummy-value-1234y", "echo x[hidden]y" },
		{ "echo 'it'\\''s a dummy' done", "echo '[hidden]' done" },
		{ "X_PASSWORD_COMMAND=fetch a", "X_PASSWORD_COMMAND=fetch a" },
		{ "a --password-cmd=fetchit", "a --password-cmd=fetchit" },
		{ "TOKEN=./program; $TOKEN", "TOKEN=./program; $TOKEN" },
		{ "COMMAND_TOKEN=abc a", "COMMAND_TOKEN=[hidden] a" },
		{ "pear appears", "[hidden] appears" },
		{ "env 'TOKEN=abc' make", "env 'TOKEN=[hidden]' make" },
		{ "env 'PASSWORD=a b;$c' make", "env 'PASSWORD=[hidden]' make" },
		{ "PASSWORD=\"a b\" make", "PASSWORD=\"[hidden]\" make" },
		{ "sh -c 'TOKEN='\\''abc'\\'' make'", "sh -c 'TOKEN='\\''[hidden]'\\'' make'" },
		{ "db '--password=p$w&d' x", "db '--password=[hidden]' x" },
		{ "tool --api-key abcdefgh x", "tool --api-key [hidden] x" },
		{ "git clone https://me:p@ss@a.test/r", "git clone https://me:[hidden]@a.test/r" },
		{ "https://aaaaaaaaaabbbbbbbbbbcc@a.test", "https://[hidden]@a.test" },
		{ "'https://a.test/?token=abc&page=2'", "'https://a.test/?token=[hidden]&page=2'" },
		{ "curl -H 'Authorization: Bearer abc.def' x",
		  "curl -H 'Authorization: Bearer [hidden]' x" },
		{ "curl -H 'X-Api-Key: abcdefgh' x", "curl -H 'X-Api-Key: [hidden]' x" },
		{ "curl -u me:dummy-pw x", "curl -u me:[hidden] x" },
		{ "{\"password\": \"a b\", \"n\": 1}", "{\"password\": \"[hidden]\", \"n\": 1}" },
		{ "-----BEGIN PRIVATE KEY-----\nAAAABBBBCCCCDDDD\n-----END",
		  "-----BEGIN PRIVATE KEY-----\n[hidden]\n-----END" },
		{ "app -e 'PASSWORD=p$w' x", "app -e 'PASSWORD=[hidden]' x" },
		{ "curl -u 'me:dummy pass word' x", "curl -u 'me:[hidden]' x" },
		{ "A=1 PGPASSWORD='a b' psql -c x", "A=1 PGPASSWORD='[hidden]' psql -c x" },
		{ "cd ${A} 2>&1; (TOKEN='a b' sh x)", "cd ${A} 2>&1; (TOKEN='[hidden]' sh x)" },
		{ "env 'PGPASSWORD=a b' psql -c x", "env 'PGPASSWORD=[hidden]' psql -c x" },
		{ "# a note\nexport TOKEN=\"a b\"; sh x",
		  "# a note\nexport TOKEN=\"[hidden]\"; sh x" },
		{ "/bin/bash -lc 'db --password \"a b\"'",
		  "/bin/bash -lc 'db --password \"[hidden]\"'" },
		{ "bash -lc 'PASSWORD='\\''a b'\\'' db'",
		  "bash -lc 'PASSWORD='\\''[hidden]'\\'' db'" },
		{ "bash -c $'ls\\012TOKEN=\\047a b\\047 db'",
		  "bash -c $'ls\\012TOKEN=\\047[hidden]\\047 db'" },
		{ "sh -c $'ls\\012TOKEN=abc cut\\01", "sh -c $'ls\\012TOKEN=[hidden] cut'" },
		/* Nothing that would run may go with it. */
		{ "ssh a.test TOKEN='a;rm b'", "ssh a.test TOKEN='[hidden];rm b'" },
		{ "ssh a.test \\; TOKEN='a;rm b'", "ssh a.test \\; TOKEN='[hidden];rm b'" },
		{ "eval $(A=1) TOKEN='a;rm b'", "eval $(A=1) TOKEN='[hidden];rm b'" },
		{ "eval >|A=1 TOKEN='a;rm b'", "eval >|A=1 TOKEN='[hidden];rm b'" },
		{ "eval ${x:-y; TOKEN='a;rm b'}", "eval ${x:-y; TOKEN='[hidden];rm b'}" },
		{ "eval @(x|TOKEN='a;rm b;')", "eval @(x|TOKEN='[hidden];rm b;')" },
		{ "cp -u 'a:dummy/../../b' c", "cp -u 'a:dummy/../../b' c" },
		{ "sh -c 'eval TOKEN=\"a;rm b\"'", "sh -c 'eval TOKEN=\"[hidden];rm b\"'" },
		{ "# '\necho '; TOKEN='; rm b; ' '", "# '\necho '; TOKEN='; rm b; ' '" },
		{ "cat <<E\nTOKEN='a\nE\nTOKEN='; rm b; '",
		  "cat <<E\nTOKEN='[hidden]\nE\nTOKEN='; rm b; '" },
		{ "sh -c 'TOKEN=a rm -r b'", "sh -c 'TOKEN=[hidden] rm -r b'" },
		{ "/bin/sh -c -- '-key=a;rm b'", "/bin/sh -c -- '-key=[hidden];rm b'" },
		{ "ssh a.test env 'TOKEN=a rm b'", "ssh a.test env 'TOKEN=[hidden] rm b'" },
		{ "TOKEN='a;rm b'; eval $TOKEN", "TOKEN='[hidden];rm b'; eval $TOKEN" },
		{ "TOKEN=a;rm b", "TOKEN=[hidden];rm b" },
		{ "env TOKEN=a$IFS/bin/rm", "env TOKEN=[hidden]$IFS/bin/rm" },
		{ "env \"TOKEN=\"a rm \"b\"", "env \"TOKEN=\"[hidden] rm \"b\"" },
	};
	AUTO_ARENA struct arena arena = { 0 };
	for (size_t i = 0; i < COUNT_OF(rows); i++)
		assert_string_equal(masked(rows[i][0], &arena), rows[i][1]);
}

TEST(look_alikes_and_commands_stay)
{
	static const char *const rows[] = {
		"plain-old-editor true",
		"TOKEN=$(rm b)",
		"TOKEN=\"$(rm b)\"",
		"TOKEN=`rm b`",
		"TOKEN=$OTHER",
		"TOKEN_FILE=/run/t MONKEY=1x",
		"rm -r TOKEN=/../../b",
		"rm --token /home/me",
		"https://a.test:8080/x@y",
		"https://a.test:80#@b",
		"ssh://git@a.test/r",
		"write:/a/token env:API_TOKEN",
		"host:auth:443",
		"docker run -u 1000:1000",
		"TOKEN=",
	};
	AUTO_ARENA struct arena arena = { 0 };
	for (size_t i = 0; i < COUNT_OF(rows); i++)
		assert_string_equal(masked(rows[i], &arena), rows[i]);
}

TEST(an_option_and_its_value_may_be_two_words)
{
	AUTO_ARENA struct arena arena = { 0 };
	static const char *const rows[][3] = {
		{ "--token", "abcdefgh", "[hidden]" },
		{ "--name", "abcdefgh", "abcdefgh" },
		{ "-H", "Authorization: Basic abcdefgh", "Authorization: Basic [hidden]" },
		{ "env", "PASSWORD=a b", "PASSWORD=[hidden]" },
		{ "-c", "PASSWORD=a b", "PASSWORD=[hidden] b" },
		{ "-c", "PASSWORD='a b' c", "PASSWORD='[hidden]' c" },
	};
	for (size_t i = 0; i < COUNT_OF(rows); i++) {
		string_list words = { (const char **)rows[i], 2 };
		assert_string_equal(mask_words(&words, &(string_list){ 0 }, &arena).items[1],
				    rows[i][2]);
	}
}

/* The digests are sha256sum's. The lengths lie around the end of a block. */
TEST(a_seal_is_sha_256)
{
	static const struct {
		size_t length;
		const char *digest;
	} rows[] = {
		{ 0, "9a1c527a083b58469cd1247173d1763c599d2046629cb6628643c501548139e1" },
		{ 51, "50178796c4a90af729f5a2a4fe0183a7e3c46d821caa5f53cbd2ef2e0e5caf29" },
		{ 52, "9da053ab3f4b061922d00aa5ce3773f2b26af51b7d0c38217442378c06508cc2" },
		{ 60, "846a1fc47b3025ef5e95222d0f19ce73566fd45d390531f83cc901a156ced78d" },
		{ 1000, "e1c06451db9eed7de882863b457a680877193022b5024877d95c1fba9c1463ae" },
	};
	AUTO_ARENA struct arena arena = { 0 };
	FOR_EACH(row, ROWS(rows)) {
		const char *word = memset(arena_alloc(&arena, row->length + 1), 'a', row->length);
		assert_string_equal(seal_words("/p", &word, 1, &arena), row->digest);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_the_value_is_hidden),
		cmocka_unit_test(look_alikes_and_commands_stay),
		cmocka_unit_test(an_option_and_its_value_may_be_two_words),
		cmocka_unit_test(a_seal_is_sha_256),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
