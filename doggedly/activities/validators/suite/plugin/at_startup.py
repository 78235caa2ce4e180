"""Copied onto PYTHONPATH as sitecustomize.py. It attaches the recorder once pytest or unittest is imported."""

import importlib.machinery
import os
import sys
from pathlib import Path

_RECORDER = os.environ.get("DOGGEDLY_RECORDER", "")


def _attach(module: object) -> None:
    sys.path.insert(0, _RECORDER)
    recorder = importlib.import_module("doggedly_recorder")
    del sys.path[0]
    names = vars(module)
    if "TextTestRunner" in names:
        recorder.watch_unittest(names["TextTestRunner"])
    elif "default_plugins" in names:
        names["default_plugins"] += ("doggedly_recorder",)


class _Finder:
    def find_spec(self, name: str, path: "list[str] | None" = None, target: object = None) -> object:
        if name not in ("unittest.runner", "_pytest.config"):
            return None
        spec = importlib.machinery.PathFinder.find_spec(name, path)
        if spec and spec.loader:
            execute = spec.loader.exec_module
            vars(spec.loader)["exec_module"] = lambda module: execute(module) or _attach(module)  # type: ignore[func-returns-value]
        return spec


if _RECORDER and "DOGGEDLY_JOURNALS" in os.environ:
    sys.meta_path.insert(0, _Finder())  # type: ignore[arg-type]

# This file hides any other of its name, so that one is loaded now.
sys.path[:] = [entry for entry in sys.path if entry != str(Path(__file__).parent)]
_self = sys.modules.pop("sitecustomize")
try:
    __import__("sitecustomize")
except ImportError:
    sys.modules["sitecustomize"] = _self
