"""With a core to spare, another thread of the broker serves a run of opens. That must not show."""

import os

import pytest

from support.approver import run_with
from support.box import PYTHON
from support.probe import inside

pytestmark = pytest.mark.boundary

MANY = """
def many():
    for _ in range(600):
        os.close(os.open('scratch', os.O_CREAT | os.O_WRONLY))
"""


@pytest.fixture(autouse=True)
def globs(box):
    box.need_broker()
    box.profile({"**/*.env": "deny"})


@pytest.fixture
def probe(box):
    box.write("ws/a.env")
    box.write("ws/.git/HEAD")
    box.write("ws/a.txt", "text")
    process = inside(box)
    process.do(MANY)
    return process


def test_each_file_is_still_judged(probe):
    probe.refused("many() or read('a.env')", "many() or write('../outside/file')",
                  "many() or os.rename('a.txt', 'b.env')")
    assert probe.do("many() or read('a.txt')") == "text"


def test_files_are_judged_by_the_folder_that_they_are_in_now(probe):
    probe.do("""os.makedirs('(unreachable)/gone'); os.mkdir('x.d')
kept, gone, hidden = (os.open(name, os.O_RDONLY) for name in ('x.d', '(unreachable)/gone', '.git'))
os.rmdir('(unreachable)/gone'); os.rename('x.d', '(unreachable)/y.d')
def make(folder, name): many(); os.close(os.open(name, os.O_CREAT | os.O_WRONLY, dir_fd=folder))""")
    probe.refused("make(kept, 'b.env')", "make(hidden, 'b.txt')")
    probe.do("make(kept, 'b.txt')")
    assert probe.do("""__import__('unittest').TestCase().assertRaises(
        FileNotFoundError, make, gone, 'b.txt')""") is None


def test_threads_that_open_at_once_each_get_their_own_file(box):
    for index in range(4):
        box.write(f"ws/{index}.txt", str(index))
    result = box.python("""
from concurrent.futures import ThreadPoolExecutor
def read_often(index):
    return {open(f'{index}.txt').read() for _ in range(1000)}
print(list(ThreadPoolExecutor(4).map(read_often, range(4))))""")
    assert result.stdout == "[{'0'}, {'1'}, {'2'}, {'3'}]\n", result.stderr


def test_scheduling_of_the_command_stays_as_it_was(probe):
    seen = probe.do("list({many() or (os.sched_getscheduler(0), *sorted(os.sched_getaffinity(0)))"
                    " for _ in range(5)})")
    assert seen == [(os.sched_getscheduler(0), *sorted(os.sched_getaffinity(0)))]


def test_open_that_blocks_stalls_only_its_caller(probe):
    probe.do("""os.mkfifo('fifo')
if os.fork() == 0:
    many(); write('fifo', 'through'); os._exit(0)""")
    probe.do("import time")
    probe.do("while not os.path.exists('scratch'): time.sleep(0.01)")
    assert probe.do("time.sleep(0.05) or many() or read('fifo')") == "through"


def test_lease_can_be_taken_once_the_other_descriptor_is_closed(probe):
    probe.do("""import fcntl
for _ in range(600):
    first = os.open('a.txt', os.O_RDONLY); os.close(os.open('a.txt', os.O_RDONLY))
    fcntl.fcntl(first, fcntl.F_SETLEASE, fcntl.F_WRLCK)
    fcntl.fcntl(first, fcntl.F_SETLEASE, fcntl.F_UNLCK); os.close(first)""")


@pytest.mark.parametrize("answer", ["command", "deny"])
def test_refusal_is_still_a_question(box, answer):
    source = f"import os{MANY}many(); os.mkdir('../outside/new'); many()"
    result = run_with(box, answer, PYTHON, "-ISc", source)
    assert len(result.questions) == 1, result
    assert (result.returncode == 0) == (box.outside / "new").exists() == (answer == "command")
