"""The step of a machine: from a position and an event to the next position. Nothing here changes what it is given."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, TypeAdapter, ValidationError
from pydantic_core import to_jsonable_python

from doggedly.core.bundles.callbacks import call_with
from doggedly.core.machines.definition import Embed, Final, Machine, Node, Refuse, Submit, Text, Timed, exits_of
from doggedly.core.text import clip, headline
from doggedly.model.errors import RunFailed
from doggedly.model.payloads.machines import Frame, Position

MAX_DATA_BYTES = 400_000


@dataclass(frozen=True)
class Taken:
    """An exit whose check has passed, with what `read` made of its payload and what its effect returned."""

    exit: str
    submitted: Any = None
    result: Any = None


@dataclass(frozen=True)
class CheckFailed:
    exit: str


@dataclass(frozen=True)
class TimedOut:
    pass


Event = Taken | CheckFailed | TimedOut


def machine_at(root: Machine, position: Position) -> Machine:
    """The innermost machine that is running."""
    for frame in position.frames[:-1]:
        node = root.states.get(frame.state)
        if not isinstance(node, Embed):
            raise RunFailed(f"the run is at {position.path}, and `{frame.state}` no longer embeds a machine")
        root = node.machine
    return root


def node_at(root: Machine, position: Position) -> Node:
    if (node := machine_at(root, position).states.get(position.frames[-1].state)) is None:
        raise RunFailed(f"the run is at {position.path}, and the machine no longer has that state")
    return node


def data_at(root: Machine, position: Position) -> BaseModel:
    """A copy of the innermost machine's data, which may be changed."""
    return machine_at(root, position).data.model_validate_json(json.dumps(position.frames[-1].data), by_name=True)


def rendered(text: Text, data: BaseModel) -> str:
    value = text(data) if callable(text) else text
    if not isinstance(value, str):
        raise RunFailed(f"{_place(text)}: this function must return text, not {headline(repr(value))}")
    return value


def start(root: Machine, inputs: Any) -> Position:
    return _arrive([], root, _first_frame(root, inputs), root.initial)


def read(node: Node, exit: str, payload: Any) -> Any:
    """The payload as its exit's type. Raises `Refuse`."""
    exits = exits_of(node)
    if exit not in exits:
        raise Refuse(f"{headline(exit)!r} is no exit of this state. Its exits are: {', '.join(exits)}")
    if (kind := exits[exit].payload) is None:
        return None
    adapter: TypeAdapter[Any] = TypeAdapter(kind)
    if isinstance(payload, str):  # Models often hand in JSON as a string, and a message is always one.
        with suppress(ValidationError):
            return adapter.validate_json(payload)
    try:
        return adapter.validate_json(json.dumps(payload))
    except ValidationError as error:
        raise Refuse(f"the data of `{exit}` does not fit: {_faults(error)}") from None


def step(root: Machine, position: Position, event: Event) -> Position:
    """The position after an event. Raises `Refuse` for an event that the state does not take."""
    machine, node, frame = machine_at(root, position), node_at(root, position), position.frames[-1]
    if isinstance(event, TimedOut):
        target = node.timed_out if isinstance(node, Timed) else None
    elif (submit := exits_of(node).get(event.exit)) is None:
        target = None
    elif isinstance(event, CheckFailed):
        target = submit.otherwise
    else:
        target, data = _follow(submit, event, lambda: data_at(root, position))
        frame = frame.model_copy(update={"data": _plain(machine, data)})
    if target is None:
        raise Refuse(f"the state `{frame.state}` has no way out for this")
    return _arrive(position.frames[:-1], machine, frame, target)


def with_data(root: Machine, position: Position, data: Any) -> Position:
    frame = position.frames[-1].model_copy(update={"data": _plain(machine_at(root, position), data)})
    return Position(frames=[*position.frames[:-1], frame])


def changed(data: BaseModel, returned: Any) -> BaseModel:
    """The data after a reducer or an entry action.

    A function may change the data in place, return new data, or return a mapping of the fields to set.
    """
    if isinstance(returned, dict):
        if unknown := [key for key in returned if key not in type(data).model_fields]:
            raise RunFailed(f"a reducer or an entry action set {unknown[0]!r}, which is no field of the machine's data")
        return data.model_copy(update=returned)
    return returned if isinstance(returned, type(data)) else data


def descend(root: Machine, position: Position) -> Position:
    """The position after entering an `Embed`'s machine."""
    node = node_at(root, position)
    assert isinstance(node, Embed)
    frame = _first_frame(node.machine, node.inputs(data_at(root, position)) if node.inputs else {})
    return _arrive(position.frames, node.machine, frame, node.machine.initial)


def ascend(position: Position) -> Position:
    """The position after an embedded machine's final state: the `Embed`, whose exit of that name is taken next."""
    return Position(frames=position.frames[:-1])


def output_of(root: Machine, position: Position) -> Any:
    node = node_at(root, position)
    assert isinstance(node, Final)
    return node.output(data_at(root, position)) if node.output else None


def _follow(submit: Submit, event: Taken, fresh: Callable[[], BaseModel]) -> tuple[str | None, Any]:
    given = (event.submitted, event.result)
    route = next((route for route in submit.routes if not route.when or call_with(route.when, fresh(), *given)), None)
    data = fresh()
    for reduce in filter(None, [submit.reduce, route.reduce if route else None]):
        data = changed(data, call_with(reduce, data, *given))
    return route.to if route else submit.to, data


def _arrive(outer: list[Frame], machine: Machine, frame: Frame, target: str) -> Position:
    tried = []
    while (most := getattr(node := machine.states[target], "max_visits", None)) and frame.visits.get(target, 0) >= most:
        tried.append(target)
        if (target := getattr(node, "exhausted", None) or target) in tried:
            raise RunFailed(f"{node.where}: the state `{tried[-1]}` has had its {most} visits")
    visits = frame.visits | {target: frame.visits.get(target, 0) + 1}
    return Position(frames=[*outer, Frame(state=target, data=frame.data, visits=visits)])


def _first_frame(machine: Machine, given: Any) -> Frame:
    try:
        inputs = machine.inputs.model_validate_json(_json(given), by_name=True) if machine.inputs else None
        data = call_with(machine.start, inputs) if machine.start else dict(inputs or {})
        return Frame(state="", data=_plain(machine, data))
    except (ValidationError, Refuse) as error:
        problem = _faults(error) if isinstance(error, ValidationError) else error
        raise RunFailed(f"{machine.where}: the machine cannot start from its inputs: {problem}") from None


def _plain(machine: Machine, data: Any) -> dict[str, Any]:
    """The data as JSON. Pydantic does not check an assignment, so the data is validated whole."""
    try:
        text = _json(dict(data) if isinstance(data, BaseModel) else data)
        plain = machine.data.model_validate_json(text, by_name=True).model_dump(mode="json", round_trip=True)
    except ValidationError as error:
        raise Refuse(f"it would make the machine's data invalid: {_faults(error)}") from None
    try:
        json.dumps(plain, allow_nan=False)
    except ValueError:  # A checkpoint would hold null in its place.
        raise Refuse("it would put a number that is not finite into the machine's data") from None
    if len(text.encode()) > MAX_DATA_BYTES:
        raise Refuse(f"it would make the machine's data larger than {MAX_DATA_BYTES // 1000} kB. Put the bulk in files")
    return plain


def _json(value: Any) -> str:
    return json.dumps(to_jsonable_python(value))


def _faults(error: ValidationError) -> str:
    return clip("; ".join(f"{'.'.join(map(str, each['loc'])) or 'it'}: {each['msg']}" for each in error.errors()), 3000)


def _place(function: Any) -> str:
    code = getattr(function, "__code__", None)
    return f"{code.co_filename}:{code.co_firstlineno}" if code else repr(function)
