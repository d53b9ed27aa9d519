"""Allowed calls behave as they do outside, whether the kernel or the broker performs them."""

import os
from tempfile import NamedTemporaryFile

import pytest

from support.probe import inside, outside

pytestmark = pytest.mark.boundary

# Run in order, inside and outside. Values and error numbers must agree.
STATEMENTS = """
import fcntl; mode = lambda path: oct(os.lstat(path).st_mode)
write('file', 'one') or write('file', 'two', 'a') or read('file')
os.open('file', os.O_CREAT | os.O_EXCL)
os.open('file', os.O_DIRECTORY)
os.open('file/', os.O_WRONLY)
os.open('new/', os.O_CREAT | os.O_WRONLY)
os.open('', os.O_CREAT | os.O_WRONLY)
os.open('.', os.O_WRONLY)
os.open('absent/file', os.O_CREAT | os.O_WRONLY)
os.open('x' * 256, os.O_CREAT | os.O_WRONLY)
os.open('./' * 2048 + 'file', os.O_WRONLY)
os.open('file', os.O_WRONLY, dir_fd=999)
libc('open', 1, os.O_WRONLY)
os.close(os.open('file', os.O_WRONLY | os.O_TRUNC)) or read('file')
fcntl.fcntl(os.open('file', os.O_RDWR | os.O_APPEND | os.O_NONBLOCK), fcntl.F_GETFL)
fcntl.fcntl(os.open('file', os.O_WRONLY), fcntl.F_GETFL)
[os.get_inheritable(libc('open', b'file', os.O_WRONLY | extra)) for extra in (0, os.O_CLOEXEC)]
low = os.open('file', os.O_RDWR); os.open('file', os.O_RDWR); os.close(low)
os.open('file', os.O_RDWR) == low
os.write(os.open('sealed', os.O_CREAT | os.O_WRONLY, 0o444), b'x')
os.umask(0o077)
write('private') or os.mkdir('private.d') or os.mkfifo('private.p')
[mode(name) for name in ('private', 'private.d', 'private.p')]
os.umask(0)
write('public') or os.mkdir('public.d') or [mode('public'), mode('public.d')]
os.umask(0o022)
os.mkdir('folder/') or os.makedirs('folder/a/b') or write('folder/a/b/deep')
os.mkdir('folder')
os.mkdir('.')
os.mkdir('/usr')
os.mkdir('file/sub')
os.rmdir('folder')
os.rmdir('folder/a/.')
os.rmdir('file')
os.unlink('folder')
os.unlink('file/')
os.unlink('absent')
os.unlink('/usr/absent/file')
os.symlink('target', 'dangling') or write('dangling', 'through') or read('target')
os.open('dangling', os.O_WRONLY | os.O_NOFOLLOW)
os.symlink('nowhere', 'broken') or os.open('broken', os.O_CREAT | os.O_EXCL)
os.mkdir('broken')
os.symlink('loop', 'loop') or write('loop')
os.symlink('folder/a', 'down') or write('down/../beside') or sorted(os.listdir('folder'))
os.rmdir('down/')
os.link('dangling', 'twin', follow_symlinks=False) or os.readlink('twin')
os.link('file', 'folder/a/second') or os.stat('file').st_nlink
os.link('folder', 'folder2')
os.link('file', 'target')
os.rename('target', 'folder/a/moved') or os.rename('folder/a/moved', 'back') or read('back')
os.rename('folder', 'renamed') or read('renamed/a/b/deep')
os.rename('renamed', 'renamed/a/self')
os.rename('file', 'renamed')
os.rename('renamed', 'file')
os.rename('absent', 'other')
libc('renameat2', -100, b'back', -100, b'file', 1)
libc('renameat2', -100, b'back', -100, b'file', 2) or read('file')
folder = os.open('renamed', os.O_RDONLY); os.mkdir('by-fd', dir_fd=folder)
os.rename('by-fd', 'by-fd', src_dir_fd=folder) or os.path.isdir('by-fd')
os.utime('broken', (7, 7), follow_symlinks=False) or os.lstat('broken').st_mtime_ns
os.chmod('broken', 0o600)
os.truncate('file', -1)
os.truncate('renamed', 0)
unnamed = os.open('.', os.O_TMPFILE | os.O_RDWR, 0o640); os.write(unnamed, b'unnamed')
os.fchmod(unnamed, 0o600)
libc('linkat', -100, b'/proc/self/fd/%d' % unnamed, -100, b'named', 0x400) or read('named')
gone = os.open('gone', os.O_CREAT | os.O_RDWR); os.unlink('gone'); os.fchmod(gone, 0o600)
write('/dev/fd/%d' % gone, 'reopened') or os.read(gone, 9)
memory = os.memfd_create('test'); write('/proc/self/fd/%d' % memory); os.fchmod(memory, 0o600)
reader, writer = os.pipe(); write('/dev/fd/%d' % writer, 'piped')
os.read(reader, 9)
read('/proc/self/stat').split()[0] == str(os.getpid())
read('/proc/thread-self/comm')
write('/proc/self/comm', 'renamed') or read('/proc/self/comm')
write('/dev/null') or read('/dev/null')
[len(os.read(os.open(f'/dev/{name}', 0), 4)) for name in ('zero', 'urandom', 'random', 'full')]
write('/dev/full')
os.open('/dev/tty', os.O_RDWR)
master, slave = os.openpty(); write(os.ttyname(slave), 'typed')
os.read(master, 9)
os.mkfifo('fifo') or os.open('fifo', os.O_WRONLY | os.O_NONBLOCK)
[os.access(path, os.W_OK) for path in ('.', 'file', 'renamed', 'absent')]
write('run', '#!/bin/sh\\nexit 3') or os.chmod('run', 0o755) or os.system('./run')
libc('prctl', 4, 0) or write('undumpable') or read('undumpable')
os.mkdir('brief') or os.chdir('brief') or os.rmdir('../brief') or write('orphan')
""".strip().splitlines()


@pytest.fixture(params=[{}, {"**/*.env": "deny"}], ids=["plain", "with-glob"], autouse=True)
def policy(request, box):
    box.profile(request.param)


@pytest.mark.parametrize("folder", [".", "existing"])
def test_same_results_as_outside(box, folder):
    box.mkdir(f"ws/{folder}")
    confined, free = inside(box), outside(box, cwd="outside")
    confined.do(f"os.chdir('{folder}')")
    proc_is_writable = box.host.broker or box.uid != 0
    results = [(line, confined.attempt(line), free.attempt(line)) for line in STATEMENTS
               if proc_is_writable or "/proc/self/comm" not in line]
    assert not "\n".join(f"{line}: {got}, not {expected}" for line, got, expected in results
                         if got != expected)


@pytest.mark.parametrize("redirection", ["| cat >../outside/log", ">../outside/log", ">log"],
                         ids=["pipe", "file-outside", "file-inside"])
def test_standard_streams_can_be_opened_by_name(box, redirection):
    script = "cat /dev/stdin >>/dev/stdout; echo two >>/dev/fd/1; echo three >>/proc/self/fd/1"
    result = box.call("sh", "-c", f'echo one | "$@" {redirection}', "sh",
                      *box.command("run", "--", "sh", "-c", script))
    box.skip_if_unenforceable(result.stderr)
    assert (box.ws / redirection.split(">")[1]).read_text() == "one\ntwo\nthree\n", result.stderr


def test_process_substitution_and_here_documents(box):
    result = box.run("bash", "-c", "cat <(echo one) - <<<two")
    assert result.stdout == "one\ntwo\n", result.stderr


def test_blocked_fifo_opens_stall_nothing_else(box):
    result = box.sh("""for i in $(seq 20); do mkfifo fifo$i; (echo $i >fifo$i) & done
                       echo other >file; cat file; for i in $(seq 20); do cat fifo$i; done; wait""")
    assert result.stdout.split() == ["other", *map(str, range(1, 21))], result.stderr


def test_abandoned_fifo_open_leaves_no_writer_behind(box):
    result = box.sh("""mkfifo fifo; timeout 0.1 sh -c 'echo lost >fifo'
                       timeout 0.5 cat fifo; echo $?""")
    assert result.stdout == "124\n", result.stderr


def test_umask_of_the_caller_is_inherited(box):
    assert box.sh("umask; touch file", umask=0o027).stdout == "0027\n"
    assert (box.ws / "file").stat().st_mode & 0o777 == 0o640


def test_umask_that_another_thread_sets_applies_at_once(box):
    result = box.python("""if True:
        import os, threading
        for mask in [0o077, 0o027, 0o002] * 20:
            os.close(os.open('before', os.O_CREAT | os.O_EXCL, 0o666)); os.unlink('before')
            thread = threading.Thread(target=os.umask, args=[mask])
            thread.start(); thread.join()
            os.close(os.open('after', os.O_CREAT | os.O_EXCL, 0o666))
            assert os.stat('after').st_mode & 0o777 == 0o666 & ~mask
            os.unlink('after')""")
    assert result.returncode == 0, result.stderr


def test_many_processes_write_at_once(box):
    result = box.sh("""for job in 1 2 3 4 5 6 7 8; do
                           (umask 0$((job % 2 * 7))7; for i in $(seq 100); do : >$job-$i; done) &
                       done; wait""")
    assert result.returncode == 0, result.stderr
    modes = [(int(path.name[0]) % 2, path.stat().st_mode & 0o777) for path in box.ws.iterdir()]
    assert len(modes) == 800 and set(modes) == {(0, 0o660), (1, 0o600)}


def test_program_can_be_run_the_moment_that_it_is_written(box):
    """It is no real program, so that execv() returns. A writer left open would give ETXTBSY."""
    probe = inside(box)
    statement = ("file = os.open('program', os.O_CREAT | os.O_WRONLY, 0o755); os.close(file); "
                 "os.execv('program', ['program'])")
    assert {probe.error(statement) for _ in range(300)} == {"ENOEXEC"}


@pytest.mark.parametrize("lock", ["flock(file, LOCK_EX | LOCK_NB)",
                                  "fcntl(file, F_OFD_SETLK, bytes([F_WRLCK]) + bytes(31))"])
def test_lock_ends_when_its_file_is_closed(box, lock):
    probe = inside(box)
    probe.do(f"from fcntl import *; write('file'); lock = lambda file: {lock}")
    probe.do("""for _ in range(300):
    first, second = os.open('file', os.O_RDWR), os.open('file', os.O_RDWR)
    lock(second); os.close(second); lock(first); os.close(first)""")
    probe.do("lock(os.open('file', os.O_RDWR))")
    assert probe.error("lock(os.open('file', os.O_RDWR))") in ("EAGAIN", "EWOULDBLOCK")


def test_streams_in_the_hosts_shared_memory_keep_their_modes(box):
    box.need_broker()
    with NamedTemporaryFile("w+", dir="/dev/shm") as given, \
            NamedTemporaryFile("w+", dir="/dev/shm") as log, open(given.name) as stdin:
        print("kept", file=given, flush=True)
        for file in (given, log):
            os.chown(file.name, box.uid, -1)
        box.sh("cat /dev/stdin >/dev/stdout; echo more >>/dev/stdin; chmod 666 /dev/stdin",
               stdin=stdin, stdout=log)
        given.seek(0)
        assert (given.read(), log.read()) == ("kept\n", "kept\n")
        assert os.stat(given.name).st_mode & 0o777 == 0o600


def test_exclusive_open_with_no_descriptor_left_can_be_tried_again(box):
    probe = inside(box)
    probe.do("from resource import *; limit = getrlimit(RLIMIT_NOFILE)")
    probe.do("setrlimit(RLIMIT_NOFILE, (3, limit[1]))")
    probe.refused("write('new', 'text', 'x')", errors=("EMFILE",))
    probe.do("setrlimit(RLIMIT_NOFILE, limit); write('new', 'text', 'x')")


def test_strangers_link_on_the_way_is_followed(box):
    if box.uid != 0:
        pytest.skip("giving a link away takes root")
    box.mkdir("ws/shared").chmod(0o1777)
    os.lchown(box.symlink("ws/shared/link", ".."), 4243, 4243)
    outside(box).do("write('shared/link/file')")
    inside(box).do("write('shared/link/file')")


def test_strangers_file_in_a_shared_folder_is_not_taken_for_a_new_one(box):
    if box.uid != 0:
        pytest.skip("giving a file away takes root")
    with open("/proc/sys/fs/protected_regular") as setting:
        protected = int(setting.read())
    folder, file = box.mkdir("ws/shared"), box.write("ws/shared/file")
    for path, owner, mode in (folder, 4242, 0o1777), (file, 4243, 0o666):
        os.chown(path, owner, owner)
        path.chmod(mode)
    box.profile()
    for probe in outside(box), inside(box):
        probe.do("os.close(os.open('shared/file', os.O_WRONLY))")
        (probe.refused if protected else probe.do)("write('shared/file')")


def test_user_in_very_many_groups(box):
    if box.uid != 0:
        pytest.skip("joining groups takes root")
    probe = inside(box, extra_groups=range(1_000_000_000, 1_000_002_000))
    assert probe.do("write('/dev/fd/%d' % os.open('file', os.O_CREAT)) or read('file')")
