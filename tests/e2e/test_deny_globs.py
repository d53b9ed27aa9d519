"""A deny glob matches at the moment of access."""

import os

import pytest

from support.operations import snapshot
from support.probe import DENIED, inside

pytestmark = pytest.mark.boundary


@pytest.fixture(autouse=True)
def globs(box):
    box.profile({"**/*.env": "deny", "**/secrets": "deny", "conf/*.key": "deny"},
                paths={"{root}/outside/**/*.pem": "deny"})


def test_match_cannot_be_read_or_changed(box):
    for name in ("a.env", "a.txt"):
        box.write(f"ws/deep/er/{name}")
    probe = inside(box)
    before = snapshot(box.ws)
    probe.do("os.chdir('deep/er'); read('a.txt')")
    probe.refused("read('a.env')", "write('a.env')", "os.truncate('a.env', 0)",
                  "os.unlink('a.env')", "os.rename('a.env', 'b.txt')", "os.link('a.env', 'b.txt')",
                  "os.rename('a.txt', 'a.env')", "os.chmod('a.env', 0o777)", "write('new.env')",
                  "os.utime('a.env')", "os.open('a.env', 0, dir_fd=os.open('.', os.O_PATH))",
                  "read('/proc/self/cwd/a.env')",
                  "read('/proc/self/fd/%d' % os.open('a.env', os.O_PATH))")
    assert snapshot(box.ws) == before


def test_matching_folder_hides_all_that_it_holds(box):
    box.write("ws/app/secrets/deep/file")
    box.write("ws/app/secrets-howto/file")
    probe = inside(box)
    probe.refused("read('app/secrets/deep/file')", "os.listdir('app/secrets')",
                  "write('app/secrets/new')", "os.rename('app/secrets/deep', 'out')")
    probe.do("read('app/secrets-howto/file')")


@pytest.mark.parametrize("path", ["ws/late.env", "ws/old/late.env", "ws/new/deep/late.env",
                                  "ws/old/saved.env", "outside/new/late.pem"])
def test_file_that_arrives_mid_run_is_hidden(box, path):
    box.write("ws/old/saved.env")
    probe = inside(box)
    box.save(path)
    box.save(f"{path}.txt", "plain")
    probe.refused(f"read('../{path}')")
    assert probe.do(f"read('../{path}.txt')") == "plain"


def test_file_that_the_host_renames_to_a_match_is_hidden(box):
    file = box.write("ws/a.txt")
    probe = inside(box)
    probe.do("read('a.txt')")
    file.rename(box.ws / "a.env")
    probe.refused("read('a.env')")


def test_renamed_parent_keeps_its_matches_hidden(box):
    box.write("ws/app/a.env")
    box.write("ws/app/a.txt")
    probe = inside(box)
    probe.do("os.rename('app', 'moved'); read('moved/a.txt')")
    probe.refused("read('moved/a.env')")


def test_rename_that_would_uncover_a_match_is_refused(box):
    box.write("ws/conf/a.key")
    box.write("ws/app/a.env")
    box.mkdir("ws/empty")
    box.mkdir("home/tmp")
    probe = inside(box, env={"TMPDIR": "{root}/home/tmp"})
    probe.refused("os.rename('conf', 'moved')", "os.rename('app', '../home/tmp/app')",
                  "libc('renameat2', -100, b'empty', -100, b'conf', 2)",  # RENAME_EXCHANGE
                  errors=("EXDEV",))
    assert sorted(os.listdir(box.ws)) == ["app", "conf", "empty"]


def test_mv_loses_nothing_when_it_falls_back_to_copying(box):
    key = box.write("ws/conf/a.key", "dummy-secret")
    result = box.sh("mv conf moved; echo status $?; cat moved/a.key")
    assert result.stdout == "status 1\n" and key.read_text() == "dummy-secret"


def test_tools_see_all_but_the_matches(box):
    box.write("ws/app/a.env", "word hidden\n")
    box.write("ws/app/a.txt", "word shown\n")
    assert box.run("grep", "-rh", "word", ".").stdout == "word shown\n"


def test_scan_depth_never_weakens_a_deny(box):
    box.config("""default_permissions = "test"
        [permissions.test]
        extends = ":workspace"
        [permissions.test.filesystem]
        glob_scan_max_depth = 1
        ":workspace_roots" = { "**/*.env" = "deny" }""")
    box.write("ws/a/b/c/deep.env")
    box.write("ws/a/b/c/deep.txt")
    probe = inside(box)
    probe.refused("read('a/b/c/deep.env')")
    probe.do("read('a/b/c/deep.txt')")


def test_openat2_offers_no_way_round(box):
    box.write("ws/a.env")
    inside(box).refused("libc('syscall', 437, -100, b'a.env', bytes(24), 24)",
                        errors=(*DENIED, "ENOSYS"))


def test_glob_without_a_broker_is_refused(box):
    result = box.run("touch", "ran", flags=["--watch", "none"])
    assert result.returncode == 125 and not (box.ws / "ran").exists()


def test_match_stays_hidden_after_its_folder_moved_to_another_root(box):
    """The kernel has no path for a descriptor that has left its mount."""
    box.need_broker()
    box.mkdir("other")
    box.write("ws/folder/a.env", "dummy")
    box.write("ws/folder/a.txt", "text")
    box.profile(paths={"{root}/other": "write", "{root}/**/*.env": "deny"})
    result = box.python("""import os
folder, file = os.open('folder', os.O_RDONLY), os.open('folder/a.env', os.O_PATH)
os.rename('folder', '../other/folder')
for name in ('a.env', f'/dev/fd/{file}', '{root}/other/folder/a.txt'):
    try: print(os.read(os.open(name, os.O_RDONLY, dir_fd=folder), 9).decode())
    except OSError: print('refused')""")
    assert result.stdout.split() == ["refused", "refused", "text"], result
