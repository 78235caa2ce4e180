import pytest

from tests.support.stack import until


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_2000_calls_50_wide_keep_their_results_through_two_worker_kills(alone):
    p = alone
    command = ["sh", "-c", 'read n; echo $n >> "$MARKS/calls"; echo $((n * 2))']
    flow = p.script(
        f"""
        @script(agent={{"type": "custom", "extra": {{"command": {command!r}}}}}, concurrency=50)
        async def main():
            doubled = lambda n: agent(str(n), access="read")
            return await pipeline(range(1, 2000, 2), doubled, doubled, int)
        """
    )
    run = p.start(flow)
    for count in (500, 1300):
        until(lambda count=count: len(p.marked("calls")) >= count, seconds=400)
        p.home.kill(*p.home.status()["pids"]["workers"])
    view = p.wait(run, seconds=800)
    assert (view["result"], view["sessions"]) == ([4 * n for n in range(1, 2000, 2)], 2000)
    assert len(p.marked("calls")) <= 2000 + 2 * 50
