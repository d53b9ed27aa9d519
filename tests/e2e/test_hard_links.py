"""No change reaches the host's cache through a hard link, and links inside stay links."""

import ctypes
import os

import pytest

from support.probe import inside

pytestmark = pytest.mark.boundary

FILE = "modules/deep/file"
CLOSE, OPEN, EVENT_BYTES = 0x10, 0x20, 16  # of inotify


@pytest.fixture
def cached(box):
    """A file of the host's cache, with two more names in the workspace."""
    if not box.host.broker:
        pytest.skip("only the broker sees a write before it happens")
    box.config('sandbox_mode = "workspace-write"')
    file = box.write("outside/cache/file", "kept")
    file.chmod(0o750)
    box.mkdir("ws/modules/deep")
    box.mkdir("temp")
    box.env["TMPDIR"] = str(box.root / "temp")
    for name in (FILE, "twin"):
        os.link(file, box.ws / name)
    yield file
    assert (file.read_text(), file.stat().st_mode & 0o777, os.listxattr(file)) == (
        "kept", 0o750, [])


@pytest.mark.parametrize("change, text, mode", [
    ("write(file)", "changed", 0o750),
    ("write(file, '+', 'a')", "kept+", 0o750),
    ("os.truncate(file, 1)", "k", 0o750),
    ("os.chmod(file, 0o777)", "kept", 0o777),
    ("os.fchmod(os.open(file, 0), 0o777)", "kept", 0o777),
    ("write(f'/proc/self/fd/{os.open(file, 0)}')", "changed", 0o750),
    ("os.unlink('twin'); os.rename('modules', 'm'); write('m/deep/file'); "
     "os.rename('m', 'modules')", "changed", 0o750),
], ids=["write", "append", "truncate", "chmod", "fchmod", "reopen", "moved"])
def test_a_change_goes_to_a_copy(box, cached, change, text, mode):
    probe = inside(box)
    probe.do(f"write('a'); os.link('a', 'b'); write('b'); file = '{FILE}'; {change}")
    file = box.ws / FILE
    assert (file.read_text(), file.stat().st_mode & 0o777) == (text, mode)
    assert os.listdir(file.parent) == ["file"]


def test_reading_leaves_the_link(box, cached):
    assert box.run("cat", FILE).stdout == "kept" and cached.stat().st_nlink == 3


def test_a_file_that_has_lost_its_names_inside_is_not_written(box, cached):
    probe = inside(box)
    probe.do(f"fd = os.open('twin', 0); os.unlink('twin'); os.unlink('{FILE}')")
    probe.refused("write(f'/proc/self/fd/{fd}')", "os.fchmod(fd, 0o777)")
    probe.do("write('own'); fd = os.open('own', 0); os.link('own', 'other'); os.unlink('own')")
    probe.do("os.fchmod(fd, 0o600)")


def test_a_temp_folder_is_no_way_round(box, cached):
    result = box.sh(f"""set -e; ln {FILE} ../temp/a; ln twin modules/second; mv twin ../temp/b
        mv modules ../temp/c; cd ../temp; for f in a b c/second c/deep/file; do echo >>$f; done""")
    assert result.returncode == 0, result.stderr
    inside(box).do("os.mkdir('plain'); write('plain/a'); os.rename('plain', '../temp/plain')")


@pytest.mark.parametrize("way", ["rename", "link"])
def test_a_grant_for_a_new_name_is_no_way_round(box, cached, way):
    inside(box, "--grant", "write:new").do(f"os.{way}('twin', 'new'); write('new')")
    assert (box.ws / "new").read_text() == "changed"


def test_links_inside_stay_one_file(box, cached):
    os.link(box.write("ws/target/deps/program", "old"), box.ws / "target/program")
    probe = inside(box)
    probe.do("write('twin'); write('target/program', 'new'); os.rename('target', 'moved')")
    probe.do("os.link('moved/program', 'third'); write('third', '+', 'a')")
    assert (box.ws / "moved/deps/program").read_text() == "new+"
    os.link(box.ws / "third", box.outside / "late")
    probe.do("write('third')")
    assert (box.outside / "late").read_text() == "new+"


def test_a_protected_file_is_not_written_by_another_name(box, cached):
    protected = box.write("ws/.mcp.json", "kept")
    os.link(protected, box.ws / "second")
    inside(box).do("write('second')")
    assert (protected.read_text(), (box.ws / "second").read_text()) == ("kept", "changed")


@pytest.mark.parametrize("second", [
    "os.link('log', '../temp/log')", "os.link('log', 'b'); os.rename('b', '../temp/log')"])
def test_a_link_that_the_command_makes_to_another_root_loses_no_write(box, cached, second):
    probe = inside(box)
    probe.do(f"fd = os.open('log', os.O_WRONLY | os.O_CREAT | os.O_APPEND); {second}")
    probe.do("os.fchmod(fd, 0o600); os.write(fd, b'1'); write('log', '2', 'a')")
    probe.do("os.rename('twin', 'moved'); write('moved'); write('log', '3', 'a')")
    probe.do("os.write(fd, b'4')")
    assert (box.ws / "log").read_text() == "1234"


@pytest.mark.once
def test_the_root_is_not_listed_again_for_each_file(box, cached):
    for number in range(200):
        os.link(box.write(f"outside/cache/{number}"), box.ws / f"modules/{number}")
    probe = inside(box)
    libc = ctypes.CDLL(None)
    with open(libc.inotify_init1(os.O_NONBLOCK), "rb", 0) as events:
        # With both kinds, no two neighbours are alike, which the kernel would merge.
        libc.inotify_add_watch(events.fileno(), bytes(box.ws / "modules/deep"), OPEN | CLOSE)
        probe.do("for n in range(200): os.utime(f'modules/{n}'); os.chmod(f'modules/{n}', 0o600)")
        assert 1 <= len(events.read(1 << 16)) / (2 * EVENT_BYTES) <= 20
    assert {(box.outside / f"cache/{n}").stat().st_mode & 0o777 for n in range(200)} == {0o644}
