"""The git remote through which the machines of a cluster share a hub. Each machine's own hub is a mirror of it."""

import subprocess
from collections.abc import Sequence
from pathlib import Path

from doggedly.model.errors import SetupError
from doggedly.workspace import files
from doggedly.workspace.git import Env, Git, GitError, readable

Done = subprocess.CompletedProcess[bytes]

_NAME = "doggedly-hub"
_TRANSFER_SECONDS = 900
_LISTING_SECONDS = 30
_FETCH = ("fetch", "-q", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--no-prune")
_PUSH = ("push", "--porcelain", "--no-follow-tags", "--no-signed", "--recurse-submodules=no")
_LOGIN_VARIABLES = ("GIT_SSH", "GIT_ASKPASS", "GIT_SSL_", "GIT_PROXY_")
_RACES = ("cannot lock ref", "failed to update ref", "failed to lock")


class HubUnreachable(SetupError):
    """The remote is down, or does not let this machine in."""


class Remote:
    """A cluster's git remote, reached with the user's own configuration and logins."""

    def __init__(self, mirror: Path, env: Env) -> None:
        self._git = _logged_in(mirror, env).using(GIT_DIR=mirror)
        self._url_file = mirror / "remote"  # Not the mirror's `config`, which lanes get a copy of.

    def point_at(self, url: str) -> None:
        if files.read(self._url_file) != url:
            files.write(self._url_file, url)

    def fetch(self, prefix: str) -> None:
        _require(_transfer(self._git, _FETCH, files.read(self._url_file), [f"+{prefix}*:{prefix}*"], _TRANSFER_SECONDS))

    def push(self, *refspecs: str, prune: bool = False) -> None:
        """Raises GitError if the remote turns down what is sent."""
        command = [*_PUSH, "--prune"] if prune else _PUSH
        done = _transfer(self._git, command, files.read(self._url_file), refspecs, _TRANSFER_SECONDS)
        refused = [line for line in readable(done.stdout).splitlines() if line.startswith("!")]
        if refused and not any(race in refused[0] for race in _RACES):
            why = refused[0].rpartition("\t")[2]
            raise GitError(f"the hub refused a push: {why}. {readable(done.stderr).strip()[-1000:]}".strip())
        _require(done)


def require_hub(url: str, env: Env) -> None:
    _require(_transfer(_logged_in(Path("/"), env), ["ls-remote"], url, ["refs/doggedly/-"], _LISTING_SECONDS))


def _logged_in(folder: Path, env: Env) -> Git:
    logins = {name: value for name, value in env.items() if name.startswith(_LOGIN_VARIABLES)}
    return Git.of_user(folder, env).using(**logins)


def _transfer(git: Git, command: Sequence[str], url: str, refspecs: Sequence[str], seconds: int) -> Done:
    # The URL may hold a secret, and every user of the machine can read a command line.
    count = int(git.env.get("GIT_CONFIG_COUNT") or 0)
    setting = {f"GIT_CONFIG_KEY_{count}": f"remote.{_NAME}.url", f"GIT_CONFIG_VALUE_{count}": url}
    git = git.using(GIT_CONFIG_COUNT=str(count + 1), **setting)
    try:
        return git.run(*command, "--", _NAME, *refspecs, ok=None, timeout=seconds)
    except subprocess.TimeoutExpired:
        raise HubUnreachable(f"git {command[0]} did not finish with DOGGEDLY_HUB in {seconds} s.") from None


def _require(done: Done) -> None:
    if done.returncode:
        raise HubUnreachable(
            f"git cannot use the hub: {readable(done.stderr).strip()[-1000:]}\n"
            "Check that DOGGEDLY_HUB names a git repository that this machine can push to without a prompt."
        )
