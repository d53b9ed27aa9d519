"""Times the terminal's relay and `ultari shell`. See docs/shell.md."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

import measure
from command_line import CommandLine, fitted, scaled
from main import Trials, report, take_turns
from rows import Row

LINES = 50
OUTPUT_LINES = 200_000
ROWS = [Row("true", "true on a terminal", ("true",)),
        Row("output", "{:,} lines on a terminal", ()),
        Row("shell", f"Each of {LINES} lines of `true`, from a pipe", ("sh", "-c", "true"))]


def on_terminal(row: Row, argv: list[str], env: dict[str, str]) -> float:
    """Until the last byte is read. A session's leader gains the terminal that it opens."""
    master, slave = os.openpty()
    streams = [(os.POSIX_SPAWN_OPEN, fd, os.ttyname(slave), os.O_RDWR, 0) for fd in range(3)]
    start = time.perf_counter()
    pid = os.posix_spawnp(argv[0], argv, env, file_actions=streams, setsid=True)
    os.close(slave)
    tail = b""
    try:
        while chunk := os.read(master, 1 << 16):
            tail = (tail + chunk)[-200:]
    except OSError:  # The other side is closed.
        pass
    _, status = os.waitpid(pid, 0)
    elapsed = time.perf_counter() - start
    os.close(master)
    if status or not tail.endswith(row.output.encode()):
        raise measure.WrongResult(f"status {status}, printed {tail!r}")
    return elapsed * 1000


def per_line(_: Row, argv: list[str], env: dict[str, str]) -> float:
    start = time.perf_counter()
    lines = subprocess.run(argv[:-1], env=env, input=f"{argv[-1]}\n" * LINES + "echo end\n",
                           text=True, capture_output=True, start_new_session=True)
    if lines.stdout != "end\n" or lines.stderr:
        raise measure.WrongResult(f"printed {lines.stdout!r}, said {lines.stderr!r}")
    return (time.perf_counter() - start) * 1000 / LINES


def time_row(row: Row, env: dict[str, str], options: argparse.Namespace) -> None:
    ultari, rounds, last = str(options.ultari), options.rounds, scaled(OUTPUT_LINES, options)
    if row.name == "output":
        row = replace(row, argv=("seq", str(last)), output=f"{last}\r\n")
    commands = {"bare": [*row.argv], "ultari": [ultari, "run", "--", *row.argv],
                "no relay": [ultari, "run", "--no-prompt", "--", *row.argv]}
    if row.name == "shell":
        commands = {"bare": ["sh", "sh -c true"], "ultari": [ultari, "shell", "true"],
                    "ultari run": ["sh", f"{ultari} run -- sh -c true </dev/null"]}
    take = per_line if row.name == "shell" else on_terminal
    trials: Trials = {name: partial(take, row, argv, env) for name, argv in commands.items()}
    samples = take_turns(trials, rounds if row.name == "true" else max(2, rounds // 20))
    report(fitted(row, options, OUTPUT_LINES), samples, {})


def main() -> int:
    names = [row.name for row in ROWS]
    options = CommandLine("terminal", __doc__, names, rounds=300).read()

    with tempfile.TemporaryDirectory(prefix="ultari-bench-", dir="/var/tmp") as folder:
        root = Path(folder).resolve()
        (root / "home/.codex").mkdir(parents=True)
        (root / "home/.codex/config.toml").write_text('sandbox_mode = "workspace-write"\n')
        env = {"HOME": str(root / "home"), "PATH": "/usr/bin:/bin", "LANG": "C.UTF-8"}
        subprocess.run(["git", "init", "-qb", "main", root / "project"], env=env, check=True)
        os.chdir(root / "project")
        for row in ROWS:
            if row.name in (options.rows or names):
                time_row(row, env, options)
        os.chdir("/")
    return 0


if __name__ == "__main__":
    sys.exit(main())
