import signal
import subprocess
from contextlib import ExitStack

import psutil
import pytest

from benchmarks.chaos.disk import DiskError, mounted_disk
from benchmarks.chaos.faults import top_up
from tests.support.stack import until

pytestmark = pytest.mark.program


@pytest.fixture
def disk(tmp_path):
    with ExitStack() as stack:
        try:
            disk = stack.enter_context(mounted_disk(tmp_path / "disk", 64))
        except DiskError as error:
            pytest.skip(f"an ext4 image cannot be mounted: {error}")
        yield disk
    assert [path.name for path in tmp_path.rglob("*")] == ["disk"]


def test_a_power_cut_ends_a_writer_with_its_children_and_empties_what_was_not_synced(disk):
    script = "echo lost > unsynced; echo kept > synced; sync synced; sleep 600 & touch ready; wait"
    with subprocess.Popen(["sh", "-c", script], cwd=disk.folder) as writer:
        until((disk.folder / "ready").exists)
        disk.cut_power(lambda: [psutil.Process(writer.pid)])  # A child that lived on would keep the disk busy.
    assert writer.returncode == -signal.SIGKILL
    assert [(disk.folder / name).read_text() for name in ("synced", "unsynced")] == ["kept\n", ""]


def test_a_full_disk_refuses_a_write_until_it_is_freed(disk):
    top_up(disk.folder / "ballast")
    with pytest.raises(OSError, match="No space left"):
        (disk.folder / "file").write_bytes(bytes(2**14))
    (disk.folder / "ballast").unlink()
    assert (disk.folder / "file").write_bytes(bytes(2**14))
