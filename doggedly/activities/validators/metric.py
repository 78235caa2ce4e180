"""The `metric` validator: holds the number that a command prints against a threshold."""

from doggedly.activities.lanes.lease import LaneLease
from doggedly.activities.validators.command import judge_command
from doggedly.core.checks.metric import meets
from doggedly.model.payloads.requests import CheckRequest, Gate
from doggedly.model.payloads.verdicts import Verdict
from doggedly.model.task.validators import MetricValidator


async def judge_metric(lease: LaneLease, gate: Gate, validator: MetricValidator, request: CheckRequest) -> Verdict:
    """Compares the measured number with the threshold. A command that failed gives no score."""
    config = validator.config
    verdict = await judge_command(lease, gate, request, config.line, config.timeout_seconds)
    if not verdict.passed:
        return verdict
    if (number := verdict.number) is None:
        return verdict.model_copy(update={"passed": False, "summary": "printed no finite number on stdout"})
    passed = meets(number, config.direction, config.threshold)
    summary = f"measured {number:.10g}, and needs {config.wanted}"
    return verdict.model_copy(update={"passed": passed, "score": number, "summary": summary})
