"""Packages are installed by the real pip, with no index."""

import json
import shutil
import subprocess
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from typer.testing import CliRunner

from doggedly.cli import app
from doggedly.loading.bundle import collect
from doggedly.loading.lookup import locate
from doggedly.loading.packages import install, registry
from doggedly.loading.packages.distributions import requirement_of
from doggedly.model.errors import DoggedlyError, InputError
from doggedly.testing import rehearse
from tests.support.paths import ROOT

EXAMPLE = ROOT / "examples" / "package"
# pip reads the last one upside down: with 0 it builds with the flit_core that is installed.
OFFLINE = {"PIP_CONFIG_FILE": "/dev/null", "PIP_NO_INDEX": "1", "PIP_NO_CACHE_DIR": "1", "PIP_NO_BUILD_ISOLATION": "0"}


def script(result="1", imports=""):
    return f"from doggedly import script\n{imports}\n@script()\nasync def main():\n    return {result}\n"


@pytest.fixture
def wheel(tmp_path, monkeypatch):
    """Writes a wheel where pip finds it by name. Its commands are its files, unless they are given."""
    folder = tmp_path / "wheels"
    folder.mkdir()
    for name, value in (OFFLINE | {"PIP_FIND_LINKS": str(folder), "DOGGEDLY_HOME": str(tmp_path / "home")}).items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(tmp_path)

    def write(name, files, version="1", needs=(), commands=None):
        commands = {Path(file).stem: f"{name}.{Path(file).stem}" for file in files} if commands is None else commands
        about = [f"Name: {name}", f"Version: {version}", *(f"Requires-Dist: {each}" for each in needs)]
        info = {
            "METADATA": ["Metadata-Version: 2.1", *about],
            "WHEEL": ["Wheel-Version: 1.0", "Root-Is-Purelib: true", "Tag: py3-none-any"],
            "entry_points.txt": ["[doggedly.commands]", *(f"{key} = {value}" for key, value in commands.items())],
            "RECORD": [],
        }
        with zipfile.ZipFile(path := folder / f"{name}-{version}-py3-none-any.whl", "w") as archive:
            for file, text in ({"__init__.py": ""} | files).items():
                archive.writestr(f"{name}/{file}", text)
            for file, lines in info.items():
                archive.writestr(f"{name}-{version}.dist-info/{file}", "\n".join(lines))
        return path

    return write


def cli(*args):
    done = CliRunner().invoke(app, list(map(str, args)), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


def refusal(*args):
    with pytest.raises(DoggedlyError) as caught:
        cli(*args)
    return str(caught.value)


def versions():
    listed = {each["name"]: each["version"] for each in json.loads(cli("packages", "--json"))}
    assert len(list(registry.sites().iterdir())) == len(listed)
    return listed


@pytest.mark.slow
def test_the_example_is_installed_from_a_path_and_each_kind_of_command_runs(p):
    p.env |= OFFLINE
    p.cli("install", EXAMPLE)
    try:
        assert list(p.run("upkeep/audit", "--files", "README", "--mock")["result"]) == ["README"]
        assert p.run("mend", "--file", "README", "--tests", "true", "--mock")["status"] == "succeeded"
        assert p.run("upkeep/changelog", "--mock")["status"] == "succeeded"
    finally:
        p.cli("uninstall", "upkeep")


def test_what_init_writes_verifies_and_runs(p):
    p.env |= OFFLINE
    p.cli("init", "--package", folder := p.root / "Team Flows")
    commands = p.json("verify", folder)["commands"]
    assert list(commands) == ["team-flows/approved-change", "team-flows/change"]
    assert "team-flows" not in p.cli("packages").stdout
    assert p.run(folder / "team_flows" / "approved_change.py", "--change", "x", "--mock")["status"] == "succeeded"


def test_init_writes_a_machine_and_overwrites_nothing(wheel, tmp_path):
    cli("init", "--machine")
    assert json.loads(cli("verify", "machine.py", "--json"))["task"]["strategy"]["kind"] == "machine"
    assert "exists already" in refusal("init", "--machine")
    cli("init", "--package", "flows")
    assert "exists already" in refusal("init", "--package", "flows")
    for name in ("json", "9lives", 'a"b'):
        assert "cannot name a package" in refusal("init", "--package", name)
        assert not (tmp_path / name).exists()


def test_a_git_url_upgrades_by_revision_and_another_source_needs_force(wheel, tmp_path):
    repo = shutil.copytree(EXAMPLE, tmp_path / "repo")
    git = "git init -q && git add -A && git -c user.name=T -c user.email=t@example.com commit -qm One && git tag v1"
    subprocess.run(git, shell=True, cwd=repo, check=True)
    cli("install", f"git+{repo.as_uri()}@v1")
    package = registry.find("upkeep")
    assert (package.source, package.origin) == (f"git+{repo.as_uri()}@v1", f"git+{repo.as_uri()}")
    done = rehearse(locate("audit"), {"files": ["a.py"]}, agents={"Report each defect": {"defects": ["leak"]}})
    assert done.result == {"a.py": ["leak"]}

    other = wheel("upkeep", {"go.py": script()}, "2")
    assert "add --force" in refusal("install", other)
    assert versions() == {"upkeep": "1.0.0"}
    assert "in place of 1.0.0" in cli("install", other, "--force")
    assert versions() == {"upkeep": "2"}


def test_an_upgrade_by_name_counts_only_if_every_command_verifies(wheel):
    wheel("kit", {"go.py": script("1")}, needs=["doggedly", "pydantic>=2", "absent; extra == 'more'"])
    cli("install", "kit")
    assert sorted(path.name for path in registry.find("kit").site.iterdir()) == ["kit", "kit-1.dist-info"]
    wheel("kit", {"go.py": script("open('x')"), "job.yaml": "promt: Work.", "fine.py": script()}, "2")
    said = refusal("install", "kit")
    assert "kit/go: kit/go.py:5: `open`" in said
    assert "kit/job: kit/job.yaml:1:" in said
    assert (versions(), rehearse(locate("kit/go")).result) == ({"kit": "1"}, 1)
    wheel("kit", {"go.py": script("3")}, "3")
    cli("install", "kit")
    assert (versions(), rehearse(locate("KIT/Go")).result) == ({"kit": "3"}, 3)
    cli("uninstall", "Kit")
    assert versions() == {}
    assert "no package called" in refusal("uninstall", "../kit")


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"commands": {}}, ["declares no commands"]),
        ({"commands": {"a": "kit.gone", "b": "kit.go:main", "c d": "kit.go"}}, ["no kit/gone.py", ":function", "name"]),
        ({"needs": ["doggedly>=99", "absent>=1"]}, ["needs doggedly>=99", "needs absent>=1, and none is installed"]),
    ],
)
def test_a_failed_install_leaves_nothing(wheel, keys, expected):
    said = refusal("install", wheel("kit", {"go.py": script()}, **keys))
    assert [part for part in expected if part not in said] == []
    assert versions() == {}


def test_changed_files_are_refused_with_the_fix(wheel):
    wheel("kit", {"go.py": script(), "job.yaml": "prompt: Work."})
    cli("install", "kit")
    assert "kit/job  Work." in cli("verify", "kit")
    path = locate("go")
    (path.parent / "extra.py").touch()
    for args in (("verify", "kit"), ("verify", "kit/job"), ("run", "go"), ("kit/go", "--help")):
        assert "doggedly install kit==1" in refusal(*args)
    with pytest.raises(InputError, match="have changed"):
        collect(path)
    assert "Cannot be run" in cli("packages")
    cli("install", "kit==1")
    cli("verify", "kit/go")

    registry.record_of("kit").write_text("{")
    assert "doggedly uninstall kit" in refusal("run", "kit/go")
    cli("verify", "review")
    cli("uninstall", "kit")
    assert versions() == {}


def test_a_package_imports_its_own_copy_of_another(wheel):
    files = {"go.py": script(), "words.py": "from doggedly import asset\nWORD = asset('w.txt')", "w.txt": "hi"}
    wheel("base", files, commands={"go": "base.go"})
    files = {
        "top.py": script("WORD", "from top import inner\nWORD = inner.WORD"),
        "inner.py": "from base.words import *",
    }
    wheel("top", files, needs=["base>=1"], commands={"go": "top.top"})
    cli("install", "base")
    cli("install", "top")
    assert "Name one: base/go, top/go" in refusal("run", "go")
    assert cli("completion", "words", "--", "run", "top/").split() == ["top/go"]
    assert cli("completion", "words", "--", "uninstall", "").split() == ["base", "top"]
    assert "top/go (package)" in cli("saved")
    cli("uninstall", "base")
    assert rehearse(locate("go")).result == "hi"


def test_installs_at_once_all_count_and_clear_away_a_killed_one(wheel):
    sources = [str(wheel(name, {"go.py": script()})) for name in ("one", "two")]
    (registry.sites() / "killed").mkdir(parents=True)
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda source: install.install(source, registry.Package.refuse_if_changed), sources))
    assert versions() == {"one": "1", "two": "1"}
    assert [each["error"] for each in json.loads(cli("packages", "--json"))] == [None, None]


def test_a_source_is_never_an_option(wheel):
    for source in ("--target=x", " -e .", "", "a\n-r b"):
        assert "is no source" in refusal("install", "--", source)
    assert "Check the path" in refusal("install", "./absent")
    assert "pip could not install it" in refusal("install", "absent --help")
    assert versions() == {}
    assert requirement_of("git@example.com:a/b.git") == "git+ssh://git@example.com/a/b.git"
    assert requirement_of("https://example.com/a/b.git@v2") == "git+https://example.com/a/b.git@v2"
