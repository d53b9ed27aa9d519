"""The limits of `serve`, `exec-server`, `mcp` and the reviewer."""

import base64
import json
import os
import select

import pytest

import test_exec_server as remote
import test_mcp as mcp
import test_reviewer as reviewer
from support.box import PATIENCE, wait_until
from support.limits import KIB, MIB, Table
from support.mounts import remount
from support.probe import outside
from support.reviewing import Model, verdict, wrap
from support.rpc import Client, encode, serve

pytestmark = pytest.mark.once
limit = Table()


def error_of(client, method, **params):
    return client.reply(client.send(method, **params)).get("error", {}).get("message")


def cut(data, size):
    return None if len(data) == size else f"cut to {len(data)}"


@limit(96 * MIB, "96 MiB", slow=True)
def line_bytes(box, size):
    app = serve(box)
    app.write(b'{"id": 9, "method": "permissionProfile/list", "params": {}}'.ljust(size) + b"\n")
    return app.take(lambda message: "id" in message).get("error", {}).get("message")


@limit(8 * MIB, "held up", margin=MIB)
def replies_unread(box, size):
    """Each refusal gives its request's long id back."""
    app = serve(box)
    line = json.dumps({"id": "i" * 4000, "method": "none"}).encode() + b"\n"
    count = 0
    while count < size // len(line):
        if not select.select([], [app.sink], [], PATIENCE if size < 8 * MIB else 0.5)[1]:
            break
        app.write(line)
        count += 1
    for _ in range(count):
        app.take(lambda message: "error" in message)
    return None if count == size // len(line) else "held up"


@limit(1024, "1024 commands", slow=True)
def commands_at_once(box, size):
    app = serve(box, "--yolo")
    for n in range(size - 1):
        app.stream("echo; exec cat", str(n), streamStdin=True)
        app.event("command/exec/outputDelta", processId=str(n))
    return error_of(app, "command/exec", command=["true"], disableTimeout=True)


@limit(256, "hung up", slow=True)
def clients(box, size):
    box.spawn(*box.command("serve", "--listen", "unix://{root}/outside/socket"))
    peer = outside(box)
    peer.do("from socket import *; peers = [socket(AF_UNIX)]")
    wait_until(lambda: not peer.error("peers[0].connect('../outside/socket')"), "the server")
    for _ in range(size - 1):
        peer.do("peers.append(socket(AF_UNIX)); peers[-1].connect('../outside/socket')")
    _, answer = peer.attempt(r"peers[-1].send(b'{}\n') and peers[-1].recv(99)")
    return None if answer else "hung up"


@limit(1024, "1024 bytes")
def process_id_bytes(box, size):
    return error_of(serve(box), "command/exec", command=["true"], processId="p" * size,
                    disableTimeout=True)


@limit(16 * MIB, "16 MiB", margin=MIB, slow=True)
def unread_input(box, size):
    app = serve(box)
    app.stream("exec sleep 1000", streamStdin=True)
    app.call("command/exec/write", processId="p", deltaBase64=encode(bytes(size)))
    return error_of(app, "command/exec/write", processId="p", deltaBase64=encode(b"more"))


@limit(64 * MIB, f"cut to {64 * MIB}", slow=True)
def gathered_output(box, size):
    return cut(serve(box).sh(f"yes abcdefg | head -c {size}", disableOutputCap=True)["stdout"],
               size)


@limit(64 * MIB, "64 MiB")
def output_cap(box, size):
    return error_of(serve(box), "command/exec", command=["true"], outputBytesCap=size,
                    disableTimeout=True)


@limit(MIB, f"cut to {MIB}")
def item_output(box, size):
    app = serve(box)
    output = app.run(app.thread(), f"yes | head -c {size - 3}; printf end")["aggregatedOutput"]
    assert output.endswith("end")
    return cut(output, size)


@limit(4096, "4096 threads", slow=True)
def loaded_threads(box, size):
    box.isolate()
    remount(box, "mount -t tmpfs home home")  # On a disk, this takes minutes.
    app = serve(box)
    for _ in range(size - 1):
        app.call("thread/start", ephemeral=True)
    return error_of(app, "thread/start", ephemeral=True)


@limit(16, "16 ancestors")
def thread_ancestors(box, size):
    app = serve(box)
    thread = app.thread()
    for _ in range(size - 1):
        thread = app.thread("ultari/thread/spawn", threadId=thread)
    return error_of(app, "ultari/thread/spawn", threadId=thread)


@limit(1024, "1024 keys")
def config_keys(box, size):
    return error_of(serve(box), "thread/start", config={f"key{n}": n for n in range(size)})


@limit(1024, "1024 folders", slow=True)
def workspace_roots(box, size):
    roots = [str(box.mkdir(f"outside/{n}")) for n in range(size)]
    app = serve(box, "-s", "workspace-write")
    reply = app.reply(app.send("thread/start", runtimeWorkspaceRoots=roots))
    if "error" in reply:
        return reply["error"]["message"]
    app.turn(thread := reply["result"]["thread"]["id"])
    item = app.run(thread, f"touch {roots[-1]}/a && ulimit -n")
    assert item["aggregatedOutput"] == "1024\n", item


@limit(MIB, "cut", margin=256 * KIB)
def output_kept(box, size):
    server = remote.start(box)
    name = server.begin(f"head -c {size} /dev/zero")
    server.finish(name)
    chunks = server.call("process/read", processId=name)["chunks"]
    return cut(b"".join(base64.b64decode(chunk["chunk"]) for chunk in chunks), size)


@limit(16, "process")
def ended_processes_kept(box, size):
    server = remote.start(box)
    server.finish(first := server.begin("echo"))
    for _ in range(size - 1):
        server.sh("echo")
    return error_of(server, "process/read", processId=first)


@limit(64 * MIB, "64 MiB", slow=True)
def file_read(box, size):
    os.truncate(box.write("ws/a"), size)
    reply = remote.start(box).fs("readFile", "ws/a")
    return reply.get("message") or cut(base64.b64decode(reply["dataBase64"]), size)


@limit(64 * MIB, "64 MiB", slow=True)
def file_written(box, size):
    reply = remote.start(box).fs("writeFile", "ws/a", dataBase64=encode(bytes(size)))
    return reply.get("message") or cut((box.ws / "a").read_bytes(), size)


@limit(100_000, "100000 names", slow=True, margin=1)
def names(box, size):
    """A listing, a walk and a removal, which also counts the folder itself."""
    folder = box.mkdir("ws/many")
    server = remote.start(box)
    for n in range(size):
        first = n - n % 10_000  # A link is quicker made than a file, but one can have only so many.
        if n == first:
            box.write(folder / str(n))
        else:
            os.link(f"{folder}/{first}", f"{folder}/{n}")
    listing = server.fs("readDirectory", folder)
    walk = server.fs("walk", folder, options={"maxDepth": 1, "maxDirectories": 9,
                                              "maxEntries": 2 * size})
    removal = server.fs("remove", folder)
    if walk["truncated"]:
        assert "100000 names" in listing["message"] and len(os.listdir(folder)) == size
    else:
        assert len(listing["entries"]) == len(walk["entries"]) == size and not folder.exists()
    return removal.get("message")


APPROVED = '[mcp_servers.box]\ndefault_tools_approval_mode = "approve"\n'


def mcp_refusal(client, **message):
    client.send(**{"id": 1, "method": "tools/call", **message})
    reply = client.receive()
    return json.dumps(reply) if "error" in reply or reply["result"].get("isError") else None


@limit(96 * MIB, "96 MiB", slow=True)
def mcp_message_bytes(box, size):
    client = mcp.Client(box)
    client.write('{"jsonrpc": "2.0", "id": 1, "method": "ping"}'.ljust(size))
    return client.receive().get("error", {}).get("message")


@limit(1024, "error")
def mcp_method_bytes(box, size):
    return mcp_refusal(mcp.Client(box), method="m" * size)


@limit(1024, "error")
def mcp_id_bytes(box, size):
    return mcp_refusal(mcp.Client(box), method="ping", id="i" * size)


@limit(1024, "rror")
def mcp_tool_name_bytes(box, size):
    return mcp_refusal(mcp.Client(box, APPROVED), params={"name": "t" * size})


@limit(256 * KIB, "256 KiB", margin=32)
def mcp_arguments_that_ask(box, size):
    client = mcp.Client(box, forms={})
    client.begin("wipe", text="a" * size)
    reply = client.receive()
    if reply.get("method") != "elicitation/create":
        return json.dumps(reply)
    assert 4 * KIB - 32 < reply["params"]["message"].count("a") < 5 * KIB


@limit(10_000, "isError")
def mcp_tools_with_hints(box, size):
    client = mcp.Client(box)
    tools = [{"name": str(n), "annotations": {"readOnlyHint": True}}
             for n in range(len(mcp.TOOLS), size)]
    client.request("tools/list", tools=tools)
    return mcp_refusal(client, params={"name": tools[-1]["name"]})


@limit(64, "isError")
def mcp_listings_unanswered(box, size):
    """The server is `cat`, so the client writes its answers too."""
    box.config(mcp.WRITABLE)
    relay = Client.start(box, *box.command("mcp", "--name", "box", "--", "cat"))
    for n in range(size):
        relay.write({"id": n, "method": "tools/list"})
    tools = [{"name": "look", "annotations": {"readOnlyHint": True}}]
    relay.write({"id": 0, "result": {"tools": tools}})
    relay.result(0)
    relay.write({"id": "call", "method": "tools/call", "params": {"name": "look"}})
    reply = relay.take(lambda message: message["id"] == "call")
    return None if "method" in reply else json.dumps(reply)


def review(box, reply, *words, **settings):
    model = Model()
    try:
        model.replies = [reply]
        reviewer.configure(box, model, **settings)
        return box.run("true", *words, flags=["--escalate", "why"], env={"JUDGE": reviewer.KEY})
    finally:
        model.close()


@limit(128 * KIB, "128 KiB", margin=KIB)
def review_question_bytes(box, size):
    """The command is in it twice, as its target too."""
    return review(box, verdict("allow"), "a" * (size // 2))


@limit(MIB, "1 MiB")
def review_response_bytes(box, size):
    body = json.dumps(wrap("/responses", verdict("allow")))
    return review(box, (200, {}, body.ljust(size).encode()))


@limit(1000, "cut")
def review_reason_bytes(box, size):
    said = review(box, verdict("deny", rationale="z" * size)).stderr
    assert "z" * 990 in said
    return None if "z" * size in said else "cut"


@limit(3600, "3600")
def review_seconds(box, size):
    return review(box, verdict("allow"), timeout_sec=size)


@pytest.mark.parametrize("check", limit.rows)
def test_limit(new_box, check):
    check(new_box)
