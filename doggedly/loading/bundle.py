"""Gathers a user's Python file and what it needs into a bundle, and imports a bundle to read what it defines."""

import importlib.util
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from fnmatch import fnmatch
from pathlib import Path
from types import ModuleType

from pydantic import ValidationError

from doggedly.core.bundles.determinism import Import, read_source
from doggedly.core.bundles.error_location import blame
from doggedly.core.bundles.importer import NEVER_LOCAL, Program, enclosing_packages
from doggedly.core.bundles.step_limit import Meter
from doggedly.core.tasks.faults import listing, printable, quoted
from doggedly.loading.packages.registry import refuse_changed
from doggedly.model.errors import InputError
from doggedly.model.task.bundle import MAX_BUNDLE_BYTES, MAX_BUNDLE_FILES, Bundle

MAIN = "main.py"
_LEFT_OUT = (
    *(".*", "__pycache__", "node_modules", "venv"),
    *("*.env", "*.pem", "*.key", "*.tfvars", "id_rsa*", "id_ecdsa*", "id_ed25519*"),
    *("secret", "secrets", "secret.*", "secrets.*", "credentials", "credentials.*", "*service?account*.json"),
)
_MAX_IMPORT_STEPS, _MAX_IMPORT_SECONDS = 20_000_000, 20


def collect(entry: Path) -> Bundle:
    """A file with all that it imports and names, or a folder with a main.py.

    Raises `InputError` with a `FILE:LINE: message` for each fault. Nothing is run.
    """
    refuse_changed(entry)
    collector = _Collector(entry)
    main = collector.add_script(Path(os.path.realpath(entry)), printable(entry, 300))
    collector.read_all()
    if collector.faults:
        raise InputError(listing(collector.faults))
    root = os.path.commonpath([*collector.anchors, *(file.parent for file in collector.texts)])
    files = {file.relative_to(root).as_posix(): text for file, text in sorted(collector.texts.items())}
    try:
        return Bundle(entry=main.relative_to(root).as_posix(), files=files)
    except ValidationError:
        raise collector.too_large() from None


def inspect_bundle(bundle: Bundle, entry: str | None = None) -> ModuleType:
    """Imports the bundle in this process. Raises `InputError` with the file and line."""
    deadline = time.monotonic() + _MAX_IMPORT_SECONDS
    meter = Meter(lambda steps: steps > _MAX_IMPORT_STEPS or time.monotonic() > deadline)
    with as_input_error():
        module = Program(bundle, meter).load(entry)
        if meter.abort:
            raise meter.abort
    meter.overdue = lambda steps: False
    return module


@contextmanager
def as_input_error() -> Iterator[None]:
    """For calls into an inspected module, such as the validators of its models."""
    try:
        yield
    except (InputError, KeyboardInterrupt):
        raise
    except BaseException as error:
        raise InputError(blame(error)) from None


class _Collector:
    def __init__(self, entry: Path) -> None:
        self.entry = entry
        self.texts: dict[Path, str] = {}
        self.anchors: list[Path] = []
        """Folders that relative imports start from."""
        self.faults: list[str] = []
        self._code: dict[Path, Path] = {}
        """Each Python file that is reached, with the folder of the script that reached it."""
        self._bytes = 0

    def add_script(self, path: Path, place: str) -> Path:
        main = path / MAIN if os.path.isdir(path) else path  # noqa: PTH112 (pathlib's raises for a name that is too long)
        if main.suffix != ".py":
            self.faults.append(f"{place}: is not Python. Name a `.py` file, or a folder with a {MAIN}")
        elif self._add(main, place):
            self._code.setdefault(main, main.parent)
            for file in _listed(path) if main != path else ():
                self._add(file, None)
        return main

    def read_all(self) -> None:
        done = 0
        while done < len(self._code):
            file, home = list(self._code.items())[done]
            done += 1
            findings, shown = read_source(self.texts[file]), self._shown(file)
            self.faults += [f"{shown}:{line}: {message}" for line, message in findings.faults]
            for wanted in findings.imports:
                self._import(wanted, file, home)
            for line, name in findings.assets:
                self._add(self._named(file, name), f"{shown}:{line}")
            for line, name in findings.subruns:
                path = self._named(file, name)
                if name.endswith(".py") or os.path.isfile(path / MAIN):  # noqa: PTH113
                    self.add_script(path, f"{shown}:{line}")

    def too_large(self) -> InputError:
        largest = max(self.texts, key=lambda file: len(self.texts[file]))
        return InputError(
            f"{self.entry}: a bundle holds at most {MAX_BUNDLE_FILES} files and {MAX_BUNDLE_BYTES // 1000} kB, and its "
            f"largest file is {self._shown(largest)}. Keep data in the repository, and read it with `shell(...)`"
        )

    def _named(self, file: Path, name: str) -> Path:
        """An absolute name is taken as relative, and so is not found: a run could not look it up."""
        parts = Path(os.path.normpath(name.replace("\0", " "))).parts
        self.anchors.append(Path(os.path.normpath(file.parent.joinpath(*[part for part in parts if part == ".."]))))
        return Path(os.path.normpath(file.parent.joinpath(*[part for part in parts if part != "/"])))

    def _import(self, wanted: Import, file: Path, home: Path) -> None:
        parts, place = wanted.module.split(".") if wanted.module else [], f"{self._shown(file)}:{wanted.line}"
        if wanted.level:
            bases = list(file.parents)[wanted.level - 1 : wanted.level]
            self.anchors += bases
        else:
            inits = _packages_around(home)
            own = [init.parent.parent for init in inits[-1:] if init.parent.name == parts[0]]
            roots = [init.parent.parent for init in inits[-1:]]
            bases = [] if parts[0] in NEVER_LOCAL else [*own, file.parent, home, *roots]
        for base in bases:
            if found := _modules(base, parts, wanted.names):
                if not wanted.level and base in roots:
                    self.anchors.append(base)
                    found += inits
                self._code |= {new: home for new in found if new not in self._code and self._add(new, place)}
                return
        name = quoted("." * wanted.level + (wanted.module or ", ".join(wanted.names)))
        if wanted.level and not wanted.optional:
            self.faults.append(f"{place}: there is no file for {name}. Check the name and its letter case")
        elif not (wanted.optional or importlib.util.find_spec(parts[0])):
            advice = (
                "Install it in Doggedly's environment, put its file beside this one, or use it through `shell(...)`"
            )
            self.faults.append(f"{place}: the workers have no module {name}. {advice}")

    def _add(self, file: Path, place: str | None) -> bool:
        """Without a `place` that asks for it, a file that is not text is passed over."""
        if file in self.texts:
            return True
        try:
            text = _text(file)
        except (OSError, SyntaxError, UnicodeError) as error:
            problem = f"{error.strerror}. Check the path" if isinstance(error, OSError) else "Save it as UTF-8 text"
            self.faults += [f"{place}: cannot read {self._shown(file)}: {problem}"] if place else []
            return False
        self.texts[file] = text
        self._bytes += len(text)
        if self._bytes > MAX_BUNDLE_BYTES or len(self.texts) > MAX_BUNDLE_FILES:
            raise self.too_large()
        return True

    def _shown(self, file: Path) -> str:
        return printable(file.relative_to(Path.cwd()) if file.is_relative_to(Path.cwd()) else file, 300)


def _packages_around(folder: Path) -> list[Path]:
    """A script in a Python package also imports from the folder above it, unless the workers have that folder."""
    inits = [Path(init) for init in enclosing_packages(str(folder), os.path.isfile)]
    installed = inits and str(inits[-1].parent.parent) in map(os.path.realpath, filter(None, sys.path))
    return [] if installed else inits


def _text(file: Path) -> str:
    if file.exists() and not file.is_file():
        raise OSError(0, "Not a file")
    with file.open("rb") as stream:
        data = stream.read(MAX_BUNDLE_BYTES + 1)
    if b"\0" in data:
        raise UnicodeError
    if len(data) > MAX_BUNDLE_BYTES:
        return data.decode("latin-1")
    if file.suffix == ".py":
        return importlib.util.decode_source(data)
    return re.sub(r"\r\n?", "\n", data.decode("utf-8-sig"))


def _modules(base: Path, parts: list[str], names: tuple[str, ...]) -> list[Path]:
    """The files that an import from `base` runs, or none if it does not lead there."""

    def file_of(stem: Path) -> Path | None:
        return next((file for file in (stem / "__init__.py", Path(f"{stem}.py")) if file.is_file()), None)

    stem = base.joinpath(*parts)
    inner = [file_of(stem / name) for name in names]
    own = file_of(stem) if parts else None
    if not parts and not all(inner) and (base / "__init__.py").is_file():
        own = base / "__init__.py"
    if not (own or (inner and all(inner))):
        return []
    packages = [file_of(base.joinpath(*parts[:depth])) for depth in range(1, len(parts))]
    return [file for file in (*packages, own, *inner) if file]


def _listed(folder: Path) -> list[Path]:
    """A folder's files that are not hidden, ignored, secret or links."""

    def git(*args: str) -> list[str]:
        env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
        return os.fsdecode(subprocess.run(["git", *args], cwd=folder, env=env, capture_output=True).stdout).split("\0")

    command = ("ls-files", "-z", "--cached", "--others", "--exclude-standard")
    if MAIN not in (names := git(*command)):
        # It is in no repository, or is ignored as a whole. Its own .gitignore still counts.
        with tempfile.TemporaryDirectory() as empty:
            git("init", "-q", "--bare", empty)
            names = git("--git-dir", empty, "--work-tree", ".", *command)
    wanted = [
        folder / name
        for name in names
        if not any(fnmatch(part.lower(), pattern) for part in name.split("/") for pattern in _LEFT_OUT)
    ]
    return [file for file in wanted if file.is_file() and not file.is_symlink()]
