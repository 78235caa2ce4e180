"""A monitor across continue-as-new."""

import pytest
from temporalio.client import Client

from tests.support.histories import histories_of, replay
from tests.support.stack import until


@pytest.mark.timeout(900)
async def test_history_state_and_events_stay_flat_and_the_inbox_is_carried(p, record_property):
    config = {"trigger_command": "echo >> $MARKS/polls; false", "poll_interval_seconds": 0.01, "max_triggers": 1}
    run = p.start(p.task("touch a", goals=None, strategy={"kind": "monitor", "config": config}))
    p.until_marked("polls")
    handle = (await Client.connect(p.home.state.address)).get_workflow_handle(run)
    for number in range(3):
        await handle.signal("message", {"name": "other", "text": str(number)})
    until(lambda: len(p.events(run, "message")) == 3)
    before = len(p.events(run))

    until(lambda: len(p.marked("polls")) >= 1200, seconds=800)
    added = len(p.events(run)) - before
    await handle.signal("trigger")
    assert p.files(p.wait(run)) == {"a"}

    histories = await histories_of(p.home, run)
    carried = [h.events[0].workflow_execution_started_event_attributes.input.payloads[1].data for h in histories[1:]]
    lengths, sizes = [len(history.events) for history in histories], [*map(len, carried)]
    record_property("figures", {"events added": added, "history lengths": lengths, "bytes carried": sizes})
    assert added <= len(carried) >= 3
    assert max(lengths) < 4200
    assert max(sizes) - min(sizes) < 50
    assert carried[-1].count(b'"other"') == 3
    await replay(histories[1])
