"""A test's handle on a simulated run. It knows the run by its signals, its queries, its events and its saved state."""

from contextlib import suppress
from datetime import timedelta

from temporalio.service import RPCError

from doggedly.model.payloads.questions import Answer
from doggedly.model.payloads.run import CHECK_WORKFLOW, TASK_QUEUE, TASK_WORKFLOW, RunOptions
from doggedly.model.payloads.verdicts import Verdict
from doggedly.model.views.run import LiveStatus, RunView
from doggedly.views.projections.run import fold
from tests.support.histories import histories_at
from tests.support.stack import until

_TASK_TIMEOUT = timedelta(seconds=120)
"""So that a busy machine has no workflow task tried twice."""


class Run:
    def __init__(self, server, id, task, stand_ins):
        self.id, self.stand_ins = id, stand_ins
        self._server, self._task = server, task
        self._handle = server.client.get_workflow_handle(id)

    @property
    def view(self):
        return fold(RunView(id=self.id), self.events())

    @property
    def sessions(self):
        """In the order in which they began."""
        return list(self.stand_ins.sessions.values())

    @property
    def files(self):
        """Of the last accepted commit."""
        return self.stand_ins.repository.files(self.view.commit)

    @property
    def goals(self):
        return {goal.id: goal.status for goal in self.view.goals}

    @property
    def question(self):
        """The one open question."""
        [question] = self.view.questions
        return question

    def events(self, type=None):
        return [event for event in list(self.stand_ins.events.values()) if type in (None, event.type)]

    def requests(self, activity):
        return [request for name, request in self.stand_ins.requests if name == activity]

    def histories(self):
        return self._server.call(histories_at(self._server.address, self.id))

    def start(self, **options):
        args = [self._task, RunOptions(**options).model_dump(mode="json", exclude_defaults=True)]
        start = self._server.client.start_workflow
        started = self._server.call(
            start(TASK_WORKFLOW, args=args, id=self.id, task_queue=TASK_QUEUE, task_timeout=_TASK_TIMEOUT)
        )
        self._result = self._server.submit(started.result())
        self.until(lambda: self.view.execution == started.first_execution_run_id or self._result.done())
        return self

    def until(self, condition):
        def met():
            if self._server.errors:
                raise self._server.errors.pop()
            return condition()

        return until(met, seconds=60, interval=0.03)

    def wait(self, status="succeeded"):
        """Returns once the run has ended, is paused or waits for a person, and requires that to be `status`."""
        view = self.until(self._view_at_rest)
        assert view.status == status, view.reason
        return self

    def status(self):
        return self._server.call(self._handle.query("status", result_type=LiveStatus))

    def signal(self, name, payload=None):
        self._server.call(self._handle.signal(name, payload))
        return self

    def answer(self, choice, text=None, question=None):
        return self.signal("answer", Answer(question=(question or self.question).id, choice=choice, text=text))

    def stop(self):
        self._server.call(self._handle.cancel())
        self.until(self._result.done)
        return self.wait("stopped")

    def resume(self, **options):
        """Starts a run that has ended from its saved state, as `doggedly resume` does."""
        return self.start(saved=self.stand_ins.saved, **options)

    def check(self, validator):
        """As `doggedly check`."""
        options = RunOptions(saved=self.stand_ins.saved, unattended=True).model_dump(mode="json")
        return self._server.call(
            self._server.client.execute_workflow(
                CHECK_WORKFLOW,
                args=[self._task, options, validator],
                id=f"{self.id}/check-{validator}",
                task_queue=TASK_QUEUE,
                result_type=Verdict,
            )
        )

    def close(self):
        """Terminating would leave the workflow's coroutines to the garbage collector, in some later test."""
        if not self._result.done():
            with suppress(RPCError):  # It has just ended.
                self._server.call(self._handle.cancel())
            self._result.exception(timeout=60)

    def _view_at_rest(self):
        closed, view = self._result.done(), self.view
        if closed:
            if not view.ended or view.status == "succeeded":
                self._require_proof(self._result.result())
            return view
        if view.status not in ("waiting", "paused"):
            return None
        # The events may be behind a signal, and the query is not.
        live = self.status()
        return view if (live.status, live.questions) == (view.status, view.questions) else None

    def _require_proof(self, result):
        """In every test: a verified run delivers the commit that its proof names, and that the final gates saw."""
        view, stand_ins = self.view, self.stand_ins
        assert (result["verified"], result["commit"]) == (view.verified, view.commit)
        if view.verified:
            assert stand_ins.saved.proof.commit == stand_ins.saved.head == stand_ins.delivered
            passed = {verdict.commit for stage, verdict in stand_ins.checks if stage == "final" and verdict.passed}
            assert stand_ins.delivered in passed
