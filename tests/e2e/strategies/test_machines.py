"""Machines in whole runs."""

import json

import pytest

from doggedly.testing import bash, submit
from tests.support.histories import histories_of

LEAVE = """leave() { say submit '{"exit":"'$1'","data":'"${2:-{\\}}"'}'; }; mark states $DOGGEDLY_STATE\n"""
DATA = """
    from pydantic import BaseModel, Field

    class Data(BaseModel):
        n: int = Field(default=0, le=100)
        words: list[str] = []
"""


def machine(p, states, agent="", more=""):
    return p.script(
        f"{DATA}{more}\n    machine = Machine(data=Data, initial='a', agent=AGENT, states={states})", LEAVE + agent
    )


def path(p, view):
    return [event["state"] for event in p.events(view["id"], "state.entered")]


def test_a_refused_submit_changes_nothing_and_says_why(p):
    more = """
    async def double(data, n):
        if n == 1:
            await shell("touch by-the-effect")
            raise Refuse("one is too few")
        return int((await shell(f"echo $(({n} * 2))")).stdout)
    """
    states = """{
        "a": State("Count.", on={"counted": Submit(
            int, effect=double, reduce=lambda data, n, doubled: {"n": doubled},
            routes=[Route("big", when=lambda data, n, doubled: doubled > 50 and data.n == 0), Route("small")],
        )}),
        "big": Final(output=lambda data: data.n), "small": Final("failure"),
    }"""
    agent = """
        touch by-the-agent
        case $PROMPT in
            *"one is too few"*) leave counted 99;; *"data invalid"*) leave counted 30;; *) leave counted 1;;
        esac
    """
    view = p.run(machine(p, states, agent, more))
    assert (view["result"], path(p, view), p.files(view)) == (60, ["a", "big"], {"by-the-agent"})


def test_people_messages_and_timeouts_move_a_machine(p):
    more = """
    def keep(data, text):
        data.words.append(str(text))

    def vet(data, text):
        return Deny("no shouting") if text.isupper() else "Be brief."
    """
    states = """{
        "a": State("Chat.", open=True, hooks=Hooks(owner_message=vet), on={"agreed": Submit(to="name")}),
        "name": Input("A name?", Submit(to="listen", reduce=keep)),
        "listen": Wait({"deployed": Submit(Data, to="slow", reduce=lambda data, sent: {"n": sent.n})}),
        "slow": State("Hang.", timeout=1, timed_out="quiet", on={"on": Submit(to="quiet")}),
        "quiet": Wait({"never": Submit(to="done")}, timeout=0.2, timed_out="done"),
        "done": Final(output=lambda data: data),
    }"""
    agent = """
        [ $DOGGEDLY_STATE = slow ] && sleep 100
        if [[ $PROMPT == *"blue"*"Be brief."* ]]; then leave agreed; else echo "Which colour?"; fi
    """
    view = p.run(machine(p, states, agent, more), "--answers", '{"a": ["BLUE"], "name": "Ada"}', code=3)
    assert (view["questions"][0]["text"], p.marked("states")) == ("Which colour?", ["a"])
    for text in ('{"n": "many"}', '{"n": 7}'):
        p.cli("send", view["id"], "deployed", text)
    p.cli("answer", view["id"], "blue")
    assert p.wait(view["id"])["result"] == {"n": 7, "words": ["Ada"]}


def test_an_agent_that_does_not_submit_gets_three_turns_and_then_a_person(p):
    states = """{"a": State("Go.", on={"on": Submit(to="done")}), "done": Final()}"""
    view = p.run(machine(p, states, '[[ $PROMPT == *"just leave"* ]] && leave on || leave elsewhere'), code=3)
    assert (len(p.marked("states")), "no exit of this state" in view["questions"][0]["text"]) == (3, True)
    p.cli("answer", view["id"], "modify", "--text", "just leave")
    assert p.wait(view["id"])["state"] == "done"


def test_claude_code_keeps_one_conversation_and_meets_hooks_that_fail_closed(p, model):
    p.env |= model.env(p.home.root)
    p.commit({"part/file": ""})
    source = """
        def before(data, call):
            return 1 / 0 if "broken" in call.arguments["command"] else None

        hooks = Hooks(
            tools="Bash", before_tool=before, after_tool=lambda data, call: f"Seen: {call.output}",
            permission=lambda data, call: Deny("Not from this state."),
        )
        machine = Machine(initial="a", states={
            "a": State("First.", model="claude-haiku-4-5", hooks=hooks, on={"on": Submit(to="b")}),
            "b": State("Second.", skills=["---\\nname: care\\ndescription: Care.\\n---\\nTake care."],
                       on={"on": Submit(to="c")}),
            "c": State("Third.", clear=True, folder="part", on={"on": Submit(to="done")}),
            "done": Final(),
        })
    """
    leave = [submit({"exit": "on", "data": {}}), "Left."]
    model.script = {
        "State: a": [bash("echo $((6*7))"), bash("touch broken"), bash("git push"), *leave],
        "State: b": leave,
        "State: c": [bash("touch here"), *leave],
    }
    view = p.run(p.script(source), "--unattended")
    second = next(request for request in model.requests if "Second." in request.prompt)
    assert p.files(view) == {"part/file", "part/here"}
    assert "ZeroDivisionError" in second.results[1]
    assert "Not from this state." in second.results[2]
    assert "Seen: 42" in json.dumps(second.body)
    assert "Take care." in second.prompt
    assert "First." not in model.requests[-1].prompt
    assert {request.model for request in model.requests} == {"claude-haiku-4-5"}
    assert len({json.dumps(request.body["tools"]) for request in model.requests}) == 1


@pytest.mark.slow
async def test_an_endless_machine_keeps_a_flat_history(p):
    more = "\n    class Data(BaseModel):\n        n: int = 0\n"
    states = """{
        "a": Action(Submit(reduce=lambda data: {"n": data.n + 1},
                           routes=[Route("ask", when=lambda data: data.n >= 4500), Route("a")])),
        "ask": Choice("Again?", {"yes": "a", "no": "done"}), "done": Final(output=lambda data: data.n),
    }"""
    view = p.run(machine(p, states, more=more), "--answers", '{"ask": "no"}')
    histories = await histories_of(p.home, view["id"])
    assert (view["result"], len(histories) > 1) == (4501, True)
    assert max(len(history.events) for history in histories) < 5000
