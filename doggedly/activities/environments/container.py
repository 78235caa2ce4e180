"""Runs each process in a podman or Docker container of its own, which ends with it."""

import json
import os
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from doggedly.activities.environments import container_rules as rules
from doggedly.activities.environments.local import lane_env
from doggedly.activities.environments.venue import Needs, ProcessSpec
from doggedly.core.sandbox.refusals import Refusal
from doggedly.core.text import clip
from doggedly.host.containers import ENGINE_SECONDS, Engine, register_container
from doggedly.host.processes import Tag
from doggedly.model.errors import EngineDown, SetupError
from doggedly.model.task.environment import Environment, Mount, Service

_ENTRY = '. "$0" && : > "$0" && exec "$@"'
"""Variables travel in a file that is emptied once read, so neither `ps` nor the engine's records show them."""
SHELL = 'exec "$(command -v bash || echo /bin/sh)" -c "$0"'


@dataclass(frozen=True)
class Container:
    spec: Environment
    tag: Tag
    user_env: Mapping[str, str]
    extra: Mapping[str, str]
    """The task's own variables, and the runtime's."""
    lane: Path
    cwd: Path
    scratch: Path
    home: Path
    objects: Path
    """The hub's git objects, which the lane's .git borrows."""
    checkout: Path
    needs: Needs = field(default_factory=Needs)
    services: Sequence[Service] = ()
    """The services start in each container, as containers share no loopback."""
    images: dict[str, dict[str, str]] = field(default_factory=dict)
    """The variables of the image, once the engine has been asked."""
    isolated = True
    confined = shares_loopback = False

    @property
    def env(self) -> dict[str, str]:
        names = (*self.spec.pass_env, *self.needs.logins, *self.needs.variables)
        passed = {name: self.user_env[name] for name in names if name in self.user_env}
        return lane_env(self._image_env(), {"HOME": str(self.home), **passed, **self.extra}, self.lane, self.cwd)

    def granting(self, needs: Needs) -> "Container":
        return replace(self, needs=needs)

    def shell(self, command: str) -> list[str]:
        return ["/bin/sh", "-c", SHELL, command]

    def refusals(self, output: str) -> list[Refusal]:
        return []

    def shared(self) -> list[str]:
        return [mount.dst or mount.src for mount in self.spec.mounts if not mount.read_only]

    def launch(self, argv: Sequence[str], cwd: Path, env: Mapping[str, str]) -> ProcessSpec:
        engine, mounts = self._engine(), self._mounts()
        self.home.mkdir(mode=0o700, exist_ok=True)
        handle, variables = tempfile.mkstemp(dir=self.scratch, prefix="variables-")
        with os.fdopen(handle, "wb") as file:
            file.write(os.fsencode(rules.exports(env)))
        options = [*rules.options(self.spec, mounts, os.getuid(), os.getgid()), *register_container(engine, self.tag)]
        if self.services:
            argv = ["/bin/sh", "-c", rules.with_services(self.services, str(self.cwd), str(self.scratch)), "sh", *argv]
        inside = ["--entrypoint=/bin/sh", f"--workdir={cwd}", str(self.spec.image), "-c", _ENTRY, variables, *argv]
        return ProcessSpec([engine.program, "run", *options, *inside], engine.env | self.tag.env())

    def verify(self) -> None:
        spec, needs, env = self.spec, self.needs, self.env
        require_variables(spec, needs, env, self.user_env)
        launch = self.launch(needs.trial or ["/bin/sh", "-c", ":"], self.lane, env)
        done = self._ask(Engine(launch.argv[0], launch.env), *launch.argv[1:])
        said = clip(f"{done.stdout}{done.stderr}".strip(), 2000)
        if done.returncode and needs.trial:
            raise SetupError(
                f"The agent cannot start in the image {spec.image}: {said}\n"
                "Choose an image that can run it, or add what it lacks with environment.mounts or setup_commands."
            )
        if done.returncode:
            raise SetupError(
                f"{spec.type} cannot run the image {spec.image}: {said}\nThe image needs /bin/sh. "
                f"Check the engine with: {spec.type} run --rm --init {spec.image} /bin/sh -c :"
            )
        if rules.drops_limits(spec, done.stderr):
            raise SetupError(f"{spec.type} cannot apply environment.limits: {said}\nUse cgroups v2, or remove them.")

    def _engine(self) -> Engine:
        name = self.spec.type
        if not (program := shutil.which(name, path=self.user_env.get("PATH"))):
            raise SetupError(f"environment.type is {name}, which is not on PATH. Install it, or choose another type.")
        return Engine.of_shell(program, self.user_env)

    def _ask(self, engine: Engine, *args: str) -> subprocess.CompletedProcess[str]:
        try:
            return engine.ask(*args)
        except subprocess.TimeoutExpired:
            name = self.spec.type
            raise EngineDown(f"{name} gave no answer in {ENGINE_SECONDS} s. Check it with: {name} info") from None

    def _image_env(self) -> dict[str, str]:
        name, image = self.spec.type, str(self.spec.image)
        if image not in self.images:
            done = self._ask(engine := self._engine(), "image", "inspect", image)
            if done.returncode and (info := self._ask(engine, "info")).returncode:
                raise EngineDown(
                    f"{name} does not work here: {clip(info.stderr.strip(), 1000)}\n"
                    f"Start or repair it until this succeeds: {name} info"
                )
            if done.returncode:
                raise SetupError(f"{name} has no image {image}. Build it, or run: {name} pull {shlex.quote(image)}")
            entries = (json.loads(done.stdout)[0].get("Config") or {}).get("Env") or []
            self.images[image] = {"PATH": rules.PATH} | dict(entry.partition("=")[::2] for entry in entries)
        return self.images[image]

    def _mounts(self) -> list[Mount]:
        requested = [*self.spec.mounts, *(Mount(src=str(folder)) for folder in self.needs.folders)]
        for mount in requested:
            if not (Path(mount.src).is_absolute() and Path(mount.src).exists()):
                raise SetupError(f"Cannot mount {mount.src}. Give the absolute path of a file or folder that exists.")
            real = mount.model_copy(update={"src": os.path.realpath(mount.src)})
            if why := rules.unmountable(real, self.tag.home, os.path.realpath(self.checkout)):
                raise SetupError(f"Cannot mount {mount.src}: {why}")
        built_in = [Mount(src=str(path), read_only=True) for path in (self.objects, *self.needs.files)]
        built_in += [Mount(src=str(path)) for path in (self.lane, self.scratch, self.home)]
        return list({mount.dst or mount.src: mount for mount in (*requested, *built_in)}.values())


def require_variables(spec: Environment, needs: Needs, env: Mapping[str, str], user_env: Mapping[str, str]) -> None:
    """Raises `SetupError` unless a place that sees none of the user's files has the login and reaches the provider."""
    if unset := [name for name in spec.pass_env if name not in user_env]:
        raise SetupError(f"environment.pass_env: {unset[0]} is not set. Export it, or take it off the list.")
    if needs.logins and not any(env.get(name) for name in needs.logins):
        raise SetupError(
            "The agent has no login in the container, which sees none of your files. "
            f"Export one of {', '.join(needs.logins)}."
        )
    if needs.online and (why := rules.unreachable(spec, {name: env.get(name, "") for name in needs.variables})):
        raise SetupError(why)
