"""Finds the faults of a machine without running it."""

from doggedly.model.errors import InputError
from doggedly.rules.machines.definition import Machine, targets_of


def require_sound(machine: Machine) -> None:
    """Raises `InputError` with a `FILE:LINE: message` for each fault."""
    named = [(machine.where, machine.initial), *((n.where, t) for n in machine.states.values() for t in targets_of(n))]
    if faults := [f"{where}: unknown state `{name}`" for where, name in named if name not in machine.states]:
        raise InputError("\n".join(faults))
