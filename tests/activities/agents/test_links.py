"""Drivers prepare folders that the last session could write."""

from pathlib import Path

from doggedly.activities.agents.acp import copilot_hooks
from doggedly.activities.agents.codex import home


def write(path, text="text"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def test_copilots_hooks_are_not_moved_through_a_link(tmp_path):
    lane, outside = tmp_path / "lane", tmp_path / "outside"
    write(outside / "mine")
    write(lane / ".git/doggedly-copilot-hooks/out/.bashrc")
    write(lane / ".github/hooks/a.json")
    (lane / "out").symlink_to(outside)
    copilot_hooks.put_back(lane)
    (lane / ".git/doggedly-copilot-hooks").symlink_to(outside)
    copilot_hooks.move_away(lane, Path())
    assert ([file.name for file in outside.iterdir()], (lane / ".github/hooks/a.json").exists()) == (["mine"], False)
    copilot_hooks.put_back(lane)
    assert (lane / ".github/hooks/a.json").exists()


def test_a_session_cannot_choose_the_settings_or_the_rules_folder_of_the_next_codex(tmp_path):
    write(tmp_path / "rules/a.rules", "rule")
    write(tmp_path / "config.toml", "mine")
    write(tmp_path / "doggedly/config.toml", "theirs")
    (tmp_path / "doggedly/rules").symlink_to(tmp_path / "rules")
    mirror = home.mirrored(tmp_path)
    assert ((mirror / "config.toml").read_text(), (tmp_path / "rules/a.rules").read_text()) == ("mine", "rule")
