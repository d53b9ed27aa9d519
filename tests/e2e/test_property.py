"""For random trees, policies and operations, what happens is what `explain` says."""

import itertools
import os
import random

import pytest

from support import operations
from support.hosts import HOSTS
from support.probe import inside

FOLDERS = ["a", "b", "c", "keys"]
FILES = ["x.txt", "y.txt", "z.env", "k1.pem"]
NEW_NAMES = FOLDERS + FILES + ["new", "new.env", ".git", ".codex"]
GLOBS = ["**/*.env", "*.env", "**/keys", "a/*/x.*", "**/k?.pem", "[ab]/*.{env,pem}", "b/**/y.txt"]
# In every folder and never touched, so that a real listing differs from an empty stand-in.
MARKER = "marker"
STEPS = 40
QUICK_SEEDS, ALL_SEEDS = 12, 300


def explain(box, access, path):
    return box.json("explain", "--json", access, path)


def grow(box, rng, folder, depth):
    for name in [MARKER, *rng.sample(FILES, 2)]:
        box.write(folder / name, f"content of {folder / name}")
    for name in rng.sample(FOLDERS, rng.randint(1, 2) if depth else 0):
        grow(box, rng, folder / name, depth - 1)


def entries(box):
    return sorted(path for top in (box.ws, box.outside) for path in top.rglob("*")
                  if path.name != MARKER)


def make_tree(box, rng):
    grow(box, rng, box.ws, 3)
    grow(box, rng, box.outside, 2)
    if rng.random() < 0.5:
        grow(box, rng, box.ws / ".git", 1)
    real = entries(box)
    folders = [box.ws, box.outside] + [path for path in real if path.is_dir()]
    return real, folders


def add_links(box, rng, real, folders):
    # A link in a hidden folder has a test of its own in test_links.py.
    visible = [folder for folder in folders if explain(box, "read", folder)["decision"] == "allow"]
    for index in range(6 if visible else 0):
        folder, target = rng.choice(visible), rng.choice(real)
        box.symlink(folder / f"link{index}", rng.choice([target, os.path.relpath(target, folder)]))


def make_policy(box, rng, real, folders):
    paths = {}
    for _ in range(rng.randint(1, 6)):
        path = rng.choice(real)
        access = rng.choice(["read", "write", "deny"])
        if access != "write" and rng.random() < 0.2:
            path = rng.choice(folders) / rng.choice(NEW_NAMES)  # Most likely absent.
        paths[path] = access
        if path.is_dir() and rng.random() < 0.6:
            below = [other for other in real if path in other.parents]
            paths[rng.choice(below)] = rng.choice(["read", "write", "deny"])
    for glob in rng.sample(GLOBS, rng.choice([0, 0, 1, 2])):
        paths[f"{rng.choice([box.ws, box.ws, box.outside])}/{glob}"] = "deny"
    extends = rng.choice([":workspace", ":workspace", ":workspace", ":read-only", None])
    if not extends:
        paths.update({":minimal": "read", box.ws: rng.choice(["read", "write"])})
    return box.profile(paths=paths, extends=extends).read_text()


def choose_step(box, rng):
    """Returns an operation, its paths, and the questions whose answers must all be `allow`."""
    known = entries(box)
    files = [path for path in known if path.is_file()]
    folders = [box.ws, box.outside] + [path for path in known if path.is_dir()]
    # Also by way of links to folders.
    files += [path for folder in folders if folder.is_symlink()
              for path in sorted(folder.iterdir()) if path.is_file() and path.name != MARKER]
    file = rng.choice(files)
    plain = rng.choice([path for path in files if not path.is_symlink()])
    listed = rng.choice([folder for folder in folders if (folder / MARKER).exists()])
    new = rng.choice([folder / name for folder in folders for name in NEW_NAMES
                      if not os.path.lexists(folder / name)])
    # Taking a name away changes its folder too.
    unlink = [("write", plain), ("write", plain.parent)]
    return rng.choice([
        (operations.read, [file], [("read", file)]),
        (operations.read, [plain], [("read", plain)]),
        (operations.list_folder, [listed], [("read", listed)]),
        (operations.write, [file], [("write", file)]),
        (operations.truncate, [file], [("write", file)]),
        (operations.chmod, [file], [("write", file)]),
        (operations.create, [new], [("write", new)]),
        (operations.mkdir, [new], [("write", new)]),
        (operations.remove, [plain], unlink),
        (operations.rename, [plain, plain.with_name(f"moved{rng.getrandbits(32)}")], unlink),
    ])


def check(box, seed):
    rng = random.Random(seed)
    tree = make_tree(box, rng)
    config = make_policy(box, rng, *tree)
    add_links(box, rng, *tree)
    probe = inside(box)
    history = [f"seed {seed}"]
    for _ in range(STEPS):
        operation, paths, questions = choose_step(box, rng)
        answers = [explain(box, *question) for question in questions]
        expected = all(answer["decision"] == "allow" for answer in answers)
        happened = operation(probe, *paths)
        history.append(f"{operation.__name__} {paths[0]} (really {paths[0].resolve()}): {happened}")
        assert happened == expected, "\n".join([config, *history, str(answers)])
    probe.finish()


@pytest.mark.boundary
@pytest.mark.parametrize("seed", range(QUICK_SEEDS))
def test_kernel_agrees_with_explain(box, seed):
    check(box, seed)


@pytest.mark.slow
@pytest.mark.parametrize("uid, host, seed", [
    (*case, seed) for seed, case in zip(range(QUICK_SEEDS, ALL_SEEDS), itertools.cycle(
        itertools.product(["user", "root"], [*HOSTS, "native", "native"])))
], indirect=["uid", "host"])
def test_kernel_agrees_with_explain_on_many_more_seeds(box, seed):
    """Each seed once: a new one finds more than the same one on another host."""
    box.skips_unenforceable = True
    check(box, seed)
