"""Fetches a run's workflow histories, and replays histories on today's code."""

import base64
import lzma
import re
import sys
from importlib.metadata import version
from pathlib import Path

from temporalio.client import Client
from temporalio.worker import Replayer

from doggedly.worker.plugin import replay_plugin

RECORDED = Path(__file__).parent.parent / "histories"


async def histories_of(home, run):
    """One for each execution, oldest first."""
    client = await Client.connect(home.state.address)
    found, execution = [], None
    while True:
        found.insert(0, await client.get_workflow_handle(run, run_id=execution).fetch_history())
        execution = found[0].events[0].workflow_execution_started_event_attributes.continued_execution_run_id
        if not execution:
            return found


async def replay(history):
    await Replayer(workflows=[], plugins=[replay_plugin()]).replay_workflow(history)


async def record(home, run, name):
    """Keeps the run's last history under this version, unless it is long, or there is one of that name."""
    path = RECORDED / version("doggedly") / f"{re.sub(r'[^a-z0-9]+', '-', name.lower())[:60].strip('-')}.json.xz"
    if not path.exists() and len(text := (await histories_of(home, run))[-1].to_json()) < 600_000:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(lzma.compress(placeless(text, RECORDED.parents[1]).encode()))


def placeless(text, checkout):
    """Without the paths of the machine that recorded it."""

    def scrub(data):
        data = data.replace(bytes(checkout), b"/src").replace(sys.base_prefix.encode(), b"/usr")
        return re.sub(rb"pytest-of-\w+/pytest-\d+(/popen-gw\d+)?", b"tests", data)

    def payload(found):
        return base64.b64encode(scrub(base64.b64decode(found[0])))

    return scrub(re.sub(rb'(?<="data": ")[^"]+', payload, text.encode())).decode()
