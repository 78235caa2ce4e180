from pydantic import BaseModel, Field

from doggedly import agent, parallel, script
from upkeep.findings import Findings, audit_prompt


class Args(BaseModel):
    files: list[str] = Field(description="The files to read.")


@script()
async def main(args: Args) -> dict[str, list[str]]:
    """Lists the defects of some files."""
    found = await parallel(agent(audit_prompt(file), schema=Findings, access="read") for file in args.files)
    return {file: findings.defects for file, findings in zip(args.files, found, strict=True)}
