"""The normalizer: expands the short forms that people write, and finds unknown keys and values."""

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from doggedly.core.tasks.faults import MAX_FAULTS, Fault, InvalidInput, KeyPath, nearest, quoted
from doggedly.core.tasks.json_schema import BARE_NAMES, Schema, SchemaReader, variants, within
from doggedly.model.task.validators import with_default_type

MAX_NESTING = 64
TOO_DEEP = f"nested more than {MAX_NESTING} levels deep. Flatten it"

# `check: true` reads as a switch, and would pass whatever the agent did.
COMMAND_KEYS = {"check", "command", "measurement", "setup_commands"}


@dataclass(frozen=True)
class Unquoted:
    """A number or boolean with its spelling, so that `3.10` is still "3.10" where text is wanted."""

    text: str
    value: bool | int | float


class Normalizer:
    """One pass over the data, beside its schema. What it cannot judge it leaves for the model to refuse."""

    def __init__(self, reader: SchemaReader) -> None:
        self.reader = reader
        self.faults: list[Fault] = []
        self.explained: set[KeyPath] = set()
        """Where the model's own complaint would only repeat a fault."""

    def normalize(self, value: Any, schema: Schema, path: KeyPath = (), place: str = "") -> Any:
        if len(path) > MAX_NESTING:
            raise InvalidInput([Fault(path[:3], TOO_DEEP)])
        options = self.reader.options(schema)
        by_type = {option.get("type"): option for option in options}
        if isinstance(value, str) and "object" in by_type and (tag := BARE_NAMES.get(place.rpartition(".")[2])):
            value = {tag: value}
        if isinstance(value, dict):
            mappings = [option for option in options if option.get("type") == "object"] or [{}]
            return self._mapping(value, mappings, path, place)
        if isinstance(value, list | tuple):
            items = by_type.get("array", {}).get("items", {})
            return [self.normalize(item, items, (*path, index), place) for index, item in enumerate(value)]
        if value is None:
            return None
        if by_type.keys() == {"array"} and by_type["array"].get("items", {}).get("type") == "string":
            return self._list_of_one(value, by_type["array"]["items"], path, place)
        if by_type.keys() == {"string"}:
            return self._text(value, by_type["string"], path, place)
        return self._plain(value, set(by_type), path, place)

    def _refuse(self, path: KeyPath, message: str) -> None:
        self.faults.append(Fault(path, message))
        self.explained.add(path)
        if len(self.faults) > MAX_FAULTS:
            raise InvalidInput(self.faults)

    def _list_of_one(self, value: Any, items: Schema, path: KeyPath, place: str) -> list[Any]:
        text = self.normalize(value, items, path, place)
        words = [word.strip() for word in str(text).split(",")]
        if len(words) > 1 and all(len(word.split()) == 1 for word in words):
            self._refuse(path, f"a list needs brackets. Write {quoted('[' + ', '.join(words) + ']')}")
        return [text]

    def _text(self, value: Any, schema: Schema, path: KeyPath, place: str) -> Any:
        if isinstance(value, bool | int | float):
            value = Unquoted(json.dumps(value), value)
        if isinstance(value, Unquoted):
            if isinstance(value.value, bool) and place.rpartition(".")[2] in COMMAND_KEYS:
                fix = f'Write the command to run, or "{value.text.lower()}" in quotes if you mean that program'
                self._refuse(path, f"takes a shell command, and is not a switch. {fix}")
            value = value.text
        if isinstance(value, str) and "enum" in schema:
            self._choice(value, schema["enum"], path, place)
        return value

    def _plain(self, value: Any, types: set[str | None], path: KeyPath, place: str) -> Any:
        value = value.value if isinstance(value, Unquoted) else value
        if not isinstance(value, str | int | float):
            self._refuse(path, f"a {type(value).__name__} is not JSON. Write it as text")
        elif isinstance(value, float) and not math.isfinite(value):
            self._refuse(path, "must be a finite number")
        elif isinstance(value, bool) and types & {"integer", "number"} and "boolean" not in types:
            self._refuse(path, "must be a number, not true or false")
        return value

    def _choice(self, value: str, choices: list[str], path: KeyPath, place: str) -> None:
        fix = f"Use one of {quoted(*choices)}"
        if value not in choices:
            guess = nearest(value, choices)
            self._refuse(path, f"unknown value {quoted(value)}. {f'Did you mean `{guess}`?' if guess else fix}")

    def _mapping(self, value: dict[Any, Any], mappings: list[Schema], path: KeyPath, place: str) -> dict[str, Any]:
        if not (union := variants(mappings)):
            return self._fields(value, mappings[0], path, place)
        tag, members = union
        if place == "milestone_validators":
            value = with_default_type(value)
        if tag == "kind" and ":" in str(value.get(tag)) and isinstance(config := value.get("config") or {}, dict):
            if "function" in config:
                self._refuse((*path, "config", "function"), "`kind` already names the function. Remove one of them")
            value = value | {tag: "custom", "config": config | {"function": value[tag]}}
        default = next(iter(members))
        name = default if value.get(tag) is None else self.normalize(value[tag], {"type": "string"}, (*path, tag))
        rest = {key: item for key, item in value.items() if key != tag}
        if not isinstance(name, str):
            self._refuse((*path, tag), f"must be one of {quoted(*members)}")
        elif name in members:
            return {tag: name, **self._fields(rest, members[name], path, place)}
        else:
            self._choice(name, list(members), (*path, tag), within(place, tag))
        self.explained.add(path)
        return {tag: name}

    def _fields(self, value: dict[Any, Any], schema: Schema, path: KeyPath, place: str) -> dict[str, Any]:
        if "properties" not in schema:
            inner = schema.get("additionalProperties")
            inner = inner if isinstance(inner, dict) else {}
            return {
                str(key): self.normalize(item, inner, (*path, str(key)), f"{place}.*") for key, item in value.items()
            }
        known, fields = schema["properties"], {}
        for key, item in value.items():
            if key not in known and schema.get("additionalProperties") is True:
                fields[str(key)] = self.normalize(item, {}, (*path, str(key)), f"{place}.*")
            elif key not in known:
                self._unknown(str(key), list(known), path, place)
            elif item is not None:
                fields[key] = self.normalize(item, known[key], (*path, key), within(place, key))
        return fields

    def _unknown(self, key: str, known: list[str], path: KeyPath, place: str) -> None:
        homes = self.reader.homes.get(key, [])
        if guess := nearest(key, known, cutoff=0.85 if homes else 0.6):
            self.explained.add((*path, guess))
            fix = f"Did you mean `{guess}`?"
        elif place in homes:
            fix = f"It does not apply to this kind, which takes {quoted(*known)}"
        elif homes:
            fix = f"It belongs {' or '.join(_nearest_homes(homes, place))}"
            self.explained.update((*path, inner) for inner in known if within(place, inner) in homes)
        else:
            fix = f"The keys here are {quoted(*known)}"
        self._refuse((*path, key), f"unknown key {quoted(key)}. {fix}")


def _nearest_homes(homes: list[str], place: str) -> Iterator[str]:
    same_section = [home for home in homes if home.partition(".")[0] == place.partition(".")[0]]
    return (f"under `{home}`" if home else "at the top level" for home in same_section or homes)
