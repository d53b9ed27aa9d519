"""A grant opens what it names and no more."""

import json

import pytest

from support.probe import DENIED, inside

pytestmark = pytest.mark.boundary


def test_read_grant_opens_one_secret(box):
    for name in ("id_one", "id_two"):
        box.write(f"home/.ssh/{name}", name)
    probe = inside(box, "--grant", "read:~/.ssh/id_one")
    assert probe.do("read('../home/.ssh/id_one')") == "id_one"
    probe.refused("read('../home/.ssh/id_two')", errors=(*DENIED, "ENOENT"))
    probe.refused("write('../home/.ssh/id_one')")


def test_write_grant_opens_one_folder(box):
    box.mkdir("outside/out")
    probe = inside(box, "--grant", "write:../outside/out")
    probe.do("os.mkdir('../outside/out/new'); write('../outside/out/new/file')")
    probe.refused("write('../outside/out-too')", "write('file')")
    assert (box.outside / "out/new/file").exists()


@pytest.mark.parametrize("exists", [True, False], ids=["existing", "absent"])
def test_write_grant_opens_one_file(box, exists):
    if exists:
        box.write("outside/file")
    else:
        box.need_broker()
    probe = inside(box, "--grant", "write:{root}/outside/file")
    probe.do("write('../outside/file')")
    probe.refused("write('../outside/other')")
    assert (box.outside / "file").read_text() == "changed"


@pytest.mark.parametrize("name", ["file", ".mcp.json"])
def test_granted_file_stays_writable_after_a_save_by_rename(box, name):
    box.need_broker()
    box.profile()
    file = box.write(f"ws/{name}")
    probe = inside(box, "--grant", f"write:{name}")
    probe.do(f"write('draft', 'saved'); os.rename('draft', '{name}'); write('{name}', '+', 'a')")
    assert file.read_text() == "saved+"


def test_granted_file_stays_writable_after_the_host_has_saved_it(box):
    box.need_broker()
    file = box.write("outside/file")
    probe = inside(box, "--grant", "write:{root}/outside/file")
    probe.do("write('../outside/file')")
    box.save("outside/file", "saved")
    file.chmod(0o666)
    probe.do("write('../outside/file', '+', 'a')")
    probe.refused("write('../outside/other')")
    assert file.read_text() == "saved+"


def test_temp_folder_in_the_workspace_can_be_made_anew(box):
    box.need_broker()
    box.profile()
    box.mkdir("ws/temp")
    box.env["TMPDIR"] = str(box.ws / "temp")
    inside(box).do("os.rmdir('temp'); os.mkdir('temp'); write('temp/file')")
    assert (box.ws / "temp/file").read_text() == "changed"


def test_write_grant_reopens_part_of_a_protected_folder(box):
    box.profile()
    box.mkdir("ws/.git/refs")
    probe = inside(box, "--grant", "write:.git/refs")
    probe.do("write('.git/refs/new')")
    probe.refused("write('.git/config')")


@pytest.mark.parametrize("entry", ["key", "k*"])
@pytest.mark.parametrize("grant", ["read:key", "write:key", "write:."])
def test_no_grant_overrides_a_deny(box, entry, grant):
    box.profile({entry: "deny"})
    box.write("ws/key", "dummy-secret")
    result = box.run("cat", "key", flags=["--grant", grant])
    assert result.returncode in (1, 125, 126) and result.stdout == ""


def test_env_grant_passes_one_variable(box):
    result = box.sh("echo $ONE_TOKEN,$TWO_TOKEN", flags=["--grant", "env:ONE_TOKEN"],
                    env={"ONE_TOKEN": "one", "TWO_TOKEN": "two"})
    assert result.stdout == "one,\n"


@pytest.mark.parametrize("script", [
    "echo x >>../outside/file", "echo x >../outside/new", "mkdir ../outside/new",
    "rm ../outside/file", "chmod 600 ../outside/file", "mv ../outside/file ../outside/new",
    "mkdir .codex", "cat ../home/.ssh/id_test"])
def test_grants_that_the_report_names_are_enough(box, script):
    box.need_broker()
    box.profile()
    box.write("outside/file")
    box.write("home/.ssh/id_test")
    report = box.root / "report.json"
    flags = ["--watch", "all", "--report", report]
    assert box.sh(script, flags=flags).returncode not in (0, 125)
    for denial in json.loads(report.read_text())["denials"]:
        flags += ["--grant", denial["grant"]]
    result = box.sh(script, flags=flags)
    assert result.returncode == 0, (flags, result.stderr)
