"""What passes between a run and the hosts of a cluster."""

from doggedly.model.base import Record
from doggedly.model.run import Origin

HOST_LEFT = "HostLeft"
"""The type of an activity's failure when its worker shuts down."""


class Claim(Record):
    """A run's request for a host."""

    origin: Origin
    needs: list[str]
