"""Runs that are open during an upgrade carry on by replay, so every recorded history must fit today's code."""

import json
import lzma

import pytest
from temporalio.client import WorkflowHistory
from temporalio.workflow import NondeterminismError

from tests.support.histories import RECORDED, replay

FILES = sorted(RECORDED.glob("*/*.json.xz"))


def history_of(text):
    started = json.loads(text)["events"][0]["workflowExecutionStartedEventAttributes"]
    return WorkflowHistory.from_json(started["workflowId"], text)


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}/{path.name[:-8]}")
async def test_a_recorded_history_replays(path):
    await replay(history_of(lzma.decompress(path.read_bytes()).decode()))


async def test_a_history_of_other_logic_is_told_apart():
    text = lzma.decompress(FILES[0].read_bytes()).decode()
    with pytest.raises(NondeterminismError):
        await replay(history_of(text.replace('"name": "set_up"', '"name": "check"')))
