"""Screens a commit for secrets, large files and filtered files. No reason repeats a secret's value."""

from collections.abc import Collection, Iterable, Mapping, Sequence

from doggedly.core.paths import matching

MAX_FILE_BYTES = 50_000_000
MAX_TURNS = 3
"""How many turns a call gets while its work is rejected, before it fails."""
_LISTED = 20
_SAME_TEXT = ("", "cat")


def found_in(chunks: Iterable[bytes], secrets: Collection[bytes]) -> set[bytes]:
    """The secrets in a stream of bytes, also those that lie across two chunks."""
    found: set[bytes] = set()
    overlap, tail = max(map(len, secrets), default=0), b""
    for chunk in chunks:
        window = tail + chunk
        found.update(secret for secret in secrets if secret in window)
        tail = window[max(0, len(window) - overlap) :]
    return found


def is_too_large(path: str, size: int, allowed: Sequence[str]) -> bool:
    return size > MAX_FILE_BYTES and not matching([path], allowed)


def only_strips(settings: Mapping[str, str]) -> bool:
    """Whether a filter checks a file out as it is stored, as nbstripout does and git-crypt does not.

    A lane holds files as they are stored. So only such a filter can be applied to what an agent has edited there.
    """
    return not settings.get("process") and settings.get("smudge", "").strip() in _SAME_TEXT


def holds_secret(where: str, variable: str) -> str:
    return f"{where} holds the value of {variable}. Take it out, and read it from the environment when the code runs."


def too_large(path: str, size: int) -> str:
    return (
        f"{path} has {size:,} bytes, and the limit is {MAX_FILE_BYTES // 10**6} MB. Delete it, or list it in "
        ".gitignore. Only the task can allow it, under workspace.large_files."
    )


def under_filter(path: str, name: str, why: str = "") -> str:
    return (
        f"{path} is stored through the git filter `{name}`, which {why or 'a run cannot apply'}, so it would be "
        "committed unfiltered. Undo the change to it, and say what a person should put there."
    )


def some(reasons: Sequence[str]) -> list[str]:
    rest = len(reasons) - _LISTED
    return [*reasons[:_LISTED], f"And {rest:,} more."] if rest > 0 else list(reasons)


def rejection(reasons: Sequence[str]) -> str:
    """The prompt of the agent's next turn."""
    return (
        "Your work cannot be committed as it is:\n"
        + "".join(f"- {reason}\n" for reason in reasons)
        + "Your files are as you left them. Mend this, or all of the work is dropped. Then end as you were asked to, "
        "and give any report or result again, for the whole of the work."
    )


def failure(reasons: Sequence[str]) -> str:
    return f"the work cannot be committed: {' '.join(reasons)}"
