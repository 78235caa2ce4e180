"""Says where in the user's files an error came from."""

import traceback

from doggedly.core.bundles.step_limit import Abort
from doggedly.core.tasks.faults import printable


def blame(error: BaseException, what: str | None = None) -> str:
    """`FILE:LINE: what went wrong`, with the source line below it."""
    cause = innermost(error)
    what = what or _described(cause)
    for raised in (cause, error):
        for frame, line in reversed(list(traceback.walk_tb(raised.__traceback__))):
            if (program := frame.f_globals.get("__program__")) and frame.f_code.co_filename in program.bundle.files:
                file = frame.f_code.co_filename
                source = "".join(program.bundle.files[file].split("\n")[line - 1 : line]).strip()
                return f"{file}:{line}: {what}\n    {printable(source, 200)}"
    return what


def innermost(error: BaseException) -> BaseException:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return error.args[0] if isinstance(error, Abort) else error


def _described(error: BaseException) -> str:
    if isinstance(error, SystemExit):
        return f"sys.exit({printable(repr(error.code))}) cannot end a run. Return, or raise `RunFailed`"
    if isinstance(error, SyntaxError):
        return f"{error.filename}:{error.lineno}: SyntaxError: {error.msg}"
    text = traceback.format_exception_only(error)[0].strip()
    _, colon, message = text.partition(": ")
    text = type(error).__name__ + colon + message
    return "\n".join(printable(line, 500) for line in text.split("\n")[:12])
