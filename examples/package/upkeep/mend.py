from pydantic import BaseModel, Field

from doggedly import Choice, Final, Machine, Route, State, Submit
from upkeep.findings import Findings, audit_prompt


class Inputs(BaseModel):
    file: str = Field(description="The file to mend.")
    tests: str = Field(description="A command that must pass after the repair.")


class Data(Inputs):
    defects: list[str] = []


def keep(data: Data, findings: Findings) -> None:
    data.defects = findings.defects


def listed(data: Data) -> str:
    return "\n".join(f"- {defect}" for defect in data.defects)


machine = Machine(
    description="Finds the defects of one file, and repairs them once you approve.",
    inputs=Inputs,
    data=Data,
    initial="audit",
    states={
        "audit": State(
            lambda data: audit_prompt(data.file),
            access="read",
            on={
                "audited": Submit(
                    Findings,
                    reduce=keep,
                    routes=[Route("review", when=lambda data, findings: bool(findings.defects)), Route("done")],
                )
            },
        ),
        "review": Choice(lambda data: f"Repair these?\n{listed(data)}", {"repair": "repair", "leave": "declined"}),
        "repair": State(
            lambda data: f"Repair these defects of {data.file}:\n{listed(data)}",
            on={"repaired": Submit(to="done", check=lambda data: data.tests)},
        ),
        "done": Final("success", output=lambda data: data.defects),
        "declined": Final("failure"),
    },
)
