"""Counts each model call of one Claude Code process once.

The main agent's figures are final in the stream. A sub-agent's are final only in its transcript, and calls such as a
compaction appear only in the process's totals, which a resumed process may or may not have carried over.
"""

import json
import uuid
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from doggedly.activities.agents.common.prices import Price, price
from doggedly.activities.agents.protocol import Runtime
from doggedly.model.agents import Usage

Frame = dict[str, Any]

# Our name, the API's, and that in Claude Code's totals.
FIGURES = (
    ("input_tokens", "input_tokens", "inputTokens"),
    ("output_tokens", "output_tokens", "outputTokens"),
    ("cache_read_tokens", "cache_read_input_tokens", "cacheReadInputTokens"),
    ("cache_write_tokens", "cache_creation_input_tokens", "cacheCreationInputTokens"),
)


class UsageTracker:
    def __init__(self, runtime: Runtime, prices: Mapping[str, Price], projects: Path, conversation: str) -> None:
        self._runtime, self._prices = runtime, prices
        self._projects, self._conversation = projects, conversation
        self._offsets = {path: path.stat().st_size for path in self._transcripts()}
        self._open: Frame | None = None
        self._seen: set[str] = set()
        self._counted = Usage()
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
        """Reports Claude Code's own dollars for the models that we have no price for."""
        self._totals = by_model or self._totals
        if self.baseline is None or not self.has_unpriced:
            return
        usd = sum(
            total["costUSD"] - self.baseline.get(model, {}).get("costUSD", 0)
            for model, total in by_model.items()
            if total.get("costBasis") != "unknown" and price(model.partition("[")[0], Usage(), self._prices) is None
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
        if self.baseline is not None and self._model:
            rest = {
                theirs: sum(total.get(key, 0) for total in self._totals.values())
                - sum(total.get(key, 0) for total in self.baseline.values())
                - getattr(self._counted, ours)
                for ours, theirs, key in FIGURES
            }
            self._count({"id": uuid.uuid4().hex, "model": self._model, "usage": rest}, main=False)
        self.totals(self._totals)

    def _transcripts(self) -> list[Path]:
        return list(self._projects.glob(f"*/{self._conversation}/subagents/**/agent-*.jsonl"))

    def _close(self) -> None:
        """A call that was cut short is billed too, and is counted with what is known of it."""
        if self._open:
            self._count(self._open, main=True)
        self._open = None

    def _count(self, message: Frame, *, main: bool) -> None:
        given, model = message.get("usage") or {}, message["model"]
        usage = Usage(**{ours: max(0, given.get(theirs) or 0) for ours, theirs, _ in FIGURES})
        if message["id"] in self._seen or not usage.context_tokens:
            return
        self._seen.add(message["id"])
        hour = (given.get("cache_creation") or {}).get("ephemeral_1h_input_tokens") or 0
        usage.usd = price(model, usage, self._prices, hour_cache_tokens=hour)
        self._counted = self._counted.plus(usage)
        if usage.usd is None:
            self.has_unpriced = True
            self._unsettled += 1
        if main:
            self._model = model
        self._runtime.usage(message["id"], usage, model=model, context_window=self.context_window if main else None)
