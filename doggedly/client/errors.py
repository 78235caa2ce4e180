"""The failures of a request that a client can sometimes get past."""

from doggedly.model.errors import InputError, SetupError


class Unreachable(SetupError):
    """The server did not answer. It may in a moment."""


class Unknown(SetupError):
    """The server has no such workflow, or it is closed."""


class TooLate(InputError):
    """Another answer won, the question was closed, or the run has ended."""
