"""The `Sandbox` for `environment.type: e2b`."""

import hashlib
import json
import os
import shlex
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from doggedly.activities.environments import container_rules as rules
from doggedly.activities.environments.container import SHELL, require_variables
from doggedly.activities.environments.e2b import job
from doggedly.activities.environments.e2b.machine import IDLE_SECONDS, Address, Machine
from doggedly.activities.environments.e2b.mirror import Folders, Mirror
from doggedly.activities.environments.local import lane_env
from doggedly.activities.environments.venue import Needs, ProcessSpec
from doggedly.core.sandbox.agents import provider_hosts
from doggedly.core.sandbox.refusals import Refusal
from doggedly.core.text import clip
from doggedly.host.e2b_account import options_of, remove_sandboxes
from doggedly.host.files import write_private
from doggedly.host.processes import TAG_VARIABLE, Tag
from doggedly.model.errors import EngineDown, SetupError
from doggedly.model.task.environment import Environment, Service
from doggedly.workspace import files


@dataclass(frozen=True)
class E2b:
    spec: Environment
    tag: Tag
    user_env: Mapping[str, str]
    extra: Mapping[str, str]
    """The task's own variables, and the runtime's."""
    folders: Folders
    cwd: Path
    label: dict[str, str]
    """The metadata of the run's sandboxes."""
    commit: str
    services: Sequence[Service] = ()
    needs: Needs = field(default_factory=Needs)
    isolated = confined = True
    shares_loopback = False

    @property
    def env(self) -> dict[str, str]:
        if not (file := self._state / "path").exists():
            path = Machine.open(self._address).run("echo $PATH").strip().rpartition("\n")[2]
            files.write(file, path)
        names = (*self.spec.pass_env, *self.needs.logins, *self.needs.variables)
        passed = {name: self.user_env[name] for name in names if name in self.user_env}
        own = {"HOME": str(self.folders.home), **passed, **self.extra}
        return lane_env({"PATH": files.read(file), "LANG": "C.UTF-8"}, own, self.folders.lane, self.cwd)

    def granting(self, needs: Needs) -> "E2b":
        return replace(self, needs=needs)

    def shell(self, command: str) -> list[str]:
        return ["/bin/sh", "-c", SHELL, command]

    def shared(self) -> list[str]:
        return []

    def refusals(self, output: str) -> list[Refusal]:
        return []

    def launch(self, argv: Sequence[str], cwd: Path, env: Mapping[str, str]) -> ProcessSpec:
        for folder in (self.folders.home, self._state):
            folder.mkdir(mode=0o700, exist_ok=True)
        if self.services:
            start = rules.with_services(self.services, str(self.cwd), str(self.folders.scratch))
            argv = ["/bin/sh", "-c", start, "sh", *argv]
        env = {name: value for name, value in env.items() if name != TAG_VARIABLE}
        wanted = job.Job(
            address=self._address,
            folders=self.folders,
            key=hashlib.sha256(json.dumps([argv, str(cwd), env, self.commit]).encode()).hexdigest()[:24],
            attempt=self.tag.nonce,
            argv=list(argv),
            cwd=str(cwd),
            env=env,
            programs=list(map(Path, self.needs.files)),
        )
        write_private(file := files.scratch(self._state), wanted.model_dump_json().encode(), durable=False)
        self._used.touch()
        return ProcessSpec([sys.executable, "-P", "-m", job.__name__, str(file)], {**os.environ, **self.tag.env()})

    def verify(self) -> None:
        if self.needs.shares_files:
            raise SetupError("ACP agents cannot run at e2b. Choose claude_code, codex or custom, or a container.")
        require_variables(self.spec, self.needs, self.env, self.user_env)
        Machine.open(self._address).run("git --version && tar --version && find --version")
        if self.needs.trial:
            launch = self.launch(self.needs.trial, self.folders.lane, self.env)
            done = subprocess.run(launch.argv, env=launch.env, input="", capture_output=True, errors="replace")
            self.end()
            if done.returncode:
                raise SetupError(
                    f"The agent cannot start at e2b, by `{clip(shlex.join(self.needs.trial), 300)}`: "
                    f"{clip(f'{done.stdout}{done.stderr}'.strip(), 2000)}\nChoose a template that can run it."
                )

    def identity(self) -> str:
        """Changes when the sandbox was lost, and with it all that set-up had installed."""
        return Machine.open(self._address).id

    def note_checkout(self) -> None:
        self._state.mkdir(mode=0o700, exist_ok=True)
        job.winner_flag(self._state).touch()

    def end(self) -> None:
        """Ends the sandbox's processes, fetches their files, and lets it pause soon."""
        if not self._used.exists():
            return
        failure = files.read(job.failure_file(self._state))
        job.failure_file(self._state).unlink(missing_ok=True)
        before, machine = files.read(self._state / "id"), Machine.open(self._address)
        machine.run(job.ending_script())
        if machine.id == before and not job.winner_flag(self._state).exists():
            Mirror(machine, self.folders).exchange()
        machine.keep_for(IDLE_SECONDS)
        self._used.unlink()
        if failure or machine.id != before:
            is_outage = not failure or failure.startswith(EngineDown.__name__) or machine.id != before
            raise (EngineDown if is_outage else SetupError)(failure or "the sandbox at e2b was lost.")

    def discard(self) -> None:
        if self._state.exists():
            remove_sandboxes(self._address.options, self._address.label)
            files.remove(self._state)

    @property
    def _state(self) -> Path:
        return self.folders.lane.with_name(f"{self.folders.lane.name}.e2b")

    @property
    def _used(self) -> Path:
        """Exists while a process may be running there."""
        return self._state / "used"

    @property
    def _address(self) -> Address:
        hosts = None
        if self.spec.limits_network:  # Agents and checks share the sandbox, so all of them reach the providers.
            listed = self.spec.network if isinstance(self.spec.network, list) else []
            hosts = [host.partition(":")[0] for host in (*listed, *provider_hosts("", self.user_env, ""))]
        return Address(
            options=options_of(self.user_env),
            label=self.label | {"doggedly_lane": files.key(self.folders.lane)},
            template=self.spec.image,
            hosts=hosts,
            state=self._state,
        )
