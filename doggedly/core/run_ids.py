"""What a run may be called. Its id names a folder and a branch."""

import re

_RUN_ID = re.compile(r"\w[\w-]*(\.[\w-]+)*", re.ASCII)
MAX_RUN_ID = 120


def is_run_id(text: str) -> bool:
    return len(text) <= MAX_RUN_ID and bool(_RUN_ID.fullmatch(text)) and not text.endswith(".lock")
