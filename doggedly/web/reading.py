"""What the Summary and Task tabs give a person to read."""

import json
from collections.abc import Iterator
from typing import Any

from doggedly.core.checks.final_review import REVIEW_GOAL
from doggedly.core.text import plain
from doggedly.model.events import WorkAccepted
from doggedly.model.views.run import RunView
from doggedly.store.runs import Store
from doggedly.views.highlighting import code_block
from doggedly.views.markup import markup
from doggedly.web.schemas import Definition, Passage, Summary


def summary(store: Store, view: RunView, offset: int, limit: int) -> Summary:
    accepted = (event for event in store.events(view.id, types=["work.accepted"]) if isinstance(event, WorkAccepted))
    said = [(event.goal, event.report.summary) for event in accepted if event.report and event.report.summary]
    names = {goal.id: goal.name for goal in view.goals}
    return Summary(
        reports=[
            Passage(title=names.get(goal or "") or goal or "", goal=goal, markup=markup(plain(text)))
            for goal, text in said[offset:][:limit]
        ],
        total=len(said),
        findings=[
            Passage(title=f"{goal.name} ({goal.status})", goal=goal.id, markup=markup(plain(goal.description)))
            for goal in view.goals
            if goal.id.startswith(REVIEW_GOAL)
        ],
        test_diffs=[change.diff and code_block(change.diff, language="diff") for change in view.test_changes],
    )


def definition(task: Any) -> Definition:
    """Takes the source files out of `task`, which is plain JSON and need not be valid."""
    sources = [Passage(title=name, markup=[code_block(text, file=name)]) for name, text in _take_sources(task)]
    prompt = task.get("prompt") if isinstance(task, dict) else None
    return Definition(
        prompt=markup(plain(prompt)) if isinstance(prompt, str) else [],
        sources=sources,
        settings=code_block(json.dumps(task, indent=2, ensure_ascii=False), language="json"),
    )


def _take_sources(value: Any) -> Iterator[tuple[str, str]]:
    match value:
        case {"entry": str(entry), "files": dict(files)}:
            value["files"] = sorted(files, key=lambda name: name != entry)
            yield from ((name, str(files[name])) for name in value["files"])
        case dict() | list():
            for part in value.values() if isinstance(value, dict) else value:
                yield from _take_sources(part)
