"""The two base classes of the model.

`use_attribute_docstrings` parses a class's source at import, which would slow every command. So only the classes whose
schema is shown to agents set it.
"""

from pydantic import BaseModel, ConfigDict


class ConfigModel(BaseModel):
    """Something that a person writes. An unknown key is a mistake, and is refused."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, serialize_by_alias=True, defer_build=True)


class StoredModel(BaseModel):
    """Something that the runtime writes, into history or the store.

    Unknown keys are skipped and a new field needs a default, so that releases can read each other's records.
    """

    model_config = ConfigDict(defer_build=True)
