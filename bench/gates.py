"""Times what `ultari mcp` adds to a call, and what ultari adds to a review."""

import argparse
import json
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, chdir
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import measure
from command_line import CommandLine, fitted, scaled
from main import Trials, report, take_turns
from rows import Row

LARGE_BYTES = 1_000_000
ROWS = {"ping": Row("ping", "A message to an MCP server and back", ()),
        "call": Row("call", "A tool call that needs no approval", ()),
        "large": Row("large", "The same with {:,} bytes each way", ()),
        "review": Row("review", "A command with one review by an instant model", ())}
CONFIG = """sandbox_mode = "workspace-write"
[mcp_servers.echo]
default_tools_approval_mode = "approve"
"""


class Model(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        verdict = json.dumps({"outcome": "allow", "risk_level": "low"})
        self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n"
                         + json.dumps({"choices": [{"message": {"content": verdict}}]}).encode())


def round_trip(process: "subprocess.Popen[bytes]", line: bytes) -> Callable[[], float]:
    def trial() -> float:
        assert process.stdin and process.stdout
        start = time.perf_counter_ns()
        process.stdin.write(line)
        process.stdin.flush()
        echoed = process.stdout.readline()
        elapsed = time.perf_counter_ns() - start
        if echoed != line:
            raise measure.WrongResult(f"it answered {echoed[:200]!r}")
        return elapsed / 1e6
    return trial


def relay_trials(row: Row, ultari: str, env: dict[str, str], stack: ExitStack,
                 large: int) -> Trials:
    """The server echoes each line, so that its own time is next to nothing."""
    text = "x" * (large if row.name == "large" else 10)
    line = json.dumps({"jsonrpc": "2.0", "id": 1,
                       "method": "ping" if row.name == "ping" else "tools/call",
                       "params": {"name": "echo", "arguments": {"text": text}}}).encode() + b"\n"
    server = [sys.executable, "-ISc",
              "import os\nfor line in open(0, 'rb', 1 << 16): os.write(1, line)"]
    commands = {"bare": server, "ultari": [ultari, "mcp", "--name", "echo", "--", *server]}
    return {name: round_trip(stack.enter_context(subprocess.Popen(
        argv, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE)), line)
        for name, argv in commands.items()}


def review_trials(row: Row, ultari: str, env: dict[str, str], stack: ExitStack) -> Trials:
    server = stack.enter_context(HTTPServer(("127.0.0.1", 0), Model))
    threading.Thread(target=server.serve_forever).start()
    stack.callback(server.shutdown)
    table = f'{{api="chat", model="m", base_url="http://127.0.0.1:{server.server_port}"}}'
    reviewed = ["--approve-for-me", "-c", f"ultari.reviewer={table}"]

    def trial(*flags: str) -> Callable[[], float]:
        return lambda: measure.milliseconds(
            row, [ultari, "run", *flags, "--", "touch", "../outside"], env)
    return {"ultari": trial(*reviewed), "with a grant": trial("--grant", "write:../outside")}


def time_row(row: Row, env: dict[str, str], options: argparse.Namespace) -> bool:
    ultari = str(options.ultari)
    with ExitStack() as stack:
        trials = (review_trials(row, ultari, env, stack) if row.name == "review"
                  else relay_trials(row, ultari, env, stack, scaled(LARGE_BYTES, options)))
        samples = take_turns(trials, options.rounds)
    return report(fitted(row, options, LARGE_BYTES), samples, {})


def main() -> int:
    options = CommandLine("gates", __doc__, ROWS, rounds=200).read()

    with tempfile.TemporaryDirectory(prefix="ultari-bench-", dir="/var/tmp") as folder:
        root = Path(folder).resolve()
        (root / "home/.codex").mkdir(parents=True)
        (root / "home/.codex/config.toml").write_text(CONFIG)
        (root / "project").mkdir()
        (root / "outside").touch()
        env = {"HOME": str(root / "home"), "PATH": "/usr/bin:/bin", "LANG": "C.UTF-8"}
        with chdir(root / "project"):
            reached = [time_row(ROWS[name], env, options) for name in options.rows or ROWS]
    return 0 if all(reached) else 1


if __name__ == "__main__":
    sys.exit(main())
