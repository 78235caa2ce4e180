"""The `inherit` activity: copies the parents' commits, git settings, records and artifacts to a fork or a merge."""

import shutil

from doggedly.activities.context import Context
from doggedly.host import durability
from doggedly.model.errors import InputError
from doggedly.model.payloads.requests import InheritRequest
from doggedly.store import forks
from doggedly.workspace.cluster_sync import mirrored, receive_artifacts, send_artifacts, share_profile
from doggedly.workspace.hub import Hub, hub_lock


def inherit(context: Context, request: InheritRequest) -> None:
    env = context.shell_env()
    hub, settings = Hub(request.origin, context.run, env), context.settings
    for parent in request.parents:
        mirrored(request.origin, parent.run, settings.hubs, settings.hub, env)
    with hub_lock(hub.path):
        for parent in reversed(request.parents):  # In a conflict, the first parent wins.
            parent_hub = Hub(request.origin, parent.run, env)
            if not (context.store.exists(parent.run) and parent_hub.folder.is_dir()):
                raise InputError(f"run {parent.run} has been forgotten, so nothing can start from it.")
            hub.keep_commits_of(parent_hub)
            hub.folder.mkdir(exist_ok=True)
            parent_hub.git_config.save(hub.folder / "profile.json")
    if hub.remote:
        share_profile(hub)
    forks.inherit(context.store.db, context.run, request.parents)
    for parent in reversed(request.parents):
        # Only the latest outputs are kept, and those say nothing of an earlier commit.
        outputs = context.settings.run_dir(parent.run) / "artifacts"
        receive_artifacts(request.origin, parent.run, outputs, env)
        if outputs.is_dir() and context.store.view(parent.run).commit == parent.commit:
            shutil.copytree(outputs, context.folder / "artifacts", dirs_exist_ok=True, ignore_dangling_symlinks=True)
            durability.sync_tree(context.folder / "artifacts")
    send_artifacts(hub, context.folder / "artifacts")
