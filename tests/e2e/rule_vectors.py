"""Codex's answers to rules files. The tests for Windows use them too."""

import json
import re
from pathlib import Path

import pytest

FILE = Path(__file__).resolve().parents[3] / "shared" / "vectors" / "rules.jsonl"
CASES = [json.loads(line) for line in FILE.read_text().splitlines()] if FILE.exists() else []
each_case = pytest.mark.parametrize("case", CASES, ids=[case["name"] for case in CASES])


def try_case(box, check, case):
    result = check(box, case["rules"], *case["flags"], "--", *case["argv"])
    if case["expect"] == {"error": True}:
        assert (result.returncode, result.stdout) == (1, ""), result
        assert re.match(r"ultari: (\.\\)?a\.rules:[12]: ", result.stderr), result
        assert "; " in result.stderr, "a remedy follows the fault"
    else:
        assert result.returncode == 0, result
        assert json.loads(result.stdout) == case["expect"], result
