"""A home's token, and the dashboard that `run --open` keeps in the background. It needs no extra to import."""

import hmac
import os
import secrets
import subprocess
import time
from contextlib import suppress

from filelock import FileLock
from pydantic import ValidationError

from doggedly.host.files import last_line, write_private
from doggedly.host.process_ids import identify, living_pid
from doggedly.host.settings import Settings
from doggedly.host.stack.daemons import python_command, worker_env
from doggedly.host.stack.state import installed_build, make_folders
from doggedly.model.base import StoredModel
from doggedly.model.errors import SetupError

TOKEN_VARIABLE = "DOGGEDLY_WEB_TOKEN"
TICKET_SECONDS = 300


class DashboardAddress(StoredModel):
    process: str | None
    url: str
    serves: str
    """Stands for its token, its store and its version."""


def home_token(settings: Settings) -> str:
    """The dashboard's token. It is kept in the home, so that open pages carry on after a restart."""
    if token := os.environ.get(TOKEN_VARIABLE, "").strip():
        if not (token.isascii() and token.isprintable()):
            raise SetupError(f"{TOKEN_VARIABLE} must be printable ASCII. `openssl rand -hex 24` makes a good one.")
        return token
    make_folders(settings)
    file = settings.home / "web-token"
    with FileLock(settings.stack_dir / "web-token.lock"):
        if not (file.exists() and file.read_text().strip()):
            write_private(file, secrets.token_urlsafe(24).encode())
        return file.read_text().strip()


def signature(token: str, text: str) -> str:
    return hmac.new(token.encode(), text.encode(errors="replace"), "sha256").hexdigest()


def ticket(token: str) -> str:
    """Signs a browser in once. Other users can read a browser's command line, so the token must not be on it."""
    stamp = f"{int(time.time()) + TICKET_SECONDS}-{secrets.token_hex(8)}"
    return f"{stamp}.{signature(token, f'ticket {stamp}')}"


def announce(settings: Settings, token: str, url: str) -> None:
    address = DashboardAddress(process=identify(os.getpid()), url=url, serves=_serves(settings, token))
    write_private(settings.stack_dir / "web.json", address.model_dump_json().encode())


def running_dashboard(settings: Settings, token: str) -> str:
    """The URL of this home's dashboard, which is started in the background if there is none."""
    make_folders(settings)
    with FileLock(settings.stack_dir / "web.lock"):
        with suppress(OSError, ValidationError):
            address = DashboardAddress.model_validate_json((settings.stack_dir / "web.json").read_bytes())
            if living_pid(address.process) and address.serves == _serves(settings, token):
                return address.url
        log = settings.logs / "web.log"
        with log.open("ab") as errors:
            started = subprocess.run(
                python_command("doggedly.web"),
                env=worker_env(settings),
                cwd="/",
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=errors,
                start_new_session=True,
                text=True,
            )
        if not started.stdout:
            raise SetupError(f"the dashboard did not start: {last_line(log)}\nTry `doggedly serve`.")
        return started.stdout.strip()


def _serves(settings: Settings, token: str) -> str:
    return signature(token, f"{settings.store_url} {installed_build()}")
