import subprocess
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from doggedly.activities.lanes.paths import LanePaths
from doggedly.core.setup.relocation import Relocation
from doggedly.core.setup.variables import relocated

MOVE = Relocation(["/me/shop"], "/lanes/1")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("/me/shop/bin:/me/shop:/usr/bin", "/lanes/1/bin:/lanes/1:/usr/bin"),
        ("-I/me/shop/include --root=/me/shop", "-I/lanes/1/include --root=/lanes/1"),
        ("file:///me/shop/a sqlite:////me/shop/b", "file:///lanes/1/a sqlite:////lanes/1/b"),
        ("/me/shop-old /me/shop.bak /me/shopping /other/me/shop", None),
    ],
)
def test_only_paths_in_the_folder_move(before, after):
    assert MOVE.text(before) == (after or before)


def test_a_lane_inside_the_checkout_is_not_moved_again():
    assert Relocation(["/me"], "/me/lanes/1").text("/me/a /me/lanes/1/a") == "/me/lanes/1/a /me/lanes/1/a"


@pytest.mark.program
@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.text("a é'\"$`\\;*", min_size=1, max_size=6))
def test_a_command_gets_the_new_path_as_one_word_however_it_is_quoted(name):
    command = Relocation(["/me/shop"], f"/{name}").shell("""printf '%s\\n' /me/shop/a '/me/shop/a' "/me/shop/a" """)
    assert subprocess.check_output(["bash", "-c", command], text=True) == f"/{name}/a\n" * 3


def test_what_stays_in_the_checkout(tmp_path):
    repo, lane, link = tmp_path / "repo", tmp_path / "lane", tmp_path / "link"
    repo.mkdir()
    link.symlink_to(repo)
    files = {
        "key.json": "",
        "mine.sh": "pytest",
        "finds-itself.sh": "cd $(dirname $0)",
        "deleted.sh": "",
        "out.txt": "",
    }
    for name, text in files.items():
        (repo / name).write_text(text)
    env = {"HOME": "/nowhere", "PATH": f"{link}/bin:/bin", "KEY": f"{repo}/key.json", "TMPDIR": f"{repo}/tmp"}
    paths = LanePaths(repo, lane, "", env, "deleted.sh".__eq__)
    assert relocated(env, paths.of_variables) == env | {"PATH": f"{lane}/bin:/bin"}
    assert [name for name in files if str(repo) in paths.of_commands.shell(f"sh {repo}/{name}")] == ["mine.sh"]


def test_a_repository_of_dotfiles_keeps_the_users_tools(tmp_path):
    env = {"HOME": str(tmp_path), "PATH": f"{tmp_path}/.local/bin:{tmp_path}/notes/bin"}
    moved = [
        relocated(env, LanePaths(tmp_path, tmp_path / "l", folder, env, bool).of_variables) for folder in ("", "notes")
    ]
    assert [each["PATH"] for each in moved] == [env["PATH"], f"{tmp_path}/.local/bin:{tmp_path}/l/notes/bin"]


@pytest.mark.program
@pytest.mark.parametrize(
    "word",
    [
        "~/my\\ shop/a",
        '~/"my shop"/a',
        '"$HOME/my shop/a"',
        "\"${HOME}\"/'my shop'/a",
        "/me/my\\ shop/a",
        "/me/'my shop/a'",
    ],
)
def test_a_command_may_spell_the_folder_as_the_shell_allows(word):
    command = Relocation(["/me/my shop"], "/José's $lane", home="/me").shell(f"printf %s {word}")
    assert subprocess.check_output(["bash", "-c", command], text=True) == "/José's $lane/a"


def test_a_link_to_the_checkout_counts_wherever_it_is_named(tmp_path):
    (repo := tmp_path / "repo").mkdir()
    for name in ("one", "two"):
        (tmp_path / name).symlink_to(repo)
    env = {"HOME": str(tmp_path), "ROOT": f"{tmp_path}/one"}
    paths = LanePaths(repo, Path("/lane"), "", env, bool, ["cd ~/two && make"])
    assert relocated(env, paths.of_variables)["ROOT"] == "/lane"
    assert paths.of_commands.shell("cd ~/two && make") == "cd /lane && make"


def test_the_users_database_and_a_script_that_enters_the_checkout_do_not_stay(tmp_path):
    (repo := tmp_path / "repo").mkdir()
    (repo / "dev").write_bytes(b"SQLite format 3\0")
    (repo / "check.sh").write_text("cd ~/repo && make")
    env = {"HOME": str(tmp_path), "DATABASE_URL": f"sqlite:///{repo}/dev"}
    paths = LanePaths(repo, Path("/lane"), "", env, lambda path: False)
    assert relocated(env, paths.of_variables)["DATABASE_URL"] == "sqlite:////lane/dev"
    assert paths.of_commands.shell("sh ~/repo/check.sh") == "sh /lane/check.sh"
