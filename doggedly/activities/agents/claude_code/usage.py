"""Counts each model call of one Claude Code process once.

The main agent's figures are final in the stream. A sub-agent's are final only in its transcript, and calls such as a
web search or a compaction appear only in the process's totals, which a resumed process may have carried over.
"""

import json
import uuid
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from doggedly.activities.agents.common.prices import Price, price
from doggedly.activities.agents.protocol import Runtime
from doggedly.model.agents import Usage

Frame = dict[str, Any]

_SEARCHES = "web_search_requests"
_IN_TOTALS = {
    "input_tokens": "inputTokens",
    "output_tokens": "outputTokens",
    "cache_read_input_tokens": "cacheReadInputTokens",
    "cache_creation_input_tokens": "cacheCreationInputTokens",
    _SEARCHES: "webSearchRequests",
}
"""The API's name of each figure, and that in Claude Code's totals."""


class UsageTracker:
    def __init__(self, runtime: Runtime, prices: Mapping[str, Price], projects: Path, conversation: str) -> None:
        self._runtime, self._prices = runtime, prices
        self._projects, self._conversation = projects, conversation
        self._offsets = {path: path.stat().st_size for path in self._transcripts()}
        self._open: Frame | None = None
        self._seen: set[str] = set()
        self._counted: dict[str, Counter[str]] = {}
        """By model."""
        self._ahead: Counter[str] = Counter()
        """What was counted from the totals, and may yet turn up in a sub-agent's transcript."""
        self._reconciled = 0.0
        self._unsettled = 0
        self._totals: Frame = {}
        self._model: str | None = None
        self.baseline: Frame | None = None
        """The totals by model when the process started. Without them the totals cannot be used."""
        self.context_window: int | None = None
        self.has_unpriced = False

    def stream(self, event: Frame) -> None:
        if event["type"] == "message_start":
            self._close()
            self._open = event["message"]
        elif event["type"] == "message_delta" and self._open:
            final = {name: value for name, value in event.get("usage", {}).items() if value is not None}
            self._open = self._open | {"usage": self._open["usage"] | final}
            self._close()
            self._count_rest()

    def whole(self, message: Frame) -> None:
        """Counts a main call that was not streamed, which is Claude Code's way out of a broken stream."""
        if message.get("stop_reason") and message.get("model") != "<synthetic>":
            self._count(message, main=True)

    def read_subagents(self) -> None:
        for path in self._transcripts():
            with path.open("rb") as transcript:
                transcript.seek(self._offsets.get(path, 0))
                while (line := transcript.readline()).endswith(b"\n"):
                    self._offsets[path] = transcript.tell()
                    try:
                        entry = json.loads(line)
                    except ValueError:  # The rest of a line that a crash cut short.
                        continue
                    if entry.get("type") == "assistant" and entry["message"].get("stop_reason"):
                        self._count(entry["message"], main=False)

    def totals(self, by_model: Frame) -> None:
        """Counts what only the totals show, and reports Claude Code's own dollars for models without a price."""
        self._totals = by_model or self._totals
        self._count_rest()
        if self.baseline is None or not self.has_unpriced:
            return
        usd = sum(
            total["costUSD"] - self.baseline.get(model, {}).get("costUSD", 0)
            for model, total in by_model.items()
            if total.get("costBasis") != "unknown" and price(_plain(model), Usage(), self._prices) is None
        )
        if usd > self._reconciled + 1e-9:
            known = all(total.get("costBasis") != "unknown" for total in by_model.values())
            owed = Usage(usd=usd - self._reconciled)
            settled = self._unsettled if known else 0
            self._runtime.usage(uuid.uuid4().hex, owed, model=self._model, settles=settled)
            self._reconciled = usd
            self._unsettled -= settled

    def finish(self) -> None:
        """Reports what is left, once the process has exited and its transcripts are whole."""
        self._close()
        self.read_subagents()
        self.totals(self._totals)

    def _transcripts(self) -> list[Path]:
        return list(self._projects.glob(f"*/{self._conversation}/subagents/**/agent-*.jsonl"))

    def _close(self) -> None:
        """A call that was cut short is billed too, and is counted with what is known of it."""
        if self._open:
            self._count(self._open, main=True)
        self._open = None

    def _count_rest(self) -> None:
        """Waits for the end of a call that is being streamed, which the totals may hold already."""
        if self.baseline is None or self._open:
            return
        self.read_subagents()
        used = {
            model: _figures(total) - _figures(self.baseline.get(model, {})) for model, total in self._totals.items()
        }
        # All models are taken together, as the API may answer under another name than the totals have.
        if rest := sum(used.values(), Counter[str]()) - sum(self._counted.values(), Counter[str]()):
            model = max(used, key=lambda name: (used[name] - self._counted.get(_plain(name), Counter())).total())
            self._ahead += rest
            self._report(uuid.uuid4().hex, _plain(model), rest)

    def _count(self, message: Frame, *, main: bool) -> None:
        given = message.get("usage") or {}
        given = given | {_SEARCHES: (given.get("server_tool_use") or {}).get(_SEARCHES)}
        figures = +Counter({name: given.get(name) or 0 for name in _IN_TOTALS})
        if message["id"] in self._seen or not figures:
            return
        self._seen.add(message["id"])
        if main:
            self._model = message["model"]
        else:
            figures, self._ahead = figures - self._ahead, self._ahead - figures
        hour = (given.get("cache_creation") or {}).get("ephemeral_1h_input_tokens") or 0
        if figures:
            self._report(message["id"], message["model"], figures, hour, self.context_window if main else None)

    def _report(self, call: str, model: str, figures: Counter[str], hour: int = 0, window: int | None = None) -> None:
        usage = Usage(
            input_tokens=figures["input_tokens"],
            output_tokens=figures["output_tokens"],
            cache_read_tokens=figures["cache_read_input_tokens"],
            cache_write_tokens=figures["cache_creation_input_tokens"],
        )
        usage.usd = price(model, usage, self._prices, hour_cache_tokens=hour, searches=figures[_SEARCHES])
        self._counted.setdefault(model, Counter()).update(figures)
        if usage.usd is None:
            self.has_unpriced = True
            self._unsettled += 1
        self._runtime.usage(call, usage, model=model, context_window=window)


def _figures(total: Frame) -> Counter[str]:
    return Counter({name: total.get(key, 0) for name, key in _IN_TOTALS.items()})


def _plain(model: str) -> str:
    """Without a suffix such as `[1m]`."""
    return model.partition("[")[0]
