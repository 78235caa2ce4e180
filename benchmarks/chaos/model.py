"""The scripted model behind the workload that runs the real Claude Code program."""

import itertools
import re
import time
from dataclasses import replace
from pathlib import Path

from doggedly.testing import Call, Reply, Request, Tokens, bash
from doggedly.testing.script import default_review


class Script:
    """Has each goal's file written, and again after any interruption. Like `witness.sh`, it accounts for its calls."""

    def __init__(self, marks: Path, seconds: float) -> None:
        self._marks, self._seconds = marks, seconds
        self._serials = itertools.count(1)

    def __call__(self, request: Request) -> Reply:
        serial = next(self._serials)
        run = re.search(r"/runs/([\w.-]+)/lanes/", str(request.body))
        assert run, "Claude Code did not name its working folder"
        (self._marks / run[1]).mkdir(parents=True, exist_ok=True)
        with (self._marks / run[1] / "log").open("a") as log:
            log.write(f"{time.time()} called {serial}\n")
        answer = default_review((), request) or _next_step(request)
        reply = Reply(calls=[answer]) if isinstance(answer, Call) else Reply(answer)
        return replace(reply, tokens=Tokens(serial, 0), wait=self._seconds)


def _next_step(request: Request) -> str | Call:
    goal = re.findall(r"ID: (g\.\w+)", request.prompt)[-1]
    last = request.turns[-1]
    if not last.text and any(f"Wrote {goal}." in result for result in last.results):
        return "Done."
    return bash(f"witness.sh tool_call {goal}")
