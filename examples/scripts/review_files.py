from pydantic import BaseModel, Field

from doggedly import agent, parallel, pipeline, script


class Args(BaseModel):
    files: list[str] = Field(description="The files to review.")


class Review(BaseModel):
    findings: list[str]


class Opinion(BaseModel):
    real: bool


async def review(file: str) -> Review:
    return await agent(f"Review {file} for bugs.", schema=Review, access="read", phase="Review")


async def verify(found: Review, file: str) -> list[str]:
    opinions = await parallel(
        agent(f"Try to refute this finding in {file}: {finding}", schema=Opinion, access="read", phase="Verify")
        for finding in found.findings
    )
    return [finding for finding, opinion in zip(found.findings, opinions, strict=True) if opinion.real]


@script(phases=["Review", "Verify"], concurrency=8)
async def main(args: Args) -> dict[str, list[str]]:
    """Reviews each file, and keeps the findings that a second agent cannot refute."""
    return dict(zip(args.files, await pipeline(args.files, review, verify), strict=True))
