"""Another command changes a name while the broker decides. It has a broker of its own, which our
lock does not hold back. A program outside stands in for it, and does only what it could."""

import os
import signal

import pytest

from support.box import PYTHON, children, finish
from support.git import GRANT, host_git, make_repository
from support.probe import inside, outside

pytestmark = [pytest.mark.boundary, pytest.mark.once]

REPEAT = """
import ctypes, sys
libc = ctypes.CDLL(None)
def swap(a, b): libc.renameat2(-100, a, -100, b, 2)
step = compile(sys.argv[1], '', 'exec')
print(flush=True)
while True:
    exec(step)
"""
TRY = """
import contextlib, os, socket, stat, sys, time
step, end, succeeded = compile(sys.argv[1], '', 'exec'), time.monotonic() + 1, 0
while time.monotonic() < end or not succeeded:
    with contextlib.suppress(OSError):
        exec(step)
        succeeded += 1
"""
GLOB = {"shut/**/*.env": "deny"}


@pytest.fixture(autouse=True)
def broker(box):
    box.need_broker()
    box.profile()


def race(box, theirs, ours, start=None):
    """Repeats both for a second, and until ours has worked once."""
    other = (start or box.spawn)(PYTHON, "-ISc", REPEAT, theirs)
    other.stdout.readline()
    result = box.python(TRY, ours)
    other.kill()
    assert other.wait() < 0 and result.returncode == 0, result


@pytest.mark.parametrize("target, way", [("outside", "folder"), ("ws/.git", "self")])
def test_socket_is_made_only_where_it_was_allowed(box, target, way):
    if not box.host.landlock:
        pytest.skip("without Landlock, nothing confines the broker's bind")
    box.mkdir("ws/folder")
    box.symlink("ws/self", ".")
    box.symlink("ws/link", box.mkdir(target))
    race(box, f"swap(b'{way}', b'link')",
         f"with socket.socket(socket.AF_UNIX) as s: s.bind(f'{way}/{{time.time_ns()}}')")
    assert not os.listdir(box.root / target)


def test_index_never_comes_to_name_a_repository_of_another_command(box):
    """Both are real commands here. Many gitlinks after the first keep the vetting busy."""
    make_repository(box)
    host_git(box, """mkdir a; cp .git/index plain
        (echo a; seq -f z%g 3000) | sed "s/^/160000 $(git rev-parse HEAD)\t/" |
            GIT_INDEX_FILE=naming git update-index --add --index-info""")
    box.write("ws/maker", """
import contextlib, os, time
print(flush=True)
while not os.path.exists('stop'):
    with contextlib.suppress(PermissionError):
        os.mkdir('a/.git'); time.sleep(0.005); os.rmdir('a/.git'); open('made', 'w')
    time.sleep(0.005)""")
    other = box.start(PYTHON, "-IS", "maker")
    other.stdout.readline()
    result = box.run(PYTHON, "-ISc", TRY, """
for name in ('plain', 'naming'):
    time.sleep(0.003)
    with open('.git/index.lock', 'wb') as lock: lock.write(open(name, 'rb').read())
    os.rename('.git/index.lock', '.git/index')
if os.path.exists('a/.git'): sys.exit('planted')
os.stat('made')""", flags=GRANT)
    box.write("ws/stop")
    assert finish(other).returncode == 0 and result.returncode == 0, result


def test_stopped_job_does_not_hold_up_git_in_another(box):
    """The job stops as on Ctrl-Z, while a child in a session of its own goes on making links."""
    box.need_broker()
    make_repository(box)
    box.write("ws/job", """
import os, signal, time
if not os.fork():
    os.setsid()
    while True: os.symlink('a', 'link'); os.unlink('link')
while True: time.sleep(0.01); os.kill(os.getpid(), signal.SIGTSTP)""")
    result = box.call(PYTHON, "-ISc", """
import fcntl, os, signal, subprocess, sys, termios
terminal = os.openpty()[1]
fcntl.ioctl(terminal, termios.TIOCSCTTY)
run = [*sys.argv[1:], 'run', '--no-prompt', '-s', 'workspace-write', '--grant', 'git', '--']
job = subprocess.Popen([*run, sys.executable, '-IS', 'job'], stdin=terminal,
                       preexec_fn=os.setpgrp)
try:
    for number in range(20):
        assert os.WIFSTOPPED(os.waitpid(job.pid, os.WUNTRACED)[1])
        subprocess.run([*run, 'git', 'config', 'user.name', str(number)], check=True)
        job.send_signal(signal.SIGCONT)
finally:
    job.kill()""", *box.command())
    assert result.returncode == 0, result.stderr


def test_stopped_inner_ultari_does_not_hold_up_another_command(box):
    """The denials that it does not read fill its socket, and then the inner broker waits."""
    os.link(box.write("outside/file"), box.outside / "twin")
    inner = inside(box, "--", box.binary, "run")
    tree = [inner.process.pid]
    for pid in tree:
        tree += children(pid)
    [client] = [pid for pid in tree if open(f"/proc/{pid}/cmdline").read().startswith(
        f"{box.binary}\0run\0--\0{PYTHON}")]
    os.kill(client, signal.SIGSTOP)
    inner.do("""import threading, time
tries = 0
def insist():
    global tries
    while True: tries += 1; ctypes.CDLL(None).truncate(b'{root}/outside/file', 0)
import ctypes; threading.Thread(target=insist, daemon=True).start()
seen = -1
while seen != tries: seen = tries; time.sleep(0.2)""")
    assert box.run("touch", "file", timeout=30).returncode == 0


def test_command_cannot_keep_others_from_saving_the_index(box):
    make_repository(box)
    result = box.run(PYTHON, "-ISc", """
import fcntl, os, subprocess
fcntl.lockf(os.open('/', os.O_DIRECTORY), fcntl.LOCK_SH)
os.symlink('file', 'link')
subprocess.run(['git', 'add', 'link'], check=True)""", flags=GRANT)
    assert result.returncode == 0, result
    assert "link" in host_git(box, "git ls-files")


def test_socket_of_the_host_never_counts_as_the_commands_own(box):
    box.isolate(net=True)
    host = outside(box)
    host.do("""from socket import *; from select import select
server = socket(AF_UNIX); server.bind('host'); server.listen(4096); server.setblocking(False)""")
    flags = ["--grant", "network"]
    other = box.spawn(PYTHON, "-ISc", REPEAT, "libc.link(b'host', b'next'); swap(b'next', b'own');"
                      "libc.unlink(b'next')")
    other.stdout.readline()
    result = box.run(PYTHON, "-ISc", TRY, """
with contextlib.suppress(OSError): os.unlink('own')
with socket.socket(socket.AF_UNIX) as server: server.bind('own')
with socket.socket(socket.AF_UNIX) as client:
    if client.connect_ex('host') == 0: sys.exit('reached')""", flags=flags)
    assert result.returncode == 0, result


def test_own_socket_is_reached_whatever_its_first_mode(box):
    assert inside(box).do("""from socket import *
os.umask(0o777); server = socket(AF_UNIX); server.bind('own'); server.listen()
assert os.stat('own').st_mode & 0o777 == 0 and server.getsockname() == 'own'
os.chmod('own', 0o600); socket(AF_UNIX).connect('own')""") is None


def test_folder_never_leaves_a_glob_as_a_file(box):
    box.profile(GLOB)
    box.write("ws/shut/a/x.env", "dummy")
    race(box, "swap(b'shut/a', b'shut/b')", """
for name in ('shut/a', 'shut/b'):
    with contextlib.suppress(OSError): os.mknod(name)
with contextlib.suppress(OSError): os.unlink('open')
os.rename('shut/a', 'open')
if os.path.isdir('open'): sys.exit('moved')""")


@pytest.mark.parametrize("make", ["mknod", "mkdir"])
def test_link_never_takes_the_place_of_a_profiles_entry(box, make):
    box.write("ws/entry")
    box.profile({"entry": "write"})
    race(box, "libc.symlink(b'../outside', b'b'); swap(b'a', b'b')", f"""
for name in ('entry', 'a', 'b'):
    with contextlib.suppress(OSError): (os.rmdir if os.path.isdir(name) and not os.path.islink(name)
                                        else os.unlink)(name)
os.{make}('a'); os.rename('a', 'entry')
if os.path.islink('entry'): sys.exit('moved')""")


@pytest.mark.parametrize("target", ["open", "entry"])
def test_file_moves_where_a_folder_or_link_could_not(box, target):
    box.profile({**GLOB, "entry": "write"})
    probe = inside(box)
    box.mkdir("ws/shut")
    for text in ("new", "over the old"):
        inode = box.write("ws/shut/file", text).stat().st_ino
        box.call("true")
        probe.do(f"os.rename('shut/file', '{target}')")
        moved = box.ws / target
        assert (moved.read_text(), moved.stat().st_ino, moved.stat().st_nlink) == (text, inode, 1)
        assert not os.listdir(box.ws / "shut")


def test_fifo_that_appears_does_not_hang_the_broker(box):
    os.mkfifo(box.ws / "fifo")
    race(box, "libc.link(b'fifo', b'name'); libc.unlink(b'name')", """
import threading
opener = threading.Thread(target=lambda: open('name', 'w').close())
opener.start()
while opener.join(0.001) or opener.is_alive():
    os.close(os.open('fifo', os.O_RDWR))""")


FLICKER = "libc.link(b'twin', b'name'); libc.unlink(b'name')"
REPLACE = ("libc.mknod(b'name', 0o100644, 0); libc.link(b'twin', b'next');"
           "libc.rename(b'next', b'name'); libc.unlink(b'name')")
# Between the two calls, the file's only name is the one in the cache.
LAST_NAME = """
if 'fd' not in dir(): fd = libc.open(b'twin', 0); libc.link(b'twin', b'name'); libc.unlink(b'twin')
libc.unlink(b'name'); libc.linkat(-100, b'/proc/self/fd/%d' % fd, -100, b'name', 0x400)"""
EMPTY = "open('name', 'w').close()"
EMPTY_IN_TEMP = "os.{}('name', out); open(out, 'w').close(); os.unlink(out)"
EMPTY_FOLDER_IN_TEMP = """os.makedirs('folder', exist_ok=True); shutil.rmtree(out, True)
os.rename('folder', out); open(out + '/name', 'w').close()"""
HARD_LINK_RACES = {
    "open": (FLICKER, EMPTY),
    "replaced": (REPLACE, EMPTY),
    "moving": ("libc.link(b'twin', b'name'); libc.rename(b'name', b'next'); libc.unlink(b'next')",
               EMPTY),
    "truncate": (FLICKER, "os.truncate('name', 0)"),
    "last_name": (LAST_NAME, "os.truncate('name', 0)"),
    "link": (FLICKER, EMPTY_IN_TEMP.format("link")),
    "rename": (REPLACE, EMPTY_IN_TEMP.format("rename")),
    "folder": ("libc.link(b'twin', b'folder/name'); libc.unlink(b'folder/name')",
               EMPTY_FOLDER_IN_TEMP),
}


@pytest.mark.parametrize("theirs, ours", HARD_LINK_RACES.values(), ids=HARD_LINK_RACES)
def test_file_of_the_hosts_cache_is_never_changed(box, theirs, ours):
    """Both are real commands here, since their brokers must take turns."""
    box.env["TMPDIR"] = str(box.mkdir("temp"))
    cached = box.write("outside/cache/file", "kept")
    os.link(cached, box.ws / "twin")
    race(box, theirs, "import shutil; out = os.environ['TMPDIR'] + '/out'\n" + ours, box.start)
    assert cached.read_text() == "kept"


def test_datagram_socket_of_the_host_never_counts_as_the_commands_own(box):
    host = outside(box)
    host.do("from socket import *; server = socket(AF_UNIX, SOCK_DGRAM); server.bind('host')")
    if inside(box).error("from socket import *; socket(AF_UNIX, SOCK_DGRAM)"):
        pytest.skip("before Landlock ABI 9, a command has no Unix datagram socket to race with")
    race(box, "libc.link(b'host', b'next'); swap(b'next', b'own'); libc.unlink(b'next')", """
with contextlib.suppress(OSError): os.unlink('own')
with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as server: server.bind('own')
with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as client:
    if client.connect_ex('host') == 0: sys.exit('reached')""", box.start)
