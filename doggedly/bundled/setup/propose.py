"""The first half of `doggedly setup`. It is not run by name."""

from pydantic import BaseModel, Field

from doggedly import Workspace, agent, script


class Args(BaseModel):
    prompt: str


class Service(BaseModel):
    name: str = Field(pattern=r"^[a-z][a-z0-9-]{0,30}$")
    command: str = Field(min_length=1, description="Starts it in the foreground.")
    ready: str = Field(min_length=1, description="Exits 0 once it is up.")


class Proposal(BaseModel):
    setup_commands: list[str] = Field(max_length=20, description="Run in this order, each in a shell of its own.")
    services: list[Service] = Field(default=[], max_length=20)
    check: str = Field(min_length=1, description="Runs the tests, and exits 0 only if they pass.")


@script(name="Work out the set-up")
async def main(args: Args) -> Proposal:
    """Has an agent find the commands that set the project up and test it. Its edits are dropped."""
    return await agent(args.prompt, schema=Proposal, workspace=Workspace.root().fork(), label="Work out the set-up")
