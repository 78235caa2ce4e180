"""A fault in a template stalls a run, so each is rendered with every combination of its inputs."""

from itertools import product

from doggedly.core import prompts
from doggedly.core.goals.attempts import GoalProgress, Rejection
from doggedly.model.payloads.verdicts import Verdict
from doggedly.model.task.goals import Goal
from doggedly.model.task.validators import ShellValidator

BOTH = (False, True)
TASK = "Keep {{ this }} and {% that %} <as> typed."
GOALS = [
    Goal(id="g.a", name=name, description=description, check=check, verification_criteria=criteria)
    for name, description, check, criteria in product(["", "NAME"], ["", "WHAT"], [None, "CHECK"], [[], ["CRITERION"]])
]
GROUPS = [Goal(id="inner"), Goal(id="outer", description="GROUP", check="GROUP-TEST")]
VALIDATORS = [
    ShellValidator(id=id, config={"command": f"run-{id}"}, **options)
    for id, options in {"tests": {}, "always": {"runs": "after_every_session"}, "lint": {"on_fail": "continue"}}.items()
]


def failed(**fields):
    return Verdict(**{"gate": "goal:g.a", "commit": "c", "passed": False, "summary": "exit 1"} | fields)


def set_back(*failures):
    return GoalProgress(attempts=1, setback=Rejection(reason="REASON", failures=failures))


PROGRESS = [
    GoalProgress(),
    GoalProgress(attempts=2, advice=["ADVICE"]),
    set_back(),
    *(set_back(failed(command=c, output=o, clean=clean)) for c, o, clean in product(["", "CMD"], ["", "OUT"], BOTH)),
]


def assert_tells_the_rejection(text, progress):
    failures = progress.setback.failures if progress.setback else []
    assert ("REASON" in text) == bool(progress.setback)
    assert (": exit 1\n" in text + "\n") == bool(failures)
    assert ("the check of g.a (`CMD`)" in text) == any(verdict.command for verdict in failures)
    assert ("\n```\nOUT\n```" in text) == any(verdict.output for verdict in failures)
    assert ("clean checkout" in text) == any(verdict.clean for verdict in failures)
    assert "None" not in text


def test_work():
    for goal, groups, validators, progress, last in product(
        GOALS, [None, [], GROUPS], [[], VALIDATORS], PROGRESS, BOTH
    ):
        whole = groups is None
        text = prompts.work(TASK, goal, groups or [], validators, progress, whole=whole, last=last)
        assert text.startswith(TASK + "\n")
        assert_tells_the_rejection(text, progress)
        expected = {
            "\n  ID: g.a\n": not whole or goal.description or goal.verification_criteria,
            "Do this one only": not whole,
            "\nWHAT\n": goal.description,
            "\n- CRITERION\n": goal.verification_criteria,
            "`CHECK`\n": goal.check,
            "  Part of: inner\n  Part of: outer: GROUP\n": groups,
            "`GROUP-TEST`\n": groups,
            "\n- tests: `run-tests` must exit 0.\n": validators and last,
            "\n- tests: by the end of the whole task, `run-tests` must exit 0. Until then": validators and not last,
            "\n- always: `": validators,
            "must exit 0. This is only advice": validators,
            "\nADVICE\n": progress.advice,
        }
        assert {part: part in text for part in expected} == {part: bool(wanted) for part, wanted in expected.items()}


def test_plan():
    counts = {
        None: "as few goals",
        1: "for 1 goal,",
        4: "for 4 goals",
        (2, 5): "for 2 to 5 goals",
        (3, 3): "for 3 goals",
    }
    for count, validators in product(counts, [[], VALIDATORS]):
        text = prompts.plan(TASK, validators, count)
        assert all(part in text for part in (TASK, counts[count], "Change no files"))
        assert ("`run-tests`" in text, "lint" in text) == (bool(validators), False)
    for goal, progress in product(GOALS, PROGRESS):
        text = prompts.plan(TASK, (), goal=goal, progress=progress)
        assert_tells_the_rejection(text, progress)
        assert ("\n  ID: g.a\n" in text, "ADVICE" in text) == (True, bool(progress.advice))


def test_stuck():
    for goal, progress in product(GOALS, PROGRESS):
        text = prompts.stuck(goal, progress)
        assert_tells_the_rejection(text, progress)
        assert ("\nGoal: NAME" in text) == bool(goal.name)
    assert prompts.stuck(Goal(id="a"), set_back()) == "a is stuck after 1 attempt: REASON."


def test_output_is_bounded_and_cannot_close_its_block():
    progress = set_back(failed(output="```\n" + "x" * 50_000 + "\nEND\n"), *(failed(gate=f"v{n}") for n in range(2000)))
    work = prompts.work(TASK, GOALS[0], [], [], progress, whole=True, last=True)
    for text, limit in ((work, 20_000), (prompts.stuck(GOALS[0], progress), 1500)):
        assert all(part in text for part in ("\n````\n```\nx", "x\nEND\n````\n", "\nv9: exit 1\n"))
        assert limit < len(text) < limit + 1500


def test_handoff():
    progress = "".join(f"line {n}\n" for n in range(100))
    for files, writable in product([{}, {"progress.md": progress, "summary.md": "", "other.md": "x"}], BOTH):
        text = prompts.handoff(".doggedly/", files, writable=writable)
        assert ("`.doggedly/`" in text, "Before you finish" in text) == (True, writable)
        assert ("## progress.md\nline 20\n" in text, text.count("##")) == (bool(files), len(files) // 3)


def test_refused():
    assert "without submitting" in prompts.refused(None)
    assert "refused: no goals\n" in prompts.refused("no goals")
