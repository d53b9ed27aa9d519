"""Times `ultari serve` and `exec-server` beside Codex's. See docs/protocols.md."""

import argparse
import base64
import json
import os
import select
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import measure
from command_line import CommandLine, fitted, scaled
from main import report, take_turns
from rows import Row, Target

MANY = 10_000
AT_ONCE_MAX = 1000  # The server takes 1,024.
PATIENCE_SECONDS = 120
PAUSE_SECONDS = 0.01  # Between commands, in which an idle server builds its next sandbox.
WORKSPACE = {"sandboxPolicy": {"type": "workspaceWrite"}, "disableTimeout": True}


class Server:
    def __init__(self, argv: list[str], env: dict[str, str]) -> None:
        self.process = subprocess.Popen(argv, env=env, stdin=subprocess.PIPE,
                                        stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        assert self.process.stdin and self.process.stdout
        self.sink, self.source = self.process.stdin, self.process.stdout.fileno()
        self.held: list[bytes] = []
        self.received = 0
        self.status: int | None = None
        self.call("initialize", [{"clientName": "bench"} if "exec-server" in argv
                                 else {"clientInfo": {"name": "bench", "version": "1"}}])
        self.sink.write(b'{"method":"initialized"}\n')

    def call(self, method: str, calls: list[dict[str, Any]], closings: int = 0) -> list[Any]:
        """Notifications are only counted, so that the client is not what is measured.

        It also waits for `closings` processes of an exec-server, and gives their statuses.
        """
        for number, params in enumerate(calls):
            self.sink.write(json.dumps({"id": number, "method": method, "params": params}).encode())
            self.sink.write(b"\n")
        self.sink.flush()
        results: list[Any] = []
        while len(results) < len(calls) + closings:
            ready = select.select([self.source], [], [], PATIENCE_SECONDS)[0]
            data = os.read(self.source, 1 << 20) if ready else b""
            if not data:
                raise measure.WrongResult("the server went silent")
            self.received += len(data)
            self.held.append(data)
            if b"\n" not in data:
                continue
            data, start = b"".join(self.held), 0
            while (end := data.find(b"\n", start)) >= 0:
                if data.startswith(b'{"method":"process/exited"', start):
                    self.status = json.loads(data[start:end])["params"]["exitCode"]
                elif data.startswith(b'{"method":"process/closed"', start):
                    results.append(self.status)
                elif not data.startswith(b'{"method"', start):
                    reply = json.loads(data[start:end])
                    if "error" in reply:
                        raise measure.WrongResult(reply["error"]["message"])
                    results.append(reply.get("result"))
                start = end + 1
            self.held = [data[start:]]
        return results

    def run(self, argv: list[str], count: int = 1, **params: Any) -> None:
        results = self.call("command/exec", [{"command": argv, **WORKSPACE, **params}] * count)
        if any(not result or result["exitCode"] for result in results):
            raise measure.WrongResult(f"{argv[0]} gave {results[:3]}")

    def megabytes(self) -> float:
        """Of the server and all that it keeps waiting."""
        time.sleep(measure.SETTLE_SECONDS)
        return sum(map(measure.proportional_kilobytes, measure.family(self.process.pid))) / 1000

    def close(self) -> None:
        self.sink.close()
        self.process.wait()


def run_true(server: Server, _: int = 0) -> None:
    server.run(["/bin/true"])


def stream(server: Server, size: int) -> None:
    before = server.received
    server.run(["head", "-c", str(size), "/dev/zero"], processId="p",
               streamStdoutStderr=True, disableOutputCap=True)
    if server.received - before < size * 4 // 3:
        raise measure.WrongResult("output is missing")


def run_many(server: Server, count: int) -> None:
    server.run(["sleep", "1"], min(count, AT_ONCE_MAX))


def remote_sandbox() -> dict[str, Any]:
    entries = [{"path": {"type": "special", "value": {"kind": kind}}, "access": access}
               for kind, access in (("root", "read"), ("project_roots", "write"))]
    return {"cwd": Path.cwd().as_uri(), "workspaceRoots": [Path.cwd().as_uri()],
            "windowsSandboxLevel": "disabled",
            "permissions": {"type": "managed", "network": "restricted",
                            "file_system": {"type": "restricted", "entries": entries}}}


def start_true(server: Server, _: int) -> None:
    order = {"processId": str(server.received), "argv": ["/bin/true"], "env": {}, "tty": False,
             "cwd": Path.cwd().as_uri(), "sandbox": remote_sandbox()}
    if 0 not in (results := server.call("process/start", [order], closings=1)):
        raise measure.WrongResult(f"true gave {results}")


def write_and_read(server: Server, size: int) -> None:
    file = {"path": (Path.cwd() / "file").as_uri(), "sandbox": remote_sandbox()}
    data = {"dataBase64": base64.b64encode(bytes(size)).decode()}
    if (server.call("fs/writeFile", [file | data]) != [{}]
            or server.call("fs/readFile", [file]) != [data]):
        raise measure.WrongResult("the file did not come back")


def spawn_true() -> None:
    os.waitpid(os.posix_spawn("/bin/true", ["true"], {"LANG": "C"}), 0)


# Each with the size of its work, and its rounds.
TIMED: list[tuple[Row, Callable[[Server, int], None], int, int]] = [
    (Row("true", "command/exec of true", (), (Target(0.1, "codex"), Target(1, beyond="bare"))),
     run_true, 0, 200),
    (Row("stream", "{:,} bytes of output, streamed", (), (Target(0.5, "codex"),)),
     stream, 100_000_000, 7),
    (Row("many", "{:,} commands of one second, up to 1,000, at once", ()), run_many, 200, 3),
    (Row("remote-true", "exec-server: process/start of true", ()), start_true, 0, 100),
    (Row("remote-file", "exec-server: writing and reading {:,} bytes", ()),
     write_and_read, 1_000_000, 20),
]
MEMORY = Row("memory", "Memory when idle", (), (Target(5),), memory=True)


def milliseconds(work: Callable[[], None]) -> float:
    time.sleep(PAUSE_SECONDS)
    start = time.perf_counter()
    work()
    return (time.perf_counter() - start) * 1000


def time_row(row: Row, works: dict[str, Callable[[], None]], rounds: int) -> bool:
    absent: dict[str, str] = {}
    samples = take_turns({name: partial(milliseconds, work) for name, work in works.items()},
                         rounds, absent)
    reasons = {name: why[:200] for name, why in absent.items()}
    return report(row, samples, reasons) and "ultari" in samples


def weigh(servers: dict[str, Server]) -> bool:
    for server in servers.values():
        run_true(server)
    samples = {name: [server.megabytes()] * 2 for name, server in servers.items()}
    ours = servers["ultari"]
    for count in (MANY // 10, MANY):
        for _ in range(count // 10):
            ours.run(["/bin/true"], 10)
        samples[f"{count} more"] = [ours.megabytes()] * 2
    return report(MEMORY, samples, {})


def start_servers(remote: bool, native: Path, env: dict[str, str],
                  options: argparse.Namespace) -> dict[str, Server]:
    ours = ["exec-server", "-s", "workspace-write"] if remote else ["serve"]
    commands = {"ultari": [str(options.ultari), *ours]}
    # Codex needs namespaces. It calls home as it starts, so it gets a network with no way out.
    if not options.no_namespaces:
        commands["codex"] = ["unshare", "--net", *["--map-current-user"] * bool(os.geteuid()),
                             str(native),
                             *(["exec-server", "--listen", "stdio"] if remote else ["app-server"])]
    return {who: Server(argv, env) for who, argv in commands.items()}


def main() -> int:
    names = [row.name for row, *_ in TIMED] + [MEMORY.name]
    options = CommandLine("protocols", __doc__, names, needs_peers=True).read()
    native = next(options.peers.glob("@openai/codex-linux-*/vendor/*/bin/codex"), None)
    if not native:
        sys.exit("Codex is not installed")

    good = True
    with tempfile.TemporaryDirectory(prefix="ultari-bench-", dir="/var/tmp") as folder:
        root = Path(folder).resolve()
        (root / "home/.codex").mkdir(parents=True)
        env = {"HOME": str(root / "home"), "PATH": "/usr/bin:/bin", "LANG": "C.UTF-8"}
        subprocess.run(["git", "init", "-qb", "main", root / "project"], env=env, check=True)
        os.chdir(root / "project")
        for name in options.rows or names:
            servers = start_servers(name.startswith("remote"), native, env, options)
            if name == MEMORY.name:
                good &= weigh(servers)
            for row, work, size, rounds in TIMED:
                works: dict[str, Callable[[], None]] = {
                    who: partial(work, server, scaled(size, options))
                    for who, server in servers.items()}
                if work is run_true:
                    works["bare"] = spawn_true
                if row.name == name:
                    good &= time_row(fitted(row, options, size), works, rounds)
            for server in servers.values():
                server.close()
        os.chdir("/")
    return 0 if good else 1


if __name__ == "__main__":
    sys.exit(main())
