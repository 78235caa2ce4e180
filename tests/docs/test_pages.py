"""The manual's links lead somewhere, its tasks load and its command lines exist."""

import re
import shlex

import pytest
import typer
from ruamel.yaml import YAML

from doggedly.cli import app
from doggedly.cli.launch.target_flags import options_of
from doggedly.core.tasks.parse import parse_task
from tests.support.manual import PAGES, blocks, prose
from tests.support.paths import ROOT

COMMANDS = typer.main.get_command(app).commands
OF_TARGETS = {"--files", "--base"}
"""Flags of the scripts in the examples."""

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_links_lead_somewhere(page):
    broken = []
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)(?:#([^)\s]*))?\)", prose(page)):
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{path}#{anchor}")
    assert broken == []


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in (ROOT / "docs").glob("*.md") if f"(docs/{page.name})" not in readme] == []


@each_page
def test_tasks_load_and_commands_exist(page):
    for block in blocks(page, "yaml"):
        assert parse_task({"prompt": "Work.", **YAML(typ="safe").load(block)}).prompt
    unknown = []
    for line in re.findall(r"^doggedly ([^|\n]*)", "".join(blocks(page, "sh")).replace("\\\n", ""), re.MULTILINE):
        name, *words = shlex.split(line, comments=True)
        if command := COMMANDS.get(name):
            command = getattr(command, "commands", {}).get(words[0] if words else "", command)
            flags = {word.partition("=")[0] for word in words if word.startswith("--")}
            unknown += flags - options_of(command).keys() - OF_TARGETS
        elif not (ROOT / "doggedly" / "bundled" / f"{name}.yaml").exists():
            unknown.append(name)
    assert unknown == []


@pytest.mark.parametrize("name", ["architecture.md", "development.md"])
def test_the_source_files_that_a_page_names_exist(name):
    paths = re.findall(r"`(\w+/[\w/]*(?:\.py)?)`", (ROOT / "docs" / name).read_text())
    assert len(paths) > 10
    assert [path for path in paths if not any((top / path).exists() for top in (ROOT, ROOT / "doggedly"))] == [
        path for path in paths if "VERSION" in path
    ]
