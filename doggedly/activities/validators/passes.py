"""Remembers the latest passes, so that a gate's command is not run again on the same tree."""

from collections import OrderedDict

from doggedly.activities.lanes.lease import LaneLease
from doggedly.model.payloads.requests import CheckRequest, Gate
from doggedly.model.payloads.verdicts import Verdict
from doggedly.workspace.hub import Hub

_KEPT = 500
_NOT_PART_OF_IT = {"id": True, "weight": True, "runs": True, "n": True, "on_fail": True, "config": {"timeout_seconds"}}

_passes: OrderedDict[tuple[object, ...], Verdict] = OrderedDict()
"""In memory, where nothing that runs in a lane can add one."""


class Passes:
    def __init__(self, lease: LaneLease, gate: Gate, request: CheckRequest) -> None:
        """It blocks."""
        self._gate, self._commit = gate, request.commit
        self._keys: list[tuple[object, ...]] = []
        validator = gate.validator
        if request.reuses_passes and validator.clean and validator.depends_on_tree and not request.mock:
            git = Hub(request.site.origin, lease.context.run, lease.shell_env).git
            tree, head = git.tree_of(request.commit), git.tree_of(request.head or request.commit)
            settings = validator.model_dump_json(exclude=_NOT_PART_OF_IT)  # type: ignore[arg-type]
            key = lease.context.execution, request.stage == "final", settings, gate.base, gate.prove, tree
            # A suite is also held against the head's tests. What has passed does so against its own.
            self._keys = [(*key, head), (*key, tree)]

    def earlier(self) -> Verdict | None:
        found = _passes.get(self._keys[0]) if self._keys else None
        return found and found.model_copy(update={"gate": self._gate.id, "commit": self._commit, "reused": True})

    def note(self, verdict: Verdict) -> None:
        if verdict.passed:
            _passes.update(dict.fromkeys(self._keys, verdict.model_copy(update={"output": "", "stdout": ""})))
        while len(_passes) > _KEPT:
            _passes.popitem(last=False)
