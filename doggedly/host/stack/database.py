"""Prepares the local server's lasting database: the program that may open it, and the secret that seals it."""

import re
import secrets
import sqlite3
from contextlib import closing
from pathlib import Path

from doggedly.host.files import write_private
from doggedly.host.settings import Settings
from doggedly.host.stack import binary
from doggedly.host.stack.access import SECRET_BYTES, derived_key, secret_file, unsealed_file
from doggedly.host.stack.state import database
from doggedly.model.errors import SetupError


def choose_program(settings: Settings) -> Path:
    """A `temporal` with the server version that made the database, as Temporal does not migrate it."""
    wanted = recorded_versions(settings)
    if found := find_program(settings):
        return found
    if wanted and binary.SERVER not in wanted:
        raise SetupError(
            f"{database(settings)} was made by Temporal server {wanted[0]}, and no other version may open it. "
            f"Put a `temporal` whose --version says Server {wanted[0]} on PATH. Or move that file away, and carry "
            "each open run on with `doggedly stop RUN` and `doggedly resume RUN`. Ended runs do not need it."
        )
    try:
        return binary.install()
    except SetupError:
        # With no network any version will do for a new database, which then stays with it.
        if wanted or not (other := next(filter(binary.server_version, binary.programs()), None)):
            raise
        return other


def find_program(settings: Settings) -> Path | None:
    """As `choose_program`, but installs nothing. A new database gets the version that can always be installed again."""
    wanted = recorded_versions(settings)
    if not wanted and _exists(settings):  # Nothing says which version made it, so it keeps the one that it had.
        return next(filter(binary.server_version, binary.programs()), None)
    return next(filter(None, map(binary.find_server, wanted or [binary.SERVER])), None)


def recorded_versions(settings: Settings) -> list[str]:
    """The version that made the database. Without a record, those that the server's log says have opened it."""
    if not _exists(settings):
        return []
    for files in ([_record(settings)], [settings.logs / "server.out.1", settings.logs / "server.out"]):
        text = "".join(file.read_text(errors="replace") for file in files if file.exists())
        if versions := re.findall(rf"^(?:Temporal CLI|CLI|temporal version) .*{binary.SERVER_VERSION}", text, re.M):
            return list(dict.fromkeys(versions))
    return []


def prepare(settings: Settings, temporal: Path) -> None:
    """The caller holds the stack lock, and no server runs."""
    folder = settings.stack_dir
    try:
        if not (_exists(settings) and _record(settings).exists()):
            write_private(_record(settings), binary.version_line(temporal).encode())
        # A new secret would open nothing of a database that has lost its own.
        if not secret_file(folder).exists() and not (_exists(settings) and _has_been_sealed(settings)):
            write_private(unsealed_file(folder), _fingerprints(settings))
            write_private(secret_file(folder), secrets.token_bytes(SECRET_BYTES))
    except (OSError, sqlite3.Error) as error:
        raise SetupError(f"Cannot prepare {database(settings)}: {error}. Repair that, and try again.") from None
    derived_key(folder, "check")


def _record(settings: Settings) -> Path:
    return settings.stack_dir / "server-version"


def _exists(settings: Settings) -> bool:
    return database(settings).exists() and not (settings.stack_dir / "creating").exists()


def _has_been_sealed(settings: Settings) -> bool:
    from doggedly.host.secrets.seal import ENCODING

    with closing(sqlite3.connect(database(settings))) as db:
        return bool(db.execute("SELECT 1 FROM history_node WHERE instr(data, ?) LIMIT 1", [ENCODING]).fetchone())


def _fingerprints(settings: Settings) -> bytes:
    """Of the runs and payloads from before the secret. Read from the file, so that nobody can add one meanwhile."""
    if not _exists(settings):
        return b""
    from google.protobuf.message import Message
    from temporalio.api.common.v1 import Payload
    from temporalio.api.history.v1 import History

    from doggedly.host.secrets.messages import visit
    from doggedly.host.secrets.seal import fingerprint

    found = set[bytes]()

    def add(workflow: str, events: History) -> None:
        def note(part: Message, _: str) -> None:
            if isinstance(part, Payload):
                found.add(fingerprint(workflow, part))

        found.add(fingerprint(workflow))
        visit(events, note)

    workflows: dict[bytes, str] = {}
    with closing(sqlite3.connect(database(settings))) as db:
        # A tree is an execution with its resets, and its first event names the workflow.
        for tree, data in db.execute("SELECT tree_id, data FROM history_node ORDER BY node_id"):
            events = History.FromString(data)
            first = events.events[0].workflow_execution_started_event_attributes
            add(workflows.setdefault(tree, first.workflow_id), events)
        for workflow, data in db.execute("SELECT workflow_id, data FROM buffered_events"):
            add(workflow, History.FromString(data))
    return b"".join(sorted(found))
