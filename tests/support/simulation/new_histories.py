"""Forces continue-as-new from outside: Temporal seems to suggest it as soon as an execution has done something new."""

from temporalio import worker, workflow

_BESIDE_THE_WORK = ("deliver", "notify")


class NewHistories(worker.Interceptor):
    """New is a signal, or an activity that no earlier execution has asked for.

    An execution that only repeats its way to an open question gets no suggestion, or the run would loop for ever.
    """

    def __init__(self):
        self.runs = {}
        """For each run that is forced, the execution that first made each request."""

    def workflow_interceptor_class(self, input):
        runs = self.runs

        class Inbound(worker.WorkflowInboundInterceptor):
            def init(self, outbound):
                self._outbound = _Outbound(outbound, runs)
                super().init(self._outbound)

            async def handle_signal(self, input):
                self._outbound.did_something_new = True
                await super().handle_signal(input)

        return Inbound


class _LongHistory(workflow.Info):
    def is_continue_as_new_suggested(self):
        return True


class _Outbound(worker.WorkflowOutboundInterceptor):
    def __init__(self, next, runs):
        super().__init__(next)
        self._runs = runs
        self.did_something_new = False

    def info(self):
        info = super().info()
        return _LongHistory(**vars(info)) if self.did_something_new and info.workflow_id in self._runs else info

    def start_activity(self, input):
        info = super().info()
        if info.workflow_id in self._runs and input.activity not in _BESIDE_THE_WORK and any(input.args):
            request = input.activity, input.args[0].model_dump_json(exclude={"lane"})
            if self._runs[info.workflow_id].setdefault(request, info.run_id) == info.run_id:
                self.did_something_new = True
        return super().start_activity(input)
