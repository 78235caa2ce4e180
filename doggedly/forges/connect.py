"""Finds the token for a forge, and opens its API."""

import subprocess
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress

from doggedly.core.forges.address import Address
from doggedly.forges.api import Api, ForgeError
from doggedly.forges.gitea import Gitea
from doggedly.forges.github import GitHub
from doggedly.forges.gitlab import GitLab
from doggedly.forges.protocol import Forge
from doggedly.model.errors import SetupError

_FORGES: dict[str, Callable[[Api], Forge]] = {"github": GitHub, "gitlab": GitLab, "gitea": Gitea}
_PROGRAM_SECONDS = 20


def token_for(address: Address, env: Mapping[str, str]) -> str:
    token = next(filter(None, (env.get(name, "").strip() for name in address.token_variables)), "")
    if not token and address.type == "github":
        with suppress(OSError, subprocess.SubprocessError):
            asked = ["gh", "auth", "token", "--hostname", address.host]
            done = subprocess.run(asked, env=env, input="", capture_output=True, text=True, timeout=_PROGRAM_SECONDS)
            token = "" if done.returncode else done.stdout.strip()
    if not (token and token.isascii() and token.isprintable()):
        login = ", or run `gh auth login`" if address.type == "github" else ""
        raise SetupError(f"there is no token for {address.host}. Put one in {address.token_variables[0]}{login}.")
    return token


@contextmanager
def opened(address: Address, token: str) -> Iterator[Forge]:
    with closing(Api(address, token)) as api:
        yield _FORGES[address.type](api)


def require_access(forge: Forge) -> None:
    """Finds a wrong address or token before anything is spent."""
    try:
        forge.default_branch()
    except (KeyError, TypeError):
        raise ForgeError("the forge does not answer as one of its type does. Correct forge.type.") from None
