import os
import subprocess

import pytest

from doggedly.worker.stuck.frozen import FreezeWatch


@pytest.mark.program
def test_a_worker_is_frozen_once_it_neither_heartbeats_nor_computes(tmp_path):
    (file := tmp_path / "heartbeat").touch()
    watch = FreezeWatch(file, looks=2)
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as idle:
        assert [watch.is_frozen(idle.pid) for _ in range(3)] == [False, False, True]
        os.utime(file, (1, 1))
        assert not watch.is_frozen(idle.pid)
