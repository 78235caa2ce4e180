"""Reads a model's JSON Schema, so that normalizing and error messages follow the models by themselves."""

from collections.abc import Iterator
from functools import cache, cached_property
from typing import Any

from pydantic import BaseModel

Schema = dict[str, Any]

BARE_NAMES = dict.fromkeys(("agent", "judge", "navigator", "critic"), "type") | dict.fromkeys(
    ("strategy", "inner", "stages"), "kind"
)
"""Keys under which a bare name stands for a mapping with this one key."""


def within(place: str, key: str) -> str:
    return f"{place}.{key}" if place else key


class SchemaReader:
    def __init__(self, root: Schema) -> None:
        self.root = root

    def options(self, schema: Schema) -> list[Schema]:
        """The forms that a value may take, other than null."""
        if "$ref" in schema:
            return self.options(self.root["$defs"][schema["$ref"].rpartition("/")[2]])
        if members := schema.get("anyOf") or schema.get("oneOf"):
            return [option for member in members for option in self.options(member)]
        return [] if schema.get("type") == "null" else [schema]

    @cached_property
    def homes(self) -> dict[str, list[str]]:
        """For each key, the places where it may stand."""
        homes: dict[str, list[str]] = {}
        for place, key in self.places():
            homes[key] = list(dict.fromkeys([*homes.get(key, []), place]))
        return homes

    def places(self) -> Iterator[tuple[str, str]]:
        """Every key of the model, after its place."""
        return self._keys(self.root, "", ())

    def _keys(self, schema: Schema, place: str, outer: tuple[int, ...]) -> Iterator[tuple[str, str]]:
        # A union is entered as a whole: taking its members in every order would grow with their factorial.
        options = self.options(schema)
        for option in options:
            if id(option) in outer:
                continue
            if "items" in option:
                yield from self._keys(option["items"], place, outer)
            for key, inner in option.get("properties", {}).items():
                yield place, key
                yield from self._keys(inner, within(place, key), (*outer, *map(id, options)))


def variants(mappings: list[Schema]) -> tuple[str, dict[str, Schema]] | None:
    """The key that tells the members of a union apart, and each member by its value. The first is the default."""
    for key, inner in mappings[0].get("properties", {}).items():
        if "const" in inner:
            return key, {mapping["properties"][key]["const"]: mapping for mapping in mappings}
    return None


@cache
def schema_reader(model: type[BaseModel]) -> SchemaReader:
    return SchemaReader(model.model_json_schema())
