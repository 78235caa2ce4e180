"""The step limit: rewrites a user's code so that it can always be ended, and cannot end the process."""

import ast
from collections.abc import Callable
from types import CodeType, SimpleNamespace
from typing import NoReturn, TypeVar

N = TypeVar("N", bound=ast.AST)

_MAX_GAP = 1024


class Abort(BaseException):
    """Ends the user's code. If they catch it, their next step raises it again."""


class Meter:
    """Counts steps: turns of loops and calls of functions. Now and then it asks `overdue` about the count."""

    def __init__(
        self,
        overdue: Callable[[int], bool],
        stretch: Callable[[], int] = int,
        failing: Callable[[], object] = object,
        caught: Callable[[], object] = object,
    ) -> None:
        """`stretch` changes whenever the code has waited. Questions are frequent at first, as steps may be slow.

        `failing` is called when an exception leaves an async function, and `caught` at the end of an `except`
        that catches everything.
        """
        self.overdue = overdue
        self.abort: Abort | None = None
        steps = due = since = 0
        last = None

        def step() -> bool:
            nonlocal steps, due, since, last
            steps += 1
            if steps < due:
                return True
            if self.abort:
                raise self.abort
            if self.overdue(steps):
                end(
                    TimeoutError(
                        "the code computed for too long without waiting. "
                        "End the loop, `await sleep(1)` in it, or move the work into `shell(...)`"
                    )
                )
            if (now := stretch()) != last:
                last, since = now, steps
            due = steps + min((steps - since) // 16, _MAX_GAP)
            return True

        def end(cause: BaseException) -> NoReturn:
            nonlocal due
            due = 0
            if self.abort is None:
                self.abort = Abort(cause)
            raise self.abort

        def exit(code: object = None) -> NoReturn:
            end(SystemExit(code))

        # Closures, as they cost half of what methods do.
        self.names: dict[str, object] = {"__step__": step, "__end__": end, "__failing__": failing, "__caught__": caught}
        self.names |= {"__exits__": (SystemExit, KeyboardInterrupt), "__errors__": Exception}
        self.names |= {"__sys__": SimpleNamespace(exit=exit), "exit": exit, "quit": exit}
        """The built-ins that metered code needs."""


def metered(source: str, file: str) -> CodeType:
    tree = ast.parse(source, file)
    for node in list(ast.walk(tree)):
        match node:
            case ast.For() | ast.AsyncFor() | ast.While():
                node.body.insert(0, _at(node, ast.Expr(_call("__step__"))))
            case ast.comprehension():
                node.ifs.insert(0, _at(node.iter, _call("__step__")))
            case ast.Attribute(value=ast.Name(id="sys"), attr="exit", ctx=ast.Load()):
                node.value = _at(node, ast.Name("__sys__", ast.Load()))
            case ast.ExceptHandler(type=None | ast.Name(id="BaseException"), body=body):
                block = _at(body[0], ast.Try([], [], [], [ast.Expr(_call("__caught__"))]))
                block.body, node.body = body, [block]
            case ast.Lambda():
                node.body = ast.copy_location(ast.BoolOp(ast.And(), [_at(node, _call("__step__")), node.body]), node)
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                _enclose(node)
    return compile(tree, file, "exec", dont_inherit=True)


def _enclose(function: ast.FunctionDef | ast.AsyncFunctionDef) -> None:
    """Wraps a function's body to count a step and to catch `SystemExit`.

    asyncio lets an exit leave any task or callback, and it would take the worker with it.
    """
    start = 0 if ast.get_docstring(function, clean=False) is None else 1
    ending = ast.Expr(_call("__end__", ast.Name("__exit_error__", ast.Load())))
    handlers = [ast.ExceptHandler(ast.Name("__exits__", ast.Load()), "__exit_error__", [ending])]
    if isinstance(function, ast.AsyncFunctionDef):
        noting: list[ast.stmt] = [ast.Expr(_call("__failing__")), ast.Raise()]
        handlers.append(ast.ExceptHandler(ast.Name("__errors__", ast.Load()), None, noting))
    block = _at(function, ast.Try([ast.Expr(_call("__step__"))], handlers, [], []))
    block.body += function.body[start:]
    function.body[start:] = [block]


def _call(name: str, *args: ast.expr) -> ast.Call:
    return ast.Call(ast.Name(name, ast.Load()), list(args), [])


def _at(place: ast.stmt | ast.expr, new: N) -> N:
    for node in ast.walk(new):
        vars(node).update(lineno=place.lineno, end_lineno=place.lineno, col_offset=0, end_col_offset=0)
    return new
