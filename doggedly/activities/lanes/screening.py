"""Commits and screens the work of a session or a command. Files enter a run in no other way."""

import os

from doggedly.activities.lanes.lease import LaneLease
from doggedly.core.checks.screening import some
from doggedly.workspace.hub import Hub
from doggedly.workspace.screening import Screen, Screened


def commit_screened(lease: LaneLease, start: str, message: str, name: str, since: str | None = None) -> Screened:
    """Commits the lane under `name`. `since` is the last commit that was not rejected, if `start` was."""
    site = lease.site
    message = lease.redacted(message)
    commit = lease.lane.commit(start, message, name)
    hub = Hub(site.origin, lease.context.run, lease.shell_env)
    secrets = {os.fsencode(value): variable for value, variable in lease.redactor.variables().items()}
    screen = Screen(hub, site.origin, lease.shell_env, secrets, site.workspace.large_files)
    screened = screen(since or start, commit, message)
    if screened.commit != commit:
        hub.store(screened.commit, name)
    return Screened(screened.commit, lease.redacted(some(screened.reasons)))
