import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from doggedly.core.run_ids import is_run_id


def test_examples():
    assert all(map(is_run_id, ["a", "fix-1.2_x", "a" * 120]))
    assert not any(map(is_run_id, ["", ".", "..", "a/b", "-a", "a.", "a..b", "a.lock", "a\n", "a b", "é", "a" * 121]))


@pytest.mark.git
@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.lists(st.sampled_from(["a", "0", "_", "HEAD", "lock", ".", ".", "-"]), min_size=1).map("".join).filter(is_run_id)
)
def test_git_takes_every_run_id_as_a_branch(id):
    assert subprocess.run(["git", "check-ref-format", f"refs/heads/doggedly/{id}"]).returncode == 0
