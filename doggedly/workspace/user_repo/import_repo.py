"""Brings a repository of the user's into the hub: a commit, its submodules, and on request its uncommitted files."""

from dataclasses import dataclass, field
from pathlib import Path

from doggedly.core.setup.unrunnable import CHECK_OUT_SUBMODULES
from doggedly.model.errors import SetupError
from doggedly.workspace import files, ignore, lfs
from doggedly.workspace.git import GITLINK, Env, Git, GitError, readable
from doggedly.workspace.hub import Hub
from doggedly.workspace.ignore import DEPENDENCIES, Private
from doggedly.workspace.worktree.stage import set_entries, stage


@dataclass(frozen=True)
class Source:
    """A repository of the user's: the top one or a submodule."""

    folder: Path
    """Its working tree. That of a submodule may be empty."""
    git_folder: Path
    common: Path
    """What linked worktrees share."""
    module: str = ""

    @classmethod
    def at(cls, folder: Path, git: Git, module: str = "") -> "Source":
        options = ("--git-dir", "--git-common-dir")
        own, common = (Path(git.text("rev-parse", "--path-format=absolute", option)) for option in options)
        return cls(folder, own, common, module)

    def git(self, env: Env) -> Git:
        folder = self.folder if self.folder.is_dir() else self.git_folder
        return Git.of_user(folder, env).using(GIT_DIR=self.git_folder, GIT_WORK_TREE=folder)


@dataclass
class RepoImport:
    hub: Hub
    env: Env
    notices: list[str] = field(default_factory=list)

    def take(self, source: Source, commit: str) -> None:
        """Copies `commit` and all that it needs, so that the run outlives the user's `git gc`."""
        self._fetch(source, commit)
        found = self.hub.scan(commit)
        lfs.take(self.hub, source.git(self.env), commit, found)
        self.note_rules(source, found.ignores)
        for path, oid in found.modules.items():
            if module := self._module(source, commit, path, oid):
                self._take_module(module, oid)

    def note_rules(self, source: Source, ignores: str = "") -> None:
        own = ignore.rooted("", files.read(source.common / "info" / "exclude"))
        self.hub.git_config.excludes[source.module] = own + ignores
        self.hub.git_config.note_filters(source.module, source.git(self.env), source.common)

    def _take_module(self, module: Source, commit: str) -> None:
        self.hub.git_config.modules[module.module] = str(module.git_folder)
        self.hub.git_config.module_commits.append(commit)
        self.take(module, commit)

    def _fetch(self, source: Source, commit: str) -> None:
        # With the user's configuration, which says whose repositories are safe to read.
        git = Git.of_user(self.hub.path, self.env).using(GIT_DIR=self.hub.path)
        args = ["--update-shallow", f"+{commit}:{self.hub.ref(f'kept-{commit}')}"]
        if source.module:
            args.append("--no-tags")
        try:
            git.fetch(source.git_folder, *args)
        except GitError:
            if not any((source.common / "objects" / "pack").glob("*.promisor")):
                raise
            try:
                git.fetch(source.git_folder, "--depth=1", "--no-tags", *args)
            except GitError as error:
                raise SetupError(
                    f"{source.folder} is a partial clone that lacks some files of {commit[:12]}. Download them with "
                    "`git fetch --refetch --no-filter`, or check that commit out in full."
                ) from error
            self.notices.append(f"{source.folder} is a partial clone, so the agent sees no history before the start.")

    def _module(self, parent: Source, commit: str, path: str, oid: str) -> Source | None:
        """The user's copy of a submodule that has `oid`. None for one that is empty in their checkout too."""
        listing = self.hub.git.maybe("config", "-z", "--blob", f"{commit}:.gitmodules", "--list") or ""
        config = dict(record.partition("\n")[::2] for record in listing.split("\0"))
        keys = [key for key, value in config.items() if key.endswith(".path") and value.rstrip("/") == path]
        names = [key.removeprefix("submodule.").removesuffix(".path") for key in keys]
        stored = [root / "modules" / name for name in names for root in (parent.git_folder, parent.common)]
        folder = parent.folder / path
        module = f"{parent.module}/{path}".removeprefix("/")
        for candidate in (folder / ".git", *stored):
            git = Git.of_user(parent.git_folder, self.env).using(GIT_DIR=candidate, GIT_WORK_TREE=parent.git_folder)
            if candidate.exists() and git.commit_of(oid):
                return Source.at(folder, git, module)
        if names and (folder / ".git").exists() and config.get(f"submodule.{names[0]}.update") != "none":
            raise SetupError(
                f"The submodule {readable(module)} is not there at commit {oid[:12]}. {CHECK_OUT_SUBMODULES}"
            )
        self.notices.append(f"The submodule {readable(module)} is not checked out, so its folder is empty in the run.")
        return None

    def uncommitted(self, source: Source, private: Private) -> list[str]:
        options = ("--porcelain", "-z", "--untracked-files=all", "--no-renames", "--ignore-submodules=none")
        paths = set()
        for record in source.git(self.env).records("status", *options):
            path = record[3:]
            new = record.startswith("?")
            if not ((private.bars(path) or f"/{DEPENDENCIES}/" in f"/{path}") if new else private.holds(path)):
                paths.add(path)
        return sorted(paths)

    def commit_uncommitted(self, source: Source, commit: str, paths: list[str], private: Private) -> str:
        """A commit of `paths` on top of `commit`. The user's filters and line-ending settings apply."""
        found = self.hub.scan(commit)
        links = {}
        for path in found.modules.keys() & paths:
            if (source.folder / path / ".git").exists():
                links[path] = self._commit_module(source, path, private.inside(path))
        index = files.scratch(self.hub.folder)
        git = source.git(self.env).on(source.folder, index).using(GIT_OBJECT_DIRECTORY=self.hub.path / "objects")
        git = git.setting("core.splitIndex=false", "core.sparseCheckout=false", "core.safecrlf=false")
        git = git.setting(f"lfs.storage={self.hub.path / 'lfs'}")
        try:
            git.run("read-tree", commit)
            set_entries(git, [f"{GITLINK} {oid}\t{path}" for path, oid in links.items()])
            stage(git, (path for path in paths if path not in links), private, oid=commit)
            tree = git.text("write-tree")
        finally:
            index.unlink(missing_ok=True)
        if tree == found.tree:
            return commit
        commit = self.hub.make_commit(tree, [commit], "Uncommitted changes from before the run")
        self.hub.store(commit)
        self.note_rules(source, self.hub.scan(commit, tree).ignores)
        return commit

    def _commit_module(self, parent: Source, path: str, private: Private) -> str:
        folder = parent.folder / path
        git = Git.of_user(folder, self.env)
        module = Source.at(folder, git, f"{parent.module}/{path}".removeprefix("/"))
        head = git.text("rev-parse", "HEAD")
        self._take_module(module, head)
        return self.commit_uncommitted(module, head, self.uncommitted(module, private), private)
