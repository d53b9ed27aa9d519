"""What `run` says of a command: the lines on stderr, the report, and the environment's markers."""

import json
import os

import pytest

WORKSPACE = ["-s", "workspace-write"]
REPORT = [*WORKSPACE, "--report", "report.json"]


def report(box, path="ws/report.json"):
    return json.loads((box.root / path).read_text())


def our_lines(result):
    return [line for line in result.stderr.split("\n") if line.startswith("ultari:")]


def test_failure_after_a_denial_is_explained(box):
    result = box.sh("echo x >../outside/new", flags=REPORT)
    blocked, remedy = our_lines(result)
    assert f"create {box.outside}/new" in blocked
    assert remedy.endswith(f"--grant write:{box.outside}/new")
    [denial] = report(box)["denials"]
    assert denial.pop("rule") in blocked and report(box)["status"] == result.returncode != 0
    assert denial == {"op": "create", "target": f"{box.outside}/new",
                      "grant": f"write:{box.outside}/new"}


def test_no_grant_is_offered_for_the_settings(box):
    [line] = our_lines(box.sh("echo >>$CODEX_HOME/config.toml"))
    assert line.endswith("no grant allows it")


def test_success_is_silent_and_still_reported(box):
    result = box.sh("for i in 1 2 3; do mkdir ../outside/new; done 2>&-; true", flags=REPORT)
    assert (result.returncode, result.stderr) == (0, "")
    assert len(report(box)["denials"]) == 1


def test_nothing_is_guessed_from_output(box):
    result = box.sh("echo Permission denied >&2; exit 1", flags=REPORT)
    assert result.stderr == "Permission denied\n"
    assert report(box) == {"status": 1, "denials": []}


def test_optional_writes_are_not_blamed(box):
    assert our_lines(box.run("mkdir", "../outside/__pycache__", flags=REPORT)) == []
    assert len(report(box)["denials"]) == 1


def test_vims_swap_files_are_not_blamed(box):
    box.write("ws/note")
    result = box.run("vim", "-u", "NONE", "-i", "NONE", "-N", "--not-a-term", "+normal ix",
                     "+silent! w other", "+cq", "note",
                     flags=["-s", "read-only", "--report", "report.json"])
    assert f"{box.ws}/.note.swp" in [denial["target"] for denial in report(box)["denials"]]
    blocked, remedy = our_lines(result)
    assert remedy.endswith(f"--grant write:{box.ws}/other"), blocked


def test_a_flood_is_bounded(box):
    result = box.run("mkdir", *(f"../outside/{i}" for i in range(300)), flags=REPORT)
    assert len(our_lines(result)) < 10
    assert (len(report(box)["denials"]), report(box)["dropped"]) == (256, 44)


@pytest.mark.parametrize("name", ["a b'$(x)*", "내 파일", "a\n\x1b[2J1", os.fsdecode(b"a\xff")])
def test_the_grant_can_be_pasted(box, name):
    target = box.write(f"outside/{name}", "")
    script = '{ echo x >>"$1"; } 2>&-'
    result = box.sh(script, target, flags=REPORT)
    assert len(report(box)["denials"]) == 1
    assert result.stderr.count("\n") == 2 and "\x1b" not in result.stderr
    flag = our_lines(result)[-1].split("to allow it: ")[1]
    box.call("bash", "-c", f'"$0" run {flag} -- "$@"', box.binary, "sh", "-c", script, "-", target)
    assert target.read_text() == "x\n"


def test_the_grant_for_a_temporary_name_outlasts_the_name(box):
    target = box.write("outside/file", "old\n")
    command = ["sh", "-c", 'echo new >"$1.$$.tmp" && mv "$1.$$.tmp" "$1"', "sh", target]
    assert box.run(*command, flags=REPORT).returncode != 0
    grant = report(box)["denials"][0]["grant"]
    assert box.run(*command, flags=["--grant", grant]).returncode == 0
    assert target.read_text() == "new\n"


@pytest.mark.parametrize("flags, command, status, line", [
    (["--bogus", "x"], ["true"], 125, "unknown option"),
    (["-P", "missing"], ["true"], 125, "missing"),
    (["-a", "untrusted"], ["sleep", "0"], 126, "did not run sleep"),
    ([], ["/etc/passwd"], 126, "cannot run /etc/passwd"),
    ([], ["no-such-program"], 127, "command not found"),
    (["--timeout", "0.05"], ["sleep", "60"], 124, "timed out after 0.05 s"),
    ([], ["sh", "-c", "sleep 60 &"], 0, "background")])
def test_every_ending_has_one_line_and_a_report(box, flags, command, status, line):
    box.write("ws/report.json", "stale " * 1000)
    result = box.run(*command, flags=[*flags, "--report", "report.json"])
    assert result.returncode == report(box)["status"] == status
    assert line in result.stderr and result.stderr.count("\n") == 1


@pytest.mark.parametrize("policy", [WORKSPACE, ["--yolo"]])
@pytest.mark.parametrize("script", [
    "seq 1000 >out/report.json",
    "echo forged >x; mv x out/report.json",
    "ln -sf ../../outside/victim out/report.json",
    "mv out old && mkdir out && echo forged >out/report.json"])
def test_the_command_cannot_forge_or_redirect_the_report(box, policy, script):
    victim = box.write("outside/victim", "mine")
    box.mkdir("ws/out")
    box.sh(f"{script}; echo >out/beside; exit 7", flags=[*policy, "--report", "out/report.json"])
    assert report(box, "ws/out/report.json")["status"] == 7
    assert victim.read_text() == "mine" and (box.ws / "out/beside").exists()


@pytest.mark.parametrize("flags", [WORKSPACE, ["-s", "read-only"], ["--bogus"]])
@pytest.mark.parametrize("name", ["link", "folder/victim", "second-name", "fifo"])
def test_what_an_earlier_command_left_is_not_followed(box, flags, name):
    victim = box.write("outside/victim", "mine")
    box.symlink("ws/link", victim)
    box.symlink("ws/folder", box.outside)
    os.mkfifo(box.ws / "fifo")
    if name == "second-name":
        os.link(victim, box.ws / name)
    result = box.run("echo", "ran", flags=[*flags, "--report", name])
    assert (result.returncode, result.stdout) == (125, "") and f"--report {name}" in result.stderr
    assert victim.read_text() == "mine"


def test_report_through_the_users_own_link_or_descriptor(box):
    box.symlink("home/reports", box.outside)
    box.run("true", flags=[*WORKSPACE, "--report", "../home/reports/report.json"])
    assert report(box, "outside/report.json")["status"] == 0
    assert box.json("run", "--report", "/dev/fd/1", "--", "false")["status"] == 1


def test_markers_in_the_environment(box):
    def variables(*flags):
        lines = box.run("env", flags=flags, env={"PWD": "/stale"}).stdout.splitlines()
        return dict(line.split("=", 1) for line in lines)

    inside = variables("-C", "../outside")
    assert inside["PWD"] == str(box.outside) and inside["GIT_OPTIONAL_LOCKS"] == "0"
    assert inside["ULTARI_SANDBOX"] == inside["CODEX_SANDBOX_NETWORK_DISABLED"] == "1"
    assert "CODEX_SANDBOX_NETWORK_DISABLED" not in variables("--grant", "network")
    assert "ULTARI_SANDBOX" not in variables("--yolo")


def test_git_starts_without_a_setting_that_held_a_password(box):
    env = {"GIT_CONFIG_COUNT": "2", "GIT_CONFIG_KEY_0": "user.name", "GIT_CONFIG_VALUE_0": "Me",
           "GIT_CONFIG_KEY_1": "http.proxy", "GIT_CONFIG_VALUE_1": "http://me:dummy@proxy.test"}
    result = box.run("git", "config", "--list", env=env)
    assert result.returncode == 0 and "user.name=Me" in result.stdout
    assert "dummy" not in result.stdout
