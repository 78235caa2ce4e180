import datetime
import decimal
import enum
import uuid
from typing import Annotated, Literal

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from jsonschema import Draft202012Validator
from pydantic import AnyUrl, BaseModel, Field

from doggedly.core.fake_data import fabricate
from doggedly.model.errors import InputError
from doggedly.model.task.goals import Plan


class Cat(BaseModel):
    kind: Literal["cat"]


class Dog(BaseModel):
    kind: Literal["dog"]
    friend: "Dog | None"
    pups: list["Dog"]


class Everything(BaseModel):
    pet: Annotated[Dog | Cat, Field(discriminator="kind")]
    colour: enum.Enum("Colour", {"RED": "red"})
    when: datetime.datetime
    day: datetime.date
    id: uuid.UUID
    link: AnyUrl
    price: decimal.Decimal
    pair: tuple[int, str]
    tags: set[str] = Field(min_length=3)
    scores: dict[str, float] = Field(min_length=2)
    share: float = Field(gt=0, lt=0.001)


@pytest.mark.parametrize("model", [Everything, Plan, Dog])
def test_pydantic_accepts_the_value(model):
    assert isinstance(model.model_validate(fabricate(model.model_json_schema())), model)


@pytest.mark.parametrize("schema", [{"type": "integer", "minimum": 3, "maximum": 2}, {"$ref": "#/$defs/gone"}])
def test_an_impossible_schema_is_an_error(schema):
    with pytest.raises(InputError):
        fabricate(schema)


def closed(properties):
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


PATTERNS = [r"^[A-Z]{2,3}-\d+$", r"^v\d+\.\d+(\.\d+)?$", r"^(red|green)$", r"^[^\s/]+\.py$", r"^#[0-9a-f]{6}$", "é"]
LOW, SPAN = st.integers(-(10**6), 10**6), st.integers(0, 30)
LEAVES = st.one_of(
    st.builds(lambda a, n: {"type": "integer", "minimum": a, "maximum": a + n}, LOW, SPAN),
    st.builds(lambda a, n: {"type": "integer", "exclusiveMaximum": a, "multipleOf": n + 1}, LOW, SPAN),
    st.builds(lambda a, n: {"type": "number", "exclusiveMinimum": a, "exclusiveMaximum": a + (n + 1) / 9}, LOW, SPAN),
    st.builds(lambda a, n: {"type": "string", "minLength": a, "maxLength": a + n}, SPAN, SPAN),
    st.builds(lambda a: {"type": "string", "minLength": a, "pattern": "^[a-z][0-9]*$"}, SPAN),
    st.sampled_from(PATTERNS).map(lambda pattern: {"type": "string", "pattern": pattern}),
    st.lists(st.integers() | st.none(), min_size=1, max_size=3).map(lambda values: {"enum": values}),
    st.sampled_from([{"type": "boolean"}, {"type": ["null", "string"]}, {}, {"const": 0}]),
)
SCHEMAS = st.recursive(
    LEAVES,
    lambda inner: st.one_of(
        st.builds(lambda items, n: {"type": "array", "items": items, "minItems": n}, inner, st.integers(0, 3)),
        st.dictionaries(st.sampled_from("abc"), inner).map(closed),
        st.lists(inner, min_size=1, max_size=3).map(lambda branches: {"anyOf": branches}),
        inner.map(lambda schema: {"allOf": [schema]}),
    ),
    max_leaves=6,
)


@settings(derandomize=True, deadline=None, database=None, max_examples=200, suppress_health_check=list(HealthCheck))
@given(SCHEMAS)
def test_the_value_is_valid_and_always_the_same(schema):
    value = fabricate(schema)
    assert Draft202012Validator(schema).is_valid(value)
    assert value == fabricate(schema)
