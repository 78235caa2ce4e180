"""Doggedly makes coding agents finish long jobs. The public names load on first use, so that the CLI starts fast."""

from typing import TYPE_CHECKING, Any

# A public name goes in both lists: the first is for type checkers and editors. A test holds the two together.
if TYPE_CHECKING:
    from doggedly.client.async_client import AsyncClient as AsyncClient
    from doggedly.client.async_client import AsyncRun as AsyncRun
    from doggedly.client.errors import TooLate as TooLate
    from doggedly.client.inbox import InboxItem as InboxItem
    from doggedly.client.sync_client import Client as Client
    from doggedly.client.sync_client import Run as Run
    from doggedly.core.machines.definition import Action as Action
    from doggedly.core.machines.definition import Allow as Allow
    from doggedly.core.machines.definition import Ask as Ask
    from doggedly.core.machines.definition import Choice as Choice
    from doggedly.core.machines.definition import Deny as Deny
    from doggedly.core.machines.definition import Embed as Embed
    from doggedly.core.machines.definition import Final as Final
    from doggedly.core.machines.definition import Hooks as Hooks
    from doggedly.core.machines.definition import Input as Input
    from doggedly.core.machines.definition import Machine as Machine
    from doggedly.core.machines.definition import Refuse as Refuse
    from doggedly.core.machines.definition import Route as Route
    from doggedly.core.machines.definition import State as State
    from doggedly.core.machines.definition import Submit as Submit
    from doggedly.core.machines.definition import ToolCall as ToolCall
    from doggedly.core.machines.definition import Wait as Wait
    from doggedly.loading.target import load as load
    from doggedly.model.errors import AgentFailed as AgentFailed
    from doggedly.model.errors import CommandFailed as CommandFailed
    from doggedly.model.errors import DoggedlyError as DoggedlyError
    from doggedly.model.errors import InputError as InputError
    from doggedly.model.errors import SetupError as SetupError
    from doggedly.model.errors import Unanswered as Unanswered
    from doggedly.model.events import Event as Event
    from doggedly.model.payloads.verdicts import Verdict as Verdict
    from doggedly.model.task.goals import Goal as Goal
    from doggedly.model.task.python_validator import CheckContext as CheckContext
    from doggedly.model.task.python_validator import CheckResult as CheckResult
    from doggedly.model.task.scripts import Budget as Budget
    from doggedly.model.task.spec import Task as Task
    from doggedly.model.views.run import RunSummary as RunSummary
    from doggedly.model.views.run import RunView as RunView
    from doggedly.workflows.primitives.base_workspace import Conflict as Conflict
    from doggedly.workflows.primitives.questions import Reply as Reply
    from doggedly.workflows.primitives.workspace import Workspace as Workspace
    from doggedly.workflows.scripts.api import Profile as Profile
    from doggedly.workflows.scripts.api import agent as agent
    from doggedly.workflows.scripts.api import ask as ask
    from doggedly.workflows.scripts.api import budget as budget
    from doggedly.workflows.scripts.api import check as check
    from doggedly.workflows.scripts.api import log as log
    from doggedly.workflows.scripts.api import now as now
    from doggedly.workflows.scripts.api import phase as phase
    from doggedly.workflows.scripts.api import profile as profile
    from doggedly.workflows.scripts.api import random as random
    from doggedly.workflows.scripts.api import restart as restart
    from doggedly.workflows.scripts.api import shell as shell
    from doggedly.workflows.scripts.api import sleep as sleep
    from doggedly.workflows.scripts.api import subrun as subrun
    from doggedly.workflows.scripts.api import uuid4 as uuid4
    from doggedly.workflows.scripts.definition import Script as Script
    from doggedly.workflows.scripts.definition import script as script
    from doggedly.workflows.scripts.fanout import parallel as parallel
    from doggedly.workflows.scripts.fanout import pipeline as pipeline
    from doggedly.workflows.user_code import asset as asset

_MODULES = {
    "Reply": "workflows.primitives.questions",
    "load": "loading.target",
    "AsyncClient": "client.async_client",
    "AsyncRun": "client.async_client",
    "Client": "client.sync_client",
    "Run": "client.sync_client",
    "TooLate": "client.errors",
    "InboxItem": "client.inbox",
    "DoggedlyError": "model.errors",
    "InputError": "model.errors",
    "SetupError": "model.errors",
    "Event": "model.events",
    "Verdict": "model.payloads.verdicts",
    "CheckContext": "model.task.python_validator",
    "CheckResult": "model.task.python_validator",
    "Goal": "model.task.goals",
    "Task": "model.task.spec",
    "RunSummary": "model.views.run",
    "RunView": "model.views.run",
    "asset": "workflows.user_code",
    "now": "workflows.scripts.api",
    "random": "workflows.scripts.api",
    "uuid4": "workflows.scripts.api",
    "Profile": "workflows.scripts.api",
    "agent": "workflows.scripts.api",
    "ask": "workflows.scripts.api",
    "budget": "workflows.scripts.api",
    "check": "workflows.scripts.api",
    "log": "workflows.scripts.api",
    "phase": "workflows.scripts.api",
    "profile": "workflows.scripts.api",
    "restart": "workflows.scripts.api",
    "shell": "workflows.scripts.api",
    "sleep": "workflows.scripts.api",
    "subrun": "workflows.scripts.api",
    "Script": "workflows.scripts.definition",
    "script": "workflows.scripts.definition",
    "parallel": "workflows.scripts.fanout",
    "pipeline": "workflows.scripts.fanout",
    "Workspace": "workflows.primitives.workspace",
    "Conflict": "workflows.primitives.base_workspace",
    "AgentFailed": "model.errors",
    "CommandFailed": "model.errors",
    "Unanswered": "model.errors",
    "Budget": "model.task.scripts",
    "Action": "core.machines.definition",
    "Allow": "core.machines.definition",
    "Ask": "core.machines.definition",
    "Choice": "core.machines.definition",
    "Deny": "core.machines.definition",
    "Embed": "core.machines.definition",
    "Final": "core.machines.definition",
    "Hooks": "core.machines.definition",
    "Input": "core.machines.definition",
    "Machine": "core.machines.definition",
    "Refuse": "core.machines.definition",
    "Route": "core.machines.definition",
    "State": "core.machines.definition",
    "Submit": "core.machines.definition",
    "ToolCall": "core.machines.definition",
    "Wait": "core.machines.definition",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'doggedly' has no attribute {name!r}")
    # `importlib` would bypass the sandbox's importer, and give a run a second copy of the module.
    return getattr(__import__(f"doggedly.{_MODULES[name]}", fromlist=[name]), name)


def __dir__() -> list[str]:
    return sorted([*globals(), *_MODULES])
