"""The HTTP API on a recorded store, with no Temporal and no worker."""

import json
import subprocess
from contextlib import ExitStack, closing

import httpx
import pytest

from doggedly.core.sessions import budget
from doggedly.model import events as e
from doggedly.model.agents import Usage
from doggedly.model.payloads.questions import Question
from doggedly.model.payloads.run import RunState
from doggedly.model.payloads.verdicts import Verdict
from doggedly.model.task.limits import BudgetThreshold, Resources, Spent
from doggedly.web.discovery import ticket
from doggedly.web.row_routes import MAX_STREAMS
from tests.support.servers.site import PROGRAM, Site
from tests.support.stack import until


@pytest.fixture
def stranger(site):
    with httpx.Client(base_url=site.url, timeout=120, trust_env=False) as client:
        yield client


def texts(page):
    return [row["text"] or row["title"] for row in page["rows"]]


def test_every_route_needs_the_token(site, stranger, r):
    paths = site.http.get("/api/openapi.json").json()["paths"]
    fixed = ("bootstrap", "events", "stream", "rows/recent", "visits/{visit}/rows", "reply")
    assert {f"/api/runs/{{run}}/{name}" for name in fixed} < set(paths)
    for path in set(paths) - {"/healthz", "/api/login"}:
        for method in paths[path]:
            for headers in ({}, {"Authorization": "Bearer wrong"}, {"Authorization": b"Bearer \xff"}):
                url = path.format(run=r.run, visit=1, cursor=1)
                assert stranger.request(method, url, headers=headers).status_code == 401, url
    assert stranger.get("/healthz", headers={"Host": "a-probe.test"}).json() == {"ok": True}
    assert "default-src 'none'" in stranger.get("/").headers["Content-Security-Policy"]


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "rebound.test"}, 403),
        ({"Host": "localhost.rebound.test"}, 403),
        ({"Host": "[broken"}, 403),
        ({"Host": "localhost:1"}, 200),
        ({"Host": "[::1]:1"}, 200),
        ({"Host": "two.test", "Origin": "https://two.test"}, 200),
        ({"Origin": "https://one.test"}, 200),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_host_and_origin_are_checked(site, headers, status):
    assert site.http.get("/api/runs", headers=headers).status_code == status


def test_a_ticket_buys_a_cookie_once(site, stranger, r, monkeypatch):
    def login(secret):
        return stranger.post("/api/login", json={"token": secret})

    once = ticket(site.token)
    monkeypatch.setattr("doggedly.web.discovery.TICKET_SECONDS", -1)
    assert [login(bad).status_code for bad in ("", "wrong", ticket(site.token), ticket("other"))] == [401] * 4
    cookie, key = (signed_in := login(once)).headers["Set-Cookie"], signed_in.json()["key"]
    assert ("HttpOnly" in cookie, "SameSite=strict" in cookie, site.token in cookie) == (True, True, False)
    assert login(once).status_code == 401
    assert stranger.get("/api/runs").status_code == 401  # As for a server on another port, which gets the cookie.
    assert httpx.get(f"{site.url}api/runs", params={"key": key}, trust_env=False).status_code == 401
    stranger.headers["Doggedly-Key"] = key
    assert stranger.get("/api/runs").status_code == 200
    assert stranger.post(f"/api/runs/{r.run}/reply").status_code == 403
    assert stranger.post(f"/api/runs/{r.run}/reply", headers={"Origin": site.url.rstrip("/")}).status_code == 422


def test_bad_requests_are_told_why(site, r):
    r.add(e.QuestionAsked, question=Question(id="q1", text="Go?", choices=["approve", "modify"]))
    url = f"/api/runs/{r.run}"
    for body, status, words in [
        ({"question": "q1", "choice": "maybe"}, 400, "Choose one of"),
        ({"question": "q9", "choice": "approve"}, 400, "no open question"),
        ({"question": "q1", "choice": ["hunter2"]}, 422, "body.choice"),
        ({"question": "q1", "choice": "x" * 1_000_001}, 413, "at most"),
    ]:
        answer = site.http.post(f"{url}/reply", json=body)
        assert (answer.status_code, words in answer.json()["detail"], "hunter2" in answer.text) == (status, True, False)
    for path in ("/api/runs/no%00ne/bootstrap", f"{url}/rows/99", f"{url}/visits/9/rows", f"{url}/stream?visit=9"):
        assert site.http.get(path).status_code == 404
    for query in ("after=-1", f"after={10**30}", "limit=1001"):
        assert site.http.get(f"{url}/events?{query}").status_code == 422
    spent = BudgetThreshold(total="usd", limit=5, spent=5.2, percent=100)
    asked = Question(id="q2", key="budget", text=budget.question(spent), choices=["raise"], spent=Spent(usd=5.2))
    r.add(e.QuestionAsked, question=asked)
    for text in ("lots", "5", "-9", "1,5"):
        answer = site.http.post(f"{url}/reply", json={"question": "q2", "choice": "raise", "text": text})
        assert (answer.status_code, "a number above $5.20" in answer.text) == (400, True)
    for query in ("new_blob=--output=x", "new_blob=" + "0" * 40):
        assert site.http.get(f"{url}/changes/file?path=a&{query}").status_code in (400, 422)
    r.end("stopped")
    assert site.http.post(f"{url}/steer", json={"text": "Late."}).status_code == 409
    assert site.http.post(f"{url}/resume", json={"status": "paused"}).status_code == 409


def test_a_run_that_asks_while_it_works_is_found(site, r):
    def found(**query):
        return [run["id"] for run in site.http.get("/api/runs", params=query).json()["runs"]]

    assert found(q="WHILE-it custom") == [r.run]
    assert found(q="while-it", status="needs_you") == found(q="while-it codex") == []
    r.add(e.QuestionAsked, question=Question(id="q1", text="Go?", choices=["modify"]))
    assert found(q="while-it", status="needs_you") == found(q="while-it", status="running") == [r.run]
    [card] = [card for card in site.http.get("/api/inbox").json() if card["run"] == r.run]
    assert card["choices"] == [{"name": "modify", "meaning": "try again with your advice", "needs_text": True}]


def test_bootstrap_adds_the_run_up(site, r):
    r.attempt("g.a", "lexer.py")
    r.begin("sess-b", goal="g.b")
    r.add(e.GoalChanged, goal="g.b", status="in_progress", attempts=1)
    r.add(e.UsageRecorded, session="sess-b", context_window=100, usage=Usage(input_tokens=7, usd=0.5))
    r.store.append(r.run, {}, RunState(resources=Resources(max_total_usd=3)))
    state = site.get(r.run, "bootstrap")
    assert [(node["id"], node["status"]) for node in state["graph"]["nodes"]] == [("g.a", "done"), ("g.b", "active")]
    assert (state["spent"]["usd"], state["limits"]["usd"], state["asleep"]) == (0.5, 3, True)
    assert (state["sessions"][-1]["context"], state["sessions"][-1]["window"]) == (7, 100)
    assert "+++ b/lexer.py" in site.get(r.run, "diff")["patch"]
    assert not (r.settings.stack_dir / "state.json").exists()


def test_a_graph_too_large_to_draw_is_listed(site, r):
    r.add(e.GoalsPlanned, goals=[e.PlannedGoal(id=f"g.{n}", depends_on=["g.a"]) for n in range(400)])
    graph = site.get(r.run, "bootstrap")["graph"]
    assert (graph["size"], len(graph["nodes"])) == (None, 402)


def test_pages_hold_each_row_once(site, r):
    r.think("s", range(450))
    page = site.get(r.run, "rows/recent")
    seen = texts(page)
    assert len(seen) == 200
    while page["before"]:
        page = site.get(r.run, "rows/recent", before=page["before"])
        seen = texts(page) + seen
    assert seen[2:] == [str(n) for n in range(450)]


def test_payloads_need_an_explicit_request(site, r):
    r.step("s", "observation", output="line\n" * 500 + "the end")
    assert "the end" not in json.dumps([site.get(r.run, path) for path in ("events", "rows/recent", "bootstrap")])
    row = site.get(r.run, "rows/recent")["rows"][-1]
    assert row["cut"]
    assert site.get(r.run, f"rows/{row['cursor']}")["text"].endswith("the end")
    [entry] = site.get(r.run, "events", raw=True, type="step")
    assert entry["payload"]["step"]["content"]["output"].endswith("the end")


def test_a_visit_has_only_its_own_rows(site, r):
    for session, goal in (("a1", "g.a"), ("b1", "g.b")):
        r.begin(session, goal=goal)
    r.think("a1", ["mine"])
    r.think("b1", ["theirs"])
    r.add(e.CheckEnded, stage="attempt", goal="g.a", verdict=Verdict(gate="t", commit="c", passed=False, output="red"))
    r.add(e.AttemptRejected, goal="g.a", attempt=1, commit="c", reason="no")
    r.begin("a2", goal="g.a", attempt=2)
    first, second = site.get(r.run, "visits", node="g.a")["visits"]
    assert (first["outcome"], second["open"]) == ("rejected", True)
    assert texts(site.get(r.run, f"visits/{first['first']}/rows"))[1:] == ["mine", "red", "g.a: attempt 1 rejected: no"]
    assert texts(site.get(r.run, "visits/b1/rows"))[1:] == ["theirs"]


def test_the_stream_resumes_with_no_gap_and_no_repeat(site, r):
    start, seen, last = r.store.cursor(r.run), [], None
    for stop_at, more in ((7, range(600)), (550, range(600, 700)), (1300, range(700, 1300))):
        headers = {"Last-Event-ID": last} if last else {}
        with site.http.stream("GET", f"/api/runs/{r.run}/stream?after={start}", headers=headers) as response:
            r.think("s", more)
            fields = {}
            for line in response.iter_lines():
                name, _, value = line.partition(": ")
                fields[name] = value
                if not line and fields.pop("event", None) == "row":
                    last = fields["id"]
                    seen.append(json.loads(fields["data"])["text"])
                    if len(seen) == stop_at:
                        break
    assert seen == [str(n) for n in range(1300)]


def test_streams_are_bounded_and_a_closed_one_frees_its_place(site, r):
    url = f"{site.url}api/runs/{r.run}/stream"
    with ExitStack() as held:
        http = held.enter_context(
            httpx.Client(headers=site.bearer, limits=httpx.Limits(), timeout=120, trust_env=False)
        )

        def opens():
            return held.enter_context(http.stream("GET", url)).status_code

        assert 429 in (opens() for _ in range(MAX_STREAMS + 5))
    until(lambda: site.http.get(f"{url}?visit=none").status_code == 404)


@pytest.mark.program
def test_a_container_gives_the_token_and_the_names(tmp_path):
    env = {"DOGGEDLY_HOME": str(tmp_path), "DOGGEDLY_WEB_TOKEN": "a fixed; token of some length"}
    with closing(Site(env, "--allow-host", "web")) as site:
        assert site.token == env["DOGGEDLY_WEB_TOKEN"]
        assert site.http.get("/api/runs", headers={"Host": "web:8780"}).json()["total"] == 0
        for flags, words in (
            (["--port", str(site.port)], "another --host or --port"),
            (["--allow-host", "a:1"], "no scheme"),
        ):
            done = subprocess.run([PROGRAM, "serve", *flags], env=site.env, capture_output=True, text=True)
            assert (done.returncode, words in done.stderr) == (2, True), done.stderr


def test_verdicts_are_paged(site, r):
    for n in range(5):
        r.add(e.CheckEnded, stage="attempt", verdict=Verdict(gate=str(n), commit="c", passed=True))
    latest = site.get(r.run, "checks", limit=3)
    assert [each["gate"] for each in site.get(r.run, "checks", before=latest[0]["cursor"]) + latest] == list("01234")
