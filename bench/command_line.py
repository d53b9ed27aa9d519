"""The options that every benchmark takes."""

import argparse
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from no_namespaces import forbid_namespaces
from rows import SIZES, Row

# A spread needs two samples.
FEWEST_ROUNDS = 2


def absolute(text: str) -> Path:
    return Path(text).resolve()


def add_size(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--size", choices=SIZES, default="large",
                        help="small is a tenth of large, the default, and huge ten times it")


def scaled(count: int, options: argparse.Namespace) -> int:
    return max(1, round(count * SIZES[options.size]))


def fitted(row: Row, options: argparse.Namespace, count: int = 0) -> Row:
    """Puts the scaled `count` in the title. Targets hold only with the default options."""
    judged = options.size == "large" and not options.no_namespaces
    return replace(row, title=row.title.format(scaled(count, options)),
                   targets=row.targets if judged else ())


class CommandLine(argparse.ArgumentParser):
    """scripts/bench adds --ultari and --peers to what the user typed."""

    def __init__(self, name: str, description: str | None, rows: Iterable[str] = (),
                 rounds: int = 0, needs_peers: bool = False, sized: bool = True) -> None:
        super().__init__(prog=f"scripts/bench {name}", description=description)
        self.rows = list(rows)
        if self.rows:
            self.add_argument("rows", nargs="*", metavar="ROW",
                              help=f"any of: {', '.join(self.rows)}")
        if rounds:
            self.add_argument("--rounds", type=int, default=rounds, help="default: %(default)s")
        self.set_defaults(size="large")
        if sized:
            add_size(self)
        self.add_argument("--no-namespaces", action="store_true",
                          help="as on a host that forbids user namespaces")
        self.add_argument("--ultari", type=absolute, required=True, help=argparse.SUPPRESS)
        self.add_argument("--peers", type=absolute, required=needs_peers, help=argparse.SUPPRESS)

    def read(self) -> argparse.Namespace:
        options = self.parse_args()
        for name in set(getattr(options, "rows", [])) - set(self.rows):
            self.error(f"unknown name {name}: see --help")
        if getattr(options, "rounds", FEWEST_ROUNDS) < FEWEST_ROUNDS:
            self.error(f"--rounds must be at least {FEWEST_ROUNDS}")
        if options.no_namespaces:
            forbid_namespaces()
        return options
