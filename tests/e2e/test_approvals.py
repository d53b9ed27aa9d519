"""Questions before a command and at its edge: who is asked, how often, and what a yes gives."""

import fcntl
import json
import os
import signal

import pytest

from support.approver import WAIT, attend, give, records, run_with, sh_with, waiting
from support.box import PIPE, finish, wait_until

SESSION = ["--session", "one"]
ESCALATE = ["--escalate", "it needs more"]
UNTRUSTED = ["-a", "untrusted"]


@pytest.fixture(autouse=True)
def workspace(box):
    box.config('sandbox_mode = "workspace-write"\n')


def granular(box, **kinds):
    kinds = {"sandbox_approval": True, "rules": True, "mcp_elicitations": True,
             "request_permissions": True, "skill_approval": True, **kinds}
    table = ", ".join(f"{kind} = {json.dumps(asks)}" for kind, asks in kinds.items())
    return ["-c", f"approval_policy={{granular={{{table}}}}}"]


def grants_of(result):
    return [grant for question in result.questions for grant in question["grants"]]


def test_the_same_process_goes_on_after_a_yes(box):
    result = sh_with(box, "command", "echo started >>count; echo made >../outside/file")
    assert result.returncode == 0, result.stderr
    assert (box.ws / "count").read_text() == "started\n"
    assert (box.outside / "file").read_text() == "made\n"
    [question] = result.questions
    assert (question["kind"], question["op"], question["grants"]) == (
        "file", "create", [f"write:{box.outside}/file"])
    assert "echo made" in question["command"]
    assert question["rule"].startswith('the profile allows less here: ":root" = "read"')


def test_a_no_is_a_denial_and_is_not_asked_again(box):
    result = sh_with(box, "deny", "for n in 1 1 2 3 4; do touch ../outside/$n; done")
    assert len(result.questions) == 1 and not os.listdir(box.outside)
    assert "ultari: blocked create" in result.stderr and "the user said no" in result.stderr


def test_with_no_one_to_ask_the_answer_is_no_at_once(box):
    assert box.run("touch", "../outside/file").returncode == 1
    assert not records(box, "question") and not os.listdir(box.outside)


def test_a_timeout_is_a_no_and_happens_once(box):
    result = box.sh("touch ../outside/a; touch ../home/b", flags=["--wait-for-approval", "0.05"])
    assert result.returncode == 1 and "no answer came in time" in result.stderr
    assert [record["by"] for record in records(box, "answer")] == ["timeout"]
    assert not box.json("approvals", "list", "--json") and not os.listdir(box.outside)


@pytest.mark.once
def test_an_attached_approver_makes_it_wait_and_a_dead_one_means_no(box):
    approver = box.spawn(box.binary, "approvals", "--json")
    explain = ["explain", "run", "--", "rm", "-f", "x"]
    wait_until(lambda: "allow" not in box.ultari(*explain).stdout[:6], "the approver")
    command = box.start("touch", "../outside/file")
    assert json.loads(approver.stdout.readline())["target"] == f"{box.outside}/file"
    approver.kill()
    result = finish(command)
    assert result.returncode == 1 and "the approver has gone" in result.stderr


def test_a_burst_is_one_question_after_its_first_file(box):
    result = sh_with(box, "command", "for n in $(seq 40); do echo >../outside/$n; done")
    assert grants_of(result) == [f"write:{box.outside}/1", f"write:{box.outside}"]
    assert len(os.listdir(box.outside)) == 40


@pytest.mark.once
def test_a_burst_never_asks_for_the_home_folder(box):
    result = sh_with(box, "command", "touch ~/a ~/b")
    assert grants_of(result) == [f"write:{box.home}/a", f"write:{box.home}/b"]


@pytest.mark.once
def test_read_only_starts_unasked_and_asks_at_the_first_write(box):
    box.mkdir("ws/sub")
    flags = ["-s", "read-only"]
    assert not sh_with(box, "deny", "ls", flags=flags).questions
    result = sh_with(box, "command", "touch a sub/b c; mkdir .codex", flags=flags)
    assert grants_of(result) == [f"write:{box.ws}{name}" for name in ("/a", "", "/.codex")]


@pytest.mark.once
@pytest.mark.parametrize("script", ["mkdir ../outside/__pycache__", "touch /proc/version",
                                    "touch ../home/.local/state/ultari/x",
                                    "touch $CODEX_HOME/config.toml", "touch /usr/bin/not-ours"])
def test_nothing_is_asked_where_a_yes_would_not_help(box, script):
    result = sh_with(box, "command", script)
    assert result.returncode != 0 and not result.questions


@pytest.mark.once
@pytest.mark.parametrize("scope, again, next_command, other_session, other_project", [
    ("once", 1, 1, 1, 1), ("command", 0, 1, 1, 1), ("turn", 0, 1, 1, 1),
    ("session", 0, 0, 1, 1), ("project", 0, 0, 0, 1)])
def test_scope(box, scope, again, next_command, other_session, other_project):
    write = "echo x >>{root}/outside/file"
    box.write("outside/file", "")
    box.mkdir("other")
    assert len(sh_with(box, scope, f"{write}; {write}", flags=SESSION).questions) == 1 + again
    for expected, options in ((next_command, {"flags": SESSION}),
                              (other_session, {"flags": ["--session", "two"]}),
                              (other_project, {"cwd": "other"})):
        result = sh_with(box, "deny", write, **options)
        assert (len(result.questions), result.returncode != 0) == (expected, expected)


@pytest.mark.once
def test_a_saved_grant_shows_everywhere_until_it_is_revoked(box):
    sh_with(box, "project", "touch ../outside/file")
    assert box.json("explain", "--json", "write", "../outside/file")["decision"] == "allow"
    assert "approved for this project" in box.ultari("status").stdout
    assert box.run("touch", "../outside/file").returncode == 0
    [saved] = box.json("grants", "--json")
    assert box.ultari("grants", "revoke", saved["id"]).returncode == 0
    assert box.run("touch", "../outside/file").returncode == 1


@pytest.mark.once
def test_a_saved_grant_does_not_follow_the_user_down_to_read_only(box):
    sh_with(box, "project", "touch ../outside/file")
    assert box.run("touch", "../outside/file", flags=["-s", "read-only"]).returncode == 1
    sh_with(box, "project", "touch ../outside/file", flags=["-s", "read-only"])
    assert box.run("touch", "../outside/file", flags=["-s", "read-only"]).returncode == 0


@pytest.mark.once
@pytest.mark.parametrize("change", ["link", "deny"])
def test_a_saved_grant_that_no_longer_fits_is_left_out(box, change):
    sh_with(box, "project", "touch ../outside/file ../home/kept")
    victim = box.write("home/victim", "as it was")
    if change == "link":
        (box.outside / "file").unlink()
        box.symlink("outside/file", victim)
    else:
        box.profile(paths={"{root}/outside": "deny"})
    result = box.sh("echo >../home/kept && echo kept; echo >../outside/file")
    assert result.stdout == "kept\n" and result.returncode != 0 and "left out" in result.stderr
    assert victim.read_text() == "as it was"


@pytest.mark.once
def test_a_yes_to_one_command_reaches_another_that_is_running(box):
    running = box.start("sh", "-c", "echo up; read _; touch ../outside/file", flags=WAIT + SESSION)
    assert running.stdout.readline() == "up\n"
    sh_with(box, "session", "touch ../outside/file", flags=SESSION)
    assert finish(running, "\n").returncode == 0
    assert len(records(box, "question")) == 1


@pytest.mark.once
def test_a_question_survives_a_crash(box):
    command = box.start("touch", "../outside/file", flags=WAIT + SESSION)
    wait_until(lambda: waiting(box), "the question")
    os.kill(command.pid, signal.SIGKILL)
    finish(command)
    [question] = box.json("approvals", "list", "--json")
    give(box, question, "session")
    assert not os.listdir(box.outside)
    assert box.run("touch", "../outside/file", flags=SESSION).returncode == 0


@pytest.mark.once
def test_a_session_belongs_to_one_project(box):
    box.mkdir("other")
    assert box.run("true", flags=SESSION).returncode == 0
    result = box.run("touch", "ran", flags=SESSION, cwd="other")
    assert result.returncode == 125 and not os.listdir(box.root / "other")


def test_the_command_cannot_answer(box):
    script = f"""touch ../outside/file & read id
                 {box.binary} approvals allow $id; echo tried; wait"""
    command = box.start("sh", "-c", script, flags=WAIT)
    wait_until(lambda: waiting(box), "the question")
    [question] = waiting(box)
    command.stdin.write(question["id"] + "\n")
    command.stdin.flush()
    assert command.stdout.readline() == "tried\n" and waiting(box) == [question]
    attend(box, command, "deny")
    assert not os.listdir(box.outside)


@pytest.mark.once
@pytest.mark.parametrize("kind, flags, script", [
    ("sandbox_approval", [], "touch ../outside/ran"),
    ("sandbox_approval", ESCALATE, "touch ../outside/ran"),
    ("rules", [], "mkdir -p ran"),
    ("request_permissions", [], "$ULTARI request write:../outside --reason why"),
    ("skill_approval", [], "skills/tidy/scripts/run.sh"),
])
def test_each_granular_kind(box, kind, flags, script):
    box.write("codex-home/rules/a.rules", 'prefix_rule(["mkdir"], decision="prompt")')
    make_skill(box)
    env = {"ULTARI": box.binary}
    refused = sh_with(box, "once", script, flags=flags + granular(box, **{kind: False}), env=env)
    assert refused.returncode != 0 and not refused.questions
    never = sh_with(box, "once", script, flags=[*flags, "-a", "never"], env=env)
    assert never.returncode != 0 and not never.questions
    asked = sh_with(box, "command", script, flags=flags + granular(box), env=env)
    assert asked.returncode == 0 and len(asked.questions) == 1, asked.stderr


def make_skill(box):
    box.write("ws/skills/tidy/SKILL.md")
    box.write("ws/skills/tidy/scripts/run.sh",
              "#!/bin/sh\necho >>{root}/outside/tidied\n").chmod(0o755)


def test_a_skills_grant_is_for_its_script_alone(box):
    make_skill(box)
    both = "skills/tidy/scripts/run.sh && echo skill; echo >>../outside/tidied && echo other"
    result = sh_with(box, lambda question: "project" if question.get("skill") else "deny", both)
    assert result.stdout == "skill\n"
    assert [(question["kind"], question.get("skill")) for question in result.questions] == [
        ("skill", "tidy"), ("file", None)]
    assert box.sh(both).stdout == "skill\n"


@pytest.mark.once
def test_a_request_names_what_a_link_reaches_and_leaves_out_what_is_barred(box):
    box.symlink("ws/link", "{root}/outside")
    result = sh_with(box, "command", f"{box.binary} request write:link write:$CODEX_HOME "
                                     "--reason 'to build' && touch link/file")
    assert grants_of(result) == [f"write:{box.outside}"] and (box.outside / "file").exists()
    assert result.questions[0]["reason"] == "to build"
    assert "not granted" in result.stdout + result.stderr


def test_untrusted_asks_before_the_start(box):
    refused = run_with(box, "deny", "touch", "ran", flags=UNTRUSTED)
    assert refused.returncode == 126 and not (box.ws / "ran").exists()
    assert not run_with(box, "deny", "ls", flags=UNTRUSTED).questions
    asked = run_with(box, lambda question: "once" if question["kind"] == "command" else "deny",
                     "touch", "ran", "../outside/file", flags=UNTRUSTED)
    assert (box.ws / "ran").exists() and not os.listdir(box.outside) and len(asked.questions) == 2


@pytest.mark.once
@pytest.mark.parametrize("first, prefix, covered, others", [
    ("git init -q a", ["git", "init"], "git init -q b && ls", ["git gc", "git init -q; touch x",
                                                               "git init -q $(echo c)"]),
    ("rm -f a", ["rm", "-f", "a"], "rm -f a", ["rm -f a b"]),
    ("perl -e 1", ["perl", "-e", "1"], "perl -e 1", ["perl -e 2", "perl -e 1 x"]),
    ("touch a; mkdir -p b", ["sh", "-c", "touch a; mkdir -p b"], "touch a; mkdir -p b",
     ["touch a"]),
    ("git -C . gc", ["git", "-C", ".", "gc"], "git -C . gc", ["git gc", "git -c a.b=c gc"]),
    ("git config a.b c", ["git", "config", "a.b", "c"], "git config a.b c", ["git config a.b d"]),
    ("rm -r A", ["rm", "-r", "A"], "rm -r A", ["rm -r B"]),
])
def test_a_saved_prefix_holds_for_new_arguments_and_no_more(box, first, prefix, covered, others):
    def answer(question):
        return "project" if question["kind"] == "command" else "command"
    assert sh_with(box, answer, first, flags=UNTRUSTED).questions[0]["prefix"] == prefix
    assert box.run("sh", "-c", covered, flags=UNTRUSTED).returncode != 126
    for script in others:
        assert box.run("sh", "-c", script, flags=UNTRUSTED).returncode == 126, script


@pytest.mark.once
def test_a_saved_prefix_lifts_no_rule_that_is_more_exact(box):
    run_with(box, "project", "touch", "A", flags=UNTRUSTED)
    box.write("codex-home/rules/a.rules", 'prefix_rule(["touch", "B"], decision="prompt")\n'
                                          'prefix_rule(["touch", "C"], decision="forbidden")')
    assert [box.run("touch", name, flags=UNTRUSTED).returncode for name in "DBC"] == [0, 126, 126]


@pytest.mark.once
def test_the_administrators_prompt_is_asked_each_time(box):
    box.isolate(etc=True)
    box.write("etc/codex/requirements.toml",
              '[rules]\nprefix_rules = [{ pattern = [{ token = "touch" }], decision = "prompt" }]')

    def answer(question):
        assert box.ultari("approvals", "allow", question["id"], "--scope", "project").returncode
        return "once"
    assert run_with(box, answer, "touch", "ran").returncode == 0
    assert box.run("touch", "ran").returncode == 126


def test_a_saved_yes_for_a_runner_lifts_no_prompt_rule_behind_it(box):
    box.write("codex-home/rules/a.rules", 'prefix_rule(["touch"], "prompt")')
    box.write("ws/fakeroot", '#!/bin/sh\nshift; exec "$@"').chmod(0o755)
    runner = ["./fakeroot", "--"]
    assert run_with(box, "project", *runner, "true", flags=UNTRUSTED).returncode == 0
    assert box.run(*runner, "ls", flags=UNTRUSTED).returncode == 0
    assert box.run(*runner, "touch", "a").returncode == 126
    assert run_with(box, "project", *runner, "touch", "a").returncode == 0
    assert [box.run(*runner, "touch", name).returncode for name in "ab"] == [0, 126]


def test_escalation_is_always_a_question(box):
    box.write("codex-home/rules/a.rules", 'prefix_rule(["touch"])')
    argv = ["touch", "../outside/file"]
    assert box.run(*argv, flags=ESCALATE).returncode == 126
    assert run_with(box, "deny", *argv, flags=ESCALATE).returncode == 126
    assert not os.listdir(box.outside)
    result = run_with(box, "once", *argv, flags=ESCALATE)
    [question] = result.questions
    assert (question["kind"], question["reason"]) == ("escalation", "it needs more")
    assert os.listdir(box.outside) == ["file"]
    assert box.json("explain", "--json", *ESCALATE, "run", "--", *argv)["decision"] == "ask"


@pytest.mark.parametrize("who", ["user", "glob", "administrator"])
def test_denies_survive_an_escalation(box, who):
    box.isolate(etc=True)
    for path in ("outside/a.env", "home/.ssh/id_test", "ws/.git/config"):
        box.write(path, path + "\n")
    if who == "administrator":
        box.write("etc/codex/requirements.toml",
                  '[permissions.filesystem]\ndeny_read = ["{root}/outside/a.env"]')
    else:
        box.profile(paths={"{root}/outside/" + ("a.env" if who == "user" else "*.env"): "deny"})
    result = sh_with(box, "once", """cat ../outside/a.env ~/.ssh/id_test; echo >$CODEX_HOME/rules
                     touch ../outside/new .git/config && echo wrote""", flags=ESCALATE)
    assert result.stdout == "home/.ssh/id_test\nwrote\n", result.stderr
    assert "stays denied" in result.questions[0]["note"] and not (box.codex_home / "rules").exists()


@pytest.mark.once
def test_the_administrator_can_rule_out_escalation(box):
    box.isolate(etc=True)
    box.write("etc/codex/requirements.toml",
              'allowed_sandbox_modes = ["read-only", "workspace-write"]')
    result = run_with(box, "once", "touch", "../outside/file", flags=ESCALATE)
    assert (result.returncode, result.questions) == (126, []) and "administrator" in result.stderr


@pytest.mark.once
def test_a_saved_escalation_is_only_for_a_program_that_no_command_could_have_written(box):
    run_with(box, "project", "git", "init", "../outside/one", flags=ESCALATE)
    assert box.run("git", "init", "../outside/two", flags=ESCALATE).returncode == 0
    assert box.run("git", "init", "../outside/three").returncode != 0
    assert sorted(os.listdir(box.outside)) == ["one", "two"]
    box.write("ws/bin/git", "#!/bin/sh\n").chmod(0o755)
    for script, path in (("git init", "{root}/ws/bin:"), ("git init", "{root}/ws/none:"),
                         ("bin/git init", ""), ("git init; cat ~/.netrc", ""),
                         ("git init >../outside/x", "")):
        assert box.sh(script, flags=ESCALATE, env={"PATH": path + "/usr/bin"}).returncode == 126
    for argv in (["bin/git"], ["perl", "script.pl"]):
        [question] = run_with(box, "deny", *argv, flags=ESCALATE).questions
        assert not question.get("prefix") and "project" not in question["scopes"]


@pytest.mark.once
def test_a_saved_git_push_covers_no_argument_that_chooses_a_program(box):
    box.call("sh", "-c", "git init -q && git init -q --bare planted.git")
    run_with(box, "project", "git", "push", flags=ESCALATE)
    for words, covered in (("-u origin topic/one", True), ("--force origin main:main", True),
                           ("--receive-pack=sh origin", False), ("--exec sh origin", False),
                           ("planted", False), ("planted.git", False), ("{root}/ws", False)):
        status = box.run("git", "push", *words.split(), flags=ESCALATE).returncode
        assert (status != 126) == covered, words


def patch(box, answer, *paths, flags=()):
    text = "*** Begin Patch\n" + "".join(f"*** Add File: {path}\n+new line\n" for path in paths)
    process = box.spawn(box.binary, "apply-patch", *WAIT, *flags, text + "*** End Patch\n",
                        stdin=PIPE)
    return attend(box, process, answer)


def test_a_patch_is_one_question_with_its_diff(box):
    paths = ["inside", "../outside/a", "../outside/b"]
    assert patch(box, "deny", *paths).returncode == 1 and not os.listdir(box.ws)
    result = patch(box, "once", *paths)
    assert result.returncode == 0 and sorted(os.listdir(box.outside)) == ["a", "b"]
    [question] = result.questions
    assert "+new line" in question["detail"] and len(question["grants"]) == 2
    assert not patch(box, "once", "../outside/c", "../codex-home/config.toml").questions


@pytest.mark.once
def test_a_patch_is_judged_again_after_the_wait(box):
    box.mkdir("ws/sub")

    def swap(_):
        (box.ws / "sub").rmdir()
        box.symlink("ws/sub", box.home)
        return "once"
    assert patch(box, swap, "sub/file", flags=UNTRUSTED).returncode == 1
    assert not (box.home / "file").exists()
    assert patch(box, "once", "file", flags=UNTRUSTED).returncode == 0


def test_the_log_tells_the_whole_story_and_no_secret(box):
    secret = "dummy-secret-value"
    sh_with(box, lambda question: "project" if "yes" in question["target"] else "deny",
            f"touch ../outside/yes ../home/no # {secret}", env={"API_TOKEN": secret})
    log = records(box)
    assert sorted(record["event"] for record in log) == sorted(
        ["run", "question", "answer", "grant", "question", "answer", "denial", "exit"])
    assert (log[0]["event"], log[-1]["status"]) == ("run", 1) and secret not in json.dumps(log)
    assert len({record["run"] for record in log}) == 1


@pytest.mark.once
def test_a_saved_escalation_takes_no_operand_for_a_subcommand(box):
    box.write("ws/notes", "notes\n")
    box.write("home/.netrc", "dummy\n")
    run_with(box, "project", "cat", "notes", flags=ESCALATE)
    assert box.run("cat", "notes", flags=ESCALATE).stdout == "notes\n"
    assert box.run("cat", "notes", "../home/.netrc", flags=ESCALATE).returncode == 126


@pytest.mark.once
def test_the_list_shows_what_a_saved_yes_would_cover(box):
    def answer(_):
        listed = box.ultari("approvals", "list").stdout
        assert "if saved, covers all that starts with git init;" in listed
        return "deny"
    assert run_with(box, answer, "git", "init", "a", flags=ESCALATE).questions


@pytest.mark.once
@pytest.mark.parametrize("then", ["", "{request}; "])
def test_a_request_that_is_allowed_once_covers_one_operation(box, then):
    request = f"{box.binary} request write:../outside --reason why"
    answers = ["once"]
    result = sh_with(box, lambda _: answers.pop() if answers else "deny",
                     f"{request}; echo >../outside/a; {then.format(request=request)}"
                     "echo >../outside/b")
    assert os.listdir(box.outside) == ["a"] and "for one operation" in result.stdout


@pytest.mark.once
def test_requests_cannot_flood_the_log_or_the_supervisor(box):
    grants = " ".join(f"port:{port}" for port in range(2000, 2003))
    result = box.sh(f"for n in $(seq 257); do {box.binary} request {grants} --reason why; done")
    assert result.stdout.count("no one to ask") == 256 and "may make 256 requests" in result.stdout
    assert len(records(box, "denial")) == 128


def state_of(box):
    return box.home / ".local/state/ultari"


@pytest.mark.once
def test_among_many_saved_grants_just_the_barred_ones_are_left_out(box):
    sh_with(box, "project", "touch ../outside/file")
    [file] = (state_of(box) / "projects").iterdir()
    saved = json.loads(file.read_text())
    file.write_text("".join(
        json.dumps({**saved, "id": f"{n:08}", "grant": f"write:{box.outside}/{n}"}) + "\n"
        for n in range(300)))
    for n in (0, 150, 299):
        box.symlink(f"outside/{n}", box.home / "victim")
    result = box.sh("for n in $(seq 0 299); do true >../outside/$n || echo $n; done")
    assert result.stdout.split() == ["0", "150", "299"] and result.stderr.count("left out") == 3


@pytest.mark.once
def test_a_stopped_holder_of_the_logs_lock_holds_up_nothing(box):
    box.run("true")
    with open(state_of(box) / "log/current.jsonl") as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        assert sh_with(box, "project", "touch ../outside/file").returncode == 0
        assert len(records(box, "exit")) == 2 and records(box, "grant")


@pytest.mark.once
def test_a_stopped_holder_of_the_stores_lock_makes_the_answer_no(box):
    box.run("true", flags=SESSION)
    with open(state_of(box) / "lock") as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        os.utime(held.name, (0, 0))
        assert box.run("true", flags=SESSION).returncode == 0
        result = box.run("touch", "../outside/file", flags=WAIT)
        assert result.returncode == 1 and "if it is stopped" in result.stderr
    assert sh_with(box, "once", "echo >../outside/file").returncode == 0


@pytest.mark.once
@pytest.mark.parametrize("link", ["~/.ssh", "link"])
def test_a_yes_does_not_move_a_grant_to_where_a_new_link_leads(box, link):
    box.write("home/.ssh/id_test", "dummy key\n")
    box.write("home/.netrc", "named\n")
    result = sh_with(box, lambda question: "deny" if question["op"] == "read" else "command",
                     f"ln -s {link} link; echo >~/file; cat ~/.netrc ~/.ssh/id_test",
                     flags=["--grant", "read:link", "--grant", "read:~/.netrc", "--watch", "all"])
    assert result.stdout == "named\n" and (box.home / "file").exists()


@pytest.mark.once
def test_an_approved_path_that_becomes_a_link_keeps_no_question_from_being_asked(box):
    request = f"{box.binary} request --reason why"
    result = sh_with(box, "command", f"{request} read:link; ln -s .. link; echo >~/file && "
                                     f"ln -s .. other && {request} port:2000",
                     flags=["--grant", "read:other"])
    assert result.returncode == 0 and len(result.questions) == 3, result.stderr


@pytest.mark.once
def test_a_yes_does_not_move_an_added_folder_to_where_a_new_link_leads(box):
    box.mkdir("ws/added")
    box.mkdir("home/victim")

    def answer(question):
        if question["target"].endswith("/first"):
            (box.ws / "added").rename(box.ws / "moved")
            box.symlink("ws/added", box.home / "victim")
        return "deny" if "victim" in question["target"] else "command"
    result = sh_with(box, answer, "echo >~/first; echo >../outside/second; echo >~/victim/file",
                     flags=["--add-dir", "added"])
    assert os.listdir(box.outside) == ["second"], result.stderr
    assert not os.listdir(box.home / "victim")
