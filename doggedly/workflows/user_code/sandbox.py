"""Temporal's sandbox as user code needs it, and the limit on computing without waiting."""

import os
import threading
import time
from dataclasses import replace
from typing import Any

from temporalio import workflow
from temporalio.worker import WorkflowInstance, WorkflowInstanceDetails
from temporalio.worker.workflow_sandbox import SandboxedWorkflowRunner, SandboxMatcher, SandboxRestrictions

from doggedly.core.bundles.determinism import OS_PATH_READS, PURE_OS

# Importing these afresh for every run would cost more than the run's own steps. Their modules hold no state of a run.
_PASSED_THROUGH = ("doggedly", "jinja2", "markupsafe", "pydantic_core", "annotated_types", "typing_inspection")

_MAX_CPU_SECONDS = 3
"""Of one activation. The wall clock does not count, as a busy machine must not fail a run."""

_activation = threading.local()


class _Runner(SandboxedWorkflowRunner):
    def create_instance(self, det: WorkflowInstanceDetails) -> WorkflowInstance:
        instance = super().create_instance(det)
        activate = instance.activate

        def timed(act: Any) -> Any:
            _activation.began = time.thread_time()
            try:
                return activate(act)
            except (SystemExit, KeyboardInterrupt) as error:
                raise RuntimeError("code outside the bundle tried to end the worker") from error

        instance.activate = timed  # type: ignore[method-assign]
        return instance


def runner() -> SandboxedWorkflowRunner:
    default = SandboxRestrictions.default.with_passthrough_modules(*_PASSED_THROUGH)
    members = default.invalid_module_members
    paths = SandboxMatcher(use=set(OS_PATH_READS), only_runtime=True)
    # Temporal's own rule also refuses `os.path.join`. Its `*` would hide the rule for `path`.
    impure = {*os.__all__} - {"stat", *PURE_OS}
    system = SandboxMatcher(children={"path": paths}, use=impure, only_runtime=True)
    members = replace(members, children={**members.children, "os": system})
    return _Runner(replace(default, invalid_module_members=members))


def overdue(steps: int) -> bool:
    """The clock decides once. A patch marker puts the step into history, and a replay goes by that alone."""
    if workflow.unsafe.is_read_only():
        return False
    if not workflow.unsafe.is_replaying() and time.thread_time() - _activation.began < _MAX_CPU_SECONDS:
        return False
    return workflow.patched(f"busy-at-step-{steps}")
