"""The limits of the state folder and of questions."""

import fcntl
import json
import os
import select
import termios
import time

import pytest

from support.approver import WAIT, give, records, sh_with, waiting
from support.box import PATIENCE, wait_until
from support.limits import KIB, MIB, Table, lines
from support.rpc import serve

pytestmark = pytest.mark.once
limit = Table()
DAY = 24 * 3600
SESSION = ["--session", "one"]


def state(box):
    return box.home / ".local/state/ultari"


@limit(16 * MIB, "rotated", margin=2 * KIB)
def log_bytes(box, size):
    box.run("true")
    log = state(box) / "log"
    for n in range(1, 8):
        box.write(log / f"{n:08}.jsonl", "")
    box.write(log / "current.jsonl", (log / "current.jsonl").read_text().ljust(size, "\n"))
    box.run("true")
    assert len(records(box, "run")) == 2 and len(list(log.glob("0*.jsonl"))) == 7
    return None if (log / "00000001.jsonl").exists() else "rotated"


def logged(box, *argv, flags=()):
    assert box.run(*argv, flags=flags).returncode == 0
    [record] = records(box, "run")
    assert max(map(len, (state(box) / "log/current.jsonl").read_bytes().splitlines())) <= 64 * KIB
    return "cut" if record.get("cut") else None


@limit(8 * KIB, "cut")
def logged_text_bytes(box, size):
    return logged(box, "true", "a" * (size - len("true ")))


@limit(64 * KIB, "cut", margin=8 * KIB)
def logged_record_bytes(box, size):
    return logged(box, "true", flags=[f"--grant=env:V{n}".ljust(1024, "A")
                                      for n in range(size // 1024)])


def leave_question(box):
    """Returns the file of a question whose asker was killed."""
    asker = box.start("touch", "../outside/left", flags=WAIT)
    wait_until(lambda: waiting(box), "the question")
    asker.kill()
    wait_until(lambda: not waiting(box), "the asker to go")
    [file] = state(box).glob("questions/*.json")
    return file


def copy_question(box, file, count):
    question = json.loads(file.read_text())
    return [box.write(file.with_stem(f"{n:010}"), json.dumps(
        {**question, "id": f"{n:010}", "asked_ms": question["asked_ms"] + 1 + n}) + "\n")
        for n in range(count)]


@limit(1024, "the oldest went")
def questions_with_no_asker(box, size):
    oldest = leave_question(box)
    others = copy_question(box, oldest, size - 2)
    box.start("touch", "../outside/new", flags=WAIT)
    wait_until(lambda: waiting(box), "the question")
    assert all(file.exists() for file in others)
    return None if oldest.exists() else "the oldest went"


@limit(1024, "1024 questions", slow=True)
def questions_with_askers(box, size):
    left = leave_question(box)
    bells = [file.with_suffix(".bell") for file in copy_question(box, left, size - 1)]
    for bell in bells:
        os.mkfifo(bell)
    holder = box.spawn("bash", "-c", 'ulimit -n 2000; for f; do exec {fd}<>$f; done; echo; '
                       "exec sleep 1000", "bash", *bells)
    holder.stdout.readline()
    asker = box.start("touch", "../outside/new", flags=WAIT)
    wait_until(lambda: asker.poll() is not None or len(waiting(box)) == size, "the question")
    return None if asker.poll() is None else asker.stderr.read()


def age(paths, seconds):
    for path in paths:
        os.utime(path, (time.time() - seconds,) * 2)


@limit(DAY, "expired", margin=600)
def age_of_a_question(box, size):
    age([leave_question(box)], size)
    return None if box.json("approvals", "list", "--json") else "expired"


@limit(DAY, "expired", margin=600)
def age_of_a_session(box, size):
    sh_with(box, "session", "touch ../outside/a", flags=SESSION)
    age(state(box).glob("sessions/*/*"), size)
    return "expired" if box.run("touch", "../outside/a", flags=SESSION).returncode else None


@limit(DAY, "expired", margin=600)
def age_of_a_turns_approval(box, size):
    app = serve(box, "-s", "workspace-write")
    thread = app.thread()
    number = app.begin(thread, "touch ../outside/a")
    app.question()
    give(box, waiting(box)[0], "turn")
    app.result(number)
    [file] = [path for path in state(box).glob("sessions/*/*") if "given_ms" in path.read_text()]
    saved = json.loads(file.read_text())
    file.write_text(json.dumps({**saved, "given_ms": saved["given_ms"] - 1000 * size}) + "\n")
    app.begin(thread, "touch ../outside/a")
    reply = app.take(lambda message: "id" in message)
    return "expired" if "method" in reply else reply["result"]["item"]["exitCode"] or None


@limit(MIB, "cut", margin=KIB)
def stored_diff_bytes(box, size):
    patch = box.write("patch", "*** Begin Patch\n*** Add File: ../outside/a\n"
                      + "+1234567890abcd\n" * (size // 16) + "+last\n*** End Patch\n")
    with open(patch) as text:
        box.spawn(*box.command("apply-patch", *WAIT), stdin=text)
    wait_until(lambda: waiting(box), "the question")
    return None if "+last" in json.dumps(waiting(box)) else "cut"


def saved_approvals(box):
    sh_with(box, "project", "touch ../outside/file")
    [file] = state(box).glob("projects/*")
    return file


@limit(32 * MIB, "too large", slow=True)
def approvals_bytes(box, size):
    file = saved_approvals(box)
    file.write_text(file.read_text().strip().ljust(size - 1) + "\n")
    return box.run("touch", "../outside/file")


@limit(32, "32 shown")
def warnings_of_damage(box, size):
    file = saved_approvals(box)
    file.write_text("damage\n" * size + file.read_text())
    result = box.run("touch", "../outside/file")
    assert result.returncode == 0, result
    shown = result.stderr.count(file.name)
    return None if shown == size else f"{shown} shown"


@limit(32, "32 shown")
def warnings_of_grants_left_out(box, size):
    file = saved_approvals(box)
    saved = json.loads(file.read_text())
    file.write_text("".join(json.dumps({**saved, "id": f"{n:08}", "grant": f"write:{link}"}) + "\n"
                            for n in range(size) if (link := box.symlink(f"outside/{n}", "/"))))
    shown = box.run("true").stderr.count("left out")
    return None if shown == size else f"{shown} shown"


@limit(64, "64 asked", slow=True)
def questions_of_a_command(box, size):
    folders = [box.mkdir(f"outside/{n}") for n in range(size)]
    result = sh_with(box, "once", "; ".join(f"true >{folder}/a" for folder in folders))
    asked = len(result.questions)
    assert len(list(box.outside.glob("*/a"))) == asked
    return None if asked == size else f"{asked} asked"


@limit(2000, "1000 kept")
def history_lines(box, size):
    def open_shell():
        ours, theirs = os.openpty()
        with open(ours, "r+b", buffering=0) as terminal, open(theirs, "r+b", buffering=0) as end:
            shell = box.spawn(*box.command("shell"), stdin=end, stdout=end, stderr=end,
                              preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0))
            seen = b""
            while b"ultari>" not in seen:
                assert select.select([terminal], [], [], PATIENCE)[0], seen
                seen += terminal.read(999)
            shell.kill()

    open_shell()
    history = state(box) / "history"
    history.write_text(history.read_text() + lines("echo {n}", size))
    open_shell()
    kept = history.read_text().splitlines()[1:]
    assert kept[-1] == f"echo {size - 1}"
    return None if len(kept) == size else f"{len(kept)} kept"


@pytest.mark.parametrize("check", limit.rows)
def test_limit(new_box, check):
    check(new_box)
