"""Tables of limits. At each the job is done, within caps on memory and time; past it, it is not.

A row is a function of a box and a size. It returns a finished process, or else None if the job
was done whole and what was said or seen if it was not.
"""

import subprocess

import pytest

KIB, MIB, GIB = 1 << 10, 1 << 20, 1 << 30
MEMORY = 768 * MIB


def capped(box, memory=MEMORY):
    """With as few descriptors as a login session starts with."""
    box.wrapper = ["prlimit", f"--data={memory}", "--cpu=20", "--nofile=1024:"]
    return box


def lines(form, count):
    return "".join(form.format(n=n, next=n + 1) + "\n" for n in range(count))


def comments(size):
    return (("#" * 63 + "\n") * (size // 64 + 1))[:size]


def path_of(size):
    return ("/" + "a" * 63) * (size // 64) + ("/" + "b" * 63)[:size % 64]


def refusal_in(outcome):
    if not isinstance(outcome, subprocess.CompletedProcess):
        return outcome
    assert outcome.returncode in (0, 1, 2, 125, 126), outcome.stderr
    return outcome.stderr if outcome.returncode else None


class Table:
    def __init__(self):
        self.rows = []

    def __call__(self, size, refusal, *, slow=False, margin=0, memory=MEMORY):
        """Adds a row. A `margin` is for a limit that also counts what the test does not choose."""
        def add(job):
            def check(new_box):
                within = refusal_in(job(capped(new_box(), memory), size - margin))
                assert within is None, within[:2000]
                past = refusal_in(job(capped(new_box(), memory), size + max(margin, 1)))
                assert past and refusal in past, past and past[:2000]

            self.rows.append(pytest.param(check, id=job.__name__, marks=[pytest.mark.slow] * slow))
            return job
        return add
