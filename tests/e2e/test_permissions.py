"""Tool calls that need a person, and the agent's own questions."""

import json

from doggedly.testing import Call, bash
from tests.support.project import gate

PUSH = 'git push "$MARKS/../remote" HEAD:refs/heads/work && echo x >> "$MARKS/pushed"'
ASKS_TO_PUSH = """mark replies "$(request permit '{"command":"git push"}')" """


def pushing_task(p, model, script, *gates):
    p.env |= model.env(p.home.root)
    p.git("init", "-q", "--bare", p.root / "remote")
    model.script = script
    return p.task("", *gates, agent="claude_code")


def replies(p):
    return [json.loads(line) for line in p.marked("replies")]


def test_an_approval_covers_one_call_of_claude_code_and_the_wait_costs_nothing(p, model):
    view = p.run(pushing_task(p, model, [bash("echo 1 > draft"), bash(PUSH), bash(PUSH), "Done."]), code=3)
    [question] = view["questions"]
    assert "git push" in question["text"]
    assert "draft" in question["changes"]
    assert question["spent"]["tokens"] == 2200
    assert (p.processes(view["id"]), p.marked("pushed")) == ([], [])
    p.cli("approve", view["id"])
    assert p.wait(view["id"], code=3)["questions"][0]["id"] != question["id"]
    p.cli("answer", view["id"], "deny", "--text", "once is enough")
    assert p.wait(view["id"])["sessions"] == 1
    assert p.marked("pushed") == ["x"]
    assert "once is enough" in model.requests[-1].results[-1]
    assert [event["allowed"] for event in p.events(view["id"], "permission")] == [True, False]


def test_unattended_denies_with_a_reason_and_yolo_allows(p, model):
    outside = Call("Write", {"file_path": str(p.repo / "new"), "content": "Mine now."})
    task = pushing_task(p, model, [bash(PUSH), outside, bash("touch made"), "Done."])
    p.run(task, "--unattended")
    assert (p.marked("pushed"), p.git("status", "--porcelain")) == ([], "")
    assert all("nobody is there" in result for result in model.requests[-1].results[:2])
    model.script = [bash(PUSH), bash("touch made"), "Done."]
    assert "--yolo" in p.events(p.run(task, "--yolo")["id"], "notice")[0]["text"]
    assert p.marked("pushed") == ["x"]


def test_claude_codes_question_goes_to_a_person(p, model):
    options = [{"label": name, "description": name} for name in ("red", "blue")]
    asked = {"question": "Which colour?", "header": "Colour", "options": options, "multiSelect": False}
    view = p.run(
        pushing_task(p, model, [Call("AskUserQuestion", {"questions": [asked]}), bash("touch made"), "Done."]), code=3
    )
    assert view["questions"][0]["choices"] == ["red", "blue"]
    p.home.signal(view["id"], "answer", {"question": view["questions"][0]["id"], "choice": "mauve"})
    p.wait(view["id"])
    assert "mauve" in model.requests[-1].results[0]


def test_validators_guard_a_destructive_action_even_if_a_rule_allows_it(p):
    script = f"{ASKS_TO_PUSH}; touch ready; {ASKS_TO_PUSH}"
    guard = gate("test -f ready || { echo not-$((1+1)); false; }", runs="before_destructive_action")
    p.run(p.task(f"[ -f ready ] || {script}", guard, permissions={"allow": ["Bash(git push*)"]}), "--unattended")
    assert [reply["allow"] for reply in replies(p)] == [False, True]
    assert "not-2" in replies(p)[0]["reason"]


def test_a_question_that_times_out_is_treated_as_unattended(p):
    task = p.task(ASKS_TO_PUSH, gate("false", on_fail="pause_for_hitl"), hitl={"timeout_minutes": 0.01})
    run = p.start(task)
    view = p.until_ended(run)
    assert [reply["allow"] for reply in replies(p)] == [False]
    assert (view["status"], view["reason"][-24:]) == ("failed", "Nobody answered in time.")


def test_a_secret_answer_reaches_commands_and_no_record(p):
    script = """
        request ask '{"text":"The token?","key":"token","secret":true}' >/dev/null
        touch made; mark token $DOGGEDLY_SECRET_TOKEN; tool env "$DOGGEDLY_SECRET_TOKEN"
        echo "It is $DOGGEDLY_SECRET_TOKEN" | tee -a "$DOGGEDLY_HANDOFF_DIR/progress.md"
    """
    view = p.run(p.task(script, gate("echo $DOGGEDLY_SECRET_TOKEN")), code=3)
    p.cli("answer", view["id"], "-", input="tangerine-7731\n")
    assert p.wait(view["id"])["verified"]
    assert p.marked("token") == ["tangerine-7731"]
    files = [path for root in (p.home.settings.home, p.repo) for path in root.rglob("*") if path.is_file()]
    assert not [path for path in files if b"tangerine-7731" in path.read_bytes()]


def test_clean_deletes_the_secret_answers_of_a_run_that_failed(p):
    script = """request ask '{"text":"The token?","key":"token","secret":true}' >/dev/null"""
    run = p.run(p.task(script, gate("false", on_fail="abort")), code=3)["id"]
    p.cli("answer", run, "-", input="tangerine-7731\n")
    p.wait(run, code=1)
    [secret] = p.home.settings.run_dir(run).rglob("DOGGEDLY_SECRET_*")
    p.cli("clean", run)
    assert not secret.exists()


def test_a_destructive_action_on_files_that_cannot_be_checked_is_not_let_through(p):
    script = f"echo '* working-tree-encoding=none' > .gitattributes; echo x > work; {ASKS_TO_PUSH}; rm .gitattributes"
    guard = gate("test ! -f work", runs="before_destructive_action")
    p.run(p.task(script, guard, permissions={"allow": ["Bash(git push*)"]}), "--unattended")
    assert [(reply["allow"], "could not be committed" in reply["reason"]) for reply in replies(p)] == [(False, True)]
