"""The settings that all ACP agents share."""

import shlex
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from doggedly.activities.agents.common.prices import Price
from doggedly.activities.agents.common.settings import existing, mcp_servers
from doggedly.activities.environments.container_rules import is_system_path
from doggedly.model.base import ConfigModel
from doggedly.model.errors import InputError
from doggedly.model.task.goals import Text


class Extra(ConfigModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    prices: dict[str, Price] = Field(default={})


class PresetExtra(Extra):
    cli_bin: Text | None = None
    """The program, if it is not on PATH under its usual name."""


class AcpExtra(Extra):
    command: list[str] = Field(min_length=1)
    asks_first: bool = False
    """The user's word that the agent asks before every call, on which `allowed_tools` and read access depend."""

    @field_validator("command", mode="before")
    @classmethod
    def _split(cls, value: Any) -> Any:
        return shlex.split(value) if isinstance(value, str) else value


class Server(BaseModel):
    """One entry of an MCP configuration file."""

    type: Literal["stdio", "http", "sse"] | None = None
    command: str | None = None
    args: list[str] = []
    env: dict[str, str] = {}
    url: str | None = None
    headers: dict[str, str] = {}

    @model_validator(mode="after")
    def _is_reachable(self) -> Self:
        self.type = self.type or ("stdio" if self.command else "http")
        if not (self.command if self.type == "stdio" else self.url):
            raise ValueError("give it a command or a url")
        return self

    def in_file(self) -> dict[str, Any]:
        return self.model_dump(
            include={"type", "command", "args", "env"} if self.type == "stdio" else {"type", "url", "headers"}
        )

    def on_wire(self, name: str) -> dict[str, Any]:
        pairs = [{"name": key, "value": value} for key, value in (self.env | self.headers).items()]
        if self.type == "stdio":
            return {"name": name, "command": self.command, "args": self.args, "env": pairs}
        return {"name": name, "type": self.type, "url": self.url, "headers": pairs}


def servers(path: str | None) -> dict[str, Server]:
    found = {}
    for name, entry in mcp_servers(path).items():
        try:
            found[name] = Server.model_validate(entry)
        except ValidationError as error:
            problem = error.errors()[0]
            where = ".".join(map(str, [name, *problem["loc"]]))
            words = problem["msg"].removeprefix("Value error, ")
            raise InputError(f"agent.mcp_config_path: the server {where} in {path}: {words}.") from None
    return found


def program(key: str, written: str, folder: Path) -> str:
    """A bare name is looked up on the lane's PATH later, and a system path may be an image's."""
    return existing(key, written, folder) if "/" in written and not is_system_path(written) else written
