"""The `shell` validator: passes when a command exits 0."""

from doggedly.activities.lanes.lease import LaneLease
from doggedly.activities.validators.command import judge_command
from doggedly.model.payloads.requests import CheckRequest, Gate
from doggedly.model.payloads.verdicts import Verdict
from doggedly.model.task.validators import ShellValidator


async def judge_shell(lease: LaneLease, gate: Gate, validator: ShellValidator, request: CheckRequest) -> Verdict:
    return await judge_command(lease, gate, request, validator.config.command, validator.config.timeout_seconds)
