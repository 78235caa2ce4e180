"""The raw_api agent, with the real anthropic package against the scripted model."""

import json
import time

import pytest

from doggedly.activities.agents import raw_api
from doggedly.model.agents import AgentSpec
from doggedly.model.errors import InputError, SetupError
from doggedly.model.task.goals import Plan
from doggedly.testing import HttpError
from tests.support.runtime import Recorder, make_session


@pytest.fixture
def run(model, tmp_path):
    async def run(answer, runtime=None, agent=None, **fields):
        model.script = [answer]
        session = make_session(tmp_path, {"type": "raw-api", **(agent or {})}, env=model.env(tmp_path), **fields)
        return await raw_api.RawApi().run(session, runtime or Recorder())

    return run


async def test_settings_take_effect_in_one_priced_call(run, model):
    schema = {"type": "array", "items": {"type": "integer"}}
    extra = {"system_prompt": "Be terse.", "append_system_prompt": "And kind.", "max_tokens": 50, "cache_prompt": True}
    await run('{"value": [1]}', runtime := Recorder(schema), {"thinking_budget": 3000, "extra": extra}, schema=schema)
    (request,) = model.requests
    assert (runtime.submitted, runtime.usd) == ([[1]], pytest.approx(0.0045))
    assert (request.system, request.body["max_tokens"]) == ("Be terse.\n\nAnd kind.", 50)
    assert request.body["output_config"]["effort"] == "medium"
    assert request.body["output_config"]["format"]["schema"]["properties"] == {"value": schema}
    assert json.dumps(request.body).count("cache_control") == 2


@pytest.mark.parametrize(
    ("schema", "value"),
    [
        ({"type": "object", "additionalProperties": {"type": "integer"}}, {"a": 1}),
        ({"type": "object", "properties": {"a": {}}}, {"a": 1}),
        (Plan.model_json_schema(), {"goals": [{"id": "g.a"}]}),
    ],
)
async def test_a_schema_that_the_api_cannot_enforce_goes_in_the_prompt(run, model, schema, value):
    await run(f"```json\n{json.dumps(value)}\n```", runtime := Recorder(schema), schema=schema)
    assert runtime.submitted == [value]
    assert "output_config" not in model.requests[0].body
    assert "fits this schema" in model.requests[0].system


async def test_errors(run):
    assert (await run(HttpError(400, "Your credit balance is too low."))).kind == "account_empty"
    assert (await run(HttpError(400, "prompt is too long: 9 > 8"))).kind == "context_full"
    assert (await run(HttpError(404))).kind == "errored"
    ending = await run(HttpError(429, headers={"retry-after": "600"}))
    assert ending.resets_at == pytest.approx(time.time() + 600, abs=100)


async def test_refusals_say_the_fix(run, tmp_path, monkeypatch):
    with pytest.raises(InputError, match="no tools"):
        await run("Done.", goal="g.a")
    for keys, message in [({"allowed_tools": ["Read"]}, "no tools"), ({"model": "sonnet"}, "full name")]:
        with pytest.raises(InputError, match=message):
            raw_api.RawApi().resolve(AgentSpec(type="raw_api", **keys), tmp_path)
    with pytest.raises(SetupError, match="ANTHROPIC_API_KEY"):
        raw_api.RawApi().preflight(AgentSpec(), {}, tmp_path)
    monkeypatch.setattr(raw_api, "find_spec", lambda name: None)
    with pytest.raises(SetupError, match=r"install .*anthropic"):
        await run("Done.")
