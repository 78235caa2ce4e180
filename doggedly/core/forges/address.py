"""Works out a repository's forge, its API and its token from a git remote's address."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from urllib.parse import urlsplit

from doggedly.model.errors import InputError
from doggedly.model.task.forge import ForgeSpec, ForgeType

_GITHUB = ("GH_TOKEN", "GITHUB_TOKEN")
_ENTERPRISE = ("GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN")
_TOKENS: dict[ForgeType, tuple[str, ...]] = {
    "github": _GITHUB,
    "gitlab": ("GITLAB_TOKEN", "GL_TOKEN"),
    "gitea": ("GITEA_TOKEN", "FORGEJO_TOKEN"),
}
_IN_HOST: dict[ForgeType, str] = {
    "github": r"github|\.ghe\.com$",
    "gitlab": "gitlab",
    "gitea": r"gitea|forgejo|^codeberg\.org$",
}
_API_PATHS = {"github": "/api/v3", "gitlab": "/api/v4", "gitea": "/api/v1"}
_REMOTE = re.compile(r"(?:(\w+)://(?:[^/]*@)?([^/]*)|(?:[^/@]*@)?([^/:]+):)?(.*?)(?:\.git)?/*")


@dataclass(frozen=True)
class Address:
    type: ForgeType
    url: str
    project: str
    """Such as `owner/name`."""
    token_variables: tuple[str, ...]

    @property
    def host(self) -> str:
        return urlsplit(self.url).netloc

    @property
    def api(self) -> str:
        if self.type == "github" and re.search(r"^github\.com$|\.ghe\.com$", self.host):
            return f"https://api.{self.host}"
        return self.url + _API_PATHS[self.type]


def address_of(remote: str, spec: ForgeSpec) -> Address:
    found = _REMOTE.fullmatch(remote.strip())
    scheme, authority, ssh_host, path = found.groups("") if found else ("", "", "", "")
    host = re.sub(r"^(ssh|altssh|www)\.", "", (ssh_host or authority.partition(":")[0]).lower())
    url = f"{scheme}://{authority.lower()}" if scheme in ("http", "https") else f"https://{host}"
    url = re.sub(r"(/api/v\d)?/*$", "", spec.url or url, count=1).replace("://api.github.com", "://github.com")
    host = urlsplit(url).hostname or ""
    kind = spec.type or next((kind for kind, word in _IN_HOST.items() if re.search(word, host)), None)
    names = f"/{path.strip('/')}".removeprefix(urlsplit(url).path).strip("/").split("/")
    if not (host and kind and len(names) > 1):
        raise InputError(
            f"the git remote {spec.remote} does not show which forge it is on. Say so in the task or in "
            "~/.config/doggedly/config.yaml: forge: {type: github, url: https://git.example.com}"
        )
    variables = _TOKENS[kind]
    if kind == "github" and host != "github.com":
        # The token for github.com goes to another host only if the user has named that host's forge.
        variables = _ENTERPRISE + (_GITHUB if spec.type or host.endswith(".ghe.com") else ())
    nested = kind == "gitlab" and (authority or ssh_host)
    return Address(kind, url, "/".join(names if nested else names[-2:]), variables)


def without_tokens(env: Mapping[str, str]) -> dict[str, str]:
    """The variables for the agents and checks of a run that has a pull request."""
    names = {*_ENTERPRISE, *(name for each in _TOKENS.values() for name in each)}
    return {name: value for name, value in env.items() if name not in names}


def issue_tag(number: int) -> str:
    return f"issue#{number}"


def issue_of(tags: Iterable[str]) -> int | None:
    """The issue that a run was started for."""
    return next((int(found[1]) for tag in tags if (found := re.fullmatch(r"issue#(\d{1,9})", tag))), None)


def issue_number(given: str, address: Address) -> int:
    """From `12`, `#12` or the address of an issue of this repository."""
    text, own = given.strip(), re.escape(f"{address.url}/{address.project}")
    if found := re.fullmatch(rf"#?(\d{{1,9}})|{own}(?:/-)?/(?:issues|work_items)/(\d{{1,9}})([/?#].*)?", text, re.I):
        return int(found[1] or found[2])
    raise InputError(f"--issue takes the number or the address of an issue of {address.url}/{address.project}.")
