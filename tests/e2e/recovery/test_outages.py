import shutil

import pytest

from tests.support.project import gate
from tests.support.servers.postgres import running_postgres
from tests.support.stack import until


@pytest.mark.slow
def test_a_session_works_on_and_ends_while_the_database_is_away(alone):
    p = alone
    agent = """
        mark began
        until [ -f "$MARKS/down" ]; do sleep 0.1; done
        say usage '{"input_tokens":7,"usd":1}'; sleep 3; touch built; mark ended
    """
    with running_postgres() as postgres:
        p.env["DOGGEDLY_STORE"] = postgres.create()
        run = p.start(p.task(agent, gate("test -f built")))
        p.until_marked("began")
        postgres.stop()
        (p.marks / "down").touch()
        p.until_marked("ended")
        postgres.start()
        view = p.wait(run)
    assert (view["verified"], view["usage"]["usd"], p.marked("began")) == (True, 1, ["x"])


def test_results_that_meet_a_full_disk_are_handed_over_once_there_is_room(p):
    (git := p.root / "bin/git").parent.mkdir()
    git.write_text(f"""#!/bin/bash
        if [[ $* == *--name-status* && -f $MARKS/full ]]; then
            echo x >> "$MARKS/refused"; echo "fatal: No space left on device" >&2; exit 128
        fi
        exec {shutil.which("git")} "$@"
    """)
    git.chmod(0o755)
    p.env["PATH"] = f"{git.parent}:{p.env['PATH']}"
    run = p.start(p.task("touch work; mark full"))
    p.until_marked("refused")
    (p.marks / "full").unlink()
    until((p.repo / ".doggedly/runs" / run / "report.md").exists)
