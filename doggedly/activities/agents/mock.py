"""An agent that starts no program and costs nothing, for trying out a task."""

import asyncio
import json
import uuid
from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from typing import Any, Literal

from pydantic import Field, field_validator

from doggedly.activities.agents.common.settings import read_extra
from doggedly.activities.agents.custom import lines
from doggedly.activities.agents.protocol import Diagnosis, Runtime, Session
from doggedly.activities.environments.venue import Needs
from doggedly.core.fake_data import fabricate
from doggedly.model.agents import AgentSpec, Ending, Step, Usage
from doggedly.model.base import ConfigModel
from doggedly.model.errors import InputError

NO_MODEL = "This is the mock agent. No model was called."
DEFAULT_STEP = {"type": "thought", "content": {"text": NO_MODEL}}
PLAN = {"goals": [{"id": "g.task", "name": "Do the task", "description": "Do the whole task as one goal."}]}


class MockExtra(ConfigModel):
    steps: list[dict[str, Any] | str] = [DEFAULT_STEP]
    """What to report, as a custom agent's lines would."""
    status: Literal["completed", "errored", "timeout"] = "completed"
    delay_per_step: float = Field(default=0, ge=0)
    """Seconds."""
    files: dict[str, str] = {}
    """Text to write, by path inside the lane."""
    submit: Any = None
    """The result to submit. If left out, one is made up from the schema."""

    @field_validator("files")
    @classmethod
    def _inside(cls, files: dict[str, str]) -> dict[str, str]:
        for name in files:
            path = PurePosixPath(name)
            if path.is_absolute() or not path.parts or {"..", ".git"} & set(path.parts):
                raise ValueError(f"{name!r} must be a relative path inside the workspace, and not in .git.")
        return files


class Mock:
    def diagnose(self, env: Mapping[str, str]) -> Diagnosis:
        return Diagnosis(login="not needed")

    def resolve(self, spec: AgentSpec, folder: Path) -> AgentSpec:
        read_extra(MockExtra, spec)
        for key in ("allowed_tools", "thinking_budget", "reasoning_effort", "mcp_config_path"):
            if getattr(spec, key) is not None:
                raise InputError(f"agent.{key}: the mock agent has no model and no tools. Remove the key.")
        return spec

    def preflight(self, spec: AgentSpec, env: Mapping[str, str], cwd: Path) -> None:
        """The mock agent needs nothing."""

    def needs(self, spec: AgentSpec) -> Needs:
        return Needs()

    async def run(self, session: Session, runtime: Runtime) -> Ending:
        extra = read_extra(MockExtra, session.spec)
        runtime.usage(uuid.uuid4().hex, Usage(usd=0), model=session.spec.model)
        text, reported = "", False
        for given in extra.steps:
            await asyncio.sleep(extra.delay_per_step)
            for report in lines.parse_text(given) if isinstance(given, str) else lines.parse_jsonl(json.dumps(given)):
                if isinstance(report, lines.Said):
                    text, report = report.text, report.step
                if isinstance(report, lines.Reported):
                    reported = True
                    if not (refusal := runtime.report(report.value)):
                        continue
                    report = lines.error(f"The report was refused: {refusal}")
                if not isinstance(report, Step):
                    report = lines.error("The mock agent's steps cannot report usage, a submit or a rate limit.")
                runtime.step(report)
        try:
            # The files are the work, so a planner, a judge or a reader leaves them alone.
            if session.access == "write" and session.role in ("worker", "resolver"):
                _write(extra.files, session.cwd, runtime)
            if session.schema is not None and (refusal := runtime.submit(_result(extra, session, session.schema))):
                runtime.step(lines.error(f"The submitted result was refused: {refusal}"))
        except (InputError, OSError) as error:
            return Ending(kind="errored", text=text, detail=str(error))
        if session.reports and not reported and extra.status == "completed":
            runtime.report({"outcome": "done", "summary": text or NO_MODEL})
        detail = "" if extra.status == "completed" else f"The mock agent's status is set to {extra.status}."
        return Ending(kind=extra.status, text=text, detail=detail)


def _result(extra: MockExtra, session: Session, schema: dict[str, Any]) -> Any:
    if "submit" in extra.model_fields_set:
        return extra.submit
    return PLAN if session.role == "planner" else fabricate(schema)


def _write(files: dict[str, str], lane: Path, runtime: Runtime) -> None:
    for name, text in files.items():
        path = (lane / name).resolve()
        if not path.is_relative_to(lane.resolve()):
            raise InputError(f"agent.extra.files: a link leads {name!r} out of the workspace. Choose another path.")
        change = {"kind": "update" if path.exists() else "add", "path": name}
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
        runtime.step(Step(type="file_change", content={"changes": [change]}))
