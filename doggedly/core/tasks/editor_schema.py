"""The JSON Schema for editors: the model's own, widened by the short forms that `parse_task` takes."""

import ast
import inspect
from itertools import pairwise
from typing import Any

from pydantic.json_schema import GenerateJsonSchema
from pydantic_core.core_schema import ModelSchema

from doggedly.core.tasks.json_schema import BARE_NAMES, Schema, SchemaReader
from doggedly.core.tasks.normalize import COMMAND_KEYS
from doggedly.model.base import ConfigModel
from doggedly.model.task.spec import Task

_NOTES = ("description", "default")


class _Described(GenerateJsonSchema):
    """Takes each key's description from the text that follows its field."""

    def model_schema(self, schema: ModelSchema) -> Schema:
        described, model = super().model_schema(schema), schema["cls"]
        for owner in reversed([base for base in model.__mro__ if issubclass(base, ConfigModel)]):
            [source] = ast.parse(inspect.getsource(owner)).body
            for pair in pairwise(ast.iter_child_nodes(source)):
                match pair:
                    case ast.AnnAssign(ast.Name(name)), ast.Expr(ast.Constant(str(text))) if name in model.model_fields:
                        key = model.model_fields[name].alias or name
                        described["properties"][key]["description"] = inspect.cleandoc(text)
        return described


def task_schema() -> Schema:
    root = Task.model_json_schema(schema_generator=_Described)
    reader = SchemaReader(root)
    short = {"type": "string", "pattern": ":"}
    names: dict[str, Schema] = {
        "kind": {"anyOf": [{"enum": [inner["const"] for inner in _at(reader, "strategy.kind")]}, short]},
        "type": {"type": "string"},
    }
    for model in (root, *root["$defs"].values()):
        for key, inner in model["properties"].items():
            forms = _forms(inner, key)
            if key in BARE_NAMES and "items" in forms[0]:
                forms[0]["items"] = {"anyOf": [forms[0]["items"], names[BARE_NAMES[key]]]}
            elif key in BARE_NAMES:
                forms.append(names[BARE_NAMES[key]])
            if key not in model.get("required", ()):
                forms.append({"type": "null"})
            model["properties"][key] = {note: inner[note] for note in _NOTES if note in inner} | _any_of(forms)
    custom = root["$defs"]["Custom"]
    custom["properties"]["kind"] = {"anyOf": [{"const": "custom"}, short]}
    del custom["required"], root["$defs"]["CustomConfig"]["required"]
    del root["required"]  # A flag can give the prompt, and a file of defaults has none.
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **root}


def _at(reader: SchemaReader, place: str) -> list[Schema]:
    found = [reader.root]
    for key in place.split("."):
        options = [option for schema in found for option in reader.options(schema)]
        found = [option["properties"][key] for option in options if key in option.get("properties", {})]
    return found


def _any_of(forms: list[Schema]) -> Schema:
    return forms[0] if len(forms) == 1 else {"anyOf": forms}


def _forms(schema: Schema, key: str) -> list[Schema]:
    """Every way to write a value, other than null."""
    if "discriminator" in schema:
        default, *others = schema["oneOf"]
        return [default, *({**other, "required": [schema["discriminator"]["propertyName"]]} for other in others)]
    if "anyOf" in schema:
        return [form for member in schema["anyOf"] for form in _forms(member, key)]
    own: dict[str, Any] = {word: value for word, value in schema.items() if word not in (*_NOTES, "title")}
    match own:
        case {"type": "null"}:
            return []
        case {"type": "string"} if not own.keys() & {"enum", "const"}:
            # In an editor's regular expressions `\w` is ASCII only, so patterns are left to `doggedly verify`.
            own.pop("pattern", None)
            types = ["string", "number"] if key in COMMAND_KEYS else ["string", "number", "boolean"]
            return [own | {"type": types}]
        case {"items": dict(items)}:
            item = _any_of(_forms(items, key))
            as_list = own | {"items": item}
            return [as_list, item] if items.get("type") == "string" else [as_list]
        case {"additionalProperties": dict(values)}:
            return [own | {"additionalProperties": _any_of(_forms(values, ""))}]
    return [own]
