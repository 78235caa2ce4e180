"""The `warm_up` activity: readies a lane before a session or a check needs it."""

from doggedly.activities.context import Context
from doggedly.activities.lanes.locking import lease_lane
from doggedly.host.lanes import make_lanes_folder
from doggedly.model.payloads.requests import WarmUpRequest
from doggedly.workspace.lane_state import ANY_COMMIT


async def warm_up(context: Context, request: WarmUpRequest) -> None:
    """A lane that exists may hold a session's files, and is left alone."""
    is_clean = request.purpose == "clean"
    if not is_clean and (make_lanes_folder(context.settings.home, context.folder) / request.lane).exists():
        return
    async with lease_lane(context, request) as lease:
        if is_clean:
            await lease.make_clean(request.commit)
        elif lease.path.exists():
            return
        await lease.check_out(request.commit)
        if request.purpose == "files":
            await lease.make_virtualenvs()
        else:
            await lease.set_up()
        if request.purpose != "work":
            with lease.edit_state() as state:
                state.clean_for = request.commit if is_clean else ANY_COMMIT
