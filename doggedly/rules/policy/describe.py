"""A tool call in words, for the person who decides on it."""

import json
from collections.abc import Mapping
from typing import Any


def describe_call(tool: str, arguments: Mapping[str, Any]) -> str:
    return f"{tool} {json.dumps(dict(arguments), default=str)}"
