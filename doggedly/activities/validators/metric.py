"""The `metric` validator: holds the number that a command prints against a threshold."""

from doggedly.core.checks.metric import meets
from doggedly.model.payloads.verdicts import Verdict
from doggedly.model.task.validators import MetricConfig


def measured(verdict: Verdict, config: MetricConfig) -> Verdict:
    """From the verdict on the command itself. One that failed has no score."""
    if not verdict.passed:
        return verdict
    if (number := verdict.number) is None:
        return verdict.model_copy(update={"passed": False, "summary": "printed no finite number on stdout"})
    passed = meets(number, config.direction, config.threshold)
    summary = f"measured {number:.10g}, and needs {config.wanted}"
    return verdict.model_copy(update={"passed": passed, "score": number, "summary": summary})
