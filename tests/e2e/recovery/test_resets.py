"""`temporal workflow reset`, as an operator gives it."""

import pytest

from tests.support.project import goal
from tests.support.stack import until


def reset(p, run, *where):
    """Returns once the workflow has taken note."""
    starts = len(p.events(run, "run.started"))
    p.home.command("workflow", "reset", "-w", run, "--reason", "a test", *(where or ("--type", "FirstWorkflowTask")))
    until(lambda: len(p.events(run, "run.started")) > starts)


def answer_and_wait(p, run, choice, *flags, code):
    p.cli("answer", run, choice, *flags)
    return p.wait(run, code=code)


def test_a_reset_repeats_no_session_and_asks_no_answered_question_again(p):
    agent = """mark sessions "$GOAL $ATTEMPT"; echo "$ATTEMPT" > "$GOAL"; say usage '{"input_tokens":1,"usd":1}'"""
    second = {"max_attempts": 1, "check": "grep -q 2 g.c"}
    goals = [goal("a"), goal("b"), goal("c", depends_on=["g.a", "g.b"], **second)]
    goals.append(goal("d", depends_on=["g.c"], max_attempts=1, check="grep -q 2 g.d"))
    run = p.run(p.task(agent, goals=goals, strategy={"config": {"max_parallel": 2}}), code=3)["id"]
    answer_and_wait(p, run, "modify", "--text", "Again.", code=3)

    reset(p, run)
    assert [question["goal"] for question in p.wait(run, code=3)["questions"]] == ["g.d"]
    view = answer_and_wait(p, run, "modify", "--text", "Again.", code=0)
    assert sorted(p.marked("sessions")) == ["g.a 1", "g.b 1", "g.c 1", "g.c 2", "g.d 1", "g.d 2"]
    assert (view["verified"], view["sessions"], view["usage"]["usd"]) == (True, 6, 6)
    assert p.git("rev-parse", view["branch"]).strip() == view["commit"]


@pytest.mark.slow
@pytest.mark.parametrize("where", ["FirstWorkflowTask", "LastWorkflowTask"])
def test_a_reset_while_a_subrun_waits(p, where):
    source = """
        @script(agent=AGENT)
        async def inner():
            await agent("Work.")
            return [await ask("First?"), await ask("Second?"), await ask("Third?")]

        @script(agent=AGENT)
        async def main():
            return await subrun(inner)
    """
    run = p.run(p.script(source, "mark sessions"), code=3)["id"]
    answer_and_wait(p, run, "one", code=3)

    reset(p, run, "--type", where)
    assert [question["text"] for question in p.wait(run, code=3)["questions"]] == ["Second?"]
    answer_and_wait(p, run, "two", code=3)
    assert answer_and_wait(p, run, "three", code=0)["result"] == ["one", "two", "three"]
    assert p.marked("sessions") == ["x"]
