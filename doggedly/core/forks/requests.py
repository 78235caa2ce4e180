"""A prompt for more work, with the requests whose work is there already."""

from doggedly.core.text import clip

_HEADING = "\n\n# Earlier requests\n"
_INTRO = "The work on these is in your folder already. Keep it, except where the request above changes it.\n\n"
_MAX_EARLIER_CHARS = 60_000


def with_earlier(prompt: str, earlier: str) -> str:
    """`earlier` may list still earlier requests. All stay in one list, oldest first."""
    latest, _, before = earlier.partition(_HEADING)
    if latest.strip() in prompt and not before:
        return prompt
    listed = "\n\n---\n\n".join(filter(None, [before.removeprefix(_INTRO), latest]))
    return f"{prompt}{_HEADING}{_INTRO}{clip(listed, _MAX_EARLIER_CHARS)}"
