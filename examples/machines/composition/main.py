"""Composition: one repair loop, embedded twice with data of its own each time."""

from pydantic import BaseModel
from repair import repair

from doggedly import Embed, Final, Machine, Submit


class Data(BaseModel):
    repairs: int = 0


def add(data: Data, repairs: int) -> None:
    data.repairs += repairs


def stage(command: str, then: str) -> Embed:
    exits: dict[str, Submit | str] = {"green": Submit(to=then, reduce=add), "red": "gave_up"}
    return Embed(repair, inputs=lambda data: {"command": command}, on=exits)


machine = Machine(
    name="compile-then-test",
    data=Data,
    initial="compile",
    states={
        "compile": stage("python -m compileall -q .", "test"),
        "test": stage("python -m unittest discover", "done"),
        "done": Final(output=lambda data: data),
        "gave_up": Final("failure"),
    },
)
