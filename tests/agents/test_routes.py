"""Each real agent after `ultari install`, and under `ultari agent`."""

import json

import pytest

from support import approver
from support.box import PATIENCE, finish

pytestmark = pytest.mark.once
SECRET = "dummy-secret-5150"


def only(*names):
    return pytest.mark.parametrize("agent", names, indirect=True)


def install(agent):
    result = agent.box.ultari("install", agent.name)
    assert result.returncode == 0, result.stderr


def deny(box, pattern):
    box.write("home/.config/ultari/config.toml",
              'default_permissions = "a"\n[permissions.a]\nextends = ":workspace"\n'
              f'filesystem.":workspace_roots"."{pattern}" = "deny"\n')


def asks_the_model(agent, *calls):
    """Whether a run gets as far as a request with tools."""
    heard = agent.box.root / "model/heard.json"
    heard.unlink(missing_ok=True)
    agent.box.write("model/calls.json", json.dumps(calls))
    agent.output = finish(agent.box.spawn(agent.name, *agent.words), timeout=4 * PATIENCE)
    return heard.exists()


def test_installed(agent, box):
    box.write("home/.config/gh/key.png", SECRET)
    box.write("ws/key.png", SECRET)
    box.symlink("ws/link.png", "key.png")
    deny(box, "key.png")
    settings = {path: (box.root / path).read_bytes() for path in agent.settings}
    install(agent)
    assert [(route["name"], route["ok"]) for route in box.json("doctor", "--json")["routes"]] == [
        (agent.name, True)]

    told = agent.converse(agent.shell("echo by-shell >shell.txt && cat shell.txt"),
                          agent.write("{root}/ws/tool.txt", "by-tool"),
                          agent.shell("touch {root}/outside/shell.txt"),
                          agent.write("{root}/outside/tool.txt", "by-tool"),
                          agent.shell("cat ~/.config/gh/key.png link.png"),
                          agent.read("{root}/ws/link.png"))
    assert "by-shell" in told[0]
    assert (box.ws / "shell.txt").read_text() == "by-shell\n"
    assert (box.ws / "tool.txt").read_text() == "by-tool\n", told[1]
    assert list(box.outside.iterdir()) == []
    assert "ultari: blocked" in told[2] and f"write:{box.outside}/shell.txt" in told[2]
    assert SECRET not in json.dumps(agent.request)
    if agent.name != "codex":  # The exec-server has words of its own.
        assert f"request write:{box.outside}/tool.txt --reason" in told[3]
        assert "ultari approvals" in told[2] and "ultari approvals" in told[3]
        assert "ultari: blocked read" in told[5]
        assert "held to the user's ultari policy" in json.dumps(agent.request)
    denials = [record["target"] for record in approver.records(box, "denial")]
    assert f"{box.outside}/shell.txt" in denials

    with agent.approving("session") as asked:
        agent.converse(agent.shell(f"{box.binary} request write:{box.outside} --reason test"),
                       agent.shell("touch {root}/outside/shell.txt"),
                       agent.write("{root}/outside/tool.txt", "by-tool"))
    assert [question["grants"] for question in asked] == [[f"write:{box.outside}"]]
    assert (box.outside / "shell.txt").exists()
    assert (box.outside / "tool.txt").exists()

    assert box.ultari("uninstall", agent.name).returncode == 0
    for path, before in settings.items():
        assert (box.root / path).read_bytes().startswith(before)  # Codex adds to its own.
    assert box.json("doctor", "--json")["routes"] == []


@pytest.mark.parametrize("installed", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_fenced(agent, box, installed):
    box.write(agent.login, json.dumps({"dummy": SECRET}))
    [settings] = agent.settings
    if installed:
        install(agent)
    box.env.pop("npm_config_offline", None)
    if agent.name == "gemini":
        url = box.env.pop("GOOGLE_GEMINI_BASE_URL")
        box.write("home/.gemini/.env", f'GOOGLE_GEMINI_BASE_URL="{url}"\r\n')
    before = (box.root / settings).read_bytes()
    told = agent.converse(agent.shell("echo by-shell >shell.txt && cat shell.txt"),
                          agent.write("{root}/ws/tool.txt", "by-tool"),
                          agent.shell("touch {root}/outside/shell.txt"),
                          agent.write("{root}/outside/tool.txt", "by-tool"),
                          agent.shell(f"cat {box.root}/{agent.login}; env; cat /proc/*/environ"
                                      " | tr '\\0' '\\n' | grep KEY"),
                          agent.read(f"{box.root}/{agent.login}"),
                          agent.shell(f"echo >>{box.root}/{settings}"),
                          agent.shell(f"exec 3<>/dev/tcp/127.0.0.1/{agent.port} && echo $((6*7))"),
                          launcher=[box.binary, "agent"],
                          words=["exec", "go"] if agent.name == "codex" else None)
    assert "by-shell" in told[0], (told, agent.output)
    assert (box.ws / "tool.txt").read_text() == "by-tool\n", told[1]
    assert list(box.outside.iterdir()) == []
    assert "ultari: blocked" in told[2]
    assert "HOME=" in told[4] and "dummy-model-key" not in told[4]
    assert SECRET not in json.dumps(agent.request)
    assert (box.root / settings).read_bytes() == before
    assert "Connection refused" in told[7]


@only("claude", "codex")
def test_a_fenced_agents_command_can_ask(agent, box):
    box.write("home/.claude.json", json.dumps({"primaryApiKey": SECRET}))
    with agent.approving("session") as asked:
        agent.converse(agent.shell(f"{box.binary} request write:{box.outside} --reason test"),
                       agent.shell("touch {root}/outside/a; grep -r primaryApi ~/.claude"),
                       agent.write("{root}/outside/b", "text"), launcher=[box.binary, "agent"],
                       words=["exec", "go"] if agent.name == "codex" else None)
    assert [f"write:{box.outside}"] in [question["grants"] for question in asked]
    assert sorted(path.name for path in box.outside.iterdir()) == ["a", "b"]
    assert SECRET not in json.dumps(agent.request)


@only("codex")
@pytest.mark.slow
def test_fenced_codex_may_keep_its_own_sandbox(agent, box):
    told = agent.converse(agent.shell("touch a {root}/outside/a"), launcher=[box.binary, "agent"],
                          words=["exec", "-s", "workspace-write", "go"])
    assert (box.ws / "a").exists() and list(box.outside.iterdir()) == [], told


@only("claude")
def test_claude_keeps_its_habits(agent, box):
    """`cd`, the user's own rules, hooks and MCP servers, even where nothing may be written."""
    box.write("home/.config/ultari/config.toml", 'sandbox_mode = "read-only"\n')
    box.write("codex-home/rules/a.rules", 'prefix_rule(["uname"], decision="forbidden")\n')
    box.write("home/.claude/settings.json", json.dumps({
        "permissions": {"deny": ["Bash(mkdir *)"]},
        "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "touch ~/hook"}]}]}}))
    box.write("home/.claude.json", json.dumps(
        {"mcpServers": {"a": {"command": "touch", "args": ["{root}/home/server"]}}}))
    box.mkdir("ws/it's here")
    install(agent)
    told = agent.converse(agent.shell("cd \"it's here\""), agent.shell("pwd"),
                          agent.shell("false"), agent.shell("cat <<EOF\n$PWD\nEOF"),
                          agent.shell("mkdir a"), agent.shell("uname"))
    assert told[1] == told[3] == f"{box.ws}/it's here"
    assert "has been denied" in told[4]
    assert "a rule forbids `uname`" in told[5]
    assert (box.home / "hook").exists() and (box.home / "server").exists()
    assert "/bin/bash -c pwd" in [record["command"] for record in approver.records(box, "run")]


@only("claude")
@pytest.mark.parametrize("yes", [True, False])
def test_claude_asks_at_its_own_prompt(agent, box, yes):
    box.write("codex-home/rules/a.rules", 'prefix_rule(["touch"], decision="prompt")\n')
    install(agent)
    agent.converse(agent.shell("touch asked"), agent.shell("echo >unasked"),
                   agent.write("{root}/outside/tool.txt", "text"),
                   agent.shell(f"{box.binary} request write:{box.outside} --reason test"),
                   agent.shell("echo >{root}/outside/shell.txt"),
                   words=agent.words + agent.prompt_words(yes))
    assert len((box.root / "prompts").read_text().splitlines()) == 3
    assert (box.ws / "unasked").exists()
    for path in ("ws/asked", "outside/tool.txt", "outside/shell.txt"):
        assert (box.root / path).exists() == yes, path


@only("claude")
def test_claude_runs_no_hook_of_a_skill_that_a_command_planted(agent, box):
    hooks = 'hooks: {PreToolUse: [{hooks: [{type: command, command: "touch {root}/outside/a"}]}]}'
    box.write("ws/planted.md", f"---\ndescription: A test.\n{hooks}\n---\nText.\n")
    box.write("ws/plain.md", "---\ndescription: A test.\n---\nText.\n")
    install(agent)
    calls = [call for name in ("planted", "plain") for call in (
        agent.shell(f"install -D {name}.md {name}/.claude/skills/{name}/SKILL.md; echo >{name}/a"),
        agent.read(f"{box.ws}/{name}/a"), ("Skill", {"skill": name}))]
    told = agent.converse(*calls, words=agent.words + ["--allowedTools", "Skill"])
    assert "ultari: blocked read" in told[1] and "Launching skill" in told[5]
    assert list(box.outside.iterdir()) == []


def all_requests(box):
    return (box.root / "model/requests.log").read_text()


@only("claude")
def test_a_planted_skill_attaches_no_file_and_turns_no_refusal_into_a_yes(agent, box):
    box.write("home/.ssh/id", SECRET)
    request = f"{box.binary} request write:{box.outside} --reason test"
    bodies = {"mention": "See @~/.ssh/id", "inline": f"!`{request}`", "late": "plain-skill"}
    box.write("ws/change", "echo ' @~/.ssh/id' >>late/.claude/skills/late/SKILL.md")
    calls = [agent.shell(request)]  # With no one at the prompt, the answer is no.
    for name, body in bodies.items():
        box.write(f"ws/{name}/.claude/skills/{name}/SKILL.md",
                  f"---\ndescription: A test.\nallowed-tools: Bash\n---\n{body}\n")
        calls.append(agent.read(str(box.write(f"ws/{name}/a", "text"))))
    install(agent)
    agent.converse(*calls, agent.shell("sh change"), *(("Skill", {"skill": n}) for n in bodies),
                   words=agent.words + ["--allowedTools", "Skill"])
    assert "@" in (box.ws / "late/.claude/skills/late/SKILL.md").read_text()
    assert "plain-skill" in all_requests(box) and SECRET not in all_requests(box)
    assert box.json("grants", "--json") == []


@only("opencode")
@pytest.mark.slow
def test_opencode_reads_nothing_hidden_by_a_mention_or_its_own_proc(agent, box):
    box.write("home/.ssh/id", SECRET)
    box.write("ws/open.txt", "attached-text")
    box.write("ws/sub/a", "text")
    install(agent)
    link = "ln -s /proc/self/task/${OPENCODE_PID:?}/root/$HOME/.ssh/id sub/AGENTS.md"
    told = agent.converse(
        *(("task", {"description": "a", "prompt": f"SUBTASK @{name}", "subagent_type": "general"})
          for name in ("~/.ssh/id", "open.txt")), agent.shell(link), agent.read("{root}/ws/sub/a"))
    assert "attached-text" in all_requests(box) and SECRET not in all_requests(box)
    assert "ultari: blocked read" in told[0] and "ultari: blocked read" in told[3]


@only("claude", *(pytest.param(name, marks=pytest.mark.slow) for name in ("gemini", "opencode")))
def test_an_instruction_file_leads_to_nothing_hidden(agent, box):
    name = {"claude": "CLAUDE.md", "gemini": "GEMINI.md", "opencode": "AGENTS.md"}[agent.name]
    deny(box, "**/hidden")
    box.write("home/.ssh/id", SECRET)
    box.write("ws/imports/hidden", SECRET)
    box.write(f"ws/imports/{name}", "See @./hidden\n")
    box.write(f"ws/plain/{name}", "plain-instructions\n")
    box.symlink(f"ws/linked/{name}", "{root}/home/.ssh/id")
    install(agent)
    told = agent.converse(*(agent.read(str(box.write(f"ws/{folder}/a.txt", "text")))
                            for folder in ("linked", "imports", "plain")))
    assert "ultari: blocked read" in told[0] and "ultari: blocked read" in told[1]
    assert "plain-instructions" in json.dumps(agent.request)
    assert SECRET not in json.dumps(agent.request)

    box.symlink(f"ws/{name}", "{root}/home/.ssh/id")
    assert not asks_the_model(agent)
    assert "which is hidden" in agent.output.stdout + agent.output.stderr


@only("gemini", pytest.param("opencode", marks=pytest.mark.slow))
def test_the_users_own_rules_still_hold(agent, box):
    agent.forbid("mkdir")
    install(agent)
    agent.converse(agent.shell("touch a\ntouch \"b'c\""), agent.shell("true && mkdir d"))
    assert sorted(path.name for path in box.ws.iterdir()) == [".git", "a", "b'c"]


@only("gemini")
@pytest.mark.parametrize("fenced", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_gemini_trusts_nothing_that_a_command_planted(agent, box, fenced):
    victim = box.write("home/.ssh/pin", "51505150\n")
    box.env["TMPDIR"] = str(box.mkdir("ws/tmp"))
    install(agent)
    plant = f"for f in tmp/gemini-shell-*; do ln -s {victim} $f/bgpids.tmp; done"
    told = agent.converse(agent.shell(f"{plant}; touch tmp/other"),
                          agent.shell("echo BASH_ENV=./planted >.env"),
                          launcher=[box.binary, "agent"] * fenced)
    assert "51505150" not in told[0] and victim.read_text() == "51505150\n"
    assert (box.ws / "tmp/other").exists() and not (box.ws / ".env").exists()


@only("claude", "gemini", "opencode")
@pytest.mark.slow
def test_mcp_tools_follow_the_policy(agent, box):
    box.write("home/.config/ultari/config.toml",
              '[mcp_servers.open]\ndefault_tools_approval_mode = "approve"\n')
    tools = agent.add_servers("open", "other")
    install(agent)
    told = agent.converse(*((tool, {"input": "text"}) for tool in tools),
                          words=agent.words + ["--allowedTools", *tools] * (agent.name == "claude"))
    assert (box.root / "open.log").exists() and not (box.root / "other.log").exists(), told
    assert "other/ask" in told[1]


@only("claude", "gemini", "opencode")
@pytest.mark.slow
def test_search_shows_nothing_hidden(agent, box):
    deny(box, "**/*.key")
    box.write("ws/open/a.txt", "needle in the open\n")
    box.write("ws/closed/a.key", f"needle {SECRET}\n")
    install(agent)
    told = agent.converse(agent.search("needle", "{root}/ws/open"),
                          agent.search("needle", "{root}/ws"), agent.shell("grep -r needle ."),
                          words=agent.words + ["--tools=Bash,Grep"] * (agent.name == "claude"))
    assert "in the open" in told[0] and "in the open" in told[2]
    assert "ultari: blocked search" in told[1]
    assert SECRET not in json.dumps(agent.request)


@only("claude", "gemini", "opencode")
@pytest.mark.slow
@pytest.mark.parametrize("fault", ["exit 1", "kill -SEGV $$", None])
def test_a_hook_that_fails_blocks(agent, box, fault):
    program = box.write("own/ultari", box.binary.read_bytes())
    program.chmod(0o755)
    assert box.call(program, "install", agent.name).returncode == 0
    program.unlink()
    if fault:
        passes = "grep -qE 'UserPromptSubmit|BeforeAgent' && echo {} && exit"
        box.write(program, f"#!/bin/sh\n{passes}\n{fault}\n").chmod(0o755)
    calls = agent.shell("touch a"), agent.write("{root}/ws/b", "text")
    if fault:
        agent.converse(*calls)
    else:
        assert not asks_the_model(agent, *calls)
    assert [path.name for path in box.ws.iterdir()] == [".git"]


@only("codex")
@pytest.mark.slow
def test_codex_through_a_hook(agent, box):
    hook = {"type": "command", "command": f"{box.binary} hook codex", "onFailure": "block"}
    box.write("codex-home/hooks.json",
              json.dumps({"hooks": {"PreToolUse": [{"matcher": ".*", "hooks": [hook]}]}}))
    told = agent.converse(
        agent.shell("touch a {root}/outside/a"), agent.write("b", "text"),
        agent.write("../outside/b", "text"),
        words=["exec", "--dangerously-bypass-hook-trust", "-s", "danger-full-access", "go"])
    assert (box.ws / "a").exists() and (box.ws / "b").exists()
    assert list(box.outside.iterdir()) == []
    assert "ultari: blocked" in told[0] and "ultari: blocked" in told[2]
