import json
import re

import pytest

from doggedly.loading.scaffold import schema_text
from doggedly.loading.taskfile import load_task
from doggedly.model.errors import InputError
from doggedly.model.task.spec import Task
from tests.support.paths import ROOT

DOCS = ROOT / "docs"
TASK = "prompt: |\n  Café\n  two\ngoals:\n  - id: g.a\n    check: make\n"
BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{i}: &a{i} [*a{i - 1}, *a{i - 1}]\n" for i in range(1, 50))


@pytest.fixture
def load(tmp_path):
    def load(content, name="job.yaml", **keywords):
        file = tmp_path / name
        file.parent.mkdir(exist_ok=True)
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_task(file, **keywords)

    return load


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff" + TASK,
        TASK.replace("\n", "\r\n"),
        TASK.replace("\n", "\r"),
        f"---\n{TASK}...\n",
        f"# A note\n---\n{TASK}---\n",
        json.dumps({"prompt": "Café\ntwo", "goals": [{"id": "g.a", "check": "make"}]}, indent="\t"),
    ],
)
def test_ways_of_saving_give_the_same_task(load, content):
    assert load(content) == load(TASK)


def test_text_keeps_its_spelling_and_extra_keeps_its_types(load):
    values = "{A: 3.10, B: 007, C: True, D: 2026-01-02, E: no, F: 1e3}"
    task = load(
        f"prompt: x\nid: 1.10\nenvironment: {{env: {values}}}\nagent: {{extra: {values}}}\nhitl: {{enabled: no}}"
    )
    assert task.id == "1.10"
    assert list(task.environment.env.values()) == ["3.10", "007", "True", "2026-01-02", "no", "1e3"]
    assert list(task.agent.extra.values()) == [3.1, 7, True, "2026-01-02", "no", 1000]
    assert task.hitl.enabled is False


def test_json_escapes_are_read_as_json(load):
    assert load(json.dumps({"prompt": "Go 🐕"})).prompt == "Go 🐕"


def test_anchors_and_merge_keys(load):
    task = load("prompt: &p x\ngoals:\n  - &a {id: a, check: make, name: *p}\n  - {id: b, <<: *a}\n")
    assert [(goal.id, goal.check, goal.name) for goal in task.goals] == [("a", "make", "x"), ("b", "make", "x")]


@pytest.mark.parametrize(
    ("content", "line", "words"),
    [
        ("", 1, "empty"),
        ("Fix the tests", 1, "`prompt: "),
        ("name: x\npromt: x", 2, "Did you mean `prompt`?"),
        ("prompt: x\ngoals:\n- id: a\n- name: b", 4, "goals[1].id: is required"),
        ("prompt: x\ngoals:\n- id: a\n  depends_on:\n  - b", 5, "unknown goal `b`"),
        ('{\n\t"prompt": "x",\n\t"nme": "y"\n}', 3, "`name`"),
        ('{"prompt": "x",\n"prompt": "y"}', 2, "duplicate key `prompt`, also on line 1"),
        ("prompt: x\nagent:\n\ttype: mock", 3, "tab"),
        ("```yaml\nprompt: x\n```", 1, "code fence"),
        ("name:\xa0x\nprompt: x", 1, "no-break space"),
        ("prompt: |\n \n   x", 3, "not valid YAML"),
        ("prompt: x\n---\nprompt: y", 2, "second YAML document"),
        ("name: x\nprompt: Fix: this", 2, "quote text"),
        ('prompt: "open\nname: x\n', 1, "not valid YAML"),
        ("name: x\nprompt: Fix #12 first", 2, "`#12`"),
        ("prompt: x\ngoals:\n- id: a\n  check: ! grep TODO x", 4, "quotes"),
        ("prompt: !!python/object/apply:os.getcwd []", 1, "as a tag"),
        ("prompt: x\nworkspace:\n  keep:\n  - *.log", 4, "quote it"),
        ("prompt: {{ task }}", 1, "Quote text"),
        ("prompt: &a [*a]", 1, "no anchor"),
        ("name: x\nprompt: \x1b[0m", 2, "U+001B"),
        ('prompt: "\\UFFFFFFFF"', 1, "not valid YAML"),
        pytest.param(BOMB, 17, "aliases", id="bomb"),
        pytest.param("prompt: " + "[" * 200, 1, "levels deep", id="deep"),
        pytest.param("#" * 2_000_001, 1, "larger than 2 MB", id="large"),
        ("prompt: x".encode("utf-16"), 1, "UTF-16"),
        ("prompt: x".encode("utf-16-le"), 1, "UTF-16"),
        ("name: x\nprompt: é".encode("cp1252"), 2, "Save it as UTF-8"),
    ],
)
def test_a_fault_gives_file_line_and_cause(load, content, line, words):
    with pytest.raises(InputError, match=rf"job\.yaml:{line}: .*{re.escape(words)}"):
        load(content)


@pytest.mark.parametrize(("name", "id"), [("fix.yml", "fix"), ("lexer/task.yaml", "lexer"), ("my job.yaml", None)])
def test_the_id_comes_from_the_name(load, name, id):
    assert load("prompt: x", name).id == id
    assert load("prompt: x\nid: own", name).id == "own"


def test_a_folder_stands_for_its_task_file_and_paths_start_there(load, tmp_path):
    load("prompt: x\nworkspace: {repo: ../code}", "jobs/task.yaml")
    task = load_task(tmp_path / "jobs", resolve_agent=lambda spec, at: spec.model_copy(update={"model": at.name}))
    assert (task.workspace.repo, task.agent.model) == (str(tmp_path.resolve() / "code"), "jobs")
    with pytest.raises(InputError, match=r"task\.yaml: no such file"):
        load_task(tmp_path)


def test_an_agents_refusal_has_the_agents_line(load):
    def refuse(spec, folder):
        raise InputError("give a command")

    with pytest.raises(InputError, match=r"job\.yaml:3: agent: give a command"):
        load("prompt: x\n\nagent:\n  type: custom", resolve_agent=refuse)


def test_the_committed_schema_is_current():
    assert (DOCS / "task.schema.json").read_text() == schema_text(), "run: doggedly schema > docs/task.schema.json"


def test_the_docs_miss_no_key():
    sections = {text.partition("\n")[0]: text for text in (DOCS / "tasks.md").read_text().split("\n## ")}
    pages = "".join(page.read_text() for page in DOCS.glob("*.md"))
    for model in Task.model_json_schema()["$defs"].values():
        assert [key for key in model["properties"] if not re.search(rf"[`.]{key}[`.:]", pages)] == []
    assert [key for key in Task.model_fields if f"`{key}`" not in sections["Top level"]] == []
