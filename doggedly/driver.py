"""The public names for writing an agent driver. Start with `Agent`, `Session` and `Runtime`."""

from doggedly.activities.agents.common.settings_snapshot import SettingsSnapshot
from doggedly.activities.agents.protocol import CAPABILITIES, CARRY_ON, Agent, Described, Diagnosis, Runtime, Session
from doggedly.activities.environments.venue import Needs, ProcessSpec, Sandbox, named_files
from doggedly.core.policy import PathBoundaries
from doggedly.core.sandbox.refusals import Refusal
from doggedly.host.transcripts import Transcript
from doggedly.model.agents import Access, AgentSpec, Effort, Ending, EndingKind, Permission, Role, Step, StepType, Usage
from doggedly.model.errors import DoggedlyError, InputError, SetupError

__all__ = [
    "CAPABILITIES",
    "CARRY_ON",
    "Access",
    "Agent",
    "AgentSpec",
    "Described",
    "Diagnosis",
    "DoggedlyError",
    "Effort",
    "Ending",
    "EndingKind",
    "InputError",
    "Needs",
    "PathBoundaries",
    "Permission",
    "ProcessSpec",
    "Refusal",
    "Role",
    "Runtime",
    "Sandbox",
    "Session",
    "SettingsSnapshot",
    "SetupError",
    "Step",
    "StepType",
    "Transcript",
    "Usage",
    "named_files",
]
