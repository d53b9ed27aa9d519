"""At a documented limit the job is done, within caps on memory and time. One past it is refused.

These are the limits of settings, rules, patches and hooks. The other test_limits files have the
rest. Limits that a feature's own tests reach are not repeated.
"""

import json
import os

import pytest

from support.approver import WAIT, attend
from support.limits import GIB, KIB, MIB, Table, capped, comments, lines, path_of
from support.mounts import remount

pytestmark = pytest.mark.once
limit = Table()


def run(box, *flags, **options):
    return box.ultari("run", "-s", "workspace-write", *flags, "--", "true", **options)


def configured(box, text):
    box.config(text)
    return box.ultari("run", "--", "true")


def profile(box, text, extends=":workspace"):
    return configured(box, f'default_permissions = "p"\n[permissions.p]\nextends = "{extends}"\n'
                      + text)


@limit(4 * MIB, "config.toml")
def config_bytes(box, size):
    return configured(box, comments(size))


@limit(64, "nested")
def config_depth(box, size):
    return configured(box, ".".join("a" * size) + " = 1\n")


@limit(4096, "4096 dots")
def config_dots(box, size):
    return configured(box, f'model = "{"." * size}"\n')


@limit(4096, "dots")
def config_dots_before_brackets(box, size):
    dots = [128] * 31 + [size - 128 * 31]
    return configured(box, "".join(f'a{n} = ["{"." * count}", []]\n'
                                   for n, count in enumerate(dots)))


@limit(4095, "4095")
def config_path(box, size):
    return profile(box, f'filesystem = {{ "{path_of(size)}" = "read" }}')


@limit(256, "256 patterns")
def glob_alternatives(box, size):
    names = ",".join(f"{n:x}" for n in range(size))
    return profile(box, f'filesystem.":workspace_roots" = {{ "*.{{{names}}}" = "deny" }}')


@limit(64, "64 ancestors")
def profile_ancestors(box, size):
    return profile(box, lines('[permissions.p{n}]\nextends = "p{next}"', size - 1)
                   + f'[permissions.p{size - 1}.filesystem]\n":root" = "read"', extends="p0")


@limit(256, "256 workspace roots")
def profile_roots(box, size):
    for n in range(size):
        box.mkdir(f"outside/{n}")
    return profile(box, "[permissions.p.workspace_roots]\n"
                   + lines('"{{root}}/outside/{n}" = true', size))


def entries(box, size, form):
    return configured(box, 'default_permissions = "p"\n[permissions.p.filesystem]\n'
                      '":root" = "read"\n"{root}/ws" = "write"\n' + lines(form, size - 2))


@limit(4096, "4096 paths")
def profile_entries(box, size):
    return entries(box, size, '"{{root}}/ws/{n}" = "deny"')


@limit(4096, "4096 paths", slow=True)
def profile_entries_that_exist(box, size):
    for n in range(size):
        box.mkdir(f"outside/{n}")
    return entries(box, size, '"{{root}}/outside/{n}" = "write"')


@limit(4096, "4096 paths")
def profile_globs(box, size):
    return entries(box, size, '"{{root}}/ws/**/*.{n}" = "deny"')


@limit(16384, "16384", margin=256)
def profile_entries_over_all_roots(box, size):
    for n in range(63):  # And the workspace.
        box.mkdir(f"outside/{n}")
    box.config('default_permissions = "p"\n[permissions.p.workspace_roots]\n'
               + lines('"{{root}}/outside/{n}" = true', 63)
               + '[permissions.p.filesystem.":workspace_roots"]\n'
               + lines('{n} = "read"', size // 64))
    return box.ultari("status")


@limit(4096, "4096")
def project_variables(box, size):
    box.config('[projects."{root}/ws"]\ntrust_level = "trusted"')
    box.call("git", "init")
    for name, count in ("codex", 2048), ("ultari", size - 2048):
        box.write(f"ws/.{name}/config.toml",
                  "[shell_environment_policy.set]\n" + lines(name + '{n} = ""', count))
    return box.ultari("status")


@limit(MIB, "npmrc")
def settings_that_may_hold_a_secret(box, size):
    return box.run("cp", box.write("home/.npmrc", comments(size)), "/dev/null")


@limit(4096, "4096 items")
def variables_set(box, size):
    return configured(box, "[shell_environment_policy.set]\n" + lines('V{n} = "{n}"', size))


@limit(4096, "4096 items")
def variables_excluded(box, size):
    box.env.update({f"KEPT{n}": "1" for n in range(100)})
    return configured(box, "[shell_environment_policy.filters]\n"
                      + lines('"*V{n}" = "exclude"', size))


def repository(box):
    box.call("git", "init")
    box.write("ws/.git/config", "")


@limit(4 * MIB, "config")
def git_config_bytes(box, size):
    repository(box)
    box.write("ws/.git/config", comments(size))
    return run(box)


@limit(256, "256 files")
def git_includes(box, size):
    repository(box)
    box.write("ws/.git/config", lines("[include]\npath = file{n}", size))
    return run(box)


@limit(4096, "4096 submodules")
def git_submodules(box, size):
    repository(box)
    box.write("ws/.gitmodules", lines('[submodule "m{n}"]\npath = m{n}', size))
    return run(box)


@limit(256, "256")
def rules_files(box, size):
    for n in range(size):
        box.write(f"codex-home/rules/{n}.rules", f'prefix_rule(["tool{n}"])\n')
    return run(box)


@limit(4 * MIB, "a.rules")
def rules_bytes(box, size):
    rules = lines('prefix_rule(["tool{n}", "word"])', size // 256)
    box.write("codex-home/rules/a.rules", rules + comments(size - len(rules)))
    return run(box)


def rules(box, *texts):
    for n, text in enumerate(texts):
        box.write(f"codex-home/rules/{n}.rules", text)
    return run(box)


@limit(10_000_000, "steps", margin=100_000, slow=True)
def rules_steps(box, size):
    """A round takes two."""
    return rules(box, f"r = range(1000)\nfor a in range({size // 2000}):\n  for b in r: pass")


@limit(64 * MIB, "MiB to run", margin=2 * MIB)
def rules_memory(box, size):
    return rules(box, f"a = 'a' * 16384\nx = [a + a for n in range({size // 32768})]")


@limit(256, "nested", margin=4)
def rules_depth(box, size):
    return rules(box, "x = " + "-" * size + "1")


@limit(64 * MIB, "rules take more", margin=2 * MIB)
def rules_defined_bytes(box, size):
    return rules(box, *[f"prefix_rule(['a' * {MIB}])"] * (size // MIB))


def judged(box, *argv):
    box.write("codex-home/rules/a.rules", 'prefix_rule(["shred"], decision = "forbidden")')
    return box.run(*argv)


@limit(64, "64", margin=1)
def command_wrappers(box, size):
    return judged(box, *["env"] * size, "true")


@limit(8 * MIB, "8 MiB", margin=MIB // 2)
def command_bytes(box, size):
    return judged(box, *["env"] * 15, "true", *["a" * (size // 16 // 8)] * 8)


@limit(4112, "4112")
def grant_bytes(box, size):
    return box.ultari("status", "--grant", "env:".ljust(size, "A"))


@limit(128, "128 bytes")
def session_name(box, size):
    return run(box, "--session", "s" * size)


@limit(365 * 24 * 3600, "31536000")
def timeout(box, size):
    return run(box, "--timeout", size)


@limit(8192, "8192", slow=True)
def matches_at_start(box, size):
    for n in range(size):
        box.write(f"ws/{n % 64}/{n}.env")
    box.profile({"**/*.env": "deny"})
    return box.ultari("run", "--watch", "none", "-c", "ultari.globs=at-start", "--", "true")


@limit(64, "at most 64")
def grants_requested(box, size):
    grants = [f"write:{box.outside}/{n}" for n in range(size)]
    return attend(box, box.start(box.binary, "request", *grants, "--reason", "test", flags=WAIT),
                  "command")


@limit(16 * KIB, "16 KiB", margin=64)
def request_bytes(box, size):
    return attend(box, box.start(box.binary, "request", "port:1", "--reason", "a" * size,
                                 flags=WAIT), "command")


@limit(64 * MIB, "too large", slow=True)
def shell_file_bytes(box, size):
    with open(box.write("script", comments(size))) as script:
        return box.ultari("shell", stdin=script)


@limit(100_000, "100000")
def shell_line(box, size):
    return box.ultari("shell", input="true " + "a" * (size - 5) + "\n")


def patch(box, body):
    return box.ultari("apply-patch", "-s", "workspace-write",
                      input=f"*** Begin Patch\n{body}*** End Patch\n")


@limit(64 * MIB, "64 MiB", slow=True)
def patch_bytes(box, size):
    room = size - len("*** Begin Patch\n*** Add File: a\n*** End Patch\n")
    return patch(box, "*** Add File: a\n" + "+\n" * (room // 2 - 1) + "+" * (room % 2) + "+\n")


@limit(10_000, "10000 files", slow=True)
def patch_operations(box, size):
    return patch(box, lines("*** Add File: {n}\n+text", size))


@limit(1_000_000, "1000000 lines")
def patch_update_lines(box, size):
    box.write("ws/a", "\n" * size)
    return patch(box, "*** Update File: a\n+new\n" + "\n" * (size - 1))


@limit(1_000_000, "1000000 lines", slow=True)
def patch_chunks(box, size):
    box.write("ws/a", "a\n" * size)
    return patch(box, "*** Update File: a\n" + "@@\n-a\n" * (size // 2) + "+b\n" * (size % 2))


@limit(256 * MIB, "256 MiB", slow=True)
def patched_file_bytes(box, size):
    box.write("ws/a", "old\n" + comments(size - 4))
    return patch(box, "*** Update File: a\n-old\n+new\n")


@limit(GIB, "1024 MiB", slow=True, memory=3 * GIB)
def patched_bytes_in_all(box, size):
    for n in range(8):
        os.truncate(box.write(f"ws/{n}", "old\n"), size // 8 + (size % 8) * (n == 0))
    return patch(box, lines("*** Update File: {n}\n-old\n+new", 8))


@limit(GIB, "lines are alike", margin=GIB // 8, slow=True)
def patch_comparisons(box, size):
    """The chunk is compared to the end of each run of lines, which is one too short."""
    line = "a" * 1000 + "\n"
    runs = size // (100 * 99 * len(line))  # The bytes of both lines count.
    box.write("ws/a", (line * 99 + "b\n") * runs + line * 100)
    return patch(box, "*** Update File: a\n" + f"-{line}" * 100)


@limit(100, "100 names")
def patch_path_names(box, size):
    return patch(box, f"*** Add File: {'/'.join('a' * size)}\n+text\n")


@limit(4095, "4095 bytes")
def patch_path_bytes(box, size):
    path = (str(box.ws) + path_of(size))[:size - 1] + "c"
    return patch(box, f"*** Add File: {path}\n+text\n")


def hook(box, tool, arguments, size=0):
    call = json.dumps({"hook_event_name": "PreToolUse", "session_id": "s1", "cwd": str(box.ws),
                       "tool_name": tool, "tool_input": arguments})
    result = box.ultari("hook", "claude", input=call.ljust(size),
                        env={"CLAUDE_PROJECT_DIR": box.ws})
    if '"deny"' in result.stdout:
        result.returncode, result.stderr = 2, result.stdout
    return result


@limit(64 * MIB, "64 MiB", slow=True)
def hook_bytes(box, size):
    return hook(box, "Read", {"file_path": "a"}, size)


@limit(5000, "10000")  # An unknown tool may both read and write each.
def hook_paths(box, size):
    box.config('sandbox_mode = "workspace-write"')
    return hook(box, "New", {"paths": [f"{box.ws}/{n}" for n in range(size)]})


@limit(1_000_000, "1000000 names", slow=True)
def hook_searched_names(box, size):
    """One folder, seen in many places."""
    box.isolate()
    full, rest = divmod(size, 10_000)
    for n in range(9_999):
        box.write(f"outside/{n}", "")
    for n in range(full + rest):
        box.mkdir(f"ws/{n}")
    remount(box, f"for n in $(seq 0 {full - 1}); do mount --bind outside ws/$n; done")
    return hook(box, "Grep", {"path": str(box.ws)})


@limit(4 * MIB, "CLAUDE.md")
def instruction_bytes(box, size):
    box.write("ws/CLAUDE.md", comments(size))
    return hook(box, "Read", {"file_path": "a"})


@limit(100_000, "CLAUDE.md", margin=1000, slow=True)
def instruction_lookups(box, size):
    """An import takes two."""
    box.write("ws/CLAUDE.md", lines("@{n}", size // 2))
    return hook(box, "Read", {"file_path": "a"})


@limit(MIB, "skill")
def skill_bytes(box, size):
    box.config('sandbox_mode = "workspace-write"')
    box.write("ws/sub/.claude/skills/a/SKILL.md", comments(size))
    return hook(box, "Read", {"file_path": "sub/a"})


@limit(MIB, "too large")
def agent_settings_bytes(box, size):
    box.write("home/.gemini/settings.json", "{}".ljust(size))
    return box.ultari("install", "gemini")


@pytest.mark.parametrize("check", limit.rows)
def test_limit(new_box, check):
    check(new_box)


@pytest.mark.parametrize("word", ["a", "TOKEN=", "TOKEN='", "--token ", "x://", "-u ", "TOKEN=/../",
                                  "'Token: ", "PRIVATE KEY-----\n", "dummy-7 "])
def test_the_longest_command_line_is_masked_for_the_log(box, word):
    secrets = {f"TOKEN_{n}": f"dummy-{n}" for n in range(100)}
    result = capped(box).run("true", *[word * (120_000 // len(word))] * 10, env=secrets)
    assert result.returncode == 0, result.stderr
    logged = box.ultari("log", "--json", "--all").stdout
    assert "true" in logged and "dummy-7" not in logged
