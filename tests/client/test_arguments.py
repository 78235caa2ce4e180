import re
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import doggedly
from doggedly import InputError, RunView, Task
from doggedly.client.arguments import answer_to, new_run_id, open_question, typed_answer
from doggedly.core.tasks.parse import parse_task, task_data
from doggedly.model.payloads.questions import Question
from doggedly.model.task.strategies import Single
from doggedly.model.task.validators import ShellValidator

GATE = Question(id="q1", text="Failed.", choices=["approve", "modify", "re_decompose"])
FREE = Question(id="q2", text="Which colour?")


def answered(questions, choice, text, question):
    typed = typed_answer(choice, text, question, "me", "cli")
    return answer_to("r", open_question(RunView(id="r", questions=questions), question), typed)


def test_a_task_keeps_its_tags_and_what_was_changed_in_place():
    task = Task(prompt="p", strategy=Single(), milestone_validators=[ShellValidator(id="t", config={"command": "x"})])
    task.agent.model = "small"
    task.workspace.copy_in.append(".env")
    data = task_data(task)
    assert parse_task(data).model_dump() == task.model_dump()
    assert data["strategy"] == {"kind": "single"}
    assert "hitl" not in data


@settings(derandomize=True, deadline=None)
@given(
    st.text(st.characters(codec="utf-8", min_codepoint=1), max_size=200),
    st.none() | st.from_regex(r"[a-z][a-z._-]{0,99}", fullmatch=True),
)
def test_every_title_gives_a_valid_id(name, id):
    assert re.fullmatch(r"(?=.{,100}$)[a-z0-9]+(-[a-z0-9]+)+", new_run_id(Task(prompt="p", name=name, id=id)))


def test_ids_are_readable():
    assert re.fullmatch("fix-cafe-parser-[0-9a-f]{4}", new_run_id(Task(prompt="Fix the café parser!\nMore.")))


def test_a_choice_is_taken_as_people_type_it():
    answer = answered([GATE, FREE], " Re-Decompose ", " ", "Q1")
    assert (answer.question, answer.choice, answer.text, answer.by) == ("q1", "re_decompose", None, "me")


@pytest.mark.parametrize(
    ("questions", "choice", "question", "told"),
    [
        ([], "approve", None, "no open question"),
        ([GATE, FREE], "approve", None, "several open questions.*\n  q1: Failed.\n  q2"),
        ([GATE], "approve", "q9", "no open question 'q9'"),
        ([GATE], "maybe", None, "approve, modify, re_decompose"),
        ([GATE], "MODIFY", None, "--text"),
        ([FREE], " ", None, "empty"),
        ([FREE], "x" * 50_001, None, "at most"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_wrong_answer_is_told_why(questions, choice, question, told):
    with pytest.raises(InputError, match=told):
        answered(questions, choice, None, question)


@pytest.mark.program
def test_public_names_load_lazily_and_are_known_to_type_checkers():
    source = Path(doggedly.__file__).read_text()
    assert set(re.findall(r"import (\w+) as \1", source)) == set(doggedly.__all__)
    assert all(getattr(doggedly, name) for name in doggedly.__all__)
    probe = "import doggedly, sys; assert 'pydantic' not in sys.modules"
    subprocess.run([sys.executable, "-c", probe], check=True)
