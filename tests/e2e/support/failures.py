"""Makes allocations or system calls fail in turn, and gathers the failed assertions.

An attempt returns whether all went as with no failure, which it must at first. `sample` is how many
failures to try, or None for all.
"""

import random
import re
import shutil
import struct
import subprocess
from collections import Counter

import pytest

from support import BUILD

PLAN = struct.Struct("3Q")  # That of tests/instruments/failing_allocator.c.
NEVER = 2**64 - 1
# These cannot fail, or their failure ends any C program.
CERTAIN = {"exit", "exit_group", "close", "brk", "futex", "umask", "getpid", "gettid", "getuid",
           "geteuid", "rt_sigreturn", "rt_sigprocmask", "rt_sigaction", "rseq", "set_robust_list",
           "restart_syscall", "wait4"}


def failing_ultari(stage):
    if not (BUILD / "tests/ultari-failing").exists():
        pytest.skip("ultari-failing is part of a static build only")
    return shutil.copy(BUILD / "tests/ultari-failing", stage)


def try_each(failures, attempt, sample):
    faults, disturbed = [], 0
    if sample and sample < len(failures):
        # The work itself comes last, after the libraries have set themselves up.
        rng = random.Random(1)
        failures = sorted({*rng.sample(failures, sample // 2),
                           *rng.sample(failures[-4 * sample:], sample // 2)})
    for failure in failures:
        try:
            disturbed += not attempt(failure)
        except (AssertionError, subprocess.TimeoutExpired) as fault:
            faults.append(f"{failure}: {str(fault)[:400]}")
    assert not faults, f"{len(faults)} of {len(failures)}:\n" + "\n".join(faults[:20])
    assert disturbed
    print(f"{disturbed} of {len(failures)} failures were felt")


def failing_allocations(box, attempt, sample):
    """`attempt()` starts a program whose FAILING_ALLOCATIONS is the box's file `plan`."""
    def fail(number):
        box.write("plan", PLAN.pack(0, number, number))
        return attempt()

    assert fail(NEVER) and fail(NEVER)  # The first run also makes the state folder.
    count, _, _ = PLAN.unpack((box.root / "plan").read_bytes())
    try_each(range(1, count + 1), fail, sample)


def failing_calls(box, attempt, sample, after="", forks=True):
    """Has `attempt(STRACE)` meet a failure in each call from the first that names `after`."""
    def fail(call):
        name, nth = call
        return attempt([*strace, f"--trace={name}", f"--inject={name}:error=EIO:when={nth}"])

    trace = box.root / "trace"
    strace = [shutil.which("strace"), *["--follow-forks"] * forks, "-o", trace]
    assert attempt(strace) and attempt(strace)
    counts, calls = Counter(), set()
    for thread, name, rest in re.findall(r"^(\d*) *(\w+)\((.*)", trace.read_text(), re.MULTILINE):
        counts[thread, name] += 1
        if (calls or after in rest) and name not in CERTAIN:
            calls.add((name, counts[thread, name]))
    try_each(sorted(calls), fail, sample)
