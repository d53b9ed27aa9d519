"""The limits of the proxy and of name lookups. Those on time are tried on a clock that we hold."""

import contextlib
import math
import os
import re
import resource
import select
import signal
import socket
import struct
import time
from pathlib import Path

import pytest

from support import hosts
from support.approver import WAIT, give, waiting
from support.box import PATIENCE, REMOTE, wait_until
from support.limits import KIB, Table
from support.wire import (HOSTS, Wire, hello, is_quiet, read, read_all, read_head, status)

pytestmark = pytest.mark.once
table = Table()
SECOND, MINUTE, HOUR = 1000, 60_000, 3_600_000


def limit(*args, **options):
    """Here a row is a function of a Wire."""
    def add(job):
        def wired(box, size):
            with contextlib.closing(Wire(box)) as wire:
                return job(wire, size)

        wired.__name__ = job.__name__
        return table(*args, **options)(wired)
    return add


def need_descriptors(count):
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    try:
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(most, count),) * 2)
    except ValueError:
        pytest.skip(f"the hard limit on descriptors is below {count}")


def settle(wire):
    """Returns once the proxy has dealt with what it had been sent, and with its timers."""
    for _ in range(2):
        with wire.http("\0\r\n\r\n") as client:
            assert status(client) == 400


def heard(peer):
    """None while the proxy has said nothing."""
    if is_quiet(peer):
        return None
    with contextlib.suppress(ConnectionResetError):
        return peer.recv(99).decode(errors="replace") or "closed"
    return "reset"


def passed_on(wire, client):
    wait_until(lambda: not (is_quiet(client) and is_quiet(wire.server)), "the proxy")
    return heard(client)


@limit(128 * KIB, "431")
def head_bytes(wire, size):
    head = f"GET http://a.test:{wire.port}/ HTTP/1.1\r\nHost: a.test:{wire.port}\r\nA: "
    return passed_on(wire, wire.start().http(head.ljust(size - 4, "a") + "\r\n\r\n"))


@limit(128 * KIB, "closed")
def hello_bytes(wire, size):
    """A long hello with padding, in as many records as make up the size."""
    message = hello("a.test")[5:]
    at = 4 + 2 + 32
    for width in (1, 2, 1):  # The session, the ciphers and the compression methods.
        at += width + int.from_bytes(message[at:at + width], "big")
    records = size // 8
    padding = size - 5 * records - len(message) - 4
    extensions = message[at + 2:] + struct.pack(">HH", 0x1a1a, padding) + bytes(padding)
    body = message[4:at] + struct.pack(">H", len(extensions)) + extensions
    message = b"\1" + len(body).to_bytes(3, "big") + body
    pieces = [message[len(message) * n // records:len(message) * (n + 1) // records]
              for n in range(records)]
    client, server = wire.start().tunnel(), wire.accept()
    client.sendall(b"".join(b"\x16\3\1" + struct.pack(">H", len(p)) + p for p in pieces))
    with contextlib.suppress(ConnectionResetError):
        if len(read(server, size)) == size:
            return None
    return "closed"


@limit(16384, "503", slow=True)
def connections(wire, size):
    need_descriptors(2 * 16384 + 128)
    wire.start()
    for _ in range(size - 1):
        wire.http()
    return passed_on(wire, wire.get())


@limit(16, "502")
def addresses(wire, size):
    """Only the last has a server."""
    (wire.box.outside / "hosts").write_text(
        HOSTS + "".join(f"127.0.1.{n + 1} remote.test\n" for n in range(size)))
    wire.server = wire.listen(f"127.0.1.{size}", wire.port)
    flags = [f"--grant=host:127.0.1.{n + 1}" for n in range(size)]
    return passed_on(wire, wire.start(flags=flags).get("remote.test:{port}"))


def name_in(query):
    return query[13:13 + query[12]]


@limit(32, "waits")
def lookups_at_once(wire, size):
    resolver = wire.listen(port=53, kind=socket.SOCK_DGRAM)
    wire.start(flags=[f"--grant=host:n{n}.test" for n in range(size)])
    for n in range(size):
        wire.get(f"n{n}.test")
    asked = {}

    def hear(count):
        while len({name_in(query) for query in asked}) < count:
            query, source = resolver.recvfrom(512)
            asked[query] = source

    hear(32)
    settle(wire)
    while not is_quiet(resolver, 0.2):
        asked.update([resolver.recvfrom(512)])
    if len({name_in(query) for query in asked}) == size:
        return None
    for query, source in list(asked.items()):
        resolver.sendto(query[:2] + b"\x81\x83" + query[4:], source)
    hear(size)
    return "waits"


def query_for(name):
    return b"id\1\0\0\1" + bytes(6) + bytes([len(name)]) + name.encode() + b"\4test\0\0\1\0\1"


@limit(4 * KIB, "closed")
def query_bytes(wire, size):
    client = wire.start().inside("resolver(socket.SOCK_STREAM)")
    client.sendall(struct.pack(">H", size) + query_for("a").ljust(size, b"\0"))
    with contextlib.suppress(ConnectionResetError):
        if read(client, 2):
            return None
    return "closed"


@limit(1024, "dropped")
def queries_waiting(wire, size):
    """For a supervisor that is stopped. Several clients ask, as one could not hold the answers."""
    clients = [wire.start().inside("resolver(socket.SOCK_DGRAM)")]
    clients += [wire.inside("resolver(socket.SOCK_DGRAM)") for _ in range(size // 64)]
    clients[0].send(query_for("a"))
    clients[0].recv(512)  # The proxy has started.
    wire.process.send_signal(signal.SIGSTOP)
    os.waitpid(wire.process.pid, os.WUNTRACED)
    for n in range(size):
        clients[n // 64].send(query_for("a"))
        if n % 64 == 63 or n == size - 1:
            wait_until(lambda: not re.search(" 07 0{8}:(?!0{8})", wire.inside(
                "open('/proc/net/udp').read()")), "the proxy to read them")
    wire.process.send_signal(signal.SIGCONT)
    for n in range(1024):
        clients[n // 64].recv(512)
    clients[-1].send(query_for("b"))
    return "dropped" if size > 1024 and name_in(clients[-1].recv(512)) == b"b" else None


@limit(65534, "no address", slow=True)
def names_looked_up(wire, size):
    client = wire.start(domains=["*"]).inside("resolver(socket.SOCK_DGRAM)")
    found = set()
    for first in range(0, size, 64):
        batch = range(first, min(first + 64, size))
        for n in batch:
            client.send(query_for(f"n{n}"))
        found.update(reply[-4:] for _ in batch if (reply := client.recv(512))[7])
    assert len(found) == 65534
    return None if len(found) == size else "no address"


@limit(256, "lost")
def lookups_in_a_session(wire, size):
    wire.start(flags=["--session", "one"])
    first, *_, last = [wire.inside("resolver(socket.SOCK_DGRAM)") for _ in range(size)]
    for client in first, last:
        client.send(query_for("a"))
    last.recv(512)
    with contextlib.suppress(ConnectionRefusedError):
        if not is_quiet(first, PATIENCE if size == 256 else 0.5) and first.recv(512):
            return None
    return "lost"


@limit(1024, "Too many open files")
def lookups_without_namespaces(wire, size):
    need_descriptors(2 * size)
    wire.box.host = hosts.HOSTS["no_namespaces"]
    wire.start()
    *_, last = [wire.inside("resolver(socket.SOCK_DGRAM)") for _ in range(size)]
    if isinstance(last, str):
        return last
    last.send(query_for("a"))
    assert name_in(last.recv(512)) == b"a"


def datagram_relay(wire, **options):
    """A function that sends to a host and port, from one client, and waits until it was read."""
    _, reply = wire.start("enable_socks5_udp = true", **options).socks(3, b"\1" + bytes(6))
    relay = (socket.inet_ntoa(reply[4:8]), int.from_bytes(reply[8:], "big"))
    client = wire.inside("socket.socket(type=socket.SOCK_DGRAM)")

    def send(data, host="a.test", port=None):
        client.sendto(b"\0\0\0" + wire.socks_name(host, port) + data, relay)

    return send


@limit(256, "dropped")
def datagram_routes(wire, size):
    send = datagram_relay(wire)
    for port in range(2000, 2000 + size):
        with wire.listen(port=port, kind=socket.SOCK_DGRAM) as server:
            send(b"a", port=port)
            if port == 2256 and is_quiet(server, 0.5):
                return "dropped"
            server.recv(1)


@limit(128 * KIB, "dropped", margin=32 * KIB)
def datagrams_held(wire, size):
    server = wire.listen(port=wire.port, kind=socket.SOCK_DGRAM)
    server.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4 * size)
    send = datagram_relay(wire, flags=WAIT)
    for _ in range(size // (16 * KIB)):
        send(bytes(16 * KIB), "unlisted.test")
        settle(wire)
    wait_until(lambda: waiting(wire.box), "the question")
    give(wire.box, waiting(wire.box)[0], "command")
    got = len(server.recv(size))
    send(b"!", "unlisted.test")
    while (data := server.recv(size)) != b"!":
        got += len(data)
    return None if got == size else "dropped"


@limit(2048, "403", slow=True)
def questions_waiting(wire, size):
    need_descriptors(4 * size)
    wire.start(flags=WAIT)
    clients = [wire.get(f"n{n}.test") for n in range(size)]
    wait_until(lambda: waiting(wire.box), "the first question")
    settle(wire)
    if size > 2048:
        wait_until(lambda: not all(map(is_quiet, clients)), "a refusal")
    answers = list(filter(None, map(heard, clients)))
    assert len(answers) <= 1
    return "".join(answers) or None


def hold_clock(wire):
    """Returns a function that moves the proxy's clock on."""
    clock = wire.box.write("clock", struct.pack("q", 0))
    wire.box.preload("ultari-proxy", "held_clock", f"HELD_CLOCK={clock}")

    def wait(ms, settle=settle):
        settle(wire)
        with open(clock, "r+b", buffering=0) as file:
            [now] = struct.unpack("q", file.read())
            os.pwrite(file.fileno(), struct.pack("q", now + ms), 0)
        settle(wire)

    return wait


def time_limit(ms, refusal):
    """Here a row sets a client up, and returns it for the clock to move on."""
    def add(job):
        def timed(wire, size):
            wait = hold_clock(wire)
            client = job(wire)
            wait(size)
            return heard(client)

        timed.__name__ = job.__name__
        return limit(ms, refusal, margin=1)(timed)
    return add


@time_limit(30 * SECOND, "408")
def time_for_a_head(wire):
    return wire.start().http("GET http://a.te")


@time_limit(30 * SECOND, "reset")
def time_for_a_hello(wire):
    client = wire.start().tunnel()
    client.sendall(hello("a.test")[:20])
    return client


@time_limit(5 * MINUTE, "closed")
def time_before_a_request(wire):
    return wire.start().http()


@time_limit(HOUR, "504")
def silence_in_a_request(wire):
    client = wire.start().get()
    read_head(wire.accept())
    return client


@time_limit(HOUR, "reset")
def silence_in_a_half_closed_tunnel(wire):
    client = wire.start().tunnel()
    client.sendall(b"\0")
    client.shutdown(socket.SHUT_WR)
    assert read_all(wire.accept()) == b"\0"
    sockets = Path(f"/proc/{wire.box.holder}/net/tcp")
    wait_until(lambda: " 04 " not in sockets.read_text(), "the end to be acknowledged")
    return client


@time_limit(10 * SECOND, "reset")
def silence_in_limited_mode(wire):
    return wire.start('mode = "limited"').tunnel()


def connect_in_vain(wire, server, host):
    server.listen(0)
    wire.outside().connect(server.getsockname())  # Which fills the server's queue.
    client = wire.get(host)
    wait_until(lambda: is_connecting(wire, server), "the proxy's attempt")
    return client


def is_connecting(wire, server):
    address, port = server.getsockname()
    peer = f"{struct.unpack('I', socket.inet_aton(address))[0]:08X}:{port:04X}"
    return f"{peer} 02 " in Path(f"/proc/{wire.box.holder}/net/tcp").read_text()


@time_limit(30 * SECOND, "504")
def time_to_connect(wire):
    return connect_in_vain(wire.start(), wire.server, "a.test:{port}")


@limit(SECOND, "given up", margin=1)
def time_for_one_of_several_addresses(wire, size):
    wait = hold_clock(wire)
    (wire.box.outside / "hosts").write_text(
        HOSTS + "127.0.1.1 remote.test\n127.0.1.2 remote.test\n")
    silent, second = (wire.listen(f"127.0.1.{n}", wire.port) for n in (1, 2))
    wire.start(flags=["--grant=host:127.0.1.1", "--grant=host:127.0.1.2"])
    connect_in_vain(wire, silent, "remote.test:{port}")
    wait(size)
    if is_connecting(wire, silent):
        return None
    read_head(wire.accept(second))
    return "given up"


def clog(wire):
    """Returns a server that has read nothing, and the number of bytes on their way to it."""
    wire.server.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 16 * KIB)
    client, server, sent = wire.start().tunnel(), wire.accept(), 0
    while select.select([], [client], [], 0.5)[1]:
        sent += client.send(bytes(64 * KIB))
    return server, sent


def arrives(server, size):
    with contextlib.suppress(ConnectionResetError):
        return len(read(server, size)) == size
    return False


@limit(2 * SECOND, "dropped", margin=1, slow=True)
def time_without_progress_after_the_end(wire, size):
    wait = hold_clock(wire)
    server, sent = clog(wire)
    proxy = wire.proxy()

    def rounds():
        try:
            facts = (proxy / "status").read_text()
        except (FileNotFoundError, ProcessLookupError):
            return math.inf
        return math.inf if "zombie" in facts else int(facts.split("voluntary_ctxt_switches:")[1]
                                                      .split()[0])

    def go_round(_):
        """Only a proxy that is finishing wakes by itself."""
        enough = rounds() + 20
        wait_until(lambda: rounds() >= enough, "the proxy to look at its clock")

    wire.let_exit()
    wait(size, go_round)
    return None if arrives(server, sent) else "dropped"


@limit(5 * MINUTE, "closed", margin=1)
def time_of_an_unused_route(wire, size):
    wait = hold_clock(wire)
    server = wire.listen(port=wire.port, kind=socket.SOCK_DGRAM)
    datagram_relay(wire)(b"a")
    _, (_, port) = server.recvfrom(1)
    wait(size)
    sockets = Path(f"/proc/{wire.box.holder}/net/udp").read_text()
    return None if f":{port:04X} " in sockets else "closed"


@limit(5 * SECOND, "forgotten", margin=1)
def time_that_a_lookup_is_kept(wire, size):
    wait = hold_clock(wire)
    wire.start().tunnel()
    wire.accept()
    (wire.box.outside / "hosts").write_text(HOSTS.replace(f"{REMOTE} a.test", "127.0.0.9 a.test"))
    wait(size)
    return passed_on(wire, wire.get()) and "forgotten"


@pytest.mark.parametrize("check", table.rows)
def test_limit(new_box, check):
    check(new_box)


def test_an_open_tunnel_may_idle_for_ever(wire):
    wait = hold_clock(wire)
    client, server = wire.start().tunnel(), wire.accept()
    client.sendall(b"\0")
    assert read(server, 1) == b"\0"
    wait(1000 * HOUR)
    server.sendall(b"late")
    assert read(client, 4) == b"late"


@pytest.mark.slow
def test_the_run_ends_although_the_proxy_would_wait_for_ever(wire):
    hold_clock(wire)
    server, sent = clog(wire)
    wire.end()
    assert not arrives(server, sent)


def test_a_new_authority_is_made_for_each_thirty_days(wire):
    def period():
        return int(time.time()) // (30 * 24 * 3600)

    def certificate():
        path = Path(wire.start('mode = "limited"').inside("os.environ['SSL_CERT_FILE']"))
        wire.end()
        return path, path.read_text()

    earliest = period()
    path, text = certificate()
    assert earliest <= int(path.stem) <= period()
    assert certificate() == (path, text) or period() > earliest
    for file in list(path.parent.glob(f"{path.stem}.*")):
        file.rename(file.with_stem(str(earliest - 1)))
    assert certificate()[1] != text
