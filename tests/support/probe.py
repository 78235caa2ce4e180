"""A workflow that only runs `main()` of a bundle."""

from functools import cache
from types import SimpleNamespace

from temporalio import workflow

from doggedly.model.errors import DoggedlyError
from doggedly.model.task.bundle import Bundle
from doggedly.workflows.user_code import guarded, load


@workflow.defn
class Probe:
    def __init__(self) -> None:
        # The loader needs no more of a kernel than this.
        self.kernel = SimpleNamespace(singleton=cache(lambda make: make()))

    @workflow.run
    async def run(self, bundle: Bundle) -> object:
        try:
            result = await guarded(load(bundle).main)
        except DoggedlyError as error:
            result = f"{type(error).__name__}: {error}"
        # A command after the user's code, so that a replay that ends it elsewhere does not match.
        await workflow.sleep(0.001)
        return result
