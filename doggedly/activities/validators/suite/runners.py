"""The registry of test runners whose results are recorded with the user's command unchanged."""

import json
import os
import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from doggedly.core.checks.suite.logs import cargo_facts, go_build_facts, go_facts, jvm_facts
from doggedly.core.checks.suite.reports import Fact, read_junit
from doggedly.host.files import write_private
from doggedly.workspace import files

MAX_REPORT_BYTES = 200_000_000
PLUGIN = Path(__file__).with_name("plugin")

Added = dict[str, tuple[str, str]]
"""By variable, the text that goes before its value, and the separator between them."""


@dataclass(frozen=True)
class Recording:
    """The places and settings of one run of a suite."""

    lane: Path
    hooks: Path
    """A copy of the `hooks` folder, in which the hooks also write."""
    tracked: Sequence[str]
    env: dict[str, str]
    ignore_failures: bool
    """Whether a runner is to exit 0 if only the tests that it reports have failed."""

    @property
    def journals(self) -> Path:
        return self.hooks / "journals"

    @property
    def logs(self) -> Path:
        return self.hooks / "logs"

    def holds(self, path: Path) -> bool:
        """Whether it is a file of the lane or of its scratch folder. The command may have left links to others."""
        return path.is_file() and any(files.is_within(root, path) for root in (self.lane, self.hooks.parent))

    def text(self, path: Path) -> str:
        """Empty for a file that a run did not get to write."""
        return read_bytes(path).decode(errors="replace") if self.holds(path) else ""


class Runner:
    marks: ClassVar[str] = ""
    """Matches a path in the repositories that may use the runner. No other gets its hooks."""
    program: ClassVar[str | None] = None
    """The program that `hooks/bin` has a shim for."""

    def __init__(self, recording: Recording) -> None:
        self.recording = recording

    def prepare(self) -> Added:
        """Readies a run, and returns the variables that load the hooks."""
        return {}

    def shell_settings(self) -> dict[str, str]:
        """The variables that the shim needs."""
        return {}

    def read(self, output: str) -> Iterable[Iterable[Fact]]:
        """What each start of the runner found, unless its hook writes a journal."""
        return ()


class Python(Runner):
    """pytest and unittest. There are two ways in, as a command may set either variable itself."""

    def prepare(self) -> Added:
        recording = self.recording
        startup, above = recording.hooks / "startup", recording.lane.parent
        startup.mkdir()
        write_private(startup / "sitecustomize.py", (PLUGIN / "at_startup.py").read_bytes(), durable=False)
        write_private(above / "conftest.py", (PLUGIN / "above_lanes.py").read_bytes(), durable=False)
        return {
            "DOGGEDLY_RECORDER": (str(PLUGIN), ""),
            "DOGGEDLY_JOURNALS": (str(recording.hooks / "settings.json"), ""),
            "PYTEST_ADDOPTS": (shlex.quote(f"--confcutdir={above}"), " "),
            "PYTHONPATH": (str(startup), os.pathsep),
            "TOX_OVERRIDE": ("testenv.pass_env+=PYTEST_ADDOPTS,DOGGEDLY_RECORDER,DOGGEDLY_JOURNALS", ";"),
        }


class Node(Runner):
    """`node --test`, Jest, Mocha and Vitest, each with its file in `hooks/node`."""

    marks = r"(^|/)package\.json$|test.*\.[cm]?[jt]s$"
    program = "node"

    @property
    def _option(self) -> str:
        return f"--require {json.dumps(str(self.recording.hooks / 'node' / 'preload.cjs'), ensure_ascii=False)}"

    def prepare(self) -> Added:
        # A task that Turborepo or Nx replays from its cache starts no runner.
        caches = {"turbo.json": "TURBO_FORCE", "turbo.jsonc": "TURBO_FORCE", "nx.json": "NX_SKIP_NX_CACHE"}
        uncached = {name: ("true", "") for file, name in caches.items() if file in self.recording.tracked}
        return {"NODE_OPTIONS": (self._option, " "), **uncached}

    def shell_settings(self) -> dict[str, str]:
        return {"node_option": self._option}


class Go(Runner):
    marks = r"(^|/)go\.mod$"
    program = "go"

    def read(self, output: str) -> Iterator[Iterable[Fact]]:
        for run in sorted(self.recording.logs.glob("go.*")):
            yield go_build_facts(self.recording.text(run / "output"))
            for log in sorted(run.glob("package.??????")):
                folder, _, printed = self.recording.text(log).partition("\n")
                yield go_facts(
                    self._import_path(Path(folder)), printed, self.recording.text(Path(f"{log}.code")).strip()
                )

    def _import_path(self, package: Path) -> str:
        for folder in (package, *package.parents):
            if module := re.search(r'^\s*module\s+"?([^\s"]+)', self.recording.text(folder / "go.mod"), re.MULTILINE):
                return str(module[1] / package.relative_to(folder))
        return os.path.relpath(package, self.recording.lane)


class Cargo(Runner):
    marks = r"(^|/)Cargo\.toml$"
    program = "cargo"

    def read(self, output: str) -> Iterator[Iterable[Fact]]:
        for run in sorted(self.recording.logs.glob("cargo.*")):
            yield cargo_facts(self.recording.text(run / "output"))


class _Jvm(Runner):
    """A build tool that writes JUnit XML by itself."""

    reports: ClassVar[tuple[str, str]]
    """The name of a module's build folder, and a glob in it."""
    summary: ClassVar[str]
    """Matches the lines of output that count failed tests, with the counts as groups."""

    def prepare(self) -> Added:
        # Gradle also takes this as a reason to run the tests again.
        for stale in list(self._reports()):
            stale.unlink()
        return {}

    def read(self, output: str) -> Iterator[Iterable[Fact]]:
        found = {os.path.relpath(path, self.recording.lane): read_bytes(path) for path in self._reports()}
        # Otherwise the exit code shows what the reports lack.
        printed = output if self.recording.ignore_failures else ""
        yield jvm_facts(self.program or "", read_junit(found, None), self.summary, printed)

    def _reports(self) -> Iterator[Path]:
        build, pattern = self.reports
        tracked = {os.path.dirname(path) for path in self.recording.tracked}  # noqa: PTH120
        for parent, folders, _ in os.walk(self.recording.lane):
            if build in folders:
                reports = filter(self.recording.holds, Path(parent, build).glob(pattern))
                yield from (r for r in reports if os.path.relpath(r.parent, self.recording.lane) not in tracked)
            # The projects under src/test and src/it are fixtures too, which tests build.
            skipped = (
                build,
                "node_modules",
                "fixtures",
                "testdata",
                *(("main", "test", "it") if parent.endswith("/src") else ()),
            )
            folders[:] = [name for name in folders if name not in skipped and not name.startswith(".")]


class Maven(_Jvm):
    marks = r"(^|/)pom\.xml$"
    program = "mvn"
    reports = ("target", "*-reports/TEST-*.xml")
    summary = r"Tests run: \d+, Failures: (\d+), Errors: (\d+), Skipped: \d+(?:, Flakes: \d+)?\s*$"
    _UNREAD = re.compile("reportsDirectory|disableXmlReport|invoker-plugin|frontend-maven-plugin")
    """With these, Maven would also ignore failures that are in no report that is read."""

    @property
    def _option(self) -> str:
        recording = self.recording
        poms = (recording.text(recording.lane / path) for path in recording.tracked if re.search(self.marks, path))
        safe = recording.ignore_failures and not any(map(self._UNREAD.search, poms))
        return "-Dmaven.test.failure.ignore=true" if safe else ""

    def prepare(self) -> Added:
        # The variable reaches ./mvnw, which the shim does not.
        option = self._option
        return super().prepare() | ({"MAVEN_OPTS": (option, " ")} if option else {})

    def shell_settings(self) -> dict[str, str]:
        return {"maven_option": self._option}


class Gradle(_Jvm):
    marks = r"(^|/)(build|settings)\.gradle(\.kts)?$"
    program = "gradle"
    reports = ("build", "test-results/**/TEST-*.xml")
    summary = r"^\d+ tests? completed, (\d+) failed"

    def prepare(self) -> Added:
        free = "BASH_ENV" not in self.recording.env
        return super().prepare() | ({"BASH_ENV": (str(self.recording.hooks / "gradlew.bash"), "")} if free else {})


RUNNERS: list[type[Runner]] = [Python, Node, Go, Cargo, Maven, Gradle]


def read_bytes(path: Path, limit: int = MAX_REPORT_BYTES) -> bytes:
    with path.open("rb") as stream:
        return stream.read(limit)
