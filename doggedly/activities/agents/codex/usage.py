"""Counts each model call of one Codex process once.

A new thread reports each response as it completes. A resumed thread reports only its running total and its last call,
and repeats that call on a resume, after a compaction and when the context overflows. A call whose tools were
interrupted is then only in its transcript.
"""

import json
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from doggedly.activities.agents.codex.rpc import Json
from doggedly.activities.agents.common.prices import SEARCH_USD, Price, price
from doggedly.activities.agents.protocol import Runtime
from doggedly.model.agents import Usage

IN_TRANSCRIPT = {
    "inputTokens": "input_tokens",
    "outputTokens": "output_tokens",
    "cachedInputTokens": "cached_input_tokens",
    "cacheWriteInputTokens": "cache_write_input_tokens",
}


class UsageTracker:
    def __init__(self, runtime: Runtime, prices: Mapping[str, Price]) -> None:
        self._runtime, self._prices = runtime, prices
        self._turns: set[str] = set()
        self._totals: dict[str, int] = {}
        self._itemised: set[str] = set()
        self._window: int | None = None
        self._held: list[tuple[str, str, Json]] = []
        self._transcript: tuple[Path, int] | None = None
        self._counted: Counter[tuple[int, int]] = Counter()
        self.main = ""
        """The thread whose context window matters."""
        self.models: dict[str, str] = {}
        """By thread."""

    def resumed(self, transcript: Path) -> None:
        with suppress(OSError):
            self._transcript = transcript, transcript.stat().st_size

    def finish(self) -> None:
        """Reports what is left, once the process has exited."""
        self._flush()
        for record in _records(*self._transcript) if self._transcript else []:
            given = {ours: record["usage"].get(theirs, 0) for ours, theirs in IN_TRANSCRIPT.items()}
            size = (given["inputTokens"], given["outputTokens"])
            self._counted[size] -= 1
            if self._counted[size] < 0:
                self._held.append((record["response_id"], self.main, given))
        self._flush()

    def notice(self, method: str, params: Json) -> None:
        thread = params.get("threadId", "")
        match method:
            case "turn/started":
                self._turns.add(params["turn"]["id"])
            case "model/rerouted":
                self.models[thread] = params["toModel"]
            case "item/started" | "item/completed" if params["item"].get("model"):
                item = params["item"]
                children = [item["agentThreadId"]] if "agentThreadId" in item else item.get("receiverThreadIds", [])
                self.models |= dict.fromkeys(children, item["model"])
            case "item/completed" if params["item"]["type"] == "webSearch":
                self._search(params["item"], thread)
            case "rawResponse/completed" if params.get("usage"):
                self._itemised.add(thread)
                self._held.append((params["responseId"], thread, params["usage"]))
                if self._window:  # Codex names the window after the first call's tools have run.
                    self._flush()
            case "thread/tokenUsage/updated":
                self._total(thread, params["turnId"], params["tokenUsage"])

    def _search(self, item: Json, thread: str) -> None:
        """To open a page, or look within one, has no fee."""
        if (item.get("action") or {}).get("type", "search") == "search":
            model = self.models.get(thread) or self.models[self.main]
            fee = price(model, Usage(), self._prices, searches=1)
            self._runtime.usage(item["id"], Usage(usd=SEARCH_USD if fee is None else fee), model=model)

    def _flush(self) -> None:
        while self._held:
            call, thread, given = self._held.pop(0)
            read, written = given["cachedInputTokens"], given.get("cacheWriteInputTokens", 0)
            usage = Usage(
                input_tokens=max(0, given["inputTokens"] - read - written),
                output_tokens=given["outputTokens"],
                cache_read_tokens=read,
                cache_write_tokens=written,
            )
            if thread == self.main:
                self._counted[given["inputTokens"], given["outputTokens"]] += 1
            model = self.models.get(thread) or self.models[self.main]
            usage.usd = price(model, usage, self._prices)
            self._runtime.usage(call, usage, model=model, context_window=self._window if thread == self.main else None)

    def _total(self, thread: str, turn: str, figures: Json) -> None:
        before, total = self._totals.get(thread, 0), figures["total"]["inputTokens"]
        self._totals[thread] = total
        if thread == self.main:
            self._window = figures.get("modelContextWindow")
        if turn in self._turns and total > before and thread not in self._itemised:
            self._held.append((f"{turn}:{total}", thread, figures["last"]))
        self._flush()


def _records(transcript: Path, offset: int) -> list[Json]:
    records = []
    with suppress(OSError, ValueError), transcript.open("rb") as lines:  # A kill may cut the last line short.
        lines.seek(offset)
        for line in lines:
            if b'"type":"token_usage_record"' in line[:200]:
                records.append(json.loads(line)["payload"])
    return records
