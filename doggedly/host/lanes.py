"""Where a run's lanes are. `lanes` in the run's folder is the place itself, or a link to it."""

import hashlib
import os
import re
from contextlib import suppress
from pathlib import Path

from doggedly.model.errors import SetupError

_PLAIN_PATH = re.compile(r"[\w./@+,-]+")


def make_lanes_folder(home: Path, run_dir: Path) -> Path:
    """The real path of the lanes, made if need be. Makefiles and scripts break on a space in it, as in macOS's home."""
    link = run_dir / "lanes"
    run_dir.mkdir(parents=True, exist_ok=True)
    if not (_PLAIN_PATH.fullmatch(str(home)) or os.path.lexists(link)):
        name = hashlib.sha256(os.fsencode(home)).hexdigest()[:8]
        with suppress(FileExistsError):
            link.symlink_to(_other_root() / name / link.relative_to(home))
    if link.is_symlink() and not link.is_dir():
        _other_root()
    link.resolve().mkdir(parents=True, exist_ok=True)
    return link.resolve()


def lanes_folders(home: Path) -> list[Path]:
    """Those of all runs, and of the work beside them."""
    return [
        folder for pattern in ("runs/*/lanes", "runs/*/*/lanes") for folder in home.glob(pattern) if folder.is_dir()
    ]


def _other_root() -> Path:
    for root in (Path.home().resolve() / ".doggedly-lanes", Path("/var/tmp").resolve() / f"doggedly-{os.getuid()}"):
        with suppress(OSError):
            if _PLAIN_PATH.fullmatch(str(root)):
                root.mkdir(mode=0o700, exist_ok=True)
                if not root.is_symlink() and root.stat().st_uid == os.getuid():
                    return root
    raise SetupError("There is no folder for lanes with a plain path. Set DOGGEDLY_HOME to one without a space.")
