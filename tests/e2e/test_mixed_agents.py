"""Whole runs with the real Codex program, alone and beside the real Claude Code."""

import pytest

from doggedly.testing import bash, codex
from tests.support.project import gate

PUSH = 'git push "$MARKS/../remote" HEAD:refs/heads/work && echo x >> "$MARKS/pushed"'


def output_tokens(p, view):
    return sum(event["usage"]["output_tokens"] for event in p.events(view["id"], "usage"))


def test_claude_code_builds_and_codex_reviews(p, model):
    def script(request):
        if request.model.startswith("claude"):
            word = "right" if "Say right." in request.prompt else "wrong"
            return "Done." if request.turns[-1].results else bash(f"echo {word} > word")
        if request.step < 2:
            return codex.in_code(codex.command(["echo right > word", "cat word"][request.step]))
        if request.step > 2:
            return "Reviewed."
        if "right" in request.results[-1]:
            return codex.submit({"score": 1, "verdict": "accept"})
        return codex.submit({"score": 0.2, "verdict": "revise", "summary": "Say right."})

    p.env |= model.env(p.root / "home") | codex.env(model, p.root / "home")
    model.script = script
    strategy = {"kind": "pair", "config": {"navigator": {"type": "codex", "model": "gpt-6.1-sol"}}}
    view = p.run(p.task("", gate("grep right word"), agent="claude_code", strategy=strategy, goals=None))
    assert (view["verified"], view["sessions"], p.read(view, "word")) == (True, 4, "right\n")
    assert [event["allowed"] for event in p.events(view["id"], "permission")] == [False, False]
    assert output_tokens(p, view) == 100 * len(model.requests)
    assert p.processes(view["id"]) == []


@pytest.mark.slow
def test_an_approved_command_of_codex_runs_once(p, model):
    p.env |= codex.env(model, p.root / "home")
    p.git("init", "-q", "--bare", p.root / "remote")
    push = codex.command(PUSH)
    model.script = {"": [codex.add_file("draft", "1"), push], "was approved": [push, push], "was denied": ["Done."]}
    view = p.run(p.task("", gate("test -f draft"), agent={"type": "codex", "model": "gpt-5.5"}), code=3)
    [question] = view["questions"]
    assert f"Bash: {PUSH}" in question["text"]
    assert question["spent"]["tokens"] == 2200
    assert (p.processes(view["id"]), p.marked("pushed")) == ([], [])
    p.cli("approve", view["id"])
    assert p.wait(view["id"], code=3)["questions"][0]["id"] != question["id"]
    p.cli("answer", view["id"], "deny", "--text", "once is enough")
    view = p.wait(view["id"])
    assert (view["verified"], view["sessions"], p.marked("pushed")) == (True, 1, ["x"])
    assert "once is enough" in model.requests[-1].prompt
    assert output_tokens(p, view) == 100 * len(model.requests)
