"""A real project builds and passes its tests inside: this one."""

import shutil

import pytest

from support import CHECKOUT


@pytest.mark.slow
@pytest.mark.once
def test_ultari_builds_itself_and_passes_its_unit_tests(box):
    for name in ("src", "tests", "bench", "packaging", "docs"):
        shutil.copytree(CHECKOUT / name, box.ws / name)
    for name in ("meson.build", "meson_options.txt", "README.md", "CHANGELOG.md", "LICENSE",
                 "NOTICE"):
        shutil.copy(CHECKOUT / name, box.ws)
    box.call("git", "init")
    box.profile()

    # Meson uses ccache where it finds one, and its folder is in the read-only home.
    box.env["CCACHE_DISABLE"] = "1"
    result = box.sh("""meson setup second -Dtests=true -Doptimization=0 && ninja -C second &&
                       meson test -C second --suite unit""", timeout=600)

    assert result.returncode == 0, result.stdout + result.stderr
    programs = len(list(box.ws.glob("tests/unit/test_*.c")))
    assert programs and result.stdout.count(" OK ") == programs
    built = box.call(box.ws / "second/ultari", "run", "--", "echo", "built inside")
    assert built.stdout == "built inside\n"
