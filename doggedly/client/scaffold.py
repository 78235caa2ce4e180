"""Writes a first task file, script or machine."""

import json
import re
from pathlib import Path

from doggedly.client.taskfile import TASK_FILE
from doggedly.model.errors import InputError
from doggedly.rules.task_schema import task_schema

SCHEMA_FILE = "task.schema.json"

# A file, a pattern that it must contain, and the check. The first match wins, so a project's own entry point leads.
_CHECKS = [
    ("Makefile", r"^test\s*:", "make test"),
    ("Makefile", r"^check\s*:", "make check"),
    ("Cargo.toml", "", "cargo test"),
    ("go.mod", "", "go test ./..."),
    ("pnpm-lock.yaml", "", "pnpm test"),
    ("yarn.lock", "", "yarn test"),
    ("package.json", r'"test"\s*:\s*"(?!echo \\"Error)', "npm test"),
    ("uv.lock", "", "uv run pytest -q"),
    ("poetry.lock", "", "poetry run pytest -q"),
    *((name, "", "pytest -q") for name in ("pyproject.toml", "pytest.ini", "setup.py", "conftest.py")),
    ("tests/test_*.py", "", "pytest -q"),
    ("test_*.py", "", "pytest -q"),
    ("gradlew", "", "./gradlew test"),
    ("pom.xml", "", "mvn -q test"),
    ("mix.exs", "", "mix test"),
    (".rspec", "", "bundle exec rspec"),
]

_GATE = """\
milestone_validators:
  - id: tests
    type: test_suite
    config:
      command: {command}
      # pytest and unittest are judged test by test. For another runner, name its report in junit_xml.
      exit_code_fallback: true
"""

_TEMPLATE = """\
# yaml-language-server: $schema=./{schema}

prompt: |
  Say what is to be done, and what must be true at the end.

# A run is verified when these pass in a clean checkout of its last commit.
{gate}
agent: claude_code

# The work starts from a fresh clone, so install here what the checks need.
# environment:
#   setup_commands:
#     - make install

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
    """Overwrites nothing."""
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


def guess_check(project: Path) -> str | None:
    for name, pattern, command in _CHECKS:
        for file in project.glob(name):
            if file.is_file() and re.search(pattern.encode(), file.read_bytes(), re.MULTILINE):
                return command
    return None


def write_task(target: Path, *, project: Path) -> tuple[Path, str | None]:
    """Writes a task file, with the schema beside it, and overwrites neither. Returns the file and its check."""
    try:
        file = target if target.suffix.casefold() in (".yaml", ".yml") else target / TASK_FILE
        if target.suffix.casefold() == ".json":
            raise InputError(f"{target}: the new file is YAML. Give a name that ends in .yaml")
        check = guess_check(file.parent) or guess_check(project)
        gate = _GATE.format(command=check or "make test")
        gate = gate if check else re.sub(r"(?m)^(?=.)", "# ", gate)
        file.parent.mkdir(parents=True, exist_ok=True)
        with file.open("x", encoding="utf-8") as stream:
            stream.write(_TEMPLATE.format(schema=SCHEMA_FILE, gate=gate))
        if not (schema := file.with_name(SCHEMA_FILE)).exists():
            schema.write_text(schema_text(), encoding="utf-8")
    except FileExistsError as error:
        raise InputError(f"{error.filename} exists already. Edit it, or give another name that ends in .yaml") from None
    except OSError as error:
        raise InputError(f"{error.filename or target}: {error.strerror}. Choose another place") from None
    return file, check
