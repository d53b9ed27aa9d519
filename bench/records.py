"""Times the log, saved approvals and answers. See docs/records.md."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import measure
from command_line import CommandLine, fitted, scaled
from main import report, take_turns
from rows import Row, Target

ENTRIES = 1_000_000
ENTRIES_PER_FILE = 100_000
READ_ROUNDS = 5
# Goes to the edge, and says when it got past, on the clock that we read too.
AT_THE_EDGE = "import sys, time; open(sys.argv[1], 'w'); print(time.monotonic_ns())"


@dataclass
class Scene:
    ultari: str
    root: Path
    options: argparse.Namespace

    def env(self, state: str) -> dict[str, str]:
        return {"HOME": str(self.root / "home"), "XDG_STATE_HOME": str(self.root / state),
                "PATH": "/usr/bin:/bin", "LANG": "C.UTF-8"}

    def long_log(self) -> dict[str, str]:
        """One record in a thousand is a denial. The current file has room to grow."""
        folder = self.root / "long/ultari/log"
        if not folder.exists():
            folder.mkdir(parents=True)
            start = {"v": 1, "time": "2020-01-01T00:00:00.000Z", "event": "run",
                     "project": os.getcwd(), "run": "0123456789"}
            kinds: list[dict[str, str]] = [{"command": "make", "cwd": "/p"},
                                           {"event": "denial", "grant": "write:/opt/tool"}]
            run, denial = (json.dumps({**start, **kind}, separators=(",", ":")) + "\n"
                           for kind in kinds)
            text = (run * 999 + denial) * (ENTRIES_PER_FILE // 1000)
            for number in range(scaled(ENTRIES, self.options) // ENTRIES_PER_FILE - 1):
                (folder / f"{number + 1:08}.jsonl").write_text(text)
            (folder / "current.jsonl").write_text(text)
        return self.env("long")


def time_run(scene: Scene) -> bool:
    row = Row("run", "run -- true, with a log of {:,} entries and with a new one", (),
              (Target(1, beyond="new log"),))
    envs = {"ultari": scene.long_log(), "new log": scene.env("new")}
    run = [scene.ultari, "run", "--", "true"]
    samples = take_turns({name: partial(measure.milliseconds, row, run, env)
                          for name, env in envs.items()}, scene.options.rounds)
    return report(fitted(row, scene.options, ENTRIES), samples, {})


def time_reading(scene: Scene) -> bool:
    env = scene.long_log()
    for flags in (["--event", "denial"], ["-n", "20"], ["--suggest"]):
        row = Row("read", f"log {' '.join(flags)}, {scaled(ENTRIES, scene.options):,} entries", (),
                  output="#" if "--suggest" in flags else "20")
        report(row, {"ultari": [measure.milliseconds(row, [scene.ultari, "log", *flags], env)
                                for _ in range(READ_ROUNDS)]}, {})
    return True


def one_answer(scene: Scene, approver: "subprocess.Popen[str]", scope: str, target: Path) -> float:
    assert approver.stdout
    env = scene.env("answers")
    with subprocess.Popen([scene.ultari, "run", "--", sys.executable, "-ISc", AT_THE_EDGE, target],
                          env=env, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as command:
        question = json.loads(approver.stdout.readline())
        start = time.monotonic_ns()
        measure.run([scene.ultari, "approvals", "allow", question["id"], "--scope", scope], env)
        went_on = command.communicate()[0]
    if command.returncode or not target.exists():
        raise measure.WrongResult("the command did not go on")
    measure.run([scene.ultari, "grants", "clear"], env)
    return (int(went_on) - start) / 1e6


def time_answers(scene: Scene) -> bool:
    good = True
    with subprocess.Popen([scene.ultari, "approvals", "--json"], env=scene.env("answers"),
                          stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as approver:
        try:
            assert approver.stderr and approver.stderr.readline()
            for scope in ("command", "project"):
                row = Row("answer", f"From starting approvals allow --scope {scope} until the "
                          "command goes on", (), (Target(5),))
                figures = [one_answer(scene, approver, scope, scene.root / f"out/{scope}{number}")
                           for number in range(scene.options.rounds)]
                good &= report(row, {"ultari": figures}, {})
        finally:
            approver.terminate()
    return good


def main() -> int:
    rows = {"run": time_run, "read": time_reading, "answer": time_answers}
    options = CommandLine("records", __doc__, rows, rounds=200).read()

    with tempfile.TemporaryDirectory(prefix="ultari-bench-", dir="/var/tmp") as folder:
        scene = Scene(str(options.ultari), Path(folder).resolve(), options)
        for name in ("home/.codex", "project", "out"):
            (scene.root / name).mkdir(parents=True)
        (scene.root / "home/.codex/config.toml").write_text('sandbox_mode = "workspace-write"\n')
        os.chdir(scene.root / "project")
        good = all([rows[name](scene) for name in options.rows or rows])
        os.chdir("/")
    return 0 if good else 1


if __name__ == "__main__":
    sys.exit(main())
