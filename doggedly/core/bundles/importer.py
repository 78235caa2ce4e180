"""A bundle's files as modules. They get an `__import__` of their own, so nothing is installed in the process."""

import builtins
import inspect
import posixpath
import sys
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from itertools import dropwhile, takewhile
from pathlib import PurePosixPath
from types import ModuleType
from typing import Any

from doggedly.core.bundles.step_limit import Meter, metered
from doggedly.model.task.bundle import Bundle

NEVER_LOCAL = sys.stdlib_module_names | {"doggedly", "pydantic"}
"""A file of such a name, lying beside a script, does not hide the real module."""


def enclosing_packages(folder: str, exists: Callable[[str], bool]) -> list[str]:
    """The `__init__.py` of the nearest Python package around a folder, and of each package around that one."""
    inits = (str(each / "__init__.py") for each in (PurePosixPath(folder), *PurePosixPath(folder).parents))
    return list(takewhile(exists, dropwhile(lambda init: not exists(init), inits)))


class Program:
    def __init__(
        self, bundle: Bundle, meter: Meter, outside: Callable[[], AbstractContextManager[Any]] = nullcontext
    ) -> None:
        """`outside` is entered for each import of an installed module."""
        self.bundle, self._outside = bundle, outside
        self._name = f"_bundle_{bundle.digest[:16]}"
        self._builtins = vars(builtins) | meter.names | {"__import__": self._import}
        self._modules: dict[str, ModuleType] = {}
        self._entries = [posixpath.dirname(bundle.entry)]

    def load(self, entry: str | None = None) -> ModuleType:
        entry = entry or self.bundle.entry
        if entry not in self.bundle.files:
            raise ModuleNotFoundError(f"{entry} is not in the bundle. Name it with a literal path")
        if (folder := posixpath.dirname(entry)) not in self._entries:
            self._entries.append(folder)
        if posixpath.basename(entry) == "__init__.py":
            return self._module(folder)
        return self._module(entry.removesuffix(".py"))

    def _has(self, stem: str) -> bool:
        files = self.bundle.files
        return f"{stem}.py" in files or any(name.startswith(f"{stem}/") and name.endswith(".py") for name in files)

    def _module(self, stem: str) -> ModuleType:
        """`stem` is a file's path without `.py`, or a folder's."""
        if stem in self._modules:
            return self._modules[stem]
        if stem and not self._has(stem):
            raise ModuleNotFoundError(f"there is no {stem}.py")
        folder, name = posixpath.split(stem)
        parent = self._module(folder) if stem else None
        if stem in self._modules:
            return self._modules[stem]
        file = posixpath.join(stem, "__init__.py")
        if file not in self.bundle.files and f"{stem}.py" in self.bundle.files:
            file = f"{stem}.py"
        module = ModuleType(f"{parent.__name__}.{name}" if parent else self._name)
        vars(module).update(__file__=file, __builtins__=self._builtins, __program__=self)
        # pydantic and dataclasses look a class's module up by name.
        self._modules[stem] = sys.modules[module.__name__] = module
        try:
            exec(metered(self.bundle.files.get(file, ""), file), vars(module))
        except BaseException:
            del self._modules[stem]
            raise
        if parent:
            setattr(parent, name, module)
        return module

    def _import(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Sequence[str] | None = (), level: int = 0
    ) -> ModuleType:
        base = self._base(name.partition(".")[0], posixpath.dirname((globals or {}).get("__file__", "")), level)
        if base is None:
            with self._outside():
                return builtins.__import__(name, None, None, fromlist or (), 0)
        stem = posixpath.join(base, *name.split(".")).rstrip("/")
        module = self._module(stem)
        for item in fromlist or ():
            if not hasattr(module, item) and self._has(inner := posixpath.join(stem, item)):
                self._module(inner)
        return module if fromlist else self._module(posixpath.join(base, name.partition(".")[0]))

    def _base(self, top: str, folder: str, level: int) -> str | None:
        """The folder that an import starts from, or None for an installed module."""
        if level:
            parts = folder.split("/") if folder else []
            if level - 1 > len(parts):
                raise ImportError("this relative import leads out of the bundle")
            return "/".join(parts[: len(parts) - level + 1])
        inits = [init for at in self._entries for init in enclosing_packages(at, self.bundle.files.__contains__)[-1:]]
        roots = [posixpath.dirname(posixpath.dirname(init)) for init in inits if "/" in init]
        # In `flows/flows.py`, `flows` is the package, as it is for Python.
        own = [root for root in roots if posixpath.join(root, top, "__init__.py") in inits]
        bases = () if top in NEVER_LOCAL else (*own, folder, *self._entries, *roots)
        return next((base for base in bases if self._has(posixpath.join(base, top))), None)


def locate(path: str) -> tuple[Bundle, str]:
    """The bundle of the user's code that is calling, and the name in it of a path from the calling file."""
    frame = inspect.currentframe()
    while frame and "__program__" not in frame.f_globals:
        frame = frame.f_back
    if frame is None:
        raise LookupError(f"{path} can be named only by a script, a machine or a strategy that Doggedly has loaded")
    folder = posixpath.dirname(frame.f_globals["__file__"])
    return frame.f_globals["__program__"].bundle, posixpath.normpath(posixpath.join(folder, path))


def asset(path: str) -> str:
    """The text of a file, by its path from the calling file, as it was when the run started."""
    bundle, name = locate(path)
    if name not in bundle.files:
        raise FileNotFoundError(
            f"{path} is not in the bundle. Give `asset` a literal path, or run a folder with a main.py"
        )
    return bundle.files[name]
