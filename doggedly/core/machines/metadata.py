"""A machine as the command line sees it, in the same terms as a script."""

from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

from doggedly.core.machines.definition import Machine
from doggedly.model.task.spec import RUN_SETTINGS


@dataclass(frozen=True)
class MachineMetadata:
    machine: Machine

    @property
    def settings(self) -> dict[str, Any]:
        return {key: value for key in ("name", *RUN_SETTINGS) if (value := getattr(self.machine, key))}

    @property
    def description(self) -> str:
        return self.machine.description

    @property
    def arguments(self) -> type[BaseModel] | None:
        return self.machine.inputs

    @property
    def where(self) -> str:
        return self.machine.where
