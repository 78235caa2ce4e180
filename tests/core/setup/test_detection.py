import json
import shlex

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from doggedly.core.setup.detection import commands, detect, usual_check
from doggedly.core.setup.project import Project

PACKAGE = json.dumps({"scripts": {"test": "vitest"}, "devDependencies": {"vitest": "3"}})
LIBRARY = '[project]\nname = "x"\ndependencies = ["attrs>=23"]\n'
PNPM = "pnpm install --config.confirmModulesPurge=false --frozen-lockfile"


def project(files, *checks, folder="", user=None, lacks=(), **facts):
    installed = (user or {}).get
    return Project(files, files.__getitem__, folder, checks, installed, lambda name: name not in lacks, **facts)


@pytest.mark.parametrize(
    ("files", "setup", "check"),
    [
        ({"package.json": PACKAGE, "package-lock.json": ""}, ["npm ci"], "npm test"),
        ({"package.json": PACKAGE}, ["npm install --no-save"], "npm test"),
        ({"package.json": "{}"}, [], None),
        ({"package.json": PACKAGE, "pnpm-lock.yaml": ""}, [PNPM], "pnpm test"),
        ({"package.json": PACKAGE, "yarn.lock": ""}, ["yarn install --frozen-lockfile"], "yarn test"),
        ({"package.json": PACKAGE, "yarn.lock": "__metadata:"}, ["yarn install --immutable"], "yarn test"),
        (
            {"package.json": PACKAGE, "bun.lock": ""},
            ["bun install --backend=copyfile --frozen-lockfile"],
            "bun run test",
        ),
        ({"pyproject.toml": LIBRARY, "uv.lock": ""}, ["uv sync --inexact --frozen"], "uv run pytest -q"),
        ({"pyproject.toml": LIBRARY, "poetry.lock": ""}, ["poetry install --no-interaction"], "poetry run pytest -q"),
        ({"pyproject.toml": "[tool.ruff]"}, [], "pytest -q"),
        (
            {"pyproject.toml": LIBRARY + "[project.optional-dependencies]\ntests = []\ndev = []\ndocs = []"},
            ["pip install -e '.[tests]'"],
            "pytest -q",
        ),
        (
            {"pyproject.toml": '[dependency-groups]\ntest = ["a>1", {include-group = "b"}]\nb = ["c", "--x"]'},
            ["pip install 'a>1' c"],
            "pytest -q",
        ),
        (
            dict.fromkeys(["requirements.txt", "requirements-dev.txt", "requirements-docs.txt"], ""),
            ["pip install -r requirements.txt", "pip install -r requirements-dev.txt"],
            "pytest -q",
        ),
        ({"setup.py": "setup(extras_require={'test': ['six']})"}, ["pip install -e '.[test]'"], "pytest -q"),
        ({"Cargo.toml": ""}, ["cargo fetch"], "cargo test"),
        ({"go.mod": "", "Makefile": "test:\n"}, ["go mod download"], "make test"),
        ({"go.mod": "", "vendor/modules.txt": ""}, [], "go test ./..."),
        ({"pom.xml": "", "mvnw": ""}, ["./mvnw -B -q test-compile"], "./mvnw -B -q test"),
        ({"build.gradle.kts": ""}, ["gradle --no-daemon -q testClasses"], "gradle test"),
        ({"README": "", "tests/test_a.py": ""}, [], "pytest -q"),
    ],
)
def test_a_project_by_itself(files, setup, check):
    assert (commands(project(files)), usual_check(project(files))) == (setup, check)


def test_a_package_is_installed_from_the_top_of_its_workspace_and_built_if_the_user_has():
    root = json.dumps({"workspaces": ["packages/*"], "scripts": {"build": "tsc -b"}})
    files = {"package.json": root, "package-lock.json": "", "packages/app/package.json": PACKAGE}
    files |= {"packages/core/package.json": '{"main": "./dist/index.js"}', "examples/a/package.json": PACKAGE}
    assert commands(project(files, folder="packages/app/src")) == ["cd ../../.. && npm ci"]
    built = project(files, folder="packages/app", user={"packages/core/dist/index.js": "code"})
    assert commands(built) == ["cd ../.. && npm ci", "cd ../.. && npm run build"]
    assert commands(project(files, folder="examples/a")) == ["npm install --no-save"]


def test_of_several_languages_those_that_the_check_or_the_user_needs():
    files = {"go.mod": "", "requirements.txt": "", "my web/package.json": PACKAGE, "api/Cargo.toml": ""}
    assert commands(project(files, "go test ./...")) == ["go mod download"]
    assert commands(project(files, "make test")) == ["go mod download", "pip install -r requirements.txt"]
    assert commands(project(files, "cd api && cargo test")) == ["cd ./api && cargo fetch"]
    assert commands(project(files, "go test", user={"my web/node_modules": ""})) == [
        "go mod download",
        "cd './my web' && npm install --no-save",
    ]


def test_the_manager_is_the_one_that_the_user_has_and_works_with():
    both = {"package.json": PACKAGE, "yarn.lock": "", "package-lock.json": ""}
    assert commands(project(both, "npm test")) == commands(project(both, lacks=["yarn"])) == ["npm ci"]
    locked = {"pyproject.toml": LIBRARY, "uv.lock": ""}
    assert commands(project(locked, "pytest", user={".venv/pyvenv.cfg": "home = /usr"})) == ["pip install -e ."]
    assert commands(project(locked, "pytest", user={".venv/pyvenv.cfg": "uv = 0.9"}))[0].startswith("uv sync")


def test_a_virtual_environment_is_made_where_the_lane_would_lack_it():
    files = {"requirements.txt": ""}
    assert commands(project(files, "venv/bin/pytest")) == [
        "python3 -m venv venv",
        "venv/bin/pip install -r requirements.txt",
    ]
    assert commands(project(files, has_virtualenv=False))[0] == "python3 -m venv --system-site-packages .venv"


def test_a_way_that_failed_on_the_base_gives_way_to_the_next():
    found = project({"pyproject.toml": LIBRARY})
    [step] = detect(found)
    assert [commands(found, {step.key: failed}) for failed in range(3)] == [
        ["pip install -e ."],
        ["pip install 'attrs>=23'"],
        [],
    ]


VALUES = st.recursive(
    st.none() | st.integers() | st.text(max_size=8),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["test", "build", "a"]), inner, max_size=3)
    ),
    max_leaves=6,
)
KEYS = st.sampled_from(["workspaces", "scripts", "dependencies", "packageManager", "main", "exports"])


@settings(derandomize=True, deadline=None)
@given(st.dictionaries(KEYS, VALUES) | VALUES, st.text(max_size=30), st.text("ab $;'-", min_size=1, max_size=6))
def test_no_manifest_or_folder_name_breaks_detection_or_becomes_a_command(manifest, junk, name):
    files = {"package.json": json.dumps(manifest), f"{name}/package.json": PACKAGE, "pyproject.toml": junk}
    found = commands(project(files, user={f"{name}/node_modules": ""}))
    assert all(shlex.split(line)[:3] == ["cd", f"./{name}", "&&"] for line in found if line.startswith("cd "))
    assert any("npm" in line for line in found)


def test_a_build_gets_its_dependencies_where_the_check_does():
    assert commands(project({"pom.xml": ""}, "mvn -o -s ci.xml -Dtest=A test; ls -s x")) == [
        "mvn -B -q -o -s ci.xml test-compile"
    ]
    assert commands(project({"build.gradle": ""}, "gradle test --offline"))[0].startswith("gradle --offline ")
