/* What the git grant opens, and what it lets be saved. */
#include "unit.h"

#include "base/path.h"
#include "policy/git_content.h"
#include "policy/git_folder.h"

TEST(names_in_a_git_folder)
{
	static const struct {
		const char *name;
		enum git_role role;
	} rows[] = {
		{ "objects/ab/cdef", GIT_FREE },
		{ "objects/INFO/Alternates", GIT_CLOSED },
		{ "objects/tmp_objdir-a/info/alternates", GIT_CLOSED },
		{ "refs/heads/objects", GIT_FREE },
		{ "refs/heads/\xea\xb0\x80", GIT_FREE },
		{ "rebase-merge/\xc5\xbftrategy", GIT_CLOSED },
		{ "rebase-merge/git-rebase-todo.", GIT_CLOSED },
		{ "rebase-merge/GIT-RE~1", GIT_CLOSED },
		{ "rebase-merge/.ultari-7", GIT_CLOSED },
		{ "sequencer/.ultari-7", GIT_CLOSED },
		{ "objects/info./alternates", GIT_CLOSED },
		{ "COMMIT_EDITMSG~", GIT_FREE },
		{ ".MERGE_MSG.swp", GIT_FREE },
		{ "MERGE_RR", GIT_RERERE },
		{ "modules/a/sed-utils/config", GIT_CONFIG },
		{ "hooks/a_HEAD", GIT_CLOSED },
		{ "hooks/a.sample", GIT_CLOSED },
		{ "commondir", GIT_CLOSED },
		{ "CONFIG", GIT_CONFIG },
		{ "lfs/hooks/a", GIT_CLOSED },
		{ "modules/config", GIT_FOLDER },
		{ "modules/a/b/config", GIT_CONFIG },
		{ "modules/a/modules/b/index", GIT_INDEX },
		{ "modules/a/hooks/a.sample", GIT_SAMPLE },
		{ "modules/a/hooks/pre-push", GIT_CLOSED },
		{ "modules/a/commondir", GIT_CLOSED },
		{ "modules/a/logs/objects", GIT_CLOSED },
		{ "modules/a/refs/x/commondir", GIT_CLOSED },
		{ "worktrees/a/commondir", GIT_COMMONDIR },
		{ "worktrees/a/config", GIT_CLOSED },
		{ "worktrees/a/objects", GIT_CLOSED },
		{ "worktrees/a/modules/b/config", GIT_CONFIG },
	};
	struct git_folder folder = { .path = "/ws/.git" };
	const char *kept = "/ws/.git/lfs/hooks";
	struct git_policy git = { .folders = { &folder, 1 }, .kept = { &kept, 1 } };
	AUTO_ARENA struct arena arena = { 0 };
	FOR_EACH(row, ROWS(rows))
		if (git_entry_at(&git, path_join(&arena, folder.path, row->name)).role != row->role)
			fail_msg("%s", row->name);
	assert_null(git_entry_at(&git, "/ws/.gitignore").root);
}

TEST(settings)
{
	enum outcome { REFUSED, SAVED, GUARDED };
	static const struct {
		const char *old, *new;
		enum outcome outcome;
	} rows[] = {
		{ "", "\xef\xbb\xbf[User]\r\n Name = a\r\n", SAVED },
		{ "", "[core] fsmonitor", REFUSED },
		{ "", "[core] bare", REFUSED },
		{ "", "[user \"a\"] name = b", REFUSED },
		{ "", "[user] name = a # \\\n[core] pager = b", REFUSED },
		{ "", "[user] name = \"a\n[core] pager = b", REFUSED },
		{ "", "[user] name = a \\\n[core] pager = b", SAVED },
		{ "", "[user]\r[core] pager = b", REFUSED },
		{ "[core] pager = a", "[user] name = b\n[core] pager = a\n", SAVED },
		{ "[core] pager = a", "", REFUSED },
		{ "[a] b = 1\nb = 2", "[a] b = 2\nb = 1", REFUSED },
		{ "[a] b", "[a] b =", REFUSED },
		{ "", "[remote.a] url = git@example.com:a", SAVED },
		{ "", "[remote \"a\"] url = ssh://[::1]/a", SAVED },
		{ "", "[remote \"a\"] url = helper://a", REFUSED },
		{ "", "[remote \"a\"] url = \"ext\"::a", REFUSED },
		{ "", "[remote \"a\"] pushurl = ./a:b", GUARDED },
		{ "", "[remote \"a\"] url = file:///a", GUARDED },
		{ "[remote \"a\"] url = /a", "[remote \"a\"] url = /a", SAVED },
		{ "[remote \"a\"] receivepack = b", "[remote \"a\"] receivepack = b\nurl = /a",
		  REFUSED },
		{ "", "[branch \"a\"] remote = .", SAVED },
		{ "[branch.a] remote = b", "[branch.a] remote = b", SAVED },
		{ "[branch.a] remote = b\n[remote.b] url = c:d", "[branch.a] remote = b", GUARDED },
		{ "", "[remote] pushDefault = folder", REFUSED },
		{ "", "[alias] a = log --oneline", SAVED },
		{ "", "[alias] a = log --output=b", REFUSED },
	};
	FOR_EACH(row, ROWS(rows)) {
		AUTO_ARENA struct arena arena = { 0 };
		AUTO_BUFFER struct buffer addition = { 0 };
		struct git_config old = git_config_parse(&arena, row->old, strlen(row->old));
		struct git_config new = git_config_parse(&arena, row->new, strlen(row->new));
		const char *why = git_vet_config(&arena, &old, &new, false, &addition);
		enum outcome saved = addition.length ? GUARDED : SAVED;
		if ((why ? REFUSED : saved) != row->outcome)
			fail_msg("%s: %s", row->new, why ? why : "saved");
	}
}

TEST(small_files)
{
	assert_null(git_vet_todo("pick a exec\n# exec b\n\nbreak\r\n"));
	assert_non_null(git_vet_todo("pick a\n \t\rx\tb"));
	assert_null(git_vet_head("ref: refs/heads/a\n"));
	assert_non_null(git_vet_head(""));
	assert_null(git_vet_strategy("ort\n"));
	assert_non_null(git_vet_strategy("ort\n/../a"));
	assert_null(git_vet_apply_options(" '-p1' '--whitespace=fix'\n"));
	assert_non_null(git_vet_apply_options(" '-p1' '--build-fake-ancestor=a'"));
}

TEST(pointers)
{
	AUTO_ARENA struct arena arena = { 0 };
	assert_string_equal(git_follow(&arena, "/a/b/c", "../../d\r\n"), "/a/d");
	assert_string_equal(git_follow(&arena, "/a/b/c", "../..\n"), "/a");
	assert_string_equal(git_follow(&arena, "/a", "/b"), "/b");
	static const char *const unclear[] = { "", "b/../c", "..//b", "b/", "b\nc", "b " };
	FOR_EACH(text, ROWS(unclear))
		if (git_follow(&arena, "/a", *text))
			fail_msg("%s", *text);
}

/* A version 2 index of one entry. */
static struct git_index parse_entry(struct arena *arena, const char *name, unsigned char type,
				    size_t stated_length, const char *extension)
{
	unsigned char data[256] = "DIRC\0\0\0\2\0\0\0\1";
	data[12 + 26] = (unsigned char)(type << 4);
	data[12 + 61] = (unsigned char)stated_length;
	stpcpy((char *)data + 12 + 62, name);
	size_t length = 12 + ((62 + strlen(name) + 8) & ~7U);
	stpcpy((char *)data + length, extension);
	return git_index_parse(arena, data, length + (*extension ? 8 : 0) + 20, 20);
}

TEST(index_entries)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct git_index index = parse_entry(&arena, "a/b", 016, 3, "TREE");
	assert_null(index.flaw);
	assert_true(git_index_has_gitlink(&index, "a/b"));
	assert_false(git_index_has_gitlink(&index, "a"));
	assert_null(parse_entry(&arena, ".github/...", 010, 11, "").flaw);

	static const char *const outside[] = { "../a", "a/.GIT/b", "/a", "a//b", "" };
	FOR_EACH(name, ROWS(outside))
		assert_non_null(parse_entry(&arena, *name, 010, strlen(*name), "").flaw);
	assert_non_null(parse_entry(&arena, "abc", 010, 1, "").flaw);
	assert_non_null(parse_entry(&arena, "a", 004, 1, "").flaw);
	assert_non_null(parse_entry(&arena, "a", 010, 1, "link").flaw);
	assert_non_null(parse_entry(&arena, "a", 010, 1, "IEOT").flaw);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(names_in_a_git_folder), cmocka_unit_test(settings),
		cmocka_unit_test(small_files),           cmocka_unit_test(pointers),
		cmocka_unit_test(index_entries),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
