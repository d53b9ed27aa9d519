"""Compares apply-patch with Codex's own, in results and in time. See docs/patches.md."""

import argparse
import os
import random
import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import measure
from command_line import CommandLine, fitted, scaled
from main import report, take_turns
from rows import Row, Target

# Few and alike, so that the passes, and first hits among several, decide the result.
LINES = ["a", "a ", " a", "\ta\u3000", "b", "b  ", "c", "", "", " ", "x-y", "x\u2014y", '"q"',
         "\u201cq\u201d", "it's", "it\u2019s", "n m", "n\u00a0m", "\uc6b8\ud0c0\ub9ac", "@@", "-a"]
STRAYS = ["", "@@", "@@ ", "@@ a", "@@x", "junk", "+", "-", " ", "*** End of File",
          "*** Move to: other", "*** Environment ID: e", "*** Add File:", " *** Add File: stray",
          "*** Begin Patch", "*** Delete File: absent", "*** Update File: absent"]
HUNKS, LINES_PER_HUNK = 200, 500
TARGETS = (Target(0.5, "codex"),)
ROWS = [Row("one-line", "A one-line patch", (), TARGETS, output="Success."),
        Row("hunks", "{:,} hunks, 500 lines apart", (), TARGETS, output="Success.")]

Files = dict[str, bytes]


def random_chunks(chance: random.Random, lines: list[str]) -> list[str]:
    patch = []
    at = 0
    for number in range(chance.randint(1, 3)):
        at += chance.randint(0, 2)
        if at < len(lines) and chance.random() < 0.2:
            patch.append(f"@@ {lines[at]}")
            at += 1
        elif number or chance.random() < 0.7:
            patch.append("@@")
        for _ in range(chance.randint(1, 4)):
            if at >= len(lines) or chance.random() < 0.3:
                patch.append("+" + chance.choice(LINES))
                continue
            text = chance.choice([lines[at]] * 4 + [lines[at].strip(), lines[at] + " ",
                                                    lines[at].replace("\u2014", "-")])
            patch.append(chance.choice(" -") + text)
            at += 1
        patch += [""] * (chance.random() < 0.1) + ["*** End of File"] * (chance.random() < 0.05)
    return patch


def random_case(chance: random.Random) -> tuple[Files, bytes]:
    files = {}
    patch = ["*** Begin Patch"]
    for number in range(chance.choice([1, 1, 2, 3])):
        name = chance.choice(["", "sub/", "sp ace/"]) + f"f{number}"
        kind = chance.choice(["Add", "Delete"] + ["Update"] * 6)
        lines = chance.choices(LINES, k=chance.randint(0, 14))
        endings = chance.choice([["\n"], ["\n"], ["\r\n"], ["\r"], ["\n", "\r\n"]])
        text = "".join(line + chance.choice(endings) for line in lines)
        if kind != "Add" or chance.random() < 0.3:
            files[name] = (text.rstrip("\r\n") if chance.random() < 0.2 else text).encode()
        patch.append(f"*** {kind} File: {name}")
        if kind == "Add":
            patch += ["+" + line for line in chance.choices(LINES, k=chance.randint(0, 3))]
        elif kind == "Update":
            patch += [f"*** Move to: new/deep/m{number}"] * (chance.random() < 0.2)
            patch += random_chunks(chance, lines)
    patch.append("*** End Patch")
    if chance.random() < 0.25:
        patch.insert(chance.randint(0, len(patch)), chance.choice(STRAYS))
    if chance.random() < 0.1:
        del patch[chance.randrange(len(patch))]
    if chance.random() < 0.1 and patch[0].strip() and patch[-1].strip():
        patch = ["<<'EOF'", *patch, "EOF"]
    return files, (chance.choice(["\n", "\n", "\r\n"]).join(patch) + "\n").encode()


def outcome(argv: list[str], env: dict[str, str], workspace: Path, files: Files,
            patch: bytes) -> tuple[int, bytes, Files]:
    workspace.mkdir()
    for name, content in files.items():
        (workspace / name).parent.mkdir(exist_ok=True)
        (workspace / name).write_bytes(content)
    result = subprocess.run(argv, env=env, cwd=workspace, input=patch, capture_output=True)
    after = {str(path.relative_to(workspace)): path.read_bytes()
             for path in workspace.rglob("*") if path.is_file()}
    shutil.rmtree(workspace)
    said = result.stderr if result.returncode else result.stdout
    if said.startswith((b"Failed to read", b"Failed to write", b"Failed to delete")):
        said = said.rstrip().split(b": ")[0]  # The reason is each system's own.
    return result.returncode, said, after


def compare(commands: dict[str, list[str]], env: dict[str, str], root: Path, cases: int) -> bool:
    applied = differing = 0
    for seed in range(cases):
        files, patch = random_case(random.Random(seed))
        ours = outcome(commands["ultari"], env, root / "case", files, patch)
        status, said, after = outcome(commands["codex"], env, root / "case", files, patch)
        # Codex keeps the half of a patch that it applied before it failed.
        theirs = (status, said, files if status else after)
        applied += status == 0
        if ours != theirs:
            differing += 1
            print(f"seed {seed}: {patch!r}\n  files  {files}\n  ultari {ours}\n  codex  {theirs}")
    print(f"\n{cases} random patches: Codex applied {applied}; {differing} differ")
    return differing == 0


def time_row(row: Row, commands: dict[str, list[str]], env: dict[str, str],
             options: argparse.Namespace) -> bool:
    hunks = scaled(HUNKS, options)
    count, chunks = (10, 1) if row.name == "one-line" else (hunks * LINES_PER_HUNK, hunks)
    old = [f"    value_{number} = compute({number})\n" for number in range(count)]
    new = old.copy()
    patch = "*** Begin Patch\n*** Update File: file.py\n"
    for at in range(count // chunks // 2, count, count // chunks):
        new[at] = f"    value_{at} = None\n"
        patch += f"@@\n {old[at - 1]}-{old[at]}+{new[at]} {old[at + 1]}"
    patch += "*** End Patch\n"
    before, after, file = "".join(old), "".join(new), Path("file.py")
    Path("../patch").write_text(patch)

    def trial(name: str) -> float:
        file.unlink(missing_ok=True)
        file.write_text(before)
        figure = measure.milliseconds(row, commands[name], env, stdin="../patch")
        if file.read_text() != after:
            raise measure.WrongResult(f"{name} wrote the wrong file")
        return figure

    samples = take_turns({name: partial(trial, name) for name in commands}, options.rounds)
    return report(fitted(row, options, HUNKS), samples, {})


def main() -> int:
    names = ["same", *(row.name for row in ROWS)]
    parser = CommandLine("patch", __doc__, names, rounds=200, needs_peers=True)
    parser.add_argument("--cases", type=int, default=1000, help="default: %(default)s")
    options = parser.read()
    native = next(options.peers.glob("@openai/codex-linux-*/vendor/*/bin/codex"), None)
    if not native:
        sys.exit("Codex is not installed")

    chosen = options.rows or names
    with tempfile.TemporaryDirectory(prefix="ultari-bench-", dir="/var/tmp") as folder:
        root = Path(folder).resolve()
        (root / "home/.codex").mkdir(parents=True)
        (root / "home/.codex/config.toml").write_text('sandbox_mode = "workspace-write"\n')
        (root / "apply_patch").symlink_to(native)  # Under this name it does nothing else.
        env = {"HOME": str(root / "home"), "PATH": "/usr/bin:/bin", "LANG": "C.UTF-8"}
        commands = {"ultari": [str(options.ultari), "apply-patch"],
                    "codex": [str(root / "apply_patch")]}
        good = "same" not in chosen or compare(commands, env, root, options.cases)
        subprocess.run(["git", "init", "-qb", "main", root / "project"], env=env, check=True)
        os.chdir(root / "project")
        for row in ROWS:
            if row.name in chosen:
                good &= time_row(row, commands, env, options)
        os.chdir("/")
    return 0 if good else 1


if __name__ == "__main__":
    sys.exit(main())
