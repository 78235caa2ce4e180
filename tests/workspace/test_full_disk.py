import errno
import os

import pytest

from benchmarks.chaos.faults import top_up
from benchmarks.chaos.rig import small_disk
from tests.workspace.conftest import Desk


@pytest.fixture
def cramped(tmp_path):
    with small_disk(tmp_path.resolve() / "disk", "4m") as disk:
        if disk is None:
            pytest.skip("a tmpfs cannot be mounted")
        desk = Desk(disk)
        desk.init("echo .env >>.gitignore; echo key >.env")
        desk.start(copy=[".env"])
        yield desk


def with_ever_more_room(desk, step):
    """Frees a page at a time, so that each of the step's writes is the one that fails."""
    ballast, full = desk.root / "ballast", []
    top_up(ballast)
    while True:
        try:
            result = step()
        except Exception as error:
            full.append(os.strerror(errno.ENOSPC) in str(error) or error)
            os.truncate(ballast, ballast.stat().st_size - 4096)
        else:
            assert set(full) == {True}
            ballast.unlink()
            return result


@pytest.mark.program
def test_wherever_the_disk_runs_out_the_error_says_so_and_no_file_is_lost(cramped):
    cramped.agent("mkdir build; echo warm >build/cache; echo c >c; rm .env")
    commit = with_ever_more_room(cramped, lambda: cramped.lane.commit(cramped.base, "Session", "session"))
    assert cramped.show(commit, "c") == "c"
    assert with_ever_more_room(cramped, lambda: cramped.lane.checkout(cramped.base)) is False
    assert cramped.agent("cat build/cache .env") == "warm\nkey"
