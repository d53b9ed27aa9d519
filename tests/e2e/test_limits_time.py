"""The timers of `ultari` itself. It is a static program, so these wait on the real clock."""

import contextlib
import fcntl
import os
import struct
import subprocess
import time

import pytest

from support.approver import WAIT, attend
from support.box import PATIENCE, PIPE, finish
from support.git import GRANT, host_git, make_repository
from support.probe import inside
from support.rpc import serve

pytestmark = [pytest.mark.once, pytest.mark.slow]
SESSION = ["--session", "one"]
FLOCK = "hhqqi4x"  # The type, whence, start, length and holder.
either_way = pytest.mark.parametrize("let_go", [True, False], ids=["let_go", "kept"])


def state(box):
    return box.home / ".local/state/ultari"


@contextlib.contextmanager
def opened(path, flags):
    fd = os.open(path, flags)
    try:
        yield fd
    finally:
        os.close(fd)


def lock(fd, kind, byte):
    fcntl.fcntl(fd, fcntl.F_OFD_SETLK, struct.pack(FLOCK, kind, 0, byte, 1, 0))


def keep_waiting(process):
    with contextlib.suppress(subprocess.TimeoutExpired):
        process.wait(1)


@either_way
def test_a_command_waits_only_so_long_for_another_to_start(box, let_go):
    if not box.host.namespaces:
        pytest.skip("this host has no namespaces")
    first = inside(box, *SESSION)
    loopback = first.do("os.readlink('/proc/self/ns/net')")
    [meeting] = state(box).glob("sessions/*/loopback.1")
    with opened(meeting, os.O_RDWR) as fd:
        anywhere = struct.pack(FLOCK, fcntl.F_WRLCK, 0, 0, 0, 0)
        door = struct.unpack(FLOCK, fcntl.fcntl(fd, fcntl.F_GETLK, anywhere))[2] & ~1
        lock(fd, fcntl.F_WRLCK, door)
        second = box.start("readlink", "-n", "/proc/self/ns/net", flags=SESSION)
        if let_go:
            keep_waiting(second)
            lock(fd, fcntl.F_UNLCK, door)
        result = finish(second)
    assert result.returncode == 0 and (result.stdout == loopback) == let_go, result


@either_way
def test_a_save_waits_only_so_long_for_its_turn(box, let_go):
    make_repository(box)
    box.run("true")
    with opened(state(box), os.O_RDONLY) as fd:
        lock(fd, fcntl.F_RDLCK, 2)  # As a broker that is making a name.
        saver = box.start("git", "config", "user.name", "New", flags=GRANT)
        if let_go:
            keep_waiting(saver)
            lock(fd, fcntl.F_UNLCK, 2)
        result = finish(saver)
    assert (result.returncode == 0) == let_go, result
    assert host_git(box, "git config user.name") == ("New\n" if let_go else "Test\n")


@either_way
def test_a_change_waits_only_so_long_for_its_turn(box, let_go):
    box.run("true")
    with opened(state(box), os.O_RDONLY) as fd:
        lock(fd, fcntl.F_RDLCK, 1)  # As a broker that is copying a hard-linked file.
        writer = box.start("tee", "file", flags=["-s", "workspace-write"])
        if let_go:
            keep_waiting(writer)
            lock(fd, fcntl.F_UNLCK, 1)
        result = finish(writer, timeout=PATIENCE + 60)
    assert (box.ws / "file").exists() == let_go and ("busy" in result.stderr) != let_go, result


def test_a_timeout_ends_a_command_that_waits_for_its_turn(box):
    box.run("true")
    with opened(state(box), os.O_RDONLY) as fd:
        lock(fd, fcntl.F_RDLCK, 1)
        flags = ["-s", "workspace-write", "--timeout", "1"]
        assert box.run("touch", "file", flags=flags, timeout=8).returncode == 124


def test_turns_are_taken_at_a_state_folder_that_was_made_anew(box):
    writer = inside(box, "-s", "workspace-write")
    writer.do("write('first')")
    state(box).rename(box.home / "old-state")
    box.run("true")
    time.sleep(1.1)
    with opened(state(box), os.O_RDONLY) as fd:
        lock(fd, fcntl.F_RDLCK, 1)
        writer.do("import threading; late = threading.Thread(target=write, args=['second'])")
        writer.do("late.start(); late.join(1)")
        assert not (box.ws / "second").exists()
    assert writer.do("late.join() or read('second')") == "changed"


def test_a_link_that_misses_its_turn_blames_no_rule(box):
    make_repository(box)
    box.run("true")
    with opened(state(box), os.O_RDONLY) as fd:
        lock(fd, fcntl.F_RDLCK, 3)  # As a broker that is saving git's index.
        result = box.run("ln", "-s", "file", "link", flags=["-s", "workspace-write"])
    assert "busy" in result.stderr and "blocked" not in result.stderr, result


@pytest.mark.parametrize("seconds, status", [(10, 0), (16, 1)])
def test_a_question_waits_for_a_lock_until_it_is_old(box, seconds, status):
    box.run("true", flags=SESSION)
    with opened(state(box) / "lock", os.O_RDONLY) as fd:
        fcntl.flock(fd, fcntl.LOCK_EX)
        asker = box.start("touch", "../outside/file", flags=WAIT)
        for _ in range(20):
            os.utime(fd, (time.time() - seconds,) * 2)
            time.sleep(0.1)
        if status:
            asker.wait(PATIENCE)
    result = attend(box, asker, "command")
    assert result.returncode == status and ("over 15 s" in result.stderr) == bool(status), result


def test_a_patch_goes_on_if_its_folder_stays_locked(box):
    with opened(box.ws, os.O_RDONLY) as fd:
        fcntl.flock(fd, fcntl.LOCK_EX)
        result = box.ultari("apply-patch", "-s", "workspace-write",
                            input="*** Begin Patch\n*** Add File: a\n+text\n*** End Patch\n")
    assert result.returncode == 0 and (box.ws / "a").read_text() == "text\n", result


def test_command_exec_has_a_timeout_unless_it_is_turned_off(box):
    app = serve(box)
    calls = [app.send("command/exec", command=["sleep", "1"]),
             app.send("command/exec", command=["sleep", "1000"]),
             app.send("command/exec", command=["sleep", "11"], disableTimeout=True)]
    assert [app.result(number)["exitCode"] for number in calls] == [0, 124, 0]


@pytest.mark.parametrize("on_term, work, status", [
    ("exit 4", "sleep 1; exit 3", 3), ("sleep 1; exit 4", "", 4), ("", "", 128 + 9),
], ids=["in_time", "terminated", "killed"])
def test_an_mcp_server_gets_time_to_end_before_each_signal(box, on_term, work, status):
    script = f"trap '{on_term}' TERM; cat\n{work}\nsleep 1000 & wait"
    relay = box.spawn(*box.command("mcp", "--", "sh", "-c", script), stdin=PIPE)
    print('{"method": "echoed"}', file=relay.stdin, flush=True)
    assert "echoed" in relay.stdout.readline()
    assert finish(relay).returncode == status
