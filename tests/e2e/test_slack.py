"""The real bot and real runs, with a stand-in for Slack."""

import subprocess
from contextlib import closing

import pytest

from doggedly.testing import bash
from tests.support.project import gate
from tests.support.servers.slack import CHANNEL, SlackStandIn, buttons, mentions, shown
from tests.support.stack import until

ONCE = {"config": {"max_attempts_per_goal": 1}}
IN_SLACK = {"notification_type": "slack", "notification_target": "#builds"}


@pytest.fixture
def slack():
    with closing(SlackStandIn()) as slack:
        yield slack


def test_advice_from_a_modal_reaches_the_agent_once_over_http(p, slack):
    p.env |= slack.env
    slack.start_bot(p.home, "--port", "0")
    script = '[[ $PROMPT == *"use tabs"* ]] && touch fixed; true'
    check = gate("echo '<!channel> @here'; test -f fixed")
    run = p.run(p.task(script, check, strategy=ONCE, hitl=IN_SLACK), code=3)["id"]
    question = slack.question(run)
    assert "<!channel> @here" in shown(question)

    assert slack.click(question, "abort", secret="another secret") == {"error": "invalid request"}
    assert slack.click(question, "abort", age=600) == {"error": "invalid request"}
    slack.click(question, "abort", user="U0STRANGER")
    assert "not an approver" in shown(until(lambda: slack.ephemeral)[0])
    assert "not an approver" in shown(slack.command("status", user="U0STRANGER"))
    assert f"{run}: waiting" in shown(slack.command(""))
    assert buttons(slack.command(f"status {run}")) == buttons(question)
    assert "there is no run" in shown(slack.command("nothing"))

    slack.click(question, "modify")
    form = until(lambda: slack.views)[0]
    assert slack.submit(form, " ")["response_action"] == "errors"
    assert slack.submit(form, "use tabs", user="U0STRANGER")["response_action"] == "errors"
    assert slack.submit(form, "use tabs") == {}
    slack.submit(form, "use tabs")
    until(lambda: "succeeded, verified" in slack.thread(run)[-1]["text"])
    assert p.wait(run)["sessions"] == 2

    (answered,) = p.events(run, "question.answered")
    assert [answered["answer"][key] for key in ("by", "via")] == ["approver (U0APPROVER)", "slack"]
    first, asked, _ = slack.thread(run)
    assert ("succeeded" in shown(first), buttons(asked), "modify\nuse tabs" in shown(asked)) == (True, {}, True)
    assert [found for message in slack.messages for found in mentions(message)] == []


@pytest.mark.slow
def test_a_restarted_bot_shows_the_answer_that_won_and_posts_nothing_again(p, slack):
    run = p.run(p.task("true", gate("false"), strategy=ONCE), code=3)["id"]
    slack.limited = 2
    slack.start_bot(p.home, "--channel", CHANNEL)
    question = slack.question(run)
    slack.stop_bots()
    p.cli("answer", run, "abort")
    p.wait(run, code=1)

    slack.start_bot(p.home, "--channel", CHANNEL)
    slack.click(question, "approve")
    assert "changes nothing" in shown(until(lambda: slack.ephemeral)[0])
    until(lambda: slack.thread(run)[-1]["text"] == f"{run} failed")
    _, asked, _ = slack.thread(run)
    assert ("through cli: abort" in shown(asked), buttons(asked)) == (True, {})


@pytest.mark.slow
def test_a_budget_is_raised_to_the_number_in_the_modal(p, slack):
    slack.start_bot(p.home, "--channel", CHANNEL)
    check = gate('test -f "$MARKS/first-try/again"')
    script = 'first try || touch "$MARKS/first-try/again"; touch $ATTEMPT'
    run = p.run(p.task(script, check, resources={"max_sessions": 1}), code=3)["id"]
    slack.click(slack.question(run), "raise")
    slack.submit(until(lambda: slack.views)[0], "7")
    until(lambda: "succeeded" in slack.thread(run)[-1]["text"])
    assert any("is now 7 sessions" in notice["text"] for notice in p.events(run, "notice"))


def test_a_permission_outlives_its_worker_and_a_click_runs_the_tool_once(alone, model, slack):
    p, remote = alone, alone.root / "remote.git"
    subprocess.run(["git", "init", "-q", "--bare", remote], env=p.env, check=True)
    p.env |= model.env(p.home.root) | slack.env
    push = f'git push {remote} HEAD:refs/heads/pushed && echo x >> "$MARKS/pushed"'
    model.script = {"ID: g.a": [bash(push), bash("touch built"), "Done."]}
    slack.start_bot(p.home)
    view = p.run(p.task("", gate("test -f built"), agent="claude_code", hitl=IN_SLACK), code=3)
    run, question = view["id"], slack.question(view["id"])
    assert (view["questions"][0]["key"], list(buttons(question))) == ("permission", ["approve", "deny"])
    assert ("git push" in shown(question), p.marked("pushed")) == (True, [])

    p.home.kill(*p.home.status()["pids"]["workers"])
    slack.click(question, "approve")
    slack.click(question, "approve")
    until(lambda: p.events(run, "question.answered"))
    assert p.wait(run)["verified"]
    assert (p.marked("pushed"), len(p.events(run, "question.asked"))) == (["x"], 1)
    assert "refs/heads/pushed" in p.git("ls-remote", remote)
    until(lambda: "succeeded" in slack.thread(run)[-1]["text"])
    assert "through slack: approve" in shown(slack.thread(run)[1])
    assert len(slack.thread(run)) == 3


def test_an_approver_starts_a_saved_task_in_a_listed_repository(p, slack):
    p.commit({".doggedly/saved/tidy.yaml": p.task('echo "$PROMPT" > "$MARKS/prompt"; touch a').read_text()})
    p.home.env["MARKS"] = str(p.marks)
    slack.start_bot(p.home, "--repo", str(p.repo))
    del p.home.env["MARKS"]
    assert "not an approver" in shown(slack.command("run repo tidy", user="U0STRANGER"))
    assert "repo: tidy" in shown(slack.command("run"))
    slack.command("run repo tidy Keep a &lt; b.")
    assert "Started" in shown(until(lambda: slack.ephemeral)[0])
    until(lambda: "Keep a < b." in p.marked("prompt"))
