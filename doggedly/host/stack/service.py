"""A home's entry with the user's service manager, which starts its stack after a reboot."""

import os
import subprocess
import sys
from abc import ABC, abstractmethod
from contextlib import suppress
from pathlib import Path

import platformdirs

from doggedly.host import boot
from doggedly.host.files import write_private
from doggedly.host.settings import Settings
from doggedly.host.stack import service_units
from doggedly.host.stack.daemons import python_command
from doggedly.host.stack.state import digest, make_folders
from doggedly.model.errors import SetupError

_TIMEOUT_SECONDS = 60


class Service(ABC):
    """A systemd unit or a launchd agent. Installing and removing one leave a running stack alone."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.name = f"doggedly-{digest(str(settings.home))}"
        self.command = python_command(boot.MODULE, settings.home)

    @property
    @abstractmethod
    def file(self) -> Path: ...

    @abstractmethod
    def content(self) -> bytes: ...

    @abstractmethod
    def enable(self) -> None: ...

    @abstractmethod
    def disable(self) -> None: ...

    @abstractmethod
    def is_enabled(self) -> bool: ...

    @abstractmethod
    def caveat(self) -> str | None:
        """Why the service starts at a login, if it does not start with the machine."""

    def install(self) -> None:
        content = self.content()
        was_there = self.file.exists()
        make_folders(self.settings)
        try:
            self.file.parent.mkdir(parents=True, exist_ok=True)
            write_private(self.file, content)
            self.file.chmod(0o644)
            boot.save_variables(self.settings)
            self.enable()
        except (OSError, SetupError) as error:
            if not was_there:
                with suppress(OSError):
                    self._remove()
            raise SetupError(f"The service was not installed: {error}") from None

    def uninstall(self) -> bool:
        """Removes the service. False if it was not installed."""
        if was_there := self.file.exists():
            self.disable()
        self._remove()
        return was_there

    def problem(self) -> str | None:
        """Why an installed service would not start this stack."""
        if not self.is_enabled():
            return "it is not enabled"
        if self.file.read_bytes() != self.content():
            return "it was edited, or written by another installation of Doggedly"
        return None if boot.variables_file(self.settings).exists() else "its variables are gone from the home"

    def _remove(self) -> None:
        for file in (boot.variables_file(self.settings), self.file):
            file.unlink(missing_ok=True)


class Systemd(Service):
    @property
    def file(self) -> Path:
        return platformdirs.user_config_path() / "systemd/user" / f"{self.name}.service"

    def content(self) -> bytes:
        return service_units.systemd_unit(self.command)

    def enable(self) -> None:
        _require("systemctl", "--user", "enable", self.file.name)

    def disable(self) -> None:
        _require("systemctl", "--user", "disable", self.file.name)

    def is_enabled(self) -> bool:
        return _run("systemctl", "--user", "is-enabled", self.file.name).stdout.strip() == "enabled"

    def caveat(self) -> str | None:
        if _run("loginctl", "show-user", str(os.getuid()), "--property=Linger").stdout.strip() == "Linger=yes":
            return None
        return "It starts when you log in, and stops when you log out. To start at boot: loginctl enable-linger"


class Launchd(Service):
    @property
    def file(self) -> Path:
        return Path.home() / "Library/LaunchAgents" / f"{self.name}.plist"

    def content(self) -> bytes:
        return service_units.launchd_agent(self.name, self.command, str(self.settings.logs / "service.out"))

    def enable(self) -> None:
        _require("launchctl", "enable", f"gui/{os.getuid()}/{self.name}")

    def disable(self) -> None:
        _run("launchctl", "bootout", f"gui/{os.getuid()}/{self.name}")  # It is loaded only after a login.

    def is_enabled(self) -> bool:
        overrides = _require("launchctl", "print-disabled", f"gui/{os.getuid()}")
        return not any(f'"{self.name}" => {word}' in overrides for word in ("disabled", "true"))

    def caveat(self) -> str:
        return "It starts when you log in."


def service_of(settings: Settings) -> Service:
    return (Launchd if sys.platform == "darwin" else Systemd)(settings)


def _run(*command: str) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(command, input="", capture_output=True, errors="replace", timeout=_TIMEOUT_SECONDS)
    except (OSError, subprocess.TimeoutExpired) as error:
        return subprocess.CompletedProcess(command, 127, "", str(error))


def _require(*command: str) -> str:
    if (done := _run(*command)).returncode:
        raise SetupError(
            f"`{' '.join(command)}` failed: {done.stderr.strip()[-1000:]}\nRun this in a login of your own, not "
            "under su or sudo. With neither systemd nor launchd, have cron run `doggedly up` at @reboot."
        )
    return done.stdout
