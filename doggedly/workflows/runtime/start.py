"""What the run starts from: its pinned base, its set-up, and what a fork takes over from its parents."""

from functools import cached_property

from doggedly.core.tasks.walk import check_commands, parts
from doggedly.model.payloads.forks import Inheritance, Joining
from doggedly.model.payloads.requests import LaneConfig, SetUpResult
from doggedly.model.payloads.run import FollowUp, Origin, RunState
from doggedly.model.task.environment import Environment
from doggedly.model.task.spec import Task
from doggedly.model.task.strategies import StrategyBase


class RunStart:
    """Owns `origin`, what set-up found, `searchable`, `inheritance`, `joining`, `follow_up` and `prefix`."""

    def __init__(self, state: RunState, task: Task, *, mock: bool) -> None:
        self._state = state
        self._task = task
        self._mock = mock
        self._lane_config: LaneConfig | None = None

    @property
    def is_pinned(self) -> bool:
        return self._state.origin is not None

    @property
    def origin(self) -> Origin:
        """Without its notices, which requests need not repeat."""
        return self.lane_config.origin

    @property
    def origin_with_notices(self) -> Origin:
        assert self._state.origin
        return self._state.origin

    @property
    def lane_config(self) -> LaneConfig:
        if self._lane_config is None:
            task = self._task
            self._lane_config = LaneConfig(
                origin=self.origin_with_notices.model_copy(update={"notices": []}),
                workspace=task.workspace,
                environment=Environment(env=task.environment.env, setup_commands=[], sandbox=task.environment.sandbox)
                if self._mock
                else task.environment,
                handoff_files=task.handoff_files,
                checks=check_commands(task),
                setup_fallbacks=self._state.setup_fallbacks,
                allow=task.permissions.allow,
                hidden_files=[each.hidden_files for each in task.milestone_validators if each.hidden_files],
            )
        return self._lane_config

    @cached_property
    def watches_outside(self) -> bool:
        """Whether the run may wait for the world to change, so that a check's pass says nothing of a later time."""
        return any(strategy.listens for _, strategy in parts(self._task, StrategyBase))

    @property
    def has_slow_setup(self) -> bool:
        return self._state.slow_setup

    @property
    def room(self) -> int:
        return self._state.room

    @property
    def is_searchable(self) -> bool:
        return self._state.searchable

    @property
    def inheritance(self) -> Inheritance | None:
        return self._state.inheritance

    @property
    def joining(self) -> Joining | None:
        return self._state.joining

    @property
    def follow_up(self) -> FollowUp | None:
        return self._state.follow_up

    @property
    def is_update(self) -> bool:
        return self.follow_up is not None and self.follow_up.kind == "update"

    @property
    def goal_prefix(self) -> str:
        return self._state.prefix

    def note_registered(self, *, searchable: bool) -> None:
        self._state.searchable = searchable

    def pin(self, origin: Origin) -> None:
        self._state.origin = origin

    def note_set_up(self, result: SetUpResult) -> None:
        self._state.setup_fallbacks = result.fallbacks
        self._state.slow_setup, self._state.room = result.is_slow, result.room
        self._lane_config = None

    def note_follow_up_announced(self) -> None:
        assert self._state.follow_up
        self._state.follow_up.announced = True

    def note_inherited(self) -> None:
        self._state.inheritance = None
