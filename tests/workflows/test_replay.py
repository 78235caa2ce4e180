"""Runs that are open during an upgrade carry on by replay, so every recorded history must fit today's code."""

import json
import lzma

import pytest
from temporalio import activity
from temporalio.workflow import NondeterminismError

from doggedly.activities.definitions import Activities
from doggedly.activities.local_definitions import StoreActivities
from doggedly.activities.slots import WorkerSlots
from doggedly.host.settings import Settings
from tests.support.histories import RECORDED, history_of, replay

FILES = sorted(RECORDED.glob("*/*.json.xz"))


@pytest.mark.replay
@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}/{path.name[:-8]}")
async def test_a_recorded_history_replays(path):
    """Temporal compares no inputs. But a call that got another id would be paid for again after a resume."""
    ids = await replay(history_of(lzma.decompress(path.read_bytes()).decode()))
    assert ids == json.loads(path.with_name("ids.json").read_text())[path.name]


async def test_a_history_of_other_logic_is_told_apart():
    text = lzma.decompress(FILES[0].read_bytes()).decode()
    with pytest.raises(NondeterminismError):
        await replay(history_of(text.replace('"name": "set_up"', '"name": "check"')))


def test_activities_keep_the_names_that_histories_hold(tmp_path):
    settings = Settings(home=tmp_path, store=None)
    served = [*StoreActivities(settings).all(), *Activities(settings, WorkerSlots(settings)).all()]
    assert {activity._Definition.must_from_callable(each).name for each in served} == {
        *("register", "record", "claim", "pin", "inherit", "set_up", "session", "shell", "check", "poll", "vacate"),
        *("merge", "changes", "standing", "keep", "artifacts", "deliver", "notify", "finish", "warm_up"),
    }
