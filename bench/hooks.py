"""Times a hook's decision as a whole process, and a command through an agent's shell."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from command_line import CommandLine, scaled
from main import WARM_UPS

TARGET_MS = 1.5
LARGE_LINES = 20_000
SHELL = "home/.config/ultari/agents/claude-shell"
# The agent, the tool, its input, and the answer that shows that the work was done.
CALLS = {
    "read": ("claude", "Read", {"file_path": "a.txt"}, '"allow"'),
    "write": ("claude", "Write", {"file_path": "a.txt", "content": "line\n" * 200}, '"allow"'),
    "large write": ("claude", "Write", {"file_path": "a.txt"}, '"allow"'),
    "command": ("claude", "Bash", {"command": "git status && make"}, '"allow"'),
    "rewrite": ("gemini", "run_shell_command", {"command": "git status && make"}, "--shell"),
    "refusal": ("opencode", "write", {"filePath": "/usr/a.txt"}, '"deny"'),
}


def milliseconds(argv: list[str], env: dict[str, str], message: str, expected: str) -> float:
    with open(os.memfd_create("in"), "w+") as stdin, open(os.memfd_create("out")) as stdout:
        stdin.write(message)
        stdin.seek(0)
        streams = [(os.POSIX_SPAWN_DUP2, stdin.fileno(), 0),
                   (os.POSIX_SPAWN_DUP2, stdout.fileno(), 1)]
        start = time.perf_counter_ns()
        _, status = os.waitpid(os.posix_spawn(argv[0], argv, env, file_actions=streams), 0)
        elapsed = time.perf_counter_ns() - start
        stdout.seek(0)
        if status != 0 or expected not in stdout.read():
            sys.exit(f"wrong result from {argv}")
        return elapsed / 1e6


def time_rows(root: Path, options: argparse.Namespace) -> dict[str, float]:
    ultari = str(options.ultari)
    CALLS["large write"][2]["content"] = "line\n" * scaled(LARGE_LINES, options)
    env = {"HOME": str(root / "home"), "PATH": "/usr/bin:/bin", "CLAUDE_CODE_SESSION_ID": "bench",
           "CLAUDE_CODE_SHELL_PREFIX": str(root / SHELL)}
    subprocess.run(["git", "init", "-qb", "main", root / "project"], env=env, check=True)
    subprocess.run([ultari, "install", "claude"], env=env, check=True, capture_output=True)
    os.chdir(root / "project")
    rows = {name: ([ultari, "hook", agent], json.dumps({
        "hook_event_name": "PreToolUse", "session_id": "bench", "cwd": os.getcwd(),
        "permission_mode": "default", "tool_name": tool, "tool_input": arguments}), answer)
        for name, (agent, tool, arguments, answer) in CALLS.items()}
    rows["shell"] = [str(root / SHELL), "echo a"], "", "a"
    rows["bare shell"] = ["/bin/bash", "-c", "echo a"], "", "a"
    times: dict[str, list[float]] = {name: [] for name in rows}
    for _ in range(WARM_UPS + options.rounds):
        for name, (argv, message, expected) in rows.items():
            times[name].append(milliseconds(argv, env, message, expected))
    os.chdir("/")
    return {name: statistics.median(values[WARM_UPS:]) for name, values in times.items()}


def main() -> int:
    options = CommandLine("hooks", __doc__, rounds=200).read()
    with tempfile.TemporaryDirectory(prefix="ultari-bench-", dir="/var/tmp") as folder:
        root = Path(folder).resolve()
        (root / "home/.codex").mkdir(parents=True)
        (root / "home/.codex/config.toml").write_text('sandbox_mode = "workspace-write"\n')
        medians = time_rows(root, options)
    judged = CALLS.keys() - {"large write"}
    missed = [name for name in judged if medians[name] > TARGET_MS]
    for name, median in medians.items():
        verdict = f"at most {TARGET_MS} ms: {'missed' if name in missed else 'met'}"
        print(f"{name:<12}{median:7.2f} ms  {verdict if name in judged else ''}".rstrip())
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
