"""The sync client is written out by hand, so these hold it to the async one."""

import inspect
import re

import pytest

from doggedly import AsyncClient, AsyncRun, Client, Run

PAIRS = [(Client, AsyncClient), (Run, AsyncRun)]


def methods(cls):
    return {name for name in vars(cls) if not name.startswith("_")}


def signature(method):
    """As text, in which `AsyncRun` reads `Run` and `AsyncIterator` reads `Iterator`."""
    return re.sub(r"\bAsync(?=Run\b|Iterator\b)", "", str(inspect.signature(method)))


@pytest.mark.parametrize(("sync", "asynchronous"), PAIRS)
def test_both_have_the_same_methods_with_the_same_signatures(sync, asynchronous):
    assert methods(sync) == methods(asynchronous)
    for name in methods(sync):
        assert signature(getattr(sync, name)) == signature(getattr(asynchronous, name)), name


def test_both_clients_are_made_alike():
    assert signature(Client) == signature(AsyncClient)
