"""Finds the machine that a file defines."""

from types import ModuleType

from doggedly.model.errors import InputError
from doggedly.rules.machines.definition import Machine


def defines_machine(module: ModuleType) -> bool:
    return any(isinstance(value, Machine) for value in vars(module).values())


def machine_of(module: ModuleType, file: str) -> Machine:
    """The one called `machine`, or else the only one."""
    found = {name: value for name, value in vars(module).items() if isinstance(value, Machine)}
    if "machine" in found or len(found) == 1:
        return found.get("machine") or next(iter(found.values()))
    problem = f"several machines: {', '.join(found)}" if found else "no machine"
    raise InputError(f"{file}: it has {problem}. Name the one to run `machine`")
