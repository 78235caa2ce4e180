"""Fake data for mock runs: makes up a value that satisfies a JSON Schema."""

import math
import re
import string
from collections.abc import Iterator
from fractions import Fraction
from itertools import count, islice
from re import _parser  # type: ignore[attr-defined]  # The only reader of regular expressions that Python ships.
from typing import Any

from jsonschema import Draft202012Validator

from doggedly.model.errors import InputError

Schema = dict[str, Any]

MAX_TRIES = 40
"""Failed candidates in a row for one part of a schema."""
MAX_WORK = 100_000
"""Candidates in all."""
FORMATS = {
    "date": "2030-01-{day:02}",
    "date-time": "2030-01-{day:02}T12:00:00Z",
    "time": "12:00:{day:02}Z",
    "duration": "P{day}D",
    "email": "mock{day}@example.com",
    "hostname": "mock{day}.example.com",
    "ipv4": "192.0.2.{day}",
    "ipv6": "2001:db8::{day}",
    "uri": "https://example.com/{day}",
    "uri-reference": "https://example.com/{day}",
    "uuid": "00000000-0000-4000-8000-{day:012}",
    "uuid4": "00000000-0000-4000-8000-{day:012}",
}
TYPE_HINTS = {
    "object": ("properties", "required", "additionalProperties", "minProperties"),
    "array": ("items", "prefixItems", "minItems", "contains"),
    "number": ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
}
ALPHABET = string.ascii_letters + string.digits + string.punctuation + " "
CATEGORIES = {"DIGIT": r"\d", "WORD": r"\w", "SPACE": r"\s", "NOT_DIGIT": r"\D", "NOT_WORD": r"\W", "NOT_SPACE": r"\S"}
NOTHING = object()


def fabricate(schema: dict[str, Any]) -> Any:
    """A value that fits the schema.

    The same schema always gives the same value. Lists get an item and objects every property, where they can.
    """
    for value in _Maker(schema).values(schema, ()):
        return value
    raise InputError("Could not make up a value that fits the schema. Give it an example under `examples`.")


class _Maker:
    """Proposes candidates, and lets the validator choose, so that no keyword is silently broken."""

    def __init__(self, root: Schema) -> None:
        self._root = root
        self._validator = Draft202012Validator(root)
        self._work = 0

    def values(self, schema: Schema | bool, refs: tuple[str, ...]) -> Iterator[Any]:
        if schema is False:
            return
        schema = {} if schema is True else schema
        validator, failed = self._validator.evolve(schema=schema), 0
        for value in self._candidates(schema, refs):
            self._work += 1
            failed = 0 if validator.is_valid(value) else failed + 1
            if failed > MAX_TRIES or self._work > MAX_WORK:
                return
            if not failed:
                yield value

    def _candidates(self, schema: Schema, refs: tuple[str, ...]) -> Iterator[Any]:
        def without(key: str) -> Schema:
            return {name: value for name, value in schema.items() if name != key}

        yield from schema.get("examples", [])
        if "const" in schema or "enum" in schema:
            yield from schema.get("enum") or [schema.get("const")]
        elif ref := schema.get("$ref"):
            # Recursion ends here: a list then stays empty, a union takes its next branch, an option is left out.
            if ref not in refs:
                yield from self._candidates(_merge(without("$ref"), self._target(ref)), (*refs, ref))
        elif parts := schema.get("allOf"):
            merged = without("allOf")
            for part in parts:
                merged = _merge(merged, self._target(part["$ref"]) if part is not True and "$ref" in part else part)
            yield from self._candidates(merged, refs)
        elif union := next((key for key in ("anyOf", "oneOf") if key in schema), None):
            for branch in sorted(schema[union], key=lambda branch: branch == {"type": "null"}):
                yield from islice(self.values(_merge(without(union), branch), refs), MAX_TRIES // 2)
        else:
            hinted = next((kind for kind, keys in TYPE_HINTS.items() if schema.keys() & keys), "string")
            kinds = schema.get("type", hinted)
            for kind in sorted([kinds] if isinstance(kinds, str) else kinds, key=lambda kind: kind == "null"):
                yield from self._of_type(kind, schema, refs)

    def _target(self, ref: str) -> Any:
        target: Any = self._root
        try:
            for part in ref.removeprefix("#").split("/")[1:]:
                target = target[int(part) if isinstance(target, list) else part.replace("~1", "/").replace("~0", "~")]
        except (LookupError, ValueError):
            target = None
        if target is None or not (ref == "#" or ref.startswith("#/")):
            raise InputError(f"The schema's $ref {ref!r} must point into the schema itself, such as #/$defs/Name.")
        return target

    def _of_type(self, kind: str, schema: Schema, refs: tuple[str, ...]) -> Iterator[Any]:
        if kind == "object":
            return self._objects(schema, refs)
        if kind == "array":
            return self._arrays(schema, refs)
        if kind in ("integer", "number"):
            return _numbers(schema, whole=kind == "integer")
        return _strings(schema) if kind == "string" else iter([True, False] if kind == "boolean" else [None])

    def _objects(self, schema: Schema, refs: tuple[str, ...]) -> Iterator[Any]:
        known, required = schema.get("properties", {}), schema.get("required", [])
        pattern, other = next(iter(schema.get("patternProperties", {}).items()), ("", NOTHING))
        other = schema.get("additionalProperties", True) if other is NOTHING else other
        names = list(dict.fromkeys([*known, *required]))
        spare = self.values(_merge({"type": "string", "pattern": pattern}, schema.get("propertyNames", {})), refs)
        names += islice(spare, max(0, schema.get("minProperties", 0) - len(names)))
        sources = {name: self.values(known.get(name, other), refs) for name in names}
        value: dict[str, Any] = {}
        for turn in count():
            fresh = {name: item for name, source in sources.items() for item in islice(source, 1)}
            if turn and not fresh:
                break
            value = value | fresh
            yield value
            if not turn and len(value) > len(required):
                yield {name: item for name, item in value.items() if name in required}

    def _arrays(self, schema: Schema, refs: tuple[str, ...]) -> Iterator[Any]:
        head = [item for part in schema.get("prefixItems", []) for item in islice(self.values(part, refs), 1)]
        size = min(max(schema.get("minItems", 0), schema.get("minContains", 1), len(head)), schema.get("maxItems", 1e9))
        source = self.values(_merge(schema.get("items", True), schema.get("contains", True)), refs)
        wanted = max(0, size - len(head))
        while True:
            items: list[Any] = []
            while len(items) < wanted and (item := next(source, NOTHING)) is not NOTHING:
                if not (schema.get("uniqueItems") and item in (*head, *items)):
                    items.append(item)
            if not items:
                break
            yield (head + items + items[-1:] * wanted)[:size]
        yield head[:size]


def _merge(first: Any, second: Any) -> Any:
    if isinstance(first, bool) or isinstance(second, bool):
        if first is True:
            return second
        return first if second is True else False
    merged = first | second
    if "properties" in first and "properties" in second:
        ours, theirs = first["properties"], second["properties"]
        merged["properties"] = {name: _merge(ours.get(name, True), theirs.get(name, True)) for name in ours | theirs}
    if "required" in first and "required" in second:
        merged["required"] = [*first["required"], *second["required"]]
    return merged


def _numbers(schema: Schema, *, whole: bool) -> Iterator[int | float]:
    """Walks outward from 1, or from the bound that is nearest to it."""
    low = max(schema.get("minimum", -math.inf), schema.get("exclusiveMinimum", -math.inf))
    high = min(schema.get("maximum", math.inf), schema.get("exclusiveMaximum", math.inf))
    step = Fraction(str(schema.get("multipleOf", 1)))
    if whole:
        step = Fraction(step.numerator)
    elif "multipleOf" not in schema and high - low <= 2:
        yield from (low + (high - low) * part for part in (0.5, 0.75, 0.25))
    start = round(Fraction(min(max(1, low), high)) / step)
    for distance in count():
        for multiple in dict.fromkeys((start + distance, start - distance)):
            value = multiple * step
            yield int(value) if value.denominator == 1 else float(value)


def _strings(schema: Schema) -> Iterator[str]:
    shortest, longest = schema.get("minLength", 0), schema.get("maxLength")
    if template := FORMATS.get(schema.get("format", "")):
        yield from (template.format(day=day) for day in range(1, 29))
    if pattern := schema.get("pattern"):
        try:
            parsed = _parser.parse(pattern)
        except re.error as error:
            raise InputError(f"The schema's pattern {pattern!r} is not a Python regular expression: {error}") from None
        for variant in count():
            for repeats in dict.fromkeys((1, shortest, max(0, shortest - 1), 0, *range(2, min(shortest, 20)))):
                yield _spell(parsed, repeats, variant).ljust(shortest, "a")
    for variant in count():
        text = f"mock{variant + 1}" if variant else "mock"
        yield text.ljust(shortest, "x") if longest is None or len(text) <= longest else text[len(text) - longest :]


def _spell(parsed: Any, repeats: int, variant: int) -> str:
    """A string that a parsed regular expression is likely to match. Anchors and look-arounds add nothing."""
    text = ""
    for code, argument in parsed:
        kind = str(code)
        if kind == "LITERAL":
            text += chr(argument)
        elif kind in ("ANY", "IN", "NOT_LITERAL"):
            letters = _letters(kind, argument)
            text += letters[variant % len(letters)] if letters else ""
        elif kind.endswith("_REPEAT"):
            least, most, inner = argument
            text += _spell(inner, repeats, variant) * min(max(least, repeats), most)
        elif kind == "BRANCH":
            text += _spell(argument[1][variant % len(argument[1])], repeats, variant)
        elif kind == "SUBPATTERN":
            text += _spell(argument[3], repeats, variant)
    return text


def _letters(kind: str, argument: Any) -> str:
    if kind != "IN":
        return "".join(letter for letter in ALPHABET if ord(letter) != argument)
    named, negated = "", False
    for code, item in argument:
        if str(code) == "NEGATE":
            negated = True
        elif str(code) == "CATEGORY":
            named += "".join(re.findall(CATEGORIES[str(item).removeprefix("CATEGORY_")], ALPHABET))
        else:
            first, last = item if str(code) == "RANGE" else (item, item)
            named += "".join(map(chr, range(first, min(last, first + 200) + 1)))
    return "".join(letter for letter in ALPHABET if letter not in named) if negated else named
