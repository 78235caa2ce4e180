"""Reads a project's set-up and its test command from its lock files and manifests."""

import posixpath
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from doggedly.core.setup import node, python
from doggedly.core.setup.project import Project, Step, upwards

MAX_FOLDERS = 20
"""How many folders of one language are set up on their own."""
_MAVEN_OPTIONS = r"-o|--offline|(-s |--settings[ =]|-Dmaven\.repo\.local=)[\w./~$-]+"


@dataclass(frozen=True)
class Language:
    manifest: re.Pattern[str]
    """The name of a file that makes its folder a project."""
    programs: Sequence[str]
    """Those by which a check shows that it needs this language."""
    steps: Callable[[Project, str], list[Step]]
    check: Callable[[Project, str], str | None]
    traces: Sequence[str] = ()
    """What an install leaves in the project's folder."""


def _one(name: str, *commands: str) -> Callable[[Project, str], list[Step]]:
    return lambda project, folder: [Step(name, folder, commands)]


def _wrapper(project: Project, folder: str, script: str, program: str) -> str:
    """A build's own wrapper script, which pins the program's version, unless the check does without it."""
    found = next((above for above in upwards(folder) if project.has(above, script)), None)
    if found is None or project.checks_name(program):
        return program
    return posixpath.join(posixpath.relpath(f"/{found}", f"/{folder}"), script)


def _maven(project: Project, folder: str) -> str:
    return f"{_wrapper(project, folder, 'mvnw', 'mvn')} -B -q{_like_the_check(project, 'mvnw?', _MAVEN_OPTIONS)}"


def _gradle(project: Project, folder: str) -> str:
    return _wrapper(project, folder, "gradlew", "gradle") + _like_the_check(project, "gradlew?", "--offline")


def _like_the_check(project: Project, program: str, options: str) -> str:
    """The options with which the checks tell this program where dependencies come from."""
    calls = (call for check in project.checks for call in re.findall(rf"\b{program}( [^;&|\n]*)", check))
    return "".join(dict.fromkeys(found[0] for call in calls for found in re.finditer(rf" ({options})(?!\S)", call)))


def _node_check(project: Project, folder: str) -> str | None:
    script = project.data(folder, "package.json", "scripts", "test")
    if not isinstance(script, str) or "no test specified" in script:
        return None
    manager = node.manager_of(project, folder)
    return "bun run test" if manager == "bun" else f"{manager} test"


def _python_check(project: Project, folder: str) -> str:
    manager = python.manager_of(project, folder)
    return "pytest -q" if manager == "pip" else f"{manager} run pytest -q"


# Gems that are missing go into the lane, and not among the user's.
_BUNDLE = "bundle check || { bundle config set --local path vendor/bundle && bundle install; }"

LANGUAGES = (
    Language(
        re.compile(r"Cargo\.toml"),
        ("cargo", "rustc"),
        _one("cargo", "cargo fetch"),
        lambda project, folder: "cargo test",
    ),
    Language(
        re.compile(r"go\.(mod|work)"),
        ("go", "gotestsum", "golangci-lint"),
        lambda project, folder: (
            [] if project.has(folder, "vendor/modules.txt") else [Step("go", folder, ["go mod download"])]
        ),
        lambda project, folder: "go test ./...",
    ),
    Language(
        re.compile(r"package\.json"),
        (
            "npm",
            "npx",
            "pnpm",
            "yarn",
            "bun",
            "bunx",
            "node",
            "jest",
            "vitest",
            "mocha",
            "tsc",
            "eslint",
            "turbo",
            "nx",
        ),
        node.node_steps,
        _node_check,
        traces=("node_modules", ".pnp.cjs"),
    ),
    Language(
        python.MANIFEST,
        ("python", "pytest", "py.test", "uv", "poetry", "pdm", "pipenv", "tox", "nox", "mypy", "ruff", "coverage"),
        python.python_steps,
        _python_check,
        traces=[f"{name}/pyvenv.cfg" for name in python.VIRTUALENVS],
    ),
    Language(
        re.compile(r"(build|settings)\.gradle(\.kts)?"),
        ("gradle", "gradlew"),
        lambda project, folder: [Step("gradle", folder, [f"{_gradle(project, folder)} --no-daemon -q testClasses"])],
        lambda project, folder: f"{_gradle(project, folder)} test",
    ),
    Language(
        re.compile(r"pom\.xml"),
        ("mvn", "mvnw"),
        lambda project, folder: [Step("maven", folder, [f"{_maven(project, folder)} test-compile"])],
        lambda project, folder: f"{_maven(project, folder)} test",
    ),
    Language(
        re.compile("Gemfile"),
        ("bundle", "ruby", "rake", "rspec", "rails"),
        _one("bundler", _BUNDLE),
        lambda project, folder: "bundle exec rspec" if project.has(folder, ".rspec") else "bundle exec rake test",
        traces=("vendor/bundle",),
    ),
    Language(
        re.compile(r"mix\.exs"), ("mix",), _one("mix", "mix deps.get"), lambda project, folder: "mix test", ("deps",)
    ),
)


def detect(project: Project) -> list[Step]:
    """What to install for the working folder, for the folders that a check names, and wherever the user has."""
    places = [(language, _folders(project, language)) for language in LANGUAGES]
    named = [language for language, folders in places if folders and project.checks_name(*language.programs)]
    own = _nearest(project, [folder for _, folders in places for folder in folders])
    steps: dict[str, Step] = {}
    for language, folders in places:
        nearest = _nearest(project, folders)
        # With `make test`, or no check at all, any language of the working folder's own project may be needed.
        likely = language in named if named else nearest == own
        wanted = [nearest] if nearest is not None and (likely or project.user_has(nearest, *language.traces)) else []
        wanted += [folder for folder in folders if _is_named(project, folder) and (likely or not named)]
        wanted += [
            folder for folder in folders if _is_below(project, folder) and project.user_has(folder, *language.traces)
        ]
        if not wanted and not any(_nearest(project, others) is not None for _, others in places):
            wanted = [folder for folder in folders if posixpath.dirname(folder) == project.folder and language in named]
        for folder in list(dict.fromkeys(wanted))[:MAX_FOLDERS]:
            steps |= {step.key: step for step in language.steps(project, folder)}
    return list(steps.values())


def commands(project: Project, failed: Mapping[str, int] | None = None) -> list[str]:
    """The set-up commands. `failed` counts, by a step's key, the ways that did not work on the base commit."""
    lines = (step.lines(project.folder)[(failed or {}).get(step.key, 0) :] for step in detect(project))
    return [ways[0] for ways in lines if ways]


def usual_check(project: Project) -> str | None:
    """The command that most likely runs the tests. A Makefile leads, as the project's own entry point."""
    for target in ("test", "check"):
        if re.search(rf"(?m)^{target}\s*:", project.text(project.folder, "Makefile")):
            return f"make {target}"
    for language in LANGUAGES:
        if project.folder in _folders(project, language) and (check := language.check(project, project.folder)):
            return check
    inside = (posixpath.relpath(f"/{path}", f"/{project.folder}") for path in project.files)
    return (
        "pytest -q" if any(re.fullmatch(r"(tests/)?test_\w*\.py|conftest\.py|pytest\.ini", p) for p in inside) else None
    )


def _folders(project: Project, language: Language) -> list[str]:
    parts = (path.rpartition("/") for path in project.files)
    return sorted({folder for folder, _, name in parts if language.manifest.fullmatch(name)})


def _nearest(project: Project, folders: Sequence[str]) -> str | None:
    return next((folder for folder in upwards(project.folder) if folder in folders), None)


def _is_below(project: Project, folder: str) -> bool:
    return folder != project.folder and project.folder in upwards(folder)


def _is_named(project: Project, folder: str) -> bool:
    """Whether a check goes there, as `cd web && npm test` and `make -C web test` do."""
    path = re.escape(posixpath.relpath(f"/{folder}", f"/{project.folder}"))
    options = "cd|pushd|-C|--prefix|--dir|--cwd|--directory|--project|--manifest-path|-f"
    return any(
        re.search(rf"""(?<![\w-])({options})[ =]+["']?(\./)?{path}(?![\w.-])""", check) for check in project.checks
    )
