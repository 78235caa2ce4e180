"""The prompts of a machine's agent states."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import TypeAdapter

from doggedly.core.machines.definition import Submit
from doggedly.core.prompts import fenced
from doggedly.core.text import clip
from doggedly.model.payloads.verdicts import Verdict

NO_SUBMIT = "You ended your turn without submitting an exit. When the state's work is done, submit one."


def schemas(exits: Mapping[str, Submit]) -> dict[str, dict[str, Any]]:
    return {name: TypeAdapter(way.payload).json_schema() if way.payload else {} for name, way in exits.items()}


def orientation(
    purpose: str, state: str, prompt: str, exits: Mapping[str, Submit], checks: Mapping[str, str], *, chat: bool
) -> str:
    lines = []
    for name, schema in schemas(exits).items():
        lines.append(f"- `{name}`" + (f": {exits[name].description}" if exits[name].description else ""))
        lines.append(f"  data: {json.dumps(schema, separators=(',', ':')) if schema else '{}'}")
        lines += [f"  The runtime first runs `{checks[name]}`, which must exit 0."] if name in checks else []
    ending = "To talk with the owner, end your turn without submitting. " if chat else ""
    return "\n\n".join(
        filter(
            None,
            [
                purpose,
                f"# State: {state}\n{prompt}",
                f'# Exits\n{ending}You leave this state only by submitting {{"exit": NAME, "data": DATA}}. '
                "Then end your turn: the next state's work is not yours yet.\n" + "\n".join(lines),
            ],
        )
    )


def skills(given: Sequence[str]) -> str:
    return "".join(
        f"\n\n# A skill to follow\n{skill.strip()}" if "\n" in skill else f"\n\nUse your skill `{skill}`."
        for skill in given
    )


def failed_check(verdict: Verdict) -> str:
    output = f"\n{fenced(clip(verdict.output, 8000))}" if verdict.output else ""
    return f"the check `{verdict.command}` failed ({verdict.summary}).{output}"


def refused(reason: str) -> str:
    return f"Your submit was refused, and the state is unchanged: {reason}"


def from_owner(text: str) -> str:
    return f"The owner says: {text}"
