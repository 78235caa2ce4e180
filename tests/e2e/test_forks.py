"""Forks, merges and comparisons of whole runs."""

import json
import subprocess

import pytest

from tests.support.project import gate, goal

WORK = """
    mark worked $GOAL; cd "$DOGGEDLY_HANDOFF_DIR"; cat progress.md failures.jsonl > "$MARKS/notes"
    echo "note $GOAL" >> progress.md; cd - > /dev/null
"""


def started(p, *args, code=0):
    view = p.json(*args, "--yes", code=code)
    p.runs.append(view["id"])
    return view


def statuses(view):
    return {each["id"]: each["status"] for each in view["goals"]}


def test_a_fork_rewinds_with_the_plan_and_notes_and_outlives_its_parent(p):
    plan = {"goals": [goal(name, check=f"test -f g.{name}") for name in "abc"]}
    script = f"""
        if [ $ROLE = planner ]; then mark planned; say submit '{json.dumps(plan)}'; exit; fi
        {WORK}
        first || echo $DOGGEDLY_RUN_ID > $GOAL
    """
    parent = p.run(p.task(script, goals=None, strategy={"config": {"max_parallel": 1}}))
    refusal = p.cli("fork", parent["id"], "--at", "2", code=2).stderr
    assert all(word in refusal for word in ("no accepted point '2'", "base", "g.c"))

    fork = started(p, "fork", parent["id"], "--at", "3", "--detach")
    assert p.json("show", parent["id"]) == parent
    p.cli("clean", parent["id"], "--forget")
    fork = p.wait(fork["id"])
    assert [p.read(fork, f"g.{name}").strip() for name in "abc"] == [parent["id"], fork["id"], fork["id"]]
    assert (fork["sessions"], fork["parents"][0]["run"], fork["origin"]) == (2, parent["id"], parent["origin"])
    *notes, failure = p.marked("notes")
    assert (notes, json.loads(failure)["goal"]) == (["note g.a", "note g.a", "note g.b"], "g.a")

    again = started(p, "fork", fork["id"], "--at", "base")
    assert (again["sessions"], len(p.marked("planned"))) == (2, 1)


def test_new_work_on_a_finished_run_answers_to_the_old_checks_and_the_old_base(p):
    p.commit({"test_it.py": "def test_it():\n    assert 1\n"})
    script = """
        case $PROMPT in *Undo*) rm made;; *Weaken*) echo > test_it.py;; *) touch made $GOAL;; esac
    """
    task = p.task(script, goals=[goal("a", check="test -f made")])
    parent = p.run(task, "--check", "python -m pytest -q")
    fork = started(p, "fork", parent["id"], "--mutation", '{"kind": "single"}')
    assert (statuses(fork), fork["verified"]) == ({"g.a": "done", "g.f2.task": "done"}, True)

    once = '{"strategy": {"config": {"max_attempts_per_goal": 1}}}'
    for prompt, failing in [("Undo it.", "the check of g.a"), ("Weaken it.", "check failed")]:
        bad = started(p, "fork", fork["id"], "--prompt", prompt, "--mutation", once, "--unattended", code=1)
        assert (failing in bad["reason"], bad["commit"]) == (True, fork["commit"])

    found = p.json("compare", parent["id"], bad["id"], "--patch")
    assert [found[side]["gates"]["check"]["passed"] for side in "ab"] == [True, False]
    assert "g.f2.task" in found["patch"]
    assert "1 file changed" in p.cli("compare", parent["id"], bad["id"]).stdout


@pytest.mark.slow
def test_an_override_counts_only_from_its_point_on(p):
    goals = [goal("a", check="test -f g.a"), goal("b", check="test -f $MARKS/mended", max_attempts=1)]
    parent = p.run(p.task("touch $GOAL", goals=goals), "--answers", '{"g.b": "approve"}')
    (p.marks / "mended").touch()
    late, early = (started(p, "fork", parent["id"], *at) for at in ([], ["--at", "g.a"]))
    assert [(view["verified"], view["sessions"]) for view in (late, early)] == [(False, 0), (True, 1)]


def test_a_merge_joins_code_goals_and_notes_and_finishes_the_rest(p):
    p.commit({"list": "first\n"})
    script = f"""
        if [ $ROLE = resolver ]; then [[ $PROMPT != *"keep both"* ]] || sed -i '/^[<=>]/d' list; exit; fi
        {WORK}
        echo $GOAL >> list
    """
    stuck = goal("c", check="grep g.a list && grep g.b list", max_attempts=1)
    ours = p.run(p.task(script, gate("! grep '<<<' list"), goals=[goal("a"), stuck]), code=3)
    theirs = started(p, "fork", ours["id"], "--at", "base", "--mutation", json.dumps({"goals": [goal("b")]}))
    merge = started(p, "merge", ours["id"], theirs["id"], code=3)
    assert ("conflicts in list" in merge["questions"][0]["text"], merge["commit"]) == (True, ours["commit"])
    p.cli("answer", merge["id"], "modify", "--text", "keep both")
    merge = p.wait(merge["id"])
    assert (p.read(merge, "list").split(), merge["verified"]) == (["first", "g.a", "g.b", "g.c"], True)
    assert statuses(merge) == dict.fromkeys(["g.a", "g.b", "g.c", "g.merge"], "done")
    assert p.marked("worked") == ["g.a", "g.c", "g.b", "g.c"]
    assert p.marked("notes")[:3] == ["note g.a", "note g.c", "note g.b"]
    assert p.json("show", ours["id"]) == ours


def test_a_merge_that_breaks_a_gate_is_mended_before_it_is_accepted(p):
    script = "if [ $GOAL = g.merge ]; then touch glue; else touch $GOAL; fi"
    apart = gate("! test -f g.a -a -f g.b || test -f glue")
    ours = p.run(p.task(script, apart, goals=[goal("a")]))
    p.commit({"newer": "The user's.\n"})
    theirs = p.run(p.task(script, gate("test -f g.b"), goals=[goal("b")]))
    merge = started(p, "merge", ours["id"], theirs["id"])
    assert (p.files(merge), merge["verified"]) == ({"g.a", "g.b", "glue", "newer"}, True)
    assert len(p.events(merge["id"], "work.accepted")) == 1
    assert {event["verdict"]["gate"] for event in p.events(merge["id"], "check.ended")} == {"tests", "tests-2"}


def test_mock_runs_stay_mock_and_strangers_and_agents_are_refused(p):
    script = f"""
        touch made
        {p.home.program} fork $DOGGEDLY_RUN_ID 2>> $MARKS/inside
        {p.home.program} merge $DOGGEDLY_RUN_ID $DOGGEDLY_RUN_ID 2>> $MARKS/inside || true
    """
    real, mock = p.run(p.task(script)), p.run(p.task(script), "--mock")
    assert "".join(p.marked("inside")).count("Only a person can") == 2
    fork = started(p, "fork", mock["id"], "--prompt", "More.")
    assert started(p, "merge", mock["id"], fork["id"])["mock"] is fork["mock"] is True
    assert "mock run" in p.cli("merge", real["id"], mock["id"], code=2).stderr
    p.git("checkout", "-q", "--orphan", "other")
    p.commit({"other": "x"})
    assert "share no history" in p.cli("merge", real["id"], p.run(p.task("touch made"))["id"], code=2).stderr
    for mutation, fault in [("[", "not JSON"), ('{"promt": "x"}', "prompt"), ('{"workspace": {"ref": "x"}}', "keeps")]:
        assert fault in p.cli("fork", real["id"], "--mutation", mutation, code=2).stderr


def test_a_piped_diff_applies_byte_for_byte(p):
    view = p.run(p.task(r"printf 'caf\xe9\r\n' > latin; printf '\0\1' > binary"))
    subprocess.run(f"{p.home.program} diff {view['id']} | git apply", shell=True, cwd=p.repo, env=p.env, check=True)
    assert [(p.repo / name).read_bytes() for name in ("latin", "binary")] == [b"caf\xe9\r\n", b"\0\1"]
