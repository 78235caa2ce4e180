from hypothesis import given, settings
from hypothesis import strategies as st

from doggedly.core.checks.ratchet import diff_in, explained
from doggedly.core.checks.verification import commit_message, findings, proof_of, why_unverified, with_earlier
from doggedly.model.payloads.proof import AgentReport, TestChange
from doggedly.model.payloads.requests import Gate
from doggedly.model.payloads.run import Conclusion, Proof, RunState
from doggedly.model.payloads.verdicts import Verdict
from doggedly.model.task.goals import Goal


def found(type="test_suite", id="t", keys=None, **verdict):
    gate = Gate(id=id, validator={"id": "t", "type": type, "config": {"command": "run"}, **(keys or {})})
    return gate, Verdict(**{"gate": id, "commit": "c", "passed": True, "command": "run"} | verdict)


def change(approved=False, gate="t"):
    return TestChange(gate=gate, commit="c", before="b", explanation="Earlier.", summary="", approved=approved)


def test_the_strongest_evidence_names_the_proof():
    def kind(*results, red=()):
        proof = proof_of("c", results, red)
        return proof.kind, proof.tests, proof.by_exit_code

    assert kind(found(fixed=["old"]), found(new_tests=["new"])) == ("fixed", ["old"], [])
    assert kind(found(new_tests=["new"])) == ("new_tests", ["new"], [])
    assert kind(found("shell"), red=["t"]) == ("fixed", ["run"], ["run"])
    # A suite that was red may be green only because its tests were changed.
    assert kind(found(by_exit_code=True), red=["t"]) == ("nothing_broke", [], ["run"])
    assert kind(found(), found(keys={"on_fail": "continue"}, fixed=["advice"]))[0] == "nothing_broke"


@settings(derandomize=True, deadline=None)
@given(st.lists(st.booleans(), min_size=8, max_size=8))
def test_a_run_is_verified_only_if_nothing_speaks_against_it(faults):
    mock, overridden, unvouched, moved, unchanged, undecided, doubted, _ = faults
    saved = RunState(
        head="other" if moved else "c",
        overridden=overridden,
        proof=Proof(commit="c", verified=not unvouched, doubts=["a", "b"]),
        conclusion=Conclusion(changed=not unchanged, settled_doubts=["a"] if doubted else ["a", "b"]),
        test_changes=[change(True), change(not undecided)],
    )
    assert (why_unverified(saved, mock=mock) is None) == (not any(faults[:7])) == bool(findings(saved, mock=mock).proof)


def test_an_explanation_covers_a_later_goal_only_for_a_gate_that_had_not_yet_looked():
    changed = {"passed": False, "needs_person": True}
    assert explained(*found(**changed), "Now.", []) == "Now."
    assert explained(*found(**changed), "", [change()]) == ""
    assert explained(*found(id="goal:g.a", **changed), "", [change()]) == "Earlier."
    assert explained(*found(id="goal:g.a", **changed), "", [change(gate="goal:g.a")]) == ""
    assert explained(*found(passed=False), "Now.", []) == ""


def test_the_diff_is_taken_from_a_verdict_without_the_log():
    diff = "diff --git a/t b/t\n@@ -1 +1 @@\n-a\n+b"
    assert diff_in(found(output=f"Changed.\n\n{diff}\n\n3 passed")[1]) == diff


def test_a_commit_has_the_agents_words_only_from_a_report():
    goal, first = Goal(id="g.a", name="Add sub"), AgentReport(outcome="done", commit_message="Subtract\n\nWhy.")
    messages = [AgentReport(summary="Done."), AgentReport(outcome="done", summary="It subtracts.")]
    messages.append(with_earlier(AgentReport(summary="Done."), first))
    assert [commit_message(goal.title, report, "r").removesuffix("\n\nDoggedly-Run: r") for report in messages] == [
        "Add sub",
        "Add sub\n\nIt subtracts.",
        "Subtract\n\nWhy.",
    ]
