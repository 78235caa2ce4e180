"""A monitor across continue-as-new."""

import pytest

from doggedly.host.stack.binary import temporal_binary
from tests.support.histories import histories_of, replay
from tests.support.stack import until


def shorten_histories(p, events):
    shim = p.root / "bin" / "temporal"
    shim.parent.mkdir()
    limit = f"--dynamic-config-value=limit.historyCount.suggestContinueAsNew={events}"
    shim.write_text(
        f'#!/bin/sh\n[ "$2" = start-dev ] && shift 2 && set -- server start-dev {limit} "$@"\n'
        f'exec "{temporal_binary()}" "$@"\n'
    )
    shim.chmod(0o755)
    p.env["PATH"] = f"{shim.parent}:{p.env['PATH']}"


@pytest.mark.slow
async def test_history_state_and_events_stay_flat_and_the_inbox_is_carried(alone, record_property):
    p = alone
    shorten_histories(p, 200)
    config = {"trigger_command": "echo >> $MARKS/polls; false", "poll_interval_seconds": 0.01, "max_triggers": 1}
    run = p.start(p.task("touch a", goals=None, strategy={"kind": "monitor", "config": config}))
    p.until_marked("polls")
    handle = (await p.home.client()).get_workflow_handle(run)
    for number in range(3):
        await handle.signal("message", {"name": "other", "text": str(number)})
    until(lambda: len(p.events(run, "message")) == 3)
    before, polls = len(p.events(run)), len(p.marked("polls"))

    until(lambda: len(p.marked("polls")) >= polls + 80, seconds=240)
    added = len(p.events(run)) - before
    await handle.signal("trigger")
    assert p.files(p.wait(run)) == {"a"}

    histories = await histories_of(p.home, run)
    carried = [h.events[0].workflow_execution_started_event_attributes.input.payloads[1].data for h in histories[1:]]
    lengths = [len(history.events) for history in histories]
    sizes = [len(state) for state in carried if b'"trigger"' not in state]  # The last message may be carried too.
    record_property(
        "figures",
        {"polls": len(p.marked("polls")), "events added": added, "history lengths": lengths, "bytes carried": sizes},
    )
    assert added <= len(carried) >= 3
    assert max(lengths) < 300
    assert max(sizes[-3:]) - min(sizes[-3:]) < 20
    assert carried[-1].count(b'"other"') == 3
    await replay(histories[1])
