import json
from datetime import UTC, datetime

import pytest
from typer.testing import CliRunner

from doggedly.cli import app
from doggedly.model.agents import Step
from doggedly.model.errors import InputError
from doggedly.model.events import RunStarted, StepRecorded

CALL = {"type": "tool_call", "tool_name": "bash", "content": {"command": "cat \x1b[2Jgone.py"}}
RESULT = {"type": "observation", "content": {"output": "No such file"}}
LOOP = "".join(json.dumps(step) + "\n" for step in [CALL, RESULT] * 9)


def spin(*arguments):
    return CliRunner().invoke(app, ["spin", *map(str, arguments)], catch_exceptions=False).stdout


def places(*arguments):
    rows = json.loads(spin(*arguments, "--json"))
    return [(row["session"], row["warned_at"], row["stopped_at"], row["layer"]) for row in rows]


def test_step_files_are_replayed_however_they_were_saved(tmp_path):
    loop, windows, short, task = (tmp_path / name for name in ("a.jsonl", "b.jsonl", "c.jsonl", "task.yaml"))
    loop.write_text(LOOP)
    windows.write_text(f"{LOOP}\nplain text\n", encoding="utf-8-sig", newline="\r\n")
    short.write_text(json.dumps(CALL))
    assert places(loop, windows, short) == [(None, 3, 5, "exact_loop")] * 2 + [(None, None, None, None)]
    task.write_text("prompt: Go\nspin_detection: {exact_loop_threshold: 8}\n")
    assert places(loop, "--task", task) == [(None, 3, 8, "exact_loop")]
    text = spin(loop, short)
    assert "warned at call 3, stopped at call 5 of 9 (exact_loop)" in text
    assert "no spin in 1 call\n" in text
    assert "gone.py -> No such file" in text
    assert "\x1b" not in text


def test_an_export_is_replayed_by_session(tmp_path):
    at = datetime.now(UTC)
    steps = [StepRecorded(at=at, session=name, step=Step(**step)) for name in "ababaaa" for step in (CALL, RESULT)]
    file = tmp_path / "events.jsonl"
    file.write_text("\n".join(event.model_dump_json() for event in [RunStarted(at=at, name="x"), *steps]))
    assert places(file) == [("a", 3, 5, "exact_loop"), ("b", None, None, None)]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (None, "cannot be read"),
        (b"", "holds no steps"),
        (LOOP.encode("utf-16"), "UTF-8"),
        (json.dumps([CALL]).encode(), "one step on each line"),
        (LOOP.encode()[:-9], ":18: not a whole JSON object"),
        (b'{"a":' * 100_000, ":1: not a whole JSON object"),
        (b'{"type": "step"}', ":1: not a step event"),
    ],
    ids=["missing", "empty", "utf-16", "array", "cut", "deep", "event"],
)
def test_a_bad_file_is_refused_with_the_cause(tmp_path, data, message):
    file = tmp_path / "steps.jsonl"
    if data is not None:
        file.write_bytes(data)
    with pytest.raises(InputError, match=message):
        spin(file)
