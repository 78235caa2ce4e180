import dataclasses
import inspect
import re
from functools import partial

import pytest
from pydantic import BaseModel

from doggedly import Action, Choice, Embed, Final, Hooks, Input, Machine, Route, State, Submit, Wait
from doggedly.core.machines.verify import require_sound, require_unattended, warnings_of
from doggedly.model.errors import InputError


class Count(BaseModel):
    n: int


class Word(BaseModel):
    n: str


class Spare(BaseModel):
    n: int = 0


class Unset(BaseModel):
    n: int = None


class Opaque:
    pass


async def waits(data):
    pass


def plain(data):
    return "text"


def work(to="done", prompt="Work.", **settings):
    return State(prompt, on={"go": Submit(to=to)}, **settings)


def leave(*payload, **settings):
    return State("Work.", on={"go": Submit(*payload, **settings)})


def machine(first=None, others=(), **settings):
    return Machine(**{"initial": "a", "states": {"a": first or work(), "done": Final(), **dict(others)}} | settings)


def faults(machine, check=require_sound):
    with pytest.raises(InputError) as caught:
        check(machine)
    lines = str(caught.value).splitlines()
    assert all(re.match(rf"{re.escape(__file__)}:\d+: ", line) for line in lines), lines
    return [line.split(": ", 1)[1] for line in lines]


def embedding(inner, **settings):
    return machine(Embed(inner, **{"on": {"done": "done"}} | settings))


def nested(depth, copies=1):
    inner = machine()
    for _ in range(depth):
        chain = ["a", *(f"s{n}" for n in range(1, copies)), "done"]
        states = {name: Embed(inner, on={"done": chain[at + 1]}) for at, name in enumerate(chain[:-1])}
        inner = machine(others=states)
    return inner


def in_itself():
    outer = machine()
    outer.states["a"] = Embed(embedding(outer), on={"done": "done"})
    return outer


def ending(**artifacts):
    return machine(others={"done": Final(artifacts=artifacts)})


FAULTS = {
    "unknown state `dome`. Did you mean `done`?": machine(work("dome")),
    "unknown state `Done`": machine(Choice("Well?", {"yes": "Done"})),
    "unknown initial state `A`. Did you mean `a`?": machine(initial="A"),
    "no path leads to the state `b`": machine(others={"b": work()}),
    "no path leads from `b` to a `Final`": machine(Choice("Well?", {"x": "b", "y": "done"}), {"b": work("b")}),
    "both `to` and `routes`": machine(leave(to="done", routes=[Route("done")])),
    "leads nowhere": machine(State("Work.", on={"go": Submit(to="done"), "stay": Submit()})),
    "have no default": machine(leave(routes=[Route("done", when=plain)])),
    "never taken": machine(leave(routes=[Route("a"), Route("done")])),
    "`otherwise` has no effect without `check`": machine(leave(to="done", otherwise="a")),
    "`exhausted` has no effect without `max_visits`": machine(work(exhausted="done")),
    "`timed_out` has no effect without `timeout`": machine(work(timed_out="done")),
    "`folder` has no effect without `clear`": machine(work(folder="src")),
    "names the state itself": machine(work(max_visits=1, exhausted="a")),
    "not inside the workspace": machine(work(clear=True, folder="src/../..")),
    "`no` is no option": machine(Choice("Well?", {"yes": "done"}, default="no")),
    "secret answer cannot": machine(Input("Key?", Submit(to="done"), secret=True, default="x")),
    "no way out": machine(Choice("Well?", {"x": "b", "y": "done"}), {"b": State("Work.", on={})}),
    "the prompt is empty": machine(work(prompt=" \n")),
    "`check` is empty": machine(leave(to="done", check="")),
    "nobody is there to hand in": machine(Action(Submit(Count, to="done"))),
    "the payload has no JSON Schema": machine(leave(Opaque, to="done")),
    "a target is `to=`": machine(leave("done")),
    "`data` must be a pydantic model's class": machine(data=Spare()),
    "nothing fills `n`": machine(data=Count),
    "nothing takes the input `n`": machine(inputs=Count),
    "the input `n` does not fit": machine(inputs=Word, data=Count),
    "the default of `n` does not fit": machine(data=Unset),
    "`reduce` must be a plain function": machine(leave(to="done", reduce=partial(waits))),
    "`effect` is awaited": machine(leave(to="done", effect=plain)),
    "`when` must take at most": machine(leave(routes=[Route("a", when=lambda a, b, c, d: True), Route("done")])),
    "`prompt` must take (data)": machine(work(prompt=lambda data, more: "")),
    "`before_tool` must take (data, call)": machine(work(hooks=Hooks(before_tool=plain))),
    "`tools` is not valid": machine(work(hooks=Hooks(tools="*"))),
    "write asset(": machine(work(skills=["SKILL.md"])),
    "`skills` must be a list": machine(work(skills="review")),
    "is no model's name": machine(work(model="the best")),
    "`effort` must be one of": machine(work(effort="huge")),
    "`agent.modle`": machine(work(agent={"modle": "x"})),
    "has a dot": machine(work("b.c"), {"b.c": work()}),
    "no message can be called `ci done`": machine(Wait({"ci done": Submit(to="done")})),
    "no name for an artifact": ending(**{"../x": plain}),
    "in the place of another": ending(**{"x": plain, "x/y": plain}),
    "the artifact `x` must be a plain function": ending(x=waits),
    "must be made with one of": machine(others={"done": Final}),
    "up to 500 states": machine(others={f"s{n}": Final() for n in range(500)}),
    "final `lost`. Add it to `on`": embedding(machine(Choice("?", {"x": "lost", "y": "done"}), {"lost": Final()})),
    "`more` is no final": embedding(machine(), on={"done": "done", "more": "done"}),
    "has no `output`": embedding(machine(), on={"done": Submit(Count, to="done")}),
    "needs the input `n`": embedding(machine(inputs=Count, data=Count)),
    "takes no inputs": embedding(machine(), inputs=plain),
    "embeds a machine in itself": in_itself(),
    "more than 10 deep": nested(2000),
    "more than 2,000 states": nested(9, copies=9),
    "`must_pass` names the unknown state `aa`. Did you mean `a`?": machine(must_pass=["aa"]),
    "embeds no machine": machine(must_pass=["a.b"]),
}


@pytest.mark.parametrize("message", FAULTS)
def test_one_mistake_gives_one_fault(message):
    (fault,) = faults(FAULTS[message])
    assert message in fault


def test_all_faults_come_at_once_each_at_its_line():
    line = inspect.currentframe().f_lineno
    way = Submit(to="dome")
    state = State("", on={"go": way})
    with pytest.raises(InputError) as caught:
        require_sound(machine(state))
    assert [int(each.split(":")[1]) for each in str(caught.value).splitlines()] == [line + 1, line + 2]


def test_only_the_outermost_machine_may_be_endless():
    endless = Machine(initial="a", states={"a": work("a")})
    require_sound(endless)
    assert warnings_of(endless) == []
    assert any("never ends" in fault for fault in faults(embedding(endless)))


def test_no_wrongly_typed_field_breaks_the_verifier():
    route, hooks, final, inner = Route("b", when=plain), Hooks(), Final(output=plain), machine(data=Spare)
    way = Submit(routes=[route, Route("b")], check="true", effect=lambda data: waits(data))
    states = {
        "a": State(plain, on={"go": way}, hooks=hooks, entry=waits, max_visits=2, exhausted="done", skills=["x:y"]),
        "b": Choice("Well?", {"yes": "c"}, default="yes"),
        "c": Input("What?", Submit(to="d")),
        "d": Action(Submit(to="e")),
        "e": Wait({"ci.done": Submit(to="f")}, timeout=1, timed_out="f"),
        "f": Embed(inner, on={"done": "done"}),
        "done": final,
    }
    whole = Machine(initial="a", states=states, inputs=Count, data=Spare, must_pass=["done"])
    require_sound(whole)
    for part in (whole, inner, way, route, hooks, *states.values()):
        for field in dataclasses.fields(part)[1:]:
            good = getattr(part, field.name)
            for junk in (None, -1, float("nan"), "\0\ud800", b"x", [[]], {1: 2}, {"x": None}, {"x": "y"}, Opaque, way):
                object.__setattr__(part, field.name, junk)
                try:
                    require_sound(whole)
                    assert junk is not way or field.name == "then"
                except InputError as error:
                    assert all(map(str.isprintable, str(error).split("\n")))  # noqa: PT017
            object.__setattr__(part, field.name, good)


def test_must_pass_gives_the_way_round():
    def gated(review, *must_pass):
        return machine(work("review"), {"review": review}, must_pass=must_pass)

    require_sound(gated(work(max_visits=2), "a", "review"))
    (fault,) = faults(gated(work(max_visits=2, exhausted="done"), "a", "review"))
    assert "without passing `review`: a -> review (exhausted) -> done." in fault


def test_must_pass_follows_the_finals_of_an_embedded_machine():
    inner = machine(Choice("Well?", {"x": "test", "y": "skipped"}), {"test": work(), "skipped": Final()})

    def outer(skipped):
        others = {"lost": Final("failure")} if skipped == "lost" else {}
        return machine(Embed(inner, on={"done": "done", "skipped": skipped}), others, must_pass=["a.test"])

    require_sound(outer("lost"))
    assert "a.a -> a.skipped -> done." in faults(outer("done"))[0]


def test_unattended_follows_defaults_and_timeouts():
    def asking(**settings):
        return machine(Choice("Well?", {"talk": "b", "skip": "done"}, **settings), {"b": work(open=True)})

    require_unattended(embedding(asking(default="skip")))
    require_unattended(asking(timeout=5, timed_out="done"))
    assert faults(asking(), require_unattended)[0].startswith("`a` needs a person")
    assert "on the path a.a -> a.b. Remove `open" in faults(embedding(asking(default="talk")), require_unattended)[0]
    assert "no default counts" in faults(asking(default="skip"), partial(require_unattended, defaults=False))[0]


@pytest.mark.parametrize(
    ("repair", "cycle"),
    [
        (work("a"), "a -> b -> a"),
        (work("a", max_visits=3, exhausted="done"), None),
        (work("a", max_visits=3, exhausted="a"), "a -> b (exhausted) -> a"),
        (Choice("Again?", {"yes": "a"}), None),
        (Choice("Again?", {"yes": "a"}, default="yes"), "a -> b -> a"),
    ],
)
def test_a_cycle_that_nothing_bounds_is_a_warning(repair, cycle):
    looping = machine(leave(to="done", check="true", otherwise="b"), {"b": repair})
    require_sound(looping)
    assert [re.search(r"cycle (.*)\. Set", each)[1] for each in warnings_of(looping)] == ([cycle] if cycle else [])


def test_an_embedded_machines_own_agent_is_a_warning():
    (warning,) = warnings_of(embedding(machine(agent="mock")))
    assert "`agent` has no effect" in warning
