"""Fetches a run's workflow histories, and replays histories on today's code."""

import base64
import json
import lzma
import re
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

from filelock import FileLock
from temporalio.client import Client, WorkflowHistory
from temporalio.worker import Interceptor, Replayer, WorkflowInboundInterceptor, WorkflowOutboundInterceptor

from doggedly.worker.workflow_plugin import replay_plugin

RECORDED = Path(__file__).parent.parent / "histories"


async def histories_of(home, run):
    return await histories_at(await home.client(), run)


async def histories_at(server, run):
    """One for each execution, oldest first. `server` is a client, or the address of a server that needs no key."""
    client = await Client.connect(server) if isinstance(server, str) else server
    found, execution = [], None
    while True:
        found.insert(0, await client.get_workflow_handle(run, run_id=execution).fetch_history())
        execution = found[0].events[0].workflow_execution_started_event_attributes.continued_execution_run_id
        if not execution:
            return found


def history_of(text):
    started = json.loads(text)["events"][0]["workflowExecutionStartedEventAttributes"]
    return WorkflowHistory.from_json(started["workflowId"], text)


async def replay(history):
    """Returns the ids that today's code gives the sessions and shell commands."""
    ids = []

    class Outbound(WorkflowOutboundInterceptor):
        def start_activity(self, input):
            if input.activity in ("session", "shell"):
                ids.append(input.args[0].id)
            return super().start_activity(input)

    class Inbound(WorkflowInboundInterceptor):
        def init(self, outbound):
            super().init(Outbound(outbound))

    class Listener(Interceptor):
        def workflow_interceptor_class(self, input):
            return Inbound

    await Replayer(workflows=[], plugins=[replay_plugin()], interceptors=[Listener()]).replay_workflow(history)
    return ids


async def record(server, run, name):
    """Keeps the run's last history under this version, unless it is long, or there is one of that name."""
    path = RECORDED / version("doggedly") / f"{re.sub(r'[^a-z0-9]+', '-', name.lower())[:60].strip('-')}.json.xz"
    if not path.exists() and len(text := (await histories_at(server, run))[-1].to_json()) < 600_000:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(lzma.compress(placeless(text, RECORDED.parents[1]).encode()))
        await record_ids(path)


async def record_ids(path):
    """The ids in the history itself will not do: some hash a path that `placeless` has changed."""
    ids, table = await replay(history_of(lzma.decompress(path.read_bytes()).decode())), path.with_name("ids.json")
    with FileLock(Path(tempfile.gettempdir(), "doggedly-ids.lock")):
        known = (json.loads(table.read_text()) if table.exists() else {}) | {path.name: ids}
        table.write_text("{\n" + ",\n".join(f'"{name}": {json.dumps(known[name])}' for name in sorted(known)) + "\n}\n")


def placeless(text, checkout):
    """Without the paths of the machine that recorded it."""

    def scrub(data):
        data = data.replace(bytes(checkout), b"/src").replace(sys.base_prefix.encode(), b"/usr")
        return re.sub(rb"pytest-of-\w+/pytest-\d+(/popen-gw\d+)?", b"tests", data)

    def payload(found):
        return base64.b64encode(scrub(base64.b64decode(found[0])))

    return scrub(re.sub(rb'(?<="data": ")[^"]+', payload, text.encode())).decode()
