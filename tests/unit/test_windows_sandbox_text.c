/* Command lines, variables, messages, the journal's text and the network's filters. */
#include "unit.h"

#include "sandbox/windows/barriers.h"
#include "sandbox/windows/command_line.h"
#include "sandbox/windows/journal.h"
#include "sandbox/windows/message.h"
#include "sandbox/windows/surroundings.h"

TEST(command_lines)
{
#define BATCH "cmd.exe /d /e:on /v:off /s /c "
	static const struct {
		const char *program;
		char *words[5];
		const char *line; /* NULL if it is refused */
	} rows[] = {
		{ "C:\\a b\\x.exe",
		  { "-o=a,b", "", "c d" },
		  "\"C:\\a b\\x.exe\" -o=a,b \"\" \"c d\"" },
		{ "x.exe", { "a\\", "b c\\", "\\\"" }, "\"x.exe\" a\\ \"b c\\\\\" \"\\\\\\\"\"" },
		{ "x.exe", { "*.c" }, "\"x.exe\" \"*.c\"" },
		{ "C:\\CMD.EXE",
		  { "/d", "/c", "echo \"a\" & b" },
		  "\"C:\\CMD.EXE\" /d /s /c \"echo \"a\" & b\"" },
		{ "cmd.exe", { "/C", "type", "a b" }, "\"cmd.exe\" /s /C \"type \"a b\"\"" },
		{ "x.cmd", { "a", "b&c", "d=e" }, BATCH "\"\"x.cmd\" a \"b&c\" \"d=e\"\"" },
		{ "x.BAT. ", { "\"&b" }, BATCH "\"\"x.BAT. \" \"\"\"&b\"\"" },
		{ "x.bat", { "%PATH%" }, BATCH "\"\"x.bat\" \"%%cd:~,%PATH%%cd:~,%\"\"" },
		{ "x.bat", { "a\nb" }, NULL },
		{ "cmd.exe", { "/c", "a\r\nb" }, NULL },
		{ "a\"b.exe", { 0 }, NULL },
	};
	FOR_EACH(row, ROWS(rows)) {
		AUTO_BUFFER struct buffer line = { 0 };
		struct error err;
		assert_int_equal(command_line_build(row->program, row->words, &line, &err) == 0,
				 row->line != NULL);
		if (row->line)
			assert_string_equal(buffer_text(&line), row->line);
	}
}

TEST(a_line_may_be_as_long_as_windows_allows)
{
	const struct {
		const char *program, *without_word;
		size_t limit;
	} rows[] = {
		{ "x.exe", "\"x.exe\" ", 32766 },
		{ "cmd.exe", "\"cmd.exe\" ", 8191 },
		{ "x.bat", BATCH "\"\"x.bat\" \"", 8191 },
	};
	FOR_EACH(row, ROWS(rows))
		for (size_t over = 0; over < 2; over++) {
			AUTO_ARENA struct arena arena = { 0 };
			AUTO_BUFFER struct buffer line = { 0 };
			size_t length = row->limit - strlen(row->without_word) + over;
			char *word = memset(arena_alloc(&arena, length + 1), 'a', length);
			char *words[] = { word, NULL };
			struct error err;
			assert_int_equal(command_line_build(row->program, words, &line, &err) < 0,
					 over);
		}
}

TEST(variables)
{
	AUTO_ARENA struct arena arena = { 0 };
	char *envp[] = { "Path=C:\\bin",  "http_proxy=http://example.com",
			 "=C:=C:\\x",     "A=/dev/null",
			 "Temp=C:\\temp", "GIT_CONFIG_COUNT=1",
			 "broken",        NULL };
	const char *repository = "C:\\ws";
	struct surroundings given = { .sandboxed = true,
				      .egress = EGRESS_ADVISORY,
				      .proxy_port = 7,
				      .system_root = "C:\\W",
				      .scratch = "C:\\own",
				      .stubs = "C:\\stubs",
				      .foreign = { &repository, 1 } };
	string_list list = surroundings_apply(&given, envp, &arena);
	static const char *const expected[][2] = {
		{ "HTTP_PROXY", "http://127.0.0.1:9" },
		{ "PATH", "C:\\stubs;C:\\bin" },
		{ "a", "NUL" },
		{ "TEMP", "C:\\own" },
		{ "SYSTEMROOT", "C:\\W" },
		{ "GIT_CONFIG_VALUE_1", "C:/ws" },
		{ "GIT_CONFIG_COUNT", "2" },
		{ "GIT_ALLOW_PROTOCOL", "file" },
	};
	for (size_t i = 0; i < COUNT_OF(expected); i++)
		assert_string_equal(surroundings_get(&list, expected[i][0]), expected[i][1]);
	assert_string_equal(list.items[0], "=C:=C:\\x");
	FOR_EACH(variable, &list)
		assert_null(strstr(*variable, "example.com"));

	given.egress = EGRESS_PROXY;
	list = surroundings_apply(&given, envp, &arena);
	assert_string_equal(surroundings_get(&list, "ALL_PROXY"), "socks5h://127.0.0.1:7");
	assert_null(surroundings_get(&list, "PIP_NO_INDEX"));
	given.sandboxed = false;
	assert_int_equal(surroundings_apply(&given, envp, &arena).count, 7);
}

TEST(messages)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_BUFFER struct buffer bytes = { 0 };
	const char *variable = "A=\xec\x9a\xb8\n";
	struct message sent = { MESSAGE_SPAWN, .spawn = { .line = "a \"b\"",
							  .job = UINT32_MAX,
							  .variables = { &variable, 1 } } };
	struct message got;
	struct error err;
	size_t length;
	assert_int_equal(message_format(&sent, &bytes, &err), 0);
	assert_int_equal(message_length((uint8_t *)bytes.data, &length, &err), 0);
	assert_int_equal(length + MESSAGE_HEADER_BYTES, bytes.length);
	assert_int_equal(
		message_parse(&arena, bytes.data + MESSAGE_HEADER_BYTES, length, &got, &err), 0);
	assert_string_equal(got.spawn.line, sent.spawn.line);
	assert_string_equal(got.spawn.variables.items[0], variable);
	assert_int_equal(got.spawn.job, UINT32_MAX);

	variable = "A=\xff";
	assert_true(message_format(&sent, &bytes, &err) < 0);
	assert_int_equal(message_length((uint8_t[]){ 0, 0, 0x80, 0 }, &length, &err), 0);
	assert_true(message_length((uint8_t[]){ 1, 0, 0x80, 0 }, &length, &err) < 0);
	static const char *const bad[] = {
		"",
		"[]",
		"{\"version\":1,\"type\":\"ready\",\"process\":1}",
		"{\"version\":2,\"type\":\"ready\",\"process\":1,\"thread\":1}",
		"{\"version\":1,\"type\":\"ready\",\"process\":-1,\"thread\":1}",
		"{\"version\":1,\"type\":\"plea\",\"text\":\"\\u0000\",\"grants\":[]}",
	};
	FOR_EACH(text, ROWS(bad))
		assert_true(message_parse(&arena, *text, strlen(*text), &got, &err) < 0);
}

TEST(journals_of_the_first_version_open)
{
#define JOURNAL(version, sid)                                                                      \
	"\xef\xbb\xbf{\"version\":" version ",\r\n\"marks\":[{\"mark\":\"guard\",\"path\":"        \
	"\"/C:/a\",\"sid\":\"" sid "\",\"complete\":true,\"runs\":[\"0f\"]}]}"
	static const char *const texts[] = { JOURNAL("1", "S-1-5-21-1-2-3-4"),
					     JOURNAL("2", "S-1-5-21-1-2-3-4"), JOURNAL("1", "WD"),
					     "{" };
	AUTO_ARENA struct arena arena = { 0 };
	journal_entry_list entries = { 0 };
	struct error err;
	FOR_EACH(text, ROWS(texts))
		assert_int_equal(journal_parse(&arena, *text, strlen(*text), &entries, &err) == 0,
				 text == texts);
	assert_int_equal(entries.count, 1);
	FOR_EACH(entry, &entries)
		assert_true(entry->mark.kind == MARK_GUARD && entry->complete &&
			    entry->runs.count == 1);
}

static bool passes(const struct barrier_filter *flow)
{
	bool blocked = false;
	FOR_EACH(row, ROWS(barrier_filters)) {
		bool matches = row->layer == flow->layer && row->online == flow->online &&
			       (!row->protocol || row->protocol == flow->protocol) &&
			       (!row->first_port || (row->first_port <= flow->first_port &&
						     flow->first_port <= row->last_port));
		for (int bit = 0; bit < row->prefix_bits; bit++)
			matches &= !((row->address[bit / 8] ^ flow->address[bit / 8]) &
				     0x80 >> bit % 8);
		if (matches && row->permit)
			return true;
		blocked |= matches;
	}
	return !blocked;
}

TEST(the_filters_leave_the_offline_account_only_the_proxy)
{
	enum { TCP = PROTOCOL_NUMBER_TCP, UDP = PROTOCOL_NUMBER_UDP };
	/* `permit` is what is expected. */
	static const struct barrier_filter flows[] = {
		{ "",
		  LAYER_CONNECT_V4,
		  false,
		  true,
		  TCP,
		  { 127, 0, 0, 1 },
		  0,
		  PROXY_FIRST_PORT,
		  0 },
		{ "",
		  LAYER_CONNECT_V4,
		  false,
		  false,
		  TCP,
		  { 127, 0, 0, 1 },
		  0,
		  PROXY_LAST_PORT + 1,
		  0 },
		{ "",
		  LAYER_CONNECT_V4,
		  false,
		  false,
		  UDP,
		  { 127, 0, 0, 1 },
		  0,
		  PROXY_FIRST_PORT,
		  0 },
		{ "",
		  LAYER_CONNECT_V4,
		  false,
		  false,
		  TCP,
		  { 192, 0, 2, 1 },
		  0,
		  PROXY_FIRST_PORT,
		  0 },
		{ "", LAYER_CONNECT_V4, false, false, UDP, { 192, 0, 2, 1 }, 0, 53, 0 },
		{ "", LAYER_CONNECT_V6, false, false, TCP, { 0x20, 1, 0xd, 0xb8 }, 0, 443, 0 },
		{ "", LAYER_ACCEPT_V4, false, false, TCP, { 192, 0, 2, 1 }, 0, 1, 0 },
		{ "", LAYER_ACCEPT_V6, false, false, TCP, { 0x20, 1, 0xd, 0xb8 }, 0, 1, 0 },
		{ "", LAYER_CONNECT_V4, true, true, TCP, { 192, 0, 2, 1 }, 0, 443, 0 },
		{ "", LAYER_CONNECT_V4, true, false, TCP, { 169, 254, 7, 7 }, 0, 80, 0 },
		{ "", LAYER_CONNECT_V4, true, true, UDP, { 169, 254, 7, 7 }, 0, 53, 0 },
		{ "", LAYER_CONNECT_V6, true, false, TCP, { 0xfe, 0xbf }, 0, 80, 0 },
	};
	FOR_EACH(flow, ROWS(flows))
		assert_int_equal(passes(flow), flow->permit);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(command_lines),
		cmocka_unit_test(a_line_may_be_as_long_as_windows_allows),
		cmocka_unit_test(variables),
		cmocka_unit_test(messages),
		cmocka_unit_test(journals_of_the_first_version_open),
		cmocka_unit_test(the_filters_leave_the_offline_account_only_the_proxy),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
