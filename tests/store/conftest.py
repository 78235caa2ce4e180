from contextlib import closing

import pytest

from doggedly.store.runs import Store
from tests.support.servers.postgres import any_postgres


@pytest.fixture(scope="session")
def postgres():
    with any_postgres() as server:
        yield server


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.program)])
def url(request, tmp_path):
    """An empty database of each kind."""
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/new folder/store.db"
    return request.getfixturevalue("postgres").create()


@pytest.fixture
def store(url):
    with closing(Store(url)) as store:
        yield store
