"""What the service runs: starts a home's stack as the shell that installed the service would have."""

import asyncio
import json
import os
import sys
from pathlib import Path

from doggedly.host.files import write_private
from doggedly.host.secrets.keys import KEYS_VARIABLE
from doggedly.host.settings import Settings
from doggedly.host.stack.connect import connect
from doggedly.model.errors import DoggedlyError, SetupError

MODULE = "doggedly.host.boot"

# Not the agents' keys: each run has the variables of the shell that started it.
_NEEDED = ("PATH", "LANG", "LC_ALL", "XDG_CACHE_HOME", KEYS_VARIABLE)


def variables_file(settings: Settings) -> Path:
    """The service's variables. They may hold a password, and a service manager shows a unit to anyone who asks."""
    return settings.stack_dir / "service.json"


def save_variables(settings: Settings) -> None:
    needed = {name: value for name, value in os.environ.items() if name in _NEEDED or name.startswith("OTEL_")}
    write_private(variables_file(settings), json.dumps(needed | settings.env()).encode())


def main(home: str) -> None:
    file = variables_file(Settings(home=home))
    try:
        os.environ.update(json.loads(file.read_bytes()))
    except (OSError, ValueError) as error:
        raise SetupError(f"Cannot read {file}: {error}. Run `doggedly service install` again.") from None
    asyncio.run(connect(Settings(home=home)))


if __name__ == "__main__":
    try:
        main(sys.argv[1])
    except DoggedlyError as error:
        sys.exit(f"error: {error}")
