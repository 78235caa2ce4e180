"""A Temporal dev server in memory, and a worker with the real workflows on a thread of the test's process."""

import asyncio
import json
import socket
import subprocess
import threading
from datetime import timedelta

from temporalio import activity
from temporalio.api.workflowservice.v1 import DescribeNamespaceRequest
from temporalio.client import Client
from temporalio.exceptions import ApplicationError
from temporalio.service import RPCError
from temporalio.worker import Worker

from doggedly.host.stack.binary import temporal_binary
from doggedly.model.payloads.run import TASK_QUEUE
from doggedly.worker.server import TUNING
from doggedly.worker.workflow_plugin import replay_plugin
from doggedly.workflows.check_workflow import CheckWorkflow
from doggedly.workflows.subrun_workflow import SubrunWorkflow
from doggedly.workflows.task_workflow import TaskWorkflow
from tests.support.simulation.activities import REQUESTS
from tests.support.simulation.new_histories import NewHistories

_HEARTBEAT = timedelta(seconds=0.1)
"""A cancellation reaches an activity only with a heartbeat's reply."""
_UNTHROTTLED = {
    # By default Temporal holds back an execution that begins within a second of the one before.
    "history.workflowIdReuseMinimalInterval": "0s",
}


class Server:
    def __init__(self, folder):
        self.stand_ins, self.new_histories = {}, NewHistories()
        self.errors = []
        """Raised by stand-ins, as by an `assert` in an agent's function."""
        self._folder, self._process, self._worker = folder, None, None
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)

    def start(self):
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        self.address = f"127.0.0.1:{port}"
        command = [temporal_binary(), "server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", str(port)]
        command += [f"--dynamic-config-value={key}={json.dumps(to)}" for key, to in (TUNING | _UNTHROTTLED).items()]
        self._thread.start()
        with (self._folder / "server.log").open("w") as log:
            self._process = subprocess.Popen(command, env={"HOME": str(self._folder)}, stdout=log, stderr=log)
        self.call(self._start_worker())

    def submit(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop)

    def call(self, coroutine):
        return self.submit(coroutine).result()

    def call_soon(self, function):
        self._loop.call_soon_threadsafe(function)

    def close(self):
        try:
            if self._worker:
                self.call(asyncio.wait_for(self._worker.shutdown(), 60))
        finally:
            if self._process:
                self._process.kill()
                self._process.wait()
            self.call_soon(self._loop.stop)

    async def _start_worker(self):
        plugin = replay_plugin()
        self.client = await self._connect(plugin.data_converter)
        self._worker = Worker(
            self.client,
            task_queue=TASK_QUEUE,
            workflows=[TaskWorkflow, SubrunWorkflow, CheckWorkflow],
            workflow_runner=plugin.workflow_runner,
            interceptors=[*plugin.interceptors, self.new_histories],
            activities=[self._activity(name, request) for name, request in REQUESTS.items()],
            # A fault in a workflow fails the test at once, where Temporal would retry it for ever.
            workflow_failure_exception_types=[Exception],
            # Turns off the deadlock detector, which a busy machine sets off.
            debug_mode=True,
            max_heartbeat_throttle_interval=_HEARTBEAT,
            default_heartbeat_throttle_interval=_HEARTBEAT,
        )
        self._working = asyncio.create_task(self._worker.run())

    async def _connect(self, converter):
        while self._process.poll() is None:
            try:
                client = await Client.connect(self.address, data_converter=converter)
                await client.workflow_service.describe_namespace(DescribeNamespaceRequest(namespace=client.namespace))
            except (RuntimeError, RPCError):
                await asyncio.sleep(0.1)
            else:
                return client
        raise AssertionError((self._folder / "server.log").read_text())

    def _activity(self, name, request_type):
        async def stand_in(request: request_type):
            info = activity.info()
            run, _, child = info.workflow_id.partition("/")
            method = getattr(self.stand_ins[run], name)
            if name == "record":
                return await method(request, info.workflow_run_id, side_job=child.startswith("check-"))
            self.stand_ins[run].requests.append((name, request))
            work = asyncio.create_task(method(request))
            try:
                while not (await asyncio.wait([work], timeout=_HEARTBEAT.total_seconds()))[0]:
                    activity.heartbeat()
                return work.result()
            except Exception as error:
                self.errors.append(error)
                raise ApplicationError(repr(error), non_retryable=True) from error
            finally:
                work.cancel()

        return activity.defn(name=name)(stand_in)
