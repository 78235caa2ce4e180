from pydantic import BaseModel, Field

from doggedly import agent, ask, script


class Ideas(BaseModel):
    ideas: list[str] = Field(min_length=1, max_length=3)


@script
async def main() -> str:
    """Proposes improvements, and makes the one that you choose."""
    found = await agent("Propose up to three small improvements, in a line each.", schema=Ideas, access="read")
    choice = await ask("Which one should be made?", key="idea", choices=[*found.ideas, "none"], allow_other=True)
    if choice == "none":
        return "Nothing was changed."
    return await agent(f"Make this improvement: {choice}")
