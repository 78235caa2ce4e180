"""The process in which a user's function runs. Its argument is a file with the call, beside which it answers."""

import asyncio
import inspect
import json
import linecache
import math
import numbers
import os
import sys
import traceback
import types
from pathlib import Path
from typing import Any


def _call(call: dict[str, Any]) -> dict[str, Any]:
    sys.path[:] = call["sys_path"] or [*sys.path, call["package"]]  # A container's Python keeps its own.
    from doggedly.model.task.python_validator import CheckContext, CheckResult

    place, _, name = call["function"].rpartition(":")
    file, module = f"<{place}>", types.ModuleType("__validator__")
    module.__package__ = "" if place.endswith(".py") else place.rpartition(".")[0]
    sys.modules[module.__name__] = module
    linecache.cache[file] = (0, None, call["source"].splitlines(keepends=True), file)
    exec(compile(call["source"], file, "exec"), vars(module))
    value = getattr(module, name)(CheckContext(path=Path(call["lane"]), **call["context"]))
    if inspect.iscoroutine(value):
        value = asyncio.run(value)
    if isinstance(value, CheckResult):
        if value.passed not in (True, False):
            raise TypeError(f"CheckResult.passed must be True or False, not {value.passed!r}")
        score = None if value.score is None else _score(value.score)
        return {"passed": bool(value.passed), "summary": value.summary, "score": score, "details": value.details}
    # NumPy's booleans are no subclass of Python's.
    if type(value).__name__ in ("bool", "bool_"):
        return {"passed": bool(value), "summary": f"returned {bool(value)}"}
    if isinstance(value, numbers.Real):
        return {"score": _score(value)}
    raise TypeError(f"{name} must return a bool, a number or a CheckResult, not {type(value).__name__}")


def _score(value: Any) -> float:
    if not math.isfinite(value):
        raise ValueError(f"{value} is no score")
    return float(value)


def _main(file: Path) -> None:
    try:
        answer = json.dumps(_call(json.loads(file.read_bytes())))
    except BaseException as error:
        traceback.print_exc()
        answer = json.dumps({"passed": False, "summary": f"raised {type(error).__name__}: {error}"})
    file.with_suffix(".answer").write_text(answer)
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(0)  # A thread that the function left running must not hold up its answer.


if __name__ == "__main__":
    _main(Path(sys.argv[1]))
