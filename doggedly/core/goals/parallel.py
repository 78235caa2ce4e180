"""How many goals are worked on at once, and how long finished work waits for more before it is checked."""

from doggedly.model.task.spec import Task

_MOST_BY_DEFAULT = 4
_BYTES_PER_LANE = 2 * 2**30
_BETWEEN_ARRIVALS, _IN_ALL = 0.15, 0.5
"""Parts of the time that a check takes."""


def room_on(cores: int, free_bytes: int) -> int:
    """How many agents, with their builds and tests, a machine takes at once."""
    return max(1, min(_MOST_BY_DEFAULT, cores, free_bytes // _BYTES_PER_LANE))


def needs_one_lane(task: Task) -> bool:
    """Whether goals hand on ignored files, or start a service whose port two lanes would share."""
    environment = task.environment
    has_own_network = environment.type != "local" or environment.limits_network
    shares_port = not has_own_network and any("DOGGEDLY_PORT" not in each.command for each in environment.services)
    return shares_port or judges_ignored_files(task)


def judges_ignored_files(task: Task) -> bool:
    validators = task.milestone_validators
    return bool(task.workspace.keep) or any(not (each.clean or each.reads_only_commits) for each in validators)


def patience(*, check: float, work: float, at_work: int, waited: float, since_last: float) -> float:
    """The seconds that the merge queue still waits for more work. All times are in seconds.

    Waiting pays only if goals end more often than once per check. `at_work` are running, and each takes about `work`.
    """
    if at_work * check <= work:
        return 0
    return max(0, min(_BETWEEN_ARRIVALS * check - since_last, _IN_ALL * check - waited))
