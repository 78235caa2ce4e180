"""Loaded by every Python that a check starts, of any version: notes the modules that came from the user's checkout."""

import atexit
import os
import sys
from pathlib import Path


def _note() -> None:
    checkout, lane, notes = (Path(os.environ["DOGGEDLY_PROBE_" + name]) for name in ("CHECKOUT", "LANE", "NOTES"))
    for name, module in list(sys.modules.items()):
        file = getattr(module, "__dict__", {}).get("__file__")
        if name in ("__main__", "sitecustomize") or not isinstance(file, str) or "-packages" in file:
            continue
        path = Path(os.path.realpath(file))
        # A script of the checkout that the command names may import its neighbours.
        stray = checkout in path.parents and lane not in path.parents and _SCRIPT_FOLDER not in path.parents
        if stray and (lane / path.relative_to(checkout)).exists():
            notes.write_bytes(os.fsencode(path))
            return


def _note_quietly() -> None:
    try:  # noqa: SIM105 (importing contextlib would slow every start)
        _note()
    except Exception:
        pass


_SCRIPT = getattr(sys, "argv", [""])[0]
_SCRIPT_FOLDER = Path(os.path.realpath(_SCRIPT)).parent if _SCRIPT.endswith(".py") else None
atexit.register(_note_quietly)

# This file hides any other of its name, so that one is loaded now.
sys.path[:] = [entry for entry in sys.path if entry != str(Path(__file__).parent)]
_self = sys.modules.pop("sitecustomize")
try:
    __import__("sitecustomize")
except ImportError:
    sys.modules["sitecustomize"] = _self
