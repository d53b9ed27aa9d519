#include <fcntl.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <time.h>

#include "base/file.h"
#include "base/private_file.h"
#include "base/text.h"
#include "scratch_store.h"
#include "store/record.h"

#define WORDS(...)                                                                                 \
	((string_list){ (const char *[]){ __VA_ARGS__ },                                           \
			COUNT_OF(((const char *[]){ __VA_ARGS__ })) })

enum { EVERY_LIFETIME = (2 << LIFETIME_PROJECT) - 1, TWO_DAYS = 2 * 24 * 3600 };

static const struct owner plain = { .project = "/p" };
static const struct owner in_session = { .project = "/p", .session = "s" };
static const struct owner in_turn = { .project = "/p", .session = "s", .turn = "t" };

static struct question about(struct owner owner, string_list grants)
{
	return (struct question){ .owner = owner,
				  .op = "create",
				  .target = "/x",
				  .grants = grants,
				  .lifetimes = EVERY_LIFETIME };
}

static struct posting *post(struct question *question)
{
	struct posting *posting = NULL;
	OK(desk_post(&store, question, &arena, &posting, &err));
	return posting;
}

static int say_yes(const char *id, enum lifetime lifetime)
{
	return desk_answer(
		&store, id,
		&(struct answer){ .allowed = true, .lifetime = lifetime, .by = "client" }, &err);
}

static void approve(struct question question, enum lifetime lifetime)
{
	AUTO_POSTING struct posting *posting = post(&question);
	assert_non_null(posting);
	OK(say_yes(question.id, lifetime));
}

static open_question_list open_questions(void)
{
	open_question_list list;
	OK(desk_list(&store, &arena, &list, &err));
	return list;
}

static bool is_ready(waitable thing)
{
	return wait_for_any(&thing, 1, 0) == 0;
}

static void make_old(const char *path)
{
	struct timeval then = { .tv_sec = time(NULL) - TWO_DAYS };
	assert_int_equal(utimes(path, (struct timeval[]){ then, then }), 0);
}

static void append_to(const char *path, const char *text)
{
	AUTO_DISK_UNLOCK disk_file file = DISK_NONE;
	OK(disk_lock(path, 0, &file));
	OK(disk_append(file, text, strlen(text)));
}

static const char *content_of(const char *path)
{
	AUTO_BUFFER struct buffer text = { 0 };
	OK(file_read(AT_FDCWD, path, SIZE_MAX, &text));
	return arena_strdup(&arena, buffer_text(&text));
}

static const char *project_file(void)
{
	return arena_printf(&arena, "%s.jsonl",
			    store_hashed_path(&store, "projects", "/p", &arena));
}

static bool add_event(void *events, const json_t *record)
{
	buffer_printf(events, "%s ", json_string_value(json_object_get(record, "event")));
	return true;
}

static const char *logged(struct log_filter filter)
{
	AUTO_BUFFER struct buffer events = { 0 };
	OK(log_search(&store, &filter, add_event, &events, &err));
	return arena_strdup(&arena, buffer_text(&events));
}

TEST(reading_makes_nothing)
{
	assert_int_equal(saved_for(in_turn).count + open_questions().count, 0);
	assert_string_equal(logged((struct log_filter){ 0 }), "");
	assert_false(desk_has_approver(&store));
	assert_int_equal(access(store.root, F_OK), -1);
	store.root = NULL;
	assert_int_equal(saved_for(in_turn).count + open_questions().count, 0);
	assert_true(log_add(&store, &plain, "run", NULL, &err) < 0);
}

TEST(the_first_answer_counts_and_gives_only_what_was_asked)
{
	struct question question = about(plain, WORDS("write:/a", "write:/b"));
	question.lifetimes = 1U << LIFETIME_PROJECT;
	AUTO_POSTING struct posting *posting = post(&question);
	struct answer heard, yes = { .allowed = true,
				     .lifetime = LIFETIME_PROJECT,
				     .grants = WORDS("network", "write:/b") };
	assert_int_equal(say_yes(question.id, LIFETIME_ONCE), -EINVAL);
	assert_false(is_ready(posting_bell(posting)));
	assert_int_equal(posting_take(posting, &arena, &heard, &err), 0);

	OK(desk_answer(&store, question.id, &yes, &err));
	assert_int_equal(desk_answer(&store, question.id, &(struct answer){ 0 }, &err), -ENOENT);
	assert_true(is_ready(posting_bell(posting)));
	assert_int_equal(posting_take(posting, &arena, &heard, &err), 1);
	assert_true(heard.allowed && lists_are_equal(&heard.grants, &WORDS("write:/b")));
	assert_int_equal(saved_for(plain).count, 1);
	assert_string_equal(logged((struct log_filter){ 0 }), "question answer grant ");
}

TEST(each_lifetime_holds_as_far_as_it_says)
{
	for (enum lifetime each = LIFETIME_ONCE; each <= LIFETIME_PROJECT; each++)
		for (int repeat = 0; repeat < 2; repeat++)
			approve(about(in_turn, WORDS("git")), each);
	approve(about(in_session, WORDS("gpu")), LIFETIME_TURN);
	assert_int_equal(saved_for(in_turn).count, 3);
	assert_int_equal(saved_for(in_session).count, 2);
	assert_int_equal(
		saved_for((struct owner){ .project = "/p", .session = "child", .parent = "s" })
			.count,
		1);
	assert_int_equal(saved_for((struct owner){ .project = "/q", .session = "s" }).count, 0);
	OK(saved_end_turn(&store, &in_turn, &err));
	assert_int_equal(saved_for(in_turn).count, 2);
	OK(session_end(&store, "s", &err));
	assert_int_equal(saved_for(in_turn).count, 1);
	OK(saved_revoke_all(&store, &(saved_list){ saved_for(plain).items, 1 }, &err));
	assert_int_equal(saved_for(in_turn).count, 0);
	assert_string_equal(logged((struct log_filter){ .events = WORDS("revoke") }),
			    "revoke revoke revoke ");
}

TEST(a_yes_saves_what_the_kind_of_question_says)
{
	struct question skill = about(plain, WORDS("write:/\xff\\xff")),
			tool = about(plain, (string_list){ 0 }), command = tool;
	skill.kind = QUESTION_SKILL;
	skill.script = "/s/\xfe";
	tool.kind = QUESTION_TOOL;
	command.kind = QUESTION_ESCALATION;
	command.prefix = WORDS("make", "\xfd", "");
	approve(skill, LIFETIME_PROJECT);
	approve(tool, LIFETIME_PROJECT);
	approve(command, LIFETIME_PROJECT);
	const struct saved *saved = saved_for(plain).items;
	assert_string_equal(saved[0].name, skill.grants.items[0]);
	assert_string_equal(saved[0].script, skill.script);
	assert_true(saved[1].kind == SAVED_TOOL && texts_are_equal(saved[1].name, "/x"));
	assert_int_equal(saved[2].kind, SAVED_ESCALATION);
	assert_true(saved_covers(&saved[2], WORDS("make", "\xfd", "", "all").items, 4));
	assert_false(saved_covers(&saved[2], WORDS("make", "\\xfd", "").items, 3));
	assert_false(saved_covers(&saved[2], WORDS("make", "\xfd").items, 2));
}

TEST(a_prefix_with_a_secret_works_and_is_not_kept)
{
	struct question question = about(plain, (string_list){ 0 });
	question.kind = QUESTION_COMMAND;
	question.prefix = WORDS("env", "TOKEN=dummy-one", "make");
	question.exact = true;
	approve(question, LIFETIME_PROJECT);
	const struct saved *saved = saved_for(plain).items;
	assert_true(saved_covers(saved, question.prefix.items, 3));
	assert_false(saved_covers(saved, saved->prefix.items, 3));
	assert_false(saved_covers(saved, WORDS("env", "TOKEN=dummy-two", "make").items, 3));
	assert_false(saved_covers(saved, WORDS("env", "TOKEN=dummy-one", "make", "x").items, 4));
	assert_null(strstr(content_of(project_file()), "dummy-one"));
	assert_null(strstr(content_of(in_store("log/current.jsonl")), "dummy-one"));
}

TEST(a_question_that_was_left_is_replaced_answered_or_expires)
{
	struct question first = about(plain, WORDS("git")), again = first,
			other = about(plain, WORDS("gpu"));
	struct question *all[] = { &first, &again, &other };
	other.id = "0123456789";
	for (size_t i = 0; i < COUNT_OF(all); i++) {
		struct posting *posting = post(all[i]);
		posting_leave(&posting);
	}
	assert_int_equal(open_questions().count, 2);
	assert_false(open_questions().items[0].waiting);
	assert_int_equal(say_yes(first.id, LIFETIME_PROJECT), -ENOENT);
	OK(say_yes(again.id, LIFETIME_PROJECT));
	assert_int_equal(saved_for(plain).count, 1);
	make_old(in_store("questions/0123456789.json"));
	assert_int_equal(open_questions().count, 0);
	approve(about(plain, WORDS("network")), LIFETIME_ONCE);
	assert_int_equal(rmdir(in_store("questions")), 0);
}

TEST(askers_and_approvers_hear_of_each_other)
{
	struct question question = about(plain, WORDS("git"));
	AUTO_POSTING struct posting *posting = post(&question);
	assert_true(posting_watch_approver(posting) == WAITABLE_NONE);
	AUTO_APPROVER struct approver *approver = NULL;
	OK(desk_attach(&store, &approver, &err));
	assert_true(desk_has_approver(&store) && is_ready(posting_bell(posting)));
	waitable watch = posting_watch_approver(posting);
	assert_false(is_ready(watch) || is_ready(approver_bell(approver)));
	approve(about(plain, WORDS("gpu")), LIFETIME_ONCE);
	assert_true(is_ready(approver_bell(approver)));
	approver_hush(approver);
	assert_false(is_ready(approver_bell(approver)));
	desk_detach(&approver);
	assert_true(is_ready(watch) && !desk_has_approver(&store));
}

TEST(a_yes_that_cannot_be_logged_or_saved_is_a_no)
{
	const char *obstacles[] = { project_file(), in_store("log/current.jsonl") };
	for (size_t i = 0; i < COUNT_OF(obstacles); i++) {
		struct question question = about(plain, WORDS("git"));
		AUTO_POSTING struct posting *posting = post(&question);
		OK(disk_remove(obstacles[i]));
		OK(private_folder_make(obstacles[i]));
		assert_true(say_yes(question.id, LIFETIME_PROJECT) < 0);
		struct answer heard;
		assert_true(is_ready(posting_bell(posting)) &&
			    posting_take(posting, &arena, &heard, &err) < 0);
		OK(disk_remove(obstacles[i]));
		assert_int_equal(saved_for(plain).count, 0);
	}
}

TEST(damage_and_newer_records_are_reported_and_outlive_a_rewrite)
{
	approve(about(plain, WORDS("git")), LIFETIME_PROJECT);
	const char *strange =
		"{\"v\":2,\"grant\":\"network\"}\n{\"v\":1,\"id\":\"x\"}\n{\"v\":1,\"id\":\"to";
	append_to(project_file(), strange);
	approve(about(plain, WORDS("gpu")), LIFETIME_PROJECT);
	assert_int_equal(saved_for(plain).count, 2);
	assert_int_equal(store.damage.count, 3);
	assert_non_null(
		strstr(store.damage.items[0], ".jsonl:2: passed over: a record of format 2"));
	saved_list all = saved_for(plain);
	OK(saved_revoke_all(&store, &all, &err));
	assert_string_equal(content_of(project_file()), arena_printf(&arena, "%s\n", strange));
}

TEST(a_session_has_one_project_and_ends_when_idle)
{
	struct session session;
	approve(about(in_session, WORDS("git")), LIFETIME_SESSION);
	assert_true(session_use(&store, &(struct owner){ .project = "/q", .session = "s" }, &arena,
				&session, &err) < 0);
	OK(session_use(&store, &in_session, &arena, &session, &err));
	json_auto_t *settings = json_pack("{si}", "a", 1);
	json_auto_t *read = NULL;
	OK(session_keep_settings(&store, &session, settings, &err));
	OK(session_read_settings(&session, &read, &err));
	assert_true(json_equal(settings, read));

	make_old(arena_printf(&arena, "%s/session.json", session.folder));
	assert_int_equal(saved_for(in_session).count, 0);
	assert_int_equal(session_find(&store, "s", &arena, &session, &err), -ENOENT);
	OK(session_use(&store, &in_session, &arena, &session, &err));
	assert_int_equal(saved_for(in_session).count, 0);
}

TEST(a_newer_session_is_refused_and_left)
{
	const char *path = arena_printf(&arena, "%s/session.json",
					store_hashed_path(&store, "sessions", "s", &arena));
	append_to(path, "{\"v\":2}");
	make_old(path);
	struct session session;
	OK(session_use(&store, &(struct owner){ .project = "/p", .session = "other" }, &arena,
		       &session, &err));
	assert_int_equal(session_use(&store, &in_session, &arena, &session, &err), RECORD_IS_NEWER);
	assert_int_equal(session_end(&store, "s", &err), RECORD_IS_NEWER);
	assert_string_equal(content_of(path), "{\"v\":2}");
}

TEST(the_log_is_filtered_however_a_line_is_laid_out)
{
	OK(log_add(&store, &in_session, "a", NULL, &err));
	OK(log_add(&store, &(struct owner){ .project = "/p\"\xff", .session = "s" }, "b", NULL,
		   &err));
	append_to(in_store("log/current.jsonl"),
		  "\r\n{ \"project\": \"\\/p\", \"event\": \"c\", \"time\": "
		  "\"2001-01-01T00:00:00.000Z\", \"v\": 1 }\r\n"
		  "{\"v\":1,\"time\":\"20");
	OK(log_add(&store, &plain, "d", json_pack("{ss}", "session", "x"), &err));
	assert_string_equal(logged((struct log_filter){ .project = "/p" }), "a c d ");
	assert_string_equal(logged((struct log_filter){ .project = "/p\"\xff", .session = "s" }),
			    "b ");
	assert_string_equal(logged((struct log_filter){ .since = "2002-01-01" }), "a b d ");
	assert_string_equal(logged((struct log_filter){ .last = 2 }), "c d ");
	assert_string_equal(logged((struct log_filter){ .events = WORDS("a", "c"), .last = 9 }),
			    "a c ");
	assert_int_equal(store.damage.count, 1);
	assert_non_null(strstr(store.damage.items[0], "current.jsonl:5:"));
}

TEST(a_long_record_is_cut_and_marked)
{
	json_t *words = json_array();
	char *word = memset(arena_alloc(&arena, 20001), '\1', 20000);
	for (int i = 0; i < 20; i++)
		json_array_append_new(words, json_string(word));
	OK(log_add(&store, &plain, "run", json_pack("{so}", "command", words), &err));
	const char *line = content_of(in_store("log/current.jsonl"));
	assert_in_range(strlen(line), LOG_MAX_RECORD / 4, LOG_MAX_RECORD);
	assert_true(strstr(line, " more bytes]") && strstr(line, "\"cut\":true"));
	assert_string_equal(logged((struct log_filter){ 0 }), "run ");
}

TEST(times_agree_with_the_c_library)
{
	for (time_t seconds = 0; seconds < 5000000000; seconds += 86400 * 3 + 3671) {
		char ours[LOG_TIME_SIZE], theirs[LOG_TIME_SIZE];
		log_format_time(seconds * 1000 + 7, ours);
		strftime(theirs, sizeof(theirs), "%Y-%m-%dT%H:%M:%S.007Z", gmtime(&seconds));
		assert_string_equal(ours, theirs);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		STORE_TEST(reading_makes_nothing),
		STORE_TEST(the_first_answer_counts_and_gives_only_what_was_asked),
		STORE_TEST(each_lifetime_holds_as_far_as_it_says),
		STORE_TEST(a_yes_saves_what_the_kind_of_question_says),
		STORE_TEST(a_prefix_with_a_secret_works_and_is_not_kept),
		STORE_TEST(a_question_that_was_left_is_replaced_answered_or_expires),
		STORE_TEST(askers_and_approvers_hear_of_each_other),
		STORE_TEST(a_yes_that_cannot_be_logged_or_saved_is_a_no),
		STORE_TEST(damage_and_newer_records_are_reported_and_outlive_a_rewrite),
		STORE_TEST(a_session_has_one_project_and_ends_when_idle),
		STORE_TEST(a_newer_session_is_refused_and_left),
		STORE_TEST(the_log_is_filtered_however_a_line_is_laid_out),
		STORE_TEST(a_long_record_is_cut_and_marked),
		STORE_TEST(times_agree_with_the_c_library),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
