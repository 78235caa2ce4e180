import textwrap

import pytest

from doggedly import AgentFailed
from doggedly.testing import InTurn, Unscripted, rehearse
from tests.support.paths import ROOT

EXAMPLES = ROOT / "examples" / "scripts"


def test_answers_are_matched_and_calls_recorded():
    agents = {"Review": {"findings": ["leak", "ghost"]}, "refute": lambda call: {"real": "leak" in call.text}}
    done = rehearse(EXAMPLES / "review_files.py", {"files": ["a.py"]}, agents=agents)
    assert done.result == {"a.py": ["leak"]}
    assert [call.phase for call in done.calls] == ["Review", "Verify", "Verify"]


def test_a_missing_or_invalid_answer_fails_the_test_even_where_errors_are_kept():
    with pytest.raises(Unscripted, match="findings"):
        rehearse(EXAMPLES / "review_files.py", {"files": ["a.py"]}, agents={"": {"findings": 3}})
    with pytest.raises(Unscripted, match=r"no answer for agent\('In a.py"):
        rehearse(EXAMPLES / "migrate.py", {"old": "x", "new": "y"}, commands={"git": "a.py\n"})
    with pytest.raises(Unscripted, match="idea"):
        rehearse(EXAMPLES / "question.py", agents={"": {"ideas": ["a"]}})


def test_failures_can_be_scripted_and_adoptions_are_recorded():
    commands = {"git": "a.py\nb.py\nc.py\n", "grep": InTurn(0, 1)}
    agents = {"b.py": AgentFailed("gave up"), "": "Done."}
    done = rehearse(EXAMPLES / "migrate.py", {"old": "x", "new": "y"}, agents=agents, commands=commands)
    assert (done.result["left"], done.texts("adopt")) == (["b.py", "c.py"], ["Migrate a.py"])


def test_subruns_restarts_and_time(tmp_path):
    head = (
        "from pydantic import BaseModel, Field\nfrom doggedly import *\nclass N(BaseModel):\n    n: int = Field(ge=5)\n"
    )
    (tmp_path / "inner.py").write_text(head + "@script\nasync def main() -> N:\n    return await agent('N?', schema=N)")
    body = """
        @script
        async def main(args: N):
            began = now()
            await sleep(86_400)
            if await ask("Again?", key="again", choices=["yes", "no"]) == "yes":
                restart(N(n=args.n + 1))
            return [args.n, (await subrun("inner.py")).n, (now() - began).days]
    """
    (tmp_path / "flow.py").write_text(head + textwrap.dedent(body))
    done = rehearse(tmp_path / "flow.py", {"n": 7}, answers={"again": ["YES", "no"]}, fabricate=True)
    assert done.result == [8, 5, 1]
    assert [call.kind for call in done.calls] == ["sleep", "ask", "restart", "sleep", "ask", "subrun", "agent"]
