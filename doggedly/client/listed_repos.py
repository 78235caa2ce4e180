"""The repositories in which the dashboard or the Slack bot may start a saved task."""

import asyncio
from collections.abc import Sequence
from pathlib import Path

from doggedly.client.async_client import AsyncClient, AsyncRun
from doggedly.core.tasks.faults import printable
from doggedly.loading.layered import Overrides
from doggedly.loading.lookup import all_named
from doggedly.loading.prompts import Prompt
from doggedly.loading.repo import repo_folder
from doggedly.loading.target import open_target, prompt_problem
from doggedly.model.errors import InputError
from doggedly.model.task.spec import Task


class ListedRepos:
    """A caller names a repository by its folder's name and a task by its saved name, and never gives a path."""

    def __init__(self, folders: Sequence[str] = ()) -> None:
        paths = list(dict.fromkeys(map(repo_folder, folders)))
        self._folders = {path.name: path for path in paths}
        if len(self._folders) < len(paths):
            raise InputError("two of the folders given with --repo have the same name. Leave one out.")

    def tasks(self) -> dict[str, list[str]]:
        """The saved names, by repository."""
        return {name: list(_saved(folder)) for name, folder in self._folders.items()}

    async def start(
        self, client: AsyncClient, repo: str, name: str, prompt: str | None, *, pull_request: bool = False
    ) -> AsyncRun:
        task = await asyncio.to_thread(self._task, repo.strip(), name.strip(), prompt)
        return await client.start(task, repo=self._folders[repo.strip()], pull_request=pull_request)

    def _task(self, repo: str, name: str, prompt: str | None) -> Task:
        if repo not in self._folders:
            known = ", ".join(self._folders) or "none. Whoever runs this can list one with --repo DIR"
            raise InputError(f"{printable(repo)!r} is not a listed repository. There are: {known}.")
        saved = _saved(folder := self._folders[repo])
        if (path := saved.get(name.casefold())) is None:
            known = ", ".join(saved) or "none. `doggedly save RUN NAME` saves one"
            raise InputError(f"no task is saved as {printable(name)!r} for {repo}. There are: {known}.")
        given = Prompt(prompt, "the prompt") if prompt and prompt.strip() else None
        found = open_target(path, Overrides(prompt=given, repo=str(folder)), defaults=True)
        if prompt_problem(found, name):
            raise InputError(f"{name} has no prompt of its own. Give one.")
        return found.given({})


def _saved(folder: Path) -> dict[str, Path]:
    """The project's beats the home's."""
    found = [each for each in all_named(folder) if each.place in ("project", "home")]
    return dict(sorted({each.name.casefold(): each.path for each in reversed(found)}.items()))
