"""Runs a suite's command once in the lane, and reads what it reported."""

import glob
import os
import shlex
from pathlib import Path

from doggedly.activities.bench import Bench
from doggedly.activities.context import blocking
from doggedly.activities.environments.local import Finished
from doggedly.activities.validators.command import run_checked
from doggedly.host.files import write_private
from doggedly.model.suite import SuiteConfig, SuiteRun
from doggedly.rules.suite.reports import read_journals, read_junit
from doggedly.workspace.files import remove
from doggedly.workspace.git import readable

MAX_REPORT_BYTES = 200_000_000

_PLUGIN = Path(__file__).with_name("plugin")


async def run_suite(bench: Bench, config: SuiteConfig, *, probe: bool = False) -> tuple[SuiteRun, Finished]:
    journals, pattern = bench.scratch / "journals", config.junit_xml
    if pattern:
        for stale in await blocking(_reports, bench.path, pattern):
            stale.unlink()
    env = {} if pattern else await blocking(_recording, bench, journals)
    files = [] if pattern else [_PLUGIN, bench.path.parent / "conftest.py"]
    done = await run_checked(bench, config.command, config.timeout_seconds, probe=probe, env=env, files=files)

    def read() -> SuiteRun:
        if not pattern:
            return read_journals(map(_read, sorted(journals.glob("*"))), done.code)
        found = _reports(bench.path, pattern)
        return read_junit({readable(str(path.relative_to(bench.path))): _read(path) for path in found}, done.code)

    return await blocking(read), done


def _read(path: Path, limit: int = MAX_REPORT_BYTES) -> bytes:
    with path.open("rb") as stream:
        return stream.read(limit)


def _reports(lane: Path, pattern: str) -> list[Path]:
    """The JUnit reports among the files that a path, a folder or a glob names."""
    if (lane / pattern).is_dir():
        pattern = f"{glob.escape(pattern)}/**/*.xml"
    paths = {lane / pattern, *(lane / name for name in glob.glob(pattern, root_dir=lane, recursive=True))}  # noqa: PTH207
    inside = (path for path in paths if path.is_file() and path.parent.resolve().is_relative_to(lane.resolve()))
    return [path for path in inside if b"<testsuite" in _read(path, 65_536).replace(b"\0", b"")]


def _recording(bench: Bench, journals: Path) -> dict[str, str]:
    """The variables that load the recorder. There are two ways in, as a command may set either variable itself."""
    startup, above, env = bench.scratch / "startup", bench.path.parent.resolve(), bench.env
    for folder in (journals, startup):
        remove(folder)
        folder.mkdir()
    write_private(startup / "sitecustomize.py", (_PLUGIN / "at_startup.py").read_bytes())
    write_private(above / "conftest.py", (_PLUGIN / "above_lanes.py").read_bytes())
    option = shlex.quote(f"--confcutdir={above}")
    through_tox = "testenv.pass_env+=PYTEST_ADDOPTS,DOGGEDLY_RECORDER,DOGGEDLY_JOURNALS*"
    return {
        "DOGGEDLY_RECORDER": str(_PLUGIN),
        "DOGGEDLY_JOURNALS": str(journals),
        "DOGGEDLY_JOURNALS_LANE": str(bench.path),
        "DOGGEDLY_JOURNALS_ABOVE": str(above),
        "DOGGEDLY_JOURNALS_OPTION": option,
        "PYTEST_ADDOPTS": f"{option} {env.get('PYTEST_ADDOPTS', '')}",
        "PYTHONPATH": os.pathsep.join(filter(None, [str(startup), env.get("PYTHONPATH")])),
        "TOX_OVERRIDE": ";".join(filter(None, [env.get("TOX_OVERRIDE"), through_tox])),
    }
