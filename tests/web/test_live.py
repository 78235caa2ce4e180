"""Chromium and whole runs."""

import json
import os
import signal
from contextlib import closing

import pytest
from playwright.sync_api import expect

from doggedly.host.process_ids import living_pid
from doggedly.testing import Call, bash
from tests.support.project import gate
from tests.support.servers.site import Site
from tests.support.stack import until


@pytest.fixture
def opened(p):
    """Stands in for the user's browser, and gives the address that it was opened with."""
    program = p.root / "browser"
    program.write_text(f'#!/bin/sh\necho "$1" >> "{p.marks}/opened"\n')
    program.chmod(0o755)
    p.env["BROWSER"] = str(program)
    yield lambda: p.until_marked("opened")[-1]
    record = p.home.settings.stack_dir / "web.json"
    if record.exists() and (pid := living_pid(json.loads(record.read_text())["process"])):
        os.kill(pid, signal.SIGTERM)


def test_run_open_follows_a_run_and_answers_it(p, page, opened):
    agent = """
        until [ -e "$MARKS/go" ]; do sleep 0.05; done
        tool "echo attempt $ATTEMPT" fine
        if [[ $PROMPT == *"Say more"* ]]; then echo more >> done
        elif [[ $PROMPT == *"Touch it"* && $PROMPT == *"Be brief"* ]]; then echo brief > done
        else touch tried; fi
    """
    run = p.start(
        p.task(agent, gate("test -e done || { echo no-such-file; false; }", on_fail="pause_for_hitl")), "--open"
    )
    assert (p.home.settings.home / "web-token").read_text() not in opened()
    page.goto(opened())
    expect(page.get_by_role("button", name="g.a, current")).to_be_visible()
    assert f"/workflows/{run}?token=" in page.get_by_role("link", name="Temporal").get_attribute("href")
    (p.marks / "go").touch()
    expect(page.get_by_text("echo attempt 1")).to_be_visible()
    expect(page.get_by_role("article")).to_contain_text("no-such-file")

    page.get_by_label("Steer the agents").fill("Be brief")
    page.keyboard.press("Enter")
    expect(page.locator(".row.person").last).to_contain_text("Be brief")
    page.get_by_label("Your advice").fill("Touch it")
    page.get_by_role("button", name="Modify").click()
    expect(page.locator(".head .pill")).to_contain_text("Verified")
    expect(page.get_by_role("article")).to_have_count(0)
    assert p.events(run, "question.answered")[0]["answer"]["via"] == "web"
    page.get_by_role("tab", name="Changes").click()
    expect(page.get_by_role("tabpanel")).to_contain_text("done")

    page.get_by_role("button", name="Comment on line 1").click()
    page.get_by_label("Your comment on line 1").fill("Say more")
    page.get_by_role("button", name="Send 1 comment").click()
    page.get_by_role("dialog").get_by_role("button", name="Send").click()
    expect(page.get_by_role("tabpanel")).to_contain_text("+2")
    [followed_up] = p.events(run, "run.followed_up")
    assert "done, line 1:\n> brief\nSay more" in followed_up["text"]
    assert p.wait(run)["verified"]


@pytest.mark.slow
def test_a_machine_is_paused_resumed_forked_and_stopped(p, page):
    source = """
        machine = Machine(initial="work", agent=AGENT, states={
            "work": State("Work.", on={"worked": Submit(to="done")}), "done": Final(),
        })
    """
    run = p.start(p.script(source, 'mark began "$MINE$DOGGEDLY_WEB_TOKEN"; sleep 250'))
    status = page.locator(".head .pill")

    def press(name, confirmation=None):
        page.get_by_role("button", name=name, exact=True).click()
        if confirmation:
            page.get_by_role("button", name=confirmation).click()

    with closing(Site(p.env | {"MINE": "the server's", "DOGGEDLY_WEB_TOKEN": "a-token-of-some-length"})) as site:
        site.open(page, run)
        expect(page.get_by_role("button", name="work, current")).to_be_visible()
        p.until_marked("began")
        press("Pause")
        expect(status).to_have_text("Paused")
        press("Resume", "Resume the run")
        assert p.until_marked("began", 2) == ["x", "x"]
        press("Stop", "Stop the run")
        expect(status).to_have_text("Stopped")
        for verb, confirmation, limit in (("Resume", "Resume the run", "7"), ("Fork", "Start the fork", "9")):
            press(verb)
            page.get_by_label("Dollars").fill(limit)
            press(confirmation)
            expect(page.locator(".stats")).to_contain_text(f"of ${limit}.00")
        expect(page.get_by_role("link", name=run)).to_be_visible()
        assert p.until_marked("began", 4) == ["x"] * 4
        p.cli("stop", run)
        press("Stop", "Stop the run")
        expect(status).to_have_text("Stopped")
    until(lambda: not p.processes(run))


def test_visualize_opens_a_page_with_no_server(p, opened):
    p.env["TMPDIR"] = str(p.root)
    p.cli("visualize", p.task("", goals=[{"id": "g.a", "name": "<script>", "description": "A."}]), "--open")
    [file] = p.root.glob("doggedly-*.html")
    assert opened() == file.as_uri()
    assert ("&lt;script&gt;" in file.read_text(), "<script>" in file.read_text()) == (True, False)


def test_a_saved_task_starts_only_in_a_listed_repository(p, page):
    p.commit({".doggedly/saved/tidy.yaml": p.task("touch a", gate("test -f a")).read_text()})
    with closing(Site(p.env, "--repo", p.repo)) as site:
        for body in ({"repo": str(p.repo), "task": "tidy"}, {"repo": "repo", "task": str(p.root / "task.yaml")}):
            assert site.http.post("/api/runs", json=body).status_code == 400
        site.open(page)
        page.get_by_role("button", name="New run").click()
        page.get_by_role("button", name="Start the run").click()
        page.wait_for_url("**/#/runs/*")
        assert p.wait(page.url.rpartition("/")[2])["verified"]


def test_claude_codes_options_come_with_their_descriptions_and_the_note_reaches_it(p, model, page):
    options = [{"label": "Red", "description": "For warnings"}, {"label": "Blue", "description": "For links"}]
    asking = {"question": "Which colours?", "header": "Colours", "options": options, "multiSelect": True}
    p.env |= model.env(p.root / "home")
    model.script = [Call("AskUserQuestion", {"questions": [asking]}), bash("touch a"), "Done."]
    view = p.run(p.task("", gate("test -f a"), agent="claude_code"), code=3)
    assert "Red: For warnings" in p.cli("show", view["id"]).stdout
    with closing(Site(p.env)) as site:
        site.open(page, view["id"])
        for description in ("For warnings", "For links"):
            page.get_by_label(description).check()
        page.get_by_label("Your answer").fill("but pale")
        page.get_by_role("button", name="Send answer").click()
        expect(page.locator(".head .pill")).to_contain_text("Verified")
    assert "Red, Blue: but pale" in "".join(model.requests[-1].results + [each.prompt for each in model.requests])
