"""mode = "limited": only reading requests pass, and HTTPS is decrypted to see that."""

import random
import socket
import ssl
import subprocess

import pytest

from support.mounts import remount
from support.wire import (OK, hello, is_quiet, read, read_all, read_head, read_to_reset, status)

pytestmark = pytest.mark.once
LIMITED = 'mode = "limited"'
GET = b"GET / HTTP/1.1\r\nHost: a.test\r\n\r\n"


def secure(wire, route="connect"):
    """A client that trusts only what the command is told to trust, and checks strictly."""
    trusted = wire.inside("open(os.environ['SSL_CERT_FILE']).read()")
    context = ssl.create_default_context(cadata=trusted)
    context.options &= ~ssl.OP_IGNORE_UNEXPECTED_EOF
    context.verify_flags |= ssl.VERIFY_X509_STRICT
    context.set_alpn_protocols(["h2", "http/1.1"])
    return wire.keep(context.wrap_socket(wire.tunnel(route), server_hostname="a.test"))


def accept_secure(wire, context):
    return wire.keep(context.wrap_socket(wire.accept(), server_side=True))


@pytest.mark.parametrize("route", ["connect", "socks", "redirect"])
def test_https_is_judged_request_by_request(wire, route):
    context, trusted = wire.certify("a.test")
    client = secure(wire.start(LIMITED, env={"SSL_CERT_FILE": trusted}), route)
    assert client.selected_alpn_protocol() == "http/1.1"
    client.sendall(GET * 2 + b"PUT / HTTP/1.1\r\nHost: a.test\r\nContent-Length: 2\r\n\r\nhi")
    server = accept_secure(wire, context)
    body = random.Random(3).randbytes(5_000_000)
    for response in (OK, b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body)):
        assert read_head(server) == GET
        wire.threads.submit(server.sendall, response)
        assert read(client, len(response)) == response
    assert b"\r\nx-proxy-error: blocked-by-method-policy\r\n" in read_head(client)
    assert read_all(server) == b""
    assert "PUT" in wire.end()[0]["rule"]


def test_only_reading_passes(wire):
    wire.start(LIMITED)
    git = "Content-Type: application/x-git-upload-pack-request\r\n"
    for method, path, fields, passes in [
        ("GET", "/", "", True), ("HEAD", "/", "", True), ("OPTIONS", "/", "", True),
        ("POST", "/r.git/git-upload-pack", git, True),
        ("POST", "/r.git/git-receive-pack", git, False),
        ("POST", "/api?/git-upload-pack", git, False), ("POST", "/git-upload-pack", "", False),
        ("DELETE", "/", "", False), ("PATCH", "/", "", False),
        ("GET", "/", "Connection: Upgrade\r\nUpgrade: websocket\r\n", False),
    ]:
        rest = f"{path} HTTP/1.1\r\nHost: a.test\r\n{fields}\r\n"
        for client, origin in ((wire.http(), "http://a.test:{port}"), (wire.tunnel(), "")):
            client.sendall(wire.format(f"{method} {origin}{rest}"))
            if passes:
                assert read_head(wire.accept()) == f"{method} {rest}".encode()
            else:
                assert status(client) == 403 and is_quiet(wire.server), (method, path)


def test_other_protocols_and_names_never_reach_a_server(wire):
    client = wire.start(LIMITED).tunnel()
    client.sendall(b"SSH-2.0-x\r\n")
    assert read_to_reset(client) == b""
    client = wire.tunnel()
    client.sendall(hello("b.test"))
    assert read_all(client)[0] == 21
    client = secure(wire)
    client.sendall(GET.replace(b"a.test", b"b.test"))
    assert status(client) == 403 and is_quiet(wire.server)
    assert "only HTTP" in wire.end()[0]["rule"]


def test_datagrams_do_not_pass(wire):
    server = wire.listen(port=wire.port, kind=socket.SOCK_DGRAM)
    _, reply = wire.start(LIMITED + "\nenable_socks5_udp = true").socks(3, b"\1" + bytes(6))
    wire.inside("socket.socket(type=socket.SOCK_DGRAM)").sendto(
        b"\0\0\0" + wire.socks_name("a.test") + b"hi",
        (socket.inet_ntoa(reply[4:8]), int.from_bytes(reply[8:], "big")))
    assert is_quiet(server, 0.5)
    assert "only HTTP" in wire.end()[0]["rule"]


@pytest.mark.parametrize("name, trust, problem", [
    ("a.test", False, b"self-signed"), ("b.test", True, b"hostname mismatch")])
def test_the_servers_certificate_is_verified(wire, name, trust, problem):
    context, trusted = wire.certify(name)
    client = secure(wire.start(LIMITED, env={"SSL_CERT_FILE": trusted if trust else None}))
    client.sendall(GET)
    with pytest.raises(OSError):
        accept_secure(wire, context)
    assert status(client) == 502 and problem in read_all(client)


def test_a_session_is_resumed_only_with_the_same_host(wire):
    context, trusted = wire.certify("a.test")
    wire.start(LIMITED, env={"SSL_CERT_FILE": trusted})
    for resumed in (False, True, True):
        client = wire.http("GET https://a.test:{port}/ HTTP/1.0\r\n\r\n")
        server = accept_secure(wire, context)
        server.sendall(OK)
        assert (read_all(client), server.session_reused) == (OK, resumed)
    client = wire.http("GET https://b.test:{port}/ HTTP/1.0\r\n\r\n")
    with pytest.raises(OSError):
        accept_secure(wire, context)
    assert status(client) == 502


def test_a_hashed_folder_is_trusted(wire):
    context, trusted = wire.certify("a.test")
    subprocess.run(["openssl", "rehash", trusted.parent], check=True, capture_output=True)
    secure(wire.start(LIMITED, env={"SSL_CERT_DIR": trusted.parent})).sendall(GET)
    assert read_head(accept_secure(wire, context)) == GET


@pytest.mark.parametrize("place, trusts", [("ca-certificates", True), ("other", False)])
def test_the_systems_certificates_may_lie_where_suse_keeps_them(wire, place, trusts):
    """Elsewhere in /var/lib the proxy can read nothing."""
    context, trusted = wire.certify("a.test")
    remount(wire.box, f"""mount -t tmpfs tmpfs /var/lib; mount -t tmpfs tmpfs /etc/ssl
        install -D -m 644 {trusted} /var/lib/{place}/pem/a.pem
        ln -s /var/lib/{place}/pem /etc/ssl/certs; openssl rehash /etc/ssl/certs""")
    client = secure(wire.start(LIMITED))
    client.sendall(GET)
    if trusts:
        assert read_head(accept_secure(wire, context)) == GET
    else:
        with pytest.raises(OSError):
            accept_secure(wire, context)
        assert status(client) == 502


@pytest.mark.parametrize("signed", [True, False])
def test_a_body_that_was_cut_off_does_not_look_whole(wire, signed):
    context, trusted = wire.certify("a.test")
    client = secure(wire.start(LIMITED, env={"SSL_CERT_FILE": trusted}))
    client.suppress_ragged_eofs = False
    client.sendall(GET)
    server = accept_secure(wire, context)
    read_head(server)
    server.sendall(b"HTTP/1.1 200 OK\r\n\r\nhi")
    wire.threads.submit(server.unwrap if signed else server.close)
    assert status(client) == 200 and read(client, 2) == b"hi"
    if signed:
        assert client.recv(1) == b""
    else:
        with pytest.raises(ssl.SSLError):
            client.recv(1)
