"""Runs a suite's command once in the lane, and reads what it reported."""

import glob
import json
import os
import re
import shlex
import shutil
from collections.abc import Collection, Sequence
from pathlib import Path

from doggedly.activities.context import blocking
from doggedly.activities.environments.local import Finished
from doggedly.activities.lanes.lease import LaneLease
from doggedly.activities.validators.command import run_checked
from doggedly.activities.validators.suite.runners import PLUGIN, RUNNERS, Added, Recording, Runner, read_bytes
from doggedly.core.checks.suite.reports import journal_facts, read_facts, read_junit, with_junit
from doggedly.model.task.suite import SuiteConfig, SuiteRun
from doggedly.workspace.files import is_within, remove
from doggedly.workspace.git import Git, readable

_HOOKS = Path(__file__).with_name("hooks")
_LOOKUP_SECONDS = 120


async def run_suite(lease: LaneLease, config: SuiteConfig, *, probe: bool = False) -> tuple[SuiteRun, Finished]:
    """Runs the command with the recording hooks.

    With `allow_failing`, the runners exit 0 for the failures that they record, and the caller judges those.

    So later steps of the command run, and its exit code stands for all that is not a recorded test.
    """
    for stale in await blocking(_junit_reports, lease, config):
        stale.unlink()
    recording = await blocking(_recording, lease, config)
    runners = [] if config.junit_xml and not config.allow_failing else _runners(recording)
    env = await blocking(_install, recording, runners, await _installed(lease, runners))
    files = [PLUGIN, recording.lane.parent / "conftest.py"] if runners else []
    done = await run_checked(
        lease, config.command, config.timeout_seconds, probe=probe, env=env, files=files, hidden=config.hidden_files
    )

    def read() -> SuiteRun:
        written = filter(recording.holds, sorted(recording.journals.glob("*")))
        journals = [journal_facts(read_bytes(path)) for path in written]
        logs = [found for runner in runners for facts in runner.read(done.output) if (found := list(facts))]
        run = read_facts([*journals, *logs], done.code, str(recording.lane))
        if not config.junit_xml:
            return run
        paths = _junit_reports(lease, config)
        reports = {readable(str(path.relative_to(lease.path))): read_bytes(path) for path in paths}
        return with_junit(run, read_junit(reports, done.code))

    return await blocking(read), done


def _junit_reports(lease: LaneLease, config: SuiteConfig) -> list[Path]:
    """The JUnit reports among the files that a path, a folder or a glob names, from the top or the working folder."""
    paths: set[Path] = set()
    for start in {lease.path, lease.cwd} if (named := config.junit_xml or "") else ():
        pattern = f"{glob.escape(named)}/**/*.xml" if (start / named).is_dir() else named
        paths |= {start / name for name in (named, *glob.glob(pattern, root_dir=start, recursive=True))}  # noqa: PTH207
    inside = (path for path in paths if path.is_file() and all(is_within(lease.path, p) for p in (path, path.parent)))
    return [path for path in inside if b"<testsuite" in read_bytes(path, 65_536).replace(b"\0", b"")]


def _recording(lease: LaneLease, config: SuiteConfig) -> Recording:
    # A container sees these folders only at the paths that they were mounted by.
    lane, scratch = (path if lease.sandbox.isolated else path.resolve() for path in (lease.path, lease.scratch))
    tracked = Git.of_user(lease.path, lease.shell_env).records("ls-files", "-z")
    return Recording(lane, scratch / "hooks", tracked, lease.env, config.allow_failing)


def _runners(recording: Recording) -> list[Runner]:
    paths = "\n".join(recording.tracked)
    return [runner(recording) for runner in RUNNERS if re.search(runner.marks, paths, re.MULTILINE)]


async def _installed(lease: LaneLease, runners: Sequence[Runner]) -> list[str]:
    """The runners' programs that are installed. A shim for a missing one would make `command -v` find it."""
    programs = [runner.program for runner in runners if runner.program]
    if not programs or not lease.sandbox.isolated:
        return [program for program in programs if shutil.which(program, path=lease.env.get("PATH"))]
    lookup = "; ".join(f"command -v {program} >/dev/null && echo {program}" for program in programs)
    found = (await lease.run(lookup, _LOOKUP_SECONDS)).stdout.split()
    return [program for program in programs if program in found]


def _install(recording: Recording, runners: Sequence[Runner], programs: Collection[str]) -> dict[str, str]:
    """Copies the hooks to where the command can read them, and returns the variables that load them."""
    hooks, shims = recording.hooks, recording.hooks / "bin"
    remove(hooks)
    if not runners:
        recording.journals.mkdir(parents=True)
        return {}
    shutil.copytree(_HOOKS, hooks, copy_function=shutil.copyfile)
    for folder in (hooks, shims):
        folder.chmod(0o700)  # The package may be installed read-only.
    for shim in shims.iterdir():
        shim.chmod(0o700 if shim.name in programs else 0o600)
    recording.journals.mkdir()
    recording.logs.mkdir()

    added: Added = {"PATH": (str(shims), os.pathsep)} if programs else {}
    variables = {"logs": str(recording.logs), "ignore_failures": json.dumps(recording.ignore_failures)}
    for runner in runners:
        added |= runner.prepare()
        variables |= runner.shell_settings()
    settings = {
        "lane": str(recording.lane),
        "journals": str(recording.journals),
        "ignore_failures": recording.ignore_failures,
        "added": added,
    }
    (hooks / "settings.json").write_text(json.dumps(settings))
    lines = [f"{name}={shlex.quote(value)}" for name, value in variables.items()]
    lines += ["hide() {", *(shlex.join(["remove", name, *addition]) for name, addition in added.items()), "}\n"]
    (hooks / "settings.sh").write_bytes(os.fsencode("\n".join(lines)))
    return {
        name: f"{text}{separator}{recording.env[name]}" if separator and recording.env.get(name) else text
        for name, (text, separator) in added.items()
    }
