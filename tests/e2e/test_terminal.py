"""A command on a terminal behaves as outside. tmux is the terminal, with the user's bash in it."""

import os
import re

import pytest

from support.box import wait_until
from support.terminal import Terminal

pytestmark = [pytest.mark.boundary, pytest.mark.once]


@pytest.fixture(params=["relayed", pytest.param("direct", marks=pytest.mark.slow),
                        pytest.param("deny-glob", marks=pytest.mark.slow)])
def terminal(request, box):
    """A host with no broker has no questions to ask, so there the terminal is always direct."""
    if request.param == "deny-glob" and not box.host.broker:
        pytest.skip("a deny glob needs the broker")
    box.isolate(pid=True)
    box.profile({"**/*.env": "deny"} if request.param == "deny-glob" else {})
    return Terminal(box, ["--no-prompt"] * (request.param == "direct"))


def test_vim_edits_resizes_suspends_and_runs_a_shell(box, terminal):
    terminal.type("boxed vim -u NONE -N note", r'"note" \[New')
    terminal.press("i", "typed", "Escape")
    terminal.tmux("resize-window", "-x", "90", "-y", "30")
    # Vim takes a new size only while it waits for a key, and the size may come after our keys.
    wait_until(lambda: terminal.type(":echo 'is' &columns &lines", r"is (\d+ \d+)")[1] == "90 30",
               "Vim to take the size")
    terminal.press("C-z")
    terminal.expect(r"Stopped .*\nouter\$$")
    terminal.type("fg", r"typed\n~")
    terminal.type(":r !echo piped", r"\npiped\n")
    terminal.type(":wq")
    terminal.expect_end()
    assert (box.ws / "note").read_text() == "typed\npiped\n"


@pytest.mark.parametrize("line", ["boxed less long", "boxed cat long | less",
                                  "cat long | boxed less", "boxed cat long | boxed less"])
def test_less_pages_and_suspends(box, terminal, line):
    box.write("ws/long", "".join(f"line {number}\n" for number in range(50_000)))
    terminal.type(line, "line 38\n")
    terminal.press("Space")
    terminal.expect("line 70\n")
    terminal.press("C-z")
    terminal.expect(r"Stopped .*\nouter\$$")
    terminal.type("fg", "line 70\n")
    terminal.press("G")
    terminal.expect(r"line 49999\n.*\(END\)")
    terminal.press("q")
    terminal.expect_end()


def test_inner_bash_controls_its_own_jobs(terminal):
    terminal.type("PS1='inner$ ' boxed env PS1='inner$ ' bash --norc", r"\ninner\$$")
    terminal.type("sleep 600")
    terminal.expect_sleepers("S")
    terminal.press("C-z")
    terminal.expect(r"Stopped +sleep 600\ninner\$$")
    terminal.type("bg; jobs", r"Running +sleep 600 &\ninner\$$")
    terminal.type("fg", r"fg\nsleep 600$")
    terminal.press("C-c")
    terminal.expect(r"\ninner\$$")
    terminal.type("suspend", r"Stopped .*\nouter\$$")
    terminal.type("fg", r"\ninner\$$")
    terminal.type("exit 3")
    assert not re.search("job control|process group", terminal.tmux("capture-pane", "-p"))
    terminal.expect_end(3)


def test_terminal_opens_by_each_of_its_names(terminal):
    terminal.type("""boxed sh -ec 'echo a >/dev/tty; echo b >"$(tty)"; echo c >/dev/stderr;"""
                  """ stty size; read word </dev/tty; echo got $word'""", r"\na\nb\nc\n40 100$")
    terminal.type("typed", "got typed")
    terminal.expect_end()


def test_password_prompt_works_with_input_and_output_redirected(box, terminal):
    terminal.type("""boxed python3 -c 'import getpass; print(getpass.getpass())' """
                  """</dev/null >typed; clear""", "Password:$")
    terminal.type("dummy")
    terminal.expect_end()
    assert (box.ws / "typed").read_text() == "dummy\n"


@pytest.mark.parametrize("tail", ["", " </dev/null | cat"], ids=["alone", "in-a-pipeline"])
def test_resizing_is_signalled(terminal, tail):
    terminal.type("""boxed bash -c 'trap "stty size <&2; kill %1; wait; exit 0" WINCH;"""
                  """ sleep 600 & echo ready; wait'""" + tail, "ready$")
    terminal.tmux("resize-window", "-x", "120", "-y", "33")
    terminal.expect("33 120")
    terminal.expect_end()


def test_python_prompt_survives_ctrl_c(terminal):
    terminal.type("boxed python3 -q", ">>>$")
    terminal.type("import time; print('asleep'); time.sleep(600)", "asleep$")
    terminal.press("C-c")
    terminal.expect(r"KeyboardInterrupt\n>>>$")
    terminal.type("exit(6 * 7)")
    terminal.expect_end(42)


@pytest.mark.parametrize("line", [
    "for n in 1 2; do boxed sleep 600; done",
    "bash -c 'for n in 1 2; do boxed sleep 600; done'",
    "for n in 1 2; do boxed sleep 600 </dev/null >/dev/null 2>&1; done",
    "python3 -c 'import subprocess; subprocess.run([\"boxed\", \"sleep\", \"600\"])'"],
    ids=["loop", "script", "redirected", "python"])
def test_ctrl_c_also_ends_what_called_the_command(terminal, line):
    terminal.type(line)
    terminal.expect_sleepers("S")
    terminal.press("C-c")
    terminal.expect_end(130)
    terminal.expect_sleepers("")


@pytest.mark.parametrize("tail", ["", " | cat", " </dev/null >/dev/null 2>&1"],
                         ids=["alone", "in-a-pipeline", "redirected"])
def test_nothing_runs_after_ctrl_z_until_bg_or_fg(terminal, tail):
    terminal.type("boxed sh -c 'sleep 600 | sleep 600'" + tail)
    terminal.expect_sleepers("SS")
    for resume in ("fg", "bg"):
        terminal.press("C-z")
        terminal.expect(r"Stopped .*\nouter\$$")
        terminal.expect_sleepers("TT")
        terminal.type(resume)
        terminal.expect_sleepers("SS")
    terminal.type("echo the shell $((6 * 7))", r"the shell 42\nouter\$$")
    terminal.type("fg", r"fg\nboxed.*$")
    terminal.press("C-c")
    terminal.expect_end(130)


def test_background_job_stops_to_read_and_goes_on_after_fg(terminal):
    terminal.type("set -b; boxed sh -c 'read word; echo got $word' &", "Stopped")
    terminal.type("fg", r"fg\nboxed.*$")
    terminal.type("typed", "got typed")
    terminal.expect_end()


def test_job_that_starts_in_the_background_reads_after_fg(box, terminal):
    os.mkfifo(box.ws / "go")
    terminal.type("boxed sh -c 'cat go; read word; echo got $word' &", r"\[1\]")
    terminal.type("fg", r"fg\nboxed.*$")
    (box.ws / "go").write_text("")
    terminal.type("typed", "got typed")
    terminal.expect_end()


def test_stopped_job_can_be_killed(terminal):
    terminal.type("set -b; boxed sleep 600")
    terminal.expect_sleepers("S")
    terminal.press("C-z")
    terminal.expect(r"Stopped .*\nouter\$$")
    terminal.type("kill %1", "Terminated|Exit 143")


def test_caller_without_job_control_keeps_its_terminal(terminal):
    """A script goes on reading while its command runs in the background, and after it."""
    terminal.type("""sh -c 'boxed sleep 600 <&2 & read a; kill $!; wait; boxed true; read b;"""
                  """ echo got $a $b'""")
    terminal.expect_sleepers("S")
    terminal.type("one\rtwo", "got one two")
    terminal.expect_end()


def test_shell_keeps_the_terminal_that_it_took_back(box, terminal):
    os.mkfifo(box.ws / "first")
    os.mkfifo(box.ws / "second")
    box.write("ws/caller.py", """import subprocess
subprocess.Popen(["boxed", "sh", "-c", "echo >first; cat second"])
open("first").read()""")
    terminal.type("python3 caller.py; echo left $?", r"left 0\nouter\$$")
    (box.ws / "second").write_text("")
    wait_until(lambda: not terminal.states("ultari"), "the command to end")
    terminal.expect_end()


def test_killed_editor_leaves_the_terminal_as_it_was(terminal):
    terminal.type("boxed sh -c 'stty raw -echo; kill -KILL $$'; echo ended $?", "ended 137")
    terminal.expect_end()


def test_closing_the_terminal_ends_the_command(terminal):
    terminal.type("boxed sleep 600")
    terminal.expect_sleepers("S")
    terminal.tmux("kill-pane")
    wait_until(lambda: not terminal.states("sleep") + terminal.states("ultari"), "all to end")


@pytest.mark.parametrize("program", ["script -q /dev/null", "tmux -S inner -f /dev/null"])
def test_terminal_inside_the_terminal(box, terminal, program):
    box.write("home/.profile", "PS1='inner$ '")
    terminal.type(f"boxed env SHELL=/bin/sh PS1='inner$ ' {program}", r"(^|\n)inner\$")
    terminal.type("echo on $(tty) $((6 * 7)) >/dev/tty", r"on /dev/pts/\d+ 42")
    terminal.type("exit")
    terminal.expect_end()
