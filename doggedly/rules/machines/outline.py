"""A machine as the command line sees it, in the same terms as a script."""

from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

from doggedly.rules.machines.definition import Machine

_SETTINGS = (
    "name checks agent judge resources workspace environment permissions protected_paths hitl spin_detection "
    "summarizer tags"
)


@dataclass(frozen=True)
class Outline:
    machine: Machine

    @property
    def settings(self) -> dict[str, Any]:
        return {key: value for key in _SETTINGS.split() if (value := getattr(self.machine, key))}

    @property
    def description(self) -> str:
        return self.machine.description

    @property
    def arguments(self) -> type[BaseModel] | None:
        return self.machine.inputs

    @property
    def where(self) -> str:
        return self.machine.where
