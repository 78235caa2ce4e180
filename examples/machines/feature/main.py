"""Plan, approve, implement, test, repair, report."""

from pydantic import BaseModel, Field

from doggedly import Choice, Final, Machine, Reply, State, Submit

TESTS = "python -m unittest discover"


class Inputs(BaseModel):
    feature: str = Field(description="What is to be built.")


class Data(Inputs):
    steps: list[str] = []
    advice: str = ""
    report: str = ""


class Plan(BaseModel):
    steps: list[str] = Field(min_length=1)


class Report(BaseModel):
    summary: str = Field(min_length=1)


def keep_plan(data: Data, plan: Plan) -> None:
    data.steps = plan.steps


def keep_advice(data: Data, reply: Reply) -> None:
    data.advice = reply.text or ""


def keep_report(data: Data, report: Report) -> None:
    data.report = report.summary


def listed(data: Data) -> str:
    return "\n".join(f"- {step}" for step in data.steps)


built = {"built": Submit(to="report", check=TESTS, otherwise="repair")}

machine = Machine(
    name="feature",
    description="Build one feature from a plan that a person has approved.",
    inputs=Inputs,
    data=Data,
    checks=[TESTS],
    must_pass=["review"],
    initial="plan",
    states={
        "plan": State(
            lambda data: f"Plan this feature in a few steps: {data.feature}\n{data.advice}",
            access="read",
            on={"planned": Submit(Plan, to="review", reduce=keep_plan)},
        ),
        "review": Choice(
            lambda data: f"Carry out this plan?\n{listed(data)}",
            {"approve": "implement", "revise": "plan"},
            reduce=keep_advice,
        ),
        "implement": State(lambda data: f"Carry out the plan:\n{listed(data)}\n{data.advice}", on=built),
        "repair": State("Make the tests pass.", max_visits=3, exhausted="gave_up", on=built),
        "report": State(
            "Sum up what you built, for a reviewer.",
            access="read",
            on={"reported": Submit(Report, to="done", reduce=keep_report)},
        ),
        "done": Final(output=lambda data: data.report, artifacts={"summary.md": lambda data: data.report}),
        "gave_up": Final("failure"),
    },
)
