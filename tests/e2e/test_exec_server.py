"""`ultari exec-server`: Codex's commands and file operations, under both policies."""

import base64
import itertools
import os

import pytest

from support.box import wait_until
from support.rpc import CODEX, Client, encode, needs_codex

once = pytest.mark.once
INHERIT = {"inherit": "all", "ignoreDefaultExcludes": True, "exclude": [], "set": {},
           "includeOnly": []}


def special(kind, access, **more):
    return {"path": {"type": "special", "value": {"kind": kind, **more}}, "access": access}


READ_ALL, WRITE_PROJECT = special("root", "read"), special("project_roots", "write")


def sandbox(folder, *entries):
    return {"cwd": folder.as_uri(), "workspaceRoots": [folder.as_uri()], "permissions": {
        "type": "managed", "network": "restricted",
        "file_system": {"type": "restricted", "entries": list(entries)}}}


class Remote(Client):
    names = map(str, itertools.count())

    def greet(self, box):
        self.box = box
        self.session = self.call("initialize", clientName="test")["sessionId"]
        self.write({"method": "initialized"})
        return self

    def order(self, script, **params):
        return {"processId": next(self.names), "argv": ["/bin/sh", "-c", script], "env": {},
                "cwd": self.box.ws.as_uri(), "envPolicy": INHERIT, "tty": False, **params}

    def begin(self, script, **params):
        return self.call("process/start", **self.order(script, **params))["processId"]

    def finish(self, name):
        self.event("process/closed", processId=name)
        output = b"".join(base64.b64decode(event["chunk"])
                          for event in self.events("process/output", processId=name))
        end = self.event("process/exited", processId=name)
        return end["exitCode"], end["sandboxDenied"], output.decode()

    def sh(self, script, **params):
        return self.finish(self.begin(script, **params))

    def fs(self, method, path, **params):
        reply = self.reply(self.send(f"fs/{method}", path=(self.box.root / path).as_uri(),
                                     **params))
        return reply.get("result", reply.get("error"))


def start(box, *flags, **options):
    flags = flags or ("-s", "workspace-write")
    return Remote.start(box, *box.command("exec-server", *flags), **options).greet(box)


@pytest.mark.boundary
def test_the_stricter_of_the_two_holds(box):
    remote = start(box)
    assert remote.sh("touch a", sandbox=sandbox(box.ws, READ_ALL, WRITE_PROJECT))[:2] == (0, False)
    assert remote.sh("touch b", sandbox=sandbox(box.ws, READ_ALL))[0] == 1
    everything = sandbox(box.ws, special("root", "write"))
    for theirs in (everything, None):
        assert remote.sh("touch c && touch ../outside/c", sandbox=theirs)[0] == 1
    open_ = start(box, "--yolo")
    assert open_.sh("touch ../outside/d", sandbox=sandbox(box.ws, READ_ALL, WRITE_PROJECT))[0] == 1
    assert open_.sh("touch ../outside/e")[0] == 0
    assert (sorted(os.listdir(box.ws)), os.listdir(box.outside)) == (["a", "c"], ["e"])


@once
def test_every_kind_of_deny_from_codex_holds(box):
    names = ["plain", "a [1]*.txt", "deep/x.key", "sub/x", "y.pem", "shown"]
    for name in names:
        box.write(f"ws/{name}", f"{name};")
    denies = [{"path": path, "access": "deny"} for path in (
        {"type": "path", "path": f"{box.ws}/plain"},
        {"type": "path", "path": (box.ws / names[1]).as_uri()},
        {"type": "glob_pattern", "pattern": "**/*.key"},
        {"type": "glob_pattern", "pattern": f"{box.ws}/*.pem"})]
    theirs = sandbox(box.ws, READ_ALL, WRITE_PROJECT, *denies,
                     special("project_roots", "deny", subpath="sub"))
    remote = start(box)
    assert remote.sh("cat * */* 2>/dev/null; true", sandbox=theirs)[2] == "shown;"
    assert [name for name in names
            if "dataBase64" in remote.fs("readFile", f"ws/{name}", sandbox=theirs)] == ["shown"]


@once
def test_an_administrators_default_profile_does_not_replace_codexs_sandbox(box):
    box.isolate(etc=True)
    box.write("etc/codex/requirements.toml", '[allowed_permission_profiles]\n'
              '":workspace" = true\n":read-only" = true\n')
    remote = start(box)
    assert remote.sh("touch a", sandbox=sandbox(box.ws, READ_ALL))[0] == 1
    assert remote.sh("touch b", sandbox=sandbox(box.ws, READ_ALL, WRITE_PROJECT))[0] == 0


@once
def test_it_works_inside_our_own_sandbox(box):
    process = box.start(box.binary, "exec-server", "-s", "workspace-write",
                        flags=["-s", "workspace-write"])
    remote = Remote(process.stdout.fileno(), process.stdin.fileno(), process).greet(box)
    assert remote.sh("touch a", sandbox=sandbox(box.ws, READ_ALL, WRITE_PROJECT))[0] == 0
    assert remote.sh("touch b", sandbox=sandbox(box.ws, READ_ALL))[0] == 1
    assert remote.fs("writeFile", "ws/c", dataBase64="") == {}
    assert sorted(os.listdir(box.ws)) == ["a", "c"]


@once
def test_what_we_do_not_understand_is_refused(box):
    remote, good = start(box), sandbox(box.ws, READ_ALL, WRITE_PROJECT)
    for params, said in [
        ({"sandbox": {**good, "newWall": True}}, "newWall"),
        ({"sandbox": {**good, "permissions": {**good["permissions"], "type": "new"}}}, "new"),
        ({"sandbox": {**good, "permissions": {**good["permissions"], "network": "some"}}}, "some"),
        ({"sandbox": sandbox(box.ws, special("unknown", "deny"))}, "unknown"),
        ({"sandbox": sandbox(box.ws, special("root", "append"))}, "append"),
        ({"sandbox": sandbox(box.ws, {**READ_ALL, "until": 1})}, "until"),
        ({"sandbox": sandbox(box.ws, special("project_roots", "deny", subpath="../x"))}, "../x"),
        ({"enforceManagedNetwork": True}, "enforceManagedNetwork"),
        ({"envPolicy": {**INHERIT, "mask": []}}, "mask"),
        ({"cwd": "relative"}, "invalid URI"),
    ]:
        assert said in remote.error("process/start", **remote.order("touch a", **params))["message"]
    assert not os.listdir(box.ws)


@once
def test_a_denial_is_what_the_sandbox_saw(box):
    remote = start(box)
    assert remote.sh("echo Permission denied; false")[:2] == (1, False)
    status, denied, output = remote.sh("touch a", cwd=box.outside.as_uri())
    assert (status, denied) == (1, True)
    assert f"write:{box.outside}/a" in output and "ultari approvals" in output


@once
def test_a_question_waits_and_its_answer_carries_over(box):
    remote = start(box, "-s", "workspace-write", "--wait-for-approval", "1000")
    name = remote.begin("touch ../outside/a")
    wait_until(lambda: box.json("approvals", "list", "--json"), "the question")
    [question] = box.json("approvals", "list", "--json")
    assert question["session"] == remote.session
    box.ultari("approvals", "allow", question["id"], "--scope", "session")
    assert remote.finish(name)[0] == 0
    assert remote.sh("echo more > ../outside/a")[0] == 0
    assert remote.fs("writeFile", "outside/a", dataBase64=encode(b"last")) == {}
    assert (box.outside / "a").read_text() == "last"
    remote.process.stdin.close()
    remote.process.wait()
    assert box.json("grants", "--json") == []


@once
def test_only_what_codex_allows_is_a_question(box):
    remote = start(box, "-s", "read-only", "--wait-for-approval", "1000")
    name = remote.begin("touch ../outside/a; touch a",
                        sandbox=sandbox(box.ws, READ_ALL, WRITE_PROJECT))
    wait_until(lambda: box.json("approvals", "list", "--json"), "the question")
    [question] = box.json("approvals", "list", "--json")
    assert question["grants"] == [f"write:{box.ws}/a"]
    box.ultari("approvals", "allow", question["id"])
    assert remote.finish(name)[0] == 0
    assert (os.listdir(box.ws), os.listdir(box.outside)) == (["a"], [])


@once
def test_the_workspace_is_the_one_that_codex_names(box):
    remote = start(box, cwd="home")
    for folder in (box.ws, box.outside):
        assert remote.sh(f"touch {folder}/a", metadata={"threadId": folder.name},
                         sandbox=sandbox(folder, READ_ALL, WRITE_PROJECT))[0] == 0
    remote.sh("touch b ../outside/b", metadata={"threadId": "ws"})
    assert (sorted(os.listdir(box.ws)), os.listdir(box.outside)) == (["a", "b"], ["a"])


@once
def test_a_command_cannot_plant_a_git_that_codex_would_run(box):
    box.env["PATH"] = f"{box.mkdir('ws/bin')}:/usr/bin:/bin"
    start(box).sh("touch bin/git bin/other")
    assert [path.name for path in (box.ws / "bin").iterdir()] == ["other"]


def test_both_policies_thin_the_environment(box):
    remote = start(box, env={"A": "1", "B": "2", "MY_TOKEN": "dummy"})
    show = "echo $A,$B,$C,$D,$MY_TOKEN"
    policy = {**INHERIT, "exclude": ["B"], "set": {"C": "3"}}
    assert remote.sh(show, envPolicy=policy, env={"D": "4"})[2] == "1,,3,4,\n"
    assert remote.sh(show, envPolicy=None, env={"D": "4", "MY_TOKEN": "x"})[2] == ",,,4,\n"


def test_file_operations_obey_the_policy(box):
    box.write("home/.ssh/id_ed25519", "dummy")
    box.write("outside/a", "theirs")
    box.write("ws/.git/config", "[core]\n")
    box.write("ws/tree/a")
    box.write("ws/tree/b.key")
    box.profile({"**/*.key": "deny"})
    box.symlink("ws/key", "{root}/home/.ssh/id_ed25519")
    box.symlink("ws/out", "{root}/outside")
    remote, data = start(box, "-P", "test"), {"dataBase64": encode(b"new")}
    for method, path, params in [
        ("readFile", "home/.ssh/id_ed25519", {}), ("readFile", "ws/key", {}),
        ("readFile", "/proc/self/environ", {}), ("readDirectory", "home/.ssh", {}),
        ("writeFile", "outside/a", data), ("writeFile", "ws/out/b", data),
        ("writeFile", "ws/.git/config", data), ("writeFile", "ws/.mcp.json", data),
        ("createDirectory", "ws/out/c/d", {}), ("remove", "ws/out/a", {}),
        ("remove", "ws/tree", {}), ("remove", "ws/.git", {}),
        ("writeFile", "ws/a", {**data, "sandbox": sandbox(box.ws, READ_ALL)}),
    ]:
        assert "ultari: blocked" in remote.fs(method, path, **params).get("message", ""), path
    for method in ("getMetadata", "canonicalize"):
        assert remote.fs(method, "ws/key")["code"] == -32004
    assert "blocked" in remote.error("fs/copy", sourcePath=(box.ws / "key").as_uri(),
                                     destinationPath=(box.ws / "a").as_uri())["message"]
    assert "id_ed" not in str(remote.fs("walk", "home", options={}))
    assert remote.fs("readFile", "ws/out/a") == {"dataBase64": encode(b"theirs")}
    assert "links" in remote.fs("readFile", "ws/out/a", followSymlinks=False)["message"]
    assert remote.fs("remove", "ws/out") == remote.fs("writeFile", "ws/a", **data) == {}
    assert sorted(os.listdir(box.ws)) == [".git", "a", "key", "tree"]
    assert os.listdir(box.outside) == ["a"] and len(os.listdir(box.ws / "tree")) == 2


@once
def test_files_of_any_length_come_back_whole_when_read_at_once(box):
    remote = start(box)
    files = {f"ws/{size}": os.urandom(size) for size in (0, 1, 2, 3, 1_000_000, 3_000_002)}
    for path, content in files.items():
        assert remote.fs("writeFile", path, dataBase64=encode(content)) == {}
        assert (box.root / path).read_bytes() == content
    calls = [remote.send("fs/readFile", path=(box.root / path).as_uri()) for path in files]
    for number, content in zip(calls, files.values()):
        assert remote.result(number) == {"dataBase64": encode(content)}


def converse(box, remote):
    """Everything that must be the same from Codex."""
    def plain(reply):
        return reply.get("code") or {key: sorted(value, key=str) if method == "readDirectory"
                                     else value for key, value in reply.items()
                                     if not key.endswith("AtMs")}
    said = [remote.sh("echo a; exit 3"), remote.sh("test -t 0 && echo é", tty=True),
            remote.sh("pwd; echo $A", env={"A": "1"}), remote.error("nonesuch")["code"],
            remote.error("process/start")["code"], remote.call("environment/status"),
            remote.call("process/write", processId="x", chunk="", writeId="1")]
    name = remote.begin("exec cat", pipeStdin=True)
    for _ in range(2):
        said.append(remote.call("process/write", processId=name, chunk="aGkK", writeId="1"))
    said.append(remote.call("process/read", processId=name, afterSeq=0, waitMs=60_000))
    said.append(remote.call("process/read", processId=name, afterSeq=1, waitMs=1))
    said += [remote.call("process/signal", processId=name, signal="interrupt"),
             remote.finish(name), remote.call("process/read", processId=name, afterSeq=1)]
    name = remote.begin("exec sleep 1000")
    said += [remote.call("process/terminate", processId=name), remote.finish(name),
             remote.call("process/terminate", processId=name)]

    box.symlink("ws/link", "d é")
    data = {"dataBase64": encode(bytes(range(256)))}
    walk = {"maxDepth": 6, "maxDirectories": 9, "maxEntries": 99, "followDirectorySymlinks": True,
            "pruneHiddenDirectories": True}
    for method, path, params in [
        ("writeFile", "d é/a", data), ("createDirectory", "d é/.e/f", {"recursive": True}),
        ("createDirectory", "d é", {"recursive": False}), ("writeFile", "d é/a", data),
        ("readFile", "link/a", {}), ("readFile", "d é", {}), ("readFile", "absent", {}),
        ("getMetadata", "d é/a", {}), ("getMetadata", "link", {}), ("getMetadata", "absent", {}),
        ("readDirectory", "", {}), ("canonicalize", "link", {}),
        *(("walk", "", {"options": {**walk, **limit}})
          for limit in ({}, {"maxDepth": 0}, {"maxEntries": 1}, {"maxDirectories": 1})),
        ("remove", "d é", {"recursive": False}), ("remove", "absent", {"force": False}),
        ("remove", "absent", {}), ("remove", "link", {}), ("remove", "d é", {}),
    ]:
        said.append((method, path, plain(remote.fs(method, f"ws/{path}", **params))))
    assert not os.listdir(box.ws)
    return said


@once
@needs_codex
def test_codex_answers_the_same_messages_alike(box):
    box.isolate(net=True, tmp=True)
    theirs = Remote.start(box, CODEX, "exec-server", "--listen", "stdio").greet(box)
    assert converse(box, start(box)) == converse(box, theirs)
