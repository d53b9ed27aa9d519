#include "unit.h"

#include "approval/box.h"
#include "approval/columns.h"
#include "approval/prompt_keys.h"
#include "cli/shell_editor.h"

static const char *joined(string_list lines, struct arena *arena)
{
	const char *text = "";
	FOR_EACH(line, &lines)
		text = arena_printf(arena, "%s%s\n", text, *line);
	return text;
}

TEST(a_box_at_40_columns)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct question question = {
		.kind = QUESTION_SKILL,
		.owner = { .session = "child", .parent = "main" },
		.op = "connect",
		.target = "example.com:443",
		.protocol = "https",
		.rule = "not listed",
		.reason = "a\u200bb\n",
		.note = "ours",
		.advice = "low risk",
		.command = "fetch --from example.com --into the/folder",
		.skill = "notes",
		.grants = { (const char *[]){ "host:example.com:443" }, 1 },
		.lifetimes = 1U << LIFETIME_ONCE | 1U << LIFETIME_PROJECT,
	};
	struct box box = box_lay_out(&question, &(struct box_style){ .columns = 40 }, &arena);
	assert_string_equal(joined(box.body, &arena), "+- ultari: allow this for a skill? ----\n"
						      "| What     connect example.com:443 \n"
						      "|          (https)\n"
						      "| Gives    host:example.com:443\n"
						      "| Why      not listed\n"
						      "| Note     ours\n"
						      "| Command  fetch --from example.com \n"
						      "|          --into the/folder\n"
						      "| Skill    notes\n"
						      "| Session  child\n"
						      "| Parent   main\n"
						      "| It says  > a\\u{200b}b\\x0a\n"
						      "| Reviewer low risk\n");
	assert_string_equal(box.choices.items[1], "| [y] Allow  [p] Always in this project");
	assert_false(box.shortened);
}

TEST(a_key_gives_only_what_is_on_offer)
{
	enum lifetime lifetime;
	struct question question = { .lifetimes = 1U << LIFETIME_ONCE };
	assert_true(box_key_allows(&question, 'y', &lifetime) && lifetime == LIFETIME_ONCE);
	assert_false(box_key_allows(&question, 's', &lifetime));
	question.lifetimes |= 1U << LIFETIME_COMMAND | 1U << LIFETIME_SESSION;
	assert_true(box_key_allows(&question, 'y', &lifetime) && lifetime == LIFETIME_COMMAND);
	assert_true(box_key_allows(&question, 's', &lifetime) && lifetime == LIFETIME_SESSION);
	assert_false(box_key_allows(&question, 'p', &lifetime));
}

TEST(marks_stay_with_their_character)
{
	assert_int_equal(columns_of_text("a울e\u0301", 7), 4);
	assert_int_equal(columns_fit("e\u0301울", 2), 3);
}

TEST(a_key_counts_alone_and_after_a_pause)
{
	struct keys keys = { .counts_from_ms = 500 };
	assert_int_equal(keys_pick(&keys, "y", 1, 499), 0);
	assert_int_equal(keys_pick(&keys, "\x03", 1, 0), KEY_INTERRUPT);
	assert_int_equal(keys_pick(&keys, "Y", 1, 500), 'y');
	assert_int_equal(keys_pick(&keys, "yy", 2, 500), 0);
	keys_pass_over(&keys, "x", 1, 600);
	assert_int_equal(keys.counts_from_ms, 600 + KEYS_QUIET_TYPING_MS);
	const char *unfinished[] = { "\033[200~a", "\033]52;c;", "\033[?1;" };
	FOR_EACH(input, ROWS(unfinished)) {
		keys = (struct keys){ 0 };
		keys_pass_over(&keys, *input, strlen(*input), 0);
		assert_int_equal(keys_pick(&keys, "y", 1, 2999), 0);
		assert_int_equal(keys_pick(&keys, "y", 1, 3000), 'y');
	}
}

TEST(what_a_question_changed_is_put_back)
{
	const struct {
		const char *output, *restoring;
	} rows[] = {
		{ "text \033[1m\033]0;title\a울", "\033[?2004l" },
		{ "\033[?1000;2004h\033[?25l", "\033[?25l\033[?1000h" },
		{ "\033[?1000h\033c", "\033[?2004l" },
		{ "\033[2;9r\033[?2004h", "\0337\033[2;9r\0338" },
		{ "\033[?2004h\033]0;ti", "\033]0;ti" },
		{ "\033[?2004h\xec\x9a", "\xec\x9a" },
	};
	FOR_EACH(row, ROWS(rows)) {
		struct screen screen = { 0 };
		AUTO_BUFFER struct buffer out = { 0 };
		screen_follow(&screen, row->output, strlen(row->output));
		screen_add_restore(&screen, &out);
		assert_string_equal(buffer_text(&out), row->restoring);
	}
}

TEST(keys_edit_the_line)
{
	const struct {
		const char *keys, *line;
	} rows[] = {
		{ "ac\033[Db", "abc" },
		{ "ac\033ODb", "abc" },
		{ "ae\u0301\177", "a" },
		{ "a울\002\033[3~", "a" },
		{ "one two\027", "one " },
		{ "one two\033b\013x", "one x" },
		{ "one two\033b\025", "two" },
		{ "new\020\020\020", "first" },
		{ "new\020\016\016", "new" },
		{ "irs\022", "first" },
		{ "a\033[?1;2c\033]11;rgb:0/0/0\033\\b", "ab" },
	};
	string_list history = { (const char *[]){ "first", "second" }, 2 };
	FOR_EACH(row, ROWS(rows)) {
		AUTO_EDITOR struct editor editor = { .history = &history };
		for (const char *key = row->keys; *key; key++)
			assert_int_equal(editor_take(&editor, *key), EDIT_GOES_ON);
		assert_int_equal(editor_take(&editor, '\r'), EDIT_ENTERED);
		assert_string_equal(buffer_text(&editor.line), row->line);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_box_at_40_columns),
		cmocka_unit_test(a_key_gives_only_what_is_on_offer),
		cmocka_unit_test(marks_stay_with_their_character),
		cmocka_unit_test(a_key_counts_alone_and_after_a_pause),
		cmocka_unit_test(what_a_question_changed_is_put_back),
		cmocka_unit_test(keys_edit_the_line),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
