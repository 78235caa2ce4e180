"""An agent's report: what is accepted, and how the custom and the mock agent give one."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from doggedly.activities.agents.custom.driver import Custom
from doggedly.activities.agents.mock import Mock
from doggedly.activities.agents.protocol import CAPABILITIES
from doggedly.activities.agents.registry import capabilities_of, report_instruction_of
from doggedly.core.policy import PathBoundaries, decide
from doggedly.core.sessions import agent_report
from doggedly.model.payloads.proof import AgentReport
from doggedly.model.task.permissions import Permissions
from tests.support.runtime import Recorder, make_session

BLOCKED = {"outcome": "blocked", "summary": "No database."}


def line(content):
    return f"echo '{json.dumps({'type': 'report', 'content': content})}'\n"


async def custom(root, script, output_format, **fields):
    spec = {"type": "custom", "extra": {"command": ["bash", "-c", script], "output_format": output_format}}
    return await Custom().run(make_session(root, spec, **fields), runtime := Recorder()), runtime


@pytest.mark.parametrize(
    ("value", "reason"),
    [
        ("done", "not of type 'object'"),
        ({"outcome": "done"}, "'summary' is a required"),
        (BLOCKED | {"outcome": "fine"}, "nothing_to_do"),
        (BLOCKED | {"caveats": "One."}, "$.caveats"),
        (BLOCKED | {"caveat": ["One."]}, "'caveat' was unexpected"),
    ],
)
def test_a_malformed_report_is_refused_with_the_reason(value, reason):
    assert reason in agent_report.refusal(value)


@settings(derandomize=True, max_examples=30, database=None, deadline=None)
@given(st.text(min_size=1, max_size=20), st.integers(1, 400), st.integers(0, 20))
def test_a_report_is_small_and_storable_however_much_was_said(piece, times, caveats):
    text = piece * times
    value = BLOCKED | {"summary": text, "commit_message": text, "test_changes": None, "caveats": [text] * caveats}
    assert agent_report.refusal(value) is None
    report = agent_report.read(value)
    texts = "".join([report.summary, report.commit_message, *report.caveats])
    assert (report.outcome, len(texts) < 6000, "\0" in texts) == ("blocked", True, False)


@pytest.mark.program
@pytest.mark.parametrize("output_format", ["jsonl", "text"])
async def test_a_custom_agent_hears_of_a_refusal_and_reports_again(tmp_path, output_format):
    wait = 'until grep -q "report was refused.*summary" "$DOGGEDLY_STEER_FILE"; do sleep 0.02; done\n'
    script = line({"outcome": "done"}) + wait + line(BLOCKED)
    ending, runtime = await custom(tmp_path, script, output_format, reports=True)
    assert (ending.kind, runtime.reports) == ("completed", [AgentReport(**BLOCKED)])


@pytest.mark.program
async def test_a_report_line_does_no_harm_where_none_is_asked_for(tmp_path):
    ending, _ = await custom(tmp_path, "echo Hello; " + line(BLOCKED), "jsonl")
    assert (ending.kind, ending.text) == ("completed", "Hello")


@pytest.mark.program
async def test_an_agent_that_echoes_its_prompt_reports_nothing(tmp_path):
    prompt = agent_report.request(Custom.report_instruction)
    _, runtime = await custom(tmp_path, "cat", "jsonl", reports=True, prompt=prompt)
    assert (runtime.reports, runtime.contents("error")) == ([], [])


@pytest.mark.parametrize(
    ("extra", "outcomes"),
    [({}, ["done"]), ({"status": "errored"}, []), ({"steps": [{"type": "report", "content": BLOCKED}]}, ["blocked"])],
)
async def test_the_mock_agent_reports_done_unless_told_otherwise(tmp_path, extra, outcomes):
    await Mock().run(make_session(tmp_path, {"type": "mock", "extra": extra}, reports=True), runtime := Recorder())
    assert [report.outcome for report in runtime.reports] == outcomes


def test_a_driver_that_knows_no_reports_is_asked_for_last_words():
    class Older:
        capabilities = frozenset(CAPABILITIES)

    assert "report" not in capabilities_of(Older())
    assert "report" not in agent_report.request(report_instruction_of(Older()))


@pytest.mark.parametrize("tool", ["mcp__billing__report", "mcp__billing__submit", "mcp__x__doggedly__report", "report"])
def test_only_our_own_tools_pass_every_rule(tool):
    place = PathBoundaries("/lane", "/home", [], str)
    assert decide(Permissions(), tool, {}, place, allowed_tools=[]).action == "deny"
    assert decide(Permissions(), "mcp__doggedly__report", {}, place, allowed_tools=[]).action == "allow"
