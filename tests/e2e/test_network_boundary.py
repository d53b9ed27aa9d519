"""IP connections, tried in a network namespace that has no way out."""

import pytest

from support.box import LINK_LOCAL, REMOTE
from support.policy import refusal
from support.probe import inside, outside

pytestmark = pytest.mark.boundary

PORT = 8000
NETWORK_ON = ["-s", "workspace-write", "-c", "sandbox_workspace_write.network_access=true"]
DOMAIN_LIST = """default_permissions = "test"
[permissions.test]
extends = ":workspace"
network = { enabled = true, domains = { "example.com" = "allow" } }
"""
# By connect(), by a datagram with an address, and by TCP Fast Open, which needs no connect().
WAYS = ["socket().connect(address)", "socket(type=SOCK_DGRAM).sendto(b'x', address)",
        "socket(type=SOCK_DGRAM).sendmsg([b'x'], [], 0, address)",
        "socket().sendto(b'x', MSG_FASTOPEN, address)"]


@pytest.fixture
def servers(box):
    box.isolate(net=True)
    probe = outside(box)
    probe.do(f"""from socket import *; from select import select
tcp = create_server(("", {PORT}))
udp = socket(type=SOCK_DGRAM); udp.bind(("", {PORT}))""")
    return probe


def arrives(servers, probe, address, way):
    problem = probe.error(f"from socket import *; address = ('{address}', {PORT}); {way}")
    wait = 0 if problem else 0.05
    return servers.do(f"""[tcp.accept() if ready is tcp else udp.recv(9)
                           for ready in select([tcp, udp], [], [], {wait})[0]] != []""")


@pytest.mark.parametrize("config", ["", 'sandbox_mode = "workspace-write"', DOMAIN_LIST],
                         ids=["read-only", "workspace-write", "domain-list"])
def test_nothing_leaves(box, servers, config):
    box.config(config)
    probe = inside(box)
    assert not [(address, way) for address in ("127.0.0.1", REMOTE, LINK_LOCAL) for way in WAYS
                if arrives(servers, probe, address, way)]


@pytest.mark.parametrize("flags", [NETWORK_ON, ["--grant", "network"]], ids=["setting", "grant"])
def test_network_on_reaches_all_but_link_local(box, servers, flags):
    if "listener" in box.host.traits:
        assert "link_local" in refusal(box, *flags)
        return
    probe = inside(box, *flags)
    for way in WAYS[:3]:
        assert arrives(servers, probe, "127.0.0.1", way), way
        assert arrives(servers, probe, REMOTE, way), way
        assert arrives(servers, outside(box), LINK_LOCAL, way), way
    for way in (*WAYS, "socket(type=SOCK_DGRAM).connect(address)"):
        assert probe.error(f"address = ('{LINK_LOCAL}', {PORT}); {way}"), way
    assert not arrives(servers, probe, f"::ffff:{LINK_LOCAL}", "socket(AF_INET6).connect(address)")


def test_own_loopback_works_and_is_not_the_hosts(box, servers):
    """Without a namespace the ports are shared, so one that the host uses is taken."""
    port = PORT if box.host.namespaces else PORT + 1
    probe = inside(box)
    probe.do(f"""from socket import *
server = create_server(("127.0.0.1", {port}))
client = create_connection(("localhost", {port})); client.send(b"stream")
udp = socket(type=SOCK_DGRAM); udp.bind(("127.0.0.1", {port}))""")
    assert probe.do("server.accept()[0].recv(9)") == b"stream"
    problem = probe.error("socket(type=SOCK_DGRAM).sendto(b'datagram', udp.getsockname())")
    assert problem == (None if box.host.loopback_udp else "EPIPE")
    assert problem or probe.do("udp.recv(9)") == b"datagram"
    assert probe.error(f"create_server(('127.0.0.1', {PORT}))") == "EADDRINUSE"
    assert not servers.do("select([tcp, udp], [], [], 0)[0] != []")


def test_own_server_is_reachable_from_the_host_only_without_a_namespace(box, servers):
    probe = inside(box)
    probe.do("from socket import *; server = create_server(('127.0.0.1', 9000))")
    problem = servers.error("socket().connect(('127.0.0.1', 9000))")
    assert problem == ("ECONNREFUSED" if box.host.namespaces else None)
    probe.do("socket().connect(('127.0.0.1', 9000))")


@pytest.mark.parametrize("family, own, source, unspecified", [
    ("AF_INET", "127.0.0.1", "127.0.0.11", "0.0.0.0"),
    ("AF_INET6", "::1", "::ffff:127.0.0.11", "::"),
    ("AF_INET6", "::ffff:127.0.0.1", "::ffff:127.0.0.11", "::ffff:0.0.0.0")])
def test_unspecified_address_leads_to_no_server_of_the_hosts(box, servers, family, own, source,
                                                             unspecified):
    probe = inside(box)
    probe.do(f"from socket import *; own = socket({family}); own.bind(('{own}', 9000))")
    probe.do(f"own.listen(); socket({family}).connect(('{unspecified}', 9000))")
    servers.do("hosts = [create_server((address, 9000)) for address in "
               f"['127.0.0.11'] + ['127.0.0.1'] * ('{own}' == '::1')]")
    probe.do(f"client = socket({family}); client.bind(('{source}', 0))")
    probe.error(f"client.connect(('{unspecified}', 9000))")
    assert not servers.do("select(hosts, [], [], 0)[0] != []")


def test_disconnected_udp_socket_stays_on_the_loopback(box, servers):
    if box.host.namespaces:
        pytest.skip("a namespace has no other device")
    probe = inside(box)
    probe.do("""from socket import *; udp = socket(type=SOCK_DGRAM); udp.bind(("", 9000))
for _ in range(2): libc("connect", udp.fileno(), bytes(16), 16)""")
    assert probe.do("udp.getsockopt(SOL_SOCKET, SO_BINDTODEVICE, 16)") == b"lo\0"
    if box.host.loopback_udp:
        probe.do("socket(type=SOCK_DGRAM).sendto(b'own', ('127.0.0.1', 9000))")
        assert probe.do("udp.recv(9)") == b"own"


def test_connect_reports_what_the_kernel_would(box, servers):
    probe = inside(box)
    probe.do("from socket import *; server = create_server(('127.0.0.1', 9000))")
    assert probe.error("socket().connect(('127.0.0.1', 9001))") == "ECONNREFUSED"
    probe.do("client = socket(); client.setblocking(False)")
    assert probe.error("client.connect(('127.0.0.1', 9000))") in (None, "EINPROGRESS")
    assert probe.do("server.accept()[1] == client.getsockname()")


def test_blocked_connection_is_explained(box, servers):
    result = box.run("bash", "-c", f"echo >/dev/tcp/{REMOTE}/{PORT}")
    assert result.returncode == 1
    assert (f"--grant host:{REMOTE}:{PORT}" in result.stderr) == box.host.broker
