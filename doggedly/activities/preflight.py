"""Finds out, before any spend, whether an agent can start in a lane."""

from doggedly.activities.agents.admission import admit
from doggedly.activities.agents.registry import load_agent
from doggedly.activities.bench import Bench
from doggedly.activities.context import blocking
from doggedly.model.agents import AgentSpec


async def preflight(bench: Bench, spec: AgentSpec) -> None:
    agent = await blocking(load_agent, spec.type)
    await blocking(agent.resolve, spec, bench.cwd)
    if bench.venue.apart:
        await blocking((await blocking(admit, bench.venue, spec)).verify)
    else:
        await blocking(agent.preflight, spec, bench.env, bench.cwd)
