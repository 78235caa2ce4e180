import asyncio

import pytest

from doggedly.client import waiting
from doggedly.client.errors import Unreachable
from doggedly.client.reader import RunReader
from doggedly.model.events import RunEnded, RunStarted
from doggedly.model.payloads.run import RunOptions
from tests.support.servers.postgres import running_postgres

LONG_AGO = "2020-01-01T00:00:00Z"


@pytest.mark.program
async def test_wait_sits_out_a_restart_of_the_database_and_says_when_it_stays_away(tmp_path, monkeypatch):
    with running_postgres() as postgres:
        monkeypatch.setenv("DOGGEDLY_STORE", postgres.create())
        reader = RunReader(tmp_path, None)
        events = {"started": RunStarted(at=LONG_AGO, name="r"), "ended": RunEnded(at=LONG_AGO, status="stopped")}
        reader.store.register("r", "execution", {"prompt": "Work."}, RunOptions(), events)

        postgres.stop()
        waited = asyncio.create_task(waiting.Waiter(reader, "r", None).wait(None))
        assert not (await asyncio.wait([waited], timeout=0.5))[0]
        await asyncio.to_thread(postgres.start)
        assert (await waited).status == "stopped"

        postgres.stop()
        monkeypatch.setattr(waiting, "_OUTAGE_SECONDS", 0)
        with pytest.raises(Unreachable, match="carry on once it is back"):
            await waiting.Waiter(reader, "r", None).wait(None)
        reader.store.close()
