import json
import subprocess
import sys
from contextlib import closing

import pytest

from tests.support.servers.slack import APPROVER, SlackStandIn
from tests.support.stack import Home

pytestmark = pytest.mark.program


@pytest.fixture
def home(tmp_path):
    with closing(Home(tmp_path)) as home:
        yield home


def test_the_manifest_for_http_names_the_bots_address(home):
    app = json.loads(home.cli("slack", "--manifest", "--url", "https://bot.example.com/"))
    urls = {app["settings"]["interactivity"]["request_url"], app["features"]["slash_commands"][0]["url"]}
    assert (urls, app["settings"]["socket_mode_enabled"]) == ({"https://bot.example.com/slack/events"}, False)


def test_it_does_not_start_without_approvers_or_with_a_wrong_secret(home):
    with closing(SlackStandIn()) as slack:
        assert "member id" in home.cli("slack", code=2, **slack.env)
        env = slack.env | {"DOGGEDLY_SLACK_APPROVERS": f"{APPROVER}, U0OTHER"}
        assert "SLACK_SIGNING_SECRET" in home.cli("slack", "--port", "0", code=2, **env)
        assert "SLACK_APP_TOKEN: Slack said invalid_auth" in home.cli(
            "slack", code=2, SLACK_APP_TOKEN="xapp-old", **env
        )


def test_a_missing_extra_gives_the_install_command(home):
    program = "import sys; sys.modules['aiohttp'] = None; from doggedly.cli import main; main()"
    done = subprocess.run([sys.executable, "-c", program, "slack"], env=home.env, capture_output=True, text=True)
    assert (done.returncode, "'slack-bolt" in done.stderr) == (2, True)
