"""Pins the source of each `python` validator and own strategy in its task, so that no later edit reaches the run."""

import importlib.util
import os
import symtable
from collections.abc import Callable
from pathlib import Path

from doggedly.core.bundles.custom_strategy import own_strategy
from doggedly.core.tasks.faults import Fault, InvalidInput, KeyPath, printable, quoted
from doggedly.core.tasks.validate import size_faults
from doggedly.core.tasks.walk import parts
from doggedly.loading.bundle import as_input_error, collect, inspect_bundle
from doggedly.model.errors import InputError
from doggedly.model.task.scripts import ScriptConfig
from doggedly.model.task.spec import Task
from doggedly.model.task.strategies import CustomConfig
from doggedly.model.task.validators import PythonConfig

MAX_SOURCE_BYTES = 200_000


def pin_functions(task: Task, folder: Path | Callable[[KeyPath], Path], *, scripts_pinned: bool = False) -> None:
    """Changes the task in place. No function is called, but the file of a strategy is imported.

    `folder` is where paths start, or gives that for each key. The path of `hidden_files` is made absolute.
    """
    faults = []
    folder_of = folder if callable(folder) else lambda _: folder
    for index, validator in enumerate(task.milestone_validators):
        if validator.user_function:
            try:
                _pin_function(validator.user_function, folder_of(("milestone_validators", index)))
            except InputError as error:
                faults.append(Fault(("milestone_validators", index, "config", "function"), str(error)))
        if validator.hidden_files:
            at = ("milestone_validators", index)
            found = os.path.realpath(folder_of(at) / os.path.expanduser(validator.hidden_files.strip()))  # noqa: PTH111
            validator.move_hidden_files(found)
            if not os.path.isdir(found):  # noqa: PTH112 (pathlib's raises for a long name)
                message = f"there is no folder {printable(found, 300)}. The path starts at the task's file"
                faults.append(Fault((*at, "config", "hidden_files"), message))
    for path, config in parts(task, CustomConfig):
        try:
            _pin_strategy(config, folder_of((*path, "function")))
        except InvalidInput as error:
            faults += [fault.under(*path) for fault in error.faults]
        except InputError as error:
            faults.append(Fault((*path, "function"), f"{quoted(config.function)} cannot be used:\n{error}"))
    for path, script in parts(task, ScriptConfig) if scripts_pinned else ():
        if script.bundle is None:
            faults.append(Fault(path, "has no source. Make the task with `doggedly.load(FILE, args)`"))
    if faults := faults or size_faults(task):
        raise InvalidInput(faults)


def _pin_strategy(config: CustomConfig, folder: Path) -> None:
    config.bundle = config.bundle or collect(_find(config.function.rpartition(":")[0], folder))
    module = inspect_bundle(config.bundle)
    with as_input_error():
        own_strategy(module, config)


def _pin_function(config: PythonConfig, folder: Path) -> None:
    place, _, name = config.function.rpartition(":")
    try:
        source = _read(_find(place, folder)) if config.source is None else config.source
        symbols = symtable.symtable(source, place, "exec").get_symbols()
    except OSError as error:
        raise InputError(f"cannot read {printable(error.filename, 300)}: {error.strerror}. Check the path") from None
    except SyntaxError as error:
        raise InputError(f"{quoted(place)} is not valid Python: {error.msg} (line {error.lineno or 1})") from None
    except (ValueError, RecursionError, MemoryError):
        raise InputError(f"{quoted(place)} cannot be read as Python. It has a NUL or is nested too deeply") from None
    if not any(symbol.get_name() == name and (symbol.is_assigned() or symbol.is_imported()) for symbol in symbols):
        raise InputError(f"{quoted(place)} defines no {quoted(name)}. Name a function at its top level")
    config.source = source


def _find(place: str, folder: Path) -> Path:
    if place.endswith(".py"):
        return folder / os.path.expanduser(place)  # noqa: PTH111 (pathlib's raises for an unknown `~user`)
    module = folder.joinpath(*place.split("."))
    for file in (module / "__init__.py", module.with_suffix(".py")):
        if file.is_file():
            return file
    try:
        spec = importlib.util.find_spec(place)
    except Exception as error:  # Finding `a.b` imports `a`, which may raise anything.
        raise InputError(f"cannot find the module {quoted(place)}: {printable(error)}") from None
    if spec is None or not (spec.origin or "").endswith(".py"):
        raise InputError(f"there is no module {quoted(place)}. Put it beside the task, or install it with Doggedly")
    return Path(spec.origin or "")


def _read(file: Path) -> str:
    with file.open("rb") as stream:
        data = stream.read(MAX_SOURCE_BYTES + 1)
    if len(data) > MAX_SOURCE_BYTES:
        raise InputError(f"{quoted(file.name)} is larger than 200 kB. Give the function a file of its own")
    try:
        return importlib.util.decode_source(data)
    except (SyntaxError, UnicodeError):
        raise InputError(f"{quoted(file.name)} is not UTF-8. Save it as UTF-8") from None
