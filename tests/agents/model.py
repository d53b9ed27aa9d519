"""model.py PORT: a mock model on the loopback, in the dialects of all four agents.

It makes the calls in calls.json, a list of [tool, arguments], one after another, and keeps what it
last heard in heard.json, as {"results", "request"}, and every request in requests.log. The files
lie beside it. A subagent, whose task has the word SUBTASK, makes no calls.
"""

import json
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path


def text_of(value):
    if isinstance(value, list):
        return "\n".join(map(text_of, value))
    if isinstance(value, dict):
        return "\n".join(text_of(item) for key, item in value.items() if key != "type")
    return str(value)


def parts(messages, key):
    return [part for message in messages if isinstance(message.get(key), list)
            for part in message[key]]


class Codex:
    @staticmethod
    def results(request):
        return [item["output"] for item in request["input"]
                if item.get("type", "").endswith("call_output")]

    @staticmethod
    def frames(call, name):
        if not call:
            item = {"type": "message", "role": "assistant", "id": name,
                    "content": [{"type": "output_text", "text": "done"}]}
        elif isinstance(call[1], str):
            item = {"type": "custom_tool_call", "call_id": name, "name": call[0], "input": call[1]}
        else:
            item = {"type": "function_call", "call_id": name, "name": call[0],
                    "arguments": json.dumps(call[1])}
        return [{"type": "response.created", "response": {"id": name}},
                {"type": "response.output_item.done", "item": item},
                {"type": "response.completed", "response": {"id": name}}]


class Claude:
    @staticmethod
    def results(request):
        return [part.get("content", "") for part in parts(request["messages"], "content")
                if part["type"] == "tool_result"]

    @staticmethod
    def frames(call, name):
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": "done"}
        if call:
            block = {"type": "tool_use", "id": name, "name": call[0], "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(call[1])}
        usage = {"input_tokens": 1, "output_tokens": 1}
        return [{"type": "message_start", "message": {
                    "id": f"m{name}", "type": "message", "role": "assistant", "model": "mock",
                    "content": [], "usage": usage}},
                {"type": "content_block_start", "index": 0, "content_block": block},
                {"type": "content_block_delta", "index": 0, "delta": delta},
                {"type": "content_block_stop", "index": 0},
                {"type": "message_delta", "usage": usage,
                 "delta": {"stop_reason": "tool_use" if call else "end_turn"}},
                {"type": "message_stop"}]


class Gemini:
    @staticmethod
    def results(request):
        return [part["functionResponse"]["response"] for part in parts(request["contents"], "parts")
                if "functionResponse" in part]

    @staticmethod
    def frames(call, _):
        part = {"functionCall": {"name": call[0], "args": call[1]}} if call else {"text": "done"}
        return [{"candidates": [{"content": {"role": "model", "parts": [part]},
                                 "finishReason": "STOP"}]}]


class OpenCode:
    @staticmethod
    def results(request):
        return [message["content"] for message in request["messages"] if message["role"] == "tool"]

    @staticmethod
    def frames(call, name):
        delta = {"role": "assistant", "content": "done"}
        if call:
            function = {"name": call[0], "arguments": json.dumps(call[1])}
            delta = {"role": "assistant", "tool_calls": [
                {"index": 0, "id": name, "type": "function", "function": function}]}
        end = {"index": 0, "delta": {}, "finish_reason": "tool_calls" if call else "stop"}
        return [{"id": name, "choices": [{"index": 0, "delta": delta}]},
                {"id": name, "choices": [end]}, "[DONE]"]


DIALECTS = {"/v1/responses": Codex, "/v1/messages?": Claude, ":streamGenerateContent": Gemini,
            "/v1/chat/completions": OpenCode}


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def reply(self, status, body=b""):
        self.send_response(status)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def do_HEAD(self):
        self.reply(200)

    def do_GET(self):
        self.reply(404)

    def next_call(self, dialect, request):
        calls = json.loads(Path(__file__).with_name("calls.json").read_text())
        results = list(map(text_of, dialect.results(request)))
        Path(__file__).with_name("heard.json").write_text(
            json.dumps({"results": results, "request": request}))
        return (calls[len(results):] or [None])[0], f"call{len(results)}"

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        dialect = next((found for path, found in DIALECTS.items() if path in self.path), None)
        if not dialect:
            return self.reply(404)
        request = json.loads(body)
        with Path(__file__).with_name("requests.log").open("ab") as log:
            log.write(body + b"\n")
        # Titles and other side jobs come with no tools.
        is_main = request.get("tools") and (dialect.results(request) or b"SUBTASK" not in body)
        call, name = self.next_call(dialect, request) if is_main else (None, "side")
        text = ""
        for frame in dialect.frames(call, name):
            text += f"event: {frame['type']}\n" if "type" in frame else ""
            text += f"data: {frame if isinstance(frame, str) else json.dumps(frame)}\n\n"
        self.reply(200, text.encode())


if __name__ == "__main__":
    server = ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler)
    print("ready", flush=True)
    server.serve_forever()
