"""Loading a task pins the source of its functions, and resolves its judge."""

import json

import pytest

from doggedly.loading.target import load
from doggedly.model.errors import InputError

SOURCE = "raise SystemExit('loading must not run me')\ndef ok(context):\n    return 'é'\n"


def loaded(folder, function="checks.py:ok", source=b"def ok(context): pass", **keys):
    (folder / "checks.py").write_bytes(source)
    gates = [{"id": "f", "type": "python", "config": {"function": function}}]
    (folder / "task.yaml").write_text(json.dumps({"prompt": "Go.", "milestone_validators": gates, **keys}))
    return load(str(folder))


@pytest.mark.parametrize("function", ["checks.py:ok", "./checks.py:ok", "checks:ok"])
def test_the_source_is_pinned_however_it_was_saved(tmp_path, function):
    saved = SOURCE.replace("\n", "\r\n").encode("utf-8-sig")
    assert loaded(tmp_path, function, saved).milestone_validators[0].config.source == SOURCE


def test_an_installed_module_is_found(tmp_path):
    assert "def dedent" in loaded(tmp_path, "textwrap:dedent").milestone_validators[0].config.source


@pytest.mark.parametrize(
    ("function", "source", "message"),
    [
        ("gone.py:ok", b"", "No such file"),
        ("gone:ok", b"", "there is no module `gone`"),
        ("gone.too:ok", b"", "cannot find the module"),
        ("checks.py:okay", SOURCE.encode(), "defines no `okay`"),
        ("checks.py:print", b"print(1)", "defines no `print`"),
        ("checks.py:ok", b"\ndef ok(:", "(line 2)"),
        ("checks.py:ok", SOURCE.encode("utf-16"), "UTF-8"),
        ("checks.py:ok", b"#" * 200_001, "larger than 200 kB"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_function_that_cannot_be_had_is_a_fault(tmp_path, function, source, message):
    with pytest.raises(InputError, match=r"task\.yaml:1: milestone_validators\[0\]\.config\.function") as caught:
        loaded(tmp_path, function, source)
    assert message in str(caught.value)


def test_the_judge_is_resolved_like_the_agent(tmp_path):
    judge = {"type": "custom", "extra": {"command": ["./checks.py"]}}
    assert loaded(tmp_path, judge=judge).judge.extra["command"] == [str(tmp_path / "checks.py")]
    with pytest.raises(InputError, match="judge: "):
        loaded(tmp_path, judge="nobody")
