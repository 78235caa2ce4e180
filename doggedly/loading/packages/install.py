"""Installs and removes packages. Each install has a new folder, and counts once its record is written."""

import filecmp
import shlex
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib.metadata import Distribution, PackageNotFoundError, version
from pathlib import Path

from filelock import FileLock
from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from doggedly.core.tasks.faults import listing, printable, quoted
from doggedly.host.files import write_private
from doggedly.host.settings import Settings
from doggedly.loading.packages import registry
from doggedly.loading.packages.distributions import commands_in, fetch, provenance, requirement_of
from doggedly.loading.packages.registry import Package
from doggedly.model.errors import InputError, SetupError
from doggedly.workspace import files

Verify = Callable[[Package], object]
"""Raises if a command of the package cannot be run."""


def install(source: str, verify: Verify, *, force: bool = False) -> tuple[Package, Package | None]:
    """Returns the package, and the one that it has replaced."""
    with staged(source) as new:
        old = next((each for each in registry.installed() if each.name == new.name), None)
        if old and old.origin != new.origin and not force:
            raise InputError(
                f"{old.name} is installed from another source, {shlex.quote(old.source)}. To replace it, add --force."
            )
        verify(new)
        write_private(registry.records() / f"{new.name}.json", new.model_dump_json(indent=2).encode())
    return new, old


def uninstall(name: str) -> str:
    """Returns the name as it was recorded."""
    with _locked():
        if not (record := registry.record_of(name)):
            raise InputError(f"no package called {quoted(name)} is installed. `doggedly packages` lists them.")
        record.unlink()
    return record.stem


@contextmanager
def staged(source: str) -> Iterator[Package]:
    """The package in its folder, which is removed at the end unless it has got a record."""
    requirement = requirement_of(source)
    with _locked():
        site = Path(tempfile.mkdtemp(dir=registry.sites()))
        distribution = fetch(requirement, site)
        commands = commands_in(distribution, site)
        recorded_source, origin = provenance(distribution)
        _meet_requirements(distribution, site)
        yield Package(
            name=canonicalize_name(distribution.name),
            version=distribution.version,
            summary=distribution.metadata.json.get("summary", ""),
            source=recorded_source,
            origin=origin,
            folder=site.name,
            fingerprint=registry.fingerprint(site),
            commands=commands,
        )


@contextmanager
def _locked() -> Iterator[None]:
    """Holds the packages' lock, and then removes each folder with no record, also those of a killed install."""
    Settings().make_home()
    try:
        registry.sites().mkdir(parents=True, exist_ok=True)
        with FileLock(registry.records() / ".lock"):
            try:
                yield
            finally:
                for site in {*registry.sites().iterdir()} - {each.site for each in registry.installed()}:
                    files.remove(site)
    except OSError as error:
        raise SetupError(f"cannot change {error.filename or registry.records()}: {error.strerror}.") from None


def _meet_requirements(distribution: Distribution, site: Path) -> None:
    faults = []
    for line in distribution.requires or ():
        try:
            wanted = Requirement(line)
        except InvalidRequirement:
            faults.append(f"its dependency {quoted(line)} cannot be read. Correct it in pyproject.toml")
            continue
        if wanted.marker and not wanted.marker.evaluate({"extra": ""}):
            continue
        other = registry.find(wanted.name)
        present = other.version if other else None
        with suppress(PackageNotFoundError):
            present = present or version(wanted.name)
        if present is None or not wanted.specifier.contains(present, prereleases=True):
            faults.append(_unmet(distribution.name, wanted, present))
        elif other:
            _copy(other, site)
    if faults:
        raise InputError(listing(faults))


def _unmet(name: str, wanted: Requirement, present: str | None) -> str:
    problem = f"{name} needs {wanted.name}{wanted.specifier}, and {present or 'none'} is installed"
    if canonicalize_name(wanted.name) == "doggedly":
        return f"{problem}. Use versions of the two that fit"
    return f"{problem}. Install that first: a package with `doggedly install`, a library in Doggedly's environment"


def _copy(other: Package, site: Path) -> None:
    """Copies a dependency's files into `site`.

    With a copy of its own, a package stays as it was verified when the other is upgraded or removed.
    """
    other.refuse_if_changed()
    for path in registry.files_of(other.site):
        theirs, ours = other.site / path, site / path
        if path.parts[0].endswith(".dist-info"):
            continue
        if ours.exists() and not filecmp.cmp(theirs, ours, shallow=False):
            raise InputError(
                f"its dependency {other.name} brings a second {printable(path, 300)}. "
                "Rename one, or install the dependencies again so that they hold the same version of it."
            )
        ours.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(theirs, ours)
