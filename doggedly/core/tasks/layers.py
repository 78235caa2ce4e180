"""Merges the layers of a task: the user's defaults, the repository's, the task itself and the flags."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from doggedly.core.tasks.faults import Fault, KeyPath, listing
from doggedly.core.tasks.json_schema import BARE_NAMES, schema_reader, variants
from doggedly.model.agents import ALIASES, AgentSpec
from doggedly.model.task.spec import Task
from doggedly.model.task.strategies import DEFAULT_KIND

Data = dict[str, Any]

CONTAINER_KEYS = ("image", "mounts", "pass_env", "network", "limits")
_EFFORTS = (("reasoning_effort",), ("thinking_budget",), ("extra", "effort"))
"""Three ways to say one thing, which an agent refuses if they disagree."""


@dataclass(frozen=True, eq=False)
class Layer:
    """Some keys of a task, from one source."""

    data: Data
    source: str
    """A file's path, or a few words for what has no file."""
    folder: Path
    """Where its relative paths start."""
    line: Callable[[KeyPath], int] | None = None
    keeps: Callable[[KeyPath, Any], bool] | None = None
    """Whether an entry of a lower layer's list stays, where this layer would replace the list."""

    def where(self, path: KeyPath) -> str:
        return f"{self.source}:{self.line(path)}" if self.line else self.source


@dataclass
class Merged:
    """The layers as one mapping, and where each part of it came from."""

    layers: Sequence[Layer]
    """Lowest first, without the keys that a higher layer makes meaningless."""
    data: Data = field(default_factory=dict)
    _origins: dict[KeyPath, tuple[Layer, KeyPath]] = field(default_factory=dict)

    def origin(self, path: KeyPath) -> tuple[Layer, KeyPath]:
        """The highest layer that has a part in the value at `path`, and the path in that layer."""
        if inside := [layer for at, (layer, _) in self._origins.items() if at[: len(path)] == path and at != path]:
            return max(inside, key=self.layers.index), path
        for length in range(len(path), 0, -1):
            if found := self._origins.get(path[:length]):
                return found[0], (*found[1], *path[length:])
        return self.layers[-1], path

    def folder(self, path: KeyPath) -> Path:
        return self.origin(path)[0].folder

    def explain(self, faults: Sequence[Fault]) -> str:
        """A `FILE:LINE: message` for each fault, in the order of the layers and their lines."""
        lines = []
        for fault in faults:
            layer, path = self.origin(fault.path)
            order = self.layers.index(layer), layer.line(path) if layer.line else 0
            lines.append((order, f"{layer.where(path)}: {Fault(path, fault.message)}"))
        return listing([text for _, text in sorted(lines, key=lambda pair: pair[0])])

    def sources(self, value: Any, path: KeyPath = ()) -> dict[str, str]:
        """For each value of the whole task, by its dotted key: `FILE:LINE`, another source, or `default`."""
        written = value_at(self.data, *path)
        if isinstance(value, dict) and value and path[-1:] != ("bundle",):
            return {key: text for name in value for key, text in self.sources(value[name], (*path, name)).items()}
        entries = [at for at in self._origins if at[:-1] == path and isinstance(at[-1], int)]
        places = dict.fromkeys(self.origin(at)[0].where(path) for at in entries or [path])
        return {".".join(map(str, path)): "default" if written in (None, {}) else ", ".join(places)}

    def add(self, layer: Layer) -> None:
        self.data = self._mapping(self.data, layer.data, (), layer)

    def _mapping(self, lower: Data, upper: Data, path: KeyPath, layer: Layer) -> Data:
        merged = dict(lower)
        for key, value in upper.items():
            at, old = (*path, key), lower.get(key)
            if value is None and old is not None:
                continue
            # An agent or a strategy inside a strategy is one value, as its type may differ.
            if (
                isinstance(value, dict)
                and isinstance(old, dict)
                and not (path[:1] == ("strategy",) and key in BARE_NAMES)
            ):
                merged[key] = self._mapping(old, value, at, layer)
                continue
            self._origins = {place: found for place, found in self._origins.items() if place[: len(at)] != at}
            merged[key] = self._list(old, value, at, layer) if isinstance(old, list) and layer.keeps else value
            self._origins[at] = layer, at
        return merged

    def _list(self, lower: list[Any], upper: list[Any], path: KeyPath, layer: Layer) -> list[Any]:
        below = next(each for each in self.layers if value_at(each.data, *path) is lower)
        kept = [(below, index, entry) for index, entry in enumerate(lower) if layer.keeps and layer.keeps(path, entry)]
        known = [entry for _, _, entry in kept]
        entries = kept + [(layer, index, entry) for index, entry in enumerate(upper) if entry not in known]
        for place, (owner, index, _) in enumerate(entries if kept else ()):
            self._origins[*path, place] = owner, (*path, index)
        return [entry for _, _, entry in entries]


def merge(layers: Sequence[Layer]) -> Merged:
    """A later layer beats an earlier one. Mappings are merged, and all else is replaced. No layer is changed."""
    layers = [replace(layer, data=_spelled_out(layer.data)) for layer in layers]
    for key in ("agent", "judge", "strategy"):
        names = list(_names(layers, key))
        layers = [each if name == names[-1] else _without(each, key) for each, name in zip(layers, names, strict=True)]
    for index, upper in enumerate(layers):
        for path in _outdated(upper.data, layers[:index]):
            layers[:index] = [_without(lower, *path) for lower in layers[:index]]
    merged = Merged(layers)
    for layer in layers:
        merged.add(layer)
    return merged


def value_at(data: Any, *path: str | int) -> Any:
    """The value at a key path. None where there is none, whatever shape the data has."""
    for key in path:
        data = data.get(key) if isinstance(data, dict) else None
    return data


def without(data: Data, *path: str) -> Data:
    if len(path) > 1 and isinstance(inner := data.get(path[0]), dict):
        return data | {path[0]: without(inner, *path[1:])}
    return {key: value for key, value in data.items() if (key,) != path}


def agent_type(spec: Any, inherited: str = AgentSpec.model_fields["type"].default) -> str:
    name = str((spec if isinstance(spec, str) else value_at(spec, "type")) or inherited).strip()
    return ALIASES.get(name, name)


def _without(layer: Layer, *path: str) -> Layer:
    return replace(layer, data=without(layer.data, *path))


def _spelled_out(data: Data) -> Data:
    bare = (key for key in ("agent", "judge", "strategy") if isinstance(data.get(key), str))
    return data | {key: {BARE_NAMES[key]: data[key]} for key in bare}


def _names(layers: Sequence[Layer], key: str) -> Iterator[str]:
    """The type of agent, or kind of strategy, that each layer's settings are for."""
    name = DEFAULT_KIND if key == "strategy" else agent_type(None)
    for layer in layers:
        name = _kind(layer.data, name) if key == "strategy" else agent_type(layer.data.get(key), name)
        yield name


def _kind(data: Data, inherited: str) -> str:
    """A task that names no kind takes the default's, unless its goals or its settings are for `sequential`."""
    if kind := value_at(data, "strategy", "kind"):
        return str(kind)
    config = value_at(data, "strategy", "config")
    if data.get("goals") or (isinstance(config, dict) and not _takes(inherited, config)):
        return DEFAULT_KIND
    return inherited


def _takes(kind: str, config: Data) -> bool:
    reader = schema_reader(Task)
    union = variants(reader.options(reader.root["properties"]["strategy"]))
    if union is None or kind not in union[1]:
        return True
    (schema,) = reader.options(union[1][kind]["properties"]["config"])
    return schema.get("additionalProperties") is True or config.keys() <= schema["properties"].keys()


def _outdated(upper: Data, lower: Sequence[Layer]) -> Iterator[tuple[str, ...]]:
    """The keys of lower layers that would contradict this one, or work against it."""
    if upper.get("agent"):
        yield "strategy", "agent"
    if value_at(upper, "environment", "type") == "local":
        yield from (("environment", key) for key in CONTAINER_KEYS)
    channel = value_at(upper, "hitl", "notification_type")
    if channel and any(value_at(each.data, "hitl", "notification_type") not in (None, channel) for each in lower):
        yield "hitl", "notification_target"
    for key in ("agent", "judge"):
        if any(value_at(upper, key, *path) is not None for path in _EFFORTS):
            yield from ((key, *path) for path in _EFFORTS)
