"""The commands of a session share one loopback, and nothing else."""

import os
import socket
from pathlib import Path

import pytest

from support import internet as support
from support.approver import WAIT, attend, waiting
from support.box import PIPE, PYTHON, children, wait_until
from support.internet import PAGE, program
from support.probe import inside
from support.rpc import serve

pytestmark = pytest.mark.boundary
internet = support.internet

OURS, OTHER = ["--session", "ours"], ["--session", "other"]
ALLOWED = ["--grant", "host:allowed.test"]
CURL = ["curl", "-fsS"]

HELPERS = """
import select, socket
from socket import AF_UNIX, SOCK_DGRAM
kept = []

def serve(port=0):
    kept.append(socket.create_server(("127.0.0.1", port)))
    return kept[-1].getsockname()[1]

def reach(port):
    socket.create_connection(("127.0.0.1", port)).close()

def fetch(*words):
    import subprocess
    return subprocess.run(["curl", "-fsS", *words], capture_output=True, text=True).stdout

def ask(name, server, port=0):
    '''Sends a query as musl does, from a socket that is not connected, after one that is empty.'''
    asker = socket.socket(type=SOCK_DGRAM)
    asker.bind(("", port))
    labels = b"".join(bytes([len(label)]) + label for label in name.encode().split(b"."))
    asker.sendto(b"", (server, 53))
    asker.sendto(b"id\\1\\0\\0\\1" + bytes(6) + labels + b"\\0\\0\\1\\0\\1", (server, 53))
    return asker
"""


@pytest.fixture(autouse=True)
def workspace(box):
    program("curl")
    # With no broker, a command ends when some other program removes a protected name in /tmp.
    box.config('sandbox_mode = "workspace-write"\n'
               "sandbox_workspace_write.exclude_slash_tmp = true\n")


def command(box, *flags):
    made = inside(box, *flags)
    made.do(HELPERS)
    return made


def keeper(probe):
    return children(probe.process.pid)[0]


def namespace(pid, kind):
    return os.readlink(f"/proc/{pid}/ns/{kind}")


def need_namespaces(box):
    if not box.host.namespaces:
        pytest.skip("this host has no namespaces")


@pytest.mark.parametrize("address, url", [("127.0.0.1", "localhost"), ("::1", "[::1]")])
def test_a_server_is_reached_by_its_session_alone(box, address, url):
    box.isolate(net=True)
    box.write("ws/page", PAGE)
    server = box.start(PYTHON, "-ISum", "http.server", "--bind", address, "8000", flags=OURS)
    assert "Serving" in server.stdout.readline()
    fetch = [*CURL, f"http://{url}:8000/page"]
    assert box.run(*fetch, flags=OURS).stdout == PAGE
    assert box.run(*fetch, flags=[*OURS, "-s", "read-only"]).stdout == PAGE
    assert box.run(*fetch, flags=OTHER).returncode == 7
    assert box.run(*fetch).returncode == 7
    assert box.call(*fetch).returncode == (7 if box.host.namespaces else 0)


def test_a_thread_of_serve_is_such_a_session(box):
    box.isolate(net=True)
    box.write("ws/page", PAGE)
    app = serve(box)
    thread, other = app.thread(), app.thread()
    log = box.write("ws/log", "")
    app.begin(thread, f"{PYTHON} -ISum http.server -b 127.0.0.1 8000 >log")
    wait_until(lambda: "Serving" in log.read_text(), "the server")
    fetch = "curl -fsS http://localhost:8000/page"
    assert app.run(thread, fetch)["aggregatedOutput"] == PAGE
    number = app.begin(other, fetch)
    if not box.host.namespaces:  # There it is taken for a server of the host's.
        app.answer(app.question(), "decline")
    assert app.result(number)["item"]["exitCode"] == 7


def test_the_host_s_server_stays_closed_to_a_session(box):
    with socket.create_server(("127.0.0.1", 0)) as hosts:
        first, second = command(box, *OURS), command(box, *OURS)
        second.do(f"reach({first.do('serve()')})")
        assert second.error(f"reach({hosts.getsockname()[1]})") == "ECONNREFUSED"


def test_datagrams_go_both_ways(box):
    if not box.host.loopback_udp:
        pytest.skip("this host lacks Landlock ABI 10, for UDP")
    server, client, stranger = (command(box, *flags) for flags in (OURS, OURS, OTHER))
    for one in server, client, stranger:
        one.do("udp = socket.socket(type=SOCK_DGRAM)")
    server.do("udp.bind(('127.0.0.1', 0))")
    address = server.do("udp.getsockname()")
    stranger.do(f"udp.sendto(b'stranger', {address})")
    client.do(f"udp.sendto(b'ping', {address})")
    text, sender = server.do("udp.recvfrom(99)")
    server.do(f"udp.sendto(b'pong', {sender})")
    assert (text, client.do("udp.recv(99)")) == (b"ping", b"pong")


def test_commands_that_start_at_once_end_up_together(box):
    script = f"{HELPERS}\nprint(serve(), flush=True)\ninput()"
    # Each waits in a shell, so that closing one pipe lets them all go.
    gate, opener = os.pipe()
    words = box.command("run", *OURS, "--", PYTHON, "-ISc", script)
    started = [box.spawn("bash", "-c", f'read <&{gate}; exec "$@"', "bash", *words,
                         stdin=PIPE, pass_fds=[gate]) for _ in range(12)]
    os.close(gate)
    os.close(opener)
    ports = {int(process.stdout.readline()) for process in started}
    last = command(box, *OURS)
    assert len(ports) == len(started)
    for port in ports:
        last.do(f"reach({port})")


@pytest.mark.parametrize("killed", [False, True], ids=["ended", "killed"])
def test_the_loopback_outlasts_whoever_made_it(box, killed):
    older = command(box, *OURS)
    port = older.do("serve()")
    first = [namespace(keeper(older), kind) for kind in ("user", "net")]
    for _ in range(3):
        newer = command(box, *OURS)
        newer.do(f"reach({port})")
        gone, port = port, newer.do("serve()")
        if killed:
            older.process.kill()
        older.finish()
        wait_until(lambda: newer.error(f"reach({gone})") == "ECONNREFUSED", "its server to go")
        older = newer
    assert [namespace(keeper(older), kind) for kind in ("user", "net")] == first


def test_a_dead_command_s_number_leads_nowhere(box):
    need_namespaces(box)
    if os.geteuid() != 0:
        pytest.skip("choosing a process's number takes root")
    box.isolate(pid=True)

    def numbered(flags, last):
        box.write("outside/next", str(last))
        setter = ["nsenter", f"--target={box.holder}", "--pid", "--mount", "cp",
                  box.outside / "next", "/proc/sys/kernel/ns_last_pid"]
        assert os.spawnvp(os.P_WAIT, setter[0], setter) == 0
        made = command(box, *flags)
        [supervisor] = children(made.process.pid)
        status = Path(f"/proc/{children(supervisor)[0]}/status").read_text()
        return made, supervisor, int(status.partition("NSpid:")[2].split()[1])

    def end(made, supervisor):
        os.kill(supervisor, 9)
        made.finish()
        wait_until(lambda: not children(box.holder), "its keeper to go")

    last = 5000
    dead, supervisor, number = numbered(OURS, last)
    end(dead, supervisor)
    # An early keeper that is not needed may or may not have used up a number for its child.
    for _ in range(20):
        heir, supervisor, same = numbered(OTHER, last)
        if same == number:
            break
        end(heir, supervisor)
        last += number - same
    assert same == number
    port = heir.do("serve()")
    assert command(box, *OURS).error(f"reach({port})") == "ECONNREFUSED"
    command(box, *OTHER).do(f"reach({port})")


def test_an_ended_session_s_name_starts_a_new_loopback(box):
    port = command(box, *OURS).do("serve()")
    command(box, *OURS).do(f"reach({port})")
    assert box.ultari("sessions", "end", "ours").returncode == 0
    assert command(box, *OURS).error(f"reach({port})") == "ECONNREFUSED"


def test_each_command_keeps_its_own_files_and_processes(box):
    wide = command(box, *OURS, "--add-dir", box.outside)
    narrow = command(box, *OURS, "-s", "read-only")
    narrow.do(f"reach({wide.do('serve()')})")
    wide.do("write('{root}/outside/file'), write('file')")
    narrow.refused("write('{root}/outside/file')", "write('file')")
    wide.do("write('/dev/shm/note')")
    assert narrow.error("read('/dev/shm/note')")

    [pid] = children(keeper(wide))
    narrow.do("os.kill(os.getpid(), 0)")
    narrow.refused(f"os.kill({pid}, 0)", f"libc('ptrace', 0x4206, {pid}, 0, 0)",
                   "libc('setns', 0, 0)", errors=("ESRCH", "EPERM"))
    if box.host.namespaces:
        for kind in "pid", "mnt", "ipc":
            assert namespace(keeper(wide), kind) != namespace(keeper(narrow), kind)


def test_an_abstract_socket_is_its_command_s_alone(box):
    if not box.host.unix_streams:
        pytest.skip("this host has no Unix sockets")
    owner, other = command(box, *OURS), command(box, *OURS)
    name = ascii(f"\0{box.root.name}")
    owner.do(f"server = socket.socket(AF_UNIX); server.bind({name}); server.listen()")
    owner.do(f"socket.socket(AF_UNIX).connect({name})")
    other.refused(f"socket.socket(AF_UNIX).connect({name})")


@pytest.mark.parametrize("way", ["", "'--noproxy', '*',"], ids=["proxy", "resolver"])
def test_each_command_keeps_its_own_list(box, internet, way):
    box.need_broker()
    closed = command(box, *OURS)
    one, two = command(box, *OURS, *ALLOWED), command(box, *OURS, "--grant", "host:other.test")
    for who, allowed in (one, "allowed"), (two, "other"), (closed, None), (one, "allowed"):
        pages = {name: who.do(f"fetch({way} 'http://{name}.test/page')")
                 for name in ("allowed", "other")}
        assert pages == {name: PAGE * (name == allowed) for name in pages}
    assert closed.do("fetch('-x', '127.0.0.1:61080', 'http://allowed.test/page')") == ""
    assert len(internet.requests()) == 3

    box.write("ws/page", PAGE)
    server = box.start(PYTHON, "-ISum", "http.server", "-b", "127.0.0.1", "8000", flags=OURS)
    assert "Serving" in server.stdout.readline()
    assert one.do(f"fetch({way} 'http://localhost:8000/page')") == PAGE


def listening(pid):
    rows = [row.split() for row in Path(f"/proc/{pid}/net/tcp").read_text().splitlines()[1:]]
    return {int(row[1][-4:], 16) for row in rows if row[3] == "0A"}


def test_another_command_s_proxy_serves_nobody_else(box, internet):
    box.need_broker()
    closed = command(box, *OURS)
    before = listening(keeper(closed))
    wide = command(box, *OURS, *ALLOWED)
    assert wide.do("fetch('http://allowed.test/page')") == PAGE
    ports = listening(keeper(closed)) - before
    assert len(ports) == 4

    closed.do("tried = [socket.socket() for _ in range(4)]; [s.setblocking(0) for s in tried]")
    closed.do(f"[s.connect_ex(('127.0.0.1', port)) for s, port in zip(tried, {ports})]")
    # What was sent over the loopback before this has been heard or dropped by its end.
    assert wide.do("fetch('http://allowed.test/page')") == PAGE
    assert [closed.error(f"tried[{i}].getpeername()") for i in range(4)] == ["ENOTCONN"] * 4
    if box.host.namespaces:
        closed.refused("socket.socket().setsockopt(socket.SOL_SOCKET, socket.SO_MARK, 1)")


def test_a_port_grant_is_its_command_s_alone(box):
    box.need_broker()
    with socket.create_server(("127.0.0.1", 0)) as hosts:
        port = hosts.getsockname()[1]
        granted, other = command(box, *OURS, "--grant", f"port:{port}"), command(box, *OURS)
        granted.do(f"reach({port})")
        hosts.accept()[0].close()
        other.do(f"reach({granted.do('serve()')})")
        assert other.error(f"reach({port})") == "ECONNREFUSED"


@pytest.mark.parametrize("name_server", [support.NAME_SERVER, "127.0.0.53"])
def test_each_command_has_its_own_resolver(box, name_server):
    box.need_broker()
    need_namespaces(box)
    with support.Internet(box, name_server):
        one, two = command(box, *OURS, *ALLOWED), command(box, *OURS, "--grant", "host:other.test")
        for who, code in (one, 0), (two, 3), (one, 0):
            who.do(f"asker = ask('allowed.test', '{name_server}')")
            answer, sender = who.do("asker.recvfrom(512)")
            assert (answer[3] & 15, sender) == (code, (name_server, 53))
        assert one.do("len({socket.gethostbyname('allowed.test') for _ in range(300)})") == 1

        one.do(f"asker = ask('allowed.test', '{name_server}'); asker.recv(512)")
        port = one.do("asker.getsockname()[1]")
        one.do("asker.close()")
        two.do(f"asker = ask('only-two.test', '{name_server}', {port})")
        one.do("socket.gethostbyname('allowed.test')")
        assert not two.do("bool(select.select([asker], [], [], 0)[0])")
        two.refused(f"socket.socket(type=SOCK_DGRAM).bind(('{name_server}', 53))")


def test_a_held_question_and_its_answer_are_one_command_s(box, internet):
    box.need_broker()
    other = command(box, *OURS)
    script = f"{HELPERS}\nprint(serve(), flush=True)\nprint(fetch('http://allowed.test/page'))"
    asker = box.start(PYTHON, "-ISc", script, flags=[*OURS, *WAIT])
    port = int(asker.stdout.readline())
    wait_until(lambda: waiting(box), "a question")
    other.do(f"reach({port})")
    result = attend(box, asker, "command")
    assert result.stdout == PAGE + "\n" and len(result.questions) == 1
    assert other.do("fetch('http://allowed.test/page')") == ""


@pytest.mark.parametrize("flags, settings", [
    (["--watch", "none"], ""), ([], "enable_socks5_udp = true"),
], ids=["no_broker", "socks5_udp"])
def test_a_proxy_that_cannot_be_guarded_is_not_shared(box, internet, flags, settings):
    need_namespaces(box)
    if flags and not box.host.landlock:
        pytest.skip("without Landlock there is always a broker")
    server = command(box, *OURS)
    port = server.do("serve()")
    command(box, *OURS).do(f"reach({port})")
    assert "session" not in str(box.json("status", "--json")["shortfalls"])

    internet.allow("allowed.test", settings=settings, extends=":read-only")
    apart = command(box, *OURS, *flags)
    assert apart.do("fetch('http://allowed.test/page')") == PAGE
    assert apart.error(f"reach({port})") == "ECONNREFUSED"
    assert server.error(f"reach({apart.do('serve()')})") == "ECONNREFUSED"
    assert "session" in str(box.json("status", "--json", *flags)["shortfalls"])
