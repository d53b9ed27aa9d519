"""Fixtures for tests of the real binary.

    ULTARI_BUILD=BUILD_FOLDER /usr/bin/python3 -m pytest tests/e2e/test_FEATURE.py [-n 2] [--full]

`box` (support/box.py) is a fresh root holding ws/, outside/, home/ and codex-home/. Programs run in
ws/ with a clean environment and no controlling terminal. Paths are relative to the root, and
`{root}` is expanded in text, arguments and variables.

    box.config('sandbox_mode = "workspace-write"')      # codex-home/config.toml
    box.write("outside/a.txt", "text")                  # also mkdir() and symlink()
    box.ultari("status", cwd="outside", env={"A": "1"}) # a CompletedProcess, as text
    box.json("explain", "--json", "read", "a.txt")      # stdout, parsed
    box.run("cat", "a.txt", flags=["-s", "read-only"])  # also sh(), python() and start()
    box.call("git", "init")                             # outside the sandbox; also spawn()
    box.isolate(etc=True, net=True, pid=True)           # fresh namespaces for all that follows
    box.write("etc/codex/requirements.toml", "...")     # /etc/codex, after isolate(etc=True)

support/probe.py keeps a process waiting inside the sandbox, for tests that act on both sides.

Each test runs as an ordinary user and as root. setup.cfg lists the marks that change this.
support/hosts.py has the simulated hosts, `box.host`, and the options that choose among them.
"""

import fcntl
import json
import os
import shutil
import signal
import tempfile
from pathlib import Path

import pytest

from support import BUILD, hosts, sanitizer
from support.box import SCRATCH, Box
from support.wire import Wire

ORDINARY_UID = 4242  # Not `nobody`, which is also how a user namespace shows unmapped owners.
QUEUE_LENGTH = 4  # Of one xdist worker, with the test that it is running.


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="also run the tests marked slow")
    hosts.add_options(parser)
    sanitizer.add_options(parser)


def pytest_configure():
    os.umask(0o022)
    # A background job starts with these ignored, and a shell cannot trap what it inherits so.
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM, signal.SIGTSTP,
                   signal.SIGTTIN, signal.SIGTTOU):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_SETMASK, [])


def pytest_generate_tests(metafunc):
    marked = metafunc.definition.get_closest_marker
    if any(mark.args[0].startswith("uid, host") for mark in
           metafunc.definition.iter_markers("parametrize") if isinstance(mark.args[0], str)):
        return  # It deals out its own cases.
    if "uid" in metafunc.fixturenames:
        once = marked("once") or metafunc.config.getoption("--sanitizer")
        metafunc.parametrize("uid", ["user"] if once else ["user", "root"], indirect=True)
    if "host" in metafunc.fixturenames and marked("boundary"):
        metafunc.parametrize("host", hosts.chosen(metafunc.config), indirect=True)


def pytest_collection_modifyitems(config, items):
    hosts.keep_shares(config, items)


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_make_scheduler(config, log):
    """xdist deals out runs of up to a thousand tests, so one worker could get all the long ones."""
    from xdist.scheduler import LoadScheduling

    class ShortQueues(LoadScheduling):
        def _send_tests(self, node, num):
            super()._send_tests(node, min(num, QUEUE_LENGTH - len(self.node2pending[node])))

    return ShortQueues(config, log)


def pytest_runtest_setup(item):
    if item.get_closest_marker("slow") and not item.config.getoption("--full"):
        pytest.skip("slow: run scripts/test --full")
    sanitizer.skip_if_unfit(item)


@pytest.fixture(scope="session")
def stage(pytestconfig):
    """A copy of the binary and the test programs that any user can reach."""
    with tempfile.TemporaryDirectory(prefix="ultari-stage-", dir=SCRATCH) as name:
        folder = Path(name).resolve()
        (folder / "programs").mkdir()
        shutil.copy(BUILD / "ultari", folder)
        shutil.copy(BUILD / "ultari-proxy", folder)
        shutil.copy(BUILD / "ultari-reviewer", folder)
        for program in (BUILD / "tests" / "programs").glob("*"):
            if program.is_file():
                shutil.copy(program, folder / "programs")
        for path in (folder, *folder.rglob("*")):
            path.chmod(0o755)
        if pytestconfig.getoption("--sanitizer"):
            sanitizer.prepare(folder)
        yield folder


@pytest.fixture(scope="session")
def share(tmp_path_factory):
    """`share(NAME, make)` is what `make()` gave to the first worker that asked, through JSON."""
    folder = tmp_path_factory.getbasetemp()
    folder = folder.parent if "PYTEST_XDIST_WORKER" in os.environ else folder

    def get(name, make):
        with open(folder / name, "a+") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            if not file.seek(0, os.SEEK_END):
                file.write(json.dumps(make()))
            file.seek(0)
            return json.load(file)

    return get


@pytest.fixture(autouse=True)
def sanitizer_reports(request):
    stage = request.config.getoption("--sanitizer") and request.getfixturevalue("stage")
    yield
    if stage and (reports := sanitizer.take_reports(stage)):
        pytest.fail(reports, pytrace=False)


@pytest.fixture
def uid(request):
    if request.param == "user":
        return os.geteuid() or ORDINARY_UID
    if os.geteuid() != 0:
        pytest.skip("the suite is not running as root")
    return 0


@pytest.fixture
def host(request):
    return hosts.find(request.config, getattr(request, "param", "native"))


@pytest.fixture
def new_box(request, stage, uid, host):
    """For a test that needs several roots."""
    boxes = []

    def make():
        boxes.append(Box(stage, uid, host))
        boxes[-1].skips_unenforceable = bool(request.node.get_closest_marker("boundary"))
        return boxes[-1]

    yield make
    for made in boxes:
        made.close()


@pytest.fixture
def box(new_box):
    return new_box()


@pytest.fixture
def wire(box):
    """Plain sockets on both sides of the proxy: see support/wire.py."""
    made = Wire(box)
    yield made
    made.close()
