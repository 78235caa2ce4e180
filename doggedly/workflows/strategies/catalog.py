"""The function of each kind of strategy."""

from collections.abc import Awaitable, Callable
from typing import Any

from doggedly.model.strategies import Strategy
from doggedly.workflows.primitives import Job
from doggedly.workflows.strategies import (
    composite,
    custom,
    decomposition,
    machine,
    monitor,
    pair,
    ralph,
    script,
    self_critique,
    sequential,
    single,
    tree,
)

Function = Callable[[Any, Job[Any]], Awaitable[None]]

_BUILT_IN: dict[str, Function] = {
    "single": single.run,
    "sequential": sequential.run,
    "ralph": ralph.run,
    "tree": tree.run,
    "monitor": monitor.run,
    "decomposition": decomposition.run,
    "pair": pair.run,
    "self_critique": self_critique.run,
    "script": script.run,
    "machine": machine.run,
    "composite": composite.run,
    "custom": custom.run,
}


def function_of(strategy: Strategy) -> Function:
    return _BUILT_IN[strategy.kind]
