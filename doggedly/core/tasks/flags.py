"""The input model of a script as command-line flags, and the values that those flags give."""

import json
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic.json_schema import GenerateJsonSchema

from doggedly.core.tasks.faults import listing, nearest, printable, quoted
from doggedly.model.errors import InputError
from doggedly.model.task.scripts import MAX_VALUE_BYTES

Schema = Mapping[str, Any]
_TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_METAVARS = {"string": "TEXT", "integer": "N", "number": "NUMBER", "boolean": "BOOL"}


@dataclass(frozen=True)
class Flag:
    field: str
    name: str
    """`--kebab-case`, or `--arg-kebab-case` where the command has a flag of that name."""
    kinds: frozenset[str]
    """The JSON types of one value. Empty for any."""
    choices: tuple[Any, ...]
    many: bool
    required: bool
    description: str
    default: Any

    @property
    def is_switch(self) -> bool:
        return self.kinds == {"boolean"} and not self.many

    @property
    def negation(self) -> str:
        return f"--no-{self.name[2:]}"

    @property
    def usage(self) -> str:
        if self.is_switch:
            return f"{self.name}, {self.negation}"
        kind = "string" if "string" in self.kinds else min(self.kinds, default="")
        value = "|".join(map(str, self.choices)) or _METAVARS.get(kind, "JSON")
        return f"{self.name} {value}..." if self.many else f"{self.name} {value}"


class _Lenient(GenerateJsonSchema):
    def handle_invalid_for_json_schema(self, schema: Any, error_info: str) -> dict[str, Any]:
        return {}


def flags_of(model: type[BaseModel] | None, taken: Collection[str] = ()) -> list[Flag]:
    """The flag of each field of the model. `taken` holds the command's own flags."""
    if model is None:
        return []
    root = model.model_json_schema(by_alias=False, schema_generator=_Lenient)
    properties = next(_options(root, root)).get("properties", {})
    flags: list[Flag] = []
    for field, info in model.model_fields.items():
        name = "--" + re.sub(r"(?<=[a-z0-9])(?=[A-Z])|_+", "-", field).strip("-").lower()
        while name in taken or any(flag.name == name for flag in flags):
            name = f"--arg-{name[2:]}"
        schema = properties.get(field, {})
        options = list(_options(schema, root))
        if many := len(options) == 1 and options[0].get("type") == "array":
            items = options[0].get("prefixItems") or [options[0].get("items") or {}]
            options = [option for item in items for option in _options(item, root)]
        values = [option.get("enum", [option["const"]] if "const" in option else []) for option in options]
        choices = tuple(value for each in values for value in each) if all(values) else ()
        kinds = frozenset(option["type"] for option in options if isinstance(option.get("type"), str))
        flags.append(
            Flag(field, name, kinds, choices, many, info.is_required(), info.description or "", schema.get("default"))
        )
    return flags


def _options(schema: Schema, root: Schema, depth: int = 0) -> Iterator[Schema]:
    """What a value may be, apart from null."""
    if "$ref" in schema and depth < 10:
        yield from _options(root["$defs"][schema["$ref"].rpartition("/")[2]], root, depth + 1)
    elif alternatives := schema.get("anyOf") or schema.get("oneOf"):
        for alternative in alternatives:
            yield from _options(alternative, root, depth + 1)
    elif schema.get("type") != "null":
        yield schema


def read_flags(flags: Sequence[Flag], words: Sequence[str], others: Collection[str] = ()) -> dict[str, Any]:
    """The values by field. `others` are more flags that a misspelt one may have meant."""
    known = {flag.negation: flag for flag in flags if flag.is_switch} | {flag.name: flag for flag in flags}
    values: dict[str, Any] = {}
    for name, texts in _grouped(words):
        if (flag := known.get(name)) is None:
            guess = nearest(name.lstrip("-"), [each.lstrip("-") for each in (*known, *others) if each[:2] == "--"])
            advice = f"Did you mean --{guess}?" if guess else "Add --help to list the flags."
            raise InputError(f"there is no flag {printable(name)}. {advice}")
        if flag.many:
            values[flag.field] = [*values.get(flag.field, []), *_items(flag, texts)]
        elif flag.field in values:
            raise InputError(f"{flag.name} is given twice. Give it once.")
        elif len(texts) > 1:
            raise InputError(f"{name} takes one value, and got {quoted(*texts[:3])}. Put quotes around text.")
        elif flag.is_switch:
            truth = _value(flag, texts[0]) if texts else True
            values[flag.field] = not truth if name != flag.name and isinstance(truth, bool) else truth
        elif not texts:
            raise InputError(f"{name} needs a value. If that starts with a dash, write {name}=VALUE.")
        else:
            values[flag.field] = _value(flag, texts[0])
    return values


def is_flag(word: str) -> bool:
    return bool(re.match(r"--[^\s=]+(=|$)|-[A-Za-z]+$", word))


def _grouped(words: Sequence[str]) -> list[tuple[str, list[str]]]:
    groups: list[tuple[str, list[str]]] = []
    for word in words:
        if is_flag(word):
            name, equals, text = word.partition("=")
            groups.append((name, [text] if equals else []))
        elif groups:
            groups[-1][1].append(word)
        else:
            raise InputError(f"{quoted(word)} follows no flag. There is one TARGET, and its inputs are given as flags.")
    return groups


def _items(flag: Flag, texts: Sequence[str]) -> list[Any]:
    if not texts:
        raise InputError(f"{flag.name} needs a value. An empty list is {flag.name} '[]'.")
    if len(texts) == 1 and isinstance(whole := _json(texts[0]), list) and "array" not in flag.kinds:
        return whole
    return [_value(flag, text) for text in texts]


def _value(flag: Flag, text: str) -> Any:
    """Text that is no value of the flag's type is left for the model to refuse."""
    for fold in (str, str.casefold):
        if alike := [choice for choice in flag.choices if fold(str(choice)) == fold(text.strip())]:
            return alike[0]
    if "string" in flag.kinds:
        return text
    return _TRUTHS.get(text.strip().casefold(), text) if flag.kinds == {"boolean"} else _json(text)


def _json(text: str) -> Any:
    try:
        return json.loads(text, parse_constant=str)
    except (ValueError, RecursionError):
        return text


def by_field(model: type[BaseModel] | None, given: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments with each alias replaced by its field's name."""
    fields = model.model_fields if model else {}
    names = {info.validation_alias: name for name, info in fields.items() if isinstance(info.validation_alias, str)}
    return {key if key in fields else names.get(key, key): value for key, value in given.items()}


def check_inputs(
    model: type[BaseModel] | None, given: Mapping[str, Any], flags: Sequence[Flag] = (), *, partial: bool = False
) -> None:
    """Raises `InputError`, and names the fields by their `flags`. With `partial`, any may be missing."""
    fields, names = list(model.model_fields if model else ()), {flag.field: flag.name for flag in flags}
    faults = []
    for key in () if model and model.model_config.get("extra") == "allow" else given:
        if key not in fields:
            guess = nearest(str(key), fields)
            known = f"It has {quoted(*fields)}" if fields else "It takes none"
            faults.append(f"there is no argument {quoted(key)}. {f'Did you mean `{guess}`?' if guess else known}")
    try:
        text = json.dumps(given, allow_nan=False, ensure_ascii=False)
        size = len(text.encode())
    except (ValueError, TypeError, RecursionError) as error:
        raise InputError(f"the arguments must be plain JSON in UTF-8: {printable(error)}") from None
    if size > MAX_VALUE_BYTES:
        raise InputError("the arguments have more than 1 MB as JSON. Put the bulk in the repository")
    try:
        if model and not faults:
            model.model_validate_json(text, by_name=True)
    except ValidationError as error:
        for fault in error.errors():
            key = str(fault["loc"][0]) if fault["loc"] else ""
            [field] = by_field(model, {key: None})
            inner = fault["loc"][1:]
            name = names.get(field, quoted(field) if field else "the arguments")
            if fault["type"] != "missing" or inner:
                where = f" (at {printable('.'.join(map(str, inner)))})" if inner else ""
                faults.append(f"{name}{where}: {printable(fault['msg'], 300)}")
            elif not partial:
                faults.append(f"{name} is required. Give it a value.")
    if faults:
        raise InputError(listing(faults))
