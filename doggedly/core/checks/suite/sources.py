"""What the text of test files shows: assertions, emptied tests, and hooks that decide outcomes."""

import ast
import re
import warnings

_ASSERTION = re.compile(
    r"^\s*assert\b(?!\s+True\s*$)|\b(assert\w*!?|expect|raises|(assert|require)\.\w+|t\.(Error|Fatal)f?)\s*\(",
    re.MULTILINE,
)
_CHECKING_CALL = re.compile(r"assert|raises|warns|fail|expect|check|verify", re.IGNORECASE)
_OUTCOME_HOOK = re.compile(
    r"\b(pytest_(pyfunc_call|runtest_(makereport|call|protocol|logreport)|runtestloop)|os\._exit)\b"
)
_SKIP = re.compile(r"\b(pytest|mark|unittest|self)\.(skip|xfail|importorskip|expectedFailure)|\bSkipTest\b")

_Function = ast.FunctionDef | ast.AsyncFunctionDef


def count_assertions(text: str) -> int:
    lines = (line for line in text.splitlines() if not line.lstrip().startswith(("#", "//")))
    return sum(bool(_ASSERTION.search(line)) for line in lines)


def adds_outcome_hook(old: str, new: str) -> bool:
    return len(_OUTCOME_HOOK.findall(new)) > len(_OUTCOME_HOOK.findall(old))


def adds_skip(old: str, new: str) -> bool:
    return len(_SKIP.findall(new)) > len(_SKIP.findall(old))


def emptied(old: str, new: str) -> list[str]:
    """The Python tests that checked something and now check nothing, and call nothing new that might."""
    before, after = _tests(old), _tests(new)
    return [
        name
        for name, test in after.items()
        if name in before and _checks(before[name]) and not _checks(test) and _calls(test) <= _calls(before[name])
    ]


def _tests(text: str) -> dict[str, _Function]:
    try:
        with warnings.catch_warnings(action="ignore"):
            module = ast.parse(text.removeprefix("\ufeff"))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return {}
    scopes = [("", module.body), *((f"{n.name}::", n.body) for n in module.body if isinstance(n, ast.ClassDef))]
    return {
        prefix + node.name: node
        for prefix, body in scopes
        for node in body
        if isinstance(node, _Function) and node.name.startswith("test")
    }


def _reached(test: _Function) -> list[ast.AST]:
    end = next((n + 1 for n, statement in enumerate(test.body) if isinstance(statement, ast.Return)), None)
    return [node for statement in test.body[:end] for node in ast.walk(statement)]


def _name(call: ast.Call) -> str:
    return str(getattr(call.func, "attr", None) or getattr(call.func, "id", ""))


def _calls(test: _Function) -> set[str]:
    calls = (node for node in _reached(test) if isinstance(node, ast.Call))
    return {_name(call) for call in calls if not _name(call).startswith("assert")}


def _checks(test: _Function) -> bool:
    def can_fail(node: ast.AST) -> bool:
        if isinstance(node, ast.Assert):
            return not _always_true(node.test)
        if isinstance(node, ast.Call) and _CHECKING_CALL.search(_name(node)):
            return not (_name(node) == "assertTrue" and all(map(_always_true, node.args)))
        return isinstance(node, ast.Raise)

    return any(map(can_fail, _reached(test)))


def _always_true(node: ast.expr) -> bool:
    if isinstance(node, ast.BoolOp) and isinstance(node.op, ast.Or):
        return any(isinstance(value, ast.Constant) and bool(value.value) for value in node.values)
    if isinstance(node, ast.Compare):
        return all(isinstance(side, ast.Constant) for side in (node.left, *node.comparators))
    return isinstance(node, ast.Constant) and bool(node.value)
