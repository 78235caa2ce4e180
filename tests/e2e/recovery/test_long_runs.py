"""Continue-as-new."""

import json

import pytest

from doggedly.core.tasks.validate import MAX_JSON_BYTES
from tests.support.histories import histories_of, replay
from tests.support.project import goal


@pytest.mark.slow
@pytest.mark.timeout(1800)
async def test_2000_goals_of_the_largest_task_and_an_open_question_cross_several_executions(p):
    stuck = goal("stuck", check="test -f g.stuck.2", max_attempts=1)
    agent = {
        "type": "custom",
        "extra": {"command": ["sh", "-c", "echo $DOGGEDLY_GOAL_ID | tee -a $MARKS/sessions > last"]},
    }
    goals = [stuck, *(goal(n, description="x" * 712) for n in range(1999))]
    assert 0.99 < len(json.dumps(goals, separators=(",", ":"))) / MAX_JSON_BYTES < 1
    run = p.start(p.task("", goals=goals, agent=agent))

    view = p.wait(run, code=3, seconds=1700)
    assert p.marked("sessions") == [goal["id"] for goal in goals]
    [asked] = p.events(run, "question.asked")
    assert view["questions"] == [asked["question"]]
    p.cli("approve", run)
    assert p.wait(run)["goals_done"] == 2000

    histories = await histories_of(p.home, run)
    assert len(histories) >= 4
    for history in (histories[0], histories[-1]):
        await replay(history)
