"""A run on a cluster: puts its start on the remote hub, and brings it to a machine that needs it."""

from pathlib import Path

from filelock import FileLock

from doggedly.model.errors import SetupError
from doggedly.model.payloads.run import Origin
from doggedly.workspace import files, lfs
from doggedly.workspace.git import Env, GitError
from doggedly.workspace.hub import Hub, create_hub, hub_lock
from doggedly.workspace.user_repo.delivery import export_tree

_PROFILE = "profile.json"
_ARTIFACTS = "artifacts"
_SHA256_LENGTH = 64


def share(origin: Origin, run: str, url: str, env: Env) -> Origin:
    """Pushes all that a run needs from the machine that pinned it."""
    origin = origin.model_copy(update={"shared": True})
    hub = Hub(origin, run, env)
    assert hub.remote
    if lfs.is_in_use(hub, hub.scan(origin.base)):
        raise SetupError("Git LFS files do not travel through a remote hub. Run this repository on one machine.")
    hub.remote.point_at(url)
    # An annotated tag is an object that no commit leads to.
    keep_tag = f"%(if)%(*objectname)%(then)update {hub.ref('tag')}-%(objectname) %(objectname)%(end)"
    tags = hub.git.text("for-each-ref", f"--format={keep_tag}", f"--merged={origin.base}", "refs/tags")
    hub.git.run("update-ref", "--stdin", stdin="".join(f"{line}\n" for line in set(tags.splitlines()) if line).encode())
    try:
        share_profile(hub)
    except GitError as error:
        fix = "Run `git fetch --unshallow` first." if "shallow" in str(error) else "Let it take refs/doggedly/."
        raise SetupError(f"{error}\n{fix}") from None
    return origin


def share_profile(hub: Hub) -> None:
    """Pushes the run's profile, along with every ref that it has so far."""
    assert hub.remote
    hub.git.run("update-ref", hub.ref("profile"), _commit_of_files(hub, hub.folder, _PROFILE, None))
    hub.remote.push(f"+{hub.refs}*:{hub.refs}*")


def mirrored(origin: Origin, run: str, hubs: Path, url: str | None, env: Env) -> Origin:
    """The origin as this machine must use it. A shared one gets a mirror here, with all that the run has pushed."""
    if not origin.shared:
        return origin
    if not url:
        raise SetupError(f"run {run} keeps its commits on a cluster's hub. Set DOGGEDLY_HUB to that git remote.")
    path = hubs / Path(origin.hub).name
    if not path.exists():
        hubs.mkdir(parents=True, exist_ok=True)
        with hub_lock(path):
            create_hub(path, "sha256" if len(origin.base) == _SHA256_LENGTH else "sha1", env)
    here = origin.model_copy(update={"hub": str(path)})
    hub = Hub(here, run, env)
    assert hub.remote
    hub.remote.point_at(url)
    hub.folder.mkdir(parents=True, exist_ok=True)
    with FileLock(hub.folder / "fetch.lock"):
        for stale in (path / hub.refs).glob("*.lock"):  # Only a fetch that was killed leaves these.
            stale.unlink()
        hub.remote.fetch(hub.refs)
    if not (hub.folder / _PROFILE).exists() and (profile := hub.git.maybe("show", f"{hub.ref('profile')}:{_PROFILE}")):
        files.write(hub.folder / _PROFILE, profile)
    return here


def send_artifacts(hub: Hub, folder: Path) -> None:
    """Adds the files of a folder to those that the run has sent from any machine."""
    if hub.remote and folder.is_dir():
        hub.store(_commit_of_files(hub, folder, ".", hub.resolve(_ARTIFACTS)), _ARTIFACTS)


def receive_artifacts(origin: Origin, run: str, folder: Path, env: Env) -> None:
    if origin.shared and (commit := Hub(origin, run, env).resolve(_ARTIFACTS)):
        export_tree(origin, commit, folder, env)


def _commit_of_files(hub: Hub, folder: Path, path: str, before: str | None) -> str:
    index = files.scratch(hub.folder)
    git = hub.git.on(folder, index)
    try:
        git.run("read-tree", before or "--empty")
        git.run("add", "--force", "--ignore-removal", "--", path)
        return hub.make_commit(git.text("write-tree"), [], f"Files of run {hub.run}")
    finally:
        index.unlink(missing_ok=True)
