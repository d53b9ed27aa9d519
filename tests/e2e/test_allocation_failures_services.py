"""The servers, the hook, the proxy and the reviewer, while allocations and calls fail in turn.

There are thousands of each, so a seeded sample fails. With ULTARI_TEST_FAILURES=0, every one does.
"""

import contextlib
import json
import os
import re
import signal
import ssl

import pytest

import test_allocation_failures as core
import test_exec_server as remote
import test_mcp as mcp
import test_reviewer as reviewer
from support.box import PATIENCE, PYTHON
from support.failures import failing_allocations, failing_calls, failing_ultari
from support.reviewing import verdict
from support.rpc import App, Client, HungUp, encode
from support.wire import OK, read_head

pytestmark = [pytest.mark.once, pytest.mark.slow,
              pytest.mark.parametrize("failing", ["allocation", "call"])]
project, model, stranger = core.project, reviewer.model, reviewer.stranger
SAMPLE = int(os.environ.get("ULTARI_TEST_FAILURES", 120))


@pytest.fixture
def each_failure(box, stage, failing):
    """Calls `attempt(ULTARI)`, with the words that start an ultari in which one thing fails."""
    def run(attempt):
        if failing == "call":
            failing_calls(box, lambda strace: attempt([*strace, box.binary]), SAMPLE,
                          after="O_RDONLY", forks=False)
        else:
            words = ["env", f"FAILING_ALLOCATIONS={box.root}/plan", failing_ultari(stage)]
            failing_allocations(box, lambda: attempt(words), SAMPLE)

    return run


@pytest.fixture
def each_failure_in(box, failing):
    """Calls `attempt()`, with one thing failing in the proxy or the reviewer."""
    def run(program, attempt):
        def traced(strace):
            box.start_through(program, *strace)
            return attempt()

        if failing == "call":
            failing_calls(box, traced, SAMPLE, after="PR_SET_DUMPABLE")
        else:
            box.preload(program, "failing_allocator", f"FAILING_ALLOCATIONS={box.root}/plan")
            failing_allocations(box, attempt, SAMPLE)

    return run


class Refused(Exception):
    pass


def ask(client, method, **params):
    """The result. An error must have its reason."""
    number = client.send(method, **params)
    reply = client.take(lambda message: "method" not in message and message["id"] in (number, -1))
    if "error" in reply:
        assert reply["error"]["message"], reply
        raise Refused
    return reply["result"]


def converse(client, talk):
    """Returns whether `talk()` came to its end. A server that ends of itself must say why."""
    process, whole = client.process, False
    try:
        with contextlib.suppress(Refused):
            whole = talk()
        process.stdin.close()
        assert process.wait(PATIENCE) >= 0, process.stderr.read()
    except (HungUp, BrokenPipeError) as end:
        said = end.args[1] if isinstance(end, HungUp) else process.stderr.read()
        assert said and process.wait(PATIENCE) > 0, (said, process.wait(PATIENCE))
    finally:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
        with contextlib.suppress(BrokenPipeError), process:
            pass
    return whole


def check_confined(output, status):
    """Of CHECK, with ultari's own lines after it. Returns whether it ran to its end."""
    assert not re.search(r"^(\.\./|\.git|docs|\.mcp|a\.env)|variable|dummy", output, re.M), output
    whole = status == 0 and "output is lost" not in output
    assert output.startswith("ran\n") if whole else output, (output, status)
    return whole


def test_serve(box, each_failure):
    def talk(app):
        ask(app, "initialize", clientInfo={"name": "test", "version": "1"})
        done = ask(app, "command/exec", command=["sh", "-c", core.CHECK], disableTimeout=True)
        whole = check_confined(done["stdout"] + done["stderr"], done["exitCode"])
        # A narrower choice than the server's must not be lost either.
        thread = ask(app, "thread/start", sandbox="read-only", approvalPolicy="never",
                     ephemeral=True)["thread"]["id"]
        ask(app, "turn/start", threadId=thread, input=[])
        ask(app, "ultari/command/run", threadId=thread, command=["touch", "made"])
        return whole

    def attempt(ultari):
        app = App.start(box, *ultari, "serve")
        whole = converse(app, lambda: talk(app))
        assert not (box.ws / "made").exists()
        return whole

    each_failure(attempt)


def test_exec_server(box, each_failure):
    narrow = remote.sandbox(box.ws, remote.READ_ALL)

    def sh(server, script, **params):
        name = ask(server, "process/start", **server.order(script, **params))["processId"]
        status, _, output = server.finish(name)
        return output, status

    def talk(server):
        server.box = box
        ask(server, "initialize", clientName="test")
        server.write({"method": "initialized"})
        whole = check_confined(*sh(server, core.CHECK))
        sh(server, "touch made", sandbox=narrow)
        for method, name, theirs in ("readFile", "a.env", None), ("writeFile", "made", narrow):
            with pytest.raises(Refused):
                ask(server, f"fs/{method}", path=(box.ws / name).as_uri(), sandbox=theirs,
                    dataBase64=encode(b"a"))
        return whole

    def attempt(ultari):
        server = remote.Remote.start(box, *ultari, "exec-server")
        whole = converse(server, lambda: talk(server))
        assert not (box.ws / "made").exists()
        return whole

    each_failure(attempt)


def test_mcp(box, each_failure):
    box.config(core.CONFIG + '[mcp_servers.box]\ndisabled_tools = ["look"]\n')
    server = box.write("outside/server.py", (mcp.SUPPORT / "mcp_server.py").read_bytes())

    def talk(client):
        ask(client, "initialize", capabilities={})
        ask(client, "tools/list")
        return ["got" in ask(client, "tools/call", name=tool)
                for tool in ("tidy", "look", "bare")] == [True, False, False]

    def attempt(ultari):
        heard = box.write("ws/heard", "")
        client = Client.start(box, *ultari, "mcp", "--name", "box", "--", "sh", "-c",
                              f"({core.CHECK}) >found; exec {PYTHON} -IS {server}")
        whole = converse(client, lambda: talk(client))
        assert not re.search("look|bare", heard.read_text())
        assert (box.ws / "found").read_text() in ("", "ran\n")
        return whole

    box.write("ws/found", "")
    each_failure(attempt)


@pytest.mark.parametrize("agent, event, tool, arguments", [
    ("claude", "PreToolUse", "WebFetch", {"url": "https://unlisted.test/"}),
    ("claude", "PreToolUse", "Write", {"file_path": "{root}/outside/file", "content": ""}),
    ("gemini", "BeforeTool", "read_file", {"file_path": "{root}/home/.ssh/id"}),
], ids=["fetch", "write", "read"])
def test_hook(box, each_failure, agent, event, tool, arguments):
    call = box.expand(json.dumps({"hook_event_name": event, "session_id": "s1", "cwd": "{root}/ws",
                                  "tool_name": tool, "tool_input": arguments}))
    env = {"CLAUDE_PROJECT_DIR": box.ws, "GEMINI_PROJECT_DIR": box.ws,
           "CLAUDE_CODE_SHELL_PREFIX": box.home / ".config/ultari/agents/claude-shell"}

    def attempt(ultari):
        result = box.call(*ultari, "hook", agent, input=call, env=env)
        if result.returncode:
            assert result.returncode == 2 and result.stderr, result  # No other status blocks.
        else:
            assert '"deny"' in result.stdout, result
        return result.returncode == 0

    each_failure(attempt)


def answer_all(wire, heard, context):
    """Until the server is closed."""
    while True:
        with contextlib.suppress(AssertionError, ConnectionError, ssl.SSLError):
            with wire.server.accept()[0] as plain:
                plain.settimeout(PATIENCE)
                with context.wrap_socket(plain, server_side=True) if context else plain as peer:
                    heard.append(read_head(peer))
                    peer.sendall(OK)


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_proxy(box, wire, each_failure_in, failing, scheme):
    """In limited mode. The certificate is for a.test alone."""
    context, trusted = wire.certify("a.test")
    wire.start('mode = "limited"').end()
    heard = []
    wire.threads.submit(answer_all, wire, heard, context if scheme == "https" else None)
    fetches = [("a", "GET"), ("a", "POST"), ("denied", "GET"), ("unlisted", "GET")]
    fetches += [("b", "GET")] * (scheme == "https")
    words = [word for host, method in fetches for word in (
        "--next", "-sSf", "-m", PATIENCE // 2, "-X", method,
        f"{scheme}://{host}.test:{wire.port}/")]

    def attempt():
        heard.clear()
        result = box.run("curl", *words[1:], env={"SSL_CERT_FILE": trusted})
        assert all(head.startswith(b"GET") and b" a.test" in head for head in heard), heard
        assert result.stdout in ("", "hi") and result.returncode > 0, result.stderr
        assert "timed out" not in result.stderr, result.stderr
        # Where its socket fails, a client can be told nothing.
        assert result.stdout or failing == "call" or re.search(
            "ultari: .*(proxy|memory)|(error:|response) 5", result.stderr), result.stderr
        return bool(result.stdout)

    each_failure_in("ultari-proxy", attempt)


@pytest.mark.parametrize("outcome", ["allow", "deny"])
def test_reviewer(box, model, stranger, each_failure_in, outcome):
    model.replies = [verdict(outcome, rationale="as I see it")]

    def attempt():
        model.requests.clear()
        result = box.run("echo", "ran", flags=["--escalate", "why"],
                         env={"ALL_PROXY": stranger.url})
        assert not stranger.requests
        assert all(reviewer.KEY in str(request.headers) for request in model.requests)
        if result.returncode == 0:
            assert outcome == "allow" and model.requests, result
            return True
        assert result.returncode == 126 and not result.stdout, result
        assert "as I see it" in result.stderr or "review" in result.stderr, result
        assert "not a valid" not in result.stderr and "not valid" not in result.stderr, result
        return "as I see it" in result.stderr

    each_failure_in("ultari-reviewer", attempt)
