"""Drops the signals that a stranger sent to the local server's own port."""

from temporalio import worker, workflow
from temporalio.common import RawValue

from doggedly.host.secrets.seal import Seal
from doggedly.host.secrets.sealed_converter import REFUSED


class SealedSignals(worker.Interceptor):
    """A signal needs a sealed argument. The proxy adds one to a signal of the owner's that has none."""

    def __init__(self, seal: Seal) -> None:
        self._seal = seal

    def workflow_interceptor_class(
        self, input: worker.WorkflowInterceptorClassInput
    ) -> type[worker.WorkflowInboundInterceptor]:
        seal = self._seal

        class Inbound(worker.WorkflowInboundInterceptor):
            async def handle_signal(self, input: worker.HandleSignalInput) -> None:
                # Our handlers are dynamic, so they get the name and the raw arguments.
                values: list[RawValue] = input.args[-1]
                if values:
                    is_owners = all(value.payload != REFUSED for value in values)
                else:
                    is_owners = seal.predates(workflow.info().workflow_id)
                if is_owners:
                    await super().handle_signal(input)

        return Inbound
