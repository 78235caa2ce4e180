"""The view's widgets. They draw only the rows that are in sight, however many there are."""

from collections import deque
from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

from rich.text import Text
from textual import events
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from doggedly.cli.watch import lines
from doggedly.cli.watch.feed import TAIL
from doggedly.cli.watch.lines import Line
from doggedly.views.report.sessions import NumberedSession
from doggedly.views.transcript import Row

_Item = TypeVar("_Item")


class _Lines(ScrollView, can_focus=False):
    def _show(self, count: int, line: Callable[[int], Text]) -> None:
        self._line = line
        self.virtual_size = Size(0, count)
        self.refresh()

    def render_line(self, y: int) -> Strip:
        index, width = self.scroll_offset.y + y, self.scrollable_content_region.width
        if index >= self.virtual_size.height:
            return Strip.blank(width, self.rich_style)
        # Joined to an empty text, because `render` leaves out a text's own style if it has no spans.
        segments = Text().append_text(self._line(index)).render(self.app.console)
        return Strip(segments).adjust_cell_length(width).apply_style(self.rich_style)


class Listing(_Lines):
    """A list that keeps its current item in sight."""

    class Clicked(Message):
        def __init__(self, pane: "Listing", index: int) -> None:
            super().__init__()
            self.pane, self.index = pane, index

    _current = 0

    def show(
        self, items: Sequence[_Item], word: Callable[[_Item], Line], current: int = 0, *, marked: bool = False
    ) -> None:
        def line(index: int) -> Text:
            text = word(items[index]).fitted(self.scrollable_content_region.width)
            return Text(text.plain, "reverse") if marked and index == current else text

        self.refresh(layout=len(items) != self.virtual_size.height)
        self._show(len(items), line)
        if current != self._current:
            self._current = current
            self.call_after_refresh(self.scroll_to_region, Region(0, max(0, current - 1), 1, 3), animate=False)

    def on_click(self, event: events.Click) -> None:
        if (at := event.get_content_offset(self)) and self.scroll_offset.y + at.y < self.virtual_size.height:
            self.post_message(self.Clicked(self, self.scroll_offset.y + at.y))


class Transcript(_Lines):
    """Follows the newest row, unless the reader has scrolled up."""

    def __init__(self, earlier: str) -> None:
        """`earlier` stands where older rows are left out."""
        super().__init__()
        self._earlier = Text(earlier, "dim")
        self._blocks: deque[tuple[Row, list[Text]]] = deque()
        self._cut = False
        self._detailed = False
        self._room = Size(0, 0)
        self.sessions: Mapping[str, NumberedSession] = {}
        self.lines: list[Text] = []

    def replace(self, rows: Sequence[Row], *, cut: bool) -> None:
        self._blocks.clear()
        self._cut = cut
        self.add(rows, follow=True)

    def add(self, rows: Sequence[Row], *, follow: bool = False) -> None:
        follow = follow or self.scroll_target_y >= self.max_scroll_y
        self._blocks += [(row, self._wrapped(row)) for row in rows]
        dropped = 0
        while len(self._blocks) > TAIL * (1 if follow else 10):  # What is being read stays for a while.
            dropped += len(self._blocks.popleft()[1])
        self._cut |= bool(dropped)
        self.lines = [self._earlier] if self._cut else []
        self.lines += [line for _, wrapped in self._blocks for line in wrapped]
        self._show(len(self.lines), self.lines.__getitem__)
        if follow or dropped:
            y = self.max_scroll_y if follow else self.scroll_y - dropped
            self.scroll_to(y=y, animate=False, immediate=True, force=True)

    def toggle_details(self) -> None:
        self._detailed = not self._detailed
        self._redraw()

    def on_resize(self) -> None:
        """A change of the virtual size comes here too."""
        size = self.scrollable_content_region.size
        if size != self._room:
            self._room = size
            self._redraw()

    def _redraw(self) -> None:
        self.replace([row for row, _ in self._blocks], cut=self._cut)

    def _wrapped(self, row: Row) -> list[Text]:
        margin = lines.margin(row, self.sessions.get(row.session or ""), max(2, len(str(len(self.sessions)))))
        body = lines.body(row, detailed=self._detailed)
        width = max(20, self._room.width - len(margin) - 1)
        brief = row.kind in ("call", "result") and not self._detailed
        wrapped = body.wrap(self.app.console, width, overflow="ellipsis" if brief else "fold", no_wrap=brief)
        return [Text.assemble(" " * len(margin) if n else margin, " ", line) for n, line in enumerate(wrapped)]
