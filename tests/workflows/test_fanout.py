import asyncio

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from doggedly import parallel, pipeline
from doggedly.model.errors import Halted


async def after(turns, value):
    for _ in range(turns):
        await asyncio.sleep(0)
    if isinstance(value, type):
        raise value("no")
    return value


@settings(derandomize=True, max_examples=50)
@given(st.lists(st.tuples(st.integers(0, 9), st.integers(0, 9)), max_size=20))
def test_results_keep_their_places_however_the_branches_finish(delays):
    stages = (lambda _, item, index: after(item[0], index), lambda index, item: after(item[1], -index), str)
    assert asyncio.run(pipeline(delays, *stages)) == [str(-index) for index in range(len(delays))]


async def test_the_others_finish_before_the_first_error_is_raised():
    slow = asyncio.ensure_future(after(20, "done"))
    with pytest.raises(KeyError):
        await parallel([after(5, KeyError), after(0, ValueError), slow])
    assert slow.done()


async def test_errors_can_be_kept_but_not_a_halt():
    returned = OSError()
    assert await parallel([after(0, returned)]) == [returned]
    assert [type(each) for each in await parallel([after(0, KeyError), after(0, 1)], errors="keep")] == [KeyError, int]
    with pytest.raises(Halted):
        await parallel([after(0, Halted)], errors="keep")
    with pytest.raises(TypeError, match="no functions"):
        await parallel([lambda: 1])
