"""Reads a conversation's model calls from OpenCode's database.

Over ACP it tells the cost only when a turn ends, the tokens of that turn's last call alone, and no error's status.
"""

import json
import sqlite3
from collections.abc import Mapping
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from doggedly.activities.agents.acp.calls import Json
from doggedly.activities.agents.common.endings import BY_STATUS, provider_failure
from doggedly.model.agents import Ending, EndingKind, Usage

_BY_NAME: dict[str, EndingKind] = {"ProviderAuthError": "key_refused", "ContextOverflowError": "context_full"}
_BUSY_SECONDS = 1


def data_folder(env: Mapping[str, str]) -> Path:
    return Path(env.get("XDG_DATA_HOME") or Path(env.get("HOME") or Path.home(), ".local/share"), "opencode")


class Messages:
    """The model's messages in one conversation, from now on."""

    def __init__(self, database: Path, conversation: str, since: int) -> None:
        self._database, self._conversation, self._since = database, conversation, since

    @classmethod
    def find(cls, env: Mapping[str, str], conversation: str) -> "Messages | None":
        """None if no database has the conversation. Each release channel has its own."""
        folder = data_folder(env)
        latest = "SELECT (SELECT max(time_created) FROM message WHERE session_id = :id) FROM session WHERE id = :id"
        for database in [folder / env["OPENCODE_DB"]] if env.get("OPENCODE_DB") else folder.glob("opencode*.db"):
            if rows := _query(database, latest, id=conversation):
                return cls(database, conversation, (rows[0][0] or 0) + 1)
        return None

    def recent(self) -> dict[str, Json]:
        """By id, oldest first. The last of one answer comes again in the next, as it may not have been finished."""
        since = "SELECT id, time_created, data FROM message WHERE session_id = :id AND time_created >= :since"
        rows = _query(self._database, f"{since} ORDER BY time_created, id", id=self._conversation, since=self._since)
        found = {}
        for id, created, data in rows:
            if (message := json.loads(data))["role"] == "assistant":
                found[id], self._since = message, created
        return found


def usage_of(message: Json) -> Usage | None:
    """None until the call and its tools have ended. A cost of 0 is what OpenCode gives for an unknown price."""
    tokens = message["tokens"]
    usage = Usage(
        input_tokens=tokens["input"],
        output_tokens=tokens["output"] + tokens["reasoning"],
        cache_read_tokens=tokens["cache"]["read"],
        cache_write_tokens=tokens["cache"]["write"],
        usd=message["cost"] or None,
    )
    return usage if usage.context_tokens else None


def failure_of(message: Json) -> Ending | None:
    error = message.get("error") or {}
    about = error.get("data") or {}
    status = about.get("statusCode") or 0
    is_outage = error.get("name") == "APIError" and (status >= 500 or not status)
    kind = _BY_NAME.get(error.get("name", "")) or BY_STATUS.get(status) or ("unavailable" if is_outage else None)
    return provider_failure(kind, str(about.get("message"))) if kind else None


def _query(database: Path, statement: str, **values: object) -> list[Any]:
    """Nothing, if the database is busy or has other tables."""
    address = f"{database.absolute().as_uri()}?mode=ro"
    with suppress(sqlite3.Error), closing(sqlite3.connect(address, timeout=_BUSY_SECONDS, uri=True)) as connection:
        return connection.execute(statement, values).fetchall()
    return []
