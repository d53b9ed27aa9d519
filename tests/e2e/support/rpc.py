"""A client of `ultari serve` and `ultari exec-server`, and of Codex's own two servers."""

import base64
import itertools
import json
import os
import select
from pathlib import Path

import pytest

from support.box import PATIENCE, PIPE

NPM = Path("/var/cache/ultari-tests/npm")  # Where scripts/test installs it.
CODEX = next(NPM.glob("@openai/codex/node_modules/@openai/codex-linux-*/vendor/*/bin/codex"), None)
needs_codex = pytest.mark.skipif(not CODEX, reason="Codex is not installed")


def encode(data):
    return base64.b64encode(data).decode()


def is_gone(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()[0] == "Z"
    except (FileNotFoundError, ProcessLookupError):
        return True


class HungUp(AssertionError):
    """Holds the last messages, and what the server wrote to stderr."""


class Client:
    """`seen` holds every message so far; `take` hands each out once."""

    def __init__(self, source, sink, process=None):
        self.source, self.sink, self.process = source, sink, process
        self.seen, self._untaken, self._held = [], [], bytearray()
        self._ids = itertools.count(1)

    @classmethod
    def start(cls, box, *argv, **options):
        process = box.spawn(*argv, stdin=PIPE, **options)
        return cls(process.stdout.fileno(), process.stdin.fileno(), process)

    def write(self, data):
        data = memoryview(data if isinstance(data, bytes) else json.dumps(data).encode() + b"\n")
        while data:
            data = data[os.write(self.sink, data):]

    def send(self, method, **params):
        number = next(self._ids)
        self.write({"id": number, "method": method, "params": params})
        return number

    def _read(self):
        assert select.select([self.source], [], [], PATIENCE)[0], self.seen[-3:]
        data = os.read(self.source, 1 << 20)
        if not data:
            raise HungUp(self.seen[-3:], self.process and self.process.stderr.read())
        self._held += data
        if b"\n" in data:
            *lines, self._held = self._held.split(b"\n")
            messages = [json.loads(line) for line in lines]
            self.seen += messages
            self._untaken += messages

    def take(self, wanted):
        for at in itertools.count():
            while at == len(self._untaken):
                self._read()
            if wanted(self._untaken[at]):
                return self._untaken.pop(at)

    def reply(self, number):
        return self.take(lambda message: "method" not in message and message["id"] == number)

    def result(self, number):
        reply = self.reply(number)
        assert "result" in reply, reply
        return reply["result"]

    def call(self, method, **params):
        return self.result(self.send(method, **params))

    def error(self, method, **params):
        reply = self.reply(self.send(method, **params))
        assert "error" in reply, reply
        return reply["error"]

    def event(self, method, **match):
        return self.take(lambda message: message.get("method") == method
                         and match.items() <= message["params"].items())["params"]

    def events(self, method, **match):
        return [message["params"] for message in self.seen if message.get("method") == method
                and match.items() <= message["params"].items()]


class App(Client):
    def greet(self, **capabilities):
        self.call("initialize", clientInfo={"name": "test", "version": "1"},
                  capabilities={"experimentalApi": True, **capabilities})
        self.write({"method": "initialized"})
        return self

    def sh(self, script, **params):
        return self.call("command/exec", command=["sh", "-c", script], disableTimeout=True,
                         **params)

    def stream(self, script, name="p", **params):
        return self.send("command/exec", command=["sh", "-c", script], processId=name,
                         streamStdoutStderr=True, disableTimeout=True, **params)

    def streamed(self, name="p", stream="stdout"):
        return b"".join(base64.b64decode(delta["deltaBase64"]) for delta in
                        self.events("command/exec/outputDelta", processId=name, stream=stream))

    def await_output(self, text, name="p"):
        while text not in self.streamed(name):
            self.event("command/exec/outputDelta", processId=name)

    def thread(self, method="thread/start", text="go", **params):
        """Starts a thread and a turn in it."""
        thread = self.call(method, **params)["thread"]["id"]
        self.turn(thread, text)
        return thread

    def turn(self, thread, text="go", **params):
        return self.call("turn/start", threadId=thread, input=[{"type": "text", "text": text}],
                         **params)["turn"]["id"]

    def begin(self, thread, script, **params):
        return self.send("ultari/command/run", threadId=thread, command=["sh", "-c", script],
                         **params)

    def run(self, thread, script, **params):
        """Runs a command that must not ask."""
        number = self.begin(thread, script, **params)
        reply = self.take(lambda message: "id" in message and (
            "method" in message or message["id"] == number))
        assert "result" in reply, reply
        return reply["result"]["item"]

    def question(self):
        return self.take(lambda message: "id" in message and "method" in message)

    def answer(self, question, decision=None, **result):
        self.write({"id": question["id"], "result": result or {"decision": decision}})


def serve(box, *flags, **options):
    return App.start(box, *box.command("serve", *flags), **options).greet()
