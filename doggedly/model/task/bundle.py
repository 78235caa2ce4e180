"""A user's Python files and text assets, as they travel in a run's input."""

import hashlib
import json
from pathlib import PurePosixPath
from typing import Annotated, Self

from pydantic import AfterValidator, model_validator

from doggedly.model.base import ConfigModel
from doggedly.model.task.goals import Text

MAX_BUNDLE_BYTES = 500_000
MAX_BUNDLE_FILES = 500


def _names_a_function(text: str) -> str:
    place, _, name = text.rpartition(":")
    if not (name.isidentifier() and (place.endswith(".py") or all(map(str.isidentifier, place.split("."))))):
        raise ValueError("write it as `file.py:function` or `module:function`")
    return text


FunctionName = Annotated[Text, AfterValidator(_names_a_function)]


class Bundle(ConfigModel):
    """Python files with their assets."""

    entry: str
    """The file that is imported first."""
    files: dict[str, str]
    """Text by relative path, with `/`."""

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if self.entry not in self.files or not self.entry.endswith(".py"):
            raise ValueError("`entry` must name a `.py` file of `files`")
        for name in self.files:
            path = PurePosixPath(name)
            if path.is_absolute() or ".." in path.parts or str(path) != name:
                raise ValueError(f"{name[:100]!r} is not a plain relative path. Write it like `prompts/review.md`")
        if len(self.files) > MAX_BUNDLE_FILES or len(self._encoded()) > MAX_BUNDLE_BYTES:
            raise ValueError(f"a bundle holds at most {MAX_BUNDLE_FILES} files and {MAX_BUNDLE_BYTES // 1000} kB")
        return self

    @property
    def digest(self) -> str:
        return hashlib.sha256(self._encoded()).hexdigest()

    def _encoded(self) -> bytes:
        return json.dumps([self.entry, self.files], sort_keys=True, ensure_ascii=False).encode()
