"""The conformance suite on the real Copilot CLI, OpenHands and OpenCode, which `make programs` installs."""

import json
import os
import shutil
from pathlib import Path

import pytest

from doggedly.testing import Call
from doggedly.testing.conformance import Conformance, Recorder

pytestmark = pytest.mark.slow

PROGRAMS = Path(__file__).parents[2] / ".programs"
NODE_BIN = PROGRAMS / "node/node_modules/.bin"
KEY = "dummy-key-for-the-scripted-model"
CACHE = {"XDG_CACHE_HOME": str(PROGRAMS / "cache")}
"""Copilot unpacks itself into the cache, which would take most of each test's time."""


class TestCopilot(Conformance):
    spec = {"type": "copilot", "model": "gpt-4.1", "extra": {"cli_bin": str(NODE_BIN / "copilot")}}

    def env(self, model, home):
        (home / "bin").mkdir()
        (home / "bin/node").symlink_to(shutil.which("node"))
        return CACHE | {
            "PATH": f"{home / 'bin'}:{os.defpath}",
            "COPILOT_OFFLINE": "true",
            "COPILOT_PROVIDER_BASE_URL": f"{model.url}/v1",
            "COPILOT_PROVIDER_API_KEY": KEY,
            "COPILOT_ALLOW_ALL": "true",  # A user's own setting must not lift the policy.
        }

    def command(self, line):
        return Call("bash", {"command": line, "description": "A command."})

    def edit(self, path, text):
        return Call("create", {"path": str(path), "file_text": text})

    def submit(self, value):
        return Call("doggedly-submit", value)

    def test_a_reader_has_only_the_reading_tools_and_submit(self, trial):
        trial.run(
            [self.submit({"answer": 1}), "Done."], runtime := Recorder(), access="read", schema={"type": "object"}
        )
        assert set(trial.model.requests[0].tools) == {"view", "grep", "glob", "doggedly-submit"}
        assert runtime.submitted == [{"answer": 1}]


class TestOpenHands(Conformance):
    spec = {
        "type": "openhands",
        "model": "anthropic/claude-sonnet-4-5",
        "extra": {"cli_bin": str(PROGRAMS / "openhands/bin/openhands")},
    }

    def env(self, model, home):
        return {
            "PATH": f"{PROGRAMS / 'openhands/bin'}:{os.defpath}",
            "LLM_BASE_URL": model.url,
            "LLM_API_KEY": KEY,
            # Without these it fetches prices, skills and news of updates.
            "LITELLM_LOCAL_MODEL_COST_MAP": "True",
            "GIT_ALLOW_PROTOCOL": "file",
            "FASTMCP_CHECK_FOR_UPDATES": "off",
        }

    def command(self, line):
        return Call("terminal", {"command": line, "security_risk": "LOW"})

    def edit(self, path, text):
        return Call("file_editor", {"command": "create", "path": str(path), "file_text": text, "security_risk": "LOW"})

    def submit(self, value):
        return Call("submit", value | {"security_risk": "LOW"})


class TestOpenCode(Conformance):
    spec = {
        "type": "opencode",
        "model": "anthropic/claude-sonnet-4-5",
        "extra": {"cli_bin": str(NODE_BIN / "opencode")},
    }

    def env(self, model, home):
        config = {
            "enabled_providers": ["anthropic"],
            "provider": {"anthropic": {"options": {"baseURL": f"{model.url}/v1", "apiKey": KEY}}},
            "permission": {"bash": "allow", "edit": "allow"},  # A user's own setting must not lift the policy.
        }
        return CACHE | {
            "OPENCODE_CONFIG_CONTENT": json.dumps(config),
            "OPENCODE_DISABLE_MODELS_FETCH": "1",
            "OPENCODE_DISABLE_DEFAULT_PLUGINS": "1",
            "npm_config_offline": "true",
        }

    def command(self, line):
        return Call("bash", {"command": line, "description": "A command."})

    def edit(self, path, text):
        return Call("write", {"filePath": str(path), "content": text})

    def submit(self, value):
        return Call("doggedly_submit", value)
