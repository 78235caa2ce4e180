"""JSON with comments and trailing commas, as agents' settings files are written."""

import json
import re
from contextlib import suppress

from doggedly.activities.agents.acp.calls import Json

_NOT_JSON = re.compile(r'("(?:\\.|[^"\\])*")|//[^\n]*|/\*.*?\*/', re.DOTALL)
_LAST_COMMA = re.compile(r'("(?:\\.|[^"\\])*")|,(?=\s*[}\]])')


def parse(text: str) -> Json:
    """The object in the text. Empty if there is none."""
    with suppress(ValueError, RecursionError):
        found = json.loads(_LAST_COMMA.sub(r"\1", _NOT_JSON.sub(r"\1", text)))
        return found if isinstance(found, dict) else {}
    return {}
