"""The pages in Chromium, on a recorded store."""

from dataclasses import asdict
from datetime import UTC, datetime, timedelta

from playwright.sync_api import expect

from doggedly import Final, Machine, State, Submit
from doggedly.model import events as e
from doggedly.model.agents import Usage
from doggedly.model.payloads.proof import AgentReport, Findings
from doggedly.model.payloads.questions import Question
from doggedly.model.payloads.run import RunOptions
from doggedly.model.payloads.verdicts import Verdict
from doggedly.views.drawing.machines import machine_figure

HOSTILE = '<img src=x onerror="window.hit=1"><script>window.hit=1</script> `<b id=hit>` \x1b]0;t\x07\u202e"\\N'
TABS = ("Summary", "Transcript", "Changes", "Checks", "Timeline", "Numbers", "Task")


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
    for words in ("no check shows the new behaviour", "not reviewed", "make lint", "**Slow** on <b>lists</b>."):
        expect(page.get_by_role("tabpanel", name="Summary")).to_contain_text(words)
    page.keyboard.press("4")
    expect(page.locator(".where")).to_contain_text("by exit code only")


def test_hostile_output_stays_text(site, page, r):
    r.add(e.RunStarted, name=HOSTILE, agent=HOSTILE, tags=[HOSTILE])
    r.add(e.GoalsPlanned, goals=[e.PlannedGoal(id="g.c", name=HOSTILE, description=HOSTILE)])
    r.attempt("g.a", "<svg onload=hit=1>.py", HOSTILE)
    r.accept(r.head, report=AgentReport(summary=f"{HOSTILE}\n\n[a](javascript:hit=1) ![b](/x)", caveats=[HOSTILE]))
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
    expect(page.get_by_text("the end")).to_be_visible()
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
    page.keyboard.press("7")
    expect(page.get_by_role("tabpanel")).to_contain_text("Fix it.")


def test_a_phone_signs_in_and_keeps_what_is_typed(site, page, r):
    r.add(e.QuestionAsked, question=Question(id="q", text="Which colour? " + "x" * 300))
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(f"{site.url}#/runs/{r.run}")
    page.get_by_label("Token").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("not this server's token")
    page.get_by_label("Token").fill(site.token)
    page.keyboard.press("Enter")
    page.get_by_label("Your answer").fill("Blue")
    r.add(e.QuestionAsked, question=Question(id="p", text="Your key?", secret=True))
    expect(page.get_by_label("Secret answer")).to_have_attribute("type", "password")
    expect(page.get_by_label("Your answer")).to_have_value("Blue")
    expect(page.get_by_role("button", name="Send answer").first).to_be_in_viewport()
    assert page.locator("main").evaluate("main => main.scrollWidth") <= 360


def test_a_wrong_link_is_named_and_signing_out_shuts_the_api(site, page, r):
    page.goto(f"{site.url}#token=wrong")
    expect(page.get_by_role("alert")).to_contain_text("not this server's token")
    site.open(page, r.run)
    page.get_by_label("Steer the agents").fill("A draft")
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_label("Token")).to_be_visible()
    assert (page.context.cookies(), page.evaluate("localStorage.length + sessionStorage.length")) == ([], 0)


def test_search_and_filters_outlast_a_reload(site, screen, r):
    r.end("stopped")
    site.open(screen)
    screen.get_by_label("Search runs").fill(r.run)
    expect(screen.get_by_role("button", name="Stopped")).to_be_in_viewport(ratio=1)
    screen.get_by_role("button", name="Stopped").click()
    screen.reload()
    expect(screen.get_by_label("Search runs")).to_have_value(r.run)
    expect(screen.get_by_role("button", name="Stopped")).to_have_attribute("aria-pressed", "true")
    expect(screen.locator("tbody tr")).to_have_count(1)


def test_words_and_output_read_as_they_were_meant(site, screen, r):
    r.think("s", ["2**10 and 3**4 in __init__.py is **right**", "Steps:\n- one\n\n```python\ndef f(**keys): ...\n```"])
    for call in "ab":
        r.step("s", "tool_call", "Bash", call, command=f"make {call}")
    r.step("s", "observation", call="a", output="one\r\n 10%\r100%\x1b[K\r\n\x1b[?25lold\n\x1b[1A\x1b[2Knew")
    for name in "cd":
        r.step("s", "tool_call", "Bash", command=f"make {name}")
    r.step("s", "observation", output="of c or d")
    site.open(screen, r.run)
    expect(speech(screen).first).to_have_text("2**10 and 3**4 in __init__.py is right")
    expect(screen.locator(".speech :is(strong, li, .keyword)")).to_have_text(["right", "one", "def"])
    assert screen.locator(".row", has_text="make a").locator("pre").text_content() == "one\n100%\nnew"
    expect(screen.locator(".row.call", has_text="of c or d")).to_have_count(0)
    expect(screen.locator(".row.result")).to_contain_text("of c or d")


def test_a_failed_run_opens_on_its_failure(site, screen, r):
    r.add(e.GoalsPlanned, goals=[e.PlannedGoal(id=f"g.{n}", depends_on=[f"g.{n - 1}"] * bool(n)) for n in range(25)])
    r.add(e.GoalChanged, goal="g.22", status="failed", attempts=3)
    for goal, passed in (("g.22", False), ("g.a", True)):
        r.add(e.CheckEnded, stage="attempt", goal=goal, verdict=Verdict(gate="tests", commit="c", passed=passed))
    r.end("failed", reason="aborted at g.22")
    site.open(screen, r.run)
    expect(screen.get_by_role("tabpanel")).to_contain_text("g.22, after 3 attempts")
    screen.get_by_role("tab", name="Checks 1").click()
    expect(screen.locator(".where").first).to_be_visible()
    expect(screen.locator(".where")).to_have_text(["g.22", "g.a"])
    screen.locator(".stage").scroll_into_view_if_needed()
    expect(screen.get_by_role("button", name="g.22, failed")).to_be_in_viewport(ratio=0.9)
    boxes = [screen.get_by_role("button", name=f"g.{n},").bounding_box() for n in (21, 22)]
    assert boxes[0]["y"] + boxes[0]["height"] <= boxes[1]["y"]


def test_the_timeline_covers_the_whole_run(site, screen, r):
    begun = datetime.now(UTC)

    def at(seconds):
        return {"at": begun + timedelta(seconds=seconds)}

    r.add(e.SetupRan, commands=["npm ci"], seconds=20, **at(20))
    r.begin("s", label="Work", **at(20))
    for usd in (0.25, None):
        r.add(e.UsageRecorded, session="s", usage=Usage(input_tokens=5, usd=usd))
    r.add(e.SessionEnded, session="s", outcome="completed", **at(67))
    r.add(e.CheckStarted, gate="tests", stage="final", commit="c", **at(67))
    r.add(e.CheckEnded, stage="final", verdict=Verdict(gate="tests", commit="c", passed=False, output="Red."), **at(90))
    r.add(e.QuestionAsked, question=Question(id="q", text="Go on?"), **at(96))
    r.end("stopped", **at(156))
    site.open(screen, r.run)
    screen.get_by_role("tab", name="Timeline").click()
    for total in ("Sessions 47s", "Checks 23s", "Set-up 20s", "Waits 1m 00s", "Other"):
        expect(screen.locator(".legend")).to_contain_text(total)
    expect(screen.get_by_role("tabpanel").get_by_text("≥ $0.25")).to_be_visible()
    screen.get_by_role("button", name="Check tests in a clean checkout").click()
    expect(screen.locator(".found")).to_contain_text("Red.")


def test_every_call_and_row_of_a_long_run_can_be_reached(site, screen, r):
    r.think("s", range(1500))
    r.step("s", "observation", output="line\n" * 50 + "A Needle, at last", is_error=True)
    r.think("s", range(1500, 3000))
    r.add(e.QuestionAsked, question=Question(id="q", text="Which one?"))
    r.add(e.QuestionClosed, question="q", reason="late")
    for n in range(220):
        r.begin(f"call-{n}", label=f"Call no. {n}.")
    site.open(screen, r.run)
    screen.get_by_role("button", name="Next question").click()
    expect(screen.locator(".found")).to_contain_text("Which one?")
    screen.get_by_role("button", name="Start", exact=True).click()
    expect(speech(screen).first).to_have_text("0")
    screen.get_by_role("button", name="Load later").click()
    expect(speech(screen).nth(300)).to_have_text("300")
    screen.get_by_role("button", name="Next failure").click()
    expect(screen.locator(".found")).to_contain_text("A Needle")
    screen.get_by_label("Search the transcript").fill("2999")
    screen.keyboard.press("Enter")
    expect(screen.locator(".found .speech")).to_have_text("2999")
    expect(screen.locator(".found")).to_be_in_viewport()

    for _ in range(2):
        screen.get_by_role("button", name="Older").click()
        screen.wait_for_load_state()
        expect(screen.locator(".visits .pager")).not_to_contain_text("1 to 100 ")
    expect(screen.locator(".item").last).to_contain_text("Call no. 0.")
    screen.get_by_label("Search by name or outcome").fill("no. 117.")
    expect(screen.locator(".item")).to_have_count(1)


def test_a_scripts_source_reads_as_code(site, page, r):
    task = {"strategy": {"config": {"bundle": {"entry": "flow.py", "files": {"flow.py": "def main():\n    pass\n"}}}}}
    r.store.register(r.run, "execution", task, RunOptions(), {})
    site.open(page, r.run)
    page.get_by_role("tab", name="Task").click()
    expect(page.locator("details.source .keyword")).to_have_text(["def", "pass"])
    assert page.locator("details.source pre").text_content() == "def main():\n    pass"
