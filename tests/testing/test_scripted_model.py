"""The scripted model, over plain HTTP."""

import json
import urllib.error
import urllib.request

import pytest

from doggedly.testing import Call, HttpError, Once, Request, ScriptedModel
from doggedly.testing.script import FINAL_REVIEW, Turn, default_review


def ask(model, *turns):
    """The turns alternate between the user and the model. Returns the answer's text, or the status of an error."""
    messages = [{"role": ("user", "assistant")[index % 2], "content": text} for index, text in enumerate(turns)]
    body = json.dumps({"model": "m", "messages": messages, "tools": [{"name": "Bash"}]}).encode()
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with opener.open(f"{model.url}/v1/messages", body) as response:
            return json.load(response)["content"][0]["text"]
    except urllib.error.HTTPError as error:
        with error:
            return error.code


def test_the_place_comes_from_the_conversation_and_a_mishap_happens_once():
    with ScriptedModel(["first", Once(HttpError(529)), lambda request: f"step {request.step}"]) as model:
        assert [ask(model, "Go", "first", "On") for _ in range(3)] == [529, "step 1", "step 1"]
        assert ask(model, "Go") == "first"
        assert ask(model, "Go", "first", "On", "step 1", "On") == "The script has ended."


def test_keys_choose_a_script_and_a_later_key_switches():
    with ScriptedModel({"retry": ["r0"], "lexer": ["l0", "l1"], "": ["other"]}) as model:
        assert ask(model, "lexer, a retry") == "r0"
        assert ask(model, "lexer", "l0", "Go on") == "l1"
        assert ask(model, "lexer", "l0", "retry") == "r0"
        assert ask(model, "parser") == "other"


@pytest.mark.parametrize(
    ("script", "mistake"),
    [({"lexer": ["Done."]}, "No key"), ([Call("Edit")], "calls Edit"), (lambda request: {}["oops"], "oops")],
)
def test_a_mistake_in_the_script_fails_the_test(script, mistake):
    with pytest.raises((AssertionError, KeyError), match=mistake), ScriptedModel(script) as model:
        status = ask(model, "parser")
    assert status == 400


@pytest.mark.parametrize("ours", ["mcp__doggedly__submit", "doggedly-submit", "doggedly_submit", "submit"])
def test_the_final_review_goes_to_our_own_submit_tool(ours):
    request = Request("m", "", [Turn("user", f"# {FINAL_REVIEW}\n")], ["mcp__billing__submit", ours], {})
    assert default_review([], request) == Call(ours, {"missing": []})
