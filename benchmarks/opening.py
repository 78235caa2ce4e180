"""How much longer a long run takes to open than a short one, in `show` and in the dashboard, and a large change.

python benchmarks/opening.py [STEPS]

Needs `chromium` on PATH. Each run has a home of its own, and is written the way a session writes it.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from statistics import median

from playwright.sync_api import Browser, sync_playwright

from doggedly.host.settings import Settings
from doggedly.model import events as e
from doggedly.model.agents import Step, Usage
from doggedly.model.payloads.run import RunOptions
from doggedly.model.task.limits import SessionUsage
from doggedly.store.runs import Store
from doggedly.store.sessions import Sessions
from tests.support.recorded import Recorded

PROGRAM = Path(sys.executable).with_name("doggedly")
SHORT, STEPS_PER_SESSION, STEPS_PER_WRITE, GOALS, REPEATS = 1000, 500, 50, 10, 9


def calls(session: str, first: int) -> Iterator[e.Event]:
    at = datetime.now(UTC)
    for n in range(first, first + STEPS_PER_WRITE, 2):
        call = Step(type="tool_call", tool_name="Bash", content={"command": f"cat module_{n}.py"})
        yield e.UsageRecorded(at=at, session=session, usage=Usage(input_tokens=100, usd=0.001))
        yield e.StepRecorded(at=at, session=session, step=call)
        yield e.StepRecorded(at=at, session=session, step=Step(type="observation", content={"output": "pass\n" * 90}))


def record(home: Path, steps: int) -> None:
    with closing(Store(Settings(home=home, store=None).store_url)) as store:
        at = datetime.now(UTC)
        sessions = Sessions(store.db, "run")
        planned = e.GoalsPlanned(at=at, goals=[e.PlannedGoal(id=f"g.{n}") for n in range(GOALS)])
        store.register(
            "run", "", {"prompt": "Work."}, RunOptions(), {"a": e.RunStarted(at=at, name="Run"), "b": planned}
        )
        for n in range(steps // STEPS_PER_SESSION):
            id = f"sess-{n}"
            about = {"goal": f"g.{n % GOALS}", "attempt": n // GOALS + 1, "commit": "c"}
            sessions.begin(id, e.SessionStarted(at=at, session=id, role="worker", label=id, agent="custom", **about))
            for first in range(0, STEPS_PER_SESSION, STEPS_PER_WRITE):
                sessions.report(
                    id, {f"{id}:{first}:{i}": event for i, event in enumerate(calls(id, first))}, SessionUsage()
                )
            ended = e.SessionEnded(at=at, session=id, outcome="completed", **about)
            store.append("run", {f"{id}:end": ended, f"{id}:no": e.AttemptRejected(at=at, reason="No.", **about)})


def environment(home: Path) -> dict[str, str]:
    return {"PATH": os.defpath, "HOME": str(home), "DOGGEDLY_HOME": str(home)}


def show(home: Path) -> float:
    started = time.perf_counter()
    subprocess.run([PROGRAM, "show", "run"], env=environment(home), capture_output=True, check=True)
    return time.perf_counter() - started


@contextmanager
def served(home: Path) -> Iterator[str]:
    command = [PROGRAM, "serve", "--port", "0", "--json"]
    with subprocess.Popen(command, env=environment(home), stdout=subprocess.PIPE) as server:
        try:
            yield "{url}#token={token}&run=run".format(**json.loads(server.stdout.readline()))
        finally:
            server.terminate()


def browse(browser: Browser, url: str) -> float:
    """From a fresh profile, until the graph, the attempts and the transcript are drawn."""
    with browser.new_context() as context:
        page = context.new_page()
        page.goto(url)
        drawn = "['.node', '.item', '.row.call'].every((part) => document.querySelector(part)) && performance.now()"
        return page.wait_for_function(f"() => {drawn}").json_value() / 1000


def review(browser: Browser, url: str, run: str) -> float:
    """From a fresh profile, until the tree of files and the first diff are drawn."""
    with browser.new_context() as context:
        page = context.new_page()
        page.goto(url.replace("&run=run", ""))
        page.wait_for_selector("table.runs")
        began = page.evaluate(f"location.hash = '#/runs/{run}?tab=Changes', performance.now()")
        drawn = "document.querySelector('.diff .text') && performance.now()"
        return (page.wait_for_function(f"() => {drawn}").json_value() - began) / 1000


def record_change(root: Path, files: int) -> str:
    run = Recorded(root, f"files-{files}")
    with closing(run.store):
        text = "".join(f"def f{n}(): return {n}\n" for n in range(20))
        run.accept(run.commit({f"src/part{n // 50}/m{n}.py": f"# {n}\n{text}" for n in range(files)}))
    return run.run


def compare(name: str, short: Callable[[], float], long: Callable[[], float]) -> None:
    pairs = [(short(), long()) for _ in range(REPEATS)]
    for label, (one, other) in {"first": pairs[0], "median": map(median, zip(*pairs, strict=True))}.items():
        print(f"{name:10}{label:8}{one:7.2f} s{other:7.2f} s{other / one:7.2f} x")


def main(steps: int) -> None:
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        short, long, spare = (Path(folder, name) for name in ("short", "long", "spare"))
        for home, count in ((short, SHORT), (long, steps), (spare, SHORT)):
            record(home, count)
        print(f"{'steps':18}{SHORT:9,}{steps:9,}")
        show(spare)  # Or the first one would pay for cold files.
        compare("show", lambda: show(short), lambda: show(long))
        browser = stack.enter_context(sync_playwright()).chromium.launch(executable_path=shutil.which("chromium"))
        few, many, warm_up = (stack.enter_context(served(home)) for home in (short, long, spare))
        browse(browser, warm_up)
        compare("browser", lambda: browse(browser, few), lambda: browse(browser, many))
        small, large = (record_change(Path(folder), files) for files in (20, 2000))
        url = stack.enter_context(served(Path(folder, "state")))
        review(browser, url, small)
        print(f"{'files':18}{20:9,}{2000:9,}")
        compare("changes", lambda: review(browser, url, small), lambda: review(browser, url, large))


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 100_000)
