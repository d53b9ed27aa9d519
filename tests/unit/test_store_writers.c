/* Many processes on one store, with kills at random moments. */
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/private_file.h"
#include "scratch_store.h"

enum { WRITERS = 32, KILLS = 150, MOST_GRANTS = 4096, RECORDS_EACH = 40 };

static const struct owner owner = { .project = "/p", .session = "s" };

enum fate { UNKNOWN, GIVEN, REVOKED };

/* What the writers were told had happened. */
static struct {
	_Atomic int next, confirmed;
	_Atomic enum fate fates[MOST_GRANTS];
} * shared;

static void must(int result)
{
	if (result >= 0)
		return;
	error_print(&err);
	_exit(1);
}

static void ask_and_answer(int number)
{
	const char *grant = arena_printf(&arena, "port:%d", number);
	enum lifetime lifetime = number % 2 ? LIFETIME_SESSION : LIFETIME_PROJECT;
	struct question question = { .owner = owner,
				     .grants = { &grant, 1 },
				     .lifetimes = 1U << lifetime };
	AUTO_POSTING struct posting *posting = NULL;
	struct answer answer = { .allowed = true, .lifetime = lifetime };
	must(desk_post(&store, &question, &arena, &posting, &err));
	must(desk_answer(&store, question.id, &answer, &err));
	must(posting_take(posting, &arena, &answer, &err) == 1 && answer.allowed ? 0 : -1);
	if (number % 3) {
		shared->fates[number] = GIVEN;
		return;
	}
	saved_list all;
	must(saved_load(&store, &owner, &arena, &all, &err));
	FOR_EACH(saved, &all)
		if (strcmp(saved->name, grant) == 0)
			must(saved_revoke_all(&store, &(saved_list){ saved, 1 }, &err));
	shared->fates[number] = REVOKED;
}

static void grant_until_killed(void)
{
	for (int number; (number = shared->next++) < MOST_GRANTS; shared->confirmed++)
		ask_and_answer(number);
}

static pid_t start_writer(void (*work)(void))
{
	pid_t pid = fork();
	assert_true(pid >= 0);
	if (pid > 0)
		return pid;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	work();
	_exit(0);
}

static void reap(pid_t pid)
{
	int status;
	assert_int_equal(waitpid(pid, &status, 0), pid);
	assert_true(status == 0 || (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL));
}

static bool count_grant(void *counts, const json_t *record)
{
	const char *grant = json_string_value(json_object_get(record, "grant"));
	if (grant)
		((int *)counts)[strtol(grant + strlen("port:"), NULL, 10)]++;
	return true;
}

static void check_grants(void)
{
	int *held = arena_alloc(&arena, MOST_GRANTS * sizeof(int));
	int *logged = arena_alloc(&arena, MOST_GRANTS * sizeof(int));
	saved_list all = saved_for(owner);
	FOR_EACH(saved, &all)
		held[strtol(saved->name + strlen("port:"), NULL, 10)]++;
	OK(log_search(&store, &(struct log_filter){ 0 }, count_grant, logged, &err));
	for (int i = 0; i < MOST_GRANTS; i++) {
		if (shared->fates[i] != UNKNOWN)
			assert_int_equal(held[i], shared->fates[i] == GIVEN);
		assert_true(logged[i] >= held[i]);
	}
	open_question_list open;
	OK(desk_list(&store, &arena, &open, &err));
	FOR_EACH(question, &open)
		assert_false(question->waiting);
	/* A kill can tear an added line where it crosses a page. Nothing else may be damaged. */
	FOR_EACH(damage, &store.damage)
		assert_true(strstr(*damage, ".jsonl:") && strstr(*damage, "not JSON"));
}

TEST(kills_lose_nothing_that_was_confirmed)
{
	shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
		      0);
	assert_true(shared != MAP_FAILED);
	pid_t writers[WRITERS];
	for (int i = 0; i < WRITERS; i++)
		writers[i] = start_writer(grant_until_killed);
	unsigned seed = 1;
	for (int kills = 0; kills < KILLS || (shared->confirmed < WRITERS && kills < 3 * KILLS);
	     kills++) {
		/* On a slow machine, writers need to live longer to get anything done. */
		unsigned slowness = kills < KILLS ? 1 : (unsigned)(kills - KILLS) / 2 + 2;
		usleep((unsigned)rand_r(&seed) % 8000 * slowness);
		pid_t *victim = &writers[rand_r(&seed) % WRITERS];
		kill(*victim, SIGKILL);
		reap(*victim);
		*victim = start_writer(grant_until_killed);
	}
	/* One by one, so that each that waited for the lock may be caught holding it. */
	for (int i = 0; i < WRITERS; i++) {
		kill(writers[i], SIGKILL);
		reap(writers[i]);
	}
	assert_true(shared->confirmed >= WRITERS);
	check_grants();
}

static void log_large_records(void)
{
	const char *text = memset(arena_alloc(&arena, LOG_MAX_TEXT), ' ', LOG_MAX_TEXT - 1);
	for (int i = 0; i < RECORDS_EACH; i++)
		must(log_add(&store, &owner, "run", json_pack("{ss ss}", "a", text, "b", text),
			     &err));
}

static bool count_record(void *count, const json_t *record)
{
	(void)record;
	++*(int *)count;
	return true;
}

TEST(rotation_loses_no_record_and_drops_the_oldest_file)
{
	OK(private_folder_make(in_store("log")));
	for (int i = 1; i <= LOG_OLD_FILES; i++)
		OK(disk_replace(in_store(arena_printf(&arena, "log/%08d.jsonl", i)),
				&(struct buffer){ 0 }, false));
	pid_t writers[WRITERS];
	for (int i = 0; i < WRITERS; i++)
		writers[i] = start_writer(log_large_records);
	for (int i = 0; i < WRITERS; i++)
		reap(writers[i]);

	int count = 0;
	OK(log_search(&store, &(struct log_filter){ 0 }, count_record, &count, &err));
	assert_int_equal(count, WRITERS * RECORDS_EACH);
	count = 0;
	OK(log_search(&store, &(struct log_filter){ .last = 500 }, count_record, &count, &err));
	assert_int_equal(count, 500);
	assert_int_equal(store.damage.count, 0);
	struct disk_facts facts;
	assert_int_equal(disk_examine(in_store("log/00000001.jsonl"), &facts), -ENOENT);
	OK(disk_examine(in_store("log/00000002.jsonl"), &facts));
	OK(disk_examine(in_store("log/00000008.jsonl"), &facts));
	/* Each writer that tires of waiting for the lock may add one more. */
	assert_in_range(facts.size, LOG_FILE_BYTES, LOG_FILE_BYTES + WRITERS * LOG_MAX_RECORD);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		STORE_TEST(kills_lose_nothing_that_was_confirmed),
		STORE_TEST(rotation_loses_no_record_and_drops_the_oldest_file),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
