import shutil

import pytest

from doggedly.testing import bash, codex, submit
from tests.e2e.strategies.test_machines import LEAVE, path
from tests.examples.conftest import EXAMPLES

MACHINES = EXAMPLES / "machines"
FIX = """sed -i 's/title.lower()/title.lower().translate(str.maketrans("èûé", "eue"))/' slugs.py"""


def with_agent(p, name, agent):
    """A task file whose agent beats the machine's."""
    strategy = {"kind": "machine", "config": {"file": str(MACHINES / name)}}
    shutil.copytree(MACHINES / "feature/project", p.repo, dirs_exist_ok=True)
    p.commit({})
    return p.task("", goals=None, milestone_validators=None, strategy=strategy, agent=agent)


@pytest.mark.parametrize("agent", ["claude_code", "codex"])
@pytest.mark.slow
def test_the_feature_example_through_a_worker_kill(alone, model, agent):
    p = alone
    p.env |= codex.env(model, p.home.root) if agent == "codex" else model.env(p.home.root)
    run_command, hand_in = (codex.command, codex.submit) if agent == "codex" else (bash, submit)
    built = [hand_in({"exit": "built", "data": {}}), "Built."]
    hold = '[ -f "$MARKS/busy" ] || { echo x > "$MARKS/busy"; sleep 200; }'
    model.script = {
        "State: plan": [hand_in({"exit": "planned", "data": {"steps": ["Map the accents."]}}), "Planned."],
        "State: implement": built,
        "State: repair": [run_command(hold), run_command(FIX), *built],
        "State: report": [hand_in({"exit": "reported", "data": {"summary": "Accents go."}}), "Reported."],
    }
    spec = {"type": agent, "model": "gpt-5.5" if agent == "codex" else "sonnet"}
    run = p.start(with_agent(p, "feature", spec), "--feature", "Drop accents", "--answers", '{"review": "approve"}')
    p.until_marked("busy")
    p.home.kill(*p.home.status()["pids"]["workers"])
    view = p.wait(run)
    assert (view["verified"], view["result"], view["sessions"]) == (True, "Accents go.", 4)
    assert path(p, view) == ["plan", "review", "implement", "repair", "report", "done"]


def test_test_first_wants_red_before_green(p):
    script = f"""
        case $DOGGEDLY_STATE in
            red) if first; then mv test_slugs.py kept; else mv kept test_slugs.py; fi; leave written ;;
            green) {FIX}; leave passing ;;
        esac
    """
    view = p.run(with_agent(p, "test-first", p.agent(LEAVE + script)), "--behaviour", "Drop accents")
    assert (view["verified"], p.marked("states")) == (True, ["red", "red", "green"])


def test_composition_keeps_each_embedded_machines_data_apart(p):
    view = p.run(with_agent(p, "composition", p.agent(f"{LEAVE} first || {FIX}; leave fixed")))
    assert (view["result"], p.marked("states")) == ({"repairs": 2}, ["test.fix"] * 2)


def test_the_hooks_example_denies_an_edit_of_code(p):
    script = """
        for file in a.py a.md; do mark replies "$(request permit '{"file_path":"'$file'"}' Edit)"; done
        leave written
    """
    p.run(with_agent(p, "hooks", p.agent(LEAVE + script)))
    assert ["true" in reply for reply in p.marked("replies")] == [False, True]


def test_models_follow_the_states(p):
    script = """
        mark models $DOGGEDLY_MODEL:$DOGGEDLY_REASONING_EFFORT
        case $DOGGEDLY_STATE in design) leave designed;; build) leave built;; *) leave reviewed '{"findings":[]}';; esac
    """
    p.run(with_agent(p, "models", p.agent(LEAVE + script)), "--task", "Go.")
    assert p.marked("models") == ["opus:high", "haiku:low", "opus:low"]


@pytest.mark.parametrize(("name", "flags"), [("feature", ["--feature", "x"]), ("composition", [])])
def test_a_mock_run_walks_to_success(p, name, flags):
    view = p.run(MACHINES / name, "--mock", *flags)
    assert (view["state"], view["sessions"]) == ("done", 0)
