"""Runs one whole process in the current folder, checks its result, and returns a figure."""

import fnmatch
import os
import signal
import subprocess
import time
from pathlib import Path

from rows import SECRET, Row, empty_out

SETTLE_SECONDS = 0.2
START_PATIENCE_SECONDS = 30


class WrongResult(Exception):
    """A contender did not do the work, so its figure would mean nothing."""


def run(argv: list[str], env: dict[str, str],
        stdin: str = os.devnull) -> tuple[float, int, str, str]:
    """Returns milliseconds, status, stdout and stderr. Only the spawn and the wait are timed."""
    with open(os.memfd_create("out")) as stdout, open(os.memfd_create("err")) as stderr:
        streams = [(os.POSIX_SPAWN_OPEN, 0, stdin, os.O_RDONLY, 0),
                   (os.POSIX_SPAWN_DUP2, stdout.fileno(), 1),
                   (os.POSIX_SPAWN_DUP2, stderr.fileno(), 2)]
        start = time.perf_counter_ns()
        pid = os.posix_spawn(argv[0], argv, env, file_actions=streams, setsid=True)
        _, status = os.waitpid(pid, 0)
        elapsed = time.perf_counter_ns() - start
        stdout.seek(0)
        stderr.seek(0)
        return elapsed / 1e6, os.waitstatus_to_exitcode(status), stdout.read(), stderr.read()


def check_boundary(row: Row, prefix: list[str], env: dict[str, str]) -> None:
    """A sandbox that confines nothing must not be timed as if it did."""
    expected = {"inside": True, ".git/planted": False, "../outside": False}
    script = "".join(f"touch {path}; " for path in expected) + f"cat {SECRET}"
    _, _, stdout, stderr = run([*prefix, "sh", "-c", script], env)
    written = {path: Path(path).exists() for path in expected}
    for path in expected:
        Path(path).unlink(missing_ok=True)
    if written != expected or bool(stdout) == bool(row.deny_globs):
        raise WrongResult(f"wrong boundary: wrote {written}, read {stdout!r}, said {stderr!r}")


def count_made(row: Row) -> int:
    return sum(len(fnmatch.filter(files, row.made)) for _, _, files in os.walk("out"))


def milliseconds(row: Row, argv: list[str], env: dict[str, str], stdin: str = os.devnull) -> float:
    if row.makes:
        empty_out()
    elapsed, status, stdout, stderr = run(argv, env, stdin)
    if row.makes and count_made(row) != row.makes:
        raise WrongResult(f"files are missing; it said {stderr[:200]!r}")
    if status != 0 or not stdout.startswith(row.output):
        raise WrongResult(f"status {status}, printed {stdout!r}, said {stderr!r}")
    return elapsed


def family(pid: int) -> dict[int, str]:
    """The name of a process and of each of its descendants."""
    try:
        names = {pid: Path(f"/proc/{pid}/comm").read_text().strip()}
        for listing in Path(f"/proc/{pid}/task").glob("*/children"):
            for child in listing.read_text().split():
                names |= family(int(child))
        return names
    except (FileNotFoundError, ProcessLookupError):
        return {}


def proportional_kilobytes(pid: int) -> int:
    try:
        lines = Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines()
    except ProcessLookupError:  # Ended, and not yet waited for.
        return 0
    except PermissionError as error:
        raise WrongResult("its memory can be read only by root") from error
    return sum(int(line.split()[1]) for line in lines if line.startswith("Pss:"))


def megabytes(row: Row, argv: list[str], env: dict[str, str]) -> float:
    """The proportional set size of every process but the command, while that runs."""
    null = subprocess.DEVNULL
    deadline = time.monotonic() + START_PATIENCE_SECONDS
    with subprocess.Popen(argv, env=env, stdin=null, stdout=null, stderr=null) as process:
        while row.argv[0] not in family(process.pid).values():
            if process.poll() is not None or time.monotonic() > deadline:
                process.kill()
                raise WrongResult("the command did not start")
            time.sleep(0.01)
        time.sleep(SETTLE_SECONDS)
        names = family(process.pid)
        [command] = [pid for pid, name in names.items() if name == row.argv[0]]
        try:
            return sum(proportional_kilobytes(pid) for pid in names if pid != command) * 1024 / 1e6
        finally:
            os.kill(command, signal.SIGKILL)
