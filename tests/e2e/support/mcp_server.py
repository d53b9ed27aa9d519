"""A plain MCP server. It adds each line that it gets to the file `heard`, and obeys `test/…`."""

import json
import signal
import sys

SAFE = {"destructiveHint": False, "openWorldHint": False}
PAGES = [{"look": {"readOnlyHint": True}, "tidy": SAFE, "bare": None},
         {"wipe": {"destructiveHint": True, "openWorldHint": False},
          "post": {"destructiveHint": False}, "peek": {"readOnlyHint": True, **SAFE}}]


def send(line):
    sys.stdout.buffer.write(line.encode() + b"\n")
    sys.stdout.buffer.flush()


def result_of(method, params):
    if method == "initialize":
        wanted = {"codex/sandbox-state-meta": {}} if "state" in sys.argv else {}
        return {"capabilities": {"tools": {}, "experimental": wanted}}
    if method == "tools/list":
        page = int(params.get("cursor", 0))
        tools = params.get("tools") or [
            {"name": name, **({"annotations": hints} if hints else {})}
            for name, hints in PAGES[page].items()]
        return {"tools": tools, **({} if page else {"nextCursor": "1"})}
    if method == "tools/call":
        return {"content": [], "got": params}
    if method == "test/say":
        for _ in range(params.get("times", 1)):
            send(params["line"])
    if method == "test/exit":
        sys.exit(params["status"])
    return {}


def main():
    # With universal newlines, as the Python SDK reads.
    with open(0, encoding="utf-8") as lines, open("heard", "a", buffering=1) as heard:
        for line in lines:
            heard.write(line)
            message = json.loads(line)
            if "method" in message and "id" in message:
                result = result_of(message["method"], message.get("params", {}))
                send(json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": result}))
    if "stubborn" in sys.argv:
        signal.pause()


main()
