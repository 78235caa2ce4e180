"""A user's repository, with shell scripts as agents, on a real stack."""

import json
import subprocess
import sys
import textwrap
from contextlib import closing
from pathlib import Path

import psutil

from doggedly.host.processes import TAG_VARIABLE
from doggedly.store.runs import Store
from tests.support.stack import until

_HELPERS = """#!/bin/bash
PROMPT=$(cat) GOAL=$DOGGEDLY_GOAL_ID ATTEMPT=$DOGGEDLY_ATTEMPT ROLE=$DOGGEDLY_ROLE
mark() { echo "${2:-x}" >> "$MARKS/$1"; }
first() { mkdir "$MARKS/first-$1" 2>/dev/null; }
say() { printf '{"type":"%s","tool_name":"%s","content":%s}\\n' "$1" "${3:-Bash}" "$2"; }
request() {
    local before=$(wc -l < "$DOGGEDLY_REPLY_FILE"); say "$@" >&3
    until [ $(wc -l < "$DOGGEDLY_REPLY_FILE") -gt $before ]; do sleep 0.05; done; tail -n 1 "$DOGGEDLY_REPLY_FILE"
}
exec 3>&1
tool() { say tool_call '{"command":"'"$1"'"}'; say observation '{"output":"'"$2"'"}'; }
"""


def gate(command, id="tests", **keys):
    return {"id": id, "type": "shell", "config": {"command": command}, **keys}


def goal(name, **keys):
    return {"id": f"g.{name}", "description": f"Make {name}.", **keys}


class Project:
    def __init__(self, home, root):
        self.home, self.root, self.repo, self.marks = home, root, root / "repo", root / "marks"
        self.runs = []
        self.repo.mkdir()
        self.marks.mkdir()
        path = f"{Path(sys.executable).parent}:{home.env['PATH']}"
        self.env = home.env | {"PATH": path, "MARKS": str(self.marks), "LANG": "C.UTF-8"}
        self.git("init", "-q", "-b", "main")
        self.commit({"README": "Hello.\n", ".gitignore": "*.out\n__pycache__/\n.pytest_cache/\n.venv/\n"})

    def git(self, *args):
        command = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com", *args]
        return subprocess.check_output(command, cwd=self.repo, env=self.env, text=True)

    def commit(self, files):
        for name, text in files.items():
            (self.repo / name).parent.mkdir(parents=True, exist_ok=True)
            (self.repo / name).write_text(textwrap.dedent(text))
        self.git("add", "-A")
        self.git("commit", "-qm", "Add files")

    def agent(self, script, name="agent"):
        path = self.root / name
        path.write_text(_HELPERS + textwrap.dedent(script))
        path.chmod(0o755)
        return {"type": "custom", "extra": {"command": [str(path)], "output_format": "jsonl"}}

    def task(self, script, *gates, **keys):
        """With the one goal `g.a`, unless `goals` says otherwise. A key that is None is left out."""
        agent = keys.pop("agent") if "agent" in keys else self.agent(script)
        task = {"prompt": "Work.", "agent": agent, "goals": [goal("a")], "milestone_validators": gates}
        path = self.root / "task.yaml"
        path.write_text(json.dumps({key: value for key, value in (task | keys).items() if value is not None}))
        return path

    def script(self, source, agent="", name="flow.py"):
        """A file that has imported all of `doggedly`, and in which AGENT is the given shell script."""
        path = self.root / name
        path.write_text(f"from doggedly import *\nAGENT = {self.agent(agent)!r}\n{textwrap.dedent(source)}")
        return path

    def cli(self, *args, code=0, input=""):
        command = [self.home.program, *map(str, args)]
        done = subprocess.run(command, cwd=self.repo, env=self.env, input=input, capture_output=True, text=True)
        assert (done.returncode, "Traceback" in done.stderr) == (code, False), done.stdout + done.stderr[-4000:]
        return done

    def json(self, *args, code=0):
        return json.loads(self.cli(*args, "--json", code=code).stdout)

    def run(self, task, *flags, code=0):
        view = self.json("run", task, "--yes", *flags, code=code)
        self.runs.append(view["id"])
        return view

    def start(self, task, *flags):
        return self.run(task, "--detach", *flags)["id"]

    def wait(self, run, code=0, seconds=270):
        return self.json("wait", run, "--timeout", seconds, code=code)

    def until_ended(self, run):
        """Unlike `wait`, does not return at a question."""
        return until(lambda: (view := self.json("show", run))["ended_at"] and view)

    def refusal(self, task, *flags):
        return " ".join(self.cli("run", task, "--yes", *flags, code=2).stderr.split())

    def events(self, run, type=None):
        with closing(Store(self.home.settings.store_url)) as store:
            return [event.model_dump(mode="json") for event in store.events(run, types=type and [type])]

    def marked(self, name):
        return (self.marks / name).read_text().splitlines() if (self.marks / name).exists() else []

    def until_marked(self, name, count=1):
        until(lambda: len(self.marked(name)) >= count)
        return self.marked(name)

    def files(self, view):
        return set(self.git("ls-tree", "-r", "--name-only", view["branch"]).splitlines()) - {"README", ".gitignore"}

    def read(self, view, path):
        return self.git("show", f"{view['branch']}:{path}")

    def processes(self, run):
        """What this run's attempts have running."""
        stack = psutil.process_iter(["environ", "status", "name"])
        return [
            process
            for process in stack
            if f'"{run}"' in (process.info["environ"] or {}).get(TAG_VARIABLE, "")
            and process.info["status"] != "zombie"
        ]
