from pydantic import BaseModel, Field

from doggedly import agent, asset, script, shell

from .shapes import Notes


class Args(BaseModel):
    commits: int = Field(default=20, ge=1, description="How many commits the notes cover.")


@script(output="notes")
async def main(args: Args) -> Notes:
    """Writes release notes from the latest commits."""
    history = await shell(f"git log --format=%s -n {args.commits}")
    return await agent(
        f"The messages:\n{history.stdout}",
        instructions=asset("style.md"),
        schema=Notes,
        access="read",
        label="Write the notes",
    )
