import re
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from doggedly.core.forges.address import address_of, issue_number
from doggedly.core.forges.text import MAX_BODY_CHARS, command_in, defused, marked, marker_in, visible
from doggedly.core.forges.trackers import may_start
from doggedly.core.forks.requests import with_earlier
from doggedly.model.errors import InputError
from doggedly.model.payloads.automation import Tracker
from doggedly.model.task.forge import ForgeSpec
from doggedly.model.views.run import RunSummary, UsageView

GITHUB = ("https://api.github.com", "o/r", "GH_TOKEN")
PIECES = [
    "@me",
    "/approve",
    "Closes",
    "fixes:",
    "#12",
    "o/r#3",
    "https://x/issues/1",
    " ",
    "\n",
    "\r",
    "<!--",
    "doggedly:x -->",
]


@pytest.mark.parametrize(
    ("remote", "spec", "expected"),
    [
        ("git@github.com:o/r.git", {}, GITHUB),
        ("https://user:secret@GitHub.com/o/r/", {}, GITHUB),
        ("ssh://git@ssh.github.com:443/o/r.git", {}, GITHUB),
        ("git@work:o/r", {"url": "https://api.github.com/"}, GITHUB),
        ("git@github.corp.example:o/r", {}, ("https://github.corp.example/api/v3", "o/r", "GH_ENTERPRISE_TOKEN")),
        ("https://gitlab.com/a/b/c.git", {}, ("https://gitlab.com/api/v4", "a/b/c", "GITLAB_TOKEN")),
        (
            "https://x.example/git/a/b",
            {"type": "GitLab", "url": "https://x.example/git/api/v4"},
            ("https://x.example/git/api/v4", "a/b", "GITLAB_TOKEN"),
        ),
        ("http://localhost:3000/o/r.git", {"type": "forgejo"}, ("http://localhost:3000/api/v1", "o/r", "GITEA_TOKEN")),
    ],
)
def test_the_forge_follows_from_the_remote(remote, spec, expected):
    address = address_of(remote, ForgeSpec(**spec))
    assert (address.api, address.project, address.token_variables[0]) == expected


def test_githubs_token_and_issues_stay_with_their_own_host():
    assert "GH_TOKEN" not in address_of("https://github.evil.example/o/r", ForgeSpec()).token_variables
    address = address_of("git@github.com:o/r", ForgeSpec())
    assert [issue_number(text, address) for text in (" 7", "#7", "https://github.com/O/r/issues/7#top")] == [7] * 3
    with pytest.raises(InputError, match="o/r"):
        issue_number("https://github.com/o/other/issues/7", address)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_text_for_a_forge_does_nothing_and_reads_the_same(text):
    safe = defused(text)
    assert not re.search(r"(?i)@\w|(\A|[\r\n])\s*/|\b(closes|fixes):?\s+(#|o/r#|https)|<!--", safe)
    assert (safe.replace("\u200b", ""), marker_in(marked(text, "key"))) == (text, "key")


def test_a_long_body_keeps_its_marker_within_the_limit():
    body = marked("@" * 3 * MAX_BODY_CHARS, "key")
    assert (len(body) < 65_536, marker_in(body)) == (True, "key")


def test_hidden_text_reaches_no_agent():
    assert visible("a<!-- b -->\u202e\U000e0041 ![c](d)\r\ne<!-- f") == "a ![](d)\ne"
    assert [command_in(text) for text in ("/Doggedly: do it\r\n", "> /doggedly x", "/doggedly")] == [
        "do it",
        None,
        None,
    ]


def test_a_tracker_keeps_to_both_its_caps():
    now = datetime.now(UTC)
    tracker = Tracker(name="t", task={}, repo="", label="l", at_once=2, usd_per_day=10)

    def ended(usd, hours):
        return RunSummary(id="r", status="succeeded", usage=UsageView(usd=usd), ended_at=now - timedelta(hours=hours))

    working = RunSummary(id="r")
    cases = [[working], [working, working], [working, ended(5, 23)], [working, ended(5, 25)], [ended(7, 1)]]
    assert [may_start(tracker, runs, 3, now) for runs in cases] == [True, False, False, True, True]


def test_earlier_requests_stay_in_one_list():
    prompt = with_earlier("Third.", with_earlier("Second.", "First."))
    assert (re.findall(r"First|Second|Third", prompt), prompt.count("# Earlier")) == (["Third", "First", "Second"], 1)
