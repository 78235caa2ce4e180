"""Continue-as-new."""

import pytest

from tests.support.histories import histories_of, replay
from tests.support.project import goal


@pytest.mark.slow
@pytest.mark.timeout(900)
async def test_2000_goals_and_an_open_question_cross_several_executions(p):
    stuck = goal("stuck", check="test -f g.stuck.2", max_attempts=1)
    agent = {"type": "custom", "extra": {"command": ["sh", "-c", "echo $DOGGEDLY_GOAL_ID >> $MARKS/sessions"]}}
    goals = [stuck, *(goal(n) for n in range(1999))]
    run = p.start(p.task("", goals=goals, agent=agent))

    view = p.wait(run, code=3, seconds=850)
    assert p.marked("sessions") == [goal["id"] for goal in goals]
    [asked] = p.events(run, "question.asked")
    assert view["questions"] == [asked["question"]]
    p.cli("approve", run)
    assert p.wait(run)["goals_done"] == 2000

    histories = await histories_of(p.home, run)
    assert len(histories) >= 4
    for history in (histories[0], histories[-1]):
        await replay(history)
