"""Decides which way each file goes between a folder and its mirror."""

from collections.abc import Mapping
from typing import Literal

Stamps = Mapping[str, str]
"""By path, a text that changes when the file does."""
Winner = Literal["changed", "here", "there"]
"""With `changed`, a file goes from the side on which it has changed, and from here if it has on both."""


def differences(here: Stamps, there: Stamps, last: Stamps, winner: Winner) -> tuple[list[str], list[str]]:
    """The paths to send and those to fetch, each folder before its files. One that its source lacks is deleted."""
    send: list[str] = []
    fetch: list[str] = []
    for path in sorted(here.keys() | there.keys()):
        if here.get(path) != there.get(path):
            sends = winner == "here" or (winner == "changed" and here.get(path) != last.get(path))
            (send if sends else fetch).append(path)
    return send, fetch
