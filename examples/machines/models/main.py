"""A model for each state: a strong one designs, a cheap one builds, and a fresh conversation reviews."""

from pydantic import BaseModel

from doggedly import Final, Machine, Route, State, Submit


class Data(BaseModel):
    task: str
    findings: list[str] = []


class Inputs(BaseModel):
    task: str


class Review(BaseModel):
    findings: list[str]


machine = Machine(
    name="models",
    inputs=Inputs,
    data=Data,
    initial="design",
    states={
        "design": State(
            lambda data: f"Work out how to do this: {data.task}",
            model="opus",
            effort="high",
            access="read",
            on={"designed": Submit(to="build")},
        ),
        "build": State(
            lambda data: "\n".join([f"Build it: {data.task}", *data.findings]),
            model="haiku",
            effort="low",
            max_visits=3,
            exhausted="gave_up",
            on={"built": Submit(to="review")},
        ),
        "review": State(
            lambda data: f"List what is wrong with the latest commits, which were to do this: {data.task}",
            model="opus",
            clear=True,
            access="read",
            on={
                "reviewed": Submit(
                    Review,
                    reduce=lambda data, review: {"findings": review.findings},
                    routes=[Route("build", when=lambda data, review: bool(review.findings)), Route("done")],
                )
            },
        ),
        "done": Final(),
        "gave_up": Final("failure"),
    },
)
