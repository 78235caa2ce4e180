"""The user's clean filters other than LFS. Git does not run them in a hub."""

import os
import shlex
import subprocess
from collections.abc import Collection, Iterable
from pathlib import Path

from doggedly.core.checks.screening import only_strips
from doggedly.model.errors import DoggedlyError
from doggedly.model.payloads.run import Origin
from doggedly.workspace import files
from doggedly.workspace.git import Env, Git, nul_joined
from doggedly.workspace.hub import Hub

_FILTER_SECONDS = 120


class NotFiltered(DoggedlyError):
    """The message, if there is one, ends the sentence "the filter, which"."""


def filters_of(hub: Hub, module: str, paths: Collection[str], commits: Iterable[str]) -> dict[str, str]:
    """The name of the filter that the user's git would apply to a path, by the attributes of any of `commits`."""
    git_config = hub.git_config
    if not (paths and (defined := git_config.filters.get(module))):
        return {}
    # info/attributes outranks all other files, and the hub has no place for it.
    first = _attribute(hub, paths, "--empty", git_config.info_attributes.get(module, ""))
    found: dict[str, str] = {}
    for commit in dict.fromkeys(commits):
        named = _attribute(hub, paths, commit, git_config.attributes) | first
        found = {path: name for path, name in named.items() if name in defined} | found
    return found


def _attribute(hub: Hub, paths: Collection[str], tree: str, outer: str) -> dict[str, str]:
    """`outer` is the text of an attributes file that ranks below those of `tree`."""
    index, file = files.scratch(hub.folder), files.scratch(hub.folder)
    git = hub.git.using(GIT_INDEX_FILE=index).setting(f"core.attributesFile={file}")
    try:
        files.write(file, outer)
        git.run("read-tree", tree)
        found = git.text("check-attr", "--cached", "-z", "--stdin", "filter", stdin=nul_joined(paths)).split("\0")
    finally:
        index.unlink(missing_ok=True)
        file.unlink(missing_ok=True)
    return {path: value for path, value in zip(found[::3], found[2::3], strict=False) if value != "unspecified"}


def cleaned(hub: Hub, origin: Origin, module: str, name: str, path: str, oid: str, env: Env) -> str:
    """The blob that the user's git would store. As with git, the filter starts at the top of their checkout."""
    folder = Path(origin.repo, module)
    if origin.shared or not folder.is_dir():
        raise NotFiltered
    user = Git.of_user(folder, env)
    settings = {key: user.maybe("config", f"filter.{name}.{key}") or "" for key in ("clean", "smudge", "process")}
    if not (settings["clean"] and only_strips(settings)):
        raise NotFiltered
    command = "%".join(part.replace("%f", shlex.quote(path)) for part in settings["clean"].split("%%"))
    content = hub.git.run("cat-file", "blob", oid).stdout
    own = {**user.env, "LC_ALL": env.get("LC_ALL", "")}
    try:
        done = subprocess.run(
            command, shell=True, cwd=folder, env=own, input=content, capture_output=True, timeout=_FILTER_SECONDS
        )
    except subprocess.TimeoutExpired:
        raise NotFiltered(f"took over {_FILTER_SECONDS} s") from None
    if done.returncode:
        said = os.fsdecode(done.stderr).strip().rpartition("\n")[2]
        raise NotFiltered(f"failed on it with exit {done.returncode}" + (f" ({said})" if said else ""))
    return hub.git.text("hash-object", "-w", "--no-filters", "--stdin", stdin=done.stdout)
