"""Comes with Doggedly: `doggedly review`."""

import shlex
from typing import Literal

from pydantic import BaseModel, Field

from doggedly import agent, log, parallel, phase, script, shell

MAX_PATCH_CHARS = 60_000


class Args(BaseModel):
    base: str = Field(
        default="HEAD~1",
        min_length=1,
        description="A branch or a commit, such as main.",
    )
    focus: list[str] = Field(
        default=["wrong behaviour", "security", "missing tests"], description="One reviewer looks for each."
    )


class Finding(BaseModel):
    file: str
    line: int = Field(ge=1)
    severity: Literal["high", "medium", "low"]
    problem: str


class Review(BaseModel):
    findings: list[Finding] = Field(max_length=10)


class Opinion(BaseModel):
    real: bool
    reason: str


class Result(BaseModel):
    report: str
    findings: list[Finding]


@script(phases=["Review", "Verify"], when_to_use="Before you merge a branch. It changes no file.")
async def review(args: Args) -> Result:
    """Reviews the commits since a base, and keeps the findings that a second agent confirms."""
    diff = f"git diff --end-of-options {shlex.quote(args.base + '...HEAD')} --"
    patch = (await shell(diff)).stdout
    if not patch.strip():
        return Result(report=f"Nothing has changed since {args.base}.", findings=[])
    change = f"The change is what `{diff}` prints. It may be cut short here:\n\n{patch[:MAX_PATCH_CHARS]}"

    phase("Review")
    reviews = await parallel(
        agent(f"Review this change for {focus}. Report only real faults.\n\n{change}", schema=Review, access="read")
        for focus in args.focus
    )
    found = [finding for review in reviews for finding in review.findings]

    phase("Verify")
    opinions = await parallel(
        agent(f"Try to refute this finding from the code: {each.model_dump_json()}", schema=Opinion, access="read")
        for each in found
    )
    kept = [finding for finding, opinion in zip(found, opinions, strict=True) if opinion.real]
    kept.sort(key=lambda finding: ["high", "medium", "low"].index(finding.severity))
    log(f"{len(kept)} of {len(found)} findings were confirmed")
    lines = [f"- {each.file}:{each.line} ({each.severity}): {each.problem}" for each in kept]
    return Result(report="\n".join(lines) or "No finding was confirmed.", findings=kept)
