"""The sandbox that an idle server builds ahead: it is used, and never when it is out of date."""

import os
import signal
from pathlib import Path

import pytest

from support.box import children, finish, wait_until
from support.mounts import remount
from support.rpc import is_gone, serve

WORKSPACE = 'sandbox_mode = "workspace-write"\n'
IDENTIFY = "readlink /proc/self/ns/pid"
once = pytest.mark.once


def waiting(app):
    """The standby, its keeper and the command's process, once that has its filter."""
    try:
        for worker in children(app.process.pid):
            for keeper in children(worker):
                for command in children(keeper):
                    if "Seccomp:\t2" in Path(f"/proc/{command}/status").read_text():
                        return worker, keeper, command
    except OSError:
        pass
    return None


def warm_up(app):
    """Others' files come and go beside the box, so a sandbox may be given up as it is built."""
    found = []

    def attempt():
        found[:] = waiting(app) or ()
        if not found and not any(map(children, children(app.process.pid))):
            assert app.sh("true")["exitCode"] == 0
            wait_until(lambda: children(app.process.pid), "a standby")
        return found

    wait_until(attempt, "a warm sandbox")
    return found


@pytest.fixture
def app(box):
    box.config(WORKSPACE)
    if "namespaces" not in box.json("status", "--json")["backend"]:
        pytest.skip("nothing is built ahead without namespaces")
    box.need_broker()
    return serve(box)


def run_warm(app, script, **params):
    results = []

    def attempt():
        try:
            built = os.readlink(f"/proc/{warm_up(app)[1]}/ns/pid")
        except OSError:
            return False
        results.append(app.sh(f"{IDENTIFY}; {script}", **params))
        return results[-1]["stdout"].startswith(built)

    wait_until(attempt, "a command in the warm sandbox")
    return results[-1]


def test_it_takes_the_command_and_keeps_the_boundary(box, app):
    box.write("home/.netrc", "dummy")
    result = run_warm(app, 'echo "$A"; touch a; cat ~/.netrc; touch ../outside/b', env={"A": "é 1"})
    assert (result["exitCode"], result["stdout"].split("\n")[1:]) == (1, ["é 1", ""])
    assert f"blocked create {box.outside}/b" in result["stderr"]
    assert (os.listdir(box.ws), os.listdir(box.outside)) == (["a"], [])
    assert "../outside/b" in box.ultari("log", "--json").stdout


@once
def test_background_jobs_end_before_the_reply(box, app):
    result = run_warm(app, "exec 9>lock; flock 9; sleep 600 &")
    assert "ended the background jobs" in result["stderr"]
    assert box.call("flock", "-n", "lock", "true").returncode == 0


@once
def test_changed_settings_and_rules_apply(box, app):
    warm_up(app)
    box.write("codex-home/rules/a.rules", 'prefix_rule(["touch", "a"], "forbidden")')
    assert (app.sh("touch a")["exitCode"], app.sh("touch b")["exitCode"]) == (126, 0)
    warm_up(app)
    box.config('sandbox_mode = "read-only"')
    assert app.sh("touch c")["exitCode"] == 1
    warm_up(app)
    box.config(WORKSPACE)
    assert app.sh("touch d")["exitCode"] == 0
    assert sorted(os.listdir(box.ws)) == ["b", "d"]


@pytest.mark.parametrize("secret", [".netrc", ".ssh/key"])
def test_what_is_renamed_to_a_hidden_name_is_hidden(box, app, secret):
    top = secret.split("/")[0]
    box.write("home/" + secret.replace(top, "plain"), "dummy")
    warm_up(app)
    (box.home / "plain").rename(box.home / top)
    assert app.sh(f"cat ~/{secret}; ls -A ~/.ssh")["stdout"] == ""


@once
def test_a_hidden_folder_that_is_made_again_is_masked_again(box, app):
    box.mkdir("home/.ssh")
    warm_up(app)
    (box.home / ".ssh").rmdir()
    box.write("home/.ssh/key", "dummy")
    assert app.sh("ls -A ~/.ssh; cat ~/.ssh/key")["stdout"] == ""


@once
def test_new_and_replaced_files_beside_a_secret_are_readable(box, app):
    for text in ("first", "second"):
        warm_up(app)
        box.save("home/notes", text)
        assert app.sh("cat ~/notes")["stdout"] == text


@once
def test_a_replaced_workspace_is_the_one_that_is_used(box, app):
    app = serve(box, "-C", str(box.ws))
    warm_up(app)
    box.ws.rename(box.root / "old")
    os.chown(box.mkdir("ws"), box.uid, -1)
    box.write("ws/a", "new")
    assert app.sh("cat a; touch b")["stdout"] == "new"
    assert (sorted(os.listdir(box.ws)), os.listdir(box.root / "old")) == (["a", "b"], [])


@once
def test_a_new_mount_is_seen_and_none_is_kept_busy(box, app):
    box.mkdir("outside/disk")
    box.isolate()
    app = serve(box)
    keeper = warm_up(app)[1]
    remount(box, "mount -t tmpfs tmpfs outside/disk; echo there >outside/disk/a")
    wait_until(lambda: is_gone(keeper), "the warm sandbox to be given up")
    assert app.sh("cat ../outside/disk/a")["stdout"] == "there\n"


@once
def test_commands_on_both_sides_of_what_a_warm_sandbox_takes_arrive_whole(app):
    """It takes 256 words and 1,024 variables."""
    usual = len(app.call("command/exec", command=["env", "-0"])["stdout"].split("\0")) - 1
    for near in range(-2, 2):
        words = [str(number) for number in range(256 + near)]
        warm_up(app)
        assert app.call("command/exec", command=["echo", *words])["stdout"].split() == words
        given = {f"V{number}": "1" for number in range(1024 + near - usual)}
        warm_up(app)
        seen = app.call("command/exec", command=["env"], env=given)["stdout"].splitlines()
        assert {f"{name}=1" for name in given} <= set(seen)


@once
def test_a_long_command_and_a_killed_sandbox_start_cold(app):
    warm_up(app)
    words = [str(number) for number in range(1000)]
    assert app.call("command/exec", command=["echo", *words])["stdout"].split() == words
    keeper = warm_up(app)[1]
    try:
        os.kill(keeper, signal.SIGKILL)
    except ProcessLookupError:
        pass
    wait_until(lambda: is_gone(keeper), "the keeper to end")
    assert app.sh("echo a")["stdout"] == "a\n"


@once
@pytest.mark.parametrize("killed", [False, True])
def test_it_ends_with_the_server(app, killed):
    processes = warm_up(app)
    if killed:
        app.process.kill()
    finish(app.process)
    wait_until(lambda: all(map(is_gone, processes)), "the warm sandbox to end")
