"""A held call goes on after a yes, as if the grant had been given at the start, and no further."""

import json
import os
import signal

import pytest

from support import probe
from support.approver import WAIT, attend, give, run_with, sh_with, waiting
from support.box import PYTHON, finish, wait_until
from support.git import host_git, make_repository

pytestmark = pytest.mark.boundary


@pytest.fixture(autouse=True)
def workspace(box):
    box.need_broker()
    box.config('sandbox_mode = "workspace-write"\n')


def grants_of(result):
    return [grant for question in result.questions for grant in question["grants"]]


def start(box, source, flags=()):
    """Starts Python, and returns it with its first question."""
    process = box.start(PYTHON, "-ISuc", source, flags=[*WAIT, *flags])
    wait_until(lambda: process.poll() is not None or waiting(box), "a question")
    assert process.poll() is None, process.communicate()
    return process, waiting(box)[0]


def granted(box, *grants, flags=()):
    """A probe inside a run that has been given `grants` since it began."""
    inside = probe.inside(box, *WAIT, *flags)
    argv = [str(box.binary), "request", *grants, "--reason", "test"]
    inside.do("import subprocess")
    inside.do(f"asker = subprocess.Popen({argv}, stdout=subprocess.DEVNULL)")
    wait_until(lambda: waiting(box), "the request")
    give(box, waiting(box)[0], "command")
    assert inside.do("asker.wait()") == 0
    return inside


def test_all_kinds_of_change_work_below_a_granted_folder(box):
    box.write("ws/source", "source\n")
    result = sh_with(box, "command", """set -e; mkdir ../outside/new; cd ../outside/new
        mkdir -p a/b; echo one >a/b/file; echo two >>a/b/file; mv a/b a/c; ln a/c/file hard
        ln -s hard soft; chmod 640 hard; touch -d 2001-01-01 hard a; mkfifo fifo; test -w hard
        cp -a {root}/ws/source copy; ln {root}/ws/source linked; mv {root}/ws/source moved
        truncate -s 3 copy; mkdir gone; touch gone/file; rm -r gone; cat soft; ls
        ! test -w ..""")
    assert result.returncode == 0, result.stderr
    assert grants_of(result) == [f"write:{box.outside}/new"]
    new = box.outside / "new"
    assert result.stdout.split() == ["one", "two", *sorted(os.listdir(new))]
    assert sorted(os.listdir(new)) == ["a", "copy", "fifo", "hard", "linked", "moved", "soft"]
    status = (new / "hard").stat()
    assert (status.st_mode & 0o777, status.st_nlink) == (0o640, 2) and status.st_mtime < 1e9
    assert (new / "copy").read_text() == "sou"


@pytest.mark.parametrize("answer", ["command", "deny"])
def test_a_protected_name(box, answer):
    box.write("ws/.mcp.json", "old\n")
    box.write("ws/.claude/settings.json", "old\n")
    result = sh_with(box, answer, """echo new >draft; mv draft .mcp.json
                                     echo new >.claude/settings.json""")
    expected = "new\n" if answer == "command" else "old\n"
    assert len(result.questions) == 2, result
    assert (box.ws / ".mcp.json").read_text() == expected
    assert (box.ws / ".claude/settings.json").read_text() == expected


def test_once_is_one_operation(box):
    answers = iter(["once", "deny"])
    result = sh_with(box, lambda _: next(answers),
                     "echo one >>../outside/file; echo two >>../outside/file")
    assert len(result.questions) == 2 and (box.outside / "file").read_text() == "one\n"


def test_a_wide_grant_keeps_what_is_protected_or_hidden_below_it(box):
    box.write("outside/.ssh/key", "secret\n")
    box.mkdir("outside/.git/hooks")
    box.profile(paths={"{root}/outside/.ssh": "deny"})
    inside = granted(box, "write:../outside", flags=["--report", "{root}/outside/report"])
    inside.do("write('../outside/file')")
    inside.refused("write('../outside/report')", "os.remove('../outside/report')",
                   "read('../outside/.ssh/key')", "write('../outside/.ssh/key')",
                   "os.rename('../outside/.ssh', '../outside/open')",
                   "os.link('../outside/.ssh/key', '../outside/key')")
    inside.process.stdin.write(ascii("write('../outside/.git/hooks/pre-commit')") + "\n")
    inside.process.stdin.write(ascii("sys.exit()") + "\n")
    inside.process.stdin.flush()
    assert len(attend(box, inside.process, "deny").questions) == 1
    assert not os.listdir(box.outside / ".git/hooks")
    assert json.loads((box.outside / "report").read_text())["status"] == 0


def test_settings_changed_meanwhile_open_nothing(box):
    box.write("outside/tree/kept/file", "old\n")
    box.mkdir("outside/other")
    box.profile(paths={"{root}/outside/tree/kept": "read"})
    process, question = start(box, """if True:
        import os
        open('../outside/first', 'w')
        os.system('ULTARI request write:../outside/tree --reason test')
        print([os.access(f'../outside/{name}', os.W_OK) for name in ('tree', 'tree/kept', 'other')])
        """.replace("ULTARI", str(box.binary)))
    box.profile(paths={"{root}/outside/other": "write"})
    result = attend(box, process, "command")
    assert result.stdout.endswith("[True, False, False]\n"), result


def test_the_path_is_resolved_again_after_the_wait(box):
    box.write("outside/precious", "old\n")
    box.symlink("ws/link", "{root}/outside/harmless")
    process, question = start(box, "open('link', 'w').write('new')")
    (box.ws / "link").unlink()
    box.symlink("ws/link", "{root}/outside/precious")
    result = attend(box, process, lambda asked: "once" if asked == question else "deny")
    assert [asked["target"] for asked in result.questions] == [
        f"{box.outside}/harmless", f"{box.outside}/precious"]
    assert (box.outside / "precious").read_text() == "old\n" and result.returncode == 1


def test_only_the_held_thread_waits_and_the_queue_is_judged_again(box):
    process, question = start(box, """if True:
        import threading
        threads = [threading.Thread(target=lambda: open('../outside/file', 'a').write('x'))
                   for _ in range(8)]
        [thread.start() for thread in threads]
        input()
        open('meanwhile', 'w')
        [thread.join() for thread in threads]""")
    process.stdin.write("\n")
    process.stdin.flush()
    wait_until((box.ws / "meanwhile").exists, "another thread's write")
    assert not (box.outside / "file").exists()
    assert attend(box, process, "command").questions == [question]
    assert (box.outside / "file").read_text() == "x" * 8


@pytest.mark.parametrize("answer", ["once", "deny"])
def test_signals_reach_a_held_caller_and_it_is_asked_once(box, answer):
    """mkdir would never fail with EINTR outside, so Python does not try it again."""
    process, question = start(box, """if True:
        import os, signal
        os.set_blocking(1, False)
        signal.set_wakeup_fd(1)
        signal.signal(signal.SIGUSR1, lambda *_: None)
        os.mkdir('../outside/folder')""")
    for _ in range(3):
        process.send_signal(signal.SIGUSR1)
        assert process.stdout.read(1) == chr(signal.SIGUSR1)
    result = attend(box, process, answer)
    assert result.questions == [question] and "Interrupted" not in result.stderr
    assert (box.outside / "folder").exists() == (answer == "once")


def test_an_interrupt_ends_the_wait_and_the_question(box):
    process, question = start(box, "import os; os.mkdir('../outside/folder')")
    process.send_signal(signal.SIGINT)
    assert "KeyboardInterrupt" in finish(process).stderr
    assert not waiting(box) and not os.listdir(box.outside)


def test_a_killed_callers_yes_changes_nothing(box):
    process, question = start(box, """if True:
        import os
        child = os.fork() or os._exit(os.mkdir('../outside/folder') or 0)
        input(); os.kill(child, 9); os.wait(); print('killed'); input()
        os.mkdir('../outside/folder')""")
    process.stdin.write("\n")
    process.stdin.flush()
    assert process.stdout.readline() == "killed\n"
    give(box, question, "once")
    process.stdin.write("\n")
    process.stdin.flush()
    result = attend(box, process, "deny")
    assert len(result.questions) == 1 and not os.listdir(box.outside)


@pytest.mark.slow
def test_the_timeout_goes_on(box):
    result = box.sh("touch ../outside/file", flags=[*WAIT, "--timeout", "1"])
    assert result.returncode == 124 and not os.listdir(box.outside)


@pytest.mark.parametrize("mode", ["workspace-write", "read-only"])
def test_git_goes_on_after_one_question_with_its_guards(box, mode):
    make_repository(box)
    box.write("ws/file", "two\n")
    result = sh_with(box, lambda asked: "command" if asked["grants"] == ["git"] else "deny",
                     """git add -A && git commit -qm second && git branch side
                        git config core.pager evil; echo evil >.git/hooks/pre-commit""",
                     flags=["-s", mode])
    assert grants_of(result)[0] == "git" and grants_of(result).count("git") == 1, result
    assert host_git(box, "git log -1 --format=%s side; git status --short") == "second\n"
    assert "evil" not in (box.ws / ".git/config").read_text()
    assert not (box.ws / ".git/hooks/pre-commit").exists()
    assert not list((box.ws / ".git").glob("*.lock"))


def test_git_is_refused_after_a_no(box):
    make_repository(box)
    result = sh_with(box, "deny", "git commit -qm second --allow-empty")
    assert result.returncode != 0 and grants_of(result) == ["git"]
    assert host_git(box, "git log -1 --format=%s") == "first\n"


@pytest.mark.parametrize("answer", ["command", "deny"])
def test_a_socket(box, answer):
    server = probe.outside(box)
    server.do("import socket; server = socket.socket(socket.AF_UNIX); server.setblocking(False)")
    server.do("server.bind('../outside/socket'); server.listen()")
    result = run_with(box, answer, PYTHON, "-ISc",
                      "import socket; socket.socket(socket.AF_UNIX).connect('../outside/socket')")
    assert grants_of(result) == [f"socket:{box.outside}/socket"]
    assert server.error("server.accept()[1]") == (None if answer == "command" else "EAGAIN")


@pytest.mark.parametrize("answer", ["command", "deny"])
@pytest.mark.parametrize("secret", [".netrc", ".aws/config"])
def test_a_read_where_reads_are_seen(box, answer, secret):
    box.write(f"home/{secret}", "dummy\n")
    result = sh_with(box, answer, f"cat ~/{secret}", flags=["--watch", "all"])
    assert [question["op"] for question in result.questions] == ["read"], result
    assert result.stdout == ("dummy\n" if answer == "command" else "")


def test_what_is_made_in_the_home_folder_can_be_read_back_and_run(box):
    box.write("home/.netrc", "dummy\n")
    result = sh_with(box, lambda asked: "deny" if asked["op"] == "read" else "command", """
        set -e; echo plain >~/note; cat ~/note
        mkdir ~/tool; mkdir ~/tool/bin; cp /bin/echo ~/tool/bin; ls ~/tool; ~/tool/bin/echo ran
        ! cat ~/.netrc""")
    assert (result.returncode, result.stdout) == (0, "plain\nbin\nran\n"), result.stderr
    modes = [(box.home / name).stat().st_mode & 0o777 for name in ("note", "tool")]
    assert modes == [0o644, 0o755]


@pytest.mark.parametrize("command, is_script", [
    ("sh skill/scripts/run.sh", True),
    ("skill/scripts/run.sh", True),
    (f"{PYTHON} -I skill/scripts/run.py", True),
    ("sh -c 'touch ../outside/file' skill/scripts/run.sh", False),
    ("echo 'touch ../outside/file' | sh -s skill/scripts/run.sh", False),
    ("bash -c 'exec -a skill/scripts/run.sh touch ../outside/file'", False),
    ("cp /bin/touch sh; ./sh skill/scripts/run.sh ../outside/file", False),
    ("echo 'touch ../outside/file; exit' >first; BASH_ENV=first bash skill/scripts/run.sh", False),
])
def test_a_command_line_alone_does_not_make_a_skills_script(box, command, is_script):
    box.write("ws/skill/SKILL.md")
    box.write("ws/skill/scripts/run.sh", "#!/bin/sh\ntouch ../outside/file\n").chmod(0o755)
    box.write("ws/skill/scripts/run.py", "open('../outside/file', 'w')\n")
    [question] = sh_with(box, "deny", command).questions
    assert bool(question.get("script")) == is_script, question


@pytest.mark.parametrize("call", ["open('file', 'w')", "os.truncate('file', 0)"])
def test_a_leased_file_stalls_only_its_opener(box, call):
    box.write("ws/file")
    holder = probe.outside(box)
    holder.do("import fcntl, signal; signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGIO])")
    holder.do("held = open('file'); fcntl.fcntl(held, fcntl.F_SETLEASE, fcntl.F_RDLCK)")
    inside = probe.inside(box)
    inside.do(f"import threading; opener = threading.Thread(target=lambda: {call}); opener.start()")
    holder.do("signal.sigwait([signal.SIGIO]) and None")
    inside.do("write('other')")
    assert inside.do("opener.is_alive()") and (box.ws / "file").read_text() == "text\n"
    holder.do("held.close()")
    inside.do("opener.join()")
    assert (box.ws / "file").read_text() == ""
    assert inside.do("os.get_blocking(os.open('file', os.O_WRONLY))")


def nested(box, script, flags=""):
    return f"{box.binary} run {flags} -- sh -c '{script}'"


@pytest.mark.parametrize("answer, text", [("command", "1\n2\n3\n"), ("once", "1\n2\n3\n"),
                                          ("deny", None)])
def test_an_inner_runs_edge_is_the_outer_runs_question(box, answer, text):
    inner = nested(box, "echo 1 >>../outside/file; echo 2 >>../outside/file")
    result = sh_with(box, answer, f"{inner}; {nested(box, 'echo 3 >>../outside/file')}",
                     flags=["--report", "{root}/ws/report"])
    assert len(result.questions) == (3 if answer == "once" else 1), result
    file = box.outside / "file"
    assert (file.read_text() if file.exists() else None) == text
    denials = json.loads((box.ws / "report").read_text())["denials"]
    assert [denial["target"] for denial in denials] == ([] if text else [str(file)])


def test_an_inner_runs_own_limits_are_no_question(box):
    result = sh_with(box, "command", f"""touch ../outside/file
        {nested(box, "echo 1 >../outside/file; touch inner", "-s read-only")}""")
    assert len(result.questions) == 1 and result.returncode != 0
    assert not (box.outside / "file").read_text() and not (box.ws / "inner").exists()


def test_inner_runs_inherit_approvals_and_no_flags(box):
    for name in "typed", "approved":
        box.write(f"outside/{name}")
    inner = f"{box.binary} run -- {box.binary} explain --json write ../outside"
    result = sh_with(box, "command",
                     f"echo >../outside/approved; {inner}/approved >yes; {inner}/typed >no",
                     flags=["--grant", "write:../outside/typed"])
    decisions = [json.loads((box.ws / name).read_text())["decision"] for name in ("yes", "no")]
    assert decisions == ["allow", "deny"], result.stderr


def test_git_in_an_inner_run(box):
    make_repository(box)
    commit = nested(box, "git commit -qm next --allow-empty")
    result = sh_with(box, "command", f"{commit} && {commit}")
    assert (result.returncode, grants_of(result)) == (0, ["git"]), result
    assert host_git(box, "git log --format=%s") == "next\nnext\nfirst\n"


@pytest.mark.parametrize("inner", [False, True])
def test_refusals_that_need_no_answer_do_not_queue_behind_a_question(box, inner):
    name = "outside/denied" if inner else "outside/__pycache__"
    box.profile(paths={"{root}/outside/denied": "deny"})
    box.write("ws/busy.py", """if True:
        import os, threading
        threading.Thread(target=os.mkdir, args=['../outside/folder']).start()
        input()
        for _ in range(600):
            try:
                os.mkdir('{root}/NAME')
            except OSError:
                pass
        print('done', flush=True)""".replace("NAME", name))
    process = box.start(*[box.binary, "run", "--"] * inner, PYTHON, "-IS", "busy.py", flags=WAIT)
    wait_until(lambda: waiting(box), "a question")
    process.stdin.write("\n")
    process.stdin.flush()
    assert process.stdout.readline() == "done\n" and waiting(box)
    attend(box, process, "once")
    assert os.listdir(box.outside) == ["folder"]
