"""Trust, and the limits on a project's own config."""

import json

import pytest

from support.policy import access, notices, refusal, setting

pytestmark = pytest.mark.once

TRUSTED = '[projects."{root}/ws"]\ntrust_level = "trusted"\n'
PROFILE = 'default_permissions = "p"\n[permissions.p]\nextends = ":workspace"\n'
USERS = ('default_permissions = "mine"\n[permissions.mine]\nextends = ":workspace"\n'
         '[permissions.mine.filesystem.":workspace_roots"]\n'
         'private = "deny"\n"**/*.env" = "deny"\n')


def project(box, text, folder="ws"):
    return box.write(f"{folder}/.codex/config.toml", text)


def accept(box, **options):
    result = box.ultari("trust", "--yes", **options)
    assert result.returncode == 0, result
    return result.stdout


@pytest.mark.parametrize("level, given, approval", [
    (None, "read", "on-request"), ("trusted", "write", "on-request"),
    ("untrusted", "write", "untrusted")])
def test_defaults_follow_the_repositorys_trust(box, level, given, approval):
    box.call("git", "init")
    box.mkdir("ws/sub")
    box.config(TRUSTED.replace("trusted", level) if level else "")
    assert access(box, "ws/sub/a", cwd="ws/sub") == given
    assert setting(box, "approval", cwd="ws/sub") == approval


def test_neither_an_ancestor_nor_the_project_itself_gives_trust(box):
    box.config(TRUSTED.replace("/ws", ""))
    project(box, 'sandbox_mode = "workspace-write"\n' + TRUSTED)
    assert access(box, "ws/a") == "read"
    assert "not trusted" in notices(box)


def test_a_worktree_shares_trust_only_if_the_repository_knows_it(box):
    box.config(TRUSTED)
    box.call("sh", "-c", "git init && git -c user.name=a -c user.email=a@example.com commit "
             "--allow-empty -m a && git worktree add ../outside/real")
    assert access(box, "outside/real/a", cwd="outside/real") == "write"
    box.write("outside/copy/.git", (box.outside / "real/.git").read_text())
    assert access(box, "outside/copy/a", cwd="outside/copy") == "read"


def test_trust_and_withdraw_leave_codexs_files_alone(box):
    file = box.config(TRUSTED)
    before = file.read_bytes()
    assert box.ultari("trust", "--withdraw").returncode == 0
    assert access(box, "ws/a") == "read"
    accept(box)
    assert access(box, "ws/a") == "write"
    assert list(box.codex_home.iterdir()) == [file] and file.read_bytes() == before
    assert (box.home / ".local/state/ultari").stat().st_mode & 0o777 == 0o700


def test_a_denial_cites_a_setting_and_never_the_record_of_trust(box):
    def rule():
        return json.loads(box.ultari("explain", "--json", "write", box.outside).stdout)["rule"]
    file = box.config(TRUSTED)
    assert rule().startswith(f'":root" = "read" ({file}:')
    accept(box)
    assert rule() == '":root" = "read" (profile :workspace)'


@pytest.mark.parametrize("name", ['q"uo\\te', "new\nline", "not-utf8-\udcff"])
def test_any_folder_name_can_be_trusted(box, name):
    box.mkdir(f"ws/{name}")
    accept(box, cwd=f"ws/{name}")
    assert access(box, f"ws/{name}/a", cwd=f"ws/{name}") == "write"


def test_a_record_of_version_1_opens_and_a_later_one_is_refused(box):
    accept(box)
    [record] = (box.home / ".local/state/ultari/trust").iterdir()
    project(box, "sandbox_workspace_write.network_access = true")
    text = ('version = 1\nproject = "{root}/ws"\ntrusted = true\n[accepted]\n'
            '".codex/config.toml" = ["sandbox_workspace_write.network_access = true"]\n')
    box.write(record, text)
    assert setting(box, "network") == "on"
    box.write(record, text.replace("version = 1", "version = 2"))
    assert "newer release" in refusal(box)


@pytest.mark.parametrize("text, path, before, after", [
    ('sandbox_workspace_write.writable_roots = ["../../outside"]', "outside/a", "read", "write"),
    (PROFILE + 'filesystem = { "{root}/outside" = "write" }', "outside/a", "read", "write"),
    (PROFILE + 'workspace_roots = { "../outside" = true }', "outside/a", "read", "write"),
    (PROFILE + 'filesystem = { "~/.ssh" = "read" }', "home/.ssh/id", "none", "read"),
    (PROFILE + 'filesystem.":workspace_roots".".git" = "write"', "ws/.git/a", "read", "write"),
    ('default_permissions = "wide"', "outside/a", "read", "write"),
    (PROFILE.replace(":workspace", "wide"), "outside/a", "none", "write"),
])
def test_an_opening_waits_for_acceptance(box, text, path, before, after):
    box.config('sandbox_mode = "workspace-write"\n' + TRUSTED +
               '[permissions.wide.filesystem]\n"{root}/outside" = "write"\n')
    file = project(box, text)
    assert access(box, path) == before
    assert "ultari trust" in notices(box)
    assert str(file) in accept(box)
    assert access(box, path) == after


def test_a_changed_opening_waits_again(box):
    project(box, 'sandbox_workspace_write.writable_roots = ["{root}/outside/a"]')
    accept(box)
    project(box, 'model = "x"\nsandbox_workspace_write.network_access = true\n'
            'sandbox_workspace_write.writable_roots = ["{root}/outside/a", "{root}/outside/b"]')
    assert access(box, "outside/a") == "write"
    assert access(box, "outside/b") == "read"
    assert setting(box, "network") == "off"


def test_what_stays_within_the_workspace_needs_no_acceptance(box):
    box.config(TRUSTED)
    project(box, PROFILE.replace(":workspace", ":read-only") +
            'filesystem.":workspace_roots" = { build = "write", "*.pem" = "deny" }')
    assert [access(box, path) for path in ("ws/build/a", "ws/a", "ws/a.pem")] == [
        "write", "read", "none"]
    assert notices(box) == ""


@pytest.mark.parametrize("text", [
    'sandbox_mode = "danger-full-access"',
    'default_permissions = ":danger-no-sandbox"',
    PROFILE + 'filesystem = { ":root" = "write" }',
    PROFILE + 'filesystem = { "/tmp/.." = "write" }',
    'sandbox_workspace_write.writable_roots = ["/"]',
    PROFILE + 'filesystem.":workspace_roots".link = "write"',
    'approvals_reviewer = "auto_review"',
])
def test_acceptance_gives_no_full_access_or_reviewer(box, text):
    box.symlink("ws/link", "../outside")
    project(box, text)
    accept(box)
    assert access(box, "outside/a") == "read"
    assert access(box, "ws/a") == "write"
    assert setting(box, "reviewer") == "user"


@pytest.mark.parametrize("text", [
    'default_permissions = ":workspace"',
    PROFILE,
    '[permissions.mine.filesystem.":workspace_roots"]\nprivate = "write"',
    '[permissions.mine.filesystem.":workspace_roots"]\n"private/a" = "write"',
    '[permissions.mine.filesystem]\n":workspace_roots" = "write"',
])
def test_a_project_cannot_undo_the_users_denies(box, text):
    box.config(USERS)
    project(box, text)
    accept(box)
    assert [access(box, path) for path in ("ws/private/a", "ws/x/a.env", "ws/a")] == [
        "none", "none", "write"]


def test_a_project_cannot_undo_the_users_excludes_or_domain_denies(box):
    box.config(PROFILE + 'network = { enabled = true, domains = { "a.test" = "deny" } }\n'
               '[shell_environment_policy]\nexclude = ["MINE"]\n')
    project(box, 'permissions.p.network.domains."a.test" = "allow"\n'
            'shell_environment_policy.exclude = ["THEIRS"]\n')
    accept(box)
    status = box.json("status", "--json", env={"MINE": "1", "THEIRS": "1"})
    assert {item["name"] for item in status["env_removed"]} == {"MINE", "THEIRS"}
    assert ("a.test", "deny") in {(item["name"], item["access"]) for item in status["domains"]}


def test_the_deepest_project_file_wins(box):
    box.call("git", "init")
    box.config(TRUSTED)
    project(box, 'sandbox_mode = "read-only"')
    project(box, 'sandbox_mode = "workspace-write"', "ws/sub")
    assert access(box, "ws/sub/a", cwd="ws/sub") == "write"
    assert access(box, "ws/sub/a") == "read"


def test_the_users_unused_workspace_settings_are_an_opening(box):
    box.config('default_permissions = ":workspace"\n' + TRUSTED + '[sandbox_workspace_write]\n'
               'network_access = true\nwritable_roots = ["{root}/outside"]\n')
    project(box, 'sandbox_mode = "workspace-write"')
    assert (access(box, "outside/a"), setting(box, "network")) == ("read", "off")
    accept(box)
    assert (access(box, "outside/a"), setting(box, "network")) == ("write", "on")


def test_a_harmless_entry_opens_nothing_under_another_root(box):
    box.config(TRUSTED)
    box.mkdir("home/.ssh")
    project(box, PROFILE + 'filesystem.":workspace_roots" = { ".ssh/id" = "read", v = "read" }')
    paths = ("home/.ssh/id", "home/v", "home/a")
    assert [access(box, path, "--add-dir", "~") for path in paths] == ["none", "read", "write"]


def test_a_project_cannot_empty_the_users_includes(box):
    box.config(TRUSTED + '[shell_environment_policy.filters]\nMINE = "include"\n')
    project(box, 'shell_environment_policy.filters.MINE = "exclude"')
    status = box.json("status", "--json", env={"MINE": "1", "OTHER": "1"})
    assert {"MINE", "OTHER"} <= {item["name"] for item in status["env_removed"]}


def test_untrusted_holds_through_a_link_and_after_withdrawing(box):
    box.symlink("outside/other-name", "../ws")
    box.config('[projects."{root}/outside/other-name"]\ntrust_level = "untrusted"\n')
    assert setting(box, "approval") == "untrusted"
    assert box.ultari("trust", "--withdraw").returncode == 0
    assert setting(box, "approval") == "untrusted"


def test_trust_speaks_of_the_folder_that_it_was_given(box):
    assert f"--withdraw {box.outside}\n" in box.ultari("trust", "../outside").stdout
    assert "-C" not in box.ultari("trust", "absent").stderr.replace(str(box.root), "")


def test_a_blocked_write_in_a_new_project_points_to_trust(box):
    assert "ultari trust" in box.run("touch", "a").stderr
    assert "ultari trust" not in box.run("touch", "../outside/a").stderr
    assert "ultari trust" not in box.run("touch", "a", flags=["-s", "read-only"]).stderr
    accept(box)
    assert "(null)" not in box.ultari("status").stdout


def test_limits_on_a_project(box):
    box.call("git", "init")
    box.config(TRUSTED)
    project(box, "[shell_environment_policy.set]\n" + "".join(f'V{n} = ""\n' for n in range(4097)))
    assert "4096" in refusal(box)
    for depth in range(33):
        project(box, "", "ws" + "/a" * depth)
    assert access(box, "ws" + "/a" * 32, cwd="ws" + "/a" * 31) == "write"
    assert "32" in refusal(box, cwd="ws" + "/a" * 32)


def test_a_repository_made_inside_sheds_no_hooks_and_no_excludes(box):
    box.call("sh", "-c", "git init && git config core.hooksPath sub/hooks && git init sub")
    box.config(TRUSTED)
    project(box, '[shell_environment_policy]\nexclude = ["INTERNAL"]')
    result = box.sh("echo $INTERNAL$OTHER; touch plain; mkdir hooks", cwd="ws/sub",
                    flags=["-s", "workspace-write"], env={"INTERNAL": "a", "OTHER": "b"})
    assert result.stdout == "b\n" and (box.ws / "sub/plain").exists()
    assert not (box.ws / "sub/hooks").exists()
