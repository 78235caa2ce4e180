"""The two base classes of the model."""

from pydantic import BaseModel, ConfigDict


class Written(BaseModel):
    """Something that a person writes. An unknown key is a mistake, and is refused."""

    model_config = ConfigDict(
        extra="forbid", use_attribute_docstrings=True, allow_inf_nan=False, serialize_by_alias=True, defer_build=True
    )


class Record(BaseModel):
    """Something that the runtime writes, into history or the store.

    Unknown keys are skipped and a new field needs a default, so that releases can read each other's records.
    """

    model_config = ConfigDict(use_attribute_docstrings=True, defer_build=True)
