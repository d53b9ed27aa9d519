"""Rules files give Codex's answers, and meet Windows's names. Unit tests have the scripts."""

import json

import pytest

from rule_vectors import each_case, try_case
from wine import needs_vectors


def check(box, text, *words):
    box.write("ws/a.rules", text)
    return box.ultari("execpolicy", "check", "--rules", ".\\a.rules", *words)


@needs_vectors
@each_case
def test_vector(box, case):
    try_case(box, check, case)


def test_a_host_executable_has_a_windows_path(box):
    text = 'prefix_rule(["git"])\r\nhost_executable("git", [r"D:\\Git\\git.exe"])\r\n'
    listed, other = (json.loads(check(box, text, "--resolve-host-executables", path).stdout)
                     for path in ["d:\\git\\GIT.EXE", "D:\\other\\git.exe"])
    assert listed["matchedRules"][0]["prefixRuleMatch"]["resolvedProgram"] == "D:\\git\\GIT.EXE"
    assert other == {"matchedRules": []}


def decide(box, *argv):
    box.write("home/.codex/rules/a.rules",
              'prefix_rule(["git"])\nprefix_rule(["git", "push"], "forbidden")')
    return box.json("explain", "--json", "-a", "untrusted", "run", "--", *argv)["decision"]


@pytest.mark.parametrize("argv, decision", [
    (["Git.exe", "fetch"], "allow"), (["cmd", "/c", "dir & GIT push"], "deny"),
    (["cmd", "/c", "git %A%"], "ask"), (["powershell.exe", "-Command", "git fetch; ls"], "allow"),
    (["powershell.exe", "-EncodedCommand", "ZwBpAHQAIABmAGUAdABjAGgA"], "ask")])
def test_rules_see_inside_the_shells(box, argv, decision):
    assert decide(box, *argv) == decision


def test_no_rule_vouches_for_what_cmd_finds_in_the_workspace(box):
    box.write("ws/git.txt", "")
    assert decide(box, "cmd", "/c", "git fetch") == "allow"
    box.write("ws/Git.bat", "")
    assert decide(box, "cmd", "/c", "git fetch") == "ask"
