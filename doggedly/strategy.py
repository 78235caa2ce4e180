"""What the author of a strategy imports. The built-in strategies are written with the same primitives."""

from doggedly.model.errors import RunFailed as RunFailed
from doggedly.model.task.goals import Goal as Goal
from doggedly.workflows.primitives import *  # noqa: F403
from doggedly.workflows.user_code import asset as asset
