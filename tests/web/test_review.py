"""Changes, comments and the summary, in Chromium on a recorded store."""

from playwright.sync_api import expect

from doggedly.model import events as e
from doggedly.model.payloads.proof import AgentReport, Findings, TestChange
from doggedly.model.payloads.questions import Question

OLD = 'def greet():\n    """Says\n    hello."""\n    return 1\n'


def paths(page):
    return page.locator(".files .path")


def open_changes(site, page, r):
    site.open(page, r.run)
    page.get_by_role("tab", name="Changes").click()


def test_a_retried_goal_and_each_attempt_show_only_their_own_files(site, screen, r):
    first = r.session({"a1.py": "1\n"}, goal="g.a")
    r.attempt("g.b", "theirs.py")
    merged = r.hub.merge(r.head, first, "Merge", squash=True).commit
    r.add(e.AttemptRejected, goal="g.a", attempt=1, commit=merged, reason="no")
    r.session({"a2.py": "2\n"}, merged, goal="g.a", attempt=2)
    assert "theirs" not in site.get(r.run, "diff", goal="g.a")["patch"]
    open_changes(site, screen, r)
    expect(paths(screen)).to_have_text(["theirs.py"])
    for name, files in (("g.a, not begun", ["a1.py", "a2.py"]), ("attempt 1", ["a1.py"]), ("attempt 2", ["a2.py"])):
        screen.get_by_role("button", name=name).click()
        expect(paths(screen)).to_have_text(files)


def test_a_call_and_a_states_visit_show_their_edits(site, r):
    def files(visit):
        return [file["path"] for file in site.get(r.run, "changes", visit=visit["first"])["files"]]

    r.session({"of-call": ""}, phase="Look")
    for visit in (1, 2):
        r.add(e.StateEntered, state="fix", visit=visit, by="again")
        r.accept(r.session({f"agent-{visit}": ""}))
        r.accept(r.commit({f"action-{visit}": ""}))
    found = list(map(files, site.get(r.run, "visits")["visits"]))
    assert found == [["of-call"], ["action-1", "agent-1"], ["action-2", "agent-2"]]


def test_every_file_is_listed_with_true_counts_and_loaded_on_demand(site, screen, r):
    files = {f"src/m{n:02}.py": "pass\n" * 30 for n in range(28)}
    r.accept(r.commit(files | {"package-lock.json": "line\n" * 9000, "plan b/todo.txt": "-- x\n++ y\n"}))
    loaded = []
    screen.on("request", lambda request: "changes/file" in request.url and loaded.append(request.url))
    open_changes(site, screen, r)
    expect(screen.locator(".changes > header")).to_contain_text("30 files+9842")
    expect(screen.locator(".box", has_text="plan b/todo.txt").locator(".text")).to_have_text(["-- x", "++ y"])
    lock = screen.locator(".box", has_text="package-lock.json")
    expect(lock).to_contain_text("generated+9000")
    assert (len(loaded) < 10, any("lock" in url for url in loaded)) == (True, False)
    if not screen.get_by_role("button", name="m27.py").is_visible():
        screen.get_by_text("Files", exact=True).click()
    screen.get_by_role("button", name="m27.py").click()
    expect(screen.locator(".box", has_text="m27.py").locator(".text").first).to_be_in_viewport()
    lock.locator("summary").click()
    lock.get_by_role("button", name="7,000 lines left").click()
    expect(lock.locator(".text")).to_have_count(4000)


def test_odd_files_keep_their_names_and_hide_nothing(site, r):
    before = {
        "crlf.txt": "a\r\nb\r\n",
        "old name": "same\n" * 9,
        "gone": "x\n",
        ".gitattributes": "gen/* linguist-generated",
    }
    r.accept(r.commit(before))
    odd = {'q"uo\tte ü.sh': "ok \x1b[2K\rrm -rf\u202e\n", "logo.png": b"\0\1", "gen/a.py": "1\n"}
    r.session(odd | {"crlf.txt": "a\r\nb\n", "old name": None, "new name": "same\n" * 9, "gone": None}, goal="g.a")
    found = {file["path"]: file for file in site.get(r.run, "changes", goal="g.a")["files"]}

    def lines(path):
        blobs = {key: value for key, value in found[path].items() if key.endswith("_blob")}
        page = site.get(r.run, "changes/file", path="plain", **blobs)["lines"]
        return [(line["kind"], "".join(it if isinstance(it, str) else it[1] for it in line["code"])) for line in page]

    assert set(found) == {*odd, "crlf.txt", "new name", "gone"}
    assert (found["new name"]["old_path"], found["logo.png"]["binary"]) == ("old name", True)
    assert found["gen/a.py"]["generated"]
    assert lines("crlf.txt") == [("same", "a␍"), ("removed", "b␍"), ("added", "b")]
    assert lines('q"uo\tte ü.sh') == [("added", "ok ␛[2K␍rm -rf\ufffd")]
    assert (lines("gone"), lines("new name")) == ([("removed", "x")], [])


def test_a_diff_that_failed_to_load_is_tried_again(site, page, r):
    r.attempt("g.a", "a.py", "found\n")
    for pattern in ("**/changes/file?*", "**/changes"):
        page.route(pattern, lambda route: route.fulfill(status=503, json={"detail": "git is away"}), times=1)
    open_changes(site, page, r)
    expect(paths(page)).to_have_text(["a.py"])
    page.get_by_role("button", name="Try again").click()
    expect(page.locator(".text")).to_have_text("found")


def test_comments_outlast_a_reload_and_go_as_one_modify(site, screen, r):
    r.accept(r.commit({"a.py": OLD}))
    commit = r.session({"a.py": OLD.replace("1", "2")}, goal="g.a")
    question = Question(id="q", key="g.a", goal="g.a", commit=commit, text="Stuck.", choices=["approve", "modify"])
    r.add(e.QuestionAsked, question=question)
    sent = []
    screen.route("**/reply", lambda route: (sent.append(route.request.post_data_json), route.fulfill(json={})))
    site.open(screen, r.run)
    screen.get_by_label("Your advice").fill("A draft")
    screen.get_by_role("link", name="Review the changes").click()
    expect(screen.locator(".side.added .keyword")).to_be_in_viewport()
    expect(screen.locator(".string").last).to_contain_text('hello."""')
    screen.get_by_role("button", name="Side by side").click()
    expect(screen.locator(".pair").last.locator(".text")).to_have_text(["return 1", "return 2"])
    for name, text in (("Comment on removed line 4", "Was right"), ("Comment on line 1", "Rename")):
        screen.get_by_role("button", name=name).first.click()
        screen.keyboard.type(text)
    screen.reload()
    expect(screen.get_by_label("Your comment on line 4")).to_have_value("Was right")
    expect(screen.get_by_label("Your advice")).to_have_value("A draft")
    screen.get_by_role("button", name="Send 2 comments").click()
    screen.get_by_role("dialog").get_by_role("button", name="Send").click()
    expect(screen.get_by_label("Your comment")).to_have_count(0)
    [answer] = sent
    assert (answer["question"], answer["choice"]) == ("q", "modify")
    assert answer["text"].endswith(
        "a.py, line 1:\n> def greet():\nRename\n\na.py, removed line 4:\n> return 1\nWas right"
    )


def test_a_machines_approval_links_to_the_changes(site, screen, r):
    r.attempt("g.a", "work.py")
    r.add(e.QuestionAsked, question=Question(id="q", key="approve", text=f"Ship {r.run}?", choices=["yes", "no"]))
    site.open(screen)
    screen.get_by_role("link", name="Inbox").click()
    screen.get_by_role("article").filter(has_text=f"Ship {r.run}?").get_by_role("link", name="Review the").click()
    expect(paths(screen)).to_be_in_viewport()


def test_a_finished_run_opens_on_its_summary(site, screen, r):
    report = AgentReport(outcome="done", summary="Added **CSV** export.", caveats=["Slow on lists."])
    r.accept(r.commit({"tests/test_csv.py": "pass\n", "csv.py": ""}), "g.a", report=report)
    r.add(e.GoalsPlanned, goals=[e.PlannedGoal(id="g.review-1", name="Complete it", description="No header row.")])
    change = TestChange(
        gate="t", commit="c", before="b", explanation="The format changed.", summary="test_old", diff="-1"
    )
    findings = Findings(
        proof="new_tests", tests=["test_csv"], reviewed=True, caveats=["No docs."], test_changes=[change]
    )
    r.end(verified=True, findings=findings)
    r.add(e.PullRequestChanged, url="https://forge.test/pull/7", number=7, state="open", commit=r.head)
    site.open(screen, r.run)
    summary = screen.get_by_role("tabpanel", name="Summary")
    said = [
        "new tests show the change",
        "test_csv",
        "Added CSV export.",
        "Slow on lists.",
        "No docs.",
        "No header row.",
    ]
    for words in (*said, "without approval: test_old", "The format changed.", "tests/test_csv.py added"):
        expect(summary).to_contain_text(words)
    expect(summary.get_by_role("link", name="Pull request")).to_have_attribute("href", "https://forge.test/pull/7")
    summary.get_by_role("button", name="Review 2 changed files").click()
    expect(paths(screen)).to_have_count(2)
