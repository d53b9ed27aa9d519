"""Fixtures for tests of ultari.exe under Wine, which confines nothing. See scripts/test-windows.

    scripts/build-windows -Dtests=true && /usr/bin/python3 -m pytest tests/windows/test_NAME.py

`box` (wine.py) is a fresh folder on drive C: that holds ws\\, outside\\, home\\ and temp\\.
Programs run in ws\\, with USERPROFILE, APPDATA, LOCALAPPDATA and TEMP inside the box. Paths are
relative to the box, and `{root}` stands for its Windows path in text, arguments and variables.

    box.config('sandbox_mode = "workspace-write"')      # home/.codex/config.toml
    box.write("outside/a.txt", "text")                  # returns the file's Linux path
    box.administer("ultari/requirements.toml", "...")   # below ProgramData
    box.ultari("status", cwd="outside", env={"A": "1"}) # a CompletedProcess, as text
    box.json("explain", "--json", "read", "a.txt")      # stdout, parsed
    box.call(box.program("NAME"), "argument")           # a program of meson.build; also spawn()
    box.native("ws/a.txt")                              # C:\\...\\ws\\a.txt

One Wine server serves all tests, so they run one at a time. They have no network but loopback.
"""

import os
import sys
from pathlib import Path

import pytest

from wine import CHECKOUT, Box, Wine, leave_the_network

sys.path.append(str(CHECKOUT / "tests" / "e2e"))  # for rule_vectors.py


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="also run the tests marked slow")


def pytest_runtest_setup(item):
    if item.get_closest_marker("slow") and not item.config.getoption("--full"):
        pytest.skip("slow: run scripts/test --full")


@pytest.fixture(scope="session")
def wine():
    leave_the_network()
    server = Wine(Path(os.environ.get("ULTARI_BUILD_WINDOWS", CHECKOUT / "build-windows")))
    try:
        server.start()
        yield server
    finally:
        server.stop()


@pytest.fixture
def box(wine):
    made = Box(wine)
    yield made
    made.remove()
