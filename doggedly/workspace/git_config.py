"""What a run takes from the user's git set-up. It is read once, at the start, and kept in the hub."""

import json
import re
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path

from doggedly.workspace import files, ignore
from doggedly.workspace.git import Env, Git


@dataclass
class GitConfig:
    name: str = "Doggedly"
    email: str = "doggedly@localhost"
    ignores: str = ""
    """The user's global ignore file."""
    excludes: dict[str, str] = field(default_factory=dict)
    """Further ignore rules by submodule path, the root being "": info/exclude, then the base's .gitignore files."""
    has_hooks_path: bool = False
    tags: str = ""
    """Lines for a lane's packed-refs, so that `git describe` works there."""
    branches: str = ""
    """The same for branches and remote-tracking refs."""
    symbolic_refs: dict[str, str] = field(default_factory=dict)
    """Such as refs/remotes/origin/HEAD, each with its target."""
    upstream: str = ""
    """The ref that the user's branch tracks."""
    modules: dict[str, str] = field(default_factory=dict)
    """The user's git folder of each submodule, by path."""
    module_commits: list[str] = field(default_factory=list)
    """The submodule commits that came from the user."""
    filters: dict[str, list[str]] = field(default_factory=dict)
    """The names of the clean filters that the user's git defines, but for LFS, by submodule path."""
    attributes: str = ""
    """The user's global attributes file."""
    info_attributes: dict[str, str] = field(default_factory=dict)
    """info/attributes, by submodule path."""

    @classmethod
    def of_user(cls, git: Git, env: Env) -> "GitConfig":
        config = dict(record.partition("\n")[::2] for record in git.records("config", "-z", "--list"))
        git_config = cls(has_hooks_path="core.hookspath" in config)
        name = env.get("GIT_AUTHOR_NAME") or config.get("author.name") or config.get("user.name")
        email = env.get("GIT_AUTHOR_EMAIL") or config.get("author.email") or config.get("user.email")
        git_config.name = name or cls.name
        git_config.email = email or env.get("EMAIL") or cls.email

        def global_file(key: str, name: str) -> str:
            if key in config:
                return files.read(git.cwd / git.text("config", "--type=path", key))
            folder = env.get("XDG_CONFIG_HOME") or (env.get("HOME") and f"{env['HOME']}/.config")
            return files.read(Path(folder, "git", name)) if folder else ""

        git_config.ignores = ignore.rooted("", global_file("core.excludesfile", "ignore"))
        git_config.attributes = global_file("core.attributesfile", "attributes")
        return git_config

    def note_filters(self, module: str, git: Git, common: Path) -> None:
        """Notes the names of the clean filters. Their commands are not copied, as one may hold a password."""
        config = dict(record.partition("\n")[::2] for record in git.records("config", "-z", "--list"))
        keys = (re.fullmatch(r"filter\.(.+)\.(?:clean|process)", key) for key, command in config.items() if command)
        self.filters[module] = sorted({key[1] for key in keys if key} - {"lfs"})
        self.info_attributes[module] = files.read(common / "info" / "attributes")

    @classmethod
    def load(cls, path: Path) -> "GitConfig":
        stored = json.loads(files.read(path) or "{}")
        return cls(**{known.name: stored[known.name] for known in fields(cls) if known.name in stored})

    def save(self, path: Path) -> None:
        files.write(path, json.dumps(asdict(self)))
