"""Hooks: the agent may edit only the docs, and is reminded of the style after each edit."""

from pydantic import BaseModel

from doggedly import Deny, Final, Hooks, Machine, State, Submit, ToolCall


class Data(BaseModel):
    suffix: str = ".md"


def only_docs(data: Data, call: ToolCall) -> Deny | None:
    if not str(call.arguments.get("file_path", "")).endswith(data.suffix):
        return Deny(f"Only {data.suffix} files may be changed here.")
    return None


def remind(data: Data, call: ToolCall) -> str:
    return "Check that the page still says what the code does."


machine = Machine(
    name="docs-only",
    data=Data,
    initial="write",
    states={
        "write": State(
            "Bring the README up to date with the code.",
            hooks=Hooks(tools="Edit|Write", before_tool=only_docs, after_tool=remind),
            on={"written": Submit(to="done")},
        ),
        "done": Final(),
    },
)
