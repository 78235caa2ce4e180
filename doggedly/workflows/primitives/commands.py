"""The primitives that run one command: `check`, `poll` and `shell`."""

import hashlib

from doggedly.core.calls import COMMAND_TIMEOUT, Duration, require_success, to_seconds
from doggedly.core.checks.ratchet import mocked
from doggedly.core.text import headline
from doggedly.model.payloads.activities import POLL, SHELL
from doggedly.model.payloads.requests import Gate, PollRequest, ShellRequest
from doggedly.model.task.scripts import Checked, ShellResult
from doggedly.model.task.validators import ShellConfig, ShellValidator
from doggedly.workflows.primitives.base_workspace import BaseWorkspace, adopt_result, in_lane, prefer_lane
from doggedly.workflows.primitives.gates import run_gates
from doggedly.workflows.primitives.workspace import default_workspace
from doggedly.workflows.runtime.kernel import current


async def check(
    command: str, *, workspace: BaseWorkspace | None = None, timeout: Duration = COMMAND_TIMEOUT
) -> Checked:
    """Runs a command on the workspace's commit, and throws away what it changes. The result is true if it passed."""
    validator = ShellValidator(id="check", config=ShellConfig(command=command, timeout_seconds=to_seconds(timeout)))
    gate = Gate(id="check", validator=validator)
    [(_, verdict)] = await run_gates([gate], workspace or default_workspace(), "attempt", with_output=True)
    return Checked(**dict(verdict))


async def poll(command: str, *, workspace: BaseWorkspace | None = None, timeout: Duration = 300) -> Checked:
    """Like `check`, for a command that is run again and again: it leaves no event, and the lane is not reset for it."""
    kernel, workspace = current(), workspace or default_workspace()
    if kernel.options.mock:
        return Checked(**dict(mocked("poll", workspace.commit)))
    with in_lane(workspace) as lane:
        request = PollRequest(
            site=kernel.start.lane_config,
            lane=lane,
            commit=workspace.commit,
            command=command,
            timeout=to_seconds(timeout),
        )
        return Checked(**dict(await kernel.activities.run(POLL, request, "poll")))


async def shell(
    command: str,
    *,
    workspace: BaseWorkspace | None = None,
    timeout: Duration = COMMAND_TIMEOUT,
    may_fail: bool = False,
    key: str | None = None,
) -> ShellResult:
    """Runs a command, and if it exits 0 merges what it changes. Else raises `CommandFailed`, unless `may_fail`.

    A command that has succeeded is never repeated under its `key`, which no other call of the run may have.
    """
    kernel, target, seconds = current(), workspace or default_workspace(), to_seconds(timeout)
    if kernel.options.mock:
        return ShellResult(exit_code=0)
    work = target.fork()
    key = key or kernel.calls.name_for(f"shell {work.commit} {command}")
    with in_lane(work) as lane:
        prefer_lane(work, lane)
        id = f"shell-{hashlib.sha256(key.encode()).hexdigest()[:12]}"
        request = ShellRequest(
            site=kernel.start.lane_config, lane=lane, commit=work.commit, id=id, command=command, timeout=seconds
        )
        outcome = await kernel.activities.run(SHELL, request, f"shell: {command}")
    await adopt_result(target, work, outcome.start, outcome.commit, headline(command))
    if not may_fail:
        require_success(command, outcome.result)
    return outcome.result
