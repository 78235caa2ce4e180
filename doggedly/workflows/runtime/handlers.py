"""Routes a query or a signal to the piece of work that it names, while that work runs."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Generic, TypeVar

T = TypeVar("T")


class Handlers(Generic[T]):
    def __init__(self) -> None:
        self._by_name: dict[str, T] = {}

    def get(self, name: str) -> T | None:
        return self._by_name.get(name)

    @contextmanager
    def registered(self, name: str, handler: T) -> Iterator[None]:
        self._by_name[name] = handler
        try:
            yield
        finally:
            self._by_name.pop(name, None)
