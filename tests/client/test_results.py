import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from doggedly.model import events as e
from doggedly.workspace.results import hand_over
from tests.support.recorded import Recorded

pytestmark = pytest.mark.git


def hand(r, view=None, events=None):
    events = events or (lambda: r.store.events(r.run))
    return hand_over(view or r.store.view(r.run), events, {"prompt": "Fix it."}, r.settings.run_dir(r.run), r.env)


def test_an_open_run_gets_its_branch_and_an_ended_one_its_folder(tmp_path):
    r = Recorded(tmp_path)
    r.attempt("g.a", "a.txt")
    assert hand(r) == []
    assert r.git("rev-parse", f"doggedly/{r.run}").strip() == r.head
    assert not r.results.exists()

    (r.settings.run_dir(r.run) / "artifacts").mkdir()
    (r.settings.run_dir(r.run) / "artifacts" / "model.bin").write_text("weights")
    r.end(verified=True)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(hand, [r] * 4)) == [[]] * 4
    cursors = [json.loads(line)["cursor"] for line in (r.results / "events.jsonl").read_text().splitlines()]
    assert cursors == list(range(1, r.store.cursor(r.run) + 1))
    assert "a.txt" in (r.results / "report.md").read_text()
    assert (r.results / "artifacts" / "model.bin").read_text() == "weights"
    assert r.git("status", "--porcelain") == ""


def test_repeating_reads_nothing_and_a_late_event_spares_the_users_edits(tmp_path):
    r = Recorded(tmp_path, is_git=False)
    r.attempt("g.a", "a.txt")
    r.end()
    stale = r.store.view(r.run)
    hand(r)
    assert hand(r, events=lambda: 1 / 0) == []

    (r.results / "workspace" / "a.txt").write_text("my edit")
    r.add(e.Notice, level="warning", text="late news")
    hand(r)
    hand(r, stale)
    assert "late news" in (r.results / "report.md").read_text()
    assert (r.results / "workspace" / "a.txt").read_text() == "my edit"

    shutil.rmtree(r.results / "workspace")
    hand(r)
    assert (r.results / "workspace" / "a.txt").read_text() == "work\n"


def test_mock_and_refused_runs_leave_nothing(tmp_path):
    mock, refused = Recorded(tmp_path, "mock", mock=True), Recorded(tmp_path, "refused")
    mock.attempt("g.a", "a.txt")
    mock.end()
    hand(refused)
    refused.end("failed", bad_setup=True)
    assert hand(mock) == hand(refused) == []
    assert mock.git("branch", "--list", "doggedly/*") == ""
    assert not (mock.repo / ".doggedly").exists()


def test_an_obstacle_is_a_warning(tmp_path):
    r = Recorded(tmp_path)
    r.end()
    (r.repo / ".doggedly").write_text("in the way")
    assert "doggedly pull" in hand(r)[0]
    shutil.rmtree(r.repo)
    assert "no longer a repository" in hand(r)[0]
    assert not r.repo.exists()
