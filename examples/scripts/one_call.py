from doggedly import agent, script


@script
async def main() -> str:
    """Says what the project does."""
    return await agent("Say in three sentences what this project does.", access="read")
