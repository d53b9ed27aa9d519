"""Watching changes nothing that the command sees, even when signals land on trapped calls."""

import platform

import pytest

pytestmark = pytest.mark.boundary

LINES = 1500

# An alarm every 200 microseconds, whose handler lacks SA_RESTART. An emulated host takes that long
# to deliver one and would do nothing else, so a slow host gets the time of ten trapped calls.
FAST_TIMER = """
import os, signal, time
def time_ten_calls():
    began = time.monotonic()
    for _ in range(5):
        os.mkdir("folder")
        os.rmdir("folder")
    return time.monotonic() - began
ten_calls = min(time_ten_calls() for _ in range(5))
period = ten_calls if ten_calls > 0.001 else 0.0002
alarms = 0
def count(*_):
    global alarms
    alarms += 1
signal.signal(signal.SIGALRM, count)
signal.setitimer(signal.ITIMER_REAL, period, period)
"""


@pytest.fixture(params=["writes", "all-opens"], autouse=True)
def policy(request, box):
    box.isolate(pid=True)
    box.profile({"**/*.env": "deny"} if request.param == "all-opens" else {})


@pytest.mark.parametrize("shell, prelude", [("busybox ash", ""), ("dash", "trap : CHLD")],
                         ids=["ash", "dash"])
def test_shell_loses_no_line_beside_background_jobs(box, shell, prelude):
    result = box.run(*shell.split(), "-c", f"""{prelude}
        i=0
        while [ $i -lt {LINES} ]; do true & echo $i >>log; i=$((i + 1)); done""")
    assert result.returncode == 0 and "nterrupted" not in result.stderr
    assert (box.ws / "log").read_text().split() == [str(i) for i in range(LINES)]


@pytest.mark.parametrize("start", [
    "work()",
    "import threading; signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGALRM])\n"
    "thread = threading.Thread(target=work); thread.start(); thread.join()",
    "os._exit(os.wait()[1] != 0) if os.fork() else signal.setitimer(0, period, period); work()",
], ids=["main", "thread", "fork"])
def test_mkdir_under_a_fast_timer_is_never_interrupted(box, start):
    result = box.python(FAST_TIMER + f"""
def work():
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGALRM])
    for i in range(2000):
        os.mkdir("folder")
        os.rmdir("folder")
    print("done")
{start}
signal.signal(signal.SIGALRM, signal.SIG_IGN)  # Or an alarm during Python's exit would be fatal.
assert alarms > 0
""")
    assert (result.returncode, result.stdout) == (0, "done\n"), result.stderr


@pytest.mark.parametrize("call", [
    "libc.read(os.pipe()[0], ctypes.create_string_buffer(1), 1)",
    "libc.open(b'fifo', os.O_RDONLY)",
    "libc.open(b'fifo', os.O_WRONLY)",
], ids=["read", "open-fifo-to-read", "open-fifo-to-write"])
def test_alarm_still_interrupts_a_call_that_blocks(box, call):
    result = box.python(f"""
import ctypes, errno, os, signal
libc = ctypes.CDLL(None, use_errno=True)
os.mkfifo("fifo")
signal.signal(signal.SIGALRM, lambda *_: None)
signal.setitimer(signal.ITIMER_REAL, 0.05, 0.05)
print({call}, errno.errorcode[ctypes.get_errno()])
signal.setitimer(signal.ITIMER_REAL, 0)
""", timeout=20)
    assert result.stdout == "-1 EINTR\n", result.stderr


# A handler for another signal, because a process that has one may be watched more closely.
HANDLERS = pytest.mark.parametrize(
    "handler", ["", "signal.signal(signal.SIGALRM, print)"], ids=["plain", "with-handler"])


@HANDLERS
def test_ignored_signal_interrupts_nothing(box, handler):
    if handler and platform.machine() == "aarch64":
        pytest.skip("on AArch64 the tracer cannot redo a call that has returned EINTR")
    result = box.python(f"""
import ctypes, os, select, signal, time
{handler}
signal.signal(signal.SIGUSR1, signal.SIG_IGN)
reader, writer = os.pipe()
poller = select.epoll()
poller.register(reader)
if os.fork() == 0:
    for number in (signal.SIGCHLD, signal.SIGWINCH, signal.SIGUSR1) * 3:
        time.sleep(0.01)
        os.kill(os.getppid(), number)
    time.sleep(0.01)
    os.write(writer, b"x")
    os._exit(0)
# Python's own epoll would hide an EINTR by trying again.
print(ctypes.CDLL(None).epoll_wait(poller.fileno(), ctypes.create_string_buffer(16), 1, -1))
""")
    assert result.stdout == "1\n", result.stderr


@HANDLERS
def test_no_tracer_shows(box, handler):
    if "signal.signal" in handler and not box.host.namespaces:
        pytest.skip("this host has no PID namespace to hide the tracer of such a process")
    result = box.python(f"import signal\n{handler}\nprint(open('/proc/self/status').read())")
    assert "\nTracerPid:\t0\n" in result.stdout


def test_command_can_trace_its_own_children(box):
    result = box.run("strace", "-f", "-e", "trace=mkdir,mkdirat", "dash", "-c",
                     "trap : CHLD; mkdir made")
    assert result.returncode == 0 and '"made"' in result.stderr, result.stderr
    assert (box.ws / "made").is_dir()


def test_signal_interrupts_only_one_of_several_blocked_threads(box):
    result = box.python("""import os, signal, threading, time
def write(name):
    os.close(os.open(name, os.O_WRONLY))
def release(*_):
    time.sleep(0.3)
    for name in "abc":
        os.open(name, os.O_RDWR)
for name in "abc":
    os.mkfifo(name)
for name in "ab":
    threading.Thread(target=write, args=name).start()
signal.signal(signal.SIGALRM, release)
signal.setitimer(signal.ITIMER_REAL, 0.3)
write("c")""")
    assert (result.returncode, result.stderr) == (0, "")
