"""Questions, saved approvals, sessions, the log and caches, between several processes."""

import json
import os
import pty
import select

import pytest

from wine import PATIENCE_SECONDS, has_internal_path, wait_for

PATCH = "*** Begin Patch\n*** Add File: ..\\outside\\a\n+a\n*** End Patch"
APPLY = ["apply-patch", "-s", "workspace-write"]
WAIT = ["--wait-for-approval", str(PATIENCE_SECONDS)]


def start_patch(box, *flags, **options):
    return box.spawn(box.program("ultari"), *APPLY, *flags, PATCH, **options)


def open_question(box):
    [question] = wait_for(lambda: box.json("approvals", "list", "--json"))
    return question


def test_an_answer_is_saved_logged_and_revoked(box):
    grant, made = "write:" + box.native("outside/a"), box.root / "outside/a"
    patch = start_patch(box, *WAIT, "--session", "one")
    question = open_question(box)
    assert (question["grants"], question["cwd"]) == ([grant], box.native("ws"))
    assert box.ultari("approvals", "allow", question["id"], "--scope", "project").returncode == 0
    assert patch.wait(PATIENCE_SECONDS) == 0
    made.unlink()
    assert box.ultari(*APPLY, PATCH).returncode == 0
    made.unlink()

    [session] = box.json("sessions", "--json")
    assert (session["name"], session["project"]) == ("one", box.native("ws"))
    for words in [["log"], ["log", "--json"], ["log", "--suggest"], ["grants"], ["sessions"]]:
        shown = box.ultari(*words).stdout
        assert "boxes" in shown and not has_internal_path(shown), (words, shown)
    [saved] = box.json("grants", "--json")
    assert box.ultari("grants", "revoke", saved["id"]).returncode == 0
    assert box.ultari("sessions", "end", "one").returncode == 0
    assert box.json("sessions", "--json") == []
    assert box.ultari(*APPLY, PATCH).returncode == 1 and not made.exists()

    box.config(box.ultari("log", "--suggest").stdout)
    assert box.ultari("apply-patch", PATCH).returncode == 0 and made.exists()


@pytest.mark.parametrize("ending", ["deny", "end"])
def test_an_attached_approver_keeps_a_question_waiting(box, ending):
    approver = box.spawn(box.program("ultari"), "approvals", "--json", env={"TIED": "1"})
    assert b"Waiting" in approver.stderr.readline()
    patch = start_patch(box)
    question = json.loads(approver.stdout.readline())
    assert patch.poll() is None
    if ending == "deny":
        assert box.ultari("approvals", "deny", question["id"]).returncode == 0
    else:
        approver.kill()
    assert patch.wait(PATIENCE_SECONDS) == 1 and not (box.root / "outside/a").exists()


@pytest.mark.parametrize("key, status", [(b"y", 0), (b"n", 1)])
def test_a_question_on_the_console(box, key, status):
    ours, theirs = pty.openpty()
    patch = start_patch(box, stdin=theirs, stdout=theirs, stderr=theirs)
    os.close(theirs)
    shown = b""

    def is_answered():
        nonlocal shown
        if select.select([ours], [], [], 1.5)[0]:
            try:
                shown += os.read(ours, 4096)
            except OSError:
                pass
        # A key that comes too soon after the question is not taken for an answer.
        elif b"Allow" in shown:
            os.write(ours, key)
        return patch.poll() is not None

    wait_for(is_answered)
    os.close(ours)
    assert b"outside" in shown and patch.returncode == status, shown
    assert (box.root / "outside/a").exists() == (status == 0)


def test_runs_at_once_lose_no_record(box):
    for patch in [start_patch(box) for _ in range(6)]:
        assert patch.wait(PATIENCE_SECONDS) == 1
    records = [json.loads(line) for line in box.ultari("log", "--json").stdout.splitlines()]
    assert len({record["run"] for record in records}) == 6


def test_a_cache_is_made_measured_and_cleared(box):
    box.ultari("run", "-s", "workspace-write", "--", "whoami")
    [cache] = box.json("cache", "--json")
    assert cache["workspace"] == box.native("ws")
    inside = cache["folder"].removeprefix(box.native() + "\\").replace("\\", "/")
    box.write(f"{inside}/go/deep/a", "x" * 1000).chmod(0o444)
    assert box.json("cache", "--json")[0]["bytes"] == 1000
    assert box.ultari("cache", "clear").returncode == 0
    assert list((box.root / inside).parent.iterdir()) == []


@pytest.mark.parametrize("name", ["serve", "exec-server", "mcp", "hook", "install", "uninstall",
                                  "agent"])
def test_what_windows_lacks_is_refused_by_name(box, name):
    result = box.ultari(name, "--any", "codex")
    assert result.returncode == (2 if name == "hook" else 125)
    assert result.stderr.startswith(f"ultari: {name} is not available on Windows: ")


def test_without_a_reviewer_nothing_is_approved(box):
    box.config('[ultari.reviewer]\nbase_url = "http://127.0.0.1:9"\nmodel = "m"')
    result = box.ultari(*APPLY, "--approve-for-me", PATCH)
    assert result.returncode == 1 and "reviewer is not available on Windows" in result.stderr
    assert not (box.root / "outside/a").exists()


def test_the_shell_runs_lines_of_cmd(box):
    (box.ws / "a b").mkdir()
    box.write("home/.codex/rules/a.rules", 'prefix_rule(["whoami"], "forbidden")')
    lines = 'cd ".\\A B"\r\necho one>made\r\nWHOAMI\r\necho two& exit 7\r\n'
    result = box.ultari("shell", "--yolo", input=lines)
    assert (result.returncode, result.stdout) == (7, "two\r\n"), result
    assert "forbids `WHOAMI`" in result.stderr
    assert (box.ws / "a b/made").read_bytes() == b"one\r\n"
