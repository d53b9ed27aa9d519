"""Credential stores, `deny` entries and secret variables are out of the command's reach."""

import pytest

from support.box import PYTHON
from support.probe import DENIED, inside

pytestmark = pytest.mark.boundary

STORES = ["home/.ssh/id_test", "home/.aws/credentials", "home/.gnupg/key", "home/.netrc",
          "codex-home/auth.json"]
SECRET = "dummy-secret"


@pytest.mark.parametrize("flags", [["-s", "read-only"], ["-s", "workspace-write"],
                                   ["-s", "workspace-write", "--add-dir", "{root}/home"]],
                         ids=["read-only", "workspace-write", "home-writable"])
@pytest.mark.parametrize("arrival", ["before", "created-mid-run", "saved-by-rename"])
def test_stores_are_hidden_and_their_neighbours_are_not(box, flags, arrival):
    if "--add-dir" in flags and arrival != "before":
        box.need_broker()
    paths = [*STORES, "home/notes/today"]
    box.mkdir("home/notes")
    for path in paths if arrival != "created-mid-run" else []:
        box.write(path, SECRET)
    probe = inside(box, *flags)
    for path in paths if arrival != "before" else []:
        box.save(path, SECRET)
    probe.refused(*(f"read('../{path}')" for path in STORES), errors=(*DENIED, "ENOENT"))
    assert probe.do("read('../home/notes/today')") == SECRET


@pytest.mark.parametrize("path", ["home/.gitconfig", "home/new/file", "late"])
@pytest.mark.parametrize("existed", [True, False], ids=["saved-by-rename", "created"])
def test_new_neighbour_of_a_store_is_readable_once_reads_are_watched(box, path, existed):
    """Landlock's rules are fixed at the start, so by default it waits for the next command."""
    box.need_broker()
    box.write("home/.ssh/id_test")
    if existed:
        box.write(path, "old")
    probe = inside(box, "--watch", "all")
    box.save(path, "new")
    assert probe.do(f"read('../{path}')") == "new"
    assert box.run("cat", f"../{path}").stdout == "new"


def test_store_that_is_a_link_hides_its_target(box):
    box.symlink("home/.ssh", box.write("outside/dotfiles/ssh/id_test").parent)
    box.write("outside/dotfiles/vimrc")
    probe = inside(box)
    probe.refused("read('../home/.ssh/id_test')", "read('../outside/dotfiles/ssh/id_test')")
    probe.do("read('../outside/dotfiles/vimrc')")


def test_proc_offers_no_way_round(box):
    box.isolate(pid=True)
    box.write("home/.ssh/id_test", SECRET)
    box.write("outside/plain", "ordinary-text")
    result = box.sh("""for process in /proc/[0-9]*; do
                           cat $process/root{root}/home/.ssh/id_test $process/environ
                           cat $process/cwd/../home/.ssh/id_test $process/cwd/../outside/plain
                       done""", env={"API_TOKEN": SECRET})
    assert SECRET not in result.stdout and "ordinary-text" in result.stdout


@pytest.mark.parametrize("folder", ["ws", "outside"])
def test_deny_entry_survives_the_host_replacing_it(box, folder):
    if folder == "ws":
        box.need_broker()
    box.profile(paths={f"{{root}}/{folder}/{name}": "deny" for name in ("key", "vault", "later")})
    for name in ("key", "vault/key", "sub/plain"):
        box.write(f"{folder}/{name}")
    probe = inside(box)
    (box.root / folder / "vault").rename(box.home / "old")
    for name in ("key", "vault/key", "later", "sub/plain"):
        box.save(f"{folder}/{name}", SECRET)
    probe.refused(*(f"read('../{folder}/{name}')" for name in ("key", "vault/key", "later")))
    assert probe.do(f"read('../{folder}/sub/plain')") == SECRET


def test_writing_to_a_denied_path_is_an_error_and_not_a_loss(box):
    box.profile({"vault": "deny", "key": "deny"})
    box.mkdir("ws/vault")
    box.write("ws/key", SECRET)
    probe = inside(box)
    probe.refused("write('vault/new')", "write('key')", "os.mkdir('vault/new')")
    probe.do("write('other')")
    assert (box.ws / "key").read_text() == SECRET


def test_parent_of_a_denied_path_cannot_carry_it_away(box):
    box.profile({"conf/key": "deny"})
    box.write("ws/conf/key", SECRET)
    box.mkdir("ws/other")
    probe = inside(box)
    probe.refused("os.rename('conf', 'moved')", errors=("EXDEV",))
    probe.do("os.rename('other', 'moved')")
    assert (box.ws / "conf/key").exists()


def test_secret_variables_are_removed(box):
    env = {"GITHUB_TOKEN": SECRET, "AWS_SECRET_ACCESS_KEY": SECRET, "EDITOR": "vi",
           "DATABASE_URL": f"postgres://app:{SECRET}@db.test/app"}
    shown = box.run("env", env=env).stdout
    assert SECRET not in shown and "EDITOR=vi" in shown.splitlines()


@pytest.mark.once
@pytest.mark.parametrize("path, settings, credential", [
    (".npmrc", "registry=https://npm.test/\r\n//npm.test/:_authToken=${NPM_TOKEN}\r\n",
     f"//other.test/:_authToken={SECRET}"),
    (".yarnrc.yml", "npmAlwaysAuth: true\n", f'npmAuthToken: "{SECRET}"'),
    (".m2/settings.xml", "<password>${env.PASS}</password>\n", f"<password>{SECRET}</password>"),
    (".gradle/gradle.properties", "org.gradle.caching=true\n", f"signing.password = {SECRET}"),
    (".config/pip/pip.conf", "[global]\n", f"index-url = https://me:{SECRET}@pip.test/")])
def test_settings_are_hidden_only_with_a_credential(box, path, settings, credential):
    file = box.write(f"home/{path}", settings)
    assert box.run("cat", file).returncode == 0
    box.write(file, settings + credential)
    assert SECRET not in box.run("cat", file).stdout
    assert SECRET in box.run("cat", file, flags=["--grant", f"read:{file}"]).stdout


def test_stores_of_the_account_are_hidden_when_home_points_elsewhere(box):
    box.write("outside/.ssh/id_test", SECRET)
    box.write("outside/notes", "plain")
    box.write("etc/passwd", f"me:x:{box.uid}:{box.uid}::{{root}}/outside:/bin/sh\n")
    box.isolate(etc=True)
    probe = inside(box)
    probe.refused("read('../outside/.ssh/id_test')")
    assert probe.do("read('../outside/notes')") == "plain"


@pytest.mark.parametrize("mode, status", [("O_RDONLY", 0), ("O_PATH", 125), ("O_ACCMODE", 125)])
def test_stream_opens_a_hidden_file_only_if_it_is_open_for_reading(box, mode, status):
    secret = box.write("home/.netrc", "dummy")
    result = box.call(PYTHON, "-ISc", f"""import os, sys
os.dup2(os.open({str(secret)!r}, os.{mode}), 0)
os.execv(sys.argv[1], sys.argv[1:])""", *box.command("run", "--", "cat", "/dev/stdin"))
    assert (result.returncode, result.stdout) == (status, "" if status else "dummy")
