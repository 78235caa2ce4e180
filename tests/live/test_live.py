"""Real models, with your own keys or logins. `make test-live` names the agents, and nothing runs without it."""

import os

import pytest

from doggedly.activities.agents.registry import load_agent
from doggedly.model.agents import AgentSpec
from doggedly.testing.conformance import Recorder
from doggedly.testing.conformance.trial import Trial
from doggedly.testing.server import ScriptedModel

SCHEMA = {"type": "object", "properties": {"answer": {"type": "integer"}}, "required": ["answer"]}


@pytest.mark.parametrize("name", os.environ.get("LIVE_AGENTS", "").split())
def test_a_small_session(name, tmp_path):
    agent, runtime = load_agent(name), Recorder(SCHEMA)
    trial = Trial(agent, AgentSpec(type=name), ScriptedModel(), tmp_path, os.environ)  # That model is never started.
    edits = "edit" in agent.capabilities
    prompt = "Write the word hello to hello.txt. " * edits + "Submit 6 times 7 as the answer."
    ending = trial.run((), runtime, prompt=prompt, schema=SCHEMA, usd_left=1)
    assert (ending.kind, runtime.submitted[-1:]) == ("completed", [{"answer": 42}]), ending.detail
    assert not edits or "hello" in (trial.lane / "hello.txt").read_text()
    assert "usage" not in agent.capabilities or any(usage.tokens for usage in runtime.calls.values())
