from doggedly import agent, ask, parallel, script, shell, subrun

AGENT = {"type": "custom", "extra": {"command": ["witness.sh"], "output_format": "jsonl"}}


@script(agent=AGENT)
async def inner() -> str:
    return await agent(f"Step inner, with {await ask('Which one inside?', key='inside')}")


@script(agent=AGENT, checks=["witness.sh grep -q olive joined"])
async def main() -> list[str]:
    left, right, answer = await parallel([agent("Step left"), agent("Step right"), ask("Which one?", key="which")])
    await shell("witness.sh 'write listing \"$(cat left right)\"'")
    return [left, right, await subrun(inner), await agent(f"Step joined, with {answer}")]
