"""A result as text for a person, and as the files of an `output` folder."""

import json
import re
from itertools import count
from typing import Any

from doggedly.core.text import storable

MAX_OUTPUT_FILES = 100


def result_text(result: Any) -> str:
    """A result as text. A string is left as it is, also as a top-level field."""
    if isinstance(result, dict) and any(isinstance(value, str) and "\n" in value for value in result.values()):
        texts = {key: _text(value).rstrip() for key, value in result.items()}
        return "\n".join(f"{key}:\n{text}\n" if "\n" in text else f"{key}: {text}" for key, text in texts.items())
    return _text(result)


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, indent=2, ensure_ascii=False)


def output_files(result: Any) -> dict[str, str]:
    """The text of each output file, by a plain name that is unique in any letter case."""
    files = {"result.json": json.dumps(result, indent=2, ensure_ascii=False) + "\n"}
    fields = result if isinstance(result, dict) else {"output": result}
    for key, text in [pair for pair in fields.items() if isinstance(pair[1], str)][:MAX_OUTPUT_FILES]:
        stem = re.sub(r"[^\w-]+", "-", key)[:50].strip("-") or "output"
        taken = {name.casefold() for name in files}
        suffix = _suffix(text.strip())
        names = (f"{stem}.{suffix}" if n == 1 else f"{stem}-{n}.{suffix}" for n in count(1))
        files[next(name for name in names if name.casefold() not in taken)] = storable(text)
    return files


def _suffix(text: str) -> str:
    try:
        if isinstance(json.loads(text), dict | list):
            return "json"
    except (ValueError, RecursionError):
        pass
    if re.match(r"<[!A-Za-z]", text):
        return "html"
    return "md" if re.search(r"(?m)^(#{1,6} |```|[-*] )|\]\([^\s()]+\)", text) else "txt"
