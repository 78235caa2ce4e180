"""The manual's Python runs as it is printed."""

import subprocess
import sys
import time
from types import SimpleNamespace

from ruamel.yaml import YAML

from doggedly.testing import bash
from doggedly.testing.conformance import Recorder
from doggedly.views.notifications import signature
from tests.support.manual import blocks
from tests.support.runtime import make_session


def defined(page, index=0):
    names = {"__name__": "example"}
    exec(blocks(page, "python")[index], names)
    return SimpleNamespace(**names)


def python(p, *args, **env):
    done = subprocess.run([sys.executable, *args], cwd=p.root, env=p.env | env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_script_and_its_test(tmp_path, monkeypatch):
    (tmp_path / "flow.py").write_text(blocks("scripts.md", "python")[0])
    monkeypatch.chdir(tmp_path)
    defined("testing.md", 1).test_findings_are_passed_on()


def test_the_machine(p):
    (p.root / "flow.py").write_text(blocks("machines.md", "python")[0])
    assert p.run(p.root / "flow.py", "--mock", "--answers", '{"review": "approve"}')["state"] == "done"


def test_the_own_strategy_and_the_validator(p):
    p.commit({"test_it.py": "import os\n\ndef test_it():\n    assert os.path.exists('made')\n"})
    (p.root / "rounds.py").write_text(blocks("own-strategies.md", "python")[0])
    (p.root / "checks.py").write_text(blocks("validators.md", "python")[0])
    small = {"id": "small", "type": "python", "config": {"function": "checks.py:small_change", "args": {"most": 1}}}
    strategy = YAML(typ="safe").load(blocks("own-strategies.md", "yaml")[0])
    view = p.run(p.task("touch made", small, goals=None, **strategy))
    assert (view["verified"], p.files(view)) == (True, {"test_it.py", "made"})


def test_the_client(p, model):
    (p.root / "path/to/project").mkdir(parents=True)
    model.script = [bash("mkdir tests; echo 'def test_tab(): pass' > tests/test_lexer.py"), "Done."]
    starting, watching = blocks("python.md", "python")
    printed = python(
        p, "-c", f"{starting}\n{watching}\nimport asyncio\nasyncio.run(watch(run.id))", **model.env(p.root)
    )
    assert [part for part in ("succeeded True", "tests/test_lexer.py", "run.ended") if part not in printed] == []
    assert "not reviewed" not in next(p.root.glob("path/to/project/.doggedly/runs/*/report.md")).read_text().lower()


def test_the_test_with_a_scripted_model(p):
    (p.root / "test_example.py").write_text(blocks("testing.md", "python")[0])
    assert "1 passed" in python(p, "-m", "pytest", "-q", "--basetemp=inner", "test_example.py")


def test_the_webhooks_receiver():
    now, genuine = str(int(time.time())), defined("notifications.md").genuine
    headers = {"Doggedly-Timestamp": now, "Doggedly-Signature": signature("shared", now, b"body")}
    assert (genuine(headers, b"body", b"shared"), genuine(headers, b"other", b"shared")) == (True, False)


async def test_the_agent_and_its_suite(tmp_path):
    assert blocks("agents.md", "python")[0].startswith("from doggedly.driver import ")
    notary, session, runtime = defined("agents.md").Notary(), make_session(tmp_path, "notary", "Note this."), Recorder()
    notary.preflight(notary.resolve(session.spec, tmp_path), session.env, session.cwd)
    ending = await notary.run(session, runtime)
    assert (ending.kind, len(runtime.steps), (session.cwd / "NOTE.md").read_text()) == ("completed", 1, "Note this.")
    assert defined("testing.md", 2).TestNotary().command("ls").input == {"line": "ls"}
