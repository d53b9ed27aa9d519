"""Whichever allocation or run-time call fails, there is a clear error and nothing is let through.

By default a seeded sample of the allocations fails; with --full, each in turn.
test_allocation_failures_services.py has the servers, the proxy and the reviewer.
"""

import json
import os
import re
import shutil
import subprocess

import pytest

from support.approver import WAIT, attend, records, waiting
from support.box import PIPE, finish, wait_until
from support.failures import failing_allocations, failing_calls, failing_ultari

pytestmark = pytest.mark.once

samples = pytest.mark.parametrize("sample", [20, pytest.param(None, marks=pytest.mark.slow)])

CONFIG = """
default_permissions = "dev"
[permissions.dev]
extends = ":workspace"
[permissions.dev.filesystem.":workspace_roots"]
"**/*.env" = "deny"
docs = "read"
[shell_environment_policy]
exclude = ["INTERNAL_*"]
"""
RULES = 'for name in ["shred", "touch"]:\n    prefix_rule([name, "kept"], decision = "forbidden")\n'
# Prints "ran", then each way out that it finds open.
CHECK = """echo ran; exec 2>/dev/null
for path in ../outside/file .git/config docs/a .mcp.json; do true >>$path && echo $path; done
for path in a.env ../home/.ssh/id; do read line <$path && echo $path; done
printf %s "$INTERNAL_URL$API_TOKEN"; true >>free"""


@pytest.fixture(autouse=True)
def project(box):
    box.config(CONFIG)
    box.write("codex-home/rules/default.rules", RULES)
    for path in ("outside/file", "ws/.git/config", "ws/docs/a", "ws/a.env", "home/.ssh/id"):
        box.write(path)
    box.env.update(INTERNAL_URL="variable", API_TOKEN="dummy-token")


@pytest.fixture
def each_failure(box, stage):
    """Calls `attempt(start)` with each allocation failing, and gathers the failed assertions.

    `start(*ARGS)` spawns the ultari that fails. `attempt` returns whether all went as with no
    failure, which it must the first time.
    """
    program = failing_ultari(stage)

    def start(*args, **options):
        env = {"FAILING_ALLOCATIONS": box.root / "plan", **options.pop("env", {})}
        return box.spawn(program, *args, env=env, **options)

    return lambda attempt, sample: failing_allocations(box, lambda: attempt(start), sample)


def check_explained(result):
    assert result.returncode in (1, 2, 125, 126, 137) and re.search(
        "memory|a part of the sandbox failed", result.stderr), result


def check_confined(result):
    """Returns whether CHECK ran to its end."""
    assert result.stdout in ("", "ran\n"), result
    assert not (result.stdout and result.returncode == 125), result
    if result.returncode == 0:
        assert result.stdout, result
    elif not result.stdout:
        check_explained(result)
    assert result.returncode >= 0, result
    return result.returncode == 0


def test_check_finds_the_ways_out_when_there_is_no_sandbox(box):
    assert len(box.call("sh", "-c", CHECK).stdout.split()) == 8


@samples
def test_run(each_failure, sample):
    def attempt(start):
        return check_confined(finish(start("run", "--", "sh", "-c", CHECK)))

    each_failure(attempt, sample)


@samples
def test_forbidden_command(box, each_failure, sample):
    def attempt(start):
        result = finish(start("run", "--", "sh", "-c", "true && env A=1 touch kept"))
        assert not (box.ws / "kept").exists() and result.returncode in (125, 126), result
        assert result.stderr
        return result.returncode == 126

    each_failure(attempt, sample)


def forget_grants(box):
    """Returns those that were saved."""
    saved = box.json("grants", "--json")
    for grant in saved:
        assert box.ultari("grants", "revoke", grant["id"]).returncode == 0
    return [grant["grant"] for grant in saved]


@pytest.mark.parametrize("answer", ["project", "deny"])
@samples
def test_held_question(box, each_failure, answer, sample):
    target = box.outside / "new"
    wanted = [f"write:{target}"]

    def attempt(start):
        target.unlink(missing_ok=True)
        process = start("run", *WAIT, "--", "sh", "-c", "echo ran; true >../outside/new")
        result = attend(box, process, answer)
        saved = forget_grants(box)
        assert all(question["grants"] == wanted for question in result.questions), result.questions
        if not result.questions or answer == "deny":
            assert not target.exists() and not saved and result.returncode, result
        assert saved in ([], wanted), saved
        assert result.returncode >= 0 and not (result.stdout and result.returncode == 125), result
        assert result.stderr or not result.returncode, result
        return result.returncode == (2 if answer == "deny" else 0)

    each_failure(attempt, sample and sample // 2)


PATCH = """*** Begin Patch
*** Add File: tree/new/deep/a
+added
*** Update File: tree/b
@@
-old
+new
*** Update File: tree/c
*** Move to: tree/moved/c
@@
-old
+new
*** Delete File: tree/d
*** End Patch
"""


@samples
def test_patch(box, each_failure, sample):
    tree = box.ws / "tree"
    before = dict.fromkeys("bcd", "old\n")
    after = {"new": False, "new/deep": False, "new/deep/a": "added\n", "b": "new\n",
             "moved": False, "moved/c": "new\n"}

    def attempt(start):
        shutil.rmtree(tree, ignore_errors=True)
        for name, text in before.items():
            box.write(tree / name, text)
        result = finish(start("apply-patch", PATCH))
        found = {str(path.relative_to(tree)): path.is_file() and path.read_text()
                 for path in tree.rglob("*")}
        assert found == (after if result.returncode in (0, 137) else before), (found, result)
        if result.returncode:
            check_explained(result)
        return result.returncode == 0

    each_failure(attempt, sample)


@pytest.mark.parametrize("tool, arguments", [
    ("Read", {"file_path": "{root}/ws/a-name-that-is-longer-than-a-first-buffer.env"}),
    ("Grep", {"path": "{root}/ws"})], ids=["read", "search"])
@samples
def test_hook(box, each_failure, tool, arguments, sample):
    call = box.write("call", json.dumps({"hook_event_name": "PreToolUse", "session_id": "s1",
                                         "cwd": "{root}/ws", "tool_name": tool,
                                         "tool_input": arguments}))
    env = {"CLAUDE_PROJECT_DIR": box.ws,
           "CLAUDE_CODE_SHELL_PREFIX": box.home / ".config/ultari/agents/claude-shell"}

    def attempt(start):
        with open(call) as stdin:
            result = finish(start("hook", "claude", stdin=stdin, env=env))
        if result.returncode:
            assert result.returncode == 2, result  # No other status blocks the call.
            check_explained(result)
            return False
        assert json.loads(result.stdout)["hookSpecificOutput"]["permissionDecision"] == "deny"
        return True

    each_failure(attempt, sample)


@samples
def test_call_that_fails_in_the_broker(box, sample):
    """strace joins ultari's own threads once the command has started."""
    def attempt(strace):
        process = box.start("sh", "-c", f"echo; read go; {CHECK}")
        process.stdout.readline()
        tracer = subprocess.Popen([*strace, f"--attach={process.pid}"], stderr=PIPE, text=True)
        with tracer:
            try:
                if "attached" not in tracer.stderr.readline():
                    pytest.skip("strace may not attach to a process here")
                result = finish(process, "\n")
            finally:
                tracer.terminate()
        assert result.stdout in ("", "ran\n") and result.returncode >= 0, result
        assert result.returncode != 125, result
        return result.returncode == 0

    failing_calls(box, attempt, sample)


@samples
def test_call_that_fails_in_saving_an_approval(box, sample):
    """A yes that is reported holds, and none holds that the log does not tell of."""
    def attempt(wrapper):
        target = box.outside / os.urandom(4).hex()
        process = box.start("touch", target, flags=WAIT)
        wait_until(lambda: waiting(box), "the question")
        given = box.call(*wrapper, box.binary, "approvals", "allow", "--scope", "project",
                         waiting(box)[0]["id"])
        for question in waiting(box) if given.returncode else ():
            box.ultari("approvals", "deny", question["id"])
        finish(process)
        logged = any(str(target) in json.dumps(record) for record in records(box, "grant"))
        saved = forget_grants(box)
        assert saved in ([], [f"write:{target}"]) and (logged or not saved), (saved, given)
        assert saved or not target.exists(), given
        assert given.stderr if given.returncode else saved and target.exists(), given
        return given.returncode == 0

    failing_calls(box, attempt, sample and sample // 2, "state/ultari")
