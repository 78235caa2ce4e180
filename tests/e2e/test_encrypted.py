"""A run whose history is encrypted, on a real server."""

import base64

import pytest

from doggedly.client.temporal import Server
from doggedly.host.secrets.encryption import Undecryptable
from doggedly.host.secrets.keys import KEYS_VARIABLE
from doggedly.model.payloads.signals import Order
from tests.support.histories import histories_of, replay
from tests.support.project import gate, goal
from tests.support.stack import until

OLD, NEW = (base64.b64encode(word * 8).decode() for word in (b"old!", b"new!"))
AGENT = 'env >> $MARKS/env; echo marzipan said; [[ $PROMPT == *"marzipan advice"* ]] && touch fixed; true'


def stuck(p):
    p.env[KEYS_VARIABLE] = OLD
    goals = [goal("a", description="Make marzipan.", check="echo marzipan failed; test -f fixed")]
    once = {"config": {"max_attempts_per_goal": 1}}
    task = p.task(AGENT, gate("env >> $MARKS/env"), id="a", prompt="Work on marzipan.", goals=goals, strategy=once)
    view = p.run(task, code=3)
    return view["id"], view["questions"][0]["id"]


def restart(p, keys):
    p.cli("down")
    p.env[KEYS_VARIABLE] = keys
    p.cli("up")


async def test_a_run_leaves_no_words_in_temporal_and_outlives_a_rotation(alone, monkeypatch):
    p, (run, question) = alone, stuck(alone)
    assert "doggedly down" in p.home.cli("up", code=2)
    for name, value in p.home.cluster_env.items():
        monkeypatch.setenv(name, value)
    for keys in ("", NEW):
        monkeypatch.setenv(KEYS_VARIABLE, keys)
        with pytest.raises(Undecryptable):
            await (await Server.reach(p.home.settings, start=False)).signal(run, "steer", Order(text="marzipan"))
    monkeypatch.delenv("TEMPORAL_ADDRESS")

    restart(p, f"{NEW},{OLD}")
    p.home.signal(run, "steer", "from a bare client")
    p.cli("answer", run, "modify", "--text", "marzipan advice", "--question", question)
    assert p.wait(run)["verified"]
    assert [order["text"] for order in p.events(run, "order")] == ["from a bare client"]
    failed = p.run(p.task("true", environment={"setup_commands": ["echo marzipan; false"]}), code=2)
    assert "marzipan" in failed["reason"]

    histories = [*await histories_of(p.home, run), *await histories_of(p.home, failed["id"])]
    raw = b"".join(event.SerializeToString() for history in histories for event in history.events)
    assert (b"marzipan" in raw, b"from a bare client" in raw, b"Encoded failure" in raw) == (False, True, True)
    monkeypatch.setenv(KEYS_VARIABLE, f"{NEW},{OLD}")
    await replay(histories[0])

    p.cli("down")
    files = [path for path in p.root.rglob("*") if path.is_file()]
    assert p.marked("env")
    assert not [path for path in files if any(key.encode() in path.read_bytes() for key in (OLD, NEW))]
    stack = [path for path in files if path.is_relative_to(p.home.settings.stack_dir)]
    assert stack
    assert not [path for path in stack if b"marzipan" in path.read_bytes()]


@pytest.mark.slow
@pytest.mark.parametrize("keys", ["", NEW], ids=["missing", "wrong"])
def test_a_run_waits_for_workers_with_the_right_key(alone, keys):
    p, (run, question) = alone, stuck(alone)
    restart(p, keys)
    assert "is encrypted with the key" in p.cli("approve", run, code=2).stderr
    p.home.signal(run, "answer", {"question": question, "choice": "approve"})
    until(lambda: "is encrypted with the key" in str(p.home.temporal("workflow", "show", "-w", run)))
    assert "is encrypted with the key" in p.cli("wait", run, "--timeout", 60, code=2).stderr
    restart(p, OLD)
    assert p.until_ended(run)["status"] == "succeeded"
