"""`execpolicy check` gives Codex's answers."""

import json

import pytest

from rule_vectors import each_case, try_case
from support import VECTORS, needs_vectors

pytestmark = pytest.mark.once

REAL = sorted(VECTORS.glob("real/*.rules"))


def check(box, text, *words):
    box.write("ws/a.rules", text)
    return box.ultari("execpolicy", "check", "--rules", "a.rules", *words)


@needs_vectors
@each_case
def test_vector(box, case):
    try_case(box, check, case)


@needs_vectors
@pytest.mark.parametrize("path", REAL, ids=[path.name for path in REAL])
def test_a_real_file_loads_whole(box, path):
    text = path.read_text()
    assert check(box, text, "--", "echo").returncode == 0
    box.write("codex-home/rules/real.rules", text)
    listed, = box.json("status", "--json")["rules_files"]
    assert listed["prefix_rules"] == sum(line.startswith("prefix_rule(")
                                         for line in text.splitlines()) > 0
    assert box.run("echo", "hi").stdout == "hi\n"
    assert box.run("bash", "-c", "echo hi").stdout == "hi\n"


def test_the_output_byte_for_byte(box):
    rule = 'prefix_rule(["git"], "prompt", justification = "why")'
    assert check(box, rule, "ls", "--pretty").stdout == '{"matchedRules":[]}\n'
    assert check(box, rule, "--resolve-host-executables", "--", "../a/./git").stdout == (
        '{"matchedRules":[{"prefixRuleMatch":{"matchedPrefix":["git"],"decision":"prompt",'
        f'"resolvedProgram":"{box.root}/a/git","justification":"why"}}}}],"decision":"prompt"}}\n')
    assert check(box, rule, "--pretty", "ls").stdout == '{\n  "matchedRules": []\n}\n'


def test_several_files_form_one_set(box):
    box.write("ws/b.rules", 'prefix_rule(["ls"], "forbidden")')
    result = check(box, 'prefix_rule(["ls"])', "--rules", "b.rules", "--", "ls")
    assert [match["prefixRuleMatch"]["decision"]
            for match in json.loads(result.stdout)["matchedRules"]] == ["allow", "forbidden"]


@pytest.mark.parametrize("words, status", [
    ("check --rules a.rules -- ls", 0), ("--help", 0), ("check --rules absent -- ls", 1),
    ("check --rules . -- ls", 1), ("", 2), ("check -- ls", 2), ("check --rules a.rules", 2),
    ("check --rules a.rules --wrong -- ls", 2), ("test --rules a.rules -- ls", 2)])
def test_exit_statuses(box, words, status):
    box.write("ws/a.rules", "")
    assert box.ultari("execpolicy", *words.split()).returncode == status
