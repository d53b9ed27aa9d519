#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "server/lines.h"
#include "unit.h"

static void expect_line(struct line_reader *reader, const char *text)
{
	struct line line;
	assert_int_equal(line_reader_next(reader, &line), LINE_READY);
	assert_int_equal(line.length, strlen(text));
	assert_memory_equal(line.text, text, line.length);
}

static void feed(struct line_reader *reader, int fd, const char *text)
{
	assert_int_equal(write(fd, text, strlen(text)), strlen(text));
	line_reader_fill(reader);
}

static void lines_come_whole_however_they_were_saved_or_cut(void **state)
{
	(void)state;
	int ends[2];
	assert_int_equal(pipe2(ends, O_NONBLOCK), 0);
	struct line_reader reader = { .fd = ends[0] };
	struct line line;
	feed(&reader, ends[1], "\xef\xbb\xbf{}\r\n\r\n  \nsec");
	expect_line(&reader, "{}");
	assert_int_equal(line_reader_next(&reader, &line), LINE_NONE);
	feed(&reader, ends[1], "ond\nlast");
	expect_line(&reader, "second");
	assert_int_equal(line_reader_next(&reader, &line), LINE_NONE);
	line_reader_fill(&reader);
	assert_false(reader.ended);
	close(ends[1]);
	line_reader_fill(&reader);
	assert_true(reader.ended);
	expect_line(&reader, "last");
	line_reader_free(&reader);
	close(ends[0]);
}

static void a_long_line_is_refused_once_and_the_next_is_read(void **state)
{
	(void)state;
	static char block[32 << 10];
	memset(block, 'x', sizeof(block) - 1);
	int ends[2];
	assert_int_equal(pipe(ends), 0);
	struct line_reader reader = { .fd = ends[0] };
	struct line line;
	int refusals = 0;
	for (size_t i = 0; i < LINE_MAX_BYTES / sizeof(block) + 9; i++) {
		feed(&reader, ends[1], block);
		refusals += line_reader_next(&reader, &line) == LINE_TOO_LONG;
	}
	assert_int_equal(refusals, 1);
	assert_true(reader.held.capacity < LINES_BACKLOG_BYTES);
	feed(&reader, ends[1], "x\nnext\n");
	expect_line(&reader, "next");
	line_reader_free(&reader);
	close(ends[0]);
	close(ends[1]);
}

static void a_slow_reader_gets_everything_and_a_lost_one_nothing(void **state)
{
	(void)state;
	int ends[2];
	assert_int_equal(pipe2(ends, O_NONBLOCK), 0);
	struct line_reader reader = { .fd = ends[0] };
	struct line_writer writer = { .fd = ends[1] };
	int count = 0;
	for (; !line_writer_is_full(&writer); count++)
		line_writer_add_json(&writer, json_pack("{s:i}", "n", count));
	for (int next = 0; next < count;) {
		line_writer_flush(&writer);
		line_reader_fill(&reader);
		struct error err;
		for (struct line line; line_reader_next(&reader, &line) == LINE_READY; next++) {
			json_t *value = line_parse(line, &err);
			assert_int_equal(json_integer_value(json_object_get(value, "n")), next);
			json_decref(value);
		}
	}
	(void)signal(SIGPIPE, SIG_IGN);
	close(ends[0]);
	line_writer_add(&writer, (struct line){ "{}", 2 });
	line_writer_flush(&writer);
	assert_true(writer.broken);
	assert_int_equal(line_writer_unsent(&writer), 0);
	line_reader_free(&reader);
	line_writer_free(&writer);
	close(ends[1]);
}

static void a_long_string_is_read_as_jansson_reads_it(void **state)
{
	(void)state;
	/* Each * is a long run of digits, and each @ a NUL. */
	static const char *const forms[] = {
		"{'a':'','b':{'c':'x','d':'*'},'e':''}",
		"{'a':['*'],'b':''}",
		"{'*':''}",
		"{'*':1,'a':'\\u0000'}",
		"{'a':'\\u0000','b':'*'}",
		"{'a':'*','b':'\\u0000'}",
		"{'a':'*','b':'\\\\u0000'}",
		"{'a':'*','n':1@,'b':'\\u0000'}",
		"{'a':'*','a':1}",
		"{'a':'\\'*'}",
		"{'a':'\\n*'}",
		"{'a':'\\u0041*'}",
		"{'a':'\\q*'}",
		"{'a':'*\\n'}",
		"{'a':'*\t'}",
		"{'a':'*\xc3\xa9'}",
		"{'a':'*\xff'}",
		"{'a':'*'} x",
		"{'a':'*",
		"{'a':*}",
		"'*'",
		"*",
	};
	FOR_EACH(form, ROWS(forms)) {
		AUTO_BUFFER struct buffer text = { 0 };
		for (const char *at = *form; *at; at++)
			if (*at == '*')
				buffer_printf(&text, "%0*d", 1 << 16, 7);
			else if (*at == '@')
				buffer_add_bytes(&text, "", 1);
			else
				buffer_add_bytes(&text, *at == '\'' ? "\"" : at, 1);
		struct error err;
		json_auto_t *ours = line_parse((struct line){ text.data, text.length }, &err);
		json_auto_t *plain =
			json_loadb(text.data, text.length, JSON_REJECT_DUPLICATES, NULL);
		if (plain ? !json_equal(ours, plain) : ours != NULL)
			fail_msg("%s", *form);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(lines_come_whole_however_they_were_saved_or_cut),
		cmocka_unit_test(a_long_line_is_refused_once_and_the_next_is_read),
		cmocka_unit_test(a_slow_reader_gets_everything_and_a_lost_one_nothing),
		cmocka_unit_test(a_long_string_is_read_as_jansson_reads_it),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
