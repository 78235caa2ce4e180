import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import BaseModel, ConfigDict, Field, computed_field

from doggedly import Choice, Embed, Final, Machine, Refuse, Route, State, Submit
from doggedly.core.machines import step
from doggedly.core.machines.step import CheckFailed, Taken, TimedOut
from doggedly.core.machines.verify import require_sound
from doggedly.model.errors import InputError, RunFailed
from doggedly.model.payloads.machines import Position


class Data(BaseModel):
    n: int = Field(default=0, ge=0)
    notes: list[str] = []
    score: float = 0


class Count(BaseModel):
    n: int


def add(data, submitted):
    data.n += submitted.n


def one(way, data=Data, **settings):
    states = {"a": State("Work.", on={"go": way}, **settings), "b": Final(), "c": Final()}
    return Machine(initial="a", data=data, states=states)


def after(machine, *events):
    position = step.start(machine, {})
    for event in events:
        position = step.step(machine, position, event)
    return position


def test_guards_see_a_copy_from_before_the_reducers_which_run_in_order():
    def meddles(data, submitted, result):
        data.notes.append("guard")
        return data.n == 0 and result == "green"

    routes = [Route("b", when=meddles, reduce=lambda data: {"n": data.n * 10}), Route("c")]
    machine = one(Submit(Count, routes=routes, reduce=add))
    green, red = (after(machine, Taken("go", Count(n=2), result)) for result in ("green", "red"))
    assert (green.path, green.frames[0].data) == ("b", {"n": 20, "notes": [], "score": 0})
    assert (red.path, red.frames[0].data["n"]) == ("c", 2)


def test_a_failed_check_and_a_timeout_run_no_reducer():
    machine = one(Submit(Count, to="a", reduce=add, check="true", otherwise="b"), timeout=1, timed_out="c")
    ends = [after(machine, event) for event in (CheckFailed("go"), TimedOut())]
    assert [(end.path, end.frames[0].data["n"]) for end in ends] == [("b", 0), ("c", 0)]


@pytest.mark.parametrize(
    ("fields", "reason"),
    [({"n": -1}, "invalid: n: "), ({"notes": ["x" * 400_000]}, "400 kB"), ({"score": float("nan")}, "finite")],
)
def test_data_that_could_not_be_saved_and_read_back_is_refused(fields, reason):
    with pytest.raises(Refuse, match=reason):
        after(one(Submit(to="b", reduce=lambda data: fields)), Taken("go"))


def test_data_with_aliases_and_computed_fields_is_read_back():
    class Strict(BaseModel):
        model_config = ConfigDict(extra="forbid")
        n: int = Field(default=1, alias="N")

        @computed_field
        def double(self) -> int:
            return self.n * 2

    machine = one(Submit(Count, to="a", reduce=add), Strict)
    saved = after(machine, Taken("go", Count(n=2))).model_dump_json()
    assert step.data_at(machine, Position.model_validate_json(saved)).double == 6


def test_a_payload_is_read_from_json_or_from_json_in_a_string():
    node = State("Work.", on={"count": Submit(Count, to="a"), "say": Submit(str, to="a")})
    assert step.read(node, "count", {"n": 1}) == step.read(node, "count", '{"n": 1}') == Count(n=1)
    assert step.read(node, "say", "12") == "12"
    with pytest.raises(Refuse, match="n: Field required"):
        step.read(node, "count", {})
    with pytest.raises(Refuse, match="Its exits are: count, say"):
        step.read(node, "skip", {})


def test_the_visit_after_the_last_goes_to_exhausted_or_fails():
    bounded = after(one(Submit(to="a"), max_visits=2, exhausted="b"), Taken("go"), Taken("go"))
    assert (bounded.path, bounded.frames[0].visits) == ("b", {"a": 2, "b": 1})
    with pytest.raises(RunFailed, match="`a` has had its 1 visits"):
        after(one(Submit(to="a"), max_visits=1), Taken("go"))


def test_an_embedded_machine_has_its_own_data_and_fresh_visits():
    end = Final(output=lambda data: Count(n=data.n))
    inner = Machine(initial="end", inputs=Count, data=Data, states={"end": end})
    embed = Embed(inner, inputs=lambda data: {"n": data.n + 1}, on={"end": Submit(Count, to="a", reduce=add)})
    outer = Machine(initial="a", data=Data, states={"a": embed})
    position = step.start(outer, {})
    for total in (1, 3):
        inside = step.descend(outer, position)
        assert (inside.path, inside.frames[-1].visits) == ("a.end", {"end": 1})
        position = step.step(outer, step.ascend(inside), Taken("end", step.output_of(outer, inside)))
        assert step.data_at(outer, position).n == total


def meddle_and_refuse(data, submitted):
    data.notes.append("meddled")
    if submitted.n == 3:
        raise Refuse("not three")
    add(data, submitted)


def generate(random, declared, prefix=""):
    """Notes in `declared` where each event may lead, by itself, so that the test does not trust `targets_of`."""
    names = [*(f"s{n}" for n in range(random.randint(1, 4))), "won", "lost"]
    states = {"won": Final(), "lost": Final("failure")}
    for at, name in enumerate(names[:-2]):
        onward, other, spare = names[at + 1], "lost" if names[at + 1] == "won" else random.choice(names), None
        bounds = random.choice([{}, {}, {"max_visits": 1}, {"max_visits": 2, "exhausted": random.choice(names)}])
        ways = {"won": [onward], "lost": [other]}
        kind = random.choice(["state", "state", "choice", "embed" if prefix.count(".") < 2 else "choice"])
        if kind == "embed":
            inner = generate(random, declared, f"{prefix}{name}.")
            states[name] = Embed(inner, on={"won": onward, "lost": other}, **bounds)
        elif kind == "choice":
            spare = ways["timeout"] = [random.choice(names)]
            states[name] = Choice("Well?", {"won": onward, "lost": other}, timeout=1, timed_out=spare[0], **bounds)
        else:
            guarded, failed = random.choice(names), random.choice(names)
            routes = [Route(guarded, when=lambda data, submitted: (data.n + submitted.n) % 2), Route(onward)]
            won = Submit(Count, routes=routes, reduce=meddle_and_refuse, check="true", otherwise=failed)
            states[name] = State("Work.", on={"won": won, "lost": Submit(to=other)}, **bounds)
            ways |= {"won": [guarded, onward], "won fails": [failed]}
        declared[prefix + name] = ways | {"bounds": bounds}
    return Machine(initial="s0", data=Data, states=states)


def sound(machine, *must_pass):
    try:
        require_sound(Machine(initial=machine.initial, data=Data, states=machine.states, must_pass=must_pass))
    except InputError:
        return False
    return True


def landing(declared, prefix, target, visits):
    for _ in declared:
        bounds = declared.get(prefix + target, {}).get("bounds")
        if bounds and visits.get(target, 0) >= bounds["max_visits"]:
            target = bounds.get("exhausted", target)
    return prefix + target


JUNK = [None, "", "{", '{"n": 1}', "\ud800", [], {"n": "x"}, {"n": -9}, {"n": 1e400}, {"exit": "won", "to": "won"}]


def submit(machine, position, random):
    """Anything at all, as the interpreter hands it on. Gives the event's name in `declared`, and the event."""
    exit = random.choice(["won", "won", "won", "lost", "s1", "", "then"])
    kind = random.choice(["submit"] * 4 + ["check", "timeout"])
    if kind != "submit":
        return (f"{exit} fails", CheckFailed(exit)) if kind == "check" else ("timeout", TimedOut())
    payload = random.choice([{"n": random.randint(0, 4)}, random.choice(JUNK)])
    return exit, Taken(exit, step.read(step.node_at(machine, position), exit, payload))


def walk(machine, declared, random):
    """Gives the states that it entered."""
    position = step.start(machine, {})
    entered = [position.path]
    for _ in range(60):
        node, before = step.node_at(machine, position), json.dumps(position.model_dump())
        if isinstance(node, Final) and len(position.frames) == 1:
            break
        if isinstance(node, Embed):
            entered.append((position := step.descend(machine, position)).path)
            continue
        at, final = step.ascend(position) if isinstance(node, Final) else position, position.frames[-1].state
        try:
            name, event = (final, Taken(final)) if at is not position else submit(machine, position, random)
            onward = step.step(machine, at, event)
        except Refuse:
            onward = None
        except RunFailed as failure:
            assert "visits" in str(failure)  # noqa: PT017
            break
        assert json.dumps(position.model_dump()) == before
        if onward:
            prefix, visits = at.path.removesuffix(at.frames[-1].state), at.frames[-1].visits
            assert onward.path in [landing(declared, prefix, target, visits) for target in declared[at.path][name]]
            assert onward.frames[:-1] == at.frames[:-1]
            entered.append((position := onward).path)
    return entered


def test_a_machine_that_verifies_takes_only_declared_transitions_and_keeps_its_proofs():
    seen = {"sound": 0, "proved": 0, "proved within": 0, "bypassed": 0}

    @settings(derandomize=True, database=None, deadline=None, max_examples=60)
    @given(st.randoms(use_true_random=True))
    def holds(random):
        declared = {}
        if not sound(machine := generate(random, declared)):
            return
        seen["sound"] += 1
        gates = random.sample(list(declared), min(len(declared), 4))
        proved = {name for name in gates if sound(machine, name)}
        for _ in range(12):
            if (entered := walk(machine, declared, random))[-1] == "won":
                assert proved <= set(entered)
                seen["proved"] += len(proved - {"s0"})
                seen["proved within"] += sum("." in name for name in proved)
                seen["bypassed"] += len(set(gates) - set(entered))

    holds()
    assert min(seen.values()) >= 10, seen
