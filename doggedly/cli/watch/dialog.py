"""Asks the person for a choice, some text or both, and stays open with what was typed if that is refused."""

from collections.abc import Awaitable, Callable, Mapping

from rich.text import Text
from textual import events, work
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical, VerticalScroll
from textual.screen import ModalScreen
from textual.widgets import Input, OptionList, Static

from doggedly.core.text import plain
from doggedly.model.errors import DoggedlyError
from doggedly.model.payloads.questions import MAX_ANSWER_CHARS

Send = Callable[[str | None, str], Awaitable[None]]
"""Takes the choice and the text."""


class _Line(Input):
    def _on_paste(self, event: events.Paste) -> None:
        """`Input` would keep only the first line."""
        event.text = " ".join(event.text.splitlines())


class Dialog(ModalScreen[None]):
    AUTO_FOCUS = "OptionList, Input"
    BINDINGS = [
        Binding("escape", "dismiss"),
        Binding("pageup", "page(-1)", priority=True),
        Binding("pagedown", "page(1)", priority=True),
    ]

    def __init__(
        self, body: Text, send: Send, choices: Mapping[str, Text] = {}, *, prompt: str = "", secret: bool = False
    ) -> None:
        """With a `prompt`, the dialog has a line for text."""
        super().__init__()
        self._body, self._send, self._choices = body, send, choices
        self._line = _Line(placeholder=prompt, password=secret, max_length=MAX_ANSWER_CHARS, select_on_focus=False)
        self._menu = OptionList(*choices.values())
        self._status = Static(id="status")
        self._sending = False

    def compose(self) -> ComposeResult:
        with Vertical() as box:
            box.border_subtitle = " · ".join(self._key_hints())
            with VerticalScroll(can_focus=False):
                yield Static(self._body)
            if self._choices:
                yield self._menu
            if self._line.placeholder:
                yield self._line
            yield self._status

    def _key_hints(self) -> list[str]:
        hints = []
        if self._choices:
            hints.append("↑↓ choose")
            if self._line.placeholder:
                hints.append("tab text")
        if self._body.plain.count("\n") > 5:
            hints.append("pgup/pgdn read")
        return [*hints, "enter send", "esc cancel"]

    def on_mount(self) -> None:
        self._menu.highlighted = None  # Enter alone approves nothing.

    def action_page(self, pages: int) -> None:
        body = self.query_one(VerticalScroll)
        body.scroll_relative(y=pages * max(1, body.size.height - 1), animate=False)

    def on_option_list_option_selected(self) -> None:
        self._submit()

    def on_input_submitted(self) -> None:
        self._submit()

    @work
    async def _submit(self) -> None:
        if self._sending:
            return
        self._sending = True
        self._status.update(Text("Sending…", "dim"))
        index = self._menu.highlighted
        try:
            await self._send(None if index is None else list(self._choices)[index], self._line.value)
        except DoggedlyError as error:
            self._status.update(Text(plain(str(error)), "red"))
            self._line.focus()
        else:
            self.dismiss()
        finally:
            self._sending = False
