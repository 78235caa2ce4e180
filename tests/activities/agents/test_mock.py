import pytest

from doggedly.activities.agents.mock import Mock
from doggedly.model.agents import AgentSpec
from doggedly.model.errors import InputError
from doggedly.model.task.goals import Plan
from tests.support.runtime import Recorder, make_session


async def run(root, extra, **fields):
    runtime = Recorder(fields.get("schema"))
    return await Mock().run(make_session(root, {"type": "mock", "extra": extra}, **fields), runtime), runtime


async def test_reports_steps_writes_files_and_costs_nothing(tmp_path):
    steps = [{"type": "tool_call", "tool_name": "Bash", "content": {"command": "ls"}}, "Done."]
    ending, runtime = await run(tmp_path, {"steps": steps, "files": {"a/b.txt": "hi"}, "status": "errored"})
    assert (ending.kind, ending.text, runtime.usd) == ("errored", "Done.", 0)
    assert [step.type for step in runtime.steps] == ["tool_call", "thought", "file_change"]
    assert (tmp_path / "lane/a/b.txt").read_text() == "hi"


async def test_submits_what_it_is_given_or_makes_it_up(tmp_path):
    schema = {"type": "integer", "minimum": 7}
    assert (await run(tmp_path, {"submit": 9}, schema=schema))[1].submitted == [9]
    assert (await run(tmp_path, {}, schema=schema))[1].submitted == [7]
    _, planner = await run(tmp_path, {"files": {"x": ""}}, schema=Plan.model_json_schema(), role="planner")
    assert len(Plan.model_validate(planner.submitted[0]).goals) == 1
    assert not (tmp_path / "lane/x").exists()


async def test_files_stay_in_the_lane(tmp_path):
    with pytest.raises(InputError, match="inside the workspace"):
        Mock().resolve(AgentSpec(type="mock", extra={"files": {"../x": ""}}), tmp_path)
    (tmp_path / "lane").mkdir()
    (tmp_path / "lane/out").symlink_to(tmp_path)
    ending, _ = await run(tmp_path, {"files": {"out/x": ""}})
    assert ending.kind == "errored"
    assert not (tmp_path / "x").exists()
