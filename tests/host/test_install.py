import shlex
import sys
from importlib import metadata

import pytest

from doggedly.host.install import install_command, reinstall_command

WEB = ["fastapi>=0.115", "pygraphviz>=2", "sse-starlette>=2", "uvicorn>=0.30"]


@pytest.fixture
def prefix(tmp_path, monkeypatch):
    (folder := tmp_path / "doggedly-next").mkdir()
    monkeypatch.setattr(sys, "prefix", str(folder))
    installed_by(monkeypatch, "pip")
    return folder


def installed_by(monkeypatch, installer):
    read = metadata.PathDistribution.read_text
    monkeypatch.setattr(
        metadata.PathDistribution,
        "read_text",
        lambda self, name: installer if name == "INSTALLER" else read(self, name),
    )


def test_pip_gets_the_requirements_of_the_extra_and_of_the_extras_that_it_includes(prefix):
    assert shlex.split(install_command("web")) == [sys.executable, "-m", "pip", "install", *WEB]


def test_pipx_gets_the_name_of_its_environment(prefix):
    (prefix / "pipx_metadata.json").write_text("{}")
    assert shlex.split(install_command("web")) == ["pipx", "inject", "doggedly-next", *WEB]
    again = reinstall_command("claude-agent-sdk", only_binary=True)
    assert again.startswith("pipx runpip doggedly-next install --force-reinstall --no-deps --only-binary claude-agent-")
    assert "<0.3" in again


def test_a_uv_tool_keeps_its_source_and_its_extras(prefix, tmp_path):
    (clone := tmp_path / "my clone").mkdir()
    (clone / "pyproject.toml").touch()
    own = f'{{name = "doggedly", extras = ["slack"], editable = "{clone}"}}'
    (prefix / "uv-receipt.toml").write_text(f"[tool]\nrequirements = [{own}]\n")
    assert shlex.split(install_command("web")) == ["uv", "tool", "install", "--editable", f"{clone}[slack,web]"]


@pytest.mark.parametrize(
    "requirements",
    [
        '{name = "doggedly", directory = "/gone"}',
        '{name = "doggedly", git = "https://me:secret@example.com/doggedly.git"}',
        '{name = "doggedly", directory = "."}, {name = "six"}',
        "not toml",
    ],
)
def test_another_uv_tool_gets_the_requirements_alone(prefix, monkeypatch, requirements):
    installed_by(monkeypatch, "uv\n")
    (prefix / "uv-receipt.toml").write_text(f"[tool]\nrequirements = [{requirements}]\n")
    assert shlex.split(install_command("web")) == ["uv", "pip", "install", "--python", sys.executable, *WEB]
