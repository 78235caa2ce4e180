"""`attach` with the real agent programs on a terminal."""

import json
import threading
import time

import pytest

from doggedly.testing import Reply, bash, codex
from tests.support.project import gate
from tests.support.stack import until
from tests.support.terminal import Terminal

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("agent", ["claude_code", "codex"])
def test_a_person_talks_in_the_agents_own_conversation(p, model, agent):
    home, never = p.root / "home", threading.Event()
    p.env |= model.env(home) | codex.env(model, home)
    key = p.env["ANTHROPIC_API_KEY"][-20:]
    known = {"hasCompletedOnboarding": True, "customApiKeyResponses": {"approved": [key]}}
    (home / ".claude.json").write_text(json.dumps(known))
    shell = bash if agent == "claude_code" else codex.command

    def begin(request):
        return shell("touch before") if shell("").name in request.tools else "A title"

    model.script = {
        "": [begin, Reply("Never said.", wait=never)],
        "Use the colour teal": ["Teal it is."],
        "A person has worked": [shell("touch after"), "Done."],
    }
    spec = {"type": agent, "model": "gpt-5.5"} if agent == "codex" else agent
    run = p.start(p.task("", gate("test -f after"), agent=spec))
    until(lambda: any(request.step == 1 for request in model.requests))
    with Terminal(p, "attach", run, term="xterm-256color", size=(40, 120)) as terminal:

        def enter(after, keys):
            """Both programs drop keys that come too soon, and take a quick Enter for a part of a paste."""
            until(lambda: after in terminal.text, seconds=40)
            for part in (keys, "\r"):
                time.sleep(2)
                terminal.press(part)

        enter("rust", "\x1b[B" if agent == "claude_code" else "")
        enter("Handoff", "Use the colour teal")
        enter("Teal", "/exit")
        until(lambda: "carries on" in terminal.text, seconds=30)
    view = p.wait(run, seconds=60)
    assert (view["verified"], view["sessions"], p.files(view)) == (True, 1, {"before", "after"})
    assert "Use the colour teal" in next(each for each in model.requests if "A person has" in each.prompt).prompt
