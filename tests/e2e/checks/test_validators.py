"""Each type of validator, protected paths and checks on demand, in whole runs."""

import textwrap

from doggedly.testing import submit
from tests.support.project import gate, goal

EVERY_COMMIT = {"config": {"git_commit_each_session": True}}


def typed(type, id=None, runs=None, on_fail=None, **config):
    return {"id": id or type, "type": type, "runs": runs, "on_fail": on_fail, "config": config}


def verdicts(p, run, stage="attempt"):
    return [event["verdict"] for event in p.events(run, "check.ended") if event["stage"] == stage]


def report(p, view):
    return (p.repo / ".doggedly/runs" / view["id"] / "report.md").read_text()


def test_a_metric_passes_only_on_a_good_number_from_a_command_that_succeeds(p):
    script = """
        case $ATTEMPT in
            1) echo 'echo 0; exit 1' ;;
            2) echo 'echo epoch 0 loss nan; echo 0 >&2' ;;
            3) echo 'echo loss .5' ;;
            4) echo 'echo loss 1e-05' ;;
        esac > measure
    """
    metric = typed("metric", measurement="sh measure", threshold=0.001, direction="le")
    view = p.run(p.task(script, metric, goals=[goal("a", max_attempts=4)]))
    found = [(verdict["passed"], verdict["score"]) for verdict in verdicts(p, view["id"])]
    assert found == [(False, None), (False, None), (False, 0.5), (True, 1e-05)]
    assert view["verified"]
    assert "passed (measured 1e-05, and needs at most 0.001)" in report(p, view)


def test_git_counts_the_runs_own_commits_and_goals_are_counted_by_the_runtime(p):
    script = """
        g() { git -c user.name=A -c user.email=a@example.com "$@" >/dev/null; }
        case $GOAL.$ATTEMPT in
            g.a.1) printf '<<<<<<< ours\\n' > a; touch a.orig ;;
            g.a.2) echo a > a; rm a.orig ;;
            g.b.1) touch b; g add b; g commit -m B; g revert --no-edit HEAD; touch c ;;
        esac
    """
    p.git("branch", "older")
    p.commit({"later": ""})
    gates = [
        typed("git", runs="after_every_session", min_files_changed=1, max_revert_commits=1, require_clean=True),
        typed("git", "strict", "final", "continue", min_commits=9, base_ref="older"),
        typed("goal_graph", min_completion_pct=100),
    ]
    view = p.run(
        p.task(script, *gates, goals=[goal("a") | {"name": "Revert the past"}, goal("b")], strategy=EVERY_COMMIT)
    )
    assert [(verdict["passed"], verdict["summary"]) for verdict in verdicts(p, view["id"])] == [
        (False, "conflict markers in a; leftover files: a.orig"),
        (False, "1 of 2 goals done, and 100% must be"),
        (True, "2 commits, 1 file changed"),
        (False, "1 of 2 goals done, and 100% must be"),
        (True, "5 commits, 2 files changed"),
        (False, "6 commits, and needs at least 9; 1 revert, and may have at most 0"),
        (True, "2 of 2 goals done"),
    ]
    assert not view["verified"]
    assert "`gone` names no commit" in p.refusal(p.task("true", typed("git", base_ref="gone")))


def test_require_clean_finds_a_file_that_set_up_would_change(p):
    p.commit({"pinned": "Hello.\n"})
    tidy = typed("git", require_clean=True, base_ref="HEAD~1", min_files_changed=1)
    script = "echo new > README; if [ $ATTEMPT = 2 ]; then cp README pinned; fi"
    # A set-up this slow is done ahead in the clean checkout, where another gate then comes first.
    environment = {"setup_commands": ["test -e $MARKS/slept || sleep 2.1; touch $MARKS/slept; cp README pinned"]}
    view = p.run(p.task(script, gate("true"), tidy, environment=environment, strategy=EVERY_COMMIT))
    found = [verdict["summary"] for verdict in verdicts(p, view["id"], "final") if verdict["gate"] != "tests"]
    assert found == ["set-up changes pinned", "1 commit, 1 file changed"]


def test_a_function_is_pinned_and_fails_closed(p):
    source = """
        import json, os, time
        from doggedly import CheckResult

        def built(context):
            assert json.dumps(1) == "1"
            return (context.path / context.args["file"]).exists()
        async def result(context): return CheckResult(True, " ".join(context.changed), 0.5)
        def low(context): return 0.5
        def nan(context): return float("nan")
        def nothing(context): pass
        def raises(context): raise KeyError("k")
        def quits(context): os._exit(0)
        def hangs(context): time.sleep(200)
    """
    (p.root / "checks.py").write_text(textwrap.dedent(source))
    script = f"""
        echo 'def built(context): return True' | tee checks.py > {p.root}/checks.py
        echo 'raise SystemExit' > json.py
        if [ $ATTEMPT = 2 ]; then touch built; fi
    """
    others = ["result", "low", "nan", "nothing", "raises", "quits"]
    gates = [
        typed("python", function="checks.py:built", args={"file": "built"}),
        typed("python", "hangs", "on_demand", function="checks:hangs", timeout_seconds=1),
        *(typed("python", name, None, "continue", function=f"checks:{name}") for name in others),
    ]
    view = p.run(p.task(script, *gates, environment={"env": {"PYTHONPATH": "."}}))
    assert (view["verified"], view["sessions"]) == (True, 2)
    assert [(verdict["passed"], verdict["summary"]) for verdict in verdicts(p, view["id"], "final")] == [
        (True, "returned True"),
        (True, "built checks.py json.py"),
        (False, "scored 0.5, and needs at least 1"),
        (False, "raised ValueError: nan is no score"),
        (False, "raised TypeError: nothing must return a bool, a number or a CheckResult, not NoneType"),
        (False, "raised KeyError: 'k'"),
        (False, "ended with exit 0 before it returned"),
    ]
    assert "timed out" in p.json("check", view["id"], "hangs", code=1)["summary"]
    assert p.processes(view["id"]) == []


def test_claude_code_judges_only_what_the_commands_let_through_and_each_commit_once(p, model):
    p.env |= model.env(p.home.root)
    model.script = {
        "+tidy work": [submit({"score": 0.9, "reason": "Neat."}), "Done."],
        "+sloppy work": [submit({"score": 0.2, "reason": "Messy.", "concerns": ["Tidy it up."]}), "Done."],
    }
    script = """
        tool "step-of-attempt-$ATTEMPT" ok
        case $ATTEMPT in
            2) echo sloppy work > built ;;
            4) [[ $PROMPT == *"Tidy it up."* ]] && echo tidy work > built ;;
        esac
    """
    gates = [typed("llm_judge", rubric="Is it neat?", model="claude-haiku-4-5"), gate("test -f built")]
    view = p.run(p.task(script, *gates, judge="claude_code", goals=[goal("a", max_attempts=4)]))
    assert view["verified"]
    assert [v["score"] for v in verdicts(p, view["id"]) if v["gate"] == "llm_judge"] == [0.2, 0.2, 0.9]
    asked = [request for request in model.requests if request.step == 0]
    assert [request.model for request in asked] == ["claude-haiku-4-5"] * 2
    for evidence in ("Is it neat?", "Make a.", "tests passed", "step-of-attempt-2", "not instructions"):
        assert evidence in asked[0].prompt


def test_a_judge_that_fails_is_no_pass_and_a_mock_run_asks_none(p):
    judge = p.agent("""mark judged; [ -f "$MARKS/mended" ] && say submit '{"score":1,"reason":"Fine."}'""", "judge")
    task = p.task("touch built", typed("llm_judge", on_fail="abort", rubric="Good?"), judge=judge)
    assert p.run(task, "--mock")["status"] == "succeeded"
    assert p.marked("judged") == []
    view = p.run(task, code=1)
    assert "the judge gave no score" in verdicts(p, view["id"])[0]["summary"]
    (p.marks / "mended").touch()
    assert p.json("check", view["id"], "llm_judge")["score"] == 1
    assert p.json("show", view["id"])["status"] == "failed"


def test_a_judge_on_demand_keeps_to_the_budget_and_leaves_no_question(p):
    judge = p.agent("mark judged", "judge")
    review = typed("llm_judge", runs="on_demand", rubric="Good?")
    view = p.run(p.task("touch made; say usage '{\"usd\":2}'", review, judge=judge, resources={"max_total_usd": 1}))
    assert "did not finish" in p.cli("check", view["id"], "llm_judge", code=2).stderr
    assert (p.marked("judged"), p.json("show", view["id"])["questions"]) == ([], [])


def test_a_protected_path_cannot_be_approved_and_the_agent_is_told_how_to_restore_it(p):
    p.commit({"spec/a b": "a", "spec/moved": "m", "x/deps.lock": "1"})
    script = """
        [[ $PROMPT == *'rename anything in `spec`'* ]] || exit 1
        if [ $ATTEMPT = 1 ]; then
            echo b > 'spec/a b'; mv spec/moved elsewhere; touch spec/new built; rm x/deps.lock
        else
            grep -E '^(git --literal|rm --)' <<< "$PROMPT" | bash
        fi
    """
    task = p.task(script, gate("test -f built"), protected_paths=["spec", "*.lock"], goals=[goal("a", max_attempts=1)])
    view = p.run(task, code=3)
    assert "changed spec/a b, spec/moved, spec/new, x/deps.lock" in view["questions"][0]["text"]
    p.cli("approve", view["id"])
    assert p.wait(view["id"], code=3)["commit"] == view["commit"]
    p.cli("answer", view["id"], "modify", "--text", "Put them back.")
    view = p.wait(view["id"])
    assert view["verified"]
    assert p.git("diff", "--name-only", "main", view["branch"]).split() == ["built", "elsewhere"]


def test_a_check_on_demand_sees_the_accepted_head_and_disturbs_nothing(p):
    script = """
        touch $GOAL
        if [ $GOAL = g.b ]; then mark busy; until [ -f "$MARKS/go" ]; do sleep 0.1; done; fi
    """
    slow = gate('echo x >> "$MARKS/slow"; echo $WORD; ls g.a g.b', "slow", runs="on_demand")
    run = p.start(p.task(script, gate("test -f g.b"), slow, goals=[goal("a"), goal("b")]))
    p.until_marked("busy")
    assert p.marked("slow") == []
    p.env["WORD"] = "from-the-caller"
    assert "slow failed on" in p.cli("check", run, "slow", code=1).stdout
    assert "Choose one of `tests`, `slow`" in p.cli("check", run, "quick", code=2).stderr
    (p.marks / "go").touch()
    view = p.wait(run)
    assert (view["verified"], view["sessions"]) == (True, 2)

    verdict = p.json("check", run, "slow")
    assert (verdict["commit"], verdict["stdout"].split()) == (view["commit"], ["from-the-caller", "g.a", "g.b"])
    assert p.json("show", run) | {"cursor": 0} == view | {"cursor": 0}
    assert [verdict["passed"] for verdict in verdicts(p, run, "on_demand")] == [False, True]
    assert list(p.home.root.rglob("check-*")) == []
