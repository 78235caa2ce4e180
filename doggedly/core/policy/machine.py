"""The commands that end processes, containers or services of this machine that may be the user's."""

import re

from doggedly.core.policy.boundaries import PathBoundaries
from doggedly.core.policy.invocation import Concern, Invocation
from doggedly.core.policy.options import split
from doggedly.core.policy.shell_parser import MARK

_BY_NAME = "It ends processes by name or port, which may be the user's. Use kill with the id of a process of your own."
_SERVICES = {
    "systemctl": "start, stop, *restart, reload, kill, enable, disable, mask, isolate, reboot, poweroff, halt, suspend",
    "service": "* stop, * restart",
    "launchctl": "load, unload, bootstrap, bootout, remove, stop, kill, disable, kickstart",
    "brew": "services stop, services restart, services kill",
    "pm2": "kill, delete all, stop all",
    "diskutil": "erase*",
}
_ALWAYS = re.compile(r"shutdown|reboot|poweroff|halt|wipefs")
_ENGINES = ("docker", "podman", "nerdctl")
_ENGINE_ASKS = (
    "* prune, system reset, machine rm, machine reset, stack deploy, stack up, stack rm, stack down, service create, "
    "service update, service scale, service rm, swarm leave, node rm, secret rm"
)
_ENGINE_CHANGES = "run, exec, start, restart, stop, kill, rm, rmi, * rm, compose up, compose down, compose restart"
_ENGINE_VALUED = "-t --time --timeout -s --signal -d --driver --label"
_OWN_CONTAINER = re.compile(rf"{MARK}(\$\(|`)\s*(docker|podman|nerdctl) (container )?(run|create) .*", re.DOTALL)


def finds_processes(command: Invocation) -> bool:
    """Whether it prints the ids of processes that may be the user's."""
    lists = command.program in ("pgrep", "pidof", "ps", "lsof", "fuser", "ss", "netstat")
    return lists and not (command.program in ("pgrep", "ps") and command.has("-P --parent --ppid -p"))


def concern(command: Invocation, boundaries: PathBoundaries, *, after_search: bool) -> Concern:
    """`after_search` says that an earlier command of the call finds processes."""
    program = command.program
    if program in _ENGINES:
        return _containers(command)
    if program in ("kind", "k3d", "minikube"):
        return _cluster(command)
    if boundaries.isolated:
        return Concern()
    if program == "kill":
        return Concern(_kill(command, boundaries, after_search=after_search))
    if _kills_by_name(command):
        return Concern(_BY_NAME)
    if program == "crontab" and not command.has("-l -V -T"):
        return Concern("It replaces or removes the user's crontab.")
    if command.says(_SERVICES.get(program, "")) or _ALWAYS.fullmatch(program):
        return Concern(f"It changes this machine or its services, with {program}.")
    return Concern()


def _kills_by_name(command: Invocation) -> bool:
    if command.program == "pkill":
        return not command.has("-P --parent -F --pidfile -V")
    if command.program == "fuser":
        return split(command.words).has("-k --kill")
    if command.program == "tmux":
        return bool(command.says("kill-server")) and not command.has("-L -S")
    return command.program in ("killall", "killall5", "kill-port", "fkill") and not command.has("-l -V")


def _kill(command: Invocation, boundaries: PathBoundaries, *, after_search: bool) -> str:
    words = list(command.words)
    signal = words[:2] if words[:1] in (["-s"], ["-n"]) else [word for word in words[:1] if word.startswith("-")]
    if signal[-1:] in (["-0"], ["0"], ["-l"]):
        return ""
    for target in words[len(signal) :]:
        if target == "-1":
            return "It ends all of the user's processes."
        if re.fullmatch(r"-?[1-9][0-9]{0,8}", target) and boundaries.is_foreign(abs(int(target))):
            return f"It ends the process {target}, which the agent did not start."
        if after_search and MARK in target and target.strip(MARK) not in ("$!", "$$"):
            return _BY_NAME
    return ""


def _containers(command: Invocation) -> Concern:
    program, given = command.program, split(command.words, _ENGINE_VALUED)
    if command.says(_ENGINE_ASKS):
        return Concern(f"It removes or deploys containers, images or volumes that may be the user's, with {program}.")
    elsewhere = "-H --host -c --context"
    over_ssh = command.variables.get("DOCKER_HOST", "").startswith("ssh://")
    remote = over_ssh or split(command.words, elsewhere, in_order=True).has(elsewhere)
    if remote and command.says(_ENGINE_CHANGES):
        return Concern(f"It changes something remote, with {program}.")
    if command.says("run, create, container run, container create"):
        return Concern(creates=tuple(f"container {name}" for name in command.values("--name")))
    if command.says("build, * build"):
        return Concern(creates=tuple(f"image {name.removesuffix(':latest')}" for name in command.values("-t --tag")))
    kind: str
    match given.operands:
        case ["volume" | "network" as kind, "create", *names]:
            return Concern(creates=tuple(f"{kind} {name}" for name in names[-1:]))
        case ["volume" | "network" | "image" as kind, "rm" | "remove", *names]:
            pass
        case ["rmi", *names]:
            kind = "image"
        case ["rm" | "stop" | "kill", *names] | ["container", "rm" | "remove" | "stop" | "kill", *names]:
            kind = "container"
        case _:
            return Concern()
    targets = [f"{kind} {name.removesuffix(':latest')}" for name in names if not _OWN_CONTAINER.fullmatch(name)]
    text = f"It stops or removes {kind}s that the agent did not create by name, with {program}."
    return Concern(text if targets or given.has("-a --all") else "", tuple(targets))


def _cluster(command: Invocation) -> Concern:
    operands = split(command.words, "--name -n -p --profile --config").operands
    names = command.values("--name -n -p --profile") or operands[2:3] or [""]
    clusters = tuple(f"{command.program} cluster {name}" for name in names)
    if command.says("create cluster, cluster create"):
        return Concern(creates=clusters)
    if not command.says("delete, cluster delete"):
        return Concern()
    text = f"It deletes a cluster that the agent did not create, with {command.program}."
    return Concern(text, () if command.has("--all -A -a") else clusters)
