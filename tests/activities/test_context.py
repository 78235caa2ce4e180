import errno
import os
import shutil

import pytest

from doggedly.activities.context import retry_outages
from doggedly.workspace.git import DiskFull, GitError

NO_SPACE = os.strerror(errno.ENOSPC)


def failing_once(error):
    errors = [error]

    def call():
        if errors:
            raise errors.pop()
        return "done"

    return call


@pytest.mark.parametrize(
    "error",
    [
        DiskFull("no room"),
        OSError(errno.ENOSPC, NO_SPACE),
        shutil.Error([("a", "b", f"[Errno 28] {NO_SPACE}")]),
        GitError(f"the hub refused a push: {NO_SPACE}"),
    ],
)
async def test_a_full_disk_is_waited_out(error):
    assert await retry_outages(failing_once(error)) == "done"


@pytest.mark.parametrize("error", [ValueError(NO_SPACE), FileNotFoundError(errno.ENOENT, "missing", NO_SPACE)])
async def test_an_error_that_only_quotes_the_words_is_not(error):
    with pytest.raises(type(error)):
        await retry_outages(failing_once(error))
