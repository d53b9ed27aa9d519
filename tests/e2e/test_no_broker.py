"""With no broker, mounts and stand-ins keep the holes in a writable tree."""

import os
import signal

import pytest

from support.box import finish, wait_until
from support.probe import inside

BARE = ("--watch", "none")
AT_START = (*BARE, "-c", "ultari.globs=at-start")


@pytest.fixture(autouse=True)
def workspace_write(box):
    box.profile({"deep/er/key": "deny"})


def test_last_run_to_leave_removes_the_stand_ins(box):
    first, second = inside(box, *BARE), inside(box, *BARE)
    first.finish()
    second.refused("write('.codex/config.toml')", "write('deep/er/key/x')")
    second.do("write('deep/kept')")
    second.finish()
    assert os.listdir(box.ws) == ["deep"] and os.listdir(box.ws / "deep") == ["kept"]


def test_killed_run_removes_its_stand_ins(box):
    probe = inside(box, *BARE)
    assert ".git" in os.listdir(box.ws)
    os.killpg(probe.process.pid, signal.SIGKILL)
    wait_until(lambda: not os.listdir(box.ws), "the stand-ins to go")


def test_empty_folder_of_the_user_is_no_stand_in(box):
    box.mkdir("ws/.codex")
    assert box.run("true", flags=BARE).returncode == 0
    assert os.listdir(box.ws) == [".codex"]


def test_command_ends_when_the_host_replaces_a_hidden_file(box):
    box.write("ws/deep/er/key")
    box.write("ws/plain")
    probe = inside(box, *BARE)
    box.save("ws/plain", "new")
    assert probe.do("read('plain')") == "new"
    box.save("ws/deep/er/key")
    probe.process.wait(60)
    result = finish(probe.process)
    assert result.returncode == 137 and "replaced from outside" in result.stderr


def test_command_outlives_a_protected_name_in_a_temp_folder(box):
    for name in (".cursor", ".mcp.json"):
        box.write(f"temp/{name}")
    box.config('sandbox_mode = "workspace-write"')
    probe = inside(box, *BARE, env={"TMPDIR": "{root}/temp"})
    probe.refused("write('../temp/.cursor')")
    os.unlink(box.root / "temp/.cursor")
    assert probe.do("os.listdir('../temp')") == [".mcp.json"]
    probe.refused("write('../temp/.mcp.json')")
    assert probe.finish().returncode == 0
    probe = inside(box, *BARE, env={"TMPDIR": "{root}/temp"})
    box.save("temp/.mcp.json")
    assert probe.process.wait(60) == 137


def test_globs_are_refused_unless_the_scan_is_accepted(box):
    box.profile({"**/*.env": "deny", "*/vault": "deny"})
    for path in ("a.env", "x/y/b.env", "x/vault/key", "x/plain"):
        box.write(f"ws/{path}")
    refused = box.run("true", flags=BARE)
    assert refused.returncode == 125 and "at-start" in refused.stderr
    probe = inside(box, *AT_START)
    probe.refused("read('a.env')", "read('x/y/b.env')", "read('x/vault/key')")
    probe.refused("os.rename('x', 'moved')", errors=("EBUSY",))
    probe.do("read('x/plain'); write('x/y/new')")
