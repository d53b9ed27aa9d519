"""Real tools give inside what they give outside. The tasks are the scripts in tests/daily."""

import os

import pytest

from support import CHECKOUT

pytestmark = pytest.mark.boundary

FOLDER = CHECKOUT / "tests" / "daily"
SLOW = {"autoconf", "cargo", "cmake", "go", "java", "meson", "npm", "pip", "postgresql", "venv"}
TASKS = [pytest.param(path.stem, marks=[pytest.mark.slow] * (path.stem in SLOW))
         for path in sorted(FOLDER.glob("*.sh"))]
PATIENCE = 300


def perform(box, task, launch):
    script = box.write("outside/task.sh", (FOLDER / f"{task}.sh").read_bytes())
    result = launch("sh", script, timeout=PATIENCE)
    return result.returncode, *(text.replace(str(box.root), "{root}")
                                for text in (result.stdout, result.stderr))


def assert_same_as_outside(new_box, share, box, task):
    def outside():
        bare = new_box()
        return perform(bare, task, bare.call)

    status, stdout, stderr = share(f"{task}-{box.uid}", outside)
    assert status == 0 and stdout, stderr
    inside = perform(box, task, box.run)
    # A server that was told to end may take a moment longer than its client.
    notice = "ultari: ended the background jobs that the command left running\n"
    assert (*inside[:2], inside[2].replace(notice, "")) == (status, stdout, stderr)


@pytest.mark.once
@pytest.mark.parametrize("task", TASKS)
def test_task(new_box, share, box, task):
    box.profile()
    assert_same_as_outside(new_box, share, box, task)


@pytest.mark.slow
@pytest.mark.parametrize("task", TASKS)
def test_task_where_the_broker_performs_every_open(new_box, share, box, task):
    if not box.host.broker or (task, box.uid) == ("postgresql", 0):
        pytest.skip("a deny glob needs the broker, and PostgreSQL an ordinary user")
    box.profile({"**/*.env": "deny"})
    assert_same_as_outside(new_box, share, box, task)


@pytest.mark.parametrize("name", ["내 프로젝트 (v2)", "a[b]*"])
def test_a_workspaces_name_is_no_pattern(box, name):
    box.profile({"secret": "deny"})
    for path in (f"{name}/secret", f"{name}/plain", "abc/secret"):
        box.write(path, path)
    result = box.sh("""pwd; cat plain ../abc/secret; cat secret
                       touch new ../abc/new "$XDG_CACHE_HOME/new" """, cwd=name)
    assert result.stdout == f"{box.root}/{name}\n{name}/plainabc/secret"
    assert (box.root / name / "new").exists() and os.listdir(box.root / "abc") == ["secret"]
    assert [cache["workspace"] for cache in box.json("cache", "--json")] == [f"{box.root}/{name}"]


@pytest.mark.once
def test_secrets_are_out_of_reach_of_ordinary_tools(box):
    secret = "dummy-secret"
    box.profile({"vault": "deny"})
    box.mkdir("ws/vault")
    for path in ("home/.ssh/id_test", "home/.aws/credentials"):
        box.write(path, secret)
    box.write("home/notes", "dummy-note")
    env = {"GITHUB_TOKEN": secret, "DATABASE_URL": f"postgres://app:{secret}@db.test/app"}
    found = box.sh("grep -r dummy- ~; tar -cf - ~ | grep -a dummy-; env", env=env).stdout
    assert secret not in found and "dummy-note" in found
    status = box.ultari("status", env=env).stdout
    assert all(name in status for name in env) and secret not in status

    for writer in ("cp ~/notes vault/", "tee vault/new <~/notes", "mkdir -p vault/sub"):
        assert box.sh(writer).returncode != 0
    assert box.sh("cp ~/notes .").returncode == 0 and os.listdir(box.ws / "vault") == []
