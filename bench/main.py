"""Times ultari, the bare command and other sandboxes, interleaved. See docs/performance.md."""

import argparse
import math
import os
import random
import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TypeVar

import measure
import no_namespaces
from command_line import absolute, add_size
from contenders import CONTENDERS, Scene
from rows import NO_NAMESPACES, Row, Target, all_rows, make_workspace

WARM_UPS = 2
MEMORY_ROUNDS = 3
# A slow contender sits out rounds to stay near its time, but never takes fewer than its runs.
CONTENDER_SECONDS = 5
CONTENDER_RUNS = 3
SLOW_RUNS = 7

Result = TypeVar("Result")
Trials = dict[str, Callable[[], float]]


def on_its_host(name: str, work: Callable[[], Result]) -> Result:
    """The two that need no namespaces are compared on the same kind of host."""
    if name in (NO_NAMESPACES, "landstrip"):
        return no_namespaces.THREAD.submit(work).result()
    return work()


def line_up(scene: Scene, names: list[str], env: dict[str, str],
            absent: dict[str, str]) -> dict[str, list[str]]:
    """The command line of each contender that can take part. `absent` gains why others cannot."""
    commands = {}
    for name in names:
        prefix = CONTENDERS[name](scene)
        if prefix is None:
            absent[name] = "cannot express this boundary"
            continue
        argv = [*prefix, *scene.row.argv]
        program = shutil.which(argv[0], path=env["PATH"])
        if not program:
            absent[name] = "not installed"
            continue
        try:
            if name not in ("bare", "floor"):
                on_its_host(name, partial(measure.check_boundary, scene.row,
                                          [program, *prefix[1:]], env))
            commands[name] = [program, *argv[1:]]
        except measure.WrongResult as problem:
            absent[name] = str(problem)
    return commands


def take_turns(trials: Trials, rounds: int, absent: dict[str, str] | None = None,
               seconds: float = math.inf, warm_ups: int = WARM_UPS) -> dict[str, list[float]]:
    """A trial that fails drops out, and `absent` gains why. Without `absent`, all must work."""
    samples: dict[str, list[float]] = {name: [] for name in trials}
    stride = dict.fromkeys(trials, 1)
    order = random.Random(0)
    for number in range(-warm_ups, rounds):
        # A new order each round, so that nobody always follows the one who empties the caches.
        for name in order.sample(list(samples), len(samples)):
            # One warm-up is enough for a slow contender.
            if number % stride[name] and (number >= 0 or stride[name] * SLOW_RUNS > rounds):
                continue
            start = time.monotonic()
            try:
                figure = trials[name]()
            except measure.WrongResult as problem:
                if absent is None:
                    raise
                absent[name] = str(problem)
                del samples[name]
                continue
            if number >= 0:
                samples[name].append(figure)
            else:
                affordable = max(CONTENDER_RUNS, seconds / (time.monotonic() - start))
                stride[name] = max(1, math.floor(rounds / affordable))
    return samples


def sample(row: Row, commands: dict[str, list[str]], env: dict[str, str], rounds: int,
           absent: dict[str, str], seconds: float = CONTENDER_SECONDS) -> dict[str, list[float]]:
    take: Callable[[Row, list[str], dict[str, str]], float] = measure.milliseconds
    take = measure.megabytes if row.memory else take
    warm_ups, rounds = (0, MEMORY_ROUNDS) if row.memory else (WARM_UPS, rounds)

    def trial(name: str) -> float:
        return on_its_host(name, partial(take, row, commands[name], env))
    return take_turns({name: partial(trial, name) for name in commands}, rounds, absent, seconds,
                      warm_ups)


def report(row: Row, samples: dict[str, list[float]], absent: dict[str, str]) -> bool:
    """Prints the row, and returns whether it reached its target."""
    unit = "MB" if row.memory else "ms"
    medians = {name: statistics.median(figures) for name, figures in samples.items()}
    print(f"\n{row.title}\n  {'':16}{'median ' + unit:>10}{'quartiles':>20}{'runs':>6}"
          f"{'ultari / it':>13}")
    for name, figures in samples.items():
        low, _, high = statistics.quantiles(figures, method="inclusive")
        comparable = "ultari" in medians and medians[name] > 0
        ratio = f"{medians['ultari'] / medians[name]:.3f}" if comparable else ""
        print(f"  {name:16}{medians[name]:10.2f}{f'{low:.2f} - {high:.2f}':>20}"
              f"{len(figures):6}{ratio:>13}")
    for name, why in absent.items():
        print(f"  {name:16}{why}")

    return all([judge(target, medians, unit) for target in row.targets])


def judge(target: Target, medians: dict[str, float], unit: str) -> bool:
    scale = f"x {target.versus}" if target.versus else unit
    scale += f" beyond {target.beyond}" if target.beyond else ""
    if any(name and name not in medians for name in (target.who, target.versus, target.beyond)):
        print(f"  target for {target.who}, {target.limit} {scale}: NOT MEASURED")
        return False
    base = medians[target.beyond] if target.beyond else 0
    figure = (medians[target.who] - base) / (medians[target.versus] - base if target.versus else 1)
    verdict = "reached" if figure <= target.limit else "MISSED"
    print(f"  target for {target.who}, {target.limit} {scale}: {figure:.3f}, {verdict}")
    return figure <= target.limit


def run_row(row: Row, options: argparse.Namespace) -> bool:
    # Not under /tmp, which the boundary leaves writable.
    with tempfile.TemporaryDirectory(prefix="ultari-bench-", dir="/var/tmp") as name:
        root = Path(name).resolve()
        scene = Scene(row, root / "home", root / "project", options.ultari, options.peers)
        node = Path(shutil.which("node") or "/usr/bin/node").parent
        env = {"HOME": str(scene.home), "PATH": f"/usr/bin:/bin:{node}", "LANG": "C.UTF-8"}
        scene.home.mkdir()
        make_workspace(row, scene.workspace, env)
        os.sync()  # Writing the new files back would disturb the timings.
        os.chdir(scene.workspace)
        absent: dict[str, str] = {}
        commands = line_up(scene, options.only, env, absent)
        samples = sample(row, commands, env, options.rounds, absent, options.seconds)
        os.chdir("/")
    return report(row, samples, absent)


def main() -> int:
    names = [row.name for row in all_rows("large")]
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"any of: {', '.join(names)}")
    parser.add_argument("--only", type=lambda text: text.split(","), default=list(CONTENDERS),
                        metavar="NAME,...", help=f"any of: {', '.join(CONTENDERS)}")
    parser.add_argument("--rounds", type=int, default=300, help="default: %(default)s")
    parser.add_argument("--seconds", type=float, default=2,
                        help="for each contender in each row; default: %(default)s")
    add_size(parser)
    parser.add_argument("--ultari", type=absolute, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--peers", type=absolute, required=True, help=argparse.SUPPRESS)
    options = parser.parse_args()
    for name in (set(options.rows) - set(names)) | (set(options.only) - set(CONTENDERS)):
        parser.error(f"unknown name {name}: see --help")
    if options.rounds < CONTENDER_RUNS:
        parser.error(f"--rounds must be at least {CONTENDER_RUNS}")

    print(f"Linux {os.uname().release}, {os.cpu_count()} cores, uid {os.geteuid()}")
    rows = {row.name: row for row in all_rows(options.size)}
    reached = [run_row(rows[name], options) for name in options.rows or rows]
    return 0 if all(reached) else 1


if __name__ == "__main__":
    sys.exit(main())
