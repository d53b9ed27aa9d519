"""The kinds of host on which the tests marked `boundary` run, and which test runs on which.

By default: every test on `native`, and each on one of the six other hosts too.
--full: every test on every host, but twins take turns, and the slow ones are as by default.
--hosts=A,B: every test on these. --share=N: one test in N.
"""

import ctypes
import zlib
from collections import defaultdict
from dataclasses import dataclass, replace

import pytest

DEFAULT_SHARE = 6
MANY_CASES = 50  # A test with this many, such as the vectors, is in even the smallest share.
# landlock_create_ruleset(NULL, 0, LANDLOCK_CREATE_RULESET_VERSION)
LANDLOCK_ABI = max(0, ctypes.CDLL(None).syscall(*map(ctypes.c_long, (444, 0, 0, 1))))


@dataclass(frozen=True)
class Host:
    traits: tuple = ()  # What tests/programs/simulate.c takes away before it runs ultari.
    watch: str = ""  # The --watch of each subcommand that has one, unless the test gives its own.
    # What the sandbox is left with.
    namespaces: bool = True
    broker: bool = True
    landlock: bool = True

    @property
    def wrapper(self):
        """A program of tests/programs, with its arguments."""
        return ("simulate", ",".join(self.traits)) if self.traits else ()

    @property
    def unix_datagrams(self):
        """Whether the command can have Unix datagram sockets."""
        return self.landlock and LANDLOCK_ABI >= 9

    @property
    def unix_streams(self):
        return self.broker or self.unix_datagrams

    @property
    def loopback_udp(self):
        return self.namespaces or LANDLOCK_ABI >= 10

    def arguments(self, args):
        takes_watch = args and args[0] in ("run", "status", "explain", "doctor")
        if self.watch and takes_watch and "--watch" not in args:
            return (args[0], "--watch", self.watch, *args[1:])
        return args


HOSTS = {
    "native": Host(),
    "no_namespaces": Host(("no-namespaces",), namespaces=False),
    "apparmor": Host(("powerless-namespaces",), namespaces=False),
    "docker": Host(("docker",), namespaces=False),
    "listener": Host(("listener",), broker=False),
    "watch_none": Host(watch="none", broker=False),
    "no_landlock": Host(("no-landlock",), landlock=False),
}
# Two pairs. Each is two ways to arrive at one sandbox.
TWINS = {"no_namespaces", "apparmor", "listener", "watch_none"}


def add_options(parser):
    parser.addoption("--hosts", type=lambda text: text.split(","), default=None, metavar="A,B",
                     help=f"run the boundary tests on these alone: {', '.join(HOSTS)}")
    parser.addoption("--share", type=int, default=None, metavar="N",
                     help="run one in N of the boundary tests on each host")
    parser.addoption("--kernel-lacks", choices=["namespaces", "landlock"], default=None,
                     help="what this kernel really does without")


def chosen(config):
    names = config.getoption("--hosts") or list(HOSTS)
    if not set(names) <= set(HOSTS):
        raise pytest.UsageError(f"--hosts takes these: {', '.join(HOSTS)}")
    return names


def find(config, name):
    lacking = config.getoption("--kernel-lacks")
    return replace(HOSTS[name], **({lacking: False} if lacking else {}))


def share_of(config, name, slow):
    if config.getoption("--share"):
        return config.getoption("--share")
    if name == "native" or config.getoption("--hosts"):
        return 1
    if config.getoption("--full") and not slow:
        return 2 if name in TWINS else 1
    return DEFAULT_SHARE


def keep_shares(config, items):
    """Deals each test's cases out in turn, so that hosts of one backend get different ones."""
    if any("[" in argument for argument in config.args):  # Cases were asked for by name.
        return
    piles = defaultdict(list)
    for item in items:
        name = item.callspec.params.get("host") if hasattr(item, "callspec") else None
        if name and item.get_closest_marker("boundary"):
            slow = bool(item.get_closest_marker("slow"))
            piles[item.nodeid.partition("[")[0], name, slow].append(item)

    dropped = set()
    for (test, name, slow), cases in piles.items():
        share = share_of(config, name, slow)
        if len(cases) >= MANY_CASES:
            share = min(share, len(cases))
        first = zlib.crc32(test.encode()) + list(HOSTS).index(name)
        dropped.update(item for turn, item in enumerate(cases, first) if turn % share)
    config.hook.pytest_deselected(items=list(dropped))
    items[:] = [item for item in items if item not in dropped]
