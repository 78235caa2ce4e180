"""Users' code in Temporal's sandbox, on a real server."""

import asyncio
import textwrap
import uuid
from datetime import timedelta

import pytest
from temporalio.client import WorkflowFailureError
from temporalio.contrib.pydantic import pydantic_data_converter
from temporalio.exceptions import CancelledError
from temporalio.worker import Replayer, Worker

from doggedly.model.task.bundle import Bundle
from doggedly.workflows.user_code.sandbox import runner
from tests.support.probe import Probe

HEAD = "import asyncio, datetime, os, sys, time\nasync def main():\n"


@pytest.fixture(scope="module")
def home(shared_home):
    shared_home.up()
    return shared_home


@pytest.fixture
async def start(home):
    client, queue = await home.client(data_converter=pydantic_data_converter), str(uuid.uuid4())

    async def start(body, head=HEAD, **others):
        files = {"main.py": head + textwrap.indent(textwrap.dedent(body).strip(), "    "), **others}
        bundle = Bundle(entry="main.py", files=files)
        return await client.start_workflow(
            Probe.run, bundle, id=str(uuid.uuid4()), task_queue=queue, task_timeout=timedelta(minutes=1)
        )

    worker = Worker(client, task_queue=queue, workflows=[Probe], workflow_runner=runner())
    worker._workflow_worker._deadlock_timeout_seconds = None  # As in the runtime's own worker.
    async with worker:
        yield start


async def outcome(starting):
    return await asyncio.wait_for((await starting).result(), 60)


async def replay(handle):
    # Without the deadlock limit, which a loaded machine would reach in a loop that was ended just short of it.
    replayer = Replayer(
        workflows=[Probe], workflow_runner=runner(), data_converter=pydantic_data_converter, debug_mode=True
    )
    await replayer.replay_workflow(await handle.fetch_history())


FAULTS = {
    "x = {}\nx['k']": "main.py:4: KeyError: 'k'\n    x['k']",
    "datetime.datetime.now()": "main.py:3: `datetime.datetime.now` reads the clock. Use `doggedly.now()`",
    "open('f')": "main.py:3: `open` uses the worker's files",
    "os.path.exists('f')": "main.py:3: `os.path.exists` uses the worker's files",
    "os.environ['HOME']": "main.py:3: `os.environ",
    "import no_such_module": "main.py:3: ModuleNotFoundError",
    "from . import broken": "broken.py:1: SyntaxError",
    "sys.exit(3)": "main.py:3: sys.exit(3) cannot end a run",
    "raise KeyboardInterrupt": "main.py:3: KeyboardInterrupt",
    "class Own(BaseException): pass\nraise Own": "main.py:4: Own",
    "async def f():\n  sys.exit()\nawait asyncio.gather(f())": "main.py:4: sys.exit(None)",
    "async def f():\n  raise KeyboardInterrupt\nasyncio.create_task(f())\nawait asyncio.sleep(0)": "main.py:4: Keyb",
    "async def f():\n  1 / 0\nasyncio.create_task(f())\nawait asyncio.sleep(0)": "main.py:4: ZeroDivisionError",
    "async def f():\n  1 / 0\nasync with asyncio.TaskGroup() as g: g.create_task(f())": "main.py:4: ZeroDivisionError",
    "asyncio.get_running_loop().call_soon(lambda: sys.exit())\nawait asyncio.sleep(0)": "main.py:3: sys.exit(None)",
    "def f(): f()\nf()": "main.py:3: RecursionError",
    "from doggedly import asset\nasset('gone.md')": "main.py:4: FileNotFoundError: gone.md is not in the bundle",
}


@pytest.mark.filterwarnings("ignore:asyncio.TaskGroup")
async def test_a_fault_fails_its_run_with_the_users_line(start):
    results = await asyncio.gather(*(outcome(start(body, **{"broken.py": "def"})) for body in FAULTS))
    for result, expected in zip(results, FAULTS.values(), strict=True):
        assert str(result).startswith("RunFailed: "), expected
        assert expected in result
    assert "main.py:2: `time.time` reads the clock" in await outcome(start("", head="import time\ntime.time()\n"))


@pytest.mark.parametrize(
    "body",
    [
        "while True:\n  try:\n    any(False for _ in iter(int, 1))\n  except BaseException:\n    pass",
        "while True: asyncio.create_task(asyncio.sleep(9)); sum(range(10**6)); await asyncio.sleep(0)",
    ],
    ids=["swallowing", "slow turns with commands"],
)
async def test_a_busy_loop_fails_at_the_same_step_on_replay(start, body, monkeypatch):
    monkeypatch.setattr("doggedly.workflows.user_code.sandbox._MAX_CPU_SECONDS", 0.7)
    handle = await start(body)
    assert await outcome(start("return 'undisturbed'")) == "undisturbed"
    result = await asyncio.wait_for(handle.result(), 60)
    assert result.startswith("RunFailed: main.py:")
    assert "computed for too long without waiting" in result
    await replay(handle)


async def test_ordinary_code_works_and_replays(start):
    head = """
        from __future__ import annotations
        import asyncio, dataclasses, datetime, enum, os.path, pathlib
        import doggedly
        from pydantic import BaseModel
        from lib.deep import text
        class Kind(enum.Enum):
            a = "a"
        @dataclasses.dataclass
        class Pair:
            kind: Kind
        class Node(BaseModel):
            at: datetime.datetime
            pair: Pair
            day: datetime.date | None = None
            path: pathlib.Path | None = None
            next: Node | None = None
        async def main():
    """
    body = """
        "The docstring."
        print("hello")
        async def fails(): 1 / 0
        await asyncio.gather(fails(), return_exceptions=True)
        node = Node.model_validate({"at": "2020-01-01", "pair": {"kind": "a"}, "day": "2020-01-02", "path": "a"})
        assert Node.model_validate_json(node.model_dump_json()).path / "b" == pathlib.Path("a/b")
        assert node.at + datetime.timedelta(days=1) == datetime.datetime(2020, 1, 2)
        await asyncio.sleep(0.01)
        from . import late
        count = sum(1 for _ in range(2_000_000))
        assert doggedly.now() - datetime.timedelta(days=1) < doggedly.now()
        assert 0 <= doggedly.random().random() < 1 and doggedly.uuid4() != doggedly.uuid4()
        paths = [os.path.join("a", "b"), os.path.basename("a/b"), str(pathlib.Path("a") / "b")]
        return [node.at.year, sorted(Node.model_json_schema()["$defs"]), late.N, text, count, main.__doc__, *paths]
    """
    others = {
        "late.py": "N = 1",
        "lib/deep.py": "from ..late import N\nfrom doggedly import asset\ntext = asset('../p.md') * N",
        "p.md": "Hi",
    }
    handle = await start(body, head=textwrap.dedent(head).strip() + "\n", **others)
    expected = [2020, ["Kind", "Node", "Pair"], 1, "Hi", 2_000_000, "The docstring.", "a/b", "b", "a/b"]
    assert await handle.result() == expected
    await replay(handle)


async def test_runs_see_only_their_own_code_and_globals(start):
    body = "import own\nown.seen.append(own.N)\nawait asyncio.sleep(0.2)\nreturn own.seen"
    runs = [start(body, **{"own.py": f"N, seen = {n % 3}, []"}) for n in range(9)]
    assert await asyncio.gather(*map(outcome, runs)) == [[n % 3] for n in range(9)]


async def test_our_errors_and_temporals_pass_through_even_a_catch_all(start):
    assert await outcome(start("from doggedly import SetupError\nraise SetupError('Mend it')")) == "SetupError: Mend it"
    again = "from temporalio import workflow\nworkflow.continue_as_new({'entry': 'a.py', 'files': {'a.py': %r}})"
    assert await outcome(start(again % "async def main(): return 2")) == 2
    handle = await start("while True:\n  try:\n    await asyncio.sleep(999)\n  except:\n    continue")
    async for event in handle.fetch_history_events(wait_new_event=True):
        if event.HasField("timer_started_event_attributes"):
            break
    await handle.cancel()
    with pytest.raises(WorkflowFailureError) as caught:
        await handle.result()
    assert isinstance(caught.value.cause, CancelledError)
