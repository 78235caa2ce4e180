"""Writes a first task file, script or machine."""

import json
import os
import re
from pathlib import Path

from doggedly.core.setup import detection
from doggedly.core.setup.project import Project
from doggedly.core.tasks.editor_schema import task_schema
from doggedly.loading.taskfile import TASK_FILE
from doggedly.model.errors import InputError
from doggedly.workspace.setup import read_project
from doggedly.workspace.start import working_folder

SCHEMA_FILE = "task.schema.json"

_GATE = """\
milestone_validators:
  - id: tests
    type: test_suite
    config:
      command: {command}
      # A runner that is not known is judged by its exit code, unless junit_xml names its report.
      exit_code_fallback: true
"""

_TEMPLATE = """\
# yaml-language-server: $schema=./{schema}

prompt: |
  Say what is to be done, and what must be true at the end.

# A run is verified when these pass in a clean checkout of its last commit.
{gate}
# agent: claude_code

# The work starts from a fresh clone, which these prepare. Without them, set-up is read from the lock files.
{setup}
# Without goals, a planner session writes them.
# goals:
#   - id: g.first
#     description: The first step.
#     check: test -f first.txt
#   - id: g.second
#     description: The step that builds on it.
#     depends_on: [g.first]
"""

NO_CHECKS = '# checks=["make test"]'

SCRIPT = '''\
from pydantic import BaseModel, Field

from doggedly import agent, phase, script


class Args(BaseModel):
    change: str = Field(description="What is to be done.")


class Plan(BaseModel):
    steps: list[str]


@script(
    agent="claude_code",
    phases=["Plan", "Build"],
    # The run is verified when these pass in a clean checkout of its last commit.
    {checks},
)
async def main(args: Args) -> Plan:
    """Plans a change, and makes it step by step."""
    phase("Plan")
    plan = await agent(f"Plan this change in a few steps: {{args.change}}", schema=Plan, access="read")
    phase("Build")
    for step in plan.steps:
        await agent(f"{{step}}\\n\\nThis is one step of: {{args.change}}")
    return plan
'''

MACHINE = """\
from pydantic import BaseModel, Field

from doggedly import Choice, Final, Machine, State, Submit


class Inputs(BaseModel):
    change: str = Field(description="What is to be done.")


class Data(Inputs):
    plan: str = ""


class Plan(BaseModel):
    plan: str


def keep_plan(data: Data, submitted: Plan) -> None:
    data.plan = submitted.plan


machine = Machine(
    description="Plans a change, and makes it once a person approves.",
    agent="claude_code",
    inputs=Inputs,
    data=Data,
    # The run is verified when these pass in a clean checkout of its last commit.
    {checks},
    initial="plan",
    must_pass=["review"],
    states={{
        "plan": State(
            lambda data: f"Plan this change: {{data.change}}",
            access="read",
            max_visits=3,
            exhausted="gave_up",
            on={{"planned": Submit(Plan, to="review", reduce=keep_plan)}},
        ),
        "review": Choice(lambda data: f"Is this plan right?\\n{{data.plan}}", {{"approve": "build", "revise": "plan"}}),
        "build": State(lambda data: f"Carry out the plan:\\n{{data.plan}}", on={{"built": Submit(to="done")}}),
        "done": Final("success", artifacts={{"plan.md": lambda data: data.plan}}),
        "gave_up": Final("failure"),
    }},
)
"""


def write_script(file: Path, template: str = SCRIPT, *, project: Path) -> None:
    """Writes a script or a machine from its template, and overwrites nothing."""
    if file.suffix != ".py":
        raise InputError(f"{file}: Python needs the ending in lower case. Give a name that ends in .py")
    try:
        check = guess_check(file.parent) or guess_check(project)
        file.parent.mkdir(parents=True, exist_ok=True)
        with file.open("x", encoding="utf-8") as stream:
            stream.write(template.format(checks=f'checks=["{check}"]' if check else NO_CHECKS))
    except FileExistsError as error:
        raise InputError(f"{error.filename} exists already. Edit it, or give another name") from None
    except OSError as error:
        raise InputError(f"{error.filename or file}: {error.strerror}. Choose another place") from None


def schema_text() -> str:
    return json.dumps(task_schema(), indent=2) + "\n"


def guess_check(folder: Path) -> str | None:
    return detection.usual_check(_project(folder)) if folder.is_dir() else None


def _project(folder: Path, check: str | None = None) -> Project:
    top, inside = working_folder(folder, None, os.environ)
    return read_project(top, top, inside, [check] if check else [], os.environ, local=True)


def _setup_section(folder: Path, check: str | None) -> str:
    commands = detection.commands(_project(folder, check))
    listed = "".join(f"    - {json.dumps(command, ensure_ascii=False)}\n" for command in commands or ["make install"])
    section = f"environment:\n  setup_commands:\n{listed}"
    return section if commands else _commented(section)


def _commented(text: str) -> str:
    return re.sub(r"(?m)^(?=.)", "# ", text)


def write_task(target: Path, *, project: Path) -> tuple[Path, str | None]:
    """Writes a task file, with the schema beside it, and overwrites neither. Returns the file and its check."""
    try:
        file = target if target.suffix.casefold() in (".yaml", ".yml") else target / TASK_FILE
        if target.suffix.casefold() == ".json":
            raise InputError(f"{target}: the new file is YAML. Give a name that ends in .yaml")
        folder = file.parent if guess_check(file.parent) else project
        check = guess_check(folder)
        gate = _GATE.format(command=check) if check else _commented(_GATE.format(command="make test"))
        setup = _setup_section(folder, check)
        file.parent.mkdir(parents=True, exist_ok=True)
        with file.open("x", encoding="utf-8") as stream:
            stream.write(_TEMPLATE.format(schema=SCHEMA_FILE, gate=gate, setup=setup))
        if not (schema := file.with_name(SCHEMA_FILE)).exists():
            schema.write_text(schema_text(), encoding="utf-8")
    except FileExistsError as error:
        raise InputError(f"{error.filename} exists already. Edit it, or give another name that ends in .yaml") from None
    except OSError as error:
        raise InputError(f"{error.filename or target}: {error.strerror}. Choose another place") from None
    return file, check
