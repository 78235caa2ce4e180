"""The transitions of machines."""

from doggedly.model.agents import Ending
from tests.support.simulation import Exit, forever, idle

DATA = """
    from pydantic import BaseModel, Field

    class Data(BaseModel):
        n: int = Field(default=0, le=100)
        words: list[str] = []
"""


def machine(sim, states, agent=idle, more=""):
    return sim.script(
        f"{DATA}{more}\n    machine = Machine(data=Data, initial='a', agent=AGENT, states={states})", agent
    )


def leave(session, exit, data=None):
    session.submit({"exit": exit, "data": data or {}})


def test_work_that_fails_its_check_stays_off_the_branch(sim):
    states = """{
        "a": State("Begin.", on={"on": Submit(to="b")}),
        "b": State("Build.", max_visits=2, exhausted="lost", on={"on": Submit(to="won", check="lint", otherwise="b")}),
        "won": Final(), "lost": Final("failure", output=lambda data: "sorry"),
    }"""

    def agent(session):
        session.touch(session.state)
        leave(session, "on")

    sim.commands["lint"] = lambda files: Exit(1, "no-42")
    run = sim.run(machine(sim, states, agent), "failed")
    assert (run.view.state, run.view.result, set(run.files)) == ("lost", "sorry", {"a"})
    assert ["no-42" in session.prompt for session in run.sessions] == [False, False, True]


def test_people_messages_and_timeouts_move_a_machine(sim):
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
        "quiet": Wait({"never": Submit(to="done")}, timeout=0.05, timed_out="done"),
        "done": Final(output=lambda data: data),
    }"""

    def agent(session):
        if session.state == "slow":
            return Ending(kind="timeout")
        return (
            leave(session, "agreed") if "blue" in session.prompt and "Be brief." in session.prompt else "Which colour?"
        )

    run = sim.run(machine(sim, states, agent, more), "waiting", answers={"a": ["BLUE"], "name": "Ada"})
    assert (run.question.text, len(run.sessions)) == ("Which colour?", 1)
    for text in ('{"n": "many"}', '{"n": 7}'):
        run.signal("message", {"name": "deployed", "text": text})
    assert run.answer("blue").wait().view.result == {"n": 7, "words": ["Ada"]}


def test_an_agent_that_does_not_submit_gets_three_turns_and_then_a_person(sim):
    states = """{"a": State("Go.", on={"on": Submit(to="done")}), "done": Final()}"""
    run = sim.run(machine(sim, states, lambda s: leave(s, "on") if "just leave" in s.prompt else None), "waiting")
    assert (len(run.sessions), run.question.choices) == (3, ["retry", "modify", "abort"])
    assert run.answer("modify", "just leave").wait().view.state == "done"


def test_a_message_outlasts_a_stop_and_a_refused_one_leaves_no_results(sim):
    more = """
    async def look(data, text):
        if "green" not in (await shell("look")).stdout:
            raise Refuse("not yet")
    """
    colours = [None, "red", "green"]

    async def look(files):
        return Exit(0, colours.pop(0) or await forever())

    sim.commands["look"] = look
    run = sim.start(machine(sim, """{"a": Wait({"ci": Submit(to="done", effect=look)}), "done": Final()}""", more=more))
    run.signal("message", {"name": "ci"}).until(lambda: None not in colours)
    run.stop().resume().until(lambda: any("not yet" in notice.text for notice in run.events("notice")))
    assert run.signal("message", {"name": "ci"}).wait().view.state == "done"
