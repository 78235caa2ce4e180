"""The set-up of a Python project: uv, Poetry, PDM, Pipenv or pip."""

import posixpath
import re
import shlex
from collections.abc import Collection, Iterable
from typing import Any

from doggedly.core.setup.project import Project, Step, strings, upwards

VIRTUALENVS = (".venv", "venv", "env", ".env")
"""The usual names of a virtual environment in a project."""
MANIFEST = re.compile(r"pyproject\.toml|setup\.py|Pipfile|[\w.-]*requirements[\w.-]*\.txt")

_FOR_TESTS, _FOR_DEVELOPMENT = ("test", "tests", "testing"), ("dev", "develop", "development", "ci")
_REQUIREMENTS = ("requirements-{}.txt", "requirements_{}.txt", "{}-requirements.txt", "{}_requirements.txt")
_IN_FOLDERS = ("requirements/{}.txt", "{}/requirements.txt")


def python_steps(project: Project, folder: str) -> list[Step]:
    manager = manager_of(project, folder)
    extras = _wanted(_extras(project, folder))
    groups = _table(project.data(folder, "pyproject.toml", "dependency-groups"))
    if manager == "uv":
        # `--inexact` keeps what the user added to their own environment, of which the lane's is a copy.
        sync = "uv sync --inexact" + (" --frozen" if project.has(_uv_root(project, folder), "uv.lock") else "")
        options = [f" --extra {name}" for name in extras] + [
            f" --group {name}" for name in _FOR_TESTS if name in groups
        ]
        return [Step("uv", folder, list(dict.fromkeys([sync + "".join(options), sync])))]
    if manager == "poetry":
        known = _table(project.data(folder, "pyproject.toml", "tool", "poetry", "group"))
        options = [f" --extras {name}" for name in extras]
        options += [f" --with {name}" for name in _FOR_TESTS if _table(known.get(name)).get("optional")]
        install = "poetry install --no-interaction"
        return [Step("poetry", folder, [install + "".join(options), f"{install} --no-root"])]
    if manager == "pdm":
        return [Step("pdm", folder, ["pdm sync"])]
    if manager == "pipenv":
        return [Step("pipenv", folder, ["pipenv sync --dev", "pipenv install --dev"])]
    return _pip_steps(project, folder, extras, groups)


def manager_of(project: Project, folder: str) -> str:
    """The package manager that the check names, or else the lock file's, unless the user works with pip."""
    root = _uv_root(project, folder)
    if project.has(folder, "pyproject.toml", "Pipfile"):
        for name in ("uv", "poetry", "pdm", "pipenv"):
            if project.checks_name(name):
                return name
    settings = [project.installed(posixpath.join(root, name, "pyvenv.cfg")) for name in VIRTUALENVS]
    by_uv = any(re.search(r"(?m)^uv *=", text or "") for text in settings)
    locked = {
        "uv": project.has(root, "uv.lock") and (by_uv or not (any(settings) or project.active_virtualenv)),
        "poetry": project.has(folder, "poetry.lock"),
        "pdm": project.has(folder, "pdm.lock"),
        "pipenv": project.has(folder, "Pipfile.lock"),
    }
    return next((name for name, found in locked.items() if found and project.has_program(name)), "pip")


def _uv_root(project: Project, folder: str) -> str:
    for above in upwards(folder):
        is_workspace = project.data(above, "pyproject.toml", "tool", "uv", "workspace") is not None
        if is_workspace or (above == folder and project.has(folder, "uv.lock")):
            return above
    return folder


def _pip_steps(project: Project, folder: str, extras: list[str], groups: dict[str, Any]) -> list[Step]:
    own = [name for name in VIRTUALENVS if project.user_has(folder, f"{name}/pyvenv.cfg")]
    named = [
        name for name in VIRTUALENVS if any(re.search(rf"(?<![\w.]){re.escape(name)}/bin/", c) for c in project.checks)
    ]
    creates = not project.has_virtualenv or (bool(named) and not project.user_has(folder, f"{named[0]}/pyvenv.cfg"))
    creates = creates and not (
        project.has_virtualenv and any(project.user_has(above, f"{named[0]}/pyvenv.cfg") for above in upwards(folder))
    )
    # An environment in the working folder or above it is on a lane's PATH. One below it is not.
    below = own if folder not in upwards(project.folder) else []
    place = (named or [".venv"])[0] if creates else next(iter(below), None)
    install = f"{place}/bin/pip install" if place else "pip install"

    def installing(requirements: Iterable[str]) -> list[str]:
        return [f"{install} {words}"] if (words := shlex.join(dict.fromkeys(requirements))) else []

    steps = [Step(name, folder, [f"{install} -r {name}"]) for name in _requirements_files(project, folder)]
    steps += [Step(f"group {name}", folder, installing(_group(groups, name))) for name in _wanted(groups)]
    declared = project.data(folder, "pyproject.toml", "project")
    if declared or project.has(folder, "setup.py") or project.data(folder, "pyproject.toml", "build-system"):
        editable = [*(installing(["-e", f".[{','.join(extras)}]"]) if extras else []), f"{install} -e ."]
        # An application may declare its dependencies and be no package that can be built.
        optional = _table(_table(declared).get("optional-dependencies"))
        needs = strings([_table(declared).get("dependencies"), *map(optional.get, extras)])
        steps.append(Step("project", folder, [*editable, *installing(filter(_is_requirement, needs))]))
    if steps and creates:
        shared = "" if project.has_virtualenv else " --system-site-packages"
        steps.insert(0, Step("virtualenv", folder, [f"python3 -m venv{shared} {place}"]))
    return [step for step in steps if step.commands]


def _requirements_files(project: Project, folder: str) -> list[str]:
    def found(purposes: Iterable[str]) -> list[str]:
        names = (form.format(purpose) for purpose in purposes for form in (*_REQUIREMENTS, *_IN_FOLDERS))
        return [name for name in names if project.has(folder, name)]

    main = [name for name in ("requirements.txt", "requirements/base.txt") if project.has(folder, name)]
    return main + (found(_FOR_TESTS) or found(_FOR_DEVELOPMENT)[:1])


def _extras(project: Project, folder: str) -> Collection[str]:
    tables = [("project", "optional-dependencies"), ("tool", "poetry", "extras")]
    names = [name for keys in tables for name in _table(project.data(folder, "pyproject.toml", *keys))]
    # setup.py is a program, so its extras can only be guessed at. pip warns of one that does not exist, and goes on.
    names += re.findall(r"""["'](\w+)["']\s*:""", project.text(folder, "setup.py").partition("extras_require")[2])
    section = project.text(folder, "setup.cfg").partition("[options.extras_require]")[2].partition("\n[")[0]
    return names + re.findall(r"(?m)^(\w+)\s*=", section)


def _wanted(names: Collection[str]) -> list[str]:
    """The extras or groups for tests, or else the one for development, which tends to be far larger."""
    return [name for name in _FOR_TESTS if name in names] or [name for name in _FOR_DEVELOPMENT if name in names][:1]


def _group(groups: dict[str, Any], name: str) -> list[str]:
    """The requirements of a dependency group, spelt out because pip has had `--group` only since 25.1."""
    found, included = [], [name]
    for group in included:
        entries = groups.get(group)
        for entry in entries if isinstance(entries, list) else ():
            if isinstance(entry, str):
                found.append(entry)
            else:
                included += [other for other in strings(entry) if other not in included]
    return list(filter(_is_requirement, found))


def _is_requirement(text: str) -> bool:
    return text[:1].isalnum() and text.isprintable()


def _table(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}
