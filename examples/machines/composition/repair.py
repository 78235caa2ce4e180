"""A bounded repair loop that any machine can embed."""

from pydantic import BaseModel

from doggedly import Action, Final, Machine, State, Submit


class Inputs(BaseModel):
    command: str


class Data(Inputs):
    repairs: int = 0


def count(data: Data) -> None:
    data.repairs += 1


repair = Machine(
    name="repair",
    inputs=Inputs,
    data=Data,
    initial="check",
    states={
        "check": Action(Submit(to="green", check=lambda data: data.command, otherwise="fix")),
        "fix": State("Mend that.", max_visits=3, exhausted="red", on={"fixed": Submit(to="check", reduce=count)}),
        "green": Final(output=lambda data: data.repairs),
        "red": Final("failure"),
    },
)
