"""pytest fixtures. Load them with `pytest_plugins = ["doggedly.testing.fixtures"]` in your top conftest.py."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path

import pytest

from doggedly.testing.server import ScriptedModel


@pytest.fixture
def scripted_model() -> Iterator[ScriptedModel]:
    """A running model. Set its `script` before the agent starts."""
    with ScriptedModel() as model:
        yield model


@pytest.fixture
def scripted_env(scripted_model: ScriptedModel, tmp_path_factory: pytest.TempPathFactory) -> dict[str, str]:
    """A whole environment for an agent: the scripted model, an empty HOME, and this Python first on PATH."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.defpath])
    return {"PATH": path, **scripted_model.env(tmp_path_factory.mktemp("home"))}
