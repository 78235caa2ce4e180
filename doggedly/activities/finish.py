"""The `finish` activity: hands an ended run's results over, and removes what it no longer needs."""

import os

from doggedly.activities.agents.common.settings_snapshot import kept_in
from doggedly.activities.context import Context, fresh_key, log, now, tells_of_full_disk
from doggedly.core.text import one_line
from doggedly.host.e2b_account import remove_run_sandboxes
from doggedly.host.secrets.answers import drop_secrets
from doggedly.host.secrets.shell_env import drop_env
from doggedly.model.errors import DoggedlyError
from doggedly.model.events import Notice
from doggedly.model.views.run import RunView
from doggedly.workspace import files
from doggedly.workspace.cluster_sync import mirrored
from doggedly.workspace.git import DiskFull
from doggedly.workspace.outputs.ignored import names_in
from doggedly.workspace.results import free_lanes, hand_over
from doggedly.workspace.user_repo.moves import followed


def finish(context: Context) -> None:
    """A run that did not succeed keeps its lanes and its variables, for `resume` and for a look."""
    store, run = context.store, context.run
    view, (task, _) = _view(context), store.definition(run)
    if is_over := view.status == "succeeded" or view.bad_setup:
        _free_lanes(context, view)
        drop_secrets(context.settings, run)
        view = _view(context)
    if not (view.origin and view.origin.shared):  # On a cluster, `wait` and `pull` hand over.
        for warning in hand_over(view, lambda: store.events(run), task, context.folder, context.shell_env()):
            if tells_of_full_disk(warning):
                raise DiskFull(warning)  # Tried again until there is room, as nobody may be there to pull.
            log.warning("results not handed over in full", warning=warning)
    failure = None if view.mock else remove_run_sandboxes(context.settings, run, task, context.shell_env())
    if failure and not view.bad_setup:
        store.append(run, {fresh_key(): Notice(at=now(), level="warning", text=failure)})
    if is_over:
        drop_env(context.settings, run)
    files.remove(kept_in(context.folder))


def _view(context: Context) -> RunView:
    view = context.store.view(context.run)
    return view.model_copy(update={"origin": view.origin and followed(view.origin, view.id)})


def _free_lanes(context: Context, view: RunView) -> None:
    settings = context.settings
    try:
        here = view.origin and mirrored(view.origin, view.id, settings.hubs, settings.hub, os.environ)
        folder = free_lanes(view.model_copy(update={"origin": here}), context.folder, context.shell_env())
    except (OSError, DoggedlyError) as error:  # Such as for files that a container wrote as root.
        log.warning("lanes not removed", error=str(error))
        return
    if folder:
        place = f"{folder} on {context.host}" if context.host else folder
        text = f"The work made ignored files, which are kept in {place}: {one_line(', '.join(names_in(folder)), 500)}"
        notice = Notice(at=now(), level="warning" if context.host else "info", text=text)
        context.store.append(context.run, {fresh_key(): notice})
