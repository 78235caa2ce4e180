"""The `merge` activity. It works in the hub, and needs no lane."""

from doggedly.activities.context import Context
from doggedly.core.checks.verification import merge_key
from doggedly.model.payloads.requests import Merged, MergeRequest
from doggedly.workspace.hub import Hub

_MAX_CONFLICTS = 1000


def merge(context: Context, request: MergeRequest) -> Merged:
    hub, redacted = Hub(request.origin, context.run, context.shell_env()), context.redactor().text
    message = redacted(request.message)
    if request.resolved:
        merged = hub.settle(request.ours, request.theirs, request.resolved.commit, message)
    else:
        merged = hub.merge(request.ours, request.theirs, message, squash=request.squash, start=request.start)
    stacked, top = {}, merged
    for each in () if merged.conflicts else request.behind:
        under = top.commit
        if (top := hub.merge(under, each.commit, redacted(each.message), squash=True, start=each.start)).conflicts:
            break
        stacked[merge_key(under, each.commit, each.message)] = top.commit
    return Merged(commit=merged.commit, conflicts=merged.conflicts[:_MAX_CONFLICTS], stacked=stacked)
