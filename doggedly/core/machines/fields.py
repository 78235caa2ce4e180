"""The type check of each field of a machine's parts. Nothing else reads a part before it has passed."""

import dataclasses
import inspect
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple, get_args

from pydantic import BaseModel

from doggedly.core.bundles.callbacks import arity
from doggedly.core.machines.definition import Embed, Hooks, Machine, Node, Part, Route, Submit
from doggedly.core.tasks.faults import printable, quoted
from doggedly.model.agents import Access, AgentSpec, Effort

MAX_STATES = 500
MAX_ITEMS = 100
"""Of a state's exits, options, routes, skills or artifacts."""
MAX_SECONDS = 10**9


class Flaw(NamedTuple):
    where: str
    message: str

    def __str__(self) -> str:
        return f"{self.where}: {self.message}"


Test = Callable[[Any], bool]


class Kind(NamedTuple):
    test: Test
    wanted: str


class Callback(NamedTuple):
    parameters: str
    waits: bool = False
    may_take_fewer: bool = False
    or_text: bool = False


def _is(kind: Any) -> Test:
    return lambda value: isinstance(value, kind)


def _list_of(test: Test, most: int = MAX_ITEMS) -> Test:
    return lambda value: isinstance(value, list | tuple) and len(value) <= most and all(map(test, value))


def _names_of(test: Test, most: int = MAX_ITEMS) -> Test:
    return lambda value: (
        isinstance(value, Mapping)
        and len(value) <= most
        and all(isinstance(k, str) and test(v) for k, v in value.items())
    )


def _one_of(*words: str) -> Kind:
    return Kind(lambda value: isinstance(value, str) and value in words, f"one of {quoted(*words)}")


def _seconds(most: int) -> Kind:
    return Kind(lambda value: type(value) in (int, float) and 0 < value <= most, f"seconds, above 0 and up to {most:,}")


_MODEL = Kind(lambda value: isinstance(value, type) and issubclass(value, BaseModel), "a pydantic model's class")
_STATES = Kind(_names_of(lambda node: True, MAX_STATES), f"a dict of up to {MAX_STATES} states, by name")
_KINDS: dict[str, Kind | Callback] = {
    **dict.fromkeys(["to", "otherwise", "exhausted", "timed_out", "initial"], Kind(_is(str), "a state's name")),
    **dict.fromkeys(["description", "tools", "model", "default", "name"], Kind(_is(str), "text")),
    **dict.fromkeys(["open", "clear", "secret"], Kind(_is(bool), "True or False")),
    **dict.fromkeys(["agent", "judge"], Kind(_is(str | Mapping | AgentSpec), "an agent's name, or its settings")),
    **dict.fromkeys(
        ["skills", "must_pass", "protected_paths", "runs_on", "tags"],
        Kind(_list_of(_is(str)), f"a list of up to {MAX_ITEMS} texts"),
    ),
    **dict.fromkeys(
        ["resources", "workspace", "environment", "permissions", "hitl", "spin_detection", "summarizer"],
        Kind(_is(Mapping), "a dict of settings, as in a task file"),
    ),
    **dict.fromkeys(["prompt", "question", "check", "folder"], Callback("data", or_text=True)),
    **dict.fromkeys(["when", "reduce"], Callback("data, submitted, result", may_take_fewer=True)),
    **dict.fromkeys(["before_tool", "after_tool", "permission"], Callback("data, call")),
    "owner_message": Callback("data, text"),
    "effect": Callback("data, submitted", waits=True, may_take_fewer=True),
    "entry": Callback("data", waits=True),
    "output": Callback("data"),
    "start": Callback("inputs", may_take_fewer=True),
    "payload": Kind(
        lambda value: not isinstance(value, str | BaseModel), "a type, such as a model's class (a target is `to=`)"
    ),
    "routes": Kind(_list_of(_is(Route)), f"a list of up to {MAX_ITEMS} `Route`s"),
    "on": Kind(_names_of(_is(Submit)), f"a dict of up to {MAX_ITEMS} exits, as in {{'done': Submit(to='next')}}"),
    "options": Kind(_names_of(_is(str)), f"a dict of up to {MAX_ITEMS} options, each with a state's name"),
    "artifacts": Kind(_names_of(callable), f"a dict of up to {MAX_ITEMS} file names, each with a function of the data"),
    "states": _STATES,
    "checks": Kind(_list_of(_is(str | Mapping)), f"a list of up to {MAX_ITEMS} commands or validators"),
    "max_visits": Kind(lambda value: type(value) is int and value > 0, "a whole number, 1 or more"),
    "timeout": _seconds(MAX_SECONDS),
    "check_timeout": _seconds(604_800),
    "access": _one_of(*get_args(Access)),
    "effort": _one_of(*get_args(Effort)),
    "outcome": _one_of("success", "failure"),
    "then": Kind(_is(Submit), "a `Submit`"),
    "hooks": Kind(_is(Hooks), "a `Hooks`"),
    "machine": Kind(_is(Machine), "a `Machine`"),
    "data": _MODEL,
    "inputs": _MODEL,
}
_EMBED_KINDS: dict[str, Kind | Callback] = _KINDS | {
    "on": Kind(_names_of(_is(Submit | str)), f"a dict of up to {MAX_ITEMS} finals, each with a target or a `Submit`"),
    "inputs": Callback("data"),
}
_HOLDING_PARTS = ("on", "then", "routes", "hooks")


def kind_flaws(part: Part) -> Iterator[Flaw]:
    """The mistyped fields of a part and the parts within it, but not of a machine's states."""
    kinds = _EMBED_KINDS if isinstance(part, Embed) else _KINDS
    for field in dataclasses.fields(part):
        value, kind = getattr(part, field.name), kinds.get(field.name)
        if kind is None or isinstance(kind, Callback) or (value is None and field.default is None):
            continue
        if not kind.test(value):
            yield Flaw(part.where, f"`{field.name}` must be {kind.wanted}, not {described(value)}")
        elif field.name in _HOLDING_PARTS:
            yield from (flaw for inner in _parts_in(value) for flaw in kind_flaws(inner))


def callback_flaws(part: Part) -> Iterator[Flaw]:
    """The callbacks with a wrong signature, in a part in which `kind_flaws` found nothing."""
    kinds = _EMBED_KINDS if isinstance(part, Embed) else _KINDS
    for field in dataclasses.fields(part):
        value, kind = getattr(part, field.name), kinds.get(field.name)
        if value is None and field.default is None:
            continue
        if isinstance(kind, Callback) and (problem := _callback_problem(value, kind)):
            yield Flaw(part.where, f"`{field.name}` {problem}")
        elif field.name == "artifacts":
            problems = {name: _callback_problem(make, Callback("data")) for name, make in value.items()}
            yield from (Flaw(part.where, f"the artifact {quoted(n)} {p}") for n, p in problems.items() if p)
        elif field.name in _HOLDING_PARTS:
            yield from (flaw for inner in _parts_in(value) for flaw in callback_flaws(inner))


def has_states(machine: Machine) -> bool:
    return _STATES.test(machine.states) and isinstance(machine.initial, str)


def node_flaws(machine: Machine, name: str) -> list[Flaw]:
    node: object = machine.states[name]
    if isinstance(node, Node):
        return list(kind_flaws(node))
    kinds = quoted(*(kind.__name__ for kind in get_args(Node)))
    return [Flaw(machine.where, f"the state {quoted(name)} must be made with one of {kinds}, not {described(node)}")]


def described(value: object) -> str:
    if isinstance(value, type):
        return f"the class {printable(value.__name__)}"
    if isinstance(value, str | float | bool | None) or (isinstance(value, int) and value.bit_length() < 64):
        return printable(repr(value), 60)
    size = f" of {len(value)}" if isinstance(value, list | tuple | dict | set) else ""
    return f"this {printable(type(value).__name__)}{size}"


def _parts_in(value: Any) -> list[Part]:
    if isinstance(value, Part):
        return [value]
    items = value.values() if isinstance(value, Mapping) else value
    return [item for item in items if isinstance(item, Part)]


def _callback_problem(function: Any, kind: Callback) -> str | None:
    if kind.or_text and isinstance(function, str):
        return None
    if not callable(function):
        return (
            f"must be {'text or ' if kind.or_text else ''}a function of ({kind.parameters}), not {described(function)}"
        )
    waits = any(map(inspect.iscoroutinefunction, (function, inspect.unwrap(function), type(function).__call__)))
    if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
        return "must return its result, and not `yield` it"
    if waits and not kind.waits:
        return "must be a plain function. Remove `async`, and do what waits in an `effect` or `entry`"
    # A lambda cannot be declared async, but can return a call that is awaited.
    if kind.waits and not waits and getattr(function, "__name__", "") != "<lambda>":
        return "is awaited. Write it with `async def`"
    offered = kind.parameters.count(",") + 1
    try:
        given = min(arity(function, offered), offered) if kind.may_take_fewer else offered
        inspect.signature(function).bind(*range(given))
    except TypeError:
        at_most = "at most " if kind.may_take_fewer else ""
        return f"must take {at_most}({kind.parameters}). Give any other parameter a default"
    except ValueError:  # Some built-ins have no signature.
        pass
    return None
