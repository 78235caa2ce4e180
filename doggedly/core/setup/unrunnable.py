"""Tells a check that cannot run on the base commit from one that runs and fails."""

import glob
import posixpath
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from doggedly.core.setup.detection import LANGUAGES
from doggedly.core.setup.project import Project, upwards
from doggedly.model.payloads.verdicts import Verdict

_LAST_LINES = 15
_PROGRAM = re.compile(
    r"(?:\S*sh|\S+: (?:line )?\d+): (?:line )?(?:\d+: )?([^\s:]+): (?:command )?not found$"
    r"|\S*make\S*: ([^\s:]+): (?:No such file or directory|Command not found)$"
    r"|\S*(?:env|xargs|find|timeout): (?:failed to run command )?\W?([\w.-]+)\W?: No such file"
    r"|\w+env: (\S+): command not found|.*\bspawn (\S+) ENOENT|.*Failed to spawn: `([^`]+)`"
    r"""|.*Command "([^"]+)" not found|.*[Cc]ommand not found: (\S+)|error: no such command: `([^`]+)`"""
)
_PATH = re.compile(
    r"""(?:No such file or directory:|can't open file|no such file or directory, \w+) ['"]([^'"\n]+)['"]"""
    r"|(?:^|: |open |read )([^\s:]+)(?: \(os error 2\))?: (?:[Nn]o such file|not found$)"
    r"""|file or directory not found: (\S+)|cannot (?:open|access) '?([^\s':]+)"""
    r"""|Cannot find module ['"]([./][^'"\n]+)""",
    re.MULTILINE,
)
_MODULE = re.compile(
    r"""No module named '?([\w.]+)|Cannot find (?:module|package) ['"]([@\w][^'"\n]*)"""
    r"""|Failed to resolve (?:import|entry for package) "([@\w][^"\n]*)|cannot load such file -- (\S+)"""
)
_FRAME = re.compile(r"""^(?:\s*File "([^"\n]+\.py)", line \d+|(\S+\.py):\d+: in )""", re.MULTILINE)
_TEST_FILE = re.compile(r"(^|/)(tests?/|test_|conftest)|_tests?\.py$|importlib|unittest/|runpy")
_TARGET = re.compile(
    r"""No rule to make target [`']([^']+)'\.  Stop|[Mm]issing script: "?([^\s"]+)|error: Script not found "([^"]+)"""
    r"""|Couldn't find a script named "([^"]+)|Don't know how to build task '([^']+)|Task '([^']+)' not found in"""
    r"""|Justfile does not contain recipe `([^`]+)|Unknown lifecycle phase "([^"]+)"""
)
_TARGET_FILES = ("Makefile", "package.json", "Rakefile", "justfile", "pom.xml", "build.gradle", "build.gradle.kts")
_SHELL_MISSES = re.compile(
    r"^\S*sh: (?:line )?\d+: (\S+): (?:(?:command )?not found|No such file or directory)$"
    r"|^\S*python\S*: No module named (\w+)$|^xargs: (\S+): No such file",
    re.MULTILINE,
)
_NO_MANIFEST = {
    "Makefile": "no makefile found|No rule to make target",
    "Cargo.toml": "could not find `Cargo.toml`",
    "go.mod": "go.mod file not found|does not contain main module",
    "pom.xml": "there is no POM in this directory",
    "Gemfile": "Could not locate Gemfile",
}
_NO_DEPENDENCIES = re.compile(
    r"^.*(pytest\S*: error: unrecognized arguments|Missing required plugins|Could not resolve (all )?dependenc"
    r"|Bundler::GemNotFound|Could not find gem|error: failed to (download|get `)|Couldn't find the node_modules state"
    r"|doesn't seem to have been installed|Cannot access \S+ .* in offline mode|Plugin \S+ .* could not be resolved"
    r"|module lookup disabled by|no matching package named|\w+env: version \S+ is not installed"
    r"|go: .*(dial tcp|requires go >=)|requires rustc \d"
    r"|replacement directory \.\./|failed to load manifest for dep).*",
    re.MULTILINE,
)
_NO_REVISION = re.compile(
    r"^fatal: (?:(?:ambiguous argument|bad revision|Not a valid object name|Invalid symmetric difference expression) "
    r"'?(?!HEAD)([^\s']+)|\S+: no merge base|'\S+' does not appear to be a git repository).*",
    re.MULTILINE,
)
INSTALLED = re.compile(r"(^|/)(\.?venv|node_modules|vendor/bundle)(/|$)")
_OURS = (".git/", ".doggedly/")
_TOOLS = {program for language in LANGUAGES for program in language.programs} | {
    *("make", "just", "docker", "cmake", "ctest", "ninja", "bazel", "java", "dotnet", "deno", "php", "composer"),
    *("python3", "pip", "hatch", "flake8", "pylint", "pyright", "black", "isort", "bandit", "pre-commit"),
    *("prettier", "biome", "playwright", "cypress", "gofmt", "staticcheck", "rustfmt", "clippy", "nextest"),
    *("rubocop", "shellcheck", "shfmt", "bats", "yamllint", "hadolint", "terraform", "jq"),
}
_BRANCH = re.compile(r"(main|master|develop|trunk|(origin|upstream)/\S+)(\.\.\S*)?")
_BUILT_IN = re.compile(
    r"[\[!({]+|test|true|false|echo|printf|exit|cat|grep|diff|cmp|ls|sleep|mkdir|touch|if|for|command"
)

_INSTALL = "Add a command that installs it, with --setup or environment.setup_commands."
CHECK_OUT_SUBMODULES = "Run `git submodule update --init --recursive` in the repository."
_BRING = (
    "Commit it, or pass --dirty. If git ignores it, list it under workspace.copy, "
    "or add the command that makes it with --setup."
)


@dataclass(frozen=True)
class Cause:
    what: str
    fix: str


@dataclass(frozen=True)
class Circumstances:
    project: Project
    request: str
    """The prompt and the goals, which name what the work is to create."""
    lane: str
    in_lane: Callable[[str], bool]
    """Given a path from the top."""
    find: Callable[[str], Iterable[str]] = lambda pattern: ()
    """The paths in the user's checkout that match a glob."""
    empty_submodules: Sequence[str] = ()

    def is_requested(self, name: str, *, as_stem: bool = False) -> bool:
        """With `as_stem`, "Add linting" names `lint`."""
        end = "" if as_stem else r"(?![\w-])"
        return re.search(rf"(?<![\w-]){re.escape(name)}{end}", self.request, re.IGNORECASE) is not None

    def from_top(self, path: str) -> str:
        return posixpath.relpath(posixpath.join(self.lane, self.project.folder, path), self.lane)

    def left_behind(self, *paths: str) -> str | None:
        """The first path that the user's checkout has and the lane lacks."""
        inside = (path for path in paths if not path.startswith("../"))
        return next((p for p in inside if self.project.installed(p) is not None and not self.in_lane(p)), None)

    def left_on_a_search_path(self, *names: str) -> str | None:
        """Like `left_behind`, for a file in a folder such as `tools/bin`, which only a search path would lead to."""
        roots = [glob.escape(folder) for folder in upwards(self.project.folder)]
        patterns = (
            posixpath.join(root, depth, glob.escape(name)) for root in roots for depth in ("*", "*/*") for name in names
        )
        found = (path for pattern in patterns for path in self.find(pattern))
        return self.left_behind(*(path for path in found if not INSTALLED.search(path) and not path.startswith(_OURS)))


def is_plain_pass(verdict: Verdict) -> bool:
    """Whether a check passed, with no sign that a part of it did not run."""
    return verdict.passed and not (_NO_REVISION.search(verdict.output) or _SHELL_MISSES.search(verdict.output))


def why_unrunnable(verdict: Verdict, facts: Circumstances, *, allow_failing: bool = False) -> Cause | None:
    """Why a check cannot run. None in doubt, since the work may well be to create what the check misses."""
    # The patterns take a path to end at a space, which the lane's own path may hold.
    verdict = verdict.model_copy(update={"output": verdict.output.replace(facts.lane, "/lane")})
    facts = replace(facts, lane="/lane")
    if verdict.score is None and (found := _unknown_revision(verdict, facts)):
        fix = "A lane has your branches as they were at the start, and no remote. Name one of them, and fetch nothing."
        return Cause(f"git says: {found[0]}", fix)
    some_pass = bool(verdict.score)
    if verdict.passed:
        return None if some_pass else next(_unnoticed(verdict, facts), None)
    if some_pass and allow_failing and not verdict.missing_program:
        return None
    causes = [*_submodules(verdict, facts), *_programs(verdict, facts)]
    causes += [*_paths(verdict.output, facts), *_modules(verdict.output, facts)]
    return next(iter(causes if some_pass else [*causes, *_entry_points(verdict.output, facts)]), None)


def leading_program(command: str) -> str | None:
    """The program that a command starts with. None for one that every machine has."""
    words = [word for word in command.split() if not re.match(r"\w+=", word)]
    return words[0] if words and not _BUILT_IN.fullmatch(words[0]) else None


def _named(found: re.Match[str]) -> str:
    return next(filter(None, found.groups()))


def _unknown_revision(verdict: Verdict, facts: Circumstances) -> re.Match[str] | None:
    """Git's error for a revision that the lane lacks.

    Tests of a program that calls git print the same words, and git says them of a file that is yet to be made.
    """
    for found in _NO_REVISION.finditer(verdict.output):
        name = found[1]
        if not name:
            if "git " in verdict.command or "no merge base" in found[0] or "'origin'" in found[0]:
                return found
        elif _BRANCH.fullmatch(name) or (name in verdict.command and not facts.is_requested(posixpath.basename(name))):
            return found
    return None


def _unnoticed(verdict: Verdict, facts: Circumstances) -> Iterator[Cause]:
    """The missing programs of a check that passed.

    `lint | tee log` and `test -z "$(lint)"` pass on any work if there is no such program. `a || b` allows for it.
    """
    for name in map(_named, _SHELL_MISSES.finditer(verdict.output)):
        is_run = re.search(rf"(?<![\w./<-])(?<!< ){re.escape(name)}(?![\w-])(?![^;&]*\|\|)", verdict.command)
        if is_run and (name in _TOOLS or INSTALLED.search(name) or not facts.is_requested(posixpath.basename(name))):
            missing = facts.left_behind(facts.from_top(name)) if "/" in name and not INSTALLED.search(name) else None
            what = f"{name} is not installed, and the check passes without it"
            yield _not_committed(missing) if missing else Cause(what, _INSTALL)


def _programs(verdict: Verdict, facts: Circumstances) -> Iterator[Cause]:
    """The missing programs of a check that failed.

    A wrapper may turn the shell's exit 127 into 1, so the last lines count too, unless tests ran.
    """
    lines = verdict.output.splitlines()
    if not verdict.missing_program:
        lines = [] if verdict.score or "(ignored)" in verdict.output else lines[-_LAST_LINES:]
    if verdict.summary.startswith("exit 126") and (found := re.search(r"(\S+): Permission denied", verdict.output)):
        yield Cause(f"{found[1]} is not executable", f"Commit its mode: git update-index --chmod=+x {found[1]}")
    for name in (_named(found) for line in lines if (found := _PROGRAM.match(line.strip()))):
        if "/" in name or (name not in _TOOLS and facts.is_requested(name, as_stem=_is_script(name, verdict))):
            continue
        if missing := facts.left_on_a_search_path(f"bin/{name}"):
            yield _not_committed(missing)
        else:
            yield Cause(f"{name} is not installed", f"{_INSTALL} If the work is to provide it, name it in the prompt.")


def _submodules(verdict: Verdict, facts: Circumstances) -> Iterator[Cause]:
    """The empty submodules that a failed check names."""
    for path in facts.empty_submodules:
        name = re.escape(posixpath.basename(path))
        if re.search(rf"(?<![\w.-]){name}(?![\w-])|\bsubmodule", f"{verdict.command}\n{verdict.output}"):
            yield Cause(f"the submodule {path} is not checked out", CHECK_OUT_SUBMODULES)


def _is_script(name: str, verdict: Verdict) -> bool:
    """Yarn and pnpm call a script that the project lacks a command."""
    return f'Command "{name}" not found' in verdict.output


def _paths(output: str, facts: Circumstances) -> Iterator[Cause]:
    for name in dict.fromkeys(map(_named, _PATH.finditer(output))):
        path = facts.from_top(name)
        if INSTALLED.search(path) and not facts.in_lane(path) and not path.startswith("../"):
            yield Cause(f"{path} is not installed", _INSTALL)
        elif facts.is_requested(posixpath.basename(path)):
            continue
        elif missing := facts.left_behind(path, f"{path}.js", f"{path}.ts"):
            yield _not_committed(missing)
        elif not (name.startswith("/") or facts.in_lane(path)) and facts.project.folder and facts.in_lane(name):
            yield _elsewhere(name, facts)


def _modules(output: str, facts: Circumstances) -> Iterator[Cause]:
    for found in list(_MODULE.finditer(output))[:100]:
        name = _named(found)
        is_python = found[0].startswith("No module")
        depth = 2 if name.startswith("@") else 1
        package = name.partition(".")[0] if is_python else "/".join(name.split("/")[:depth])
        roots = [posixpath.join(above, inner) for above in upwards(facts.project.folder) for inner in ("", "src")]
        files = [
            posixpath.join(root, name.replace(".", "/") + end) for root in roots for end in (".py", "/__init__.py")
        ]
        elsewhere = () if facts.is_requested(package) else (f"{package}.py", f"{package}/__init__.py")
        if is_python and (missing := facts.left_behind(*files) or facts.left_on_a_search_path(*elsewhere)):
            yield _not_committed(missing)
        elif is_python and name != package:
            continue  # Its package was found, so it is a part that the work may add.
        elif package in _TOOLS or _is_declared(package, facts.project) or _has_source(package, facts.project):
            yield Cause(f"{name} cannot be imported", _INSTALL)
        elif is_python and not facts.is_requested(package) and _imported_by_code(output[: found.start()]):
            yield Cause(f"{name} cannot be imported", f"{_INSTALL} If the work is to write it, name it in the prompt.")


def _is_declared(package: str, project: Project) -> bool:
    """Whether a manifest lists a package as a dependency, or the user has installed it."""
    spelt = re.sub(r"\\?[-_.]", "[-_.]", re.escape(package))
    listed = re.compile(rf"""(?im)(^\s*|["'/])(py(thon-)?)?{spelt}(?![\w.]|-[a-z])""")
    for folder in upwards(project.folder):
        if re.search(rf"""(?m)^\s*gem\s+["']{re.escape(package)}["']""", project.text(folder, "Gemfile")):
            return True
        if project.user_has(folder, f"node_modules/{package}"):
            return True
        needs = [project.data(folder, "package.json", key) or () for key in ("dependencies", "devDependencies")]
        if any(isinstance(names, dict) and package in names for names in needs):
            return True
        tables = [("project", "dependencies"), ("project", "optional-dependencies"), ("dependency-groups",)]
        tables += [("tool", "poetry", "dependencies"), ("tool", "poetry", "group")]
        texts = [repr(project.data(folder, "pyproject.toml", *keys)) for keys in tables]
        lists = (path for path in project.files if re.fullmatch(r".*requirements.*\.txt", path))
        texts += [
            project.read(path)
            for path in lists
            if folder in (posixpath.dirname(path), path.rpartition("/requirements/")[0])
        ]
        if any(map(listed.search, texts)):
            return True
    return False


def _has_source(package: str, project: Project) -> bool:
    """Whether the project holds a package, in a place from which only an install would make it importable."""
    return any(re.search(rf"(^|/)(src|lib)/{re.escape(package)}(\.py|/__init__\.py)$", path) for path in project.files)


def _imported_by_code(traceback: str) -> bool:
    """Whether the failed import is in code, and not in a test.

    A test may import what is yet to be written. Code that was there before needs what it imports.
    """
    frames = [_named(found) for found in _FRAME.finditer(traceback[-3000:])]
    return bool(frames) and not _TEST_FILE.search("/".join(frames[-1].split("/")[-2:]))


def _entry_points(output: str, facts: Circumstances) -> Iterator[Cause]:
    project = facts.project
    for name, sign in _NO_MANIFEST.items():
        if re.search(sign, output) and not project.has(project.folder, name) and not facts.is_requested(name):
            if missing := facts.left_behind(facts.from_top(name)):
                yield _not_committed(missing)
            elif any(project.has(above, name) for above in upwards(project.folder)):
                yield _elsewhere(name, facts)
    found = _TARGET.search(output) if project.has(project.folder, *_TARGET_FILES) else None
    if found and not facts.is_requested(target := _named(found), as_stem=True):
        fix = "Correct the check. If the work is to add it, name it in the prompt."
        yield Cause(f"the project has no target or script `{target}`", fix)
    if found := _NO_DEPENDENCIES.search(output):
        yield Cause(found[0].strip()[:300], "Add a command that installs what it lacks, with --setup.")


def _not_committed(path: str) -> Cause:
    return Cause(f"{path} is in your checkout, but not in the commit", _BRING)


def _elsewhere(name: str, facts: Circumstances) -> Cause:
    return Cause(
        f"there is no {name} in {facts.project.folder}, where the check starts",
        "Run doggedly in the folder that has it, or name that folder in workspace.folder.",
    )
