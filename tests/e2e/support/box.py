"""A scratch root, and the means to run ultari and other programs in it as one user."""

import contextlib
import ctypes
import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

from support import BUILD, sanitizer

# Not /tmp, which most policies make writable.
SCRATCH = os.environ.get("ULTARI_TEST_SCRATCH", "/var/tmp")
PYTHON = "/usr/bin/python3"
# Seconds after which something counts as hung. Never a measure of speed.
PATIENCE = int(os.environ.get("ULTARI_TEST_PATIENCE", 60))
PIPE = subprocess.PIPE
# Stand-ins for other machines. They exist only after isolate(net=True).
REMOTE, LINK_LOCAL = "192.0.2.1", "169.254.77.7"


def wait_until(condition, what):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, f"still waiting for {what}"
        time.sleep(0.005)


def children(pid):
    return [int(child) for path in Path(f"/proc/{pid}/task").glob("*/children")
            for child in path.read_text().split()]


def finish(process, input=None, timeout=PATIENCE):
    """Waits for what `spawn` or `start` began, and returns a CompletedProcess."""
    stdout, stderr = process.communicate(input, timeout)
    assert not sanitizer.REPORT.search(str(stderr)), stderr  # From an ultari inside the sandbox.
    return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)


class Box:
    def __init__(self, stage, uid, host):
        self.uid = uid
        self.binary = stage / "ultari"
        self.programs = stage / "programs"
        self.host = host
        self.root = Path(tempfile.mkdtemp(prefix="ultari-test-", dir=SCRATCH)).resolve()
        self.ws, self.outside, self.home, self.codex_home = (
            self.mkdir(name) for name in ("ws", "outside", "home", "codex-home"))
        self.env = {"PATH": "/usr/bin:/bin", "LANG": "C.UTF-8",
                    "HOME": str(self.home), "CODEX_HOME": str(self.codex_home)}
        self.holder = None
        self.wrapper = []  # What starts each ultari of `command`.
        self.skips_unenforceable = False
        self._nsenter = []
        self._processes = []

    def need_broker(self):
        if not self.host.broker:
            pytest.skip("this host has no broker")

    def has_unix_datagrams(self):
        """Only Landlock ABI 9 can judge where they go, and only if the command made the socket."""
        abi = ctypes.CDLL(None).syscall(444, None, 0, 1)
        return abi >= 9 and self.host.landlock and "docker" not in self.host.traits

    def need_unix_datagrams(self):
        if not self.has_unix_datagrams():
            pytest.skip("this host lacks Landlock ABI 9 or pidfd_getfd, for Unix datagrams")

    def expand(self, text):
        return str(text).replace("{root}", str(self.root))

    def mkdir(self, path):
        path = self.root / path
        path.mkdir(parents=True, exist_ok=True)
        return path

    def write(self, path, content="text\n"):
        """Writes bytes as they are, or text with `{root}` expanded. Makes the parents."""
        path = self.root / path
        self.mkdir(path.parent)
        path.write_bytes(content if isinstance(content, bytes) else self.expand(content).encode())
        self._give(path)
        return path

    def symlink(self, path, target):
        path = self.root / path
        self.mkdir(path.parent)
        path.symlink_to(self.expand(target))
        return path

    def config(self, text):
        return self.write("codex-home/config.toml", text)

    def profile(self, workspace=(), paths=(), extends=":workspace"):
        """Selects a profile. Both tables map keys to access, the first below the workspace."""
        lines = ['default_permissions = "test"', "[permissions.test]"]
        lines += [f'extends = "{extends}"'] if extends else []
        for table, entries in (("", paths), ('.":workspace_roots"', workspace)):
            if entries:
                lines.append(f"[permissions.test.filesystem{table}]")
                lines += [f'"{key}" = "{access}"' for key, access in entries.items()]
        return self.config("\n".join(lines) + "\n")

    def save(self, path, content="text\n"):
        """Replaces a file as editors do: writes a new one and renames it into place."""
        return self.write(f"{path}~", content).replace(self.root / path)

    def isolate(self, *, etc=False, net=False, pid=False, tmp=False):
        """Puts all that this box runs from now on into one set of fresh namespaces.

        etc: /etc/codex and /etc/ultari are the root's etc/codex and etc/ultari.
        net: a network with nothing but loopback, which also answers at REMOTE and LINK_LOCAL.
        pid: a PID namespace. The process that `spawn` returns is then a parent that waits outside.
        tmp: an empty /tmp. Codex makes and removes .git there, which would disturb other tests.
        """
        assert not self.holder, "isolate() is called once"
        kinds = ["--mount"] + ["--net"] * net + ["--pid"] * pid
        unshare = kinds + ["--fork", "--kill-child"] + ["--mount-proc"] * pid
        if os.geteuid() == 0:
            nsenter = kinds + [f"--setuid={self.uid}", f"--setgid={self.uid}"]
        else:
            unshare += ["--map-current-user", "--keep-caps"]
            nsenter = kinds + ["--user", "--preserve-credentials"]
        steps = [f"address={REMOTE}", f"address={LINK_LOCAL}"] * net
        steps += [f"etc={self.root}/etc"] * etc + ["tmp"] * tmp
        for name in ("codex", "ultari", "view") * etc:
            self.mkdir(f"etc/{name}")
        process = subprocess.Popen(
            ["unshare", *unshare, PYTHON, "-IS", Path(__file__).with_name("holder.py"), *steps],
            stdin=PIPE, stdout=PIPE, stderr=PIPE, text=True, start_new_session=True)
        self._processes.append(process)
        if process.stdout.readline() != "ready\n":
            problem = process.stderr.read().strip()
            assert problem.startswith("unshare:"), problem
            pytest.skip(f"cannot make namespaces here ({problem})")
        [self.holder] = children(process.pid)
        self._nsenter = [shutil.which("nsenter"), f"--target={self.holder}", *nsenter]

    def spawn(self, *argv, cwd=None, env=None, **popen):
        """Starts a program outside the sandbox. In `env`, None removes a variable."""
        self._give_all()
        argv = [self.expand(word) for word in argv]
        cwd = self.root / (cwd or "ws")
        env = {name: self.expand(value) for name, value in {**self.env, **(env or {})}.items()
               if value is not None}
        options = {"stdin": subprocess.DEVNULL, "stdout": PIPE, "stderr": PIPE, "umask": 0o022,
                   "encoding": "utf-8", "errors": "surrogateescape", "start_new_session": True}
        if self._nsenter:
            argv = [*self._nsenter, shutil.which("env"), f"--chdir={cwd}", *argv]
        elif self.uid != os.geteuid():
            options.update(user=self.uid, group=self.uid, extra_groups=[])
        process = subprocess.Popen(argv, cwd=cwd, env=env, **{**options, **popen})
        self._processes.append(process)
        return process

    def call(self, *argv, input=None, timeout=PATIENCE, **options):
        """Runs a program outside the sandbox to its end."""
        if input is not None:
            options["stdin"] = PIPE
        result = finish(self.spawn(*argv, **options), input, timeout)
        if result.returncode == 125:
            self.skip_if_unenforceable(result.stderr)
        return result

    def skip_if_unenforceable(self, stderr):
        """A host with no broker refuses some policies. test_hosts.py checks which, and how."""
        if self.skips_unenforceable and not self.host.broker and re.search(
                "needs the broker|this policy without the broker", str(stderr)):
            pytest.skip("this host has no broker, so the policy is refused")

    def command(self, *args):
        """The words that start `ultari ARGS` on this kind of host."""
        wrapper = self.host.wrapper
        return [*self.wrapper, *([self.programs / wrapper[0], *wrapper[1:]] if wrapper else []),
                self.binary, *self.host.arguments(args)]

    def start_through(self, program, *wrapper):
        """From now on `wrapper` starts `program`, which is the proxy or the reviewer."""
        stage, folder = self.programs.parent, self.root / "bin"
        if not folder.exists():
            shutil.copytree(stage, folder, ignore=shutil.ignore_patterns("programs", "*-failing"))
        words = shlex.join(map(str, [*wrapper, stage / program]))
        self.write(folder / program, f'#!/bin/sh\nexec {words} "$@"\n')
        self.binary = folder / "ultari"

    def preload(self, program, instrument, variable):
        """Has that program load a library of tests/instruments."""
        library = shutil.copy(BUILD / f"tests/lib{instrument}.so", self.root)
        self.start_through(program, shutil.which("env"), f"LD_PRELOAD={library}", variable)

    def ultari(self, *args, **options):
        return self.call(*self.command(*args), **options)

    def json(self, *args, **options):
        result = self.ultari(*args, **options)
        assert result.stdout, result
        return json.loads(result.stdout)

    def run(self, *argv, flags=(), **options):
        """`ultari run FLAGS -- ARGV`."""
        return self.ultari("run", *flags, "--", *argv, **options)

    def sh(self, script, *args, **options):
        return self.run("sh", "-c", script, "sh", *args, **options)

    def python(self, source, *args, **options):
        return self.run(PYTHON, "-ISc", source, *args, **options)

    def start(self, *argv, flags=(), **options):
        """Like `run`, but returns the live process, with pipes on all three streams."""
        return self.spawn(*self.command("run", *flags, "--", *argv), **{"stdin": PIPE, **options})

    def close(self):
        for process in reversed(self._processes):
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
            with contextlib.suppress(BrokenPipeError), process:
                pass
        wait_until(self._remove_root, f"{self.root} to go")

    def _remove_root(self):
        """A killed run's keeper may be removing its stand-ins at the same time."""
        if os.geteuid() != 0:
            subprocess.run(["chmod", "-R", "u+rwX", self.root], capture_output=True)
        shutil.rmtree(self.root, ignore_errors=True)
        return not self.root.exists()

    def _give(self, path):
        with contextlib.suppress(FileNotFoundError):
            if self.uid != os.geteuid() and os.lstat(path).st_uid == 0:
                os.lchown(path, self.uid, self.uid)

    def _give_all(self):
        """Whatever a test made as root belongs to the user by the time that something runs."""
        if self.uid != os.geteuid():
            self._give(self.root)
            for folder, folders, files in os.walk(self.root):
                for name in folders + files:
                    self._give(os.path.join(folder, name))
