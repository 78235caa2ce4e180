"""Errors, sorted by who must act. Every message says what to do."""


class DoggedlyError(Exception):
    """The base of all errors that are shown to the user as a message, with no traceback."""


class InputError(DoggedlyError):
    """The user must correct a file, a flag or an argument."""


class SetupError(DoggedlyError):
    """The user must repair the machine or the repository: a missing program, a failing set-up command."""


class EngineDown(SetupError):
    """The container engine does not answer."""


class RunFailed(DoggedlyError):
    """Ends a run as failed. The message becomes the run's reason."""


class AgentFailed(RunFailed):
    """The agent gave up, ran out of time, or never submitted a valid result."""


class Spinning(AgentFailed):
    """Spin was detected, and `on_spin` says to try another way."""


class CommandFailed(RunFailed):
    """A script's `shell` command did not exit 0."""


class Halted(RunFailed):
    """The run cannot go on, even if its code catches the error: a person aborted it, or a limit is reached."""


class Unanswered(RunFailed):
    """A question needs a person, and the run may not wait for one, or has waited in vain."""

    def __init__(self, message: str, key: str = "") -> None:
        super().__init__(message)
        self.key = key


class CannotStartSession(Unanswered, Halted):
    """No session can start, and nobody is there to raise the budget or repair the key."""
