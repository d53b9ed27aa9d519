#include "unit.h"

#include "policy/grant.h"

TEST(every_spelling_is_read_and_written)
{
	static const struct {
		const char *text;
		enum grant_kind kind;
		const char *written;
	} rows[] = {
		{ "read:/a b:c", GRANT_READ, NULL },
		{ "write:~/x", GRANT_WRITE, NULL },
		{ "host:Example.COM:443", GRANT_HOST, "host:example.com:443" },
		{ "host:::1", GRANT_HOST, "host:[::1]" },
		{ "host:[::1]:80", GRANT_HOST, NULL },
		{ "port:65535", GRANT_PORT, NULL },
		{ "socket:/run/s", GRANT_SOCKET, NULL },
		{ "env:A_KEY", GRANT_ENV, NULL },
		{ "network", GRANT_NETWORK, NULL },
		{ "gpu", GRANT_GPU, NULL },
		{ "git", GRANT_GIT, NULL },
	};
	FOR_EACH(row, ROWS(rows)) {
		AUTO_ARENA struct arena arena = { 0 };
		AUTO_BUFFER struct buffer written = { 0 };
		struct grant grant;
		struct error err;
		assert_int_equal(grant_parse(&arena, row->text, &grant, &err), 0);
		assert_int_equal(grant.kind, row->kind);
		grant_format(&grant, &written);
		assert_string_equal(buffer_text(&written), row->written ? row->written : row->text);
	}
}

TEST(bad_spellings_are_refused)
{
	static const char *const rows[] = {
		"",
		"read",
		"read:",
		"rea:/a",
		"READ:/a",
		"network:",
		"git:x",
		"port:0",
		"port:65536",
		"port:-1",
		"port:1x",
		"port:99999999999999999999",
		"host:a.test:",
		"host::80",
		"host:a b",
		"host:[::1",
		"host:[::1]x",
		"host:[a]",
		"host:[1.2.3.4]",
		"host:1.2.3.4:80:80",
		"host:[1::2::3]:80",
		"host:*.test",
		"host:a.test/x",
		"env:A=b",
		"env:AWS_*",
	};
	FOR_EACH(row, ROWS(rows)) {
		AUTO_ARENA struct arena arena = { 0 };
		struct grant grant;
		struct error err;
		if (grant_parse(&arena, *row, &grant, &err) != -EINVAL)
			fail_msg("accepted %s", *row);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_spelling_is_read_and_written),
		cmocka_unit_test(bad_spellings_are_refused),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
