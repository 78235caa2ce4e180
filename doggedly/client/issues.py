"""The task for an issue."""

from collections.abc import Mapping

from doggedly.client.pull_requests import connected
from doggedly.core.forges.address import issue_number, issue_tag
from doggedly.core.forges.feedback import NO_PROMPT, issue_prompt
from doggedly.core.forges.text import visible
from doggedly.core.text import one_line
from doggedly.loading.repo import repo_folder
from doggedly.model.errors import InputError
from doggedly.model.forges import Issue
from doggedly.model.task.spec import Task


def fetch_issue(task: Task, given: str, env: Mapping[str, str]) -> Task:
    with connected(repo_folder(task.workspace.repo), task.forge, env) as connection:
        return task_for_issue(task, connection.forge.issue(issue_number(given, connection.address)))


def task_for_issue(task: Task, issue: Issue) -> Task:
    changed = {
        "prompt": issue_prompt(issue, "" if task.prompt == NO_PROMPT else task.prompt),
        "name": one_line(visible(issue.title), 200),
        "tags": [issue_tag(issue.number), *task.tags],
    }
    return confined(task).model_copy(update=changed)


def confined(task: Task) -> Task:
    """Strangers write issues, so their runs do not start without the sandbox or a container."""
    environment = task.environment
    if task.strategy.is_script:
        raise InputError("an issue becomes the prompt, which a script or a machine does not take. Name a task.")
    if environment.type != "local":
        return task
    if environment.sandbox is False:
        raise InputError("work on an issue needs the sandbox or a container. Remove environment.sandbox: false.")
    return task.model_copy(update={"environment": environment.model_copy(update={"sandbox": True})})
