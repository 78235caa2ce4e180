"""The pages in Chromium, on a recorded store."""

from dataclasses import asdict

from playwright.sync_api import expect

from doggedly import Final, Machine, State, Submit
from doggedly.model import events as e
from doggedly.model.payloads.proof import AgentReport, Findings
from doggedly.model.payloads.questions import Question
from doggedly.model.payloads.verdicts import Verdict
from doggedly.views.drawing.machines import machine_figure

HOSTILE = '<img src=x onerror="window.hit=1"><script>window.hit=1</script> `<b id=hit>` \x1b]0;t\x07\u202e"\\N'
TABS = ("Transcript", "Changes", "Checks", "Timeline", "Numbers", "Task")


def speech(page):
    return page.locator(".speech")


def test_it_carries_on_after_a_restart_of_the_server(site, page, r):
    r.think("s", range(5))
    site.open(page, r.run)
    expect(speech(page)).to_have_count(5)
    r.think("s", range(5, 10))
    expect(speech(page)).to_have_count(10)
    page.locator(".row").first.evaluate("row => row.id = 'from-before'")
    r.think("s", range(10, 300))
    site.kill()
    expect(page.get_by_text("Reconnecting")).to_be_visible()
    r.think("s", range(300, 900))
    site.start()
    r.think("s", range(900, 910))
    expect(speech(page).last).to_have_text("909")
    assert speech(page).all_text_contents() == [str(n) for n in range(910)]
    expect(page.locator("#from-before")).to_have_count(1)
    expect(page.get_by_text("Reconnecting")).to_be_hidden()
    expect(speech(page).last).to_be_in_viewport()


def test_an_ended_run_shows_its_proof_and_its_caveats_as_text(site, page, r):
    r.add(e.WorkAccepted, commit="c" * 40, report=AgentReport(outcome="done", caveats=["**Slow** on <b>lists</b>."]))
    r.add(e.CheckEnded, stage="final", verdict=Verdict(gate="lint", commit="c", passed=True, by_exit_code=True))
    findings = Findings(proof="nothing_broke", by_exit_code=["make lint"], reviewed=False)
    r.add(e.RunEnded, status="succeeded", verified=True, findings=findings)
    site.open(page, r.run)
    expect(page.locator(".head .pill")).to_have_text("Verified: nothing broke, by exit code")
    for words in ("no check shows the new behaviour", "not reviewed", "make lint", "Caveat: **Slow** on <b>lists</b>."):
        expect(page.locator(".notes")).to_contain_text(words)
    page.keyboard.press("3")
    expect(page.locator(".where")).to_contain_text("by exit code only")


def test_hostile_output_stays_text(site, page, r):
    r.add(e.RunStarted, name=HOSTILE, agent=HOSTILE, tags=[HOSTILE])
    r.add(e.GoalsPlanned, goals=[e.PlannedGoal(id="g.c", name=HOSTILE, description=HOSTILE)])
    r.attempt("g.a", "<svg onload=hit=1>.py", HOSTILE)
    r.begin("s", label=HOSTILE, prompt=HOSTILE)
    r.think("s", [HOSTILE])
    r.step("s", "tool_call", HOSTILE, command=HOSTILE)
    r.step("s", "observation", output=HOSTILE)
    r.add(e.CheckEnded, stage="final", verdict=Verdict(gate=HOSTILE, commit="c", passed=False, score=1, output=HOSTILE))
    r.add(
        e.QuestionAsked, question=Question(id="q", key="constructor", text=f"{HOSTILE}\n{HOSTILE}", choices=[HOSTILE])
    )
    requested = []
    page.on("request", lambda request: requested.append(request.url))

    def stays_text(where):
        expect(where).to_contain_text("<script>window.hit=1</script>")
        assert page.locator("main :is(img, script, #hit)").count() == 0
        assert not set(page.locator("main").text_content()) & set("\x1b\x07\u202e")

    site.open(page, r.run)
    for tab in TABS[:-1]:
        page.get_by_role("tab", name=tab).click()
        stays_text(page.get_by_role("tabpanel"))
    page.get_by_role("link", name="Inbox").click()
    stays_text(page.locator(".page .cards"))
    page.get_by_role("link", name="Runs", exact=True).click()
    stays_text(page.locator("table"))
    assert page.evaluate("window.hit") is None
    assert all(url.startswith(site.url) for url in requested)


def test_the_transcript_is_paged_and_hides_our_own_calls(site, page, r):
    r.think("s", range(3000))
    r.step("s", "tool_call", "mcp__doggedly__submit", "c1", input={"answer": 42})
    r.step("s", "tool_call", "Bash", "c2", command="make")
    r.step("s", "observation", call="c1", output="Accepted.")
    r.step("s", "observation", call="c2", output="line\n" * 99 + "the end")
    site.open(page, r.run)
    expect(speech(page)).to_have_count(196)
    expect(page.get_by_text("Accepted.").first).to_be_hidden()
    page.get_by_label("Submit and report calls").check()
    expect(page.get_by_text("Accepted.").first).to_be_visible()
    page.get_by_text("make", exact=True).click()
    page.get_by_role("button", name="Show all").click()
    expect(page.get_by_text("the end")).to_be_visible()
    page.get_by_role("button", name="Load earlier").click()
    expect(speech(page)).to_have_text([str(n) for n in range(2604, 3000)])
    page.get_by_role("button", name="Latest").click()
    r.think("s", range(3000, 5000))
    expect(speech(page).last).to_have_text("4999")
    assert speech(page).count() <= 1200


def test_a_state_shows_its_visits_by_keyboard(site, page, r):
    states = {"fix": State("Fix.", on={"again": Submit(to="fix"), "fixed": Submit(to="done")}), "done": Final()}
    r.add(e.RunStarted, name="A machine", strategy="machine")
    r.add(e.MachineDrawn, figure=asdict(machine_figure(Machine(initial="fix", states=states))))
    for visit in (1, 2):
        r.add(e.StateEntered, state="fix", visit=visit, by="again")
        r.think("s", [f"try {visit}"])
    site.open(page, r.run)
    page.get_by_role("button", name="fix, current").press("Enter")
    page.get_by_role("button", name="fix visit 1").press("Enter")
    expect(speech(page)).to_have_text(["try 1"])
    r.add(e.StateEntered, state="done", visit=1, by="fixed")
    expect(page.get_by_role("button", name="done, current")).to_be_visible()
    expect(page.get_by_role("button", name="fix visit 1")).to_be_focused()
    page.keyboard.press("Escape")
    expect(speech(page)).to_have_text(["try 1", "try 2"])
    page.keyboard.press("6")
    expect(page.get_by_role("tabpanel")).to_contain_text("Fix it.")


def test_a_phone_signs_in_and_keeps_what_is_typed(site, page, r):
    r.add(e.QuestionAsked, question=Question(id="q", text="Which colour? " + "x" * 300))
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(f"{site.url}#/runs/{r.run}")
    for token in ("wrong", site.token):
        page.get_by_label("Token").fill(token)
        page.keyboard.press("Enter")
    page.get_by_label("Your answer").fill("Blue")
    r.add(e.QuestionAsked, question=Question(id="p", text="Your key?", secret=True))
    expect(page.get_by_label("Secret answer")).to_have_attribute("type", "password")
    expect(page.get_by_label("Your answer")).to_have_value("Blue")
    expect(page.get_by_role("button", name="Send answer").first).to_be_in_viewport()
    assert page.locator("main").evaluate("main => main.scrollWidth") <= 360
