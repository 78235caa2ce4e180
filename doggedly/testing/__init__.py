"""Tests with no key and no network: a scripted model for real agent programs, and rehearsals of scripts."""

from doggedly.model.task.scripts import ShellResult
from doggedly.testing.rehearsal import InTurn, Recorded, Rehearsal, Unscripted, rehearse
from doggedly.testing.script import Call, HttpError, Once, Reply, Request, Script, Tokens, bash, report, submit
from doggedly.testing.server import ScriptedModel

__all__ = [
    "Call",
    "HttpError",
    "InTurn",
    "Once",
    "Recorded",
    "Rehearsal",
    "Reply",
    "Request",
    "Script",
    "ScriptedModel",
    "ShellResult",
    "Tokens",
    "Unscripted",
    "bash",
    "rehearse",
    "report",
    "submit",
]
