"""The keys and values of a task file that are known but do not work yet. To build a feature is to delete its rows.

A place is a dotted path without list indices. A place within a strategy kind or validator type that does not work
starts with that kind or type. Words are separated by spaces.
"""

KEYS: dict[str, str] = {}

VALUES = {
    "environment.type": "e2b",
}


def keys_at(place: str) -> list[str]:
    return KEYS.get(place, "").split()


def values_at(place: str) -> list[str]:
    return VALUES.get(place, "").split()
