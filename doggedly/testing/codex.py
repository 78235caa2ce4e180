"""What it takes to script Codex: its settings, and its model's tool calls."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from doggedly.testing.script import CODEX_SUBMIT, Call
from doggedly.testing.server import ScriptedModel

QUIET = """\
check_for_update_on_startup = false
web_search = "disabled"
analytics.enabled = false
features.plugins = false
features.apps = false
"""
"""Without these settings Codex calls its maker's other services."""


def env(model: ScriptedModel, home: str | os.PathLike[str]) -> dict[str, str]:
    """Writes settings into `home` that point Codex at `model` and nowhere else. Add a PATH, and inherit nothing."""
    provider = f'name = "scripted", base_url = "{model.url}/v1", env_key = "SCRIPTED_API_KEY"'
    config = Path(home, ".codex", "config.toml")
    config.parent.mkdir(parents=True, exist_ok=True)
    config.write_text(f'{QUIET}model_provider = "scripted"\nmodel_providers.scripted = {{ {provider} }}\n')
    return {"HOME": os.fspath(home), "SCRIPTED_API_KEY": "dummy-key-for-the-scripted-model"}


def command(line: str, **options: Any) -> Call:
    return Call("exec_command", {"cmd": line, **options})


def add_file(path: str | os.PathLike[str], text: str) -> Call:
    lines = "".join(f"+{line}\n" for line in text.splitlines())
    return Call("apply_patch", {"input": f"*** Begin Patch\n*** Add File: {path}\n{lines}*** End Patch"})


def submit(value: Any) -> Call:
    return Call(CODEX_SUBMIT, {"json": json.dumps(value)})


def report(outcome: str, summary: str, **more: Any) -> Call:
    return Call("doggedly__report", {"outcome": outcome, "summary": summary, **more})


def in_code(call: Call) -> Call:
    """The same call as a code-mode model makes it: from JavaScript. Doggedly's tools are called directly by all."""
    given: Mapping[str, Any] | str = call.input["input"] if call.name == "apply_patch" else call.input
    return Call("exec", {"input": f"text(await tools.{call.name}({json.dumps(given)}))"})
