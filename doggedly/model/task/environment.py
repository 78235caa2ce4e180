"""Where a task's commands and agents run."""

import posixpath
import re
from typing import Annotated, Literal, Self

from pydantic import Field, StringConstraints, field_validator, model_validator

from doggedly.model.base import ConfigModel
from doggedly.model.task.goals import Id, Text

_ONLY_IN_CONTAINERS = ("image", "mounts", "pass_env", "network", "limits")


class Mount(ConfigModel):
    """A file or folder of this machine that the container sees."""

    src: Text
    """Its path here. A relative one starts at the task file."""
    dst: Text | None = None
    """Its absolute path in the container. By default the same as here."""
    read_only: bool = False

    @field_validator("dst")
    @classmethod
    def _absolute(cls, dst: str | None) -> str | None:
        if dst is not None and not (dst.startswith("/") and posixpath.normpath(dst).strip("/")):
            raise ValueError("must be an absolute path below the root, such as /data")
        return None if dst is None else posixpath.normpath(dst)


class ContainerLimits(ConfigModel):
    """What one container may use. An agent and each command have a container of their own."""

    cpus: float | None = Field(default=None, ge=0.01)
    memory: Text | None = None
    """Such as `512m` or `4g`. Swap counts toward it."""
    processes: int | None = Field(default=None, ge=16)
    """Threads count too."""

    @field_validator("memory")
    @classmethod
    def _size(cls, memory: str | None) -> str | None:
        if memory is None:
            return None
        if not (size := re.fullmatch(r"([1-9][0-9]{0,8}(?:\.[0-9]{1,3})?) ?([mg])i?b?", memory.lower())):
            raise ValueError("must be a size with its unit, such as 512m or 4g")
        return size[1] + size[2]


class Service(ConfigModel):
    """A program, such as a database, that runs in each lane while it has a session or a check."""

    name: Id
    command: Text
    """Starts it. It is given the lane's ports in DOGGEDLY_PORT."""
    ready: Text | None = None
    """Exits 0 once the service is up. Without it, nothing waits."""
    timeout_seconds: float = Field(default=120, gt=0, le=3600)
    """How long it may take to be ready."""


class Environment(ConfigModel):
    """Where commands and agents run."""

    type: Literal["local", "podman", "docker"] = "local"
    setup_commands: list[Text] | None = None
    """Run in each new lane, and again when a lock file changes. If left out, they are read from the lock files."""
    services: list[Service] = Field(default=[], max_length=20)
    """Started in this order, after set-up."""
    env: dict[str, str] = {}
    """Variables for set-up commands, agents and checks."""
    image: Annotated[str, StringConstraints(strip_whitespace=True, max_length=500)] | None = None
    """The container's image, which the engine must already have."""
    mounts: list[Mount] = Field(default=[], max_length=100)
    pass_env: list[Text] = []
    """Names of variables that enter the container from the shell that started the run. No value is recorded."""
    network: Literal["internet", "none", "host"] = "internet"
    """`internet` reaches all but this machine's loopback, `none` nothing, and `host` all that this machine does."""
    limits: ContainerLimits = ContainerLimits()

    @property
    def detects_setup(self) -> bool:
        return self.setup_commands is None and self.network != "none"

    @field_validator("services")
    @classmethod
    def _distinct(cls, services: list[Service]) -> list[Service]:
        if len({service.name for service in services}) < len(services):
            raise ValueError("two services have the same name. Give each its own")
        return services

    @field_validator("image")
    @classmethod
    def _image_name(cls, image: str | None) -> str | None:
        if image is not None and not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.:/@-]*", image):
            raise ValueError("must be the name of an image, such as python:3.12")
        return image

    @field_validator("pass_env")
    @classmethod
    def _names(cls, names: list[str]) -> list[str]:
        if not all(re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name) for name in names):
            raise ValueError("takes the names of variables alone, such as GITHUB_TOKEN. Values go under `env`")
        return names

    @model_validator(mode="after")
    def _fits_its_type(self) -> Self:
        if self.type != "local" and self.image is None:
            raise ValueError(f"`type: {self.type}` needs an `image`, such as python:3.12")
        for key in _ONLY_IN_CONTAINERS if self.type == "local" else ():
            if getattr(self, key) != Environment.model_fields[key].default:
                raise ValueError(f"`{key}` is for containers. Add `type: podman` or `type: docker`, or remove it")
        return self
