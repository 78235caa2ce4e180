"""A lane shares no file that it may write with the user."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from doggedly.activities.lanes import caches
from doggedly.activities.lanes.virtualenvs import Virtualenvs
from doggedly.core.setup.project import Project
from doggedly.core.setup.relocation import Relocation
from doggedly.model.errors import SetupError


def test_an_edit_in_node_modules_does_not_reach_the_cache(tmp_path):
    (cached := tmp_path / "cached").write_text("theirs")
    (linked := tmp_path / "lane/web/node_modules/.store/a/index.js").parent.mkdir(parents=True)
    linked.hardlink_to(cached)
    caches.copy_hard_links(tmp_path / "lane", ["package.json", "web/package.json"])
    assert linked.read_text() == "theirs"
    linked.write_text("edited")
    assert cached.read_text() == "theirs"


@pytest.mark.program
@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere Bun clones")
def test_bun_copies_whoever_installs(tmp_path):
    (tmp_path / "bun").write_text('#!/bin/sh\necho "$@"\n')
    (tmp_path / "bun").chmod(0o755)
    env = caches.own_variables({"PATH": str(tmp_path)}, tmp_path / "own", tmp_path / "build")
    said = subprocess.check_output(["/bin/sh", "-c", "bun add ms; bun test a"], env=env, text=True)
    assert said == "add --backend=copyfile ms\ntest a\n"


def test_cargo_does_not_build_in_the_folder_that_the_users_settings_name(tmp_path):
    env, build = {"PATH": str(tmp_path), "CARGO_HOME": str(tmp_path)}, tmp_path / "build"
    (tmp_path / "config.toml").write_text('[build]\n# target-dir = "/shared"\n')
    assert caches.own_variables(env, tmp_path, build) == {}
    (tmp_path / "config.toml").write_text('[build]\ntarget-dir = "/shared"\n')
    assert caches.own_variables(env, tmp_path, build) == {"CARGO_TARGET_DIR": str(build)}


def users(root, place, *commands):
    """The user's environment, with the project linked into it as `flit install --symlink` does."""
    (site := root / place / "lib/python3/site-packages").mkdir(parents=True)
    (root / place / "bin").mkdir()
    (root / place / "pyvenv.cfg").touch()
    (site / "shop").symlink_to(root / "repo/shop")
    for name in ("repo", "lane"):
        (root / name).mkdir(exist_ok=True)
    move, env = Relocation([str(root / "repo")], str(root / "lane")), {"HOME": str(root), "PATH": os.devnull}
    return Virtualenvs(root / "repo", root / "lane", root / "lane.venv", env, move, commands)


@pytest.mark.parametrize(
    ("place", "command", "copy"),
    [
        ("repo/.py311", ".py311/bin/pytest", "lane/.py311"),
        ("repo/.venv", "uv pip install -e .", "lane/.venv"),
        ("envs/shop", ". ~/envs/shop/bin/activate && pip install -e .", "lane.venv"),
    ],
)
def test_an_environment_that_a_command_uses_is_copied(tmp_path, place, command, copy):
    virtualenvs = users(tmp_path, place, command)
    assert virtualenvs.make(Project([], str), [command]) == [tmp_path / copy]
    assert (tmp_path / copy / "lib/python3/site-packages/shop").readlink() == tmp_path / "lane/shop"
    assert "envs/shop" not in virtualenvs.outside().shell(command)


def test_a_committed_link_to_the_users_environment_is_refused(tmp_path):
    virtualenvs = users(tmp_path, "envs/shop")
    for name in ("repo", "lane"):
        Path(tmp_path, name, ".venv").symlink_to(tmp_path / "envs/shop")
    with pytest.raises(SetupError, match="with no slash"):
        virtualenvs.make(Project([".venv"], str), [])


@pytest.mark.program
def test_a_later_lanes_environment_is_the_first_ones_at_its_own_place(tmp_path):
    (lanes := tmp_path / "it's lanes").mkdir()
    env = {"HOME": str(tmp_path), "PATH": f"{Path(sys.executable).resolve().parent}:{os.defpath}"}
    for name in ("1", "11"):
        (lanes / name).mkdir()
        move = Relocation([str(tmp_path / "repo")], str(lanes / name))
        [made] = Virtualenvs(tmp_path / "repo", lanes / name, lanes / f"{name}.venv", env, move).make(
            Project([], str), []
        )
        asked = [made / "bin/python3", "-c", "import sys; print(sys.prefix)"]
        assert subprocess.check_output(asked, text=True) == f"{made}\n"
    assert "lanes/11.venv" in (made / "bin/activate").read_text()
    assert [file for file in made.rglob("*") if file.is_file() and b"lanes/1.venv" in file.read_bytes()] == []
