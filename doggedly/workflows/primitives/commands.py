"""The `shell` primitive."""

import hashlib

from doggedly.core.text import headline
from doggedly.model.payloads.requests import ShellOutcome, ShellRequest
from doggedly.model.task.scripts import ShellResult
from doggedly.workflows.primitives.workspace import Workspace
from doggedly.workflows.runtime.kernel import current


async def shell(command: str, workspace: Workspace, *, timeout: float, key: str) -> ShellResult:
    """Runs a command, and if it exits 0 has the workspace adopt its changes. It is then not repeated under `key`."""
    kernel, work = current(), workspace.fork()
    if kernel.launch.mock:
        return ShellResult(exit_code=0)
    with work.in_lane() as work.lane:
        id = f"shell-{hashlib.sha256(key.encode()).hexdigest()[:12]}"
        request = ShellRequest(
            site=kernel.site, lane=work.lane, commit=work.commit, id=id, command=command, timeout=timeout
        )
        outcome = await kernel.call("shell", request, ShellOutcome, f"shell: {command}")
    await workspace.take_in(work, outcome.start, outcome.commit, headline(command))
    return outcome.result
