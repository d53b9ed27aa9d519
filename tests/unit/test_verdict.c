#include "unit.h"

#include "base/buffer.h"
#include "rules/verdict.h"
#include "sample_rules.h"

static const char *const sample_rules[] = {
	"a make", "a git",           "f git push", "p git commit", "a sudo apt update",
	"a nice", "a rm -rf build",  "f rm -rf ~", "a ./gradlew",  "a sudo git push",
	"a node", "a /usr/bin/curl", "f curl",     "a printf",     "a uv run",
};

static const struct rule_set *make_rules(struct arena *arena)
{
	struct rule_set *rules = rules_from_rows(arena, sample_rules, COUNT_OF(sample_rules));
	struct host_executable node = { .name = "node" };
	LIST_PUSH(arena, &node.paths, "/opt/node/node");
	LIST_PUSH(arena, &rules->executables, node);
	return rules;
}

static void assert_class(const char *script, enum command_class wanted)
{
	AUTO_ARENA struct arena arena = { 0 };
	char *argv[] = { "bash", "-lc", arena_strdup(&arena, script), NULL };
	struct shell_split split = shell_split(argv, &arena);
	enum command_class found = command_classify(make_rules(&arena), &split, "/ws").class;
	if (found != wanted)
		fail_msg("class %d, not %d: %.200s", found, wanted, script);
}

#define ASSERT_ALL(class, ...)                                                                     \
	static const char *const rows[] = { __VA_ARGS__ };                                         \
	FOR_EACH(row, ROWS(rows))                                                                  \
	assert_class(*row, class)

TEST(a_forbidden_command_is_found)
{
	ASSERT_ALL(COMMAND_FORBIDDEN, "git push >out 2>&1", ">out git 2>&1 push", "A=1 git push",
		   "\"git\" pu's'\\h", "gi\\\nt push", "$'\\x67\\151t' $\"push\"", "./git push",
		   "\"$HOME/bin/git\" push", "env -i -u A --chdir /tmp B=1 git push",
		   "env -S 'git push'", "env --split-string='-i git' push",
		   "sudo -Eu root -- git push", "sudo git push", "xargs -0 -n 1 -I{} git push",
		   "timeout -s KILL 5 nice -n5 git push", "command exec -a x git push",
		   "time -p ! git push", "time A=1 git push", "su root -lc 'git push'",
		   "su -c'git push'", "script -qc'git push' log", "flock f -c 'git push'",
		   "flock -w 1 f git push", "watch -n 1 git push", "eval 'git' push",
		   "trap 'git push' EXIT", "find . -exec ls {} + -exec git push \\;",
		   "busybox sh -ec 'git push'", "bash -o pipefail -c -- \"sh -c 'git push'\"",
		   "sh <<E\ngit push\nE", "bash -s x <<<'git push'", "echo $(git push)",
		   "echo \"`git push`\"", "echo ${x:-$(git push)}", "echo $(($(git push) + 1))",
		   "echo $((git push) )", "cat <(git push)", "cat <<E\n$(git push)\nE",
		   "cat <<-'E'\n\t'\n\tE\ngit push", "echo $((1 << 2))\ngit push",
		   "for ((i = 0; i << 1;)); do\ngit push; done",
		   "if ls; then :; elif ! git push; then :; fi", "for x do git push; done",
		   "for x in a\ndo git push; done", "case a in (a|b) ls;; *) git push;; esac",
		   "echo $(case a in a) git push;; esac)", "f() { git push; }",
		   "function f { git push; }", "(ls; { git push & })", "a=(1 2) b[1]=2 git push",
		   "[[ a < b && $(git push) ]]", "[[ a ]] && git push", "ls # '\ngit push",
		   "git {fd}>out push", "git &>out push", "rm -rf ~", "/usr/bin/curl x",
		   "git commit; git push", "ls ); git push", "strace --output f git push",
		   "unshare --map-user 0 git push", "bash /dev/stdin <<E\ngit push\nE");
}

TEST(a_forbidden_command_is_found_in_what_a_shell_is_fed)
{
	ASSERT_ALL(COMMAND_FORBIDDEN, "source /dev/stdin <<E\ngit push\nE",
		   ". /dev/stdin <<<'git push'", "builtin source -- /dev/fd/3 3<<<'git push'",
		   ". /proc/self/fd/0 <<'E'\ngit push\nE", "source <(echo git push)",
		   "bash <(printf '%s\\n' ls 'git push')", "sh < <(echo git push)",
		   "(sh) <<E\ngit push\nE", "{ ls; sh; } <<<'git push'",
		   "if ls; then\nsh\nfi <<E\ngit push\nE", "sh -c sh <<<'git push'",
		   "cat <<E | sh\ngit push\nE", "cat <<E |\ngit push\nE\nsh", "echo git push | sh",
		   "echo -e 'ls\\ngit push' | tee log | sudo bash -s", "(ls; echo git push) | sh",
		   "echo git push > >(sh)", "echo git push | sh 3<<<ls", "sh 0<<<'git push'",
		   "exec <<<'git push'; sh", "f() { sh; }; f <<<'git push'",
		   "eval \"$(cat <<E\ngit push\nE\n)\"", "sh -c \"$(echo git push)\"",
		   "$(echo git push)", "echo 'git push' | xargs -0 sh -c",
		   "sh <<E\n\\$(git push)\nE", "sh <<E\necho \\\"; git push\nE",
		   "sudo -s <<<'git push'", "su - root <<<'git push'",
		   "echo git push | at now + 1 minute", "echo $(sh <<<'git push')");
}

TEST(text_that_no_shell_is_fed_stays_text)
{
	ASSERT_ALL(COMMAND_UNMATCHED, "cat >a <<E\ngit push\nE\nsh <<F\nls\nF",
		   "cat <<E; cat a | sh\ngit push\nE", "echo git push; cat a | sh",
		   "eval \"$(ssh-agent)\"\ncat >a <<'E'\n`git push`\nE",
		   "case a in a) ls;; esac; echo git push && sh", "source ./a <<<'git push'",
		   "if ls; then echo git push; sh <<<ls; fi", "su -c cat <<<'git push'",
		   "sudo tee a <<<'git push'", "sh a.sh <<<'git push'");
}

TEST(a_forbidden_command_is_found_behind_a_program_that_runs_it)
{
	ASSERT_ALL(COMMAND_FORBIDDEN, "watch -x sh -c 'git push'",
		   "watch -tx -n 1 sh -c 'git push'", "watch --exec sh -c 'git push'",
		   "watch --equexit 3 'git push'", "coproc git push", "coproc { git push; }",
		   "coproc A { git push; }", "coproc A (git push)", "time coproc A { git push; }",
		   "coproc A while git push; do :; done", "su --session-command 'git push'",
		   "script --comm='git push'", "fakeroot eatmydata git push",
		   "setpriv --reuid 1 --init-groups git push", "nsenter -t 1 -m -- git push",
		   "setarch x86_64 -R git push", "gdb -q --args git push", "sg users -c 'git push'",
		   "uv -q run --with a git push", "uv run sh -c 'ls; git push'",
		   "uv run sh <<<'git push'", "direnv exec . git push", "cross-env A=1 git push",
		   "tmux new -d 'git push'", "hyperfine -w 1 ls 'git push'",
		   "parallel -j2 git push ::: a", "bwrap --bind / / git push", "jobs -x git push",
		   "git submodule foreach --recursive 'git push'", "git bisect run git push");
}

TEST(such_a_program_keeps_its_own_allow)
{
	ASSERT_ALL(COMMAND_ALLOWED, "uv run pytest -k curl", "uv run sh -c 'echo $x >a'",
		   "cd a && uv run ./b", "uv run --with=a grep curl b", "git submodule add curl");
}

TEST(a_prompt_rule_beats_an_allow)
{
	ASSERT_ALL(COMMAND_PROMPT, "git commit -m \"$x\"", "rm -f a; git commit");
}

TEST(allow_needs_every_part)
{
	ASSERT_ALL(COMMAND_ALLOWED, "make", "printf '%s%%n\\n' a",
		   "cd sub && make -j2 2>&1 | tail -n 5", "make >log", "CI=1 LC_ALL=C.UTF-8 make",
		   "set -euo pipefail; timeout 5 env TZ=UTC make", "sudo apt update",
		   "/usr/bin/make", "/opt/node/node", "./gradlew", "rm -rf build",
		   "git show HEAD~1 stash@{0}", "git log 'git push' # git push",
		   "make <<'E'\n$(git push)\nE", "if make; then (make); fi", "make \"a$\" '$x'");
}

TEST(what_is_not_understood_gets_no_allow)
{
	ASSERT_ALL(COMMAND_UNMATCHED, "make; touch a", "printf %n PATH; make",
		   "printf -v PATH .; make", "git $x", "git pus?", "git {push,x}", "git [p]ush",
		   "make $(ls)", "make ~", "PATH=. make", "PATH=.; make", "LD_PRELOAD=a make",
		   "env GIT_PAGER=a git log", "LANG=zh_TW.BIG5 make", "env -C / make",
		   "for PATH in .; do make; done", "make() { ls; }; make", "./make", "/tmp/make",
		   "/opt/x/../node/node", "/ws/node", "./sh -c make", "./env make",
		   "bash --rcfile a -ic make", "sudo make", "sudo apt update; apt update",
		   "nice touch a", "xargs make", "cd x; ./gradlew", "make 'a", "echo make | sh",
		   "make >/dev/tcp/a.test/1", "echo a >b", ">b", "PATH=.", "ls >&b",
		   "rm -rf build $x", "rm -r a", "rm -- -f", "command -v curl",
		   "for curl in curl; do :; done", "case curl in curl) ;; esac; $x",
		   "echo $((curl + 1))", "[[ a =~ (curl|b) ]]");
}

TEST(a_forced_removal_is_dangerous)
{
	ASSERT_ALL(COMMAND_DANGEROUS, "rm -f a", "/bin/rm a -rf", "rm --forc a", "sudo rm -rf $x",
		   "trap 'rm -f a' 0", "for x in a; do rm -f $x; done", "make && rm -rf dist");
}

TEST(a_script_that_only_looks_is_safe)
{
	ASSERT_ALL(COMMAND_KNOWN_SAFE, "ls | wc -l", "cat <a 2>/dev/null >&2", "", "echo git push");
}

TEST(past_a_limit_a_command_is_refused)
{
	static const char *const rows[] = { "$(",   "${",    "\"$(",       "$((",
					    "env ", "eval ", "find -exec " };
	FOR_EACH(row, ROWS(rows)) {
		AUTO_BUFFER struct buffer script = { 0 };
		for (int i = 0; i < 20000; i++) {
			if (i == SHELL_MAX_DEPTH / 4 && **row != '$' && **row != '"') {
				AUTO_BUFFER struct buffer shallow = { 0 };
				buffer_printf(&shallow, "%s git push", buffer_text(&script));
				assert_class(buffer_text(&shallow), COMMAND_FORBIDDEN);
			}
			buffer_add(&script, *row);
		}
		assert_class(buffer_text(&script), COMMAND_TOO_LARGE);
	}
}

/*
 * A letter for each policy: runs, denied, asks, or asks to Leave the sandbox. The groups are
 * sandboxed, sandboxed and escalated, full access, full access and escalated.
 */
static const char *const table[] = {
	[COMMAND_FORBIDDEN] = "ddddddd ddddddd ddddddd ddddddd",
	[COMMAND_TOO_LARGE] = "ddddddd ddddddd ddddddd ddddddd",
	[COMMAND_PROMPT] = "aadaadd LLdLddd aadaadd aadaddd",
	[COMMAND_DANGEROUS] = "aadaaaa LLdLdLd aadaaaa aadadad",
	[COMMAND_UNMATCHED] = "arrrrrr LLdLdLd arrrrrr ardrdrd",
	[COMMAND_ALLOWED] = "rrrrrrr LLdLdLd rrrrrrr rrdrdrd",
	[COMMAND_KNOWN_SAFE] = "rrrrrrr LLdLdLd rrrrrrr rrdrdrd",
};

static const struct {
	enum approval_mode mode;
	unsigned asks;
} policies[] = {
	{ .mode = APPROVAL_UNTRUSTED, .asks = ASK_EVERYTHING },
	{ .mode = APPROVAL_ON_REQUEST, .asks = ASK_EVERYTHING },
	{ .mode = APPROVAL_NEVER },
	{ .mode = APPROVAL_GRANULAR, .asks = ASK_SANDBOX | ASK_RULES },
	{ .mode = APPROVAL_GRANULAR, .asks = ASK_RULES },
	{ .mode = APPROVAL_GRANULAR, .asks = ASK_SANDBOX },
	{ .mode = APPROVAL_GRANULAR },
};

static void assert_row(enum command_class class, bool can_ask, unsigned more, const char *wanted)
{
	AUTO_BUFFER struct buffer row = { 0 };
	for (unsigned group = 0; group < 4; group++) {
		buffer_add(&row, group ? " " : "");
		FOR_EACH(policy, ROWS(policies)) {
			struct approval_policy approval = { .mode = policy->mode,
							    .asks = policy->asks };
			approval.asks |= policy->mode == APPROVAL_GRANULAR ? more : 0;
			struct command_case command = { class, group < 2, group % 2, can_ask };
			struct command_decision decision = command_decide(&approval, command);
			assert_true(!decision.leaves_sandbox || decision.verdict == VERDICT_ASK);
			buffer_add_bytes(
				&row, decision.leaves_sandbox ? "L" : &"dar"[decision.verdict], 1);
		}
	}
	assert_string_equal(buffer_text(&row), wanted);
}

TEST(the_whole_table_holds)
{
	/* The other three kinds of question have no say on a command. */
	for (unsigned more = 0; more <= ASK_EVERYTHING; more += ASK_MCP_ELICITATIONS)
		for (enum command_class class = 0; class < COUNT_OF(table); class ++) {
			assert_row(class, true, more, table[class]);
			assert_row(class, false, more,
				   class == COMMAND_DANGEROUS ? "arrrrrr LLdLdLd aadaaaa aadadad"
							      : table[class]);
		}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_forbidden_command_is_found),
		cmocka_unit_test(a_forbidden_command_is_found_in_what_a_shell_is_fed),
		cmocka_unit_test(text_that_no_shell_is_fed_stays_text),
		cmocka_unit_test(a_forbidden_command_is_found_behind_a_program_that_runs_it),
		cmocka_unit_test(such_a_program_keeps_its_own_allow),
		cmocka_unit_test(a_prompt_rule_beats_an_allow),
		cmocka_unit_test(allow_needs_every_part),
		cmocka_unit_test(what_is_not_understood_gets_no_allow),
		cmocka_unit_test(a_forced_removal_is_dangerous),
		cmocka_unit_test(a_script_that_only_looks_is_safe),
		cmocka_unit_test(past_a_limit_a_command_is_refused),
		cmocka_unit_test(the_whole_table_holds),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
