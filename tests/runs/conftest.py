from contextlib import closing

import pytest

from doggedly.testing import ScriptedModel
from tests.support.project import Project
from tests.support.stack import Home


@pytest.fixture(scope="session")
def shared_home(tmp_path_factory):
    with closing(Home(tmp_path_factory.mktemp("home"))) as home:
        yield home


@pytest.fixture
def p(shared_home, tmp_path):
    return Project(shared_home, tmp_path)


@pytest.fixture
def alone(tmp_path):
    """A project with a stack of its own, to break."""
    with closing(Home(tmp_path / "home")) as home:
        yield Project(home, tmp_path)


@pytest.fixture
def model():
    with ScriptedModel() as model:
        yield model
