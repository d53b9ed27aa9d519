"""UDP with the network on, in a network namespace that has no way out."""

import pytest

from support.approver import run_with
from support.box import LINK_LOCAL, PYTHON, REMOTE
from support.hosts import LANDLOCK_ABI
from support.internet import denials, need_broker
from support.probe import inside, outside

pytestmark = pytest.mark.boundary

PORT = 8000
ON = ["--grant", "network"]
SEND = f"from socket import *; socket(type=SOCK_DGRAM).sendto(b'x', ('{LINK_LOCAL}', {PORT}))"
SETUP = f"""from socket import *; import ctypes, struct
udp = socket(type=SOCK_DGRAM)
def send_many(*hosts):
    kept = []
    def pointer(data):
        kept.append(ctypes.create_string_buffer(data))
        return ctypes.addressof(kept[-1])
    packets = ctypes.create_string_buffer(b"".join(struct.pack("PIPNPNi0PI0P",
        pointer(struct.pack("H", AF_INET) + struct.pack("!H4s8x", {PORT}, inet_aton(host))), 16,
        pointer(struct.pack("PN", pointer(host.encode()), len(host))), 1, 0, 0, 0, 0)
        for host in hosts))
    sent = libc("sendmmsg", udp.fileno(), packets, len(hosts), 0)
    return [packets[64 * i + 56][0] for i in range(sent)]"""


@pytest.fixture
def heard(box):
    """Gives what the server has got since it was last asked."""
    need_broker(box)
    box.isolate(net=True)
    server = outside(box)
    server.do(f"from socket import *; udp = socket(type=SOCK_DGRAM); udp.bind(('', {PORT}))")

    def take():
        server.do("udp.sendto(b'end', udp.getsockname())")
        return server.do("list(iter(lambda: udp.recv(99), b'end'))")
    take.server = server
    return take


def test_ordinary_udp_works_as_outside(box, heard):
    probe = inside(box, *ON)
    probe.do(SETUP)
    assert probe.do(f"udp.sendto(b'question', ('{REMOTE}', {PORT}))") == 8
    heard.server.do("udp.sendto(b'answer', udp.recvfrom(99)[1])")
    assert probe.do("udp.recv(99)") == b"answer"
    # QUIC stacks have the kernel cut one buffer into datagrams, with UDP_SEGMENT.
    probe.do(f"udp.sendmsg([b'aab', b'b'], [(SOL_UDP, 103, struct.pack('H', 2))], 0, "
             f"('{REMOTE}', {PORT}))")
    assert heard() == [b"aa", b"bb"]
    assert probe.do(f"send_many('{REMOTE}', '127.0.0.1')") == [len(REMOTE), 9]
    probe.do(f"udp.connect(('{REMOTE}', {PORT})); udp.send(b'c'); udp.sendmsg([b'd'])")
    assert heard() == [REMOTE.encode(), b"127.0.0.1", b"c", b"d"]
    probe.do("a, b = socketpair(); send_fds(a, [b'e'], [udp.fileno()])")
    assert probe.do("len(recv_fds(b, 9, 1)[1])") == 1


def test_no_way_of_sending_reaches_link_local(box, heard):
    probe = inside(box, *ON)
    probe.do(SETUP + f"\naddress = ('{LINK_LOCAL}', {PORT})")
    probe.refused("udp.sendto(b'x', address)", "udp.sendmsg([b'x'], [], 0, address)",
                  f"send_many('{LINK_LOCAL}')",
                  f"socket(AF_INET6, SOCK_DGRAM).sendto(b'x', ('::ffff:{LINK_LOCAL}', {PORT}))",
                  f"udp.connect(('{REMOTE}', {PORT})); udp.sendto(b'x', address)",
                  errors=("ENETUNREACH",))
    assert probe.do(f"send_many('{REMOTE}', '{LINK_LOCAL}', '{REMOTE}')") == [len(REMOTE)]
    probe.refused("socket(type=SOCK_SEQPACKET)", "socket(proto=IPPROTO_SCTP)",
                  "socket(type=SOCK_DGRAM, proto=IPPROTO_UDPLITE)", errors=("EPROTONOSUPPORT",))
    walled = box.host.landlock and LANDLOCK_ABI >= 10
    if walled:  # The broker never sees this one.
        probe.refused("udp.sendmsg([b'x'], [], MSG_EOR, address)")
    assert heard() == [REMOTE.encode()]
    assert walled != ("link-local" in " ".join(box.json("status", "--json", *ON)["shortfalls"]))


def test_a_grant_or_a_yes_opens_link_local(box, heard):
    grant = f"host:{LINK_LOCAL}:{PORT}"
    assert denials(box, PYTHON, "-ISc", SEND, flags=ON)[1] == {f"{LINK_LOCAL}:{PORT}": grant}
    assert heard() == []
    for flags in (["--grant", grant], ["-c", 'ultari.link_local="allow"']):
        assert box.python(SEND, flags=ON + flags).returncode == 0
    [question] = run_with(box, "once", PYTHON, "-ISc", SEND, flags=ON).questions
    assert question["grants"] == [grant] and heard() == [b"x"] * 3
