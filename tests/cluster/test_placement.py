"""The parts of a cluster that need no second machine."""

import subprocess
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from doggedly.core.placement import claim_queue, fitting, needs_of
from doggedly.host.settings import Settings
from doggedly.model.errors import SetupError
from doggedly.model.payloads.run import Host
from doggedly.worker.lane_cleanup import sweep
from doggedly.workspace.cluster_sync import mirrored, share
from doggedly.workspace.hub import Hub
from doggedly.workspace.remote import HubUnreachable
from tests.support.recorded import Recorded

names = st.lists(st.sampled_from(["gpu", "arm", "codex", "raw_api"]))


@settings(derandomize=True, max_examples=100, deadline=None)
@given(names, names, st.lists(names))
def test_a_host_that_fits_polls_the_claims_queue_and_the_oldest_is_kept(labels, agents, offers):
    needs = needs_of(labels, [*agents, "claude", "custom"])
    hosts = [Host(name=str(n), has=has) for n, has in enumerate(offers)]
    able = [host for host in hosts if {*labels, *agents} <= {*host.has}]
    assert fitting(hosts, needs) == next(iter(able), None)
    for host in able:
        assert claim_queue(needs) in [claim_queue(), *(claim_queue([need]) for need in host.has)]


def test_labels_are_read_as_people_type_them(monkeypatch):
    monkeypatch.setenv("DOGGEDLY_LABELS", " GPU, arm ,")
    assert (Settings().labels, Settings().env()["DOGGEDLY_LABELS"]) == (("gpu", "arm"), "gpu,arm")
    monkeypatch.setenv("DOGGEDLY_LABELS", "zone=a")
    with pytest.raises(SetupError, match="DOGGEDLY_LABELS"):
        Settings()


@pytest.fixture
def remote(tmp_path):
    subprocess.run(["git", "init", "-q", "--bare", tmp_path / "remote.git"], check=True)
    return tmp_path / "remote.git"


def test_a_late_store_under_the_same_name_loses_no_commit(tmp_path, remote):
    run = Recorded(tmp_path)
    origin = share(run.origin, run.run, str(remote), run.env)

    def hub_on(machine):
        return Hub(mirrored(origin, run.run, tmp_path / machine, str(remote), run.env), run.run, run.env)

    commits = []
    for hub in [hub_on("new"), hub_on("cut off")]:
        commits.append(hub.make_commit(hub.git.tree_of(origin.base), [origin.base], str(hub.path)))
        hub.store(commits[-1], "session")

    third = hub_on("third")
    assert ([third.git.commit_of(commit) for commit in commits], third.git_config) == (commits, run.hub.git_config)
    remote.rename(tmp_path / "away")
    with pytest.raises(HubUnreachable):
        third.store(origin.base)


def test_a_hub_that_refuses_the_push_says_why(tmp_path, remote):
    (remote / "hooks").mkdir(exist_ok=True)
    (hook := remote / "hooks" / "pre-receive").write_text("#!/bin/sh\necho Only branches here >&2; exit 1\n")
    hook.chmod(0o755)
    run = Recorded(tmp_path)
    with pytest.raises(SetupError, match="Only branches here"):
        share(run.origin, run.run, str(remote), run.env)


@pytest.mark.git
@pytest.mark.parametrize(
    ("status", "days", "kept"), [(None, 30, True), ("succeeded", 0, False), ("failed", 6, True), ("failed", 8, False)]
)
def test_a_worker_keeps_lanes_while_they_may_be_needed(tmp_path, status, days, kept):
    run = Recorded(tmp_path)
    (lanes := run.settings.run_dir(run.run) / "lanes").mkdir(parents=True)
    if status:
        run.end(status)
    sweep(run.settings, run.store, datetime.now(UTC) + timedelta(days=days))
    assert lanes.exists() == kept
