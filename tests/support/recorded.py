"""A run that is written straight into a real store and a real hub, for tests that need no stack."""

import json
import os
import subprocess
from datetime import UTC, datetime
from itertools import count

from doggedly.host.settings import Settings
from doggedly.model import events as e
from doggedly.model.agents import Step
from doggedly.model.payloads.run import RunOptions
from doggedly.store.runs import Store
from doggedly.workspace.hub import Hub
from doggedly.workspace.start import pin

NASTY = "[/bold][red]x \x1b]0;title\x07\x1b[2J\x9b"


def _inline(name, text):
    data = text if isinstance(text, bytes) else text.encode()
    return b"M 100644 inline %s\ndata %d\n%s\n" % (json.dumps(name, ensure_ascii=False).encode(), len(data), data)


class Recorded:
    def __init__(self, root, run="fix-it-0001", *, is_git=True, mock=False, name="Fix it"):
        self.run, self.repo, self.keys = run, root / "repo", count()
        self.settings = Settings(home=root / "state", store=None)
        self.env = {"PATH": os.environ["PATH"], "HOME": str(root), "DOGGEDLY_HOME": str(self.settings.home)}
        if not self.repo.exists():
            self.repo.mkdir()
            (self.repo / "README.md").write_text("A project.\n")
            for args in (["init", "-q"], ["add", "."], ["commit", "-qm", "Begin"]) if is_git else ():
                self.git(*args)
        self.store = Store(self.settings.store_url)
        started = e.RunStarted(at=datetime.now(UTC), name=name, agent="custom", strategy="sequential", mock=mock)
        self.store.register(run, "execution", {"prompt": "Fix it."}, RunOptions(), {"started": started})
        self.origin = pin(self.repo, run=run, ref="HEAD", dirty=False, copy=[], hubs=self.settings.hubs, env=self.env)
        self.hub, self.head = Hub(self.origin, run, self.env), self.origin.base
        self.add(e.RunPrepared, origin=self.origin)
        self.add(e.GoalsPlanned, goals=[e.PlannedGoal(id="g.a"), e.PlannedGoal(id="g.b")])

    def git(self, *args):
        command = ["git", "-c", "user.name=User", "-c", "user.email=user@example.com", *args]
        return subprocess.check_output(command, cwd=self.repo, env=self.env, text=True)

    def add(self, kind, /, **fields):
        self.store.append(self.run, {str(next(self.keys)): kind(**{"at": datetime.now(UTC)} | fields)})

    def steps(self, session, texts):
        """A tool call for each text."""
        calls = (Step(type="tool_call", tool_name="Bash", content={"command": text}) for text in texts)
        steps = (e.StepRecorded(at=datetime.now(UTC), session=session, step=call) for call in calls)
        self.store.append(self.run, {str(next(self.keys)): step for step in steps})

    def commit(self, files, parent=None):
        """A commit in the hub. None deletes a file."""
        parent, git = parent or self.head, self.hub.git
        changes = b"".join(
            b"D %s\n" % name.encode() if text is None else _inline(name, text) for name, text in files.items()
        )
        start = b"commit refs/made\ncommitter U <u@example.com> 0 +0000\ndata 0\nfrom %s\n" % parent.encode()
        git.run("fast-import", "--force", "--quiet", stdin=start + changes)
        self.hub.store(commit := git.commit_of("refs/made"))
        return commit

    def session(self, files, start=None, outcome="completed", **about):
        """Returns its commit."""
        session, commit = f"s{next(self.keys)}", self.commit(files, start)
        self.begin(session, **{"label": about.get("goal") or session, "commit": start or self.head} | about)
        self.add(e.SessionEnded, session=session, outcome=outcome, commit=commit, goal=about.get("goal"))
        return commit

    def accept(self, commit, goal=None, **fields):
        self.head = commit
        self.add(e.WorkAccepted, commit=commit, goal=goal, **fields)

    def attempt(self, goal, name, text="work\n", *, accepted=True):
        """A session that adds one file."""
        commit = self.session({name: text}, goal=goal)
        if accepted:
            self.accept(commit, goal)
            self.add(e.GoalChanged, goal=goal, status="done", attempts=1)

    def end(self, status="succeeded", **fields):
        self.add(e.RunEnded, status=status, **fields)

    @property
    def results(self):
        return self.repo / ".doggedly" / "runs" / self.run

    def begin(self, session, **fields):
        about = {"role": "worker", "label": session, "agent": "x", "commit": self.head}
        self.add(e.SessionStarted, session=session, **about | fields)

    def step(self, session, type, tool=None, call=None, **content):
        self.add(e.StepRecorded, session=session, step=Step(type=type, tool_name=tool, call_id=call, content=content))

    def think(self, session, texts):
        """Many steps in one write."""
        steps = (Step(type="thought", content={"text": str(text)}) for text in texts)
        events = (e.StepRecorded(at=datetime.now(UTC), session=session, step=step) for step in steps)
        self.store.append(self.run, {str(next(self.keys)): event for event in events})
