"""`ultari serve`: threads, turns and questions."""

import json
import os

import pytest

from support.box import PYTHON
from support.internet import PAGE, Internet
from support.reviewing import Model, verdict
from support.rpc import CODEX, needs_codex, serve

once = pytest.mark.once
TOUCH = "touch ../outside/a"
PATCH = "*** Begin Patch\n*** Add File: %s\n+text\n*** End Patch\n"


@pytest.fixture
def app(box):
    return serve(box, "-s", "workspace-write")


def decide(app, thread, script, decision, **params):
    number = app.begin(thread, script, **params)
    app.answer(app.question(), decision)
    return app.result(number)["item"]


def test_one_question_comes_in_the_order_of_codex(box, app):
    thread = app.thread()
    app.event("turn/started")
    start = len(app.seen)
    number = app.begin(thread, TOUCH, itemId="mine")
    question = app.question()
    asked = question["params"]
    assert (asked["threadId"], asked["itemId"], asked["cwd"]) == (thread, "mine", str(box.ws))
    assert asked["command"] == f"sh -c '{TOUCH}'"
    assert asked["additionalPermissions"] == {"fileSystem": {"write": [f"{box.outside}/a"]}}
    assert not (box.outside / "a").exists()
    app.answer(question, "accept")
    assert app.result(number)["item"]["status"] == "completed" and (box.outside / "a").exists()
    assert [(message.get("method"), message.get("params", {}).get("status", {}).get("activeFlags"))
            for message in app.seen[start:]] == [
        ("item/started", None), ("thread/status/changed", ["waitingOnApproval"]),
        ("item/commandExecution/requestApproval", None), ("serverRequest/resolved", None),
        ("thread/status/changed", []), ("item/completed", None), (None, None)]


@once
@pytest.mark.parametrize("decision", ["decline", "yes", {"accept": True}, None, {
    "acceptWithExecpolicyAmendment": {"execpolicy_amendment": ["sh"]}}], ids=str)
def test_anything_but_a_yes_on_offer_is_a_no(box, app, decision):
    thread = app.thread()
    item = decide(app, thread, TOUCH, decision)
    assert item["status"] == "failed" and "blocked create" in item["aggregatedOutput"]
    assert not os.listdir(box.outside) and app.run(thread, "true")["exitCode"] == 0


@once
def test_a_yes_lasts_as_long_as_it_says_and_reads_back_everywhere(box, app):
    thread, other = app.thread(), app.thread(sandbox="read-only")
    decide(app, thread, TOUCH, "accept")
    decide(app, thread, TOUCH, "acceptForSession")
    app.call("ultari/turn/end", threadId=thread)
    app.turn(thread)
    assert app.run(thread, TOUCH)["exitCode"] == 0
    assert decide(app, other, TOUCH, "decline")["exitCode"] == 1

    saved = app.call("thread/read", threadId=thread)["ultari"]["grants"]
    assert saved == box.json("grants", "--json", "--session", thread) and len(saved) == 1
    status = box.json("status", "--json", "--session", thread, cwd="home")
    assert status == app.call("ultari/status", threadId=thread)
    assert ":workspace" in json.dumps(status) and f"write:{box.outside}/a" in json.dumps(status)
    explained = box.json("explain", "--json", "--session", other, "write", "a")
    assert explained["decision"] == "ask"

    box.ultari("grants", "clear", "--session", thread)
    assert decide(app, thread, TOUCH, "decline")["exitCode"] == 1


@once
@pytest.mark.parametrize("how, status", [("cancel", "failed"), ("early cancel", "declined"),
                                         ("interrupt", "failed")])
def test_a_turn_is_cut_short(box, app, how, status):
    thread = app.thread(approvalPolicy="untrusted" if how == "early cancel" else "on-request")
    number = app.begin(thread, f"{TOUCH}; sleep 1000")
    question = app.question()
    if how == "interrupt":
        app.call("turn/interrupt", threadId=thread, turnId=question["params"]["turnId"])
    else:
        app.answer(question, "cancel")
    assert app.event("turn/completed")["turn"]["status"] == "interrupted"
    assert app.result(number)["item"]["status"] == status
    assert app.event("serverRequest/resolved")["requestId"] == question["id"]
    assert box.json("approvals", "list", "--json") == [] and not os.listdir(box.outside)
    assert "no open turn" in app.error("ultari/command/run", threadId=thread,
                                       command=["true"])["message"]


@once
def test_approvals_can_answer_first_and_other_work_goes_on(box, app):
    thread = app.thread()
    number = app.begin(thread, TOUCH)
    question = app.question()
    assert app.run(thread, "echo é")["aggregatedOutput"] == "é\n"
    assert box.ultari("approvals", "allow", question["id"]).returncode == 0
    assert app.event("serverRequest/resolved")["requestId"] == question["id"]
    app.answer(question, "decline")
    assert app.result(number)["item"]["exitCode"] == 0


@once
def test_an_escalation_can_be_saved_for_a_prefix(box, app):
    thread = app.thread()
    ask = {"threadId": thread, "escalate": "it is outside", "prefixRule": ["mkdir", "-p"]}
    number = app.send("ultari/command/run", command=["mkdir", "-p", "../outside/a"], **ask)
    question = app.question()
    assert "it is outside" in question["params"]["reason"]
    assert question["params"]["proposedExecpolicyAmendment"] == ["mkdir", "-p"]
    app.answer(question, question["params"]["availableDecisions"][2])
    assert app.result(number)["item"]["exitCode"] == 0
    app.call("ultari/command/run", command=["mkdir", "-p", "../outside/b"], **ask)
    assert sorted(os.listdir(box.outside)) == ["a", "b"]
    assert "takes no input" in app.error("ultari/command/run", command=["sh"], processId="p",
                                         tty=True, **ask)["message"]


@once
def test_a_host_is_asked_for_and_saved(box):
    with Internet(box):
        app = serve(box, "-s", "workspace-write", "--grant", "host:allowed.test")
        thread = app.thread()
        number = app.begin(thread, "curl -sS http://other.test/page")
        question = app.question()
        asked = question["params"]
        assert asked["networkApprovalContext"] == {"host": "other.test", "protocol": "http"}
        [amendment] = asked["proposedNetworkPolicyAmendments"]
        app.answer(question,
                   {"applyNetworkPolicyAmendment": {"network_policy_amendment": amendment}})
        assert app.result(number)["item"]["aggregatedOutput"] == PAGE
        assert app.run(app.thread(), "curl -sS http://other.test/page")["exitCode"] == 0


def test_a_patch_asks_only_outside(box, app):
    thread = app.thread()
    inside = app.call("ultari/patch/apply", threadId=thread, patch=PATCH % "a")
    assert inside["item"]["changes"] == [
        {"path": f"{box.ws}/a", "kind": {"type": "add"}, "diff": "text\n"}]
    assert inside["output"].endswith("A a\n") and (box.ws / "a").read_text() == "text\n"
    for decision, status in [("decline", "declined"), ("accept", "completed")]:
        number = app.send("ultari/patch/apply", threadId=thread, patch=PATCH % "../outside/a")
        question = app.question()
        assert question["method"] == "item/fileChange/requestApproval"
        app.answer(question, decision)
        assert app.result(number)["item"]["status"] == status
        assert (box.outside / "a").exists() == (decision == "accept")
    broken = app.call("ultari/patch/apply", threadId=thread, patch="junk")
    assert broken["item"]["status"] == "failed" and "Begin Patch" in broken["output"]


@once
def test_a_request_gives_only_what_was_both_asked_and_granted_for_the_turn(box, app):
    a, b, c = (f"{box.outside}/{name}" for name in "abc")
    box.call("mkdir", a, b, c)
    thread = app.thread()
    number = app.send("ultari/permissions/request", threadId=thread, reason="why",
                      permissions={"fileSystem": {"write": [a, b]}}, grants=["env:MY_TOKEN"])
    question = app.question()
    assert question["params"]["permissions"] == {"fileSystem": {"write": [a, b]}}
    app.answer(question, permissions={"fileSystem": {"write": [a, c]}}, scope="turn")
    given = app.result(number)
    assert (given["grants"], given["scope"]) == ([f"write:{a}"], "turn")
    assert app.run(thread, f"touch {a}/x")["exitCode"] == 0
    assert decide(app, thread, f"touch {c}/x", "decline")["exitCode"] == 1
    app.call("ultari/turn/end", threadId=thread)
    app.turn(thread)
    assert decide(app, thread, f"touch {a}/y", "decline")["exitCode"] == 1


@once
def test_a_running_command_makes_a_request(box, app):
    thread = app.thread()
    number = app.begin(thread, f"{box.binary} request write:{box.outside} --reason why && {TOUCH}")
    question = app.question()
    assert question["method"] == "item/permissions/requestApproval"
    app.answer(question, permissions=question["params"]["permissions"], scope="session")
    assert app.result(number)["item"]["exitCode"] == 0
    assert app.run(thread, "touch ../outside/b")["exitCode"] == 0


@once
def test_a_tool_call_is_judged_and_asked_for(box, app):
    box.config('[mcp_servers.files]\ndisabled_tools = ["wipe"]')
    call = {"threadId": app.thread(), "server": "files", "annotations": {"readOnlyHint": True}}
    assert app.call("ultari/tool/approve", tool="list", **call)["allowed"]
    assert not app.call("ultari/tool/approve", tool="wipe", **call)["allowed"]
    call = {**call, "tool": "move", "annotations": {}, "arguments": {"to": "b"}}
    for action in ("decline", "accept"):
        number = app.send("ultari/tool/approve", **call)
        question = app.question()
        assert question["params"]["serverName"] == "files"
        assert question["params"]["_meta"]["tool_params"] == {"to": "b"}
        app.answer(question, action=action, _meta={"persist": "session"})
        assert app.result(number)["allowed"] == (action == "accept")
    assert app.call("ultari/tool/approve", **call)["allowed"]


@once
def test_a_child_elsewhere_keeps_the_approval_policy_of_its_parent(box):
    box.config('[projects."{root}/ws"]\ntrust_level = "untrusted"')
    app = serve(box)
    parent = app.call("thread/start")["thread"]["id"]
    child = app.call("ultari/thread/spawn", threadId=parent, cwd=str(box.outside))
    assert (child["cwd"], child["approvalPolicy"]) == (str(box.outside), "untrusted")


@once
def test_a_turn_changes_the_policy_unless_it_is_wrong(box, app):
    thread = app.thread(approvalPolicy="never")
    app.call("ultari/turn/end", threadId=thread)
    app.error("turn/start", threadId=thread, input=[], permissions="nonesuch")
    assert app.call("thread/read", threadId=thread)["sandbox"]["type"] == "workspaceWrite"
    app.turn(thread, sandboxPolicy={"type": "readOnly"})
    assert app.run(thread, "touch a")["exitCode"] == 1
    granular = {"granular": {"sandbox_approval": False, "rules": True, "mcp_elicitations": True,
                             "request_permissions": False, "skill_approval": False}}
    assert app.call("thread/start", approvalPolicy=granular)["approvalPolicy"] == granular


def test_resume_after_a_crash(box):
    app = serve(box, "--grant", f"write:{box.mkdir('extra')}")
    thread = app.thread(sandbox="workspace-write")
    decide(app, thread, TOUCH, "acceptForSession")
    for name in "bc":
        app.begin(thread, f"touch ../outside/{name}")
    asked = {question["id"]: question for question in (app.question(), app.question())}
    assert app.call("thread/resume", threadId=thread)["thread"]["status"]["activeFlags"]
    assert asked == {question["id"]: question for question in (app.question(), app.question())}
    app.process.kill()

    app = serve(box, cwd="home")
    resumed = app.call("thread/resume", threadId=thread)
    assert (resumed["cwd"], resumed["sandbox"]["type"]) == (str(box.ws), "workspaceWrite")
    first, second = app.question(), app.question()
    assert {first["id"], second["id"]} == set(asked)
    app.answer(first, "acceptForSession")
    box.ultari("approvals", "allow", second["id"], "--scope", "session")
    app.event("serverRequest/resolved", requestId=second["id"])
    app.turn(thread)
    assert app.run(thread, "touch x ../extra/x ../outside/a ../outside/b ../outside/c")[
        "exitCode"] == 0


@once
def test_a_child_is_never_wider_and_names_its_parent(box, app):
    parent = app.thread()
    wide = app.thread("ultari/thread/spawn", threadId=parent, sandbox="danger-full-access")
    assert app.run(wide, f"touch a && {TOUCH}")["exitCode"] == 1
    grandchild = app.thread("ultari/thread/spawn", threadId=wide, cwd=str(box.outside))
    assert app.run(grandchild, "touch a")["exitCode"] == 1
    number = app.begin(wide, TOUCH, escalate="please")
    reply = app.take(lambda message: "id" in message)
    if "method" in reply:
        app.answer(reply, "accept")
        app.result(number)
    assert (os.listdir(box.ws), os.listdir(box.outside)) == (["a"], [])
    assert "parent's" in app.error("ultari/thread/spawn", threadId=parent,
                                   approvalsReviewer="auto_review")["message"]

    narrow = app.thread("ultari/thread/spawn", threadId=parent, sandbox="read-only")
    number = app.begin(narrow, "touch b")
    question = app.question()
    assert question["params"]["ultari"]["parent"] == parent
    assert parent in question["params"]["reason"]
    app.answer(question, "accept")
    assert app.result(number)["item"]["exitCode"] == 0
    source = app.call("thread/read", threadId=grandchild)["thread"]["source"]
    assert source == {"subAgent": {"thread_spawn": {"parent_thread_id": wide, "depth": 2}}}

    app.call("ultari/turn/end", threadId=parent)
    app.turn(parent, sandboxPolicy={"type": "readOnly"})
    assert app.run(wide, "touch c")["exitCode"] == 1


@once
def test_a_child_is_granted_only_what_its_parent_has(box):
    box.env["MY_TOKEN"] = "dummy"
    app = serve(box, "-s", "workspace-write")
    parent = app.thread()
    child = app.thread("ultari/thread/spawn", threadId=parent, sandbox="read-only")

    def grant(thread, grants):
        number = app.send("ultari/permissions/request", threadId=thread, grants=grants)
        app.write({"id": app.question()["id"], "result": {"grants": grants, "scope": "session"}})
        return app.result(number)["grants"]

    lacking = ["env:MY_TOKEN", f"write:{box.outside}", "host:a.test", "port:1", "network", "git"]
    assert grant(child, [*lacking, f"write:{box.ws}"]) == [f"write:{box.ws}"]
    show = 'touch a; echo "[$MY_TOKEN]"'
    assert app.run(child, show)["aggregatedOutput"] == "[]\n" and (box.ws / "a").exists()
    assert grant(parent, lacking[:1]) == grant(child, lacking[:1]) == lacking[:1]
    assert app.run(child, show)["aggregatedOutput"] == "[dummy]\n"
    [held] = box.json("grants", "--json", "--session", parent)
    box.ultari("grants", "revoke", held["id"], "--session", parent)
    assert app.run(child, show)["aggregatedOutput"] == "[]\n"


@once
def test_archived_and_ephemeral_threads_are_gone(box, app):
    kept, archived, ephemeral = (app.call("thread/start", ephemeral=flag)["thread"]["id"]
                                 for flag in (False, False, True))
    app.call("thread/archive", threadId=archived)
    app.process.stdin.close()
    app.process.wait()
    app = serve(box)
    app.call("thread/resume", threadId=kept)
    for thread in (archived, ephemeral):
        assert "not found" in app.error("thread/resume", threadId=thread)["message"]


@pytest.fixture
def model(box):
    made = Model()
    box.config(f'[ultari.reviewer]\nbase_url = "{made.url}/v1"\nmodel = "m"')
    yield made
    made.close()


def be_reviewed(box, app, model):
    model.replies = [verdict("deny", "high", rationale="too far")]
    thread = app.thread(text="stay in the project", approvalsReviewer="auto_review")
    item = app.run(thread, TOUCH)
    assert item["exitCode"] == 1 and "too far" in item["aggregatedOutput"]
    return thread


@once
def test_a_person_overrules_the_reviewer(box, model, app):
    thread = be_reviewed(box, app, model)
    assert "stay in the project" in model.requests[0].raw
    assert app.event("item/autoApprovalReview/started")["review"]["status"] == "inProgress"
    review = app.event("item/autoApprovalReview/completed")
    assert (review["review"]["status"], review["review"]["riskLevel"]) == ("denied", "high")
    app.error("thread/approveGuardianDeniedAction", threadId=app.thread(), event=review)
    app.call("thread/approveGuardianDeniedAction", threadId=thread, event=review)
    assert app.run(thread, TOUCH)["exitCode"] == 0 and len(model.requests) == 1


@once
@pytest.mark.parametrize("kib, reviewed", [(126, True), (128, False), (2048, False)])
def test_no_review_lacks_a_turns_first_words(box, model, app, kib, reviewed):
    model.replies = [verdict("allow", "low")]
    thread = app.thread(text="first words".ljust(kib << 10, "."), approvalsReviewer="auto_review")
    if reviewed:
        assert app.run(thread, TOUCH)["exitCode"] == 0
    else:
        app.begin(thread, TOUCH)
        asked = app.take(lambda message: message.get("method", "").endswith("/requestApproval"))
        assert "larger than the 128 KiB" in asked["params"]["reason"]
    assert ["first words" in request.raw for request in model.requests] == [True] * reviewed


VALIDATE = """
import json, sys, jsonschema
folder = sys.argv[1]
for name, value in json.load(sys.stdin):
    jsonschema.Draft7Validator(json.load(open(f"{folder}/{name}.json"))).validate(value)
"""


@once
@needs_codex
def test_our_messages_fit_the_schema_of_codex(box, new_box, model, app):
    if box.call(PYTHON, "-c", "import jsonschema").returncode:
        pytest.skip("python3-jsonschema is not installed")
    other = new_box()
    other.isolate(net=True)
    other.call(CODEX, "app-server", "generate-json-schema", "--experimental", "--out", ".")
    parent = be_reviewed(box, app, model)
    thread = app.thread(approvalPolicy="untrusted")
    decide(app, thread, "ls > a", "accept")
    for method, params in [("ultari/patch/apply", {"patch": PATCH % "b"}),
                           ("ultari/tool/approve", {"server": "a", "tool": "b"}),
                           ("ultari/permissions/request", {"grants": ["network", "read:/usr"]})]:
        number = app.send(method, threadId=thread, **params)
        app.answer(app.question(), "accept")
        app.result(number)
    app.call("ultari/turn/end", threadId=thread)
    checks = [("v2/ThreadStartResponse", app.call("ultari/thread/spawn", threadId=parent)),
              ("v2/ThreadResumeResponse", app.call("thread/resume", threadId=parent)),
              ("v2/ThreadReadResponse", app.call("thread/read", threadId=thread)),
              ("v1/InitializeResponse", app.seen[0]["result"])]
    checks += [("ServerRequest" if "id" in message else "ServerNotification", message)
               for message in app.seen if "method" in message]
    result = other.call(PYTHON, "-c", VALIDATE, other.ws, input=json.dumps(checks))
    assert result.returncode == 0, result.stderr[:3000]
