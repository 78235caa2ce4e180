"""The two failures of a request to Temporal that a client can sometimes get past."""

from doggedly.model.errors import SetupError


class Unreachable(SetupError):
    """The server did not answer. It may in a moment."""


class Unknown(SetupError):
    """The server has no such workflow, or it is closed."""
