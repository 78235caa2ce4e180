"""A scripted model on loopback, so that real agent programs can be tested with no key and no network."""

from doggedly.testing.script import Call, HttpError, Once, Reply, Request, Script, Tokens, bash, submit
from doggedly.testing.server import ScriptedModel

__all__ = ["Call", "HttpError", "Once", "Reply", "Request", "Script", "ScriptedModel", "Tokens", "bash", "submit"]
