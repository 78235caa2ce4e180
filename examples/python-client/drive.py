"""Starts a run on this folder and sees it through. An argument gives the agent's settings, as JSON."""

import json
import sys
from pathlib import Path

from doggedly import Client, Goal, Task

task = Task(
    id="durations",
    prompt="Improve durations.py.",
    agent=json.loads(sys.argv[1]) if sys.argv[1:] else {"type": "claude_code"},
    goals=[Goal(id="g.units", description="Read hours, minutes and seconds together.", check="python3 -m unittest")],
    protected_paths=["test_durations.py"],
    resources={"max_total_usd": 2},
)

with Client() as client:
    run = client.start(task, repo=Path(__file__).resolve().parent)
    print("Started", run.id)
    while (view := run.wait()).status == "waiting":
        question = view.questions[0]
        print(question.text)
        choice = input(f"{' / '.join(question.choices)}: ")
        run.answer(choice, input("Your advice: ") if choice == "modify" else None, question=question.id)
    print(run.diff())
    print(f"{view.status}, {'verified' if view.verified else 'not verified'}, on {view.branch}")

sys.exit(0 if view.verified else 1)
