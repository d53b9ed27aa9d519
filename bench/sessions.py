"""Times the start of a command that shares its session's loopback. See docs/network.md."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from command_line import CommandLine
from main import report, sample
from rows import Row, Target

ROW = Row("true", "true in a session", ("true",), (Target(1, "alone", who="joining"),))
SESSIONS: dict[str, list[str]] = {
    "no session": [], "alone": ["--session", "idle"], "joining": ["--session", "busy"]}


def main() -> int:
    options = CommandLine("sessions", __doc__, rounds=300, sized=False).read()
    run = {name: [str(options.ultari), "run", "-s", "workspace-write", *flags, "--"]
           for name, flags in SESSIONS.items()}

    with tempfile.TemporaryDirectory(prefix="ultari-bench-", dir="/var/tmp") as folder:
        home, project = Path(folder, "home"), Path(folder, "project")
        home.mkdir()
        project.mkdir()
        os.chdir(project)
        env = {"HOME": str(home), "PATH": "/usr/bin:/bin"}
        with subprocess.Popen([*run["joining"], "sh", "-c", "echo; cat"], env=env,
                              stdin=subprocess.PIPE, stdout=subprocess.PIPE) as running:
            if not (running.stdout and running.stdout.readline()):
                return 1
            absent: dict[str, str] = {}
            commands = {name: [*words, *ROW.argv] for name, words in run.items()}
            samples = sample(ROW, commands, env, options.rounds, absent)
    return 0 if report(ROW, samples, absent) else 1


if __name__ == "__main__":
    sys.exit(main())
