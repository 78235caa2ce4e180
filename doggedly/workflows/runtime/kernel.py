"""The kernel: one workflow execution's task and options, and the parts that own its state."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

from temporalio import workflow

from doggedly.model.agents import AgentSpec
from doggedly.model.payloads.machines import HookAnswer, HookCall
from doggedly.model.payloads.run import RunOptions, RunState
from doggedly.model.payloads.subruns import Relayed, SubrunInput
from doggedly.model.task.hitl import Trigger
from doggedly.model.task.spec import Task
from doggedly.model.task.spin import SpinDetection
from doggedly.model.task.strategies import Strategy
from doggedly.workflows.runtime import patches
from doggedly.workflows.runtime.acceptance import Acceptance
from doggedly.workflows.runtime.activities import ActivityRunner
from doggedly.workflows.runtime.checkpoints import Calls, Checkpoints
from doggedly.workflows.runtime.event_writer import WorkflowEventWriter
from doggedly.workflows.runtime.goals import Goals
from doggedly.workflows.runtime.halts import Halts
from doggedly.workflows.runtime.handlers import Handlers
from doggedly.workflows.runtime.inbox import Inbox
from doggedly.workflows.runtime.lanes import Lanes
from doggedly.workflows.runtime.notifications import Notifier
from doggedly.workflows.runtime.parent import ParentLink
from doggedly.workflows.runtime.placement import Placement
from doggedly.workflows.runtime.questions import Questions
from doggedly.workflows.runtime.quiescence import Quiescence
from doggedly.workflows.runtime.review_state import ReviewState
from doggedly.workflows.runtime.start import RunStart

T = TypeVar("T")
StrategyFunction = Callable[[Any, Any], Awaitable[None]]

_QUIET_SECONDS = 1


class Kernel:
    def __init__(
        self,
        task: Task,
        options: RunOptions,
        strategy_of: Callable[[Strategy], StrategyFunction],
        subrun: SubrunInput | None = None,
    ) -> None:
        """`subrun` is given in the child workflow of a script's `subrun`."""
        state = self._state = options.saved or RunState()
        self.task = task
        self.options = options
        self.strategy_of = strategy_of
        self.events = WorkflowEventWriter(state)
        self.quiescence = Quiescence()
        self.start = RunStart(state, task, mock=options.mock)
        self.acceptance = Acceptance(state, self.events, mock=options.mock)
        self.review = ReviewState(state)
        self.halts = Halts(state, task.resources, self.events, self.quiescence)
        self.questions = Questions(state, options.answers, self.events)
        self.checkpoints = Checkpoints(state)
        self.calls = Calls(state)
        self.inbox = Inbox(state, self.events)
        keeps_links = any(validator.reads_goal_links for validator in task.milestone_validators)
        self.goals = Goals(state, self.events, keeps_links=keeps_links)
        is_the_run = "/" not in workflow.info().workflow_id
        self.notifier = Notifier(state, task.hitl.channels if is_the_run and not options.mock else [], self.events)
        self.lanes = Lanes(subrun.lane if subrun else "")
        placement = Placement(state, task, self.events, self.quiescence, mock=options.mock)
        self.activities = ActivityRunner(self.events, self.quiescence, self.halts, placement)
        self.parent = ParentLink(self.events, self.quiescence, self.halts, subrun.heard) if subrun else None
        self.hooks = Handlers[Callable[[HookCall], HookAnswer]]()
        """Of the machine states whose sessions are running, by their machine's place."""
        self.children = Handlers[Callable[[str, Relayed], None]]()
        """Take the signals of the running child workflows, by workflow id."""
        self._singletons: dict[Callable[[], Any], Any] = {}

    def singleton(self, make: Callable[[], T]) -> T:
        """This execution's one result of `make`. A module's global would be shared by all runs of the worker."""
        if make not in self._singletons:
            self._singletons[make] = make()
        return cast(T, self._singletons[make])

    def judge(self, model: str | None = None) -> AgentSpec | None:
        spec = AgentSpec(type="mock") if self.options.mock else self.task.judging_agent
        return spec.model_copy(update={"model": model or spec.model}) if spec else None

    def may_ask(self, trigger: Trigger | None = None) -> bool:
        return not self.why_unattended(trigger)

    def why_unattended(self, trigger: Trigger | None) -> str:
        if self.options.unattended or not self.task.hitl.enabled:
            return "the run is unattended"
        return f"hitl.triggers lacks {trigger}" if trigger and trigger not in self.task.hitl.triggers else ""

    @property
    def spin(self) -> SpinDetection:
        spin = self.task.spin_detection
        asks_in_vain = spin.on_spin == "terminate_and_hitl" and "spin_detected" not in self.task.hitl.triggers
        return spin.model_copy(update={"on_spin": "terminate_and_retry"}) if asks_in_vain else spin

    @property
    def may_continue_as_new(self) -> bool:
        settled = self.quiescence.is_quiescent and self.events.idle and self.checkpoints.count > 0
        return settled and self.quiescence.history_is_long

    def options_with_state(self) -> RunOptions:
        """The input of the execution that follows continue-as-new."""
        return self.options.model_copy(update={"saved": self._state})

    def options_for_child(self, commit: str) -> RunOptions:
        state = RunState(
            origin=self._state.origin,
            hosts=self._state.hosts,
            setup_fallbacks=self._state.setup_fallbacks,
            head=commit,
            resources=self.halts.resources,
            confirmed=self.halts.confirmed,
            failed=self.calls.failures,
        )
        return self.options.model_copy(update={"saved": state, "answers": {}})

    async def close_abandoned_questions(self) -> None:
        """Closes the questions from before continue-as-new that nothing has asked again once the run is quiet."""

        def is_quiet() -> bool:
            return self.events.idle and not (self.quiescence.is_busy or self.halts.is_paused)

        questions = self.questions
        while questions.has_carried:
            await workflow.wait_condition(lambda: is_quiet() or not questions.has_carried)
            if not (questions.has_carried and patches.closes_abandoned_questions()):
                return
            with suppress(TimeoutError):
                # Branches that are ready but have not run yet look quiet too, so the quiet must last.
                await workflow.wait_condition(
                    lambda: not (is_quiet() and questions.has_carried), timeout=_QUIET_SECONDS
                )
                continue
            questions.close_carried()


def current() -> Kernel:
    return cast(Kernel, workflow.instance().kernel)
