"""With --sanitizer, a report from any of our processes fails the test that it came in.

tests/instruments/sanitizer_reports.c is the other half.
"""

import re
import struct

import pytest

REPORTS_NAME, REPORTS_BYTES = "sanitizer-reports", 1 << 20
LENGTH = struct.Struct("Q")
REPORT = re.compile(r"(Address|Thread|UndefinedBehavior)Sanitizer|\.c(pp)?:\d+:\d+: runtime error")

# The start of a test's name, and why it cannot run on a sanitized build.
UNFIT = {
    "test_allocation_failures": "it has an allocator of its own",
    "test_limits": "the shadow memory is past its cap",
    "test_mcp.py::test_a_client_that_does_not_read": "it measures memory",
    "test_packages.py": "it builds programs of its own",
    "test_self_build.py": "it builds programs of its own",
    "test_setup_failures.py::test_call_that": "the sanitizer's own calls would fail",
    "test_hook.py::test_the_hook_ends_before": "LeakSanitizer does not work under strace",
}


def add_options(parser):
    parser.addoption("--sanitizer", choices=["address", "thread"], default=None,
                     help="what $ULTARI_BUILD was built with: see scripts/test-sanitized")


def skip_if_unfit(item):
    for start, reason in UNFIT.items():
        if item.config.getoption("--sanitizer") and f"/{start}" in f"/{item.nodeid}":
            pytest.skip(f"not under a sanitizer: {reason}")


def prepare(stage):
    (stage / REPORTS_NAME).write_bytes(bytes(REPORTS_BYTES))
    (stage / REPORTS_NAME).chmod(0o666)


def take_reports(stage):
    with open(stage / REPORTS_NAME, "r+b") as file:
        [length] = LENGTH.unpack(file.read(LENGTH.size))
        text = file.read(length).decode(errors="replace")
        file.seek(0)
        file.write(LENGTH.pack(0))
    return text if REPORT.search(text) else ""
