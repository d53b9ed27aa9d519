"""The limits of the broker, of the git grant and of nested runs."""

import os
import struct

import pytest

from support.approver import WAIT, attend, sh_with
from support.box import wait_until
from support.git import GRANT, host_git, make_repository
from support.hosts import HOSTS
from support.limits import GIB, MIB, Table, comments, lines, path_of
from support.mounts import remount
from support.probe import inside

pytestmark = pytest.mark.once
limit = Table()
WRITES = ["-s", "workspace-write"]


def deep_down(box, size, statement):
    """The error of a statement on `name`, whose real path has that size."""
    box.profile({"**/*.env": "deny"})  # So that the broker judges every open.
    probe = inside(box)
    folders, rest = divmod(size - len(f"{box.ws}/a"), 200)
    probe.do(f"name = 'a' * {rest + 1}")
    probe.do(f"for _ in range({folders}): os.mkdir('d' * 199); os.chdir('d' * 199)")
    return probe.error(statement)


@limit(16383, "ENAMETOOLONG")
def real_path_bytes(box, size):
    return deep_down(box, size, "write(name)")


@limit(4095, "ENAMETOOLONG")
def real_path_bytes_of_a_descriptor(box, size):
    return deep_down(box, size, "os.fchmod(os.open(name, os.O_CREAT | os.O_WRONLY), 0o600)")


@limit(1024, "EAGAIN", slow=True, memory=2 * GIB)
def calls_blocked_at_once(box, size):
    box.profile({"**/*.env": "deny"})
    probe = inside(box)
    probe.do(f"""import resource, threading
resource.setrlimit(resource.RLIMIT_NOFILE, (2 * {size}, 2 * {size}))
threading.stack_size(65536); os.mkfifo('fifo'); problems = []
def wait():
    try:
        os.close(os.open('fifo', os.O_RDONLY))
    except OSError as error:
        problems.append(errno.errorcode[error.errno])
threads = [threading.Thread(target=wait) for _ in range({size})]
for thread in threads: thread.start()""")
    tasks = f"/proc/{probe.process.pid}/task"
    wait_until(lambda: probe.do("problems") or size == 1024 and len(os.listdir(tasks)) > size,
               "the calls to block")
    with open(box.ws / "fifo", "r+b", buffering=0):
        probe.do("for thread in threads: thread.join()")
    problems = probe.do("problems")
    assert len(problems) <= 1, problems
    return "".join(problems) or None


@limit(64, "not the script's", margin=1)
def ancestors_of_a_skills_call(box, size):
    box.write("ws/skill/SKILL.md")
    box.write("ws/skill/scripts/run.sh", f"sh down {size - 2}; exit\n")
    box.write("ws/down", "[ $1 = 0 ] && exec touch ../outside/a; sh down $(($1 - 1)); exit\n")
    [question] = sh_with(box, "deny", "exec sh skill/scripts/run.sh").questions
    return None if question.get("script") else "not the script's"


@limit(32, "EACCES", slow=True)
def runs_that_read_back_new_entries_of_home(box, size):
    box.write("home/.netrc", "dummy\n")
    for _ in range(size - 1):
        box.start("sh", "-c", "echo; read end", flags=WAIT).stdout.readline()
    last = box.start("sh", "-c", "echo a >~/note; cat ~/note || echo EACCES", flags=WAIT)
    result = attend(box, last, lambda asked: "deny" if asked["op"] == "read" else "command")
    return None if result.stdout == "a\n" else result.stdout


def without_namespaces(box, *flags):
    box.host = HOSTS["no_namespaces"]
    box.isolate(net=True)
    probe = inside(box, *flags)
    probe.do("from socket import *")
    return probe


@limit(65536, "E", slow=True)
def abstract_addresses(box, size):
    probe = without_namespaces(box)
    probe.do(r"first = create_server('\0first', family=AF_UNIX)")
    probe.do(rf"for n in range({size - 1}): socket(AF_UNIX).bind(f'\0{{n}}')")
    return probe.error(r"socket(AF_UNIX).connect('\0first')")


def listen_often(probe, count):
    """Returns the address of the last socket, which stays open."""
    for left in range(count, 0, -50_000):
        probe.do(f"for _ in range({min(left, 50_000)}): last = socket(); last.listen()")
    return ("127.0.0.1", probe.do("last.getsockname()[1]"))


@limit(16384, "ECONNREFUSED", slow=True)
def sockets_shared_with_a_session(box, size):
    owner = without_namespaces(box, "--session", "one")
    address = listen_often(owner, size)
    owner.do(f"create_connection({address})")
    other = inside(box, "--session", "one")
    return other.error(f"import socket; socket.create_connection({address})")


@limit(65536, "ENOSPC", slow=True)
def system_v_objects(box, size):
    """The kernel allows 32,000 queues, as many semaphores and 4,096 segments."""
    box.wrapper += ["unshare", "--map-current-user", "--ipc"]
    box.host = HOSTS["no_namespaces"]
    probe = inside(box)
    probe.do("import ctypes; c = ctypes.CDLL(None)")
    assert probe.do("min(min(c.msgget(0, 0o600), c.semget(0, 1, 0o600))"
                    "for _ in range(32000))") >= 0
    return probe.error(f"for _ in range({size - 64000}): libc('shmget', 0, 1, 0o600)")


def change_linked_file(box, first, second):
    inside(box, *WRITES).do(f"write('{first}')")
    assert (box.ws / first).read_text() == "changed"
    return None if (box.ws / second).read_text() == "changed" else "copied"


@limit(256, "copied")
def hard_links_of_a_file(box, size):
    first = box.write("ws/0")
    for n in range(1, size):
        os.link(first, box.ws / str(n))
    return change_linked_file(box, "0", "1")


@limit(1 << 20, "copied", slow=True)
def entries_searched_for_hard_links(box, size):
    """One folder is seen in many places. The file's names lie deepest, so they are found last."""
    box.isolate()
    os.link(box.write("ws/a/b/first"), box.ws / "a/b/second")
    full, rest = divmod(size - 4, 4095)
    filler = box.write("outside/0")
    for n in range(1, 4094):
        os.link(filler, box.outside / str(n))
    for n in range(full + rest):
        box.mkdir(f"ws/{n}")
    remount(box, f"for n in $(seq 0 {full - 1}); do mount --bind outside ws/$n; done")
    return change_linked_file(box, "a/b/first", "a/b/second")


def save(box, name, content, size=None):
    """Saves a file of the git folder as git does."""
    if not (box.ws / ".git").exists():
        make_repository(box)
    source = box.write("outside/new", content)
    if size:
        os.truncate(source, size)
    result = box.sh(f"cp ../outside/new .git/{name}.lock && mv .git/{name}.lock .git/{name}",
                    flags=GRANT)
    assert (result.returncode == 0) == ((box.ws / ".git" / name).stat().st_size
                                        == source.stat().st_size), result
    return result


def index_of(names, mode=0o100644):
    """With no checksum, as git writes it under index.skipHash."""
    entries = [struct.pack(">24xI12x20sH", mode, b"\1" * 20, min(len(name), 0xfff)) + name.encode()
               for name in sorted(names)]
    return b"DIRC" + struct.pack(">II", 2, len(names)) + b"".join(
        entry + bytes(8 - len(entry) % 8) for entry in entries) + bytes(20)


@limit(GIB, "index", slow=True, memory=4 * GIB)
def index_bytes(box, size):
    return save(box, "index", index_of([])[:-20] + b"TREE" + struct.pack(">I", size - 40), size)


@limit(16384, "index", slow=True)
def index_submodules(box, size):
    return save(box, "index", index_of([f"m{n}" for n in range(size)], 0o160000))


@limit(4095, "index")
def index_path_bytes(box, size):
    return save(box, "index", index_of([("a" * 99 + "/") * 40 + "b" * (size - 4000)]))


def config_with(box, text, size=None):
    make_repository(box)
    text = (box.ws / ".git/config").read_text() + text
    return save(box, "config", text + comments(size - len(text)) if size else text)


@limit(4 * MIB, "config")
def checked_file_bytes(box, size):
    return config_with(box, "", size)


@limit(1024, "1024 remotes")
def remotes(box, size):
    return config_with(box, lines('[remote "r{n}"]\nurl = https://example.com/{n}', size))


@limit(4096, "config")
def section_name_bytes(box, size):
    return config_with(box, f'[branch "{"b" * (size - len("branch."))}"]\nremote = .\n')


@limit(32, "submodules", slow=True)
def submodules_within_submodules(box, size):
    make_repository(box)
    host_git(box, f"""for n in $(seq {size}); do git init -q m; cd m; done
                      for n in $(seq {size}); do git add .; git commit -qm a --allow-empty; cd ..
                      done; git add m""")
    return box.sh("git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),new || exit 1",
                  flags=GRANT)


def nested(box, form, size):
    """An inner run whose profile has that many entries, over 16 roots."""
    for n in range(15):
        box.mkdir(f"ws/{n}")
    box.config('[permissions.p.workspace_roots]\n' + lines('"{{root}}/ws/{n}" = true', 15)
               + '[permissions.p.filesystem]\n":root" = "read"\n'
               '[permissions.p.filesystem.":workspace_roots"]\n' + lines(form, size // 16))
    return box.run(box.binary, "run", "-P", "p", "--", "true", flags=WRITES)


@limit(4096, "4096", margin=16, slow=True)
def nested_globs(box, size):
    return nested(box, '"**/*.{n}" = "deny"', size)


@limit(16384, "for a sandbox inside another")
def nested_rules(box, size):
    box.config('[permissions.p]\nextends = ":read-only"\nnetwork.enabled = true\n'
               "[permissions.p.network.domains]\n" + lines('"n{n}.test" = "deny"', size))
    return box.run(box.binary, "run", "-P", "p", "--", "true", flags=WRITES)


@limit(16 * MIB, "16 MiB", margin=MIB, slow=True)
def nested_request_bytes(box, size):
    """A rule holds its path, and the key that named it."""
    return nested(box, f'"{{n}}{path_of(3900)}" = "read"', size // 8000)


@pytest.mark.parametrize("check", limit.rows)
def test_limit(new_box, check):
    check(new_box)


@pytest.mark.slow
def test_own_sockets_are_remembered_up_to_their_limit(box):
    """One run for both sides of the limit, since it takes long to get there."""
    probe = without_namespaces(box)
    probe.do(f"create_connection({listen_often(probe, 1 << 20)})")
    assert probe.error(f"create_connection({listen_often(probe, 1)})") == "ECONNREFUSED"
