"""What a script's calls do, in whole runs."""

import pytest

WORD = 'WORD=$(grep -o "word-[a-z0-9]*" <<< "$PROMPT" | head -1); mark calls $WORD\n'
ECHO = WORD + """say submit "\\"$WORD\\"" """


def test_edits_are_merged_unless_they_are_kept_apart(p):
    flow = p.script(
        """
        @script(agent=AGENT, phases=["Write", "Later"], checks=["test -f word-a"])
        async def main():
            phase("Write")
            await parallel(agent(f"word-{name}") for name in "ab")
            await agent("word-read", access="read")
            await agent("word-apart", isolation="worktree", phase="Aside")
            kept, dropped = Workspace.root().fork(), Workspace.root().fork()
            await parallel([agent("word-kept", workspace=kept), agent("word-dropped", workspace=dropped)])
            await Workspace.root().adopt(kept)
            listed = await shell("ls word-* > listing; echo done")
            failed = await shell("touch litter; exit 4", may_fail=True)
            return [listed.stdout, failed.exit_code, bool(await check("touch more; false")), (await budget()).sessions]
        """,
        WORD + "touch $WORD",
    )
    view = p.run(flow)
    assert (view["result"], view["phases"]) == (["done\n", 4, False, 6], ["Write", "Later"])
    assert (view["verified"], p.files(view)) == (True, {"word-a", "word-b", "word-kept", "listing"})
    [apart] = [event for event in p.events(view["id"], "session.started") if event["phase"] == "Aside"]
    assert "word-apart" in p.cli("diff", view["id"], "--session", apart["session"]).stdout


def test_options_and_profiles_reach_the_agent(p):
    flow = p.script(
        """
        @script(agent=AGENT)
        async def main():
            careful = profile(model="large", effort="high", instructions="Be careful.")
            await agent("Go.", profile=careful, model="small")
            try:
                await agent("Hang.", timeout=1)
            except AgentFailed as error:
                return str(error)
        """,
        'mark seen "$DOGGEDLY_MODEL $DOGGEDLY_REASONING_EFFORT $PROMPT"; [[ $PROMPT != Hang* ]] || sleep 100',
    )
    assert "ran out of time" in p.run(flow)["result"]
    assert p.marked("seen")[:3] == ["small high Be careful.", "", "Go."]


def test_a_fixed_script_resumes_and_pays_only_for_what_is_new_or_failed(p):
    source = """
        @script(agent=AGENT)
        async def main():
            colour = await ask("Which?", key="colour")
            await shell('echo x >> "$MARKS/shell"')
            first = await parallel((agent(f"word-{n}") for n in (1, 2, 2, "flaky")), errors="keep")
            return [colour, uuid4().hex == "", *map(str, first), BUG]
    """
    agent = ECHO + "; [ $WORD != word-flaky ] || ! first"
    view = p.run(p.script(source, agent), "--answers", '{"colour": "blue"}', code=1)
    assert "flow.py" in view["reason"]
    p.script(source.replace("BUG", "await agent('word-new')").replace("(1, 2, 2,", "(2, 1, 2,"), agent)
    assert p.json("resume", view["id"])["result"] == [
        "blue",
        False,
        "word-2",
        "word-1",
        "word-2",
        "word-flaky",
        "word-new",
    ]
    assert sorted(p.marked("calls")) == ["word-1", "word-2", "word-2", "word-flaky", "word-flaky", "word-new"]
    assert p.marked("shell") == ["x"]


@pytest.mark.slow
def test_many_large_prompts_at_once(p):
    flow = p.script(
        """
        @script(agent=AGENT, concurrency=40)
        async def main():
            return await parallel(agent(f"{n:02}" * 70_000, access="read") for n in range(40))
        """,
        'say submit "\\"${#PROMPT}\\""',
    )
    assert p.run(flow)["result"] == ["140000"] * 40


@pytest.mark.slow
def test_a_script_that_outgrows_its_history_is_told_what_to_do(p):
    flow = p.script(
        """
        @script(agent="mock")
        async def main():
            for n in range(100):
                await agent(f"{n:03}" * 330_000, access="read")
        """
    )
    assert "`subrun`" in p.run(flow, code=1)["reason"]
