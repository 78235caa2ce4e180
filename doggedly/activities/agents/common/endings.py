"""The endings that all drivers share: by HTTP status, and for an early exit."""

from doggedly.model.agents import Ending, EndingKind

BY_STATUS: dict[int, EndingKind] = {
    401: "key_refused",
    402: "account_empty",
    403: "key_refused",
    408: "unavailable",
    429: "rate_limited",
}


def early_exit(program: str, code: int | None, stderr: str) -> Ending:
    """The ending of a process that left in the middle of its turn. It has no `code` if it only closed its output."""
    if code is not None and (code < 0 or code > 128):
        return Ending(kind="crashed", detail=f"{program} was killed by signal {abs(code) % 128}.\n{stderr}".strip())
    how = "closed its output" if code is None else f"exited with code {code}"
    return Ending(kind="errored", detail=f"{program} {how} before its turn ended.\n{stderr}".strip())
