"""The state folder through its commands: approvals, grants, sessions and log."""

import contextlib
import fcntl
import json
import os
import shutil
import stat
import subprocess
import termios
import tomllib
from pathlib import Path

import pytest

from support.approver import WAIT, give, records, run_with, sh_with, waiting
from support.box import PIPE, finish, wait_until

SESSION = ["--session", "one"]
TOUCH = ["touch", "../outside/file"]
FORMAT_1 = Path(__file__).with_name("state-format-1")


@pytest.fixture(autouse=True)
def workspace(box):
    box.config('sandbox_mode = "workspace-write"\n')


@pytest.fixture
def state(box):
    return box.home / ".local/state/ultari"


def pending(box, *argv, flags=(), **options):
    """A command that waits, and its question."""
    command = box.start(*argv, flags=[*WAIT, *flags], **options)
    wait_until(lambda: waiting(box), "a question")
    return command, waiting(box)[0]


def grants(box, *flags, **options):
    return [saved.get("grant") for saved in box.json("grants", "--json", *flags, **options)]


def fails(box, *args, saying):
    result = box.ultari(*args)
    assert result.returncode == 125 and saying in result.stderr, result


def test_a_grant_is_private_listed_and_revoked(box, state):
    assert run_with(box, "project", *TOUCH, umask=0).returncode == 0
    for path in (state, *state.rglob("*")):
        assert stat.S_IMODE(path.stat().st_mode) == (0o700 if path.is_dir() else 0o600), path
    [saved] = box.json("grants", "--json")
    assert f"write:{box.outside}/file" in box.ultari("grants").stdout
    assert not grants(box, cwd="outside") and grants(box, "--all", cwd="outside")
    assert box.run(*TOUCH).returncode == 0
    fails(box, "grants", "revoke", "mistyped", saved["id"], saying='saved as "mistyped"')
    assert not grants(box) and box.run(*TOUCH).returncode == 1
    assert [record["id"] for record in records(box, "grant", "revoke")] == [saved["id"]] * 2


@pytest.mark.once
def test_clear_and_end_take_only_what_they_name(box):
    run_with(box, "project", *TOUCH, flags=SESSION)
    run_with(box, "session", "touch", "../home/a", flags=SESSION)
    assert box.ultari("grants", "clear", "-C", box.outside).returncode == 0
    assert len(grants(box)) == 2 and len(grants(box, *SESSION, cwd="outside")) == 1
    assert [each["name"] for each in box.json("sessions", "--json")] == ["one"]
    command, _ = pending(box, "touch", "../home/b", flags=SESSION)
    assert box.ultari("sessions", "end", "one").returncode == 0
    assert finish(command).returncode == 1 and not box.json("sessions", "--json")
    assert grants(box) == [f"write:{box.outside}/file"]
    assert box.ultari("grants", "clear").returncode == 0 and not grants(box)


@pytest.mark.once
def test_the_question_of_a_killed_run_can_be_answered_for_the_next(box):
    name = os.fsdecode(b"../outside/\xff\x1b[2J")
    command, question = pending(box, "touch", name)
    command.kill()
    wait_until(lambda: not waiting(box), "the asker to go")
    listed = box.ultari("approvals", "list").stdout
    assert "no longer waiting" in listed and "\\x1b" in listed and "\x1b" not in listed
    give(box, question, "project")
    assert box.run("touch", name).returncode == 0
    assert "\x1b" not in box.ultari("log").stdout + box.ultari("grants").stdout


@pytest.mark.once
def test_the_default_scope_saves_nothing(box):
    command, question = pending(box, *TOUCH)
    assert "scope command" in box.ultari("approvals", "allow", question["id"]).stdout
    assert finish(command).returncode == 0 and not grants(box)
    fails(box, "approvals", "deny", question["id"], saying="no question")


@pytest.mark.once
def test_a_live_approver_asks_on_its_terminal(box):
    ours, theirs = os.openpty()
    os.fchown(theirs, box.uid, -1)
    os.set_blocking(ours, False)
    box.spawn(box.binary, "approvals", stdin=theirs, stdout=theirs, stderr=theirs,
              preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0))
    shown = bytearray()

    def shows(text):
        with contextlib.suppress(BlockingIOError):
            shown.extend(os.read(ours, 65536))
        return text in shown

    wait_until(lambda: shows(b"Waiting for questions"), "the approver")
    command = box.start(*TOUCH)
    wait_until(lambda: shows(b"Always"), "the question")

    def press():
        """A key counts only after a silence."""
        with contextlib.suppress(subprocess.TimeoutExpired):
            return command.wait(1.2) is not None
        os.write(ours, b"p")

    wait_until(press, "the answer")
    assert command.returncode == 0 and grants(box) == [f"write:{box.outside}/file"]
    os.close(ours)
    os.close(theirs)


@pytest.mark.once
def test_no_secret_reaches_the_disk_and_the_approval_still_works(box, state):
    env = {"MY_TOKEN": "dummy-secret-1"}
    argv = ["sh", "-c", "touch made", "dummy-secret-1", "PASSWORD=dummy-secret-2",
            "https://me:dummy-secret-3@a.test/", "Authorization: Bearer dummy-secret-4"]
    flags = ["-a", "untrusted"]
    for words in (argv, ["/usr/bin/python3", "-c", "0", *argv[3:]]):
        command, question = pending(box, *words, flags=flags, env=env)
        assert "https://me:[hidden]@a.test/" in question["command"]
        assert not [path for path in state.rglob("*")
                    if path.is_file() and b"dummy-secret" in path.read_bytes()]
        give(box, question, "project")
        assert finish(command).returncode == 0
        assert box.run(*words, flags=flags, env=env).returncode == 0
    assert box.run(*words[:-1], words[-1] + "x", flags=flags, env=env).returncode == 126
    assert box.call("grep", "-r", "dummy-secret", state).returncode == 1


def test_inside_the_sandbox_the_commands_say_why_they_cannot_work(box):
    box.write("ws/commands", "approvals list\ngrants\nsessions\nlog\n")
    result = box.sh('while read -r words; do "$1" $words; echo $?; done <commands', box.binary)
    assert result.stdout == "125\n" * 4 and result.stderr.count("inside the sandbox") == 4


@pytest.mark.once
def test_the_log_is_filtered(box):
    box.run(*TOUCH, flags=SESSION)
    box.run("true", cwd="outside")

    def events(*flags):
        lines = box.ultari("log", "--json", *flags).stdout.splitlines()
        return [json.loads(line)["event"] for line in lines]

    assert events() == events("--all", *SESSION) == ["run", "denial", "exit"]
    assert events("--all", "--event", "run", "--since", "1d") == ["run", "run"]
    assert events("-n", "2", "--since", "2001-01-01 10:00") == ["denial", "exit"]
    assert events("--since", "9999-01-01") == []
    assert f"grant=write:{box.outside}/file" in box.ultari("log").stdout.splitlines()[1]


@pytest.mark.once
def test_mistakes_name_the_remedy(box):
    fails(box, "log", "--since", "yesterday", saying="such as 30m")
    fails(box, "log", "--since", "2030-13-01", saying="such as 30m")
    fails(box, "log", "-n", "-1", saying="not a count")
    fails(box, "log", "--event", "runs", saying="run|exit")
    fails(box, "approvals", "allow", saying="allow ID")
    fails(box, "approvals", "allow", "../lock", saying="no question")
    fails(box, "approvals", "allow", "x", "--scope", "ever", saying="or project")
    fails(box, "grants", "revoke", saying="revoke ID")
    fails(box, "sessions", "end", "none", saying="no session")


def suggestion(box):
    text = box.ultari("log", "--suggest").stdout
    box.write("home/.config/ultari/config.toml", text)
    profile = tomllib.loads(text)
    return text, profile["permissions"][profile["default_permissions"]]


def test_the_suggested_profile_allows_what_was_blocked(box):
    box.mkdir("outside/tree/.git")
    odd = 'a "b"\\\u202e\n'
    script = ('echo >"../outside/$1"; echo >../outside/tree/a; echo >../outside/tree/.git/b; '
              "mkdir .claude")
    box.sh(script + "; echo >'../outside/a*'; mkdir ../outside/__pycache__", odd)
    box.run("true", flags=["--grant", "write:../outside/tree", "--grant", "env:MY_TOKEN",
                           "--grant", "host:a.test:443", "--grant", "host:a.test:80",
                           "--grant", "port:5432", "--grant", f"socket:{box.outside}/socket"])
    text, profile = suggestion(box)
    assert "\u202e" not in text and "__pycache__" not in text
    assert f"{box.outside}/tree/a" not in profile["filesystem"]
    assert profile["network"]["domains"] == {"a.test": "allow"}
    for word in ("env:MY_TOKEN", "port:5432", f"'write:{box.outside}/a*'"):
        assert f"#   --grant {word}\n" in text
    result = box.sh("set -e; " + script, odd)
    assert result.returncode == 0, (text, result.stderr)
    assert box.run("touch", "../outside/other").returncode == 1
    assert box.json("explain", "--json", "connect", "a.test:443")["decision"] == "allow"
    assert box.json("explain", "--json", "connect", "b.test:443")["decision"] != "allow"
    assert suggestion(box)[1]["extends"] == "suggested"


@pytest.mark.once
def test_a_suggestion_saved_where_it_says_opens_no_other_project(box):
    box.run("touch", "../outside/file")
    text = box.ultari("log", "--suggest").stdout
    assert "the project's .ultari/config.toml" in text
    box.config("")
    box.write("ws/.ultari/config.toml", text)
    assert box.run("touch", "../outside/file").returncode == 1
    assert box.ultari("trust", "--yes").returncode == 0
    assert box.run("touch", "../outside/file").returncode == 0
    box.mkdir("other")
    for path in ("file", "../outside/file"):
        assert box.run("touch", path, cwd="other").returncode == 1


@pytest.mark.once
def test_inner_commands_are_logged_at_any_depth(box):
    inner = [box.binary, "run", "--"]
    result = box.run(*inner, *inner, "sh", "-c", "exit 3", "dummy-value-1234", "x" * 40000,
                     env={"API_TOKEN": "dummy-value-1234"})
    assert result.returncode == 3, result.stderr
    outer, middle, innermost, *exits = records(box)
    assert innermost["command"].startswith("sh -c 'exit 3' [hidden] xxx") and innermost["cut"]
    assert innermost["cwd"] == str(box.ws) and "outer" not in outer
    assert middle["outer"] == innermost["outer"] == outer["run"]
    assert [(end["run"], end["status"]) for end in exits] == [
        (start["run"], 3) for start in (innermost, middle, outer)]
    assert box.ultari("log").stdout.count("exit 3' [hidden]") == 3


@pytest.mark.slow
@pytest.mark.once
def test_inner_commands_are_logged_up_to_their_limit(box):
    script = 'for i in $(seq 400); do "$0" run -- true "$1" || exit; done'
    result = box.run("sh", "-c", script, box.binary, "\u00e9" * 4000, timeout=300)
    assert result.returncode == 0, result.stderr
    inner = [record for record in records(box) if "outer" in record]
    assert 600 < len(inner) < 800
    assert [record for record in inner if record.get("last")] == inner[-1:]


@pytest.mark.once
def test_files_edited_by_hand_work_and_damage_is_named(box, state):
    sh_with(box, "project", "touch ../outside/file")
    [saved], log = (state / "projects").iterdir(), state / "log/current.jsonl"
    count = len(records(box))
    for path in (saved, log):
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n") + b" \r\n")
    assert box.ultari("grants").stderr + box.ultari("log").stderr == ""
    assert len(records(box)) == count
    saved.write_bytes(saved.read_bytes() + b"\0\0{torn")
    result = box.run(*TOUCH)
    assert result.returncode == 0 and f"{saved}:3: passed over" in result.stderr
    assert f"{saved}:3: passed over" in box.ultari("grants").stderr and len(grants(box)) == 1


def test_on_a_full_disk_a_yes_is_a_no(box, state):
    box.isolate()
    enter = ["--user", "--preserve-credentials", "--keep-caps"] if os.geteuid() else []
    state.mkdir(parents=True)
    owner = "" if os.geteuid() else f",uid={box.uid}"
    mounted = subprocess.run(["nsenter", f"--target={box.holder}", "--mount", *enter, "mount", "-t",
                              "tmpfs", f"-osize=64k,mode=700{owner}", "small", state], stderr=PIPE)
    if mounted.returncode and os.geteuid():
        pytest.skip("cannot mount a tmpfs as this user")
    assert mounted.returncode == 0, mounted.stderr
    # With one page left, the answer can be written, and the approval cannot.
    for spare in (0, 4096):
        command, question = pending(box, *TOUCH)
        box.call("sh", "-c", f'cat /dev/zero >"$0"; truncate -s -{spare} "$0"', state / "filler")
        fails(box, "approvals", "allow", question["id"], "--scope", "project", saying="No space")
        assert finish(command).returncode == 1 and not os.listdir(box.outside)
        assert box.run("true").returncode == 0 and not grants(box)
        box.call("rm", state / "filler")
    assert run_with(box, "project", *TOUCH).returncode == 0
    assert box.ultari("log").stderr == "" and len(grants(box)) == 1


@pytest.mark.once
def test_format_1_opens_whole(box, state):
    """These files stand for what users have. Never change them."""
    shutil.copytree(FORMAT_1, state, copy_function=shutil.copyfile)
    for args in (["grants", "--all"], ["log", "--all"], ["sessions"], ["approvals", "list"]):
        result = box.ultari(*args)
        assert (result.returncode, result.stderr) == (0, "")

    def stored(pattern):
        return [json.loads(line) for path in sorted(FORMAT_1.glob(pattern))
                for line in path.read_text().splitlines()]

    assert box.json("grants", "--all", "--json") == (
        stored("projects/*") + stored("sessions/*/approvals.jsonl"))
    assert records(box) == stored("log/*")
    [question] = stored("questions/*")
    assert box.json("approvals", "list", "--json") == [{**question, "waiting": False}]
    assert [each["name"] for each in box.json("sessions", "--json")] == ["one"]
    give(box, question, "session")
    assert len(grants(box, *SESSION)) == 2
    assert box.ultari("grants", "clear", "--all").returncode == 0 and not grants(box, "--all")
