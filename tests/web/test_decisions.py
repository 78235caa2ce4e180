"""What a page sends when a person decides. No stack is up, so the requests that would need one are answered here."""

import pytest
from playwright.sync_api import expect

from doggedly.model import events as e
from doggedly.model.payloads.questions import Answer, Question


@pytest.fixture
def sent(page, r):
    """The bodies of the page's answers and orders. An answer is recorded, as a worker would."""
    bodies = []

    def take(route):
        bodies.append(body := route.request.post_data_json)
        if "question" in body:
            r.add(e.QuestionAnswered, answer=Answer(**body))
        route.fulfill(json={"taken": True})

    for name in ("reply", "stop", "steer", "fork"):
        page.route(f"**/{name}", take)
    yield bodies
    r.end()


def stuck(r, goal):
    question = Question(id=goal, key=goal, goal=goal, text=f"{goal} of {r.run} is stuck.", choices=["approve", "abort"])
    r.add(e.QuestionAsked, question=question)


def centre(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def test_a_second_tap_in_the_inbox_answers_nothing(site, screen, r, sent):
    for id in ("q1", "q2"):
        r.add(e.QuestionAsked, question=Question(id=id, key="plan", text=f"Plan of {r.run}", choices=["approve"]))
    site.open(screen)
    screen.get_by_role("link", name="Inbox").click()
    cards = screen.get_by_role("article").filter(has_text=f"Plan of {r.run}")
    cards.first.get_by_role("button").click(trial=True)
    finger, below = centre(cards.first.get_by_role("button")), cards.last.bounding_box()
    with screen.expect_response("**/inbox"):
        screen.mouse.click(*finger)
    expect(cards.first).to_contain_text("Answered")
    screen.mouse.click(*finger)
    assert (cards.last.bounding_box(), [body["question"] for body in sent]) == (below, ["q1"])
    screen.get_by_role("button", name="Clear the answered").click()
    expect(cards).to_have_count(1)


def test_approving_failed_work_says_what_it_costs_and_names_the_run(site, screen, r, sent):
    stuck(r, "g.a")
    site.open(screen, r.run)
    expect(screen.get_by_role("article")).to_contain_text("If you approve it, the run will not be verified")
    screen.get_by_role("button", name="Approve").dblclick()
    expect(screen.get_by_role("dialog")).to_contain_text(r.run)
    assert sent == []
    screen.get_by_role("button", name="Approve, not verified").click()
    expect(screen.get_by_role("article")).to_have_count(0)
    assert [body["choice"] for body in sent] == ["approve"]


def test_a_note_goes_with_an_agents_option(site, screen, r, sent):
    options = {"choices": ["tabs", "abort"], "descriptions": {"tabs": "As the Makefile has"}, "open_ended": True}
    r.add(e.QuestionAsked, question=Question(id="q", key="agent", text="Which?", **options))
    site.open(screen, r.run)
    screen.get_by_label("Your answer").fill("Not in YAML")
    screen.get_by_role("button", name="tabs As the Makefile has").click()
    expect(screen.get_by_role("article")).to_have_count(0)
    assert sent == [{"question": "q", "choice": "tabs", "text": "Not in YAML"}]


def test_a_draft_outlasts_a_failed_request_and_another_persons_answer(site, screen, r, sent):
    r.add(e.QuestionAsked, question=Question(id="q", text="Which?"))
    screen.route("**/reply", lambda route: route.abort())
    site.open(screen, r.run)
    screen.get_by_label("Your answer").fill("My long thought")
    screen.get_by_role("button", name="Send answer").click()
    expect(screen.locator("#toast")).to_contain_text("does not answer")
    r.add(e.QuestionAnswered, answer=Answer(question="q", choice="theirs"))
    screen.get_by_role("button", name="Send it as a steer").click()
    expect(screen.get_by_role("article")).to_have_count(0)
    assert sent == [{"text": "My long thought"}]


def test_a_dialog_is_one_names_its_run_and_ends_with_its_page(site, screen, r, sent):
    site.open(screen)
    screen.locator(f'a[data-key="{r.run}"]').click()
    screen.get_by_role("button", name="Fork").dblclick()
    expect(screen.locator("dialog")).to_have_count(1)
    screen.route("**/fork", lambda route: route.fulfill(status=400, json={"detail": "No such model."}))
    screen.get_by_label("Another model").fill("mine")
    screen.get_by_role("button", name="Start the fork").click()
    expect(screen.get_by_role("alert")).to_have_text("No such model.")
    expect(screen.get_by_label("Another model")).to_have_value("mine")
    screen.get_by_role("button", name="Cancel").click()
    screen.get_by_role("button", name="Stop").click()
    expect(screen.get_by_role("dialog")).to_contain_text(r.run)
    screen.go_back()
    expect(screen.locator("dialog")).to_have_count(0)
    assert sent == []


def test_a_pending_pause_shows_and_a_stale_resume_restarts_nothing(site, page, r):
    r.add(e.OrderGiven, kind="pause")
    site.open(page, r.run)
    expect(page.locator(".head .pill")).to_have_text("Pausing")
    r.add(e.StatusChanged, status="paused")
    expect(page.locator(".head .pill")).to_have_text("Paused")
    page.get_by_role("button", name="Resume").click()
    r.end("stopped")
    page.get_by_role("button", name="Resume the run").click()
    expect(page.get_by_role("alert")).to_contain_text("is now stopped")
