"""`export --format html` and `md`, on a recorded run."""

import tracemalloc
from html.parser import HTMLParser

from doggedly import Client
from doggedly.cli.export.html_page import page
from doggedly.model import events as e
from doggedly.model.agents import Step
from doggedly.model.payloads.verdicts import Verdict

HOSTILE = '"></pre><script>alert(1)</script><img src=x> [a](https://example.com) ![b](c) {{ 1 }}\x1b[2J\n```mermaid'


class Parsed(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text += data


def test_the_page_needs_nothing_else_and_text_stays_text(r, cli):
    r.attempt("g.b", "<i>.txt", HOSTILE)
    r.add(e.SessionStarted, session="s", role="worker", label=HOSTILE, agent=HOSTILE, commit=r.head, prompt=HOSTILE)
    for kind in ("thought", "tool_call", "observation", "error"):
        r.add(e.StepRecorded, session="s", step=Step(type=kind, tool_name=HOSTILE, content={"x": HOSTILE, "y": 1}))
    edit = {"file_path": "a.py", "old_string": HOSTILE, "new_string": "new"}
    r.add(e.StepRecorded, session="s", step=Step(type="tool_call", tool_name="Edit", content=edit))
    r.add(e.CheckEnded, stage="final", verdict=Verdict(gate=HOSTILE, commit=r.head, passed=False, output=HOSTILE))
    for n, value in enumerate([3.0, 1.0]):
        r.add(e.Measured, series="s", metric=HOSTILE, value=value, best=value, goal="g.a", attempt=n, commit=r.head)
    r.end("failed", reason=HOSTILE, result=HOSTILE)
    html = cli("export", r.run, "--format", "html").out
    found = Parsed(html)
    assert not {tag for tag, _ in found.tags} & {"script", "img", "link", "i", "iframe"}
    ids = {attrs.get("id") for _, attrs in found.tags}
    assert {attrs["href"] for _, attrs in found.tags if "href" in attrs} <= {f"#{id}" for id in ids}
    assert ("polyline", {"points": "100.0,10.0 630.0,170.0 "}) in found.tags
    assert found.text.count("<script>alert(1)</script>") > 10
    assert ("\x1b" in html, "What was asked" in found.text, "+new" in found.text) == (False, True, True)


def test_every_file_is_listed_and_words_keep_their_meaning(r, cli):
    r.accept(r.commit({"a.lock": "locked\n" * 90_000, "plan b/todo.txt": "to do\r\n"}))
    r.think("s", ["2**10 and 3**4 is **right**"])
    r.step("s", "observation", output="1%\r100%\x1b[K")
    found = Parsed(cli("export", r.run, "--format", "html").out)
    for words in ("a.lock +90000", "plan b/todo.txt +1", "+to do\n", "2**10 and 3**4 is right", "100%"):
        assert words in found.text
    assert ("+locked" in found.text, "%\ufffd" in found.text) == (False, False)


def test_a_longer_run_needs_no_more_memory(r, monkeypatch):
    monkeypatch.setattr("doggedly.client.reader._PAGE", 50)
    monkeypatch.setattr("doggedly.store.event_log._PAGE", 50)
    peaks = []
    with Client() as client:
        for count in (400, 800):
            r.steps("s", ["x" * 3000] * count)
            tracemalloc.start()
            size = sum(map(len, page(client.get(r.run))))
            peaks.append(tracemalloc.get_traced_memory()[1])
            tracemalloc.stop()
    assert size > 1200 * 3000
    assert peaks[1] < 1.3 * peaks[0]


def test_the_exported_report_is_the_delivered_one_and_names_the_test_files(r, cli):
    for name in ("test_a.py", "conftest.py", "Makefile"):
        r.attempt("g.b", name)
    assert cli("export", r.run, "--format", "md").out.count("**Running.**") == 1
    r.end()
    cli("pull", r.run)
    text = cli("export", r.run, "--format", "md").out
    assert text == (r.results / "report.md").read_text()
    assert "## Test changes\n\n- Added: conftest.py\n- Added: test_a.py\n\n" in text
