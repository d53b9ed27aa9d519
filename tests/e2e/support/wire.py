"""Both ends of the proxy as plain sockets in the test's own hands.

A command waits in the sandbox and hands out the sockets that it connects. The servers' sockets
are made in the box's network namespace, where a.test and b.test are REMOTE.
"""

import contextlib
import ctypes
import json
import os
import select
import socket
import ssl
import struct
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .box import LINK_LOCAL, PATIENCE, PYTHON, REMOTE, children, finish
from .mounts import remount

CLONE_NEWNET = 0x40000000
OK = b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nhi"
HOSTS = f"""127.0.0.1 localhost
{REMOTE} a.test b.test unlisted.test denied.test company.example
{LINK_LOCAL} private.test
{LINK_LOCAL} several.test
127.0.0.9 several.test
{REMOTE} several.test
::1 six.test
"""
LISTED = ("a", "b", "private", "several", "six", "remote")

COMMAND = """
import json, os, socket
def proxy(variable):
    host, port = os.environ[variable].partition("//")[2].split(":")
    return socket.create_connection((host, int(port)))
def resolver(kind):
    server = [line.split()[1] for line in open("/etc/resolv.conf") if line.startswith("nameserver")]
    made = socket.socket(type=kind)
    made.connect((server[0], 53))
    return made
channel = socket.socket(fileno=0)
while expression := channel.recv(4096):
    try:
        value = eval(expression)
    except OSError as error:
        value = str(error)
    if isinstance(value, socket.socket):
        socket.send_fds(channel, [b"null"], [value.fileno()])
        value.close()
    else:
        channel.send(json.dumps(value).encode())
"""


def read(peer, size):
    """That many bytes, or fewer at the end."""
    data = bytearray()
    while len(data) < size and (more := peer.recv(min(size - len(data), 1 << 20))):
        data += more
    return bytes(data)


def read_all(peer):
    return read(peer, 1 << 40)


def read_to_reset(peer):
    data = bytearray()
    with contextlib.suppress(ConnectionResetError):
        while more := peer.recv(1 << 20):
            data += more
        raise AssertionError(f"a clean end after {len(data)} bytes")
    return bytes(data)


def read_head(peer):
    head = b""
    while not head.endswith(b"\r\n\r\n"):
        byte = peer.recv(1)
        assert byte, head
        head += byte
    return head


def status(peer):
    return int(read_head(peer).split()[1])


def is_quiet(peer, seconds=0):
    poll = select.poll()
    poll.register(peer, select.POLLIN)
    return not poll.poll(seconds * 1000)


def reset(peer):
    peer.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    peer.close()


def hello(name):
    """A real TLS ClientHello, as one record."""
    sent = ssl.MemoryBIO()
    client = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).wrap_bio(ssl.MemoryBIO(), sent, False, name)
    with contextlib.suppress(ssl.SSLWantReadError):
        client.do_handshake()
    return sent.read()


class Wire:
    def __init__(self, box):
        self.box = box
        self.threads = ThreadPoolExecutor(8)
        self._sockets = []
        box.isolate(net=True)
        box.write("outside/hosts", HOSTS)
        box.write("outside/resolv.conf", f"nameserver {REMOTE}\noptions timeout:30\n")
        remount(box, "for f in hosts resolv.conf; do mount --bind outside/$f /etc/$f; done")
        self._maker = ThreadPoolExecutor(1, initializer=self._enter_network)
        self.server = self.listen()
        self.port = self.server.getsockname()[1]

    def _enter_network(self):
        with open(f"/proc/{self.box.holder}/ns/net") as namespace:
            assert ctypes.CDLL(None).setns(namespace.fileno(), CLONE_NEWNET) == 0

    def keep(self, made):
        made.settimeout(PATIENCE)
        self._sockets.append(made)
        return made

    def outside(self, family=socket.AF_INET, kind=socket.SOCK_STREAM):
        return self.keep(self._maker.submit(socket.socket, family, kind).result())

    def listen(self, address=REMOTE, port=0, kind=socket.SOCK_STREAM):
        made = self.outside(socket.AF_INET6 if ":" in address else socket.AF_INET, kind)
        made.bind((address, port))
        if kind == socket.SOCK_STREAM:
            made.listen(4096)
        return made

    def accept(self, server=None):
        return self.keep((server or self.server).accept()[0])

    def start(self, settings="", flags=(), domains=LISTED, **options):
        domains = "".join(f'"{name}.test" = "allow"\n' for name in domains)
        self.box.config(f"""default_permissions = "test"
            [permissions.test]
            extends = ":workspace"
            [permissions.test.network]
            enabled = true
            allow_local_binding = true
            {settings}
            [permissions.test.network.domains]
            "denied.test" = "deny"
            {domains}""")
        self._channel, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        self.keep(self._channel)
        with theirs:
            self.process = self.box.start(PYTHON, "-ISc", COMMAND, stdin=theirs, **options,
                                          flags=["--report", "{root}/outside/report", *flags])
        return self

    def inside(self, expression):
        """What the command makes of it: a socket, a value, or the text of an OSError."""
        self._channel.send(expression.encode())
        text, fds, _, _ = socket.recv_fds(self._channel, 4096, 1)
        assert text, finish(self.process)
        return self.keep(socket.socket(fileno=fds[0])) if fds else json.loads(text)

    def format(self, text):
        return text.replace("{port}", str(self.port)).encode("latin-1")

    def http(self, text=""):
        client = self.inside("proxy('HTTP_PROXY')")
        client.sendall(self.format(text))
        return client

    def get(self, host="a.test:{port}"):
        return self.http(f"GET http://{host}/ HTTP/1.1\r\nHost: {host}\r\n\r\n")

    def socks(self, command, address):
        """Returns the client and the whole reply."""
        client = self.inside("proxy('ALL_PROXY')")
        client.sendall(b"\5\1\0")
        assert read(client, 2) == b"\5\0"
        client.sendall(bytes([5, command, 0]) + address)
        return client, read(client, 10)

    def socks_name(self, name, port=None):
        return bytes([3, len(name)]) + name.encode() + struct.pack(">H", port or self.port)

    def tunnel(self, route="connect", host="a.test"):
        if route == "redirect":
            return self.inside(f"socket.create_connection(({host!r}, {self.port}))")
        if route == "socks":
            client, reply = self.socks(1, self.socks_name(host))
            assert reply[1] == 0
            return client
        client = self.http(f"CONNECT {host}:{self.port} HTTP/1.1\r\n\r\n")
        assert status(client) == 200
        return client

    def certify(self, name):
        """A server's TLS settings, and the file that makes its certificate trusted."""
        key, certificate = (self.box.outside / f"{name}.{kind}" for kind in ("key", "pem"))
        subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt",
                        "ec_paramgen_curve:P-256", "-nodes", "-keyout", key, "-out", certificate,
                        "-subj", f"/CN={name}", "-addext", f"subjectAltName=DNS:{name}"],
                       check=True, capture_output=True)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(certificate, key)
        return context, certificate

    def proxy(self):
        """The running proxy's folder in /proc."""
        [found] = [path for path in (Path(f"/proc/{pid}") for pid in children(self.process.pid))
                   if (path / "comm").read_text() == "ultari-proxy\n"]
        return found

    def proxy_status(self, field):
        lines = (self.proxy() / "status").read_text().splitlines()
        return next(line.split()[1] for line in lines if line.startswith(field + ":"))

    def open_files(self):
        return len(os.listdir(self.proxy() / "fd"))

    def let_exit(self):
        self._channel.close()

    def end(self):
        """Lets the command exit, and returns the denials."""
        self.let_exit()
        result = finish(self.process)
        assert result.returncode == 0, result
        return json.loads((self.box.outside / "report").read_text())["denials"]

    def close(self):
        for made in self._sockets:
            with contextlib.suppress(OSError):
                made.shutdown(socket.SHUT_RDWR)
            made.close()
        self.threads.shutdown()
        self._maker.shutdown()
