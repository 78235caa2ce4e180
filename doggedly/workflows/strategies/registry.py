"""The registry of strategies: the function of each kind."""

from collections.abc import Awaitable, Callable
from typing import Any

from doggedly.model.task.strategies import Strategy
from doggedly.workflows.primitives import Job
from doggedly.workflows.strategies import composite, critique, custom, goals, machine, monitor, ralph, script, tree

Function = Callable[[Any, Job[Any]], Awaitable[None]]

_BUILT_IN: dict[str, Function] = {
    "single": goals.single,
    "sequential": goals.sequential,
    "ralph": ralph.run,
    "tree": tree.run,
    "monitor": monitor.run,
    "decomposition": goals.decomposition,
    "pair": critique.pair,
    "self_critique": critique.self_critique,
    "script": script.run,
    "machine": machine.run,
    "composite": composite.run,
    "custom": custom.run,
}


def function_of(strategy: Strategy) -> Function:
    return _BUILT_IN[strategy.kind]
