"""Where a task's commands and agents run."""

import posixpath
import re
from typing import Annotated, Literal, Self

from pydantic import Field, StringConstraints, field_validator, model_validator

from doggedly.model.base import ConfigModel
from doggedly.model.task.goals import Id, Text

_NOT_FOR = {"local": ("image", "mounts", "limits"), "e2b": ("mounts", "limits")}
_HOST = re.compile(r"(\*\.)?[a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?(:[1-9][0-9]{0,4})?")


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

    type: Literal["local", "podman", "docker", "e2b"] = "local"
    sandbox: Literal["auto"] | bool = "auto"
    """For `local`. With `auto` the sandbox is on where it works. With `true` a run does not start without it."""
    setup_commands: list[Text] | None = None
    """Run in each new lane, and again when a lock file changes. If left out, they are read from the lock files."""
    services: list[Service] = Field(default=[], max_length=20)
    """Started in this order, after set-up."""
    env: dict[str, str] = {}
    """Variables for set-up commands, agents and checks."""
    image: Annotated[str, StringConstraints(strip_whitespace=True, max_length=500)] | None = None
    """The container's image, which the engine must already have, or e2b's template."""
    mounts: list[Mount] = Field(default=[], max_length=100)
    pass_env: list[Text] = []
    """Names of variables that enter the sandbox or container from the run's shell. No value is recorded."""
    network: Literal["internet", "none", "host"] | list[str] = "internet"
    """`none`, or a list of hosts. In a container only `host` reaches this machine's loopback."""
    limits: ContainerLimits = ContainerLimits()

    @property
    def detects_setup(self) -> bool:
        return self.setup_commands is None and self.network != "none"

    @property
    def limits_network(self) -> bool:
        return self.network not in ("internet", "host")

    @field_validator("sandbox", mode="before")
    @classmethod
    def _switch(cls, value: object) -> object:
        word = str(value).strip().lower()
        if word not in ("auto", "true", "false", "on", "off", "yes", "no"):
            raise ValueError("must be auto, true or false")
        return word

    @field_validator("network", mode="before")
    @classmethod
    def _hosts(cls, value: object) -> object:
        if not isinstance(value, list):
            if (word := str(value).strip().lower()) not in ("internet", "none", "host"):
                raise ValueError("must be internet, none, host, or a list of hosts such as [example.com]")
            return word
        hosts = [str(host).strip().lower() for host in value]
        if len(hosts) > 200:
            raise ValueError("takes at most 200 hosts. Use a pattern such as *.example.com")
        for host in hosts:
            if not _HOST.fullmatch(host) or host in ("localhost", "127.0.0.1"):
                raise ValueError(f"{host!r} is not a host. Write example.com, *.example.com or localhost:5432")
        return hosts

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
        is_container = self.type in ("podman", "docker")
        if is_container and self.image is None:
            raise ValueError(f"`type: {self.type}` needs an `image`, such as python:3.12")
        for key in _NOT_FOR.get(self.type, ()):
            if getattr(self, key) != Environment.model_fields[key].default:
                raise ValueError(f"`{key}` is for containers. Add `type: podman` or `type: docker`, or remove it")
        if is_container and isinstance(self.network, list):
            raise ValueError("a container's network cannot be limited to hosts. Use `none`, or `type: local`")
        if self.type == "e2b" and self.network == "host":
            raise ValueError("e2b cannot reach this machine's network. Remove `network`")
        if self.type == "local" and self.sandbox is False and self.limits_network:
            raise ValueError("`network` needs the sandbox. Remove one of `network` and `sandbox: false`")
        return self
