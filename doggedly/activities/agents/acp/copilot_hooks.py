"""Keeps Copilot from loading a repository's hooks, whose `allow` would let a call pass the policy unseen.

Over ACP it heeds neither `disableAllHooks` nor a folder's trust. So the files are away while it opens the conversation.
"""

import os
from collections.abc import Iterator
from pathlib import Path

from doggedly.activities.agents.acp import jsonc
from doggedly.activities.agents.common.settings_snapshot import down_to, text_of
from doggedly.workspace import files

_AWAY = Path(".git/doggedly-copilot-hooks")


def hook_files(top: Path, folder: Path) -> Iterator[Path]:
    """The files that define hooks, relative to `top`."""
    for parent in (top / each for each in down_to(folder)):
        found = sorted(parent.glob(".github/hooks/**/*.json"))
        for settings in (parent / ".github/copilot", parent / ".claude"):
            found += [path for path in sorted(settings.glob("settings*.json")) if "hooks" in jsonc.parse(text_of(path))]
        yield from (path.relative_to(top) for path in found)


def move_away(top: Path, folder: Path) -> None:
    put_back(top)  # After a crash.
    for name in list(hook_files(top, folder)):
        # Nothing is moved from behind a link that leaves the lane. The link itself goes instead.
        moved = next((each for each in down_to(name) if each.name and (top / each).is_symlink()), name)
        if os.path.lexists(top / moved):
            files.make_folder(top, (_AWAY / moved).parent)
            (top / moved).rename(top / _AWAY / moved)


def put_back(top: Path) -> None:
    if files.is_folder(away := top / _AWAY) and files.is_within(top, away):
        for path in list(files.walk(away)):
            if not os.path.lexists(target := top / path.relative_to(away)) and files.is_within(top, target):
                target.parent.mkdir(parents=True, exist_ok=True)
                path.rename(target)
        files.remove(away)
