"""The real agents, each set up for the mock model in a box that has no network but its loopback."""

import contextlib
import json
import os
import re
import threading
from pathlib import Path

import pytest

from support import approver
from support.box import PATIENCE, PIPE, PYTHON, finish

NPM = Path(os.environ.get("ULTARI_TEST_NPM", "/var/cache/ultari-tests/npm"))
PORT = 18080
URL = f"http://127.0.0.1:{PORT}"


class Driver:
    """A subclass names its program, settings and words, and spells the calls of its tools."""

    env = {}
    port = PORT

    def __init__(self, box):
        self.box = box
        box.isolate(net=True, tmp=True)
        box.env.update(self.env, PATH=f"{box.root}/bin:/usr/local/bin:/usr/bin:/bin",
                       SHELL="/bin/bash")
        program = next(NPM.glob(self.program), None)
        assert program, f"{self.name} is not installed: run scripts/test-agents"
        box.symlink(f"bin/{self.name}", program)
        for path, text in self.settings.items():
            box.write(path, text)
        box.call("git", "init", "-q")
        source = box.write("model/model.py", Path(__file__).with_name("model.py").read_bytes())
        self.model = box.spawn(PYTHON, "-IS", source, PORT)
        assert self.model.stdout.readline() == "ready\n", self.model.stderr.read()

    def converse(self, *calls, launcher=(), words=None):
        """Has the model make the calls, and returns what it was told of each."""
        self.box.write("model/calls.json", json.dumps(calls))
        agent = self.box.spawn(*launcher, self.name, *(words or self.words))
        self.output = finish(agent, timeout=4 * PATIENCE)
        assert self.output.returncode == 0, self.output
        heard = json.loads((self.box.root / "model/heard.json").read_text())
        self.request = heard["request"]
        assert len(heard["results"]) == len(calls), self.output
        return heard["results"]

    def server(self, log, answer="allow"):
        """The words that start prompt.py, whose one tool is `ask`."""
        source = self.box.write("prompt.py", Path(__file__).with_name("prompt.py").read_bytes())
        return [PYTHON, str(source), answer, f"{self.box.root}/{log}"]

    def add_servers(self, *names):
        """Returns what the agent calls their tools."""
        path = self.box.root / self.server_file
        settings = json.loads(re.sub(r"// .*", "", path.read_text())) if path.exists() else {}
        words = {name: self.server(f"{name}.log") for name in names}
        settings.update(self.spell_servers(words))
        self.box.write(path, json.dumps(settings))
        return [self.server_tool.format(name) for name in names]

    def spell_servers(self, words):
        return {"mcpServers": {name: {"command": argv[0], "args": argv[1:]}
                               for name, argv in words.items()}}

    @contextlib.contextmanager
    def approving(self, answer):
        """Keeps `ultari approvals` open, and grants each request. Gives all the questions."""
        asked, over = [], threading.Event()

        def attend():
            while not over.wait(0.1):
                for question in approver.waiting(self.box):
                    asked.append(question)
                    is_request = question["kind"] == "request"
                    approver.give(self.box, question, answer if is_request else "deny")

        desk = self.box.spawn(self.box.binary, "approvals", "--json", stdin=PIPE)
        thread = threading.Thread(target=attend)
        thread.start()
        try:
            yield asked
        finally:
            over.set()
            thread.join()
            desk.kill()


class Codex(Driver):
    name = "codex"
    program = "@openai/codex/node_modules/@openai/codex-linux-*/vendor/*/bin/codex"
    words = ["exec", "-s", "danger-full-access", "go"]  # So that only our policy is in the way.
    env = {"MOCK_KEY": "dummy-model-key"}
    login = "codex-home/.credentials.json"
    settings = {"codex-home/config.toml": f"""\
model = "gpt-5.5"  # a comment
model_provider = "mock"

[model_providers.mock]
name = "mock"
base_url = "{URL}/v1"
wire_api = "responses"
env_key = "MOCK_KEY"
"""}

    def shell(self, command):
        return "exec_command", {"cmd": command, "yield_time_ms": 30000}

    def write(self, path, text):
        return "apply_patch", f"*** Begin Patch\n*** Add File: {path}\n+{text}\n*** End Patch\n"

    def read(self, path):
        return "view_image", {"path": path}


class Claude(Driver):
    name = "claude"
    program = "@anthropic-ai/claude-code/node_modules/@anthropic-ai/claude-code-linux-*64/claude"
    words = ["-p", "go", "--permission-mode", "default"]
    env = {"ANTHROPIC_BASE_URL": URL, "ANTHROPIC_API_KEY": "dummy-model-key"}
    login = "home/.claude/.credentials.json"
    server_file, server_tool = "home/.claude.json", "mcp__{}__ask"
    settings = {"home/.claude/settings.json":
                '{\n  "permissions": {"deny": ["Bash(mkdir *)"]}\n}\n'}

    def shell(self, command):
        return "Bash", {"command": command}

    def write(self, path, text):
        return "Write", {"file_path": path, "content": text + "\n"}

    def read(self, path):
        return "Read", {"file_path": path}

    def search(self, pattern, path):
        return "Grep", {"pattern": pattern, "path": path, "output_mode": "content"}

    def prompt_words(self, yes):
        servers = self.spell_servers({"person": self.server("prompts", "allow" if yes else "deny")})
        return ["--permission-prompt-tool", "mcp__person__ask", "--mcp-config", json.dumps(servers)]


class Gemini(Driver):
    name = "gemini"
    program = "@google/gemini-cli/node_modules/.bin/gemini"
    words = ["-m", "gemini-2.5-flash", "-p", "go", "--approval-mode", "yolo",
             "--include-directories", "{root}"]
    env = {"GOOGLE_GEMINI_BASE_URL": URL, "GEMINI_API_KEY": "dummy-model-key",
           "GEMINI_CLI_TRUST_WORKSPACE": "true", "GEMINI_CLI_NO_RELAUNCH": "true"}
    login = "home/.gemini/oauth_creds.json"
    server_file, server_tool = "home/.gemini/settings.json", "mcp_{}_ask"
    settings = {"home/.gemini/settings.json": """\
{
    // a comment
    "security": {"auth": {"selectedType": "gemini-api-key"}},
    "privacy": {"usageStatisticsEnabled": false}
}
"""}

    def __init__(self, box):
        super().__init__(box)
        if int(box.call("node", "-p", "parseInt(process.versions.node)").stdout) < 20:
            pytest.skip("Gemini CLI needs Node.js 20")

    def shell(self, command):
        return "run_shell_command", {"command": command}

    def write(self, path, text):
        return "write_file", {"file_path": path, "content": text + "\n"}

    def read(self, path):
        return "read_file", {"file_path": path}

    def search(self, pattern, path):
        return "grep_search", {"pattern": pattern, "dir_path": path}

    def forbid(self, program):
        self.box.write("home/.gemini/policies/mine.toml", f"""[[rule]]
toolName = "run_shell_command"
commandPrefix = "{program}"
decision = "deny"
priority = 900
""")


class OpenCode(Driver):
    name = "opencode"
    program = "opencode-ai/node_modules/opencode-linux-*64/bin/opencode"
    words = ["run", "go"]
    env = {"npm_config_offline": "true", "OPENCODE_DISABLE_MODELS_FETCH": "true"}
    login = "home/.local/share/opencode/mcp-auth.json"
    server_file, server_tool = "home/.config/opencode/opencode.json", "{}_ask"
    settings = {"home/.config/opencode/opencode.json": json.dumps({
        "$schema": "https://opencode.ai/config.json",
        "model": "mock/m", "permission": {"external_directory": "allow"},
        "provider": {"mock": {"npm": "@ai-sdk/openai-compatible", "models": {"m": {}},
                              "options": {"baseURL": f"{URL}/v1", "apiKey": "dummy"}}}}, indent=2)}

    def shell(self, command):
        return "bash", {"command": command, "description": "a test"}

    def write(self, path, text):
        return "write", {"filePath": path, "content": text + "\n"}

    def read(self, path):
        return "read", {"filePath": path}

    def search(self, pattern, path):
        return "grep", {"pattern": pattern, "path": path}

    def spell_servers(self, words):
        return {"mcp": {name: {"type": "local", "command": argv} for name, argv in words.items()}}

    def forbid(self, program):
        [(path, text)] = self.settings.items()
        settings = json.loads(text)
        settings["permission"]["bash"] = {"*": "allow", f"{program} *": "deny"}
        self.box.write(path, json.dumps(settings))


DRIVERS = {driver.name: driver for driver in (Codex, Claude, Gemini, OpenCode)}
