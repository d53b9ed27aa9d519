"""`ultari hook`, fed what the agents send. tests/agents has the real agents."""

import ctypes
import json
import shlex
import signal
import threading

import pytest

from support import approver
from support.box import PIPE, finish, wait_until

PREFIX = "{root}/home/.config/ultari/agents/claude-shell"
CLAUDE = {"CLAUDE_PROJECT_DIR": "{root}/ws", "CLAUDE_CODE_SHELL_PREFIX": PREFIX}


@pytest.fixture(autouse=True)
def project(box):
    box.profile({"**/*.key": "deny"})
    box.write("home/.ssh/id", "dummy")
    box.write("ws/open/a.txt")
    box.write("ws/closed/a.key", "dummy")
    box.symlink("ws/linked/to", "{root}/outside/far")
    box.symlink("outside/far/on", "{root}/home/.ssh")


def message(box, tool, arguments, **more):
    return box.expand(json.dumps({
        "hook_event_name": "PreToolUse", "session_id": "s1", "cwd": "{root}/ws",
        "tool_name": tool, "tool_input": arguments, **more}))


def hook(box, agent, tool, arguments, flags=(), env=(), **more):
    """Gives the decision, what the model is told, and the input that is handed back."""
    result = box.ultari("hook", *flags, agent, input=message(box, tool, arguments, **more),
                        env={**CLAUDE, **dict(env)})
    if result.returncode != 0:
        assert result.returncode == 2 and result.stderr.startswith("ultari: "), result
        return "deny", result.stderr, None
    answer = json.loads(result.stdout)
    inner = answer["hookSpecificOutput"]
    if agent == "gemini":
        return answer["decision"], answer.get("reason"), inner.get("tool_input")
    return tuple(map(inner.get, ("permissionDecision", "permissionDecisionReason", "updatedInput")))


def patch(*lines):
    return {"patchText": "\n".join(["*** Begin Patch", *lines, "*** End Patch"])}


CALLS = [
    ("claude", "Read", {"file_path": "{root}/ws/open/a.txt"}, "allow"),
    ("claude", "Read", {"file_path": "~/.ssh/id"}, "deny"),
    ("claude", "Read", {"file_path": "linked/to/on/id"}, "deny"),
    ("claude", "Read", {"file_path": "closed/a.key\u3000"}, "deny"),
    ("claude", "Read", {"file_path": "/proc/self/environ"}, "deny"),
    ("claude", "Read", {"file_path": "a\0b"}, "deny"),
    ("claude", "Read", {"file_path": 1}, "deny"),
    ("claude", "Write", {"file_path": "new/a", "content": "\0"}, "allow"),
    ("claude", "Write", {"file_path": "linked/to/a"}, "deny"),
    ("claude", "Edit", {"file_path": ".git/hooks/pre-commit"}, "deny"),
    ("claude", "Write", {"file_path": "~/.claude/plans/a.md"}, "allow"),
    ("claude", "Write", {"file_path": "~/.claude/plans/../settings.json"}, "deny"),
    ("claude", "Grep", {"path": "open", "glob": "**/*.{c,h}"}, "allow"),
    ("claude", "Grep", {}, "deny"),
    ("claude", "Grep", {"path": "linked"}, "deny"),
    ("claude", "Glob", {"path": "open", "pattern": "{root}/ws/open/*"}, "allow"),
    ("claude", "Glob", {"path": "open", "pattern": "{root}/home/.s*/*"}, "deny"),
    ("claude", "Glob", {"path": "open", "pattern": "../closed/*"}, "deny"),
    ("claude", "WebFetch", {"url": "https://good.test/a?b"}, "allow"),
    ("claude", "WebFetch", {"url": "https://bad.test/"}, "deny"),
    ("claude", "WebFetch", {"url": "https://good.test@bad.test/"}, "deny"),
    ("claude", "WebFetch", {"url": "http://localhost:8080/"}, "deny"),
    ("claude", "Monitor", {"ws": {"url": "wss://bad.test"}}, "deny"),
    ("claude", "New", {"text": "words", "path": "open/a.txt"}, None),
    ("claude", "New", {"items": [{"to": "{root}/outside/a"}]}, "deny"),
    ("claude", "New", {"sourceFile": "closed/a.key"}, "deny"),
    ("claude", "New", {"uri": "file://{root}/home/.ssh/id"}, "deny"),
    ("claude", "New", {"command": "true"}, "deny"),
    ("claude", "Agent", {"prompt": "/review"}, None),
    ("gemini", "read_file", {"file_path": "open/a.txt"}, "allow"),
    ("gemini", "read_file", {"file_path": "closed/a%2Ekey"}, "deny"),
    ("gemini", "write_file", {"file_path": ".env"}, "deny"),
    ("gemini", "web_fetch", {"prompt": "see https://good.test/ now"}, "allow"),
    ("gemini", "web_fetch", {"prompt": "https://good.test/\u00a0https://bad.test/"}, "deny"),
    ("gemini", "web_fetch", {"prompt": "https://good.test\x85@bad.test/"}, "deny"),
    ("opencode", "write", {"filePath": ".env"}, "allow"),
    ("opencode", "write", {"filePath": "opencode.json"}, "deny"),
    ("opencode", "apply_patch", patch("*** Add File: a", "+*** Add File: /a"), "allow"),
    ("opencode", "apply_patch", patch("*** Update File: a", "*** Move to:../outside/a"), "deny"),
    ("opencode", "apply_patch", patch("*** Delete File: .git/config\r"), "deny"),
    ("opencode", "task", {"prompt": "@open/a.txt, @absent.key, me@closed/a.key, @ @/a"}, "allow"),
    ("opencode", "task", {"prompt": "see `@closed/a.key` and @open/../closed/a.key"}, "allow"),
    ("opencode", "task", {"prompt": "see @closed/a.key."}, "deny"),
    ("opencode", "task", {"prompt": "(@~/.ssh/id\u00a0)"}, "deny"),
    ("opencode", "task", {"prompt": "@a,@../ws/linked/to/on/id..."}, "deny"),
    ("opencode", "task", {"prompt": "@ws/closed/a.key"}, "deny"),
    ("opencode", "task", {"prompt": "@/proc/self/task/1/environ"}, "deny"),
    ("codex", "view_image", {"path": "~/.ssh/id"}, "deny"),
]


def test_tools_obey_the_policy(box):
    box.call("git", "init", "-q")
    assert [(*call[:3], hook(box, *call[:3], flags=["--grant", "host:good.test"])[0])
            for call in CALLS] == CALLS


@pytest.mark.once
def test_claude_loads_no_skill_with_hooks_that_a_command_can_write(box):
    def decision(front, folder="open", tool="Read", path="open/deep/a.txt"):
        box.write(f"ws/{folder}/.claude/skills/a/SKILL.md", f"---\n{front}\n---\nhooks: text\n")
        return hook(box, "claude", tool, {"file_path": path})[0]

    spellings = ["hooks: {}", "'hooks' : {}", '"h\\x6foks": {}', "? hooks # a\n: {}",
                 "a: &b hooks\n*b : {}", "---\nhooks: {}", "a: b\n----\nhooks: {}"]
    assert [decision(front) for front in spellings] == ["deny"] * len(spellings)
    plain = "description: React hooks, and the like"
    assert decision(plain) == decision("hooks: {}", folder=".") == "allow"
    assert decision(plain, tool="Write") == "allow"
    assert decision(plain, tool="Write", path="new/.claude/skills/b/SKILL.md") == "deny"
    box.symlink("ws/open/.claude/skills/b/SKILL.md", "../../../later.md")
    assert decision(plain, tool="Write", path="open/later.md") == "deny"
    box.profile({"open/.claude": "read"})
    assert decision("hooks: {}") == "allow"


@pytest.mark.once
def test_claude_loads_no_such_skill_with_a_mention_or_an_inline_command(box):
    def decision(body, folder="open"):
        box.write(f"ws/{folder}/.claude/skills/a/SKILL.md", f"---\ndescription: a\n---\n{body}")
        return hook(box, "claude", "Read", {"file_path": f"{folder}/a.txt"})[0]

    for body in ("@a", "see @~/.ssh/id", "see\u3002@a", "!`true`", "```!\ntrue\n```"):
        assert decision(body) == "deny", body
    assert decision("me@example.com, `@types/node`, `vec!` and `!`") == "allow"
    assert [decision("plain", folder) for folder in ("a @b c", "a/@b")] == ["deny", "allow"]
    assert decision("@a !`true`", folder=".") == "allow"


@pytest.mark.parametrize("link, tool, path", [
    ("a", "Read", "a"), ("a", "Write", "a/b"), ("a", "Grep", "."), ("CLAUDE.md", "Read", "a"),
    (".claude/skills", "Read", "a"), (".claude/skills/a/SKILL.md", "Read", "a")])
@pytest.mark.once
def test_no_path_leads_through_the_agents_own_proc(box, link, tool, path):
    """To the hook, which has no such thread, this link leads to an absent file in the workspace."""
    arguments = {"path" if tool == "Grep" else "file_path": f"open/{path}"}
    made = box.symlink(f"ws/open/{link}", "{root}/ws/absent")
    assert hook(box, "claude", tool, arguments)[0] == "allow"
    made.unlink()
    box.symlink(made, "/proc/self/task/1/root/../../../../..{root}/ws/absent")
    assert hook(box, "claude", tool, arguments)[0] == "deny"


@pytest.mark.parametrize("skill, confined", [("ws/sub", True), ("ws", False), ("home", False)])
@pytest.mark.once
def test_the_hooks_of_a_subfolders_skill_run_in_the_sandbox(box, skill, confined):
    box.ultari("install", "claude")
    hook(box, "claude", "Bash", {"command": "true"})
    box.call(PREFIX, "touch a {root}/outside/a", env={
        **CLAUDE, "CLAUDE_CODE_SESSION_ID": "s1",
        "CLAUDE_PLUGIN_ROOT": f"{box.root}/{skill}/.claude/skills/a"})
    assert (box.ws / "a").exists() and (box.outside / "a").exists() != confined


@pytest.mark.once
def test_instructions_lead_to_nothing_hidden(box):
    def decision(text, name="CLAUDE.md"):
        file = box.write(f"ws/open/{name}", text)
        try:
            return hook(box, "claude", "Read", {"file_path": "open/deep/a.txt"})[0]
        finally:
            file.unlink()

    box.write("ws/open/more.md", "@more.md @../closed/a.key")
    box.write("ws/open/a b.key")
    for text in ("@../closed/a.key", "**@~/.ssh/id**", "a\r\n@more.md#top", "@a\\ b.key",
                 "@../linked/to/on/id", "@" * 200000):
        assert decision(text) == "deny", text[:30]
    assert decision("@~/.ssh/id", ".claude/rules/deep/a.md") == "deny"
    assert decision("@a.txt, @~/.ssh, @absent.key, me@example.com, @types/node") == "allow"
    assert hook(box, "gemini", "write_file", {"file_path": "open/GEMINI.md"})[0] == "deny"

    prompt = message(box, "", {}, hook_event_name="UserPromptSubmit")
    assert box.ultari("hook", "claude", input=prompt).stdout == "{}\n"
    box.symlink("ws/AGENTS.md", "closed/a.key")
    result = box.ultari("hook", "claude", input=prompt)
    assert result.returncode == 2 and f"{box.ws}/closed/a.key, which is hidden" in result.stderr


def test_a_short_path_is_handed_back_in_full(box):
    assert hook(box, "gemini", "replace", {"file_path": "@a", "old_string": "x"})[2] == {
        "file_path": f"{box.ws}/@a", "old_string": "x"}


def test_the_workspace_is_the_projects_wherever_the_shell_is(box):
    assert hook(box, "claude", "Write", {"file_path": "a"}, cwd="{root}/outside")[0] == "deny"
    assert hook(box, "claude", "Write", {"file_path": "../a"}, cwd="{root}/ws/open")[0] == "allow"


def test_mcp_tools_follow_their_approval_mode(box):
    box.config('[mcp_servers.a]\ndefault_tools_approval_mode = "approve"\ndisabled_tools = ["x"]\n')
    assert hook(box, "claude", "mcp__a__b", {})[0] is None
    assert hook(box, "claude", "mcp__a__x", {})[0] == "deny"
    assert hook(box, "claude", "mcp__a__b", {"path": "~/.ssh/id"})[0] == "deny"
    assert hook(box, "claude", "mcp__c__b", {}, permission_mode="default")[0] == "ask"
    for server, decision in (("a", "allow"), ("c", "deny")):
        assert hook(box, "gemini", "mcp_a_b", {},
                    mcp_context={"server_name": server, "tool_name": "b"})[0] == decision


@pytest.mark.parametrize("mode, flags, decision", [
    ("default", [], "ask"), ("bypassPermissions", [], "deny"), ("auto", [], "deny"),
    ("default", ["-a", "never"], "deny")])
@pytest.mark.once
def test_claudes_prompt_is_used_only_where_a_person_answers_it(box, mode, flags, decision):
    assert hook(box, "claude", "Write", {"file_path": "{root}/outside/a"}, flags,
                permission_mode=mode)[0] == decision


def start_waiting(box, *call):
    process = box.spawn(box.binary, "hook", *approver.WAIT, "opencode", stdin=PIPE)
    process.stdin.write(message(box, *call))
    process.stdin.close()
    process.stdin = None
    return process


def test_a_yes_lasts_for_the_agents_session(box):
    call = ("write", {"filePath": "{root}/outside/a"})
    assert '"allow"' in approver.attend(box, start_waiting(box, *call), "session").stdout
    assert hook(box, "opencode", *call)[0] == "allow"
    decision, told, _ = hook(box, "opencode", *call, session_id="s2")
    assert decision == "deny" and f"request write:{box.outside}/a --reason" in told


@pytest.mark.parametrize("text", [
    "", "{", "[]", '{"hook_event_name": "PreToolUse", "cwd": "/"}', "[" * 100000,
    '{"hook_event_name": "Stop", "cwd": "/", "cwd": "/"}', " " * (65 << 20)], ids=len)
@pytest.mark.once
def test_bad_input_blocks(box, text):
    result = box.ultari("hook", "claude", input=text)
    assert (result.returncode, result.stdout) == (2, "") and result.stderr


@pytest.mark.parametrize("rest, status", [
    ("gemini >/dev/null", 0), ("gemini >/dev/full", 2), ("gemini --unknown", 2), ("unknown", 2),
    ("gemini more", 2), ("gemini --session s1", 2), ("", 2)])
@pytest.mark.once
def test_every_failure_has_the_status_that_blocks(box, rest, status):
    call = message(box, "read_file", {"file_path": "open/a.txt"})
    result = box.call("sh", "-c", f"{box.binary} hook {rest}", input=call)
    assert (result.returncode, bool(result.stderr)) == (status, bool(status))


def test_bad_settings_block(box):
    call = ("gemini", "read_file", {"file_path": "open/a.txt"})
    assert "outside ultari agent" in hook(box, *call, env={"ULTARI_AGENT_OPTIONS": "--yolo"})[1]
    box.config("sandbox_mode = ")
    assert "config.toml:1" in hook(box, *call)[1]


@pytest.mark.parametrize("command", [
    "touch {root}/outside/a", "}; touch {root}/outside/a; {", "'; touch {root}/outside/a; '",
    "echo \"$(touch {root}/outside/a)\" `touch {root}/outside/b`", "a=1 fi\ntouch ../../outside/a",
    "{root}/ultari hook gemini --yolo <<<x; touch {root}/outside/a #"])
@pytest.mark.once
def test_no_part_of_a_rewritten_command_runs_outside(box, command):
    box.symlink("ultari", box.binary)
    line = hook(box, "gemini", "run_shell_command", {"command": f"touch ../ran\n{command}"})[2]
    box.call("bash", "-c", line["command"], cwd="ws/open")
    assert (box.ws / "ran").exists()
    assert [path.name for path in box.outside.iterdir()] == ["far"]


def test_a_command_cannot_reach_geminis_temporary_files(box):
    """Not those of a later command either, which Gemini CLI reads back through any link."""
    box.config('sandbox_mode = "workspace-write"\n')
    env = {"TMPDIR": str(box.mkdir("temp"))}
    box.mkdir("temp/gemini-shell-own")
    command = ("cd $TMPDIR; echo ready; read; for f in gemini-shell-own gemini-shell-later "
               "gemini-ide-1 gemini/ide gemini-other; do mkdir -p $f; ln -s a $f/link; done")
    line = hook(box, "gemini", "run_shell_command", {"command": command}, env=env)[2]["command"]
    process = box.spawn("bash", "-c", line, env=env, stdin=PIPE)
    assert process.stdout.readline() == "ready\n"
    box.mkdir("temp/gemini-shell-later")
    process.stdin.write("\n")
    finish(process)
    assert [link.parent.name for link in (box.root / "temp").rglob("*") if link.is_symlink()] == [
        "gemini-other"]


@pytest.mark.once
def test_geminis_commands_start_with_no_broker(box):
    box.config('sandbox_mode = "workspace-write"\n')
    env = {"TMPDIR": str(box.mkdir("temp"))}
    own = box.mkdir("temp/gemini-shell-own")
    line = hook(box, "gemini", "run_shell_command", {"command": f"touch a {own}/a"},
                flags=["--watch", "none"], env=env)[2]["command"]
    result = box.call("bash", "-c", line, env=env)
    assert (box.ws / "a").exists() and not (own / "a").exists(), result.stderr


def test_a_command_cannot_plant_a_program_that_the_agent_finds_in_its_path(box):
    box.config('sandbox_mode = "workspace-write"\n')
    box.write("ws/.venv/bin/old")
    env = {"PATH": "{root}/ws/.venv/bin:node_modules/.bin:/usr/bin:/bin"}
    command = ("rm -r .venv && mkdir -p .venv node_modules/.bin made && touch made/git; "
               "ln -s ../made .venv/bin; mv made .venv/bin; mkdir -p .venv/bin; "
               "for f in .venv/bin node_modules/.bin; do touch $f/bash $f/git $f/pytest; done")
    line = hook(box, "gemini", "run_shell_command", {"command": command}, env=env)[2]["command"]
    result = box.call("bash", "-c", line, env=env)
    for folder in (".venv/bin", "node_modules/.bin"):
        assert [path.name for path in (box.ws / folder).iterdir()] == ["pytest"], result.stderr
    assert hook(box, "claude", "Write", {"file_path": ".venv/bin/git"}, env=env)[0] == "deny"


def claude_shell(box, command, **env):
    word = shlex.quote(f" {command}")
    script = f"true && eval {word} < /dev/null && pwd -P >| {box.outside}/cwd"
    (box.outside / "cwd").unlink(missing_ok=True)
    return box.call(PREFIX, script, env={"CLAUDE_CODE_SESSION_ID": "s1", **env})


def test_claudes_shell_needs_its_hook_and_the_hook_its_shell(box):
    assert "does not lead to ultari" in hook(box, "claude", "Bash", {"command": "true"},
                                             session_id="s0")[1]
    box.ultari("install", "claude")
    assert claude_shell(box, "touch a").returncode == 125 and not (box.ws / "a").exists()
    assert hook(box, "claude", "Bash", {"command": "true"})[0] == "allow"
    assert claude_shell(box, "touch a; cd open; ls /dev/fd/").stdout.split() == list("0123")
    assert (box.outside / "cwd").read_text() == f"{box.ws}/open\n"
    assert claude_shell(box, "touch ../outside/a", **CLAUDE).returncode == 1


def test_a_yes_at_claudes_prompt_starts_that_command_once(box):
    box.write("codex-home/rules/a.rules", 'prefix_rule(["touch"], decision="prompt")\n')
    box.ultari("install", "claude")
    call = {"command": " touch a"}
    assert hook(box, "claude", "Bash", call, permission_mode="default")[0] == "ask"
    assert [claude_shell(box, f"touch {name}").returncode for name in "baa"] == [126, 0, 126]
    # After a no the shell never starts, and a later call in another mode is not asked about.
    assert hook(box, "claude", "Bash", call, permission_mode="default")[0] == "ask"
    assert hook(box, "claude", "Bash", call, permission_mode="auto")[0] == "allow"
    assert claude_shell(box, "touch a").returncode == 126


@pytest.mark.parametrize("words, decision", [
    ("write:{root}/outside host:a.test --reason a", "ask"),
    ("write:{root}/ws/linked/to --reason a", "allow"), ("write:a --reason a", "allow"),
    ("write:{root}/outside --reason a; true", "allow")])
@pytest.mark.once
def test_claudes_prompt_gets_only_a_request_that_is_what_it_seems(box, words, decision):
    """The others run in the sandbox, and ask from there."""
    box.ultari("install", "claude")
    assert hook(box, "claude", "Bash", {"command": f"ultari request {words}"},
                permission_mode="default")[0] == decision


@pytest.mark.once
def test_a_yes_at_claudes_prompt_gives_only_the_path_that_it_showed(box):
    """A command that runs meanwhile may keep swapping that folder with a link."""
    box.ultari("install", "claude")
    shown, link = box.ws / "open", box.symlink("ws/link", "{root}/home/.ssh")
    command = f" ultari request read:{shown} --reason a"

    def request(session):
        hook(box, "claude", "Bash", {"command": command}, permission_mode="default",
             session_id=session)
        claude_shell(box, command[1:], CLAUDE_CODE_SESSION_ID=session)

    def swap():
        exchange, here = ctypes.CDLL(None).renameat2, -100
        while not done.is_set():
            exchange(here, bytes(shown), here, bytes(link), 2)

    request("calm")
    done = threading.Event()
    swapper = threading.Thread(target=swap)
    swapper.start()
    try:
        for number in range(25):
            request(f"s{number}")
    finally:
        done.set()
        swapper.join()
    assert {saved["grant"] for saved in box.json("grants", "--json")} == {f"read:{shown}"}


def test_a_hook_that_waits_too_long_blocks(box):
    process = start_waiting(box, "write", {"filePath": "{root}/outside/a"})
    wait_until(lambda: approver.waiting(box), "the question")
    process.send_signal(signal.SIGALRM)
    result = finish(process)
    assert result.returncode == 2 and "no answer came in time" in result.stderr


@pytest.mark.once
def test_the_hook_ends_before_the_agent_gives_up_on_it(box):
    """An agent goes on with a call whose hook has timed out."""
    call = message(box, "read_file", {"file_path": "open/a.txt"})
    traced = box.call("strace", "--trace=alarm,setitimer", box.binary, "hook", "gemini", input=call)
    assert "3600" in traced.stderr
    assert box.ultari("install", "claude").returncode == 0
    [entry] = json.loads((box.home / ".claude/settings.json").read_text())["hooks"]["PreToolUse"]
    assert entry["hooks"][0]["timeout"] > 3600


def test_a_command_cannot_undo_the_route_through_a_linked_file(box):
    real = box.write("ws/claude.json", "{}")
    box.symlink("home/.claude/settings.json", real)
    box.ultari("install", "claude")
    before = real.read_text()
    hook(box, "claude", "Bash", {"command": "true"})
    claude_shell(box, "echo >claude.json; rm claude.json; touch other")
    assert real.read_text() == before and (box.ws / "other").exists()


@pytest.mark.parametrize("agent, folder", [("claude", "home/.claude"), ("codex", "codex-home")])
def test_a_fenced_agent_gets_its_state_and_not_its_settings(box, agent, folder):
    """A script stands in for the agent."""
    state = "$CLAUDE_CONFIG_DIR" if agent == "claude" else "$CODEX_HOME"
    box.write(f"bin/{agent}", f"""#!/bin/sh
cd {state}; echo state >state; echo login >.credentials.json; echo "$MY_KEY$OTHER_API_KEY"
for file in {"settings.json hooks" if agent == "claude" else "config.toml environments.toml"}; do
    echo "# planted" >>$file; rm -f $file; echo "# planted" >$file
done; cat ~/.ssh/id; touch {{root}}/outside/a
""").chmod(0o755)
    box.config('sandbox_mode = "workspace-write"\n[model_providers.a]\nenv_key = "MY_KEY"\n')
    result = box.ultari("agent", agent, env={"PATH": "{root}/bin:/usr/bin:/bin",
                                             "MY_KEY": "mine", "OTHER_API_KEY": "other"})
    assert "other" not in result.stdout and "dummy" not in result.stdout
    assert "mine" in result.stdout or agent == "claude"
    assert (box.root / folder / ".credentials.json").read_text() == "login\n", result.stderr
    assert list((box.root / folder).rglob("state"))
    assert box.call("grep", "-rl", "planted", box.root / folder).stdout == ""
    assert not (box.outside / "a").exists()
    assert "no fence" in box.ultari("agent", "--yolo", agent).stderr


def test_the_commands_of_a_fenced_agent_keep_the_projects_trust_and_rules(box):
    box.config("")
    box.call("git", "init", "-q")
    box.write("ws/.codex/rules/a.rules", 'prefix_rule(["mkdir"], decision="forbidden")\n')
    box.write("ws/.codex/config.toml", '[shell_environment_policy]\nexclude = ["HIDDEN"]\n')
    assert box.ultari("trust", "--yes").returncode == 0
    box.write("bin/claude", """#!/bin/sh
for line in 'touch a' 'mkdir b' 'echo "[$HIDDEN]"'; do $CLAUDE_CODE_SHELL_PREFIX "$line"; done
""").chmod(0o755)
    env = {"PATH": "{root}/bin:/usr/bin:/bin", "HIDDEN": "text"}
    result = box.ultari("agent", "claude", env=env)
    assert (box.ws / "a").exists() and not (box.ws / "b").exists(), result.stderr
    assert result.stdout == "[]\n"
    assert "leave that out" in box.ultari("agent", "claude", "--settings=a", env=env).stderr
