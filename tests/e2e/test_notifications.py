"""What a run tells the world, and that it never depends on being heard."""

import asyncio
import base64
import hashlib
import hmac
import json
import re
from contextlib import closing

import pytest

from tests.support.project import gate
from tests.support.servers.slack import SlackStandIn, buttons, fits, shown
from tests.support.servers.webhook import Receiver
from tests.support.stack import until

ONCE = {"config": {"max_attempts_per_goal": 1}}


@pytest.fixture
def hook():
    with closing(Receiver()) as receiver:
        yield receiver


def test_a_webhook_is_signed_and_retried_under_one_id_and_its_url_stays_secret(p, hook):
    p.env |= {"HOOK": hook.url, "DOGGEDLY_WEBHOOK_SECRET": "shared"}
    hook.statuses = [503]
    hitl = {"notification_type": "webhook", "notification_target": "$HOOK"}
    view = p.run(p.task("touch built", gate("false"), strategy=ONCE, hitl=hitl), code=3)
    until(lambda: len(hook.requests) == 2)
    p.cli("approve", view["id"])
    p.wait(view["id"])

    refused, asked, ended = hook.bodies()
    assert (refused, asked["question"]["id"]) == (asked, view["questions"][0]["id"])
    assert (ended["type"], ended["outcome"]["status"], ended["id"] == asked["id"]) == ("run.ended", "succeeded", False)
    for headers, body in hook.requests:
        digest = hmac.new(b"shared", headers["Doggedly-Timestamp"].encode() + b"." + body, hashlib.sha256).hexdigest()
        assert (headers["Doggedly-Signature"], headers["Doggedly-Id"]) == (f"sha256={digest}", json.loads(body)["id"])
    history = json.dumps(p.home.temporal("workflow", "show", "-w", view["id"]))
    history += "".join(base64.b64decode(data).decode() for data in re.findall(r'"data": "([\w+/=]*)"', history))
    logs = "".join(log.read_text() for log in p.home.settings.logs.glob("*.log"))
    assert ("$HOOK" in history, "secret-path" in history + logs + json.dumps(p.events(view["id"]))) == (True, False)


async def test_continue_as_new_neither_repeats_nor_drops_a_notification(p, hook):
    with closing(Receiver()) as down:
        down.statuses = [503] * 100
        hitl = {"notify": [{"type": "webhook", "target": url} for url in (hook.url, down.url)]}
        run = p.run(p.task("true", gate("false"), strategy=ONCE, hitl=hitl), code=3)["id"]
        until(lambda: hook.requests and down.requests)
        handle = (await p.home.client()).get_workflow_handle(run)
        first = (await handle.describe()).run_id
        while (await handle.describe()).run_id == first:
            await handle.signal("padding", "x" * 450_000)
            await asyncio.sleep(0.1)
        left, down.statuses = down.statuses, []
        until(lambda: len(down.requests) > 100 - len(left))
        p.cli("stop", run)
    assert [body["type"] for body in hook.bodies()] == ["question.asked", "run.ended"]
    assert [notice for notice in p.events(run, "notice") if "not sent" in notice["text"]] == []


def test_a_budget_alert_is_sent_once(p, hook):
    hitl = {"notify": [{"type": "webhook", "target": hook.url}] * 2}
    script = "touch $ATTEMPT"
    p.run(p.task(script, gate("test -f 3"), resources={"max_sessions": 4}, hitl=hitl))
    assert sorted(body["mark"]["percent"] for body in hook.bodies() if "mark" in body) == [50, 75]


def test_failures_are_warnings_and_a_mock_run_tells_nobody(p, hook):
    hook.statuses = [503] * 20
    targets = [("webhook", hook.url), ("slack", "$NO_SUCH_URL"), ("email", "team@example.com"), ("slack", "#builds")]
    task = p.task("touch built", gate("true"), hitl={"notify": [{"type": t, "target": at} for t, at in targets]})
    p.run(task, "--mock")
    assert hook.requests == []
    view = p.run(task)
    warnings = [notice["text"] for notice in p.events(view["id"], "notice") if "not sent" in notice["text"]]
    assert (view["verified"], len(warnings)) == (True, 4)
    for cause in ("after the run's end", "NO_SUCH_URL", "DOGGEDLY_SMTP_FROM", "SLACK_BOT_TOKEN"):
        assert cause in " ".join(warnings)


def test_slack_is_told_with_no_bot_running(p, hook):
    with closing(SlackStandIn()) as slack:
        p.env |= slack.env
        slack.limited = 1
        hitl = {"notify": [{"type": "slack", "target": target} for target in ("#Builds", hook.url)]}
        run = p.run(p.task("true", gate("false"), strategy=ONCE, hitl=hitl), code=3)["id"]
        assert "abort" in buttons(slack.question(run))
        p.cli("stop", run)
        _, asked, ended = slack.thread(run)
    assert (buttons(asked), ended["text"]) == ({}, f"{run} stopped")
    assert [(fits(body), f"doggedly answer {run}" in shown(body)) for body in hook.bodies()] == [
        (True, True),
        (True, False),
    ]
