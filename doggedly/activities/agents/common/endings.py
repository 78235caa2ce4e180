"""The endings that all drivers share: by HTTP status, for a spent account, and for an early exit."""

import re

from doggedly.activities.agents.common.limits import clip
from doggedly.model.agents import Ending, EndingKind

BY_STATUS: dict[int, EndingKind] = {
    401: "key_refused",
    402: "account_empty",
    403: "key_refused",
    408: "unavailable",
    429: "rate_limited",
}
_SPENT_ACCOUNT = re.compile(
    r"reached your (specified )?(workspace )?API usage limits|credit.balance.(is too low|exhausted)"
    r"|(spend|billing.hard).limit.(reached|exceeded)|(monthly|enforced|hard) spend(ing)? (limit|cap)"
    r"|organization_usage_limit_exceeded|insufficient_quota",
    re.IGNORECASE,
)


def provider_failure(kind: EndingKind, said: str, resets_at: float | None = None) -> Ending:
    """The ending for a provider's error. `said` must not be a model's words.

    A spend limit comes as a plain 400 or 429, and agents pass on only its message.
    """
    if _SPENT_ACCOUNT.search(said) and not (kind == "rate_limited" and resets_at):
        kind = "account_empty"
    return Ending(kind=kind, detail=clip(said, 4000), resets_at=resets_at if kind == "rate_limited" else None)


def early_exit(program: str, code: int | None, stderr: str) -> Ending:
    """The ending of a process that left in the middle of its turn. It has no `code` if it only closed its output."""
    if code is not None and (code < 0 or code > 128):
        return Ending(kind="crashed", detail=f"{program} was killed by signal {abs(code) % 128}.\n{stderr}".strip())
    how = "closed its output" if code is None else f"exited with code {code}"
    return Ending(kind="errored", detail=f"{program} {how} before its turn ended.\n{stderr}".strip())
