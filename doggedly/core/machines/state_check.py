"""The faults that one state has by itself."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from pydantic import ValidationError

from doggedly.core.machines.definition import Action, Choice, Embed, Final, Input, Node, State, Submit, Wait, exits_of
from doggedly.core.machines.fields import Flaw, callback_flaws
from doggedly.core.machines.schemas import schema_problem
from doggedly.core.tasks.faults import printable, quoted
from doggedly.model.agents import AgentSpec
from doggedly.model.task.goals import ID_PATTERN, MAX_ID_LENGTH

MAX_TEXT_CHARS = 200_000
_NAME_RULE = f"Use 1 to {MAX_ID_LENGTH} printable characters, with no space at either end"
_NEEDS = {"exhausted": "max_visits", "timed_out": "timeout", "folder": "clear"}


def state_flaws(name: str, node: Node) -> Iterator[Flaw]:
    problems = [*_common_problems(name, node)]
    if isinstance(node, State):
        problems += [*_agent(node), *_skills(node)]
        if node.hooks and (problem := _pattern_problem(node.hooks.tools)):
            yield Flaw(node.hooks.where, f"`tools` {problem}, such as 'Bash|Edit' or 'mcp__.*'")
    problems += _problems_by_class(node)
    yield from (Flaw(node.where, f"in {quoted(name)}, {problem}") for problem in problems)
    yield from callback_flaws(node)
    for exit, submit in exits_of(node).items():
        if not isinstance(node, Choice) and not (isinstance(node, Embed) and isinstance(node.on[exit], str)):
            yield from (Flaw(submit.where, problem) for problem in _exit(submit))
            yield from _routes(submit)


def _is_name(name: str) -> bool:
    return 0 < len(name) <= MAX_ID_LENGTH and name.isprintable() and name == name.strip()


def _common_problems(name: str, node: Node) -> Iterator[str]:
    if "." in name:
        yield "the name has a dot, which is kept for embedded states. Use `_` or `-`"
    for each in (name, *exits_of(node)):
        if not _is_name(each):
            yield f"{quoted(each)} is no name. {_NAME_RULE}"
    if not isinstance(node, Final | Embed) and not exits_of(node):
        yield f"there is no way out. Add {'an option' if isinstance(node, Choice) else 'an exit'}, or make it a `Final`"
    for field, needed in _NEEDS.items():
        if getattr(node, field, None) is not None and not getattr(node, needed):
            yield f"`{field}` has no effect without `{needed}`. Set that, or remove it"
    if getattr(node, "exhausted", None) == name:
        yield "`exhausted` names the state itself. Name another"
    for field in ("prompt", "question"):
        if isinstance(text := getattr(node, field, None), str) and not text.strip():
            yield f"the {field} is empty. Say what is wanted"
        elif isinstance(text, str) and len(text) > MAX_TEXT_CHARS:
            yield f"the {field} is longer than {MAX_TEXT_CHARS:,} characters. Put the bulk in a file of the repository"


def _problems_by_class(node: Node) -> Iterator[str]:
    match node:
        case Choice() if node.default is not None and node.default not in node.options:
            yield f"the default {quoted(node.default)} is no option. Use one of {quoted(*node.options)}"
        case Input() if node.secret and node.default is not None:
            yield "a secret answer cannot have a `default`. Remove it"
        case Action() if node.then.payload is not None:
            yield "nobody is there to hand in a payload. Remove it, and let an `effect` return the value"
        case Wait():
            for name in node.on:
                if not re.fullmatch(ID_PATTERN, name):
                    yield f"no message can be called {quoted(name)}. Use letters, digits, `_`, `-` and `.`"
        case Final():
            yield from _artifacts(node)


def _outside(name: str) -> bool:
    path = PurePosixPath(name)
    return path.is_absolute() or bool({"..", ".git"} & {part.casefold() for part in path.parts}) or name[:1] == "~"


def _artifacts(node: Final) -> Iterator[str]:
    paths = [PurePosixPath(name) for name in node.artifacts]
    for name, path in zip(node.artifacts, paths, strict=True):
        if _outside(name) or not path.parts or name.endswith("/") or not name.isprintable() or len(name.encode()) > 255:
            yield f"{quoted(name)} is no name for an artifact. Give a short, relative path of a file, without `..`"
        elif paths.count(path) > 1 or any(path in other.parents for other in paths):
            yield f"the artifact {quoted(name)} is in the place of another. Rename it"


def _agent(node: State) -> Iterator[str]:
    if isinstance(node.folder, str) and (_outside(node.folder) or not node.folder.isprintable()):
        yield f"the folder {quoted(node.folder)} is not inside the workspace. Give a path from its root, without `..`"
    if node.model is not None and not (node.model.isprintable() and re.fullmatch(r"[^\s-]\S{0,300}", node.model)):
        yield f"{quoted(node.model)} is no model's name. Write it as the agent does, without spaces"
    try:
        AgentSpec.model_validate({} if node.agent is None else node.agent)
    except ValidationError as error:
        for each in error.errors():
            key = quoted(".".join(map(str, ("agent", *each["loc"]))))
            yield f"{key}: {printable(each['msg'], 300)}. Write it as in a task file"


def _skills(node: State) -> Iterator[str]:
    for index, skill in enumerate(node.skills):
        if not skill.strip():
            yield "a skill is empty. Give its name, or the text of its SKILL.md"
        elif len(skill) > MAX_TEXT_CHARS:
            yield f"a skill is longer than {MAX_TEXT_CHARS:,} characters. Shorten it"
        elif skill in node.skills[:index]:
            yield f"the skill {quoted(skill)} is given twice. Remove one"
        elif "\n" not in skill and (skill.casefold().endswith(".md") or not re.fullmatch(r"\w[\w.:-]*", skill)):
            yield f"{quoted(skill)} is no skill's name. For a file, write asset('path/SKILL.md')"


def _pattern_problem(pattern: str) -> str | None:
    try:
        re.compile(pattern)
    except (re.error, RecursionError, OverflowError) as error:
        return f"is not valid ({printable(error)}). Write a regular expression"
    return None if pattern else "is empty, and matches no tool. Write a regular expression"


def _exit(submit: Submit) -> Iterator[str]:
    if submit.to is not None and submit.routes:
        yield "this exit has both `to` and `routes`. Make `to` the last route"
    if submit.to is None and not submit.routes:
        yield "this exit leads nowhere. Give it `to` or `routes`"
    if submit.otherwise is not None and submit.check is None:
        yield "`otherwise` has no effect without `check`. Set that, or remove it"
    if isinstance(submit.check, str) and not submit.check.strip():
        yield "`check` is empty, so it would always pass. Give a command"
    if submit.payload is not None and (problem := schema_problem(submit.payload)):
        yield f"the payload {problem}"


def _routes(submit: Submit) -> Iterator[Flaw]:
    for route in submit.routes[:-1]:
        if route.when is None:
            yield Flaw(
                route.where, "this route has no `when`, so those after it are never taken. Guard it, or put it last"
            )
    if submit.routes and submit.routes[-1].when is not None:
        yield Flaw(submit.routes[-1].where, "the routes have no default. End them with a `Route` that has no `when`")
