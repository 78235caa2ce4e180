"""Which host of a cluster gets a run's work, and by which task queue a run asks for one."""

from collections.abc import Collection, Iterable, Sequence

from doggedly.model.agents import ALIASES
from doggedly.model.payloads.run import TASK_QUEUE, Host

EVERYWHERE = frozenset({"claude_code", "custom", "mock"})
"""The agents of a plain install, which no worker has to announce."""


def needs_of(labels: Iterable[str], agents: Iterable[str]) -> list[str]:
    """What a host must have, the labels first."""
    names = {ALIASES.get(agent, agent) for agent in agents} - EVERYWHERE
    return list(dict.fromkeys([*sorted(labels), *sorted(names)]))


def claim_queue(needs: Sequence[str] = ()) -> str:
    """The task queue of a claim.

    Only hosts with the first of the needs poll it. One that lacks another of them passes the claim on.
    """
    return ".".join([TASK_QUEUE, "place", *needs[:1]])


def host_queue(name: str) -> str:
    return f"{TASK_QUEUE}.host.{name}"


def fitting(hosts: Iterable[Host], needs: Collection[str]) -> Host | None:
    """The oldest host that has all of the needs, since that has the warm lanes."""
    return next((host for host in hosts if set(needs) <= set(host.has)), None)
