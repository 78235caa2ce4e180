"""Slack's messages and forms, within its limits on size.

Words that are not ours go in `rich_text` and `plain_text` elements, in which Slack reads no markup and no mention.
"""

import json
import re
from typing import Any

from doggedly.core.text import clip, headline, one_line, plain
from doggedly.model.payloads.questions import Question
from doggedly.views.notifications import facts, how_to_answer

Json = dict[str, Any]

ACTION = "answer"
"""Starts the id of every button, and names the form and its field."""
_MAX_BUTTONS = 25
_MAX_LABEL = 75
_MAX_INPUT = 3000
_STYLES = {"approve": {"style": "primary"}, "abort": {"style": "danger"}, "deny": {"style": "danger"}}
_ASKS_FOR = {"": "Your answer", "modify": "Your advice for the agent", "raise": "The new limit"}


def inert(text: str) -> str:
    """Escapes a message's `text`, in which `<...>` is a link or a mention. A word joiner spoils a bare `@channel`."""
    text = plain(text).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return re.sub(r"@(?=channel|here|everyone)", "@\u2060", text, flags=re.IGNORECASE)


def message(summary: str, *blocks: Json) -> Json:
    """`summary` is what a phone's lock screen shows."""
    return {"text": inert(one_line(summary, 300)), "blocks": list(blocks)}


def words(text: str, limit: int = 2900, *, code: bool = False, bold: bool = False) -> Json:
    element: Json = {"type": "text", "text": clip(plain(text), limit).strip("\n") or " "}
    if bold:
        element["style"] = {"bold": True}
    part = {"type": "rich_text_preformatted" if code else "rich_text_section", "elements": [element]}
    return {"type": "rich_text", "elements": [part]}


def note(heading: str, *lines: str | None) -> Json:
    rest = "\n".join(filter(None, lines))
    return message(heading, words(heading, 400, bold=True), *([words(rest)] if rest else []))


def question_message(run: str, question: Question, result: str | None = None) -> Json:
    return message(f"{run} asks: {headline(question.text, 200)}", *question_blocks(run, question, result))


def question_blocks(run: str, question: Question, result: str | None = None) -> list[Json]:
    """A question's blocks, with buttons until there is a `result`."""
    blocks = [words(question.text, 5000, code="\n" in question.text.strip())]
    if question.changes:
        blocks.append(words(question.changes, 1000, code=True))
    if lines := facts(question):
        blocks.append(words("\n".join(lines), 1800))
    if result:
        blocks.append(words(result, 1000, bold=True))
    elif question.secret:
        blocks.append(words(how_to_answer(run, question)))
    else:
        blocks += _buttons(run, question)
    return blocks


def _buttons(run: str, question: Question) -> list[Json]:
    labels = [one_line(choice, _MAX_LABEL) or "(blank)" for choice in question.choices[:_MAX_BUTTONS]] or ["Answer"]
    blocks = []
    if question.choices and labels != question.choices:
        labels = [one_line(f"{n}. {label}", 40) for n, label in enumerate(labels, 1)]
        listing = "\n".join(f"{n}. {one_line(choice, 500)}" for n, choice in enumerate(question.choices[:100], 1))
        blocks.append(words(f"{listing}\n{how_to_answer(run, question)}", 2000))
    buttons = [
        {"type": "button", "action_id": f"{ACTION}-{n}", "text": _label(label), "value": str(n)}
        | _STYLES.get(label, {})
        for n, label in enumerate(labels)
    ]
    return [*blocks, {"type": "actions", "block_id": f"{run} {question.id}", "elements": buttons}]


def takes_text(choice: str) -> bool:
    """Whether a choice opens the form. The choice is empty for a question that has none."""
    return choice in _ASKS_FOR


def form(question: Question, choice: str, state: Json) -> Json:
    """The modal that asks for text. Slack hands `state` back with the text."""
    field = {"type": "plain_text_input", "action_id": ACTION, "multiline": choice != "raise", "max_length": _MAX_INPUT}
    entry = {"type": "input", "block_id": ACTION, "label": _label(_ASKS_FOR[choice]), "element": field}
    return {
        "type": "modal",
        "callback_id": ACTION,
        "private_metadata": json.dumps(state),
        "title": _label("Doggedly"),
        "submit": _label("Send"),
        "close": _label("Cancel"),
        "blocks": [words(question.text), entry | {"optional": choice == "raise"}],
    }


def _label(text: str) -> Json:
    return {"type": "plain_text", "text": text, "emoji": False}
