"""Gives a lane a Python environment of its own, which has all that the user's has.

A virtual environment of the user's is copied. Any other Python on PATH gets an empty one on top of its packages.
Either way, an install in the lane changes nothing of the user's, and no other lane sees it.
"""

import csv
import errno
import io
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from urllib.parse import unquote, urlsplit

from doggedly.activities.lanes.empty_virtualenv import make_empty
from doggedly.core.setup import python
from doggedly.core.setup.project import Project, upwards
from doggedly.core.setup.relocation import Relocation, words_of
from doggedly.model.errors import SetupError
from doggedly.workspace import files
from doggedly.workspace.git import DiskFull, Env

_MAKES_ONE = re.compile(r"-m\s*venv|\b(virtualenv|uv(?!\s+(pip|tool)\s)|poetry|pipenv|pdm)\s")
_SHEBANG = re.compile(rb"#! ?(/[^\n]*?)/(python[\d.]*|pypy[\d.]*)( -\w+)?\r?\n")
_POINTERS = ("*.pth", "*.egg-link", "*editable*.py", "*.dist-info/direct_url.json")
"""The files by which an editable install finds its source."""
_MAX_SCRIPT_BYTES = 200_000
_MAX_SHEBANG = 120
_COMMAND_SECONDS = 60


@dataclass(frozen=True)
class Virtualenvs:
    checkout: Path
    lane: Path
    beside: Path
    """The folder for an environment that has no place inside the lane."""
    env: Env
    """The variables of the user's shell."""
    relocation: Relocation
    commands: Sequence[str] = ()
    """The user's commands, which may name an environment by its path."""
    listed: Sequence[str] = ()
    """The environments under `workspace.copy`. The programs of a plain copy would still change the original."""

    def outside(self) -> Relocation:
        """Leads from the environment in use to the lane's copy, if it lies outside the checkout."""
        active = self._active()
        sources = [str(active), str(active.resolve())] if active and not self._place_in_lane(active) else []
        return Relocation(sources, str(self.beside), home=self.env.get("HOME", ""))

    def make(self, project: Project, setup_commands: Sequence[str]) -> list[Path]:
        """Returns the lane's environments that go on its PATH, in order. Those that it has already are kept."""
        places = self._places(project, own_set_up=any(map(_MAKES_ONE.search, setup_commands)))
        places |= {self.checkout / entry: self.lane / entry for entry in self.listed}
        for source, target in places.items():
            if target.is_symlink() and (name := os.path.relpath(target, self.lane)) in project.files:
                raise SetupError(
                    f"{name} is a link to your Python environment, and it is in the commit, so an install would change "
                    f"yours. Put `{name}`, with no slash, in .gitignore. If git has it, run `git rm --cached {name}`."
                )
            if not (target / "pyvenv.cfg").exists():
                self._copy(source, target)
        on_path = [self.lane / folder for folder in upwards(project.folder)]
        active = self._active()
        found = [target for source, target in places.items() if source == active or target.parent in on_path]
        if active is None and not (self.beside / "pyvenv.cfg").exists():
            self._overlay(self.checkout / project.folder)
        return list(dict.fromkeys([*found, *([self.beside] if self.beside.exists() else [])]))

    def _active(self) -> Path | None:
        on_path = (Path(entry).parent for entry in self.env.get("PATH", "").split(os.pathsep) if entry.startswith("/"))
        candidates = [Path(self.env.get("VIRTUAL_ENV") or "/"), *filter(self._place_in_lane, on_path)]
        entered = [Path(folder) for folder, program in self._named() if re.fullmatch(r"activate|pip[\d.]*", program)]
        candidates += [path for path in entered if path.is_absolute() and not self._place_in_lane(path)]
        return next((path for path in candidates if os.path.isfile(path / "pyvenv.cfg")), None)  # noqa: PTH113

    def _named(self) -> list[tuple[str, str]]:
        """The folder and the program of each FOLDER/bin/PROGRAM in the commands."""
        parts = (word.rpartition("/bin/") for word in words_of(self.commands, self.env.get("HOME", "")))
        return [(folder, program) for folder, _, program in parts if folder]

    def _place_in_lane(self, path: Path) -> Path | None:
        moved = Path(self.relocation.text(str(path)))
        return moved if moved not in (path, Path(self.relocation.target)) else None

    def _places(self, project: Project, *, own_set_up: bool) -> dict[Path, Path]:
        """Where each environment is copied to. A set-up that makes its own finds the lane without one."""
        active = self._active()
        places = {active: (None if own_set_up else self._place_in_lane(active)) or self.beside} if active else {}
        if own_set_up:
            return places
        manifests = {path.rpartition("/")[0] for path in project.files if python.MANIFEST.fullmatch(Path(path).name)}
        near = list(upwards(project.folder))
        paths = (Path(self.relocation.text(folder)) for folder, _ in self._named())
        named = [os.path.relpath(path, self.lane) if path.is_absolute() else str(path) for path in paths]
        # A command may spell the way there with a variable, and a Makefile may name it for the check.
        texts = [*self.commands, project.text(project.folder, "Makefile") if project.checks_name("make") else ""]
        named += [name for name in python.VIRTUALENVS if any(f"{name}/bin" in text for text in texts)]
        for folder in [*near, *sorted(folder for folder in manifests - {*near} if project.folder in upwards(folder))]:
            usual = python.VIRTUALENVS if active is None or folder not in near else ()
            for path in (Path(os.path.normpath(Path(folder, name))) for name in (*usual, *named)):
                if (
                    path.parts[:1] not in ((), ("..",))
                    and os.path.isfile(self.checkout / path / "pyvenv.cfg")  # noqa: PTH113
                    and self.lane / path not in places.values()
                ):
                    places[self.checkout / path] = self.lane / path
        own = next((folder for folder in near if folder in manifests), None)
        if not places and own is not None and python.manager_of(project, own) == "poetry":
            found = Path(self._output_of(["poetry", "env", "info", "--path"], self.checkout / own).strip() or "/")
            places = {found: self.lane / own / ".venv"} if (found / "pyvenv.cfg").is_file() else {}
        return places

    def _copy(self, source: Path, target: Path) -> None:
        draft = self.beside.with_suffix(".venv-draft")
        files.remove(draft)
        try:
            shutil.copytree(source, draft, symlinks=True)
        except shutil.Error as error:
            _, _, why = error.args[0][0]  # `copytree` keeps only the text of each failure.
            kind = DiskFull if f"[Errno {errno.ENOSPC}]" in why else SetupError
            raise kind(f"cannot copy the environment {source}: {why}") from None
        moves = [Relocation([str(source), str(source.resolve())], str(target)), self.relocation]
        for script in (draft / "bin").iterdir():
            _relocate_script(script, moves, source, target)
        for site in draft.glob("lib/*/site-packages"):
            sources = list(self._sources([site], editable=False))
            for pointer in (path for pattern in _POINTERS for path in site.glob(pattern)):
                _rewrite(pointer, moves[1].text(moves[0].text(files.read(pointer))))
            for link in filter(Path.is_symlink, site.iterdir()):  # As `flit install --symlink` makes.
                place = os.path.realpath(source / link.relative_to(draft))
                if (moved := moves[1].text(moves[0].text(place))) != place:
                    _relink(link, Path(moved))
            for record in site.glob("*.dist-info/RECORD"):
                _relocate_record(record, source, target)
            _add_paths(site, sources, [])
        _finish(draft, target)
        if target.is_relative_to(self.lane):
            files.make_folder(self.lane, target.parent.relative_to(self.lane))
        files.remove(target)
        draft.rename(target)

    def _overlay(self, cwd: Path) -> None:
        """Makes an empty environment on top of the Python on PATH. `cwd` is the user's, as pyenv chooses by folder."""
        path = self.env.get("PATH", os.defpath)
        programs = {name: Path(found) for name in ("python", "python3") if (found := shutil.which(name, path=path))}
        entries = [Path(entry) for entry in path.split(os.pathsep)]
        program = min(programs.values(), key=lambda found: entries.index(found.parent), default=None)
        files.remove(self.beside)
        output_of = partial(self._output_of, cwd=cwd)
        if not (program and (facts := make_empty(program, self.beside, self.env, output_of))):
            files.remove(self.beside)
            return
        scripts = self.beside / "bin"
        folders = [Path(folder) for folder in facts["scripts"]]

        def is_chosen(name: str) -> bool:
            """Whether the user's PATH leads to this interpreter's program of that name."""
            return Path(shutil.which(name, path=path) or "/").parent in (program.parent, *folders)

        for link in scripts.glob("python*"):
            _relink(link, Path(facts["base"]))
        for name in (link.name for link in scripts.glob("python*")):
            if shutil.which(name, path=path) and not is_chosen(name):
                (scripts / name).unlink()
        interpreter = scripts / program.name
        for script in (
            script for folder in reversed(folders) for script in _scripts_of(folder, Path(facts["executable"]))
        ):
            if is_chosen(script.name):
                _write_program(scripts / script.name, [str(interpreter), str(script)])
        moved = [str(place) for entry in facts["path"] if (place := self._place_in_lane(Path(entry)))]
        sources = [*self._sources(map(Path, facts["sites"]), editable=True), *moved]
        for site in self.beside.glob("lib/*/site-packages"):
            _add_paths(site, [source for source in sources if Path(source).is_dir()], facts["sites"])
        _finish(self.beside, self.beside)

    def _sources(self, sites: Iterable[Path], *, editable: bool) -> Iterator[str]:
        """The lane's source of each package that was installed from the checkout, which would shadow that source."""
        for record in (record for site in sites for record in site.glob("*.dist-info/direct_url.json")):
            with suppress(ValueError, KeyError, TypeError, AttributeError):
                origin = json.loads(record.read_bytes())
                url = unquote(urlsplit(origin["url"]).path)
                folder = Path(self.relocation.text(url))
                if str(folder) != url and (editable or not origin["dir_info"].get("editable")) and folder.is_dir():
                    yield str(
                        folder / "src" if (folder / "src").is_dir() and any((folder / "src").rglob("*.py")) else folder
                    )

    def _output_of(self, command: list[str], cwd: Path) -> str:
        """What a program prints, or nothing if it fails."""
        env = {name: value for name, value in self.env.items() if name != "PYTHONPATH"}
        with suppress(OSError, subprocess.SubprocessError):
            where = cwd if cwd.is_dir() else self.lane
            done = subprocess.run(command, cwd=where, env=env, input=b"", capture_output=True, timeout=_COMMAND_SECONDS)
            return "" if done.returncode else os.fsdecode(done.stdout)
        return ""


def _relocate_script(script: Path, moves: list[Relocation], source: Path, target: Path) -> None:
    if script.is_symlink():
        _relink(script, Path(moves[0].text(str(script.readlink()))))
        return
    if not script.is_file() or script.stat().st_size > _MAX_SCRIPT_BYTES or b"\0" in (data := script.read_bytes()):
        return
    shebang = _SHEBANG.match(data)
    if shebang and Path(os.fsdecode(shebang[1])).resolve() == (source / "bin").resolve():
        program, option = str(target / "bin" / shebang[2].decode()), (shebang[3] or b"").decode()
        first = f"#!{program}{option}\n"
        if len(program) > _MAX_SHEBANG or shlex.quote(program) != program:
            # No kernel takes such a path in a shebang. These lines are a command to sh, and a string to Python.
            first = f"#!/bin/sh\n'''exec' {shlex.quote(program)}{option} \"$0\" \"$@\"\n' '''\n"
        _rewrite(script, first + os.fsdecode(data[shebang.end() :]))
    elif script.suffix != ".py":
        _rewrite(script, "".join(moves[0].shell(line) for line in os.fsdecode(data).splitlines(keepends=True)))


def _relocate_record(record: Path, source: Path, target: Path) -> None:
    """Poetry lists a package's files by absolute paths, so an uninstall in the copy would delete the user's."""
    if not re.search(r'(?m)^"?/', text := files.read(record)):
        return
    writer = csv.writer(moved := io.StringIO(), lineterminator="\n")
    for name, *rest in filter(None, csv.reader(text.splitlines())):
        path = Path(name).parent.resolve() / Path(name).name
        if not name.startswith("/"):
            writer.writerow([name, *rest])
        elif path.is_relative_to(source.resolve()):
            writer.writerow([target / path.relative_to(source.resolve()), *rest])
    _rewrite(record, moved.getvalue())


def _rewrite(path: Path, text: str) -> None:
    """Replaces the file and does not write through it, as it may be a link to the user's."""
    if text != files.read(path):
        mode = path.stat().st_mode
        files.write(path, text, durable=False)
        path.chmod(mode)


def _relink(link: Path, target: Path) -> None:
    link.unlink()
    link.symlink_to(target)


def _scripts_of(folder: Path, interpreter: Path) -> Iterator[Path]:
    """The programs in a folder that this interpreter runs."""
    for script in folder.iterdir() if folder.is_dir() else ():
        with suppress(OSError), script.open("rb") as file:
            start = os.fsdecode(file.read(500))
            named = re.match(r"""#!(?:/bin/sh\n'''exec')? ?["']?(/[^\n"']*?/python[\d.]*)\b""", start)
            if named and Path(named[1]).parent == interpreter.parent and Path(named[1]).samefile(interpreter):
                yield script


def _add_paths(site: Path, first: Sequence[str], sites: Sequence[str]) -> None:
    """Python reads .pth files in the order of their names, so what the lane installs outranks these `sites`."""
    lines = [f"import sys; sys.path.insert(0, {path!a})\n" for path in dict.fromkeys(first)]
    lines += [f"import site; site.addsitedir({path!a})\n" for path in sites]
    if lines:
        files.write(site / "zz_doggedly.pth", "".join(lines), durable=False)


def _finish(folder: Path, target: Path) -> None:
    """An environment that uv made has no pip, and the next one on PATH would install among the user's packages."""
    files.write(folder / ".gitignore", "*\n", durable=False)
    for name in ("pip", "pip3"):
        if not (folder / "bin" / name).exists():
            _write_program(folder / "bin" / name, [sys.executable, "-P", "-m", "pip", "--python", str(target)])


def _write_program(path: Path, command: list[str]) -> None:
    files.write(path, f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n', durable=False)
    path.chmod(0o755)
