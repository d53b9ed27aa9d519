"""Times a list of hosts against nginx, in a network with no way out. See docs/network.md."""

import argparse
import os
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from dataclasses import dataclass, replace
from pathlib import Path

from command_line import CommandLine, fitted
from contenders import Scene, codex, sandbox_runtime, write_json_policy
from main import report, sample
from rows import Row, Target

ADDRESS = "192.88.99.7"  # Reserved, and yet not among the addresses that count as private.
NAME = "site.test"  # In /etc/hosts.
DNS_NAME = "dns.site.test"
GIB = 1 << 30

NGINX = """daemon off; master_process off; pid nginx.pid; error_log stderr;
worker_rlimit_nofile 4096;
events { worker_connections 4096; }
http {
    access_log off; sendfile on; root .;
    client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t;
    uwsgi_temp_path t; scgi_temp_path t;
    server { listen 80; listen 443 ssl; ssl_certificate site.pem; ssl_certificate_key site.key; }
}"""

HOLD_CONNECTIONS = f"""
import os, resource, socket, sys
resource.setrlimit(resource.RLIMIT_NOFILE, (4096, 4096))
for _ in range(1000):
    client = socket.create_connection(("127.0.0.1", int(os.environ["http_proxy"].split(":")[2])))
    client.sendall(b"GET http://{NAME}/small HTTP/1.1\\r\\nHost: {NAME}\\r\\n\\r\\n")
    assert b" 200 " in client.recv(4096)
    os.set_inheritable(client.detach(), True)
os.execvp(sys.argv[1], sys.argv[1:])
"""


@dataclass(frozen=True)
class Case:
    row: Row
    mode: str = "full"
    added: bool = False  # The bare time is taken off the others.
    ours: tuple[str, ...] = ()  # Goes before the command, for ultari alone.


def fetch(url: str) -> tuple[str, ...]:
    return ("curl", "-fsS", "-H", "Connection: close", "-o", "/dev/null", "-w",
            "%{size_download}\n", url)


def after_downloads(count: int) -> tuple[str, ...]:
    return ("sh", "-ec", f'curl -fsS "http://{NAME}/large?[1-{count}]" >/dev/null; exec "$@"', "sh")


SLEEP = ("sleep", "60")
CASES = [
    Case(Row("true", "true with a list", ("true",), (Target(0.1, "codex"),))),
    Case(Row("download", "1 GiB download", fetch(f"http://{NAME}/large"), (Target(0.5, "codex"),),
             output=f"{GIB}\n")),
    Case(Row("requests", "300 small requests", fetch(f"http://{NAME}/small?[1-300]"),
             (Target(0.6, "codex"),), output="1\n" * 300)),
    Case(Row("limited", "Time added to 100 HTTPS requests in limited mode",
             fetch(f"https://{NAME}/small?[1-100]"), (Target(0.5, "codex"),), output="1\n" * 100),
         mode="limited", added=True),
    Case(Row("resolver", "Time added to 300 requests, ultari's without proxy variables",
             fetch(f"http://{DNS_NAME}/small?[1-300]"), (Target(0.5, "codex"),),
             output="1\n" * 300),
         added=True, ours=("env", "no_proxy=*")),
    Case(Row("connections", "Memory with 1,000 open connections", SLEEP, (Target(32),),
             memory=True),
         ours=("python3", "-c", HOLD_CONNECTIONS)),
    Case(Row("flat", "Memory after 10 GiB", SLEEP, (Target(1.1, "after 1 GiB"),), memory=True),
         ours=after_downloads(10)),
]


def answer_names(server: socket.socket) -> None:
    while True:
        query, client = server.recvfrom(512)
        question = query[12:query.index(0, 12) + 5]
        is_ipv4 = question.endswith(b"\0\1\0\1")
        record = b"\xc0\x0c\0\1\0\1\0\0\0\x3c\0\4" + socket.inet_aton(ADDRESS)
        head = query[:2] + b"\x81\x80\0\1\0" + bytes([is_ipv4]) + bytes(4)
        server.sendto(head + question + record * is_ipv4, client)


def start_servers(root: Path) -> subprocess.Popen[bytes]:
    (root / "hosts").write_text(f"127.0.0.1 localhost\n{ADDRESS} {NAME}\n")
    (root / "resolv.conf").write_text(f"nameserver {ADDRESS}\n")
    (root / "nginx.conf").write_text(NGINX)
    subprocess.run(["sh", "-ec", f"""
        ip link set lo up; ip address add {ADDRESS}/32 dev lo
        mount --bind hosts /etc/hosts; mount --bind resolv.conf /etc/resolv.conf
        truncate -s {GIB} large; cat large >/dev/null; printf x >small
        new='openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes'
        $new -subj /CN=bench -keyout ca.key -out ca.pem 2>/dev/null
        $new -subj /CN={NAME} -keyout site.key -out site.pem -CA ca.pem -CAkey ca.key \
            -addext subjectAltName=DNS:{NAME} -addext basicConstraints=CA:FALSE 2>/dev/null
        """], cwd=root, check=True)
    names = socket.socket(type=socket.SOCK_DGRAM)
    names.bind((ADDRESS, 53))
    threading.Thread(target=answer_names, args=(names,), daemon=True).start()
    nginx = subprocess.Popen(["nginx", "-e", "stderr", "-p", root, "-c", "nginx.conf"])
    while nginx.poll() is None and not (root / "nginx.pid").exists():
        time.sleep(0.01)
    return nginx


def line_up(case: Case, scene: Scene) -> dict[str, list[str]]:
    ultari = [str(scene.ultari), "run", "--"]
    native, *words = codex(scene)
    prefixes = {"ultari": [*ultari, *case.ours]}
    if case.row.name == "flat":
        prefixes["after 1 GiB"] = [*ultari, *after_downloads(1)]
    if not case.row.memory:
        prefixes |= {"bare": [], "codex": [native, "--enable", "network_proxy", *words]}
    if case.row.name == "true" and (theirs := sandbox_runtime(scene)):
        prefixes["ultari, no list"] = [*ultari[:2], "-P", ":workspace", "--"]
        prefixes["sandbox-runtime"] = theirs
        write_json_policy(scene, "srt", {"allowedDomains": [NAME], "deniedDomains": []})
    with open(scene.home / ".codex/config.toml", "a") as config:
        config.write(f'[permissions.bench.network]\nenabled = true\nmode = "{case.mode}"\n'
                     f'domains = {{ "**.{NAME}" = "allow" }}\n')
    return {name: [*prefix, *case.row.argv] for name, prefix in prefixes.items()}


def run_case(case: Case, scene: Scene, rounds: int) -> bool:
    authority = str(scene.home.parent / "ca.pem")
    env = {"HOME": str(scene.home), "PATH": "/usr/bin:/bin:" + os.environ["PATH"],
           "SSL_CERT_FILE": authority, "CURL_CA_BUNDLE": authority}
    absent: dict[str, str] = {}
    commands = {}
    for name, argv in line_up(case, replace(scene, row=case.row)).items():
        if program := shutil.which(argv[0], path=env["PATH"]):
            commands[name] = [program, *argv[1:]]
        else:
            absent[name] = "not installed"
    samples = sample(case.row, commands, env, rounds, absent)
    if case.added:
        bare = statistics.median(samples.pop("bare"))
        samples = {name: [figure - bare for figure in figures] for name, figures in samples.items()}
        absent["bare"] = f"{bare:10.2f}, taken off the others"
    return report(case.row, samples, absent)


def main() -> int:
    cases = {case.row.name: case for case in CASES}
    parser = CommandLine("network", __doc__, cases, rounds=300, needs_peers=True, sized=False)
    parser.add_argument("--isolated", action="store_true", help=argparse.SUPPRESS)
    options = parser.read()
    if not options.isolated:
        as_root = ["--map-root-user"] * (os.geteuid() != 0)
        os.execvp("unshare", ["unshare", *as_root, "--net", "--mount", sys.executable, "-B",
                              *sys.argv, "--isolated"])

    os.environ["PATH"] += ":/usr/sbin"
    with tempfile.TemporaryDirectory(prefix="ultari-bench-", dir="/var/tmp") as folder:
        root = Path(folder).resolve()
        scene = Scene(CASES[0].row, root / "home", root / "project", options.ultari, options.peers)
        scene.home.mkdir()
        subprocess.run(["git", "-c", "init.defaultBranch=main", "init", "-q", scene.workspace],
                       check=True)
        os.chdir(scene.workspace)
        with start_servers(root) as nginx:
            try:
                reached = [run_case(replace(cases[name], row=fitted(cases[name].row, options)),
                                    scene, options.rounds)
                           for name in options.rows or cases]
            finally:
                nginx.terminate()
    return 0 if all(reached) else 1


if __name__ == "__main__":
    sys.exit(main())
