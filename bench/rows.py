"""What is measured, and the target for each. Targets hold at the size "large"."""

import shutil
import subprocess
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import projects

SIZES = {"small": 0.1, "large": 1, "huge": 10}
GLOBS = ("**/*.env", "**/*.pem")
FILES_PER_FOLDER = 100
NO_NAMESPACES = "ultari-no-ns"


@dataclass(frozen=True)
class Target:
    """`who` may take at most `limit` times the figure of `versus`; with no `versus`, `limit`.

    With `beyond`, only what each adds to that one's figure counts.
    """
    limit: float
    versus: str | None = None
    who: str = "ultari"
    beyond: str | None = None


@dataclass(frozen=True)
class Row:
    name: str
    title: str
    argv: tuple[str, ...]
    targets: tuple[Target, ...] = ()
    files: int = 10  # In the workspace, which is a git repository.
    prepare: Callable[[Path, dict[str, str]], None] | None = None
    output: str = ""  # What every run must print first. A peer may add files of its own.
    deny_globs: tuple[str, ...] = ()  # Below the workspace. One of them must match SECRET.
    network: bool = False  # On, with no list of hosts.
    makes: int = 0  # How many files every run must leave in the folder `out`, which starts empty.
    made: str = "*"  # The names that count among those.
    memory: bool = False  # Megabytes rather than milliseconds.


SECRET = "d0/dummy.env"


def commit_and_edit(workspace: Path, env: dict[str, str]) -> None:
    projects.commit(workspace, env)
    (workspace / "d0/f0.txt").write_text("changed\n")


def write_makefile(count: int, workspace: Path, _: dict[str, str]) -> None:
    targets = " ".join(f"out/{index}" for index in range(count))
    (workspace / "Makefile").write_text(f"all: {targets}\nout/%:\n\t@echo $@ >$@\n")


GREP = ("grep", "-rl", "--include=*.txt", "--exclude-dir=.*", "word")
FOUND = "d0/f0.txt\n"


def plant_word(workspace: Path, _: dict[str, str]) -> None:
    (workspace / "d0/f0.txt").write_text("word\n")


def pack(workspace: Path, env: dict[str, str]) -> None:
    projects.shell("tar cf files.tar --exclude='*.env' d*", workspace, env)


def gather(workspace: Path, env: dict[str, str]) -> None:
    projects.shell("mkdir here there; find d* -name 'f*.txt' -exec mv -t here {} +", workspace, env)
    projects.commit(workspace, env)


SEND_DATAGRAMS = """
import socket, sys
server, client = (socket.socket(type=socket.SOCK_DGRAM) for _ in range(2))
server.bind(("127.0.0.1", 0))
address, received = server.getsockname(), 0
for _ in range(int(sys.argv[1])):
    client.sendmsg([bytes(64)], [], 0, address)
    received += len(server.recv(99))
print(received // 64)
"""


def empty_out() -> None:
    shutil.rmtree("out", ignore_errors=True)
    Path("out").mkdir()


def agent_rows(scale: float) -> list[Row]:
    """What an agent pays on every command."""
    tracked, many = round(2000 * scale), round(100_000 * scale)
    return [
        Row("true", "true", ("true",),
            (Target(0.5, "bubblewrap", beyond="bare"), Target(1, "ultari", NO_NAMESPACES),
             Target(1, "landstrip", NO_NAMESPACES))),
        Row("git-status", f"git status, {tracked:,} files", ("git", "status", "--short"),
            (Target(0.25, "codex"),), files=tracked, prepare=commit_and_edit,
            output=" M d0/f0.txt\n"),
        Row("globs", f"true with two deny globs, {many:,} files", ("true",),
            (Target(0.03, "codex"),), files=many, deny_globs=GLOBS),
        Row("memory", "Memory of the wrapper around sleep", ("sleep", "60"), (Target(3),),
            memory=True),
    ]


def stress_rows(scale: float) -> list[Row]:
    """Little but system calls of one kind."""
    sources, targets, files, moved, datagrams = (
        round(count * scale) for count in (40, 300, 10_000, 2000, 20_000))
    return [
        Row("compile", f"Compile {sources} files, -j2", ("make", "-j2"), (Target(1.05, "bare"),),
            prepare=partial(projects.c_sources, sources), makes=sources),
        Row("make", f"{targets:,} tiny make targets, -j8", ("make", "-j8"), (Target(1.2, "bare"),),
            prepare=partial(write_makefile, targets), makes=targets),
        Row("grep", f"grep -r, {files:,} files", GREP, (Target(1.2, "bare"),), files=files,
            prepare=plant_word, output=FOUND),
        Row("grep-globs", f"grep -r with two deny globs, {files:,} files", GREP,
            (Target(2.7, "bare"),), files=files, prepare=plant_word, output=FOUND,
            deny_globs=GLOBS),
        Row("rg-globs", f"ripgrep with two deny globs, {files:,} files",
            ("rg", "-l", "-g*.txt", "word"), files=files, prepare=plant_word, output=FOUND,
            deny_globs=GLOBS),
        # Root's tar also sets each file's owner and mode.
        Row("unpack-user", f"Unpack {files:,} files as an ordinary user's tar does",
            ("tar", "xf", "files.tar", "--no-same-owner", "--no-same-permissions", "-C", "out"),
            (Target(1.5, "bare"),), files=files, prepare=pack, makes=files),
        Row("unpack", f"Unpack {files:,} files", ("tar", "xf", "files.tar", "-C", "out"),
            (Target(1.5, "bare"),), files=files, prepare=pack, makes=files),
        Row("rename", f"mv {moved:,} tracked files to another folder and back",
            ("sh", "-c", "mv here/* there && mv there/* here && ls -U here | wc -l"),
            files=moved, prepare=gather, output=f"{moved}\n"),
        Row("datagrams", f"sendmsg of {datagrams:,} small datagrams over loopback, network on",
            ("python3", "-ISc", SEND_DATAGRAMS, str(datagrams)), output=f"{datagrams}\n",
            network=True),
    ]


def project_rows(scale: float) -> list[Row]:
    """Whole jobs of real tools. They have no target, so that nothing is tuned to them."""
    sources, packages, tests, files = (round(count * scale) for count in (10, 50, 200, 10_000))
    return [
        Row("configure", f"configure and make, {sources} files",
            ("sh", "-c", "cd out && ../configure && make -j2"),
            prepare=partial(projects.autotools, sources), makes=sources, made="unit*.o"),
        Row("npm", f"npm install, {packages} local tarballs",
            ("sh", "-c", "npm install --offline --no-audit --no-fund --no-update-notifier "
                         "--prefix out --cache out/cache ./pack*.tgz"),
            prepare=partial(projects.npm_tarballs, packages),
            makes=packages * projects.FILES_PER_PACKAGE, made="part*.js"),
        Row("pytest", f"pytest, {tests:,} tests",
            ("sh", "-c", "cp -r tests out && cd out && "
                         "python3 -m pytest -q --basetemp=tmp | tail -1"),
            prepare=partial(projects.python_tests, tests), output=f"{tests} passed",
            makes=tests // projects.TESTS_PER_MODULE, made="test_*.py"),
        # In a clone, since the boundary keeps the workspace's own .git read-only.
        Row("checkout", f"git checkout, {files:,} files",
            ("sh", "-c", "git clone -qns . out/clone && git -C out/clone checkout -q main"),
            files=files, prepare=projects.git_history, makes=files, made="f*.txt"),
    ]


def all_rows(size: str) -> list[Row]:
    rows = [row for part in (agent_rows, stress_rows, project_rows) for row in part(SIZES[size])]
    return rows if size == "large" else [replace(row, targets=()) for row in rows]


def make_workspace(row: Row, workspace: Path, env: dict[str, str]) -> None:
    subprocess.run(["git", "-c", "init.defaultBranch=main", "init", "-q", workspace],
                   env=env, check=True)
    for index in range(row.files):
        folder = workspace / f"d{index // FILES_PER_FOLDER}"
        folder.mkdir(exist_ok=True)
        (folder / f"f{index}.txt").touch()
    (workspace / SECRET).write_text("dummy secret\n")
    if row.prepare:
        row.prepare(workspace, env)
