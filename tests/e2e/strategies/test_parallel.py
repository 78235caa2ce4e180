"""Goals side by side: lanes, merges, conflicts and the one budget."""

from tests.support.project import gate, goal


def side_by_side(count):
    return {"config": {"max_parallel": count}}


def together(count):
    """Holds the first so many sessions until all have begun."""
    return f'mark begun; until [ $(wc -l < "$MARKS/begun") -ge {count} ]; do sleep 0.05; done'


def test_each_goal_is_checked_in_its_own_lane_on_the_merged_commit(p):
    goals = [goal(n, check=f"test -f g.{n}.out", clean=False) for n in range(4)]
    goals.append(goal("top", depends_on=[each["id"] for each in goals]))
    script = f'{together(4)}; mark lanes "$PWD"; ls g.? > seen-$GOAL; touch $GOAL $GOAL.out'
    view = p.run(p.task(script, goals=goals, strategy=side_by_side(4)), "--detach")
    p.until_marked("lanes", 5)
    p.cli("stop", view["id"])
    assert len(set(p.marked("lanes"))) == 4
    assert [event["goal"] for event in p.events(view["id"], "attempt.rejected") if event["goal"] != "g.top"] == []
    assert {"g.0", "g.1", "g.2", "g.3"} <= p.files(view)


def test_a_resolver_joins_a_conflict_and_no_marker_reaches_the_branch(p):
    p.commit({"list": "first\n"})
    script = f"""
        if [ $ROLE = worker ]; then {together(2)}; echo $GOAL >> list
        elif ! first; then sed -i '/^[<=>]/d' list; fi
    """
    view = p.run(p.task(script, gate("! grep '<<<' list"), goals=[goal("a"), goal("b")], strategy=side_by_side(2)))
    assert (sorted(p.read(view, "list").split()), view["sessions"]) == (["first", "g.a", "g.b"], 4)
    assert "<<<<<<<" not in p.git("log", "-p", "-m", view["branch"])


def test_one_budget_holds_and_asks_once(p):
    script = f"""{together(4)}
        for i in $(seq 99); do say usage '{{"input_tokens":1,"usd":1}}'; tool "step $i" $i; sleep 0.5; done
    """
    task = p.task(script, goals=[*map(goal, range(4))], strategy=side_by_side(4), resources={"max_total_usd": 10})
    view = p.run(task, code=3)
    assert 10 <= view["usage"]["usd"] <= 10 + 2 * 4
    assert len(p.events(view["id"], "question.asked")) == 1


def test_a_command_that_has_passed_is_not_run_again_on_the_same_files(p):
    command = 'test -f a && echo "$PWD" >> "$MARKS/passed"'
    view = p.run(p.task("touch a", {"id": "tests", "config": {"command": command}}, goals=[goal("a", check=command)]))
    assert view["verified"]
    assert [path.rpartition("/")[2] for path in p.marked("passed")] == ["1", "clean1"]


def test_a_clean_checkout_that_is_set_up_ahead_builds_the_delivered_commit(p):
    p.commit({"word": "old\n"})
    build = 'sleep 2.1; cp word built.out; echo "${PWD##*/} $(cat word)" >> "$MARKS/built"'
    check = gate('[ "${PWD##*/}" != clean1 ] || { grep new built.out && ! test -f stray.out; }')
    view = p.run(p.task("echo new > word; touch stray.out", check, environment={"setup_commands": [build]}))
    assert (view["verified"], p.marked("built")) == (True, ["1 old", "clean1 new"])
