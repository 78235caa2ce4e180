"""The environment variables of a lane's processes: the user's, without paths to their checkout or an editor."""

import os
import re
from collections.abc import Mapping
from dataclasses import replace

from doggedly.core.setup.relocation import Relocation

_WITHHELD = (
    # Set when the run was started from a git hook or alias. They would point the agent's git at the user's repository.
    *("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GIT_PREFIX"),
    # Each names a place that an install or a build would share with the user, and with other lanes.
    *("VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT", "UV_SYSTEM_PYTHON", "PIP_TARGET", "PIP_PREFIX", "PIP_USER"),
    *("PIP_PYTHON", "CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR"),
    *("DOGGEDLY_WEBHOOK_SECRET", "DOGGEDLY_SMTP_PASSWORD", "OLDPWD", "GIT_EXTERNAL_DIFF"),
)
_FIXED = {
    **dict.fromkeys(("EDITOR", "VISUAL", "GIT_EDITOR", "GIT_SEQUENCE_EDITOR", "GH_EDITOR", "BROWSER"), "true"),
    **dict.fromkeys(("PAGER", "GIT_PAGER", "MANPAGER", "GH_PAGER"), "cat"),
    "GIT_TERMINAL_PROMPT": "0",
    # An edit of a hard link would reach the manager's cache, and from there the user's own environments.
    "UV_LINK_MODE": "copy",
    "pnpm_config_package_import_method": "clone-or-copy",
    # These would keep an environment outside the lane, where it outlasts the run and reaches the clean checkout.
    "POETRY_VIRTUALENVS_IN_PROJECT": "true",
    "PIPENV_VENV_IN_PROJECT": "1",
}
_PNPM = {"npm_config_package_import_method": "clone-or-copy"}
"""For pnpm before version 11. npm warns of this variable, so it is set only where pnpm is installed."""
_USERS_OWN = re.compile(r"HOME|TMPDIR|XDG_\w+|DOGGEDLY_\w+|CLAUDE_CONFIG_DIR|CODEX_HOME|SHELL|_")


def lane_variables(shell: Mapping[str, str], *, has_pnpm: bool) -> dict[str, str]:
    kept = {name: value for name, value in shell.items() if name not in _WITHHELD}
    return kept | _FIXED | (_PNPM if has_pnpm else {})


def relocated(env: Mapping[str, str], relocation: Relocation) -> dict[str, str]:
    """Each path into the checkout leads into the lane. On a search path there is no exception."""
    always = replace(relocation, stays=lambda inside: False)

    def moved(name: str, value: str) -> str:
        if name.endswith("PATH") and (name == "PATH" or os.pathsep in value):
            return always.text(value)
        return value if _USERS_OWN.fullmatch(name) else relocation.text(value)

    return {name: moved(name, value) for name, value in env.items()}
