import json

import pytest

from doggedly import Client, load
from tests.support.terminal import Terminal

ECHO = 'mark calls "$PROMPT"; echo "$PROMPT" > "$PROMPT.txt"'


def test_checks_verify_and_the_result_is_shown_and_written(p):
    flow = p.script(
        """
        @script(agent=AGENT, name="Make notes", phases=["Write", "Try"], output="out", checks=["test -f kept.txt"])
        async def main():
            phase("Write")
            await agent("kept")
            await agent("apart", isolation="worktree")
            return {"../notes": "# Notes\\nAll well.", "count": 2}
        """,
        ECHO,
    )
    printed = p.cli("run", flow).stdout
    run = printed.split()[1]
    assert run.startswith("make-notes-")
    assert all(part in printed for part in ("succeeded, verified", "# Notes\nAll well.", "Output"))
    assert {file.name for file in (p.repo / "out").iterdir()} == {"result.json", "notes.md"}
    assert json.loads((p.repo / "out/result.json").read_text())["count"] == 2

    shown = p.cli("show", run).stdout
    assert "Write > Try" in shown
    [session] = [line.split("--session ")[1].split()[0] for line in shown.splitlines() if "--session" in line]
    patch = p.cli("diff", run, "--session", session).stdout
    assert ("apart.txt" in patch, "kept.txt" in patch) == (True, False)
    assert "no session" in p.cli("diff", run, "--session", "nope", code=2).stderr
    report = (p.repo / ".doggedly/runs" / run / "report.md").read_text()
    assert all(part in report for part in (session, "All well."))

    (p.repo / "out/result.json").unlink()
    assert p.run(flow, "--mock")["result"]["count"] == 2
    assert not (p.repo / "out/result.json").exists()


def test_a_failed_script_is_fixed_and_resumed(p):
    source = """
        @script(agent=AGENT)
        async def main():
            await agent("first")
            return 1 // 0
    """
    flow = p.script(source, ECHO)
    run = p.run(flow, code=1)["id"]
    flow.write_text("def broken(:")
    assert "--keep-source" in p.cli("resume", run, code=2).stderr
    assert "ZeroDivisionError" in p.json("resume", run, "--keep-source", code=1)["reason"]
    p.script(source.replace("1 // 0", "[][0]").replace("AGENT", "AGENT, tags=['x']"), ECHO)
    done = p.cli("resume", run, code=1)
    assert all(part in done.stderr + done.stdout for part in ("has changed", "keeps the `tags`", "IndexError"))
    moved = p.script(source.replace("1 // 0", "7"), ECHO, name="moved.py")
    assert p.json("run", moved, "--resume", run)["result"] == 7
    assert p.marked("calls") == ["first"]


GREET = """
    from pydantic import BaseModel

    class Args(BaseModel):
        who: str

    @script(agent=AGENT, phases=["Greet"], when_to_use="On arrival.")
    async def main(args: Args):
        '''Says hello.'''
        await agent("hello")
        return asset("word.txt") + args.who
"""


@pytest.mark.slow
def test_a_run_is_saved_as_it_ran_and_runs_by_name(p):
    flow = p.script(GREET, ECHO)
    (p.root / "word.txt").write_text("Hello, ")
    with Client(p.home.env["DOGGEDLY_HOME"]) as client:
        run = client.start(load(flow, {"who": "you"}), repo=p.repo, env=p.env)
        assert run.wait(200).result == "Hello, you"
    flow.unlink()
    p.cli("save", run.id, "greet")
    assert "--force" in p.cli("save", run.id, "greet", code=2).stderr
    assert "command" in p.cli("save", run.id, "list", code=2).stderr
    p.commit({})
    view = p.json("greet", "--who", "me")
    assert view["result"] == "Hello, me"
    assert ".doggedly/saved/greet/word.txt" in p.files(view)
    assert view["id"] in p.cli("completion", "words", "--", "show", "greet-").stdout
    entry = p.json("saved")[0]
    assert [entry[key] for key in ("name", "description", "when_to_use")] == ["greet", "Says hello.", "On arrival."]


@pytest.mark.slow
def test_consent_shows_the_script_and_covers_its_assets(p):
    flow = p.script(GREET, ECHO)
    for word, typed, code in (("Hello", "always", 0), ("Hello", None, 0), ("Bye", "no", 1)):
        (p.root / "word.txt").write_text(word)
        with Terminal(p, "run", flow, "--who", "me") as terminal:
            if typed:
                terminal.reply("Start?", typed)
                assert all(part in terminal.text for part in ("Says hello.", "Greet"))
            assert terminal.exit_code() == code
