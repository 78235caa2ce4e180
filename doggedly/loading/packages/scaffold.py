"""Writes a first package."""

import keyword
import re
import sys
from pathlib import Path

from doggedly.core.tasks.faults import quoted
from doggedly.loading.packages.registry import GROUP
from doggedly.loading.scaffold import MACHINE, NO_CHECKS, SCRIPT
from doggedly.model.errors import InputError

_PYPROJECT = """\
[build-system]
requires = ["flit_core>=3.9"]
build-backend = "flit_core.buildapi"

[project]
name = "{name}"
version = "0.1.0"
description = "Commands for Doggedly."
dependencies = ["doggedly"]

# Each names a .py file, a .yaml file, or a folder with a main.py or a task.yaml.
[project.entry-points."{group}"]
approved-change = "{module}.approved_change"
change = "{module}.change"
"""


def write_package(folder: Path) -> str:
    """Overwrites nothing. Returns the package's name, which is made from the folder's."""
    typed = folder.resolve().name
    name = re.sub(r"[-_. ]+", "-", typed.lower())
    module = name.replace("-", "_")
    taken = keyword.iskeyword(module) or module in {*sys.stdlib_module_names, "doggedly", "pydantic"}
    if taken or not re.fullmatch(r"[a-z]([a-z0-9-]{0,78}[a-z0-9])?", name):
        raise InputError(
            f"{quoted(typed)} cannot name a package. Give a folder like `team-flows`: ASCII letters, digits and `-`, "
            "with a letter first, and no name that Python uses"
        )
    texts = {
        folder / module / "__init__.py": "",
        folder / module / "approved_change.py": MACHINE.format(checks=NO_CHECKS),
        folder / module / "change.py": SCRIPT.format(checks=NO_CHECKS),
        folder / "pyproject.toml": _PYPROJECT.format(name=name, module=module, group=GROUP),
    }
    try:
        if there := next((file for file in texts if file.exists()), None):
            raise InputError(f"{there} exists already. Give a new folder")
        (folder / module).mkdir(parents=True, exist_ok=True)
        for file, text in texts.items():
            file.write_text(text, encoding="utf-8")
    except OSError as error:
        raise InputError(f"{error.filename or folder}: {error.strerror}. Choose another place") from None
    return name
