"""Writes a proved set-up into doggedly.yaml, and keeps whatever else the file says."""

import io
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from doggedly.core.tasks.parse import add_checks
from doggedly.loading.defaults import REPOSITORY_FILE, repository_file
from doggedly.model.errors import InputError, SetupError
from doggedly.workspace import files


def setup_file(top: Path, folder: str) -> Path:
    """The file that a run in this folder reads. It is known before any spend."""
    found = repository_file(top / folder)
    if found and found.parent != top / folder:
        raise InputError(
            f"{found} holds the defaults here, and a new file would hide it. Run `doggedly setup` in its folder, "
            f"or copy it to {top / folder} first."
        )
    return found or top / folder / REPOSITORY_FILE


def write_setup(file: Path, folder: str, found: dict[str, Any]) -> None:
    yaml = YAML()
    yaml.width, yaml.preserve_quotes = 4096, True
    yaml.indent(mapping=2, sequence=4, offset=2)
    data = (yaml.load(file.read_text(encoding="utf-8-sig")) if file.exists() else None) or {}
    for key in ("workspace", "environment"):
        data[key] = data.get(key) or {}
    data["workspace"]["folder"] = folder or "."
    data["environment"]["setup_commands"] = found["setup_commands"]
    data["environment"].pop("services", None)
    if found["services"]:
        data["environment"]["services"] = found["services"]
    gates = data["milestone_validators"] = data.get("milestone_validators") or []
    if all(gate.get("config", {}).get("command") != found["check"] for gate in gates):
        add_checks(data, [found["check"]])
    yaml.dump(data, text := io.StringIO())
    try:
        files.write(file, text.getvalue())
    except OSError as error:
        raise SetupError(f"cannot write {file}: {error.strerror}. Save this there:\n{text.getvalue()}") from None
