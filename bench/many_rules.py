"""Times what 1,000 rules add to a run, and `execpolicy check` beside Codex's."""

import argparse
import os
import sys
import tempfile
from functools import partial
from pathlib import Path

import measure
from command_line import CommandLine, fitted, scaled
from main import report, take_turns
from rows import Row, Target

RULES = 1000
RULE = ('prefix_rule(pattern = ["tool{0}", ["build", "test"]], decision = "prompt", '
        'justification = "Rule {0}")\n')
RUN = Row("run", "run -- true, with {:,} rules and with none", (),
          (Target(1, beyond="no rules"),))
CHECKS = {"check": Row("check", "execpolicy check, one rule", (), (Target(0.5, "codex"),),
                       output='{"matchedRules":[{'),
          "check-many": Row("check-many", "execpolicy check, {:,} rules", (),
                            (Target(0.5, "codex"),), output='{"matchedRules":[{')}

Commands = dict[str, tuple[list[str], dict[str, str]]]


def make_home(home: Path, rules: int) -> dict[str, str]:
    (home / ".codex/rules").mkdir(parents=True)
    (home / ".codex/config.toml").write_text('sandbox_mode = "workspace-write"\n')
    if rules:
        (home / ".codex/rules/default.rules").write_text("".join(map(RULE.format, range(rules))))
    return {"HOME": str(home), "PATH": "/usr/bin:/bin", "LANG": "C.UTF-8"}


def time_row(row: Row, commands: Commands, options: argparse.Namespace) -> bool:
    samples = take_turns({name: partial(measure.milliseconds, row, *command)
                          for name, command in commands.items()}, options.rounds)
    return report(fitted(row, options, RULES), samples, {})


def main() -> int:
    options = CommandLine("rules", __doc__, rounds=200, needs_peers=True).read()
    programs = {"ultari": options.ultari}
    for native in options.peers.glob("@openai/codex-linux-*/vendor/*/bin/codex"):
        programs["codex"] = native

    with tempfile.TemporaryDirectory(prefix="ultari-bench-", dir="/var/tmp") as folder:
        root = Path(folder).resolve()
        many = scaled(RULES, options)
        envs = {name: make_home(root / name, rules) for name, rules in (
            ("run", many), ("none", 0), ("check", 1), ("check-many", many))}
        (root / "project").mkdir()
        os.chdir(root / "project")
        run = [str(options.ultari), "run", "--", "true"]
        good = time_row(RUN, {"ultari": (run, envs["run"]), "no rules": (run, envs["none"])},
                        options)
        for name, row in CHECKS.items():
            words = ["execpolicy", "check", "--rules", f"{root / name}/.codex/rules/default.rules",
                     "tool0", "test"]
            good &= time_row(row, {who: ([str(program), *words], envs[name])
                                   for who, program in programs.items()}, options)
        os.chdir("/")
    return 0 if good else 1


if __name__ == "__main__":
    sys.exit(main())
