"""Each activity's name, request and result. Histories hold these names, so none may change."""

from typing import Any, Generic, TypeVar, get_args

from doggedly.model.base import StoredModel
from doggedly.model.payloads import requests as r
from doggedly.model.payloads.notifications import Notification
from doggedly.model.payloads.run import Host, Origin
from doggedly.model.payloads.verdicts import Verdict

Request = TypeVar("Request", bound=StoredModel | None)
Result = TypeVar("Result")


class Activity(Generic[Request, Result]):
    """Both the workflow's call and the worker's function are typed from this declaration."""

    __orig_class__: Any

    def __init__(self, name: str, *, runs_commands: bool = False) -> None:
        self.name = name
        self.runs_commands = runs_commands
        """Whether its processes can hold a port, a file or a database that a check needs."""

    @property
    def result_type(self) -> Any:
        return get_args(self.__orig_class__)[1]


REGISTER = Activity[r.Registration, r.Registered]("register")
RECORD = Activity[r.Batch, None]("record")
CLAIM = Activity[r.Claim, Host]("claim")
PIN = Activity[r.PinRequest, Origin]("pin")
INHERIT = Activity[r.InheritRequest, None]("inherit")
SET_UP = Activity[r.SetUpRequest, r.SetUpResult | None]("set_up")
"""Histories of the first release hold no result."""
WARM_UP = Activity[r.WarmUpRequest, None]("warm_up", runs_commands=True)
SESSION = Activity[r.SessionRequest, r.SessionResult]("session", runs_commands=True)
SHELL = Activity[r.ShellRequest, r.ShellOutcome]("shell", runs_commands=True)
CHECK = Activity[r.CheckRequest, list[Verdict]]("check", runs_commands=True)
POLL = Activity[r.PollRequest, Verdict]("poll")
VACATE = Activity[r.LaneRequest, None]("vacate")
MERGE = Activity[r.MergeRequest, r.Merged]("merge")
CHANGES = Activity[r.ChangesRequest, list[str]]("changes")
QUESTION_CONTEXT = Activity[r.QuestionContextRequest, r.QuestionContext]("standing")
KEEP = Activity[r.LaneRequest, list[str]]("keep")
ARTIFACTS = Activity[r.Artifacts, None]("artifacts")
DELIVER = Activity[r.Delivery, str | None]("deliver")
NOTIFY = Activity[Notification, None]("notify")
FINISH = Activity[None, None]("finish")
