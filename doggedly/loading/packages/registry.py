"""The installed packages: one record for each, which names its folder and the fingerprint of the files in it."""

import hashlib
import os
import shlex
from contextlib import suppress
from pathlib import Path

from packaging.utils import canonicalize_name
from pydantic import BaseModel, ValidationError

from doggedly.host.settings import Settings
from doggedly.model.errors import InputError, SetupError

GROUP = "doggedly.commands"
"""The group of entry points in which a package declares its commands."""


class Package(BaseModel):
    name: str
    version: str
    summary: str
    source: str
    """What installs it again."""
    origin: str
    """The source without its revision. Empty for a package that was found by name."""
    folder: str
    fingerprint: str
    commands: dict[str, str]
    """Each command's path in the folder."""

    @property
    def site(self) -> Path:
        return sites() / self.folder

    def refuse_if_changed(self) -> None:
        if fingerprint(self.site) != self.fingerprint:
            raise InputError(
                f"the files of the package {self.name} have changed since it was installed. "
                f"Install it again: doggedly install {shlex.quote(self.source)}"
            )


def records() -> Path:
    return Settings().home / "packages"


def sites() -> Path:
    return records() / "files"


def record_of(name: str) -> Path | None:
    return next((file for file in records().glob("*.json") if file.stem == canonicalize_name(name.strip())), None)


def read(record: Path) -> Package:
    try:
        return Package.model_validate_json(record.read_bytes())
    except (OSError, ValidationError):
        raise SetupError(
            f"the record of the package {record.stem} cannot be read. Run `doggedly uninstall {record.stem}`, "
            "and install it again."
        ) from None


def find(name: str) -> Package | None:
    return read(record) if (record := record_of(name)) else None


def installed() -> list[Package]:
    """The installed packages. A damaged record does not keep the others from working."""
    found = []
    for record in sorted(records().glob("*.json")):
        with suppress(SetupError):
            found.append(read(record))
    return found


def refuse_changed(path: Path) -> None:
    """Raises if the path lies in a package whose files are not the ones that were verified."""
    real = Path(os.path.realpath(path))
    for package in installed():
        if real.is_relative_to(os.path.realpath(package.site)):
            package.refuse_if_changed()


def files_of(site: Path) -> list[Path]:
    """A package's files, without the `__pycache__` that Python writes when an agent or a check runs them."""
    found = (path.relative_to(site) for path in site.rglob("*") if path.is_file())
    return sorted(path for path in found if "__pycache__" not in path.parts)


def fingerprint(site: Path) -> str:
    digest = hashlib.sha256()
    try:
        for path in files_of(site):
            digest.update(os.fsencode(path) + b"\0" + hashlib.sha256((site / path).read_bytes()).digest())
    except OSError as error:
        raise SetupError(f"cannot read {error.filename}: {error.strerror}. Install its package again.") from None
    return digest.hexdigest()
