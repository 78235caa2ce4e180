"""Runs each process on this machine, with the user's own programs, in a sandbox of the operating system."""

import glob
import os
import re
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from doggedly.activities.environments.container_rules import with_services
from doggedly.activities.environments.host_paths import AgentAccess, LanePlaces, PathPlan, hidden_credentials, paths_of
from doggedly.activities.environments.local import Local
from doggedly.activities.environments.venue import Needs, ProcessSpec
from doggedly.core.sandbox.agents import provider_hosts
from doggedly.core.sandbox.paths import Access, access_at, bubblewrap_options, needed, seatbelt_profile
from doggedly.core.sandbox.refusals import Closed, Refusal, may_hold_refusal, of_host, refusals_in
from doggedly.host import sandbox
from doggedly.host.processes import SANDBOX_VARIABLE
from doggedly.host.sandbox.means import BUBBLEWRAP_OPTIONS, Means
from doggedly.model.task.environment import Environment, Service
from doggedly.workspace import files

_PYTHON = (sys.executable, "-I", "-S")
_CONFINE, _PROXY = (str(Path(sandbox.__file__).with_name(name)) for name in ("confine.py", "network_proxy.py"))
_PROXY_PORT = 61080
_REFUSED_BYTES = 2**20
_DEVICES = ("nvidia*", "dri", "kfd", "dxg", "kvm", "accel")
_PLAIN_DEVICES = ("null", "zero", "full", "random", "urandom", "tty", "ptmx", "pts")


@dataclass(frozen=True)
class Confined:
    means: Means
    spec: Environment
    local: Local
    """The same place without the sandbox."""
    user_env: Mapping[str, str]
    places: LanePlaces
    cwd: Path
    scratch: Path
    services: Sequence[Service] = ()
    """They start with each process, if that has a network of its own."""
    disposable: Sequence[str] = ()
    """Paths that can be written for a trial, with no effect outside."""
    needs: Needs = field(default_factory=Needs)
    agent: AgentAccess | None = None
    isolated = False
    confined = True

    @property
    def shares_loopback(self) -> bool:
        return not self.spec.limits_network

    @property
    def env(self) -> dict[str, str]:
        named = {
            *self.spec.env,
            *self.spec.pass_env,
            *re.findall(r"\w+", self.agent.login_settings if self.agent else ""),
        }
        hidden = {name for each in hidden_credentials(self.places, self.agent) for name in each.variables.split()}
        kept = {name: value for name, value in self.local.env.items() if name in named or name not in hidden}
        return kept | {SANDBOX_VARIABLE: self.means.kind.lower()}

    def granting(self, needs: Needs) -> "Confined":
        return replace(self, needs=needs)

    def verify(self) -> None:
        """The means were tried when they were chosen."""

    def shell(self, command: str) -> list[str]:
        return self.local.shell(command)

    def shared(self) -> list[str]:
        return self.local.shared()

    def launch(self, argv: Sequence[str], cwd: Path, env: Mapping[str, str]) -> ProcessSpec:
        rules, env = self._rules(), dict(env)
        if self.means.kind == "Seatbelt":
            return ProcessSpec([self.means.program, "-p", seatbelt_profile(rules), *argv], env)
        if self.means.kind == "Landlock":
            return self._with_landlock(rules, argv, env)
        hidden_files = [path for path, access in rules.items() if access == "hidden" and not Path(path).is_dir()]
        devices = [word for path in _devices(_DEVICES) for word in ("--dev-bind", path, path)]
        wrapper = [self.means.program, *BUBBLEWRAP_OPTIONS, *devices, *bubblewrap_options(rules, hidden_files)]
        if self.shares_loopback:
            return ProcessSpec([*wrapper, "--", *argv], env)
        if self.services:
            argv = ["/bin/sh", "-c", with_services(self.services, str(self.cwd), str(self.scratch)), "sh", *argv]
        return self._with_proxy([*wrapper, "--unshare-net"], argv, env)

    def refusals(self, output: str) -> list[Refusal]:
        """Those that the output shows, and the hosts that were refused since the last launch. It blocks."""
        hosts = files.tail(self._refused_hosts, _REFUSED_BYTES).decode(errors="replace").split()
        found = [of_host(host) for host in list(dict.fromkeys(hosts))[-3:]]
        if may_hold_refusal(output):
            rules = self._rules()
            hidden = [(each, paths_of(each, self.user_env)) for each in hidden_credentials(self.places, self.agent)]

            def is_read_only(path: str) -> bool:
                real = Path(os.path.realpath(path))
                nearest = next(each for each in (real, *real.parents) if os.path.exists(each))  # noqa: PTH110
                ours = any(real.is_relative_to(folder) for folder in (self.places.lanes, "/proc", "/sys", "/dev"))
                return access_at(rules, str(real)) == "read" and os.access(nearest, os.W_OK) and not ours

            closed = Closed(self.user_env.get("HOME", "/"), is_read_only, [pair for pair in hidden if pair[1]])
            found += refusals_in(output, closed)
        return found

    @property
    def _refused_hosts(self) -> Path:
        return self.scratch / "refused-hosts"

    def _rules(self) -> dict[str, Access]:
        plan = PathPlan(self.user_env, mounts=self.means.kind != "Landlock")
        plan.add_lane(self.places, self.agent)
        plan.set("read", [path for path in self.needs.files if access_at(plan.rules, str(path)) == "hidden"])
        plan.make_disposable(self.disposable)
        return plan.rules

    def _with_landlock(self, rules: dict[str, Access], argv: Sequence[str], env: dict[str, str]) -> ProcessSpec:
        rules |= dict.fromkeys(_devices((*_DEVICES, *_PLAIN_DEVICES)), "write")
        temporary = os.path.realpath(env.get("TMPDIR") or "/tmp")
        if any(access != "write" and path.startswith(f"{temporary}/") for path, access in rules.items()):
            # No new file can be made in a folder that holds something closed.
            (own := Path(temporary, f"doggedly-{os.getuid()}")).mkdir(mode=0o700, exist_ok=True)
            env["TMPDIR"] = str(own)
        words = [f"{access}:{path}" for path, access in needed(rules).items()]
        return ProcessSpec([*_PYTHON, _CONFINE, "landlock", *words, "--", *argv], env)

    def _with_proxy(self, wrapper: list[str], argv: Sequence[str], env: dict[str, str]) -> ProcessSpec:
        files.remove(self._refused_hosts)
        hosts = list(self.spec.network) if isinstance(self.spec.network, list) else []
        if self.agent:
            hosts += provider_hosts(self.agent.kind, env, self.agent.login_settings)
        ports = {found[1] for host in hosts if (found := re.fullmatch(r"(?:localhost|127\.0\.0\.1):(\d+)", host))}
        proxy = dict.fromkeys(("http_proxy", "https_proxy", "all_proxy"), f"http://127.0.0.1:{_PROXY_PORT}")
        proxy["no_proxy"] = "localhost,127.0.0.1,::1"
        proxy |= {name.upper(): value for name, value in proxy.items()} | {"NODE_USE_ENV_PROXY": "1"}
        wrapper += [word for pair in proxy.items() for word in ("--setenv", *pair)]
        inside = [*_PYTHON, _CONFINE, "listen", "{socket}", str(_PROXY_PORT), *ports, "--", *argv]
        outside = [*_PYTHON, _PROXY, str(self._refused_hosts), str(_PROXY_PORT), *hosts]
        return ProcessSpec([*outside, "--", *wrapper, "--", *inside], env)


def _devices(patterns: Sequence[str]) -> list[str]:
    return [path for pattern in patterns for path in glob.glob(f"/dev/{pattern}")]  # noqa: PTH207
