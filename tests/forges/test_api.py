import time

import pytest

from doggedly.core.forges.address import address_of
from doggedly.forges.api import ForgeError, RateLimited
from doggedly.forges.connect import opened
from doggedly.model.task.forge import ForgeSpec
from tests.support.forges.github import GitHub
from tests.support.forges.http import serving

pytestmark = pytest.mark.git


@pytest.fixture
def forges(tmp_path):
    stand_in = GitHub(tmp_path)
    with serving(stand_in) as stand_in.url:
        address = address_of(stand_in.push_url, ForgeSpec(type="github", url=stand_in.url))
        with opened(address, stand_in.token) as forge:
            yield stand_in, forge


def test_every_page_is_read_and_then_only_what_has_changed(forges):
    stand_in, forge = forges
    numbers = [stand_in.label_issue("A", "B") for _ in range(5)]
    assert [issue.number for issue in forge.labelled_issues("Agent")] == numbers
    numbers.append(stand_in.label_issue("A", "B"))
    assert [issue.number for issue in forge.labelled_issues("Agent")] == numbers
    assert [status for _, status in stand_in.answers] == [200, 200, 200, 304, 304, 200]


def test_a_rate_limit_says_how_long_to_wait(forges):
    stand_in, forge = forges
    spent = {"x-ratelimit-remaining": 0, "x-ratelimit-reset": int(time.time()) + 1000}
    for status, headers, body, seconds in [
        (429, {"retry-after": 7}, b"", 7),
        (403, spent, b"", 1000),
        (403, {}, b"You have exceeded a secondary rate limit", 60),
    ]:
        stand_in.interruption = status, headers, body
        with pytest.raises(RateLimited) as caught:
            forge.me()
        assert caught.value.seconds == pytest.approx(seconds, rel=0.2)


def test_a_page_that_is_no_api_is_named(forges):
    stand_in, forge = forges
    stand_in.interruption = 200, {}, b"<html>"
    with pytest.raises(ForgeError, match=r"forge\.url"):
        forge.me()
