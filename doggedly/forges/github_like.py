"""The part of GitHub's API that Gitea has too."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from typing import Any
from urllib.parse import quote

from doggedly.forges.api import Api, if_available
from doggedly.forges.protocol import STATUS_NAME
from doggedly.model.forges import Comment, FailedJob, Issue, Pull, User

FAILED = ("failure", "error", "timed_out")
_STATUS_CHARS = 140


def user_of(data: Any) -> User:
    """An account that was deleted is null."""
    return User(data["login"], data["id"], data.get("type") == "Bot") if data else User("ghost", is_bot=True)


def comment_of(kind: str, data: Any, **more: Any) -> Comment:
    at = datetime.fromisoformat(data.get("created_at") or data["submitted_at"])
    return Comment(f"{kind}/{data['id']}", user_of(data["user"]), data["body"] or "", at, **more)


class GitHubLike:
    def __init__(self, api: Api) -> None:
        self._api, self._repo = api, f"/repos/{api.address.project}"

    def me(self) -> User:
        return user_of(self._api.get("/user"))

    def may_write(self, user: User) -> bool:
        with if_available():
            found = self._api.get(f"{self._repo}/collaborators/{quote(user.name, safe='')}/permission")
            return found["permission"] in ("write", "admin", "owner")
        return False

    def default_branch(self) -> str:
        return str(self._api.get(self._repo)["default_branch"])

    def pull(self, number: int) -> Pull:
        return self._pull(self._api.get(f"{self._repo}/pulls/{number}"))

    def set_status(self, commit: str, text: str, *, passed: bool) -> None:
        state, text = "success" if passed else "failure", text[:_STATUS_CHARS]
        found = [(_state(each), each["description"]) for each in self._statuses(commit) if _is_ours(each)]
        if (state, text) not in found:
            self._api.write(
                "POST", f"{self._repo}/statuses/{commit}", state=state, context=STATUS_NAME, description=text
            )

    def failed_jobs(self, ref: str) -> list[FailedJob]:
        statuses = [each for each in self._statuses(ref) if _state(each) in FAILED and not _is_ours(each)]
        found = [
            FailedJob(each["context"], f"{each['description'] or ''} {each['target_url'] or ''}") for each in statuses
        ]
        return found + list(self._failed_checks(ref))

    def log_of(self, job: FailedJob) -> str:
        with if_available():
            return self._api.end_of(job.log) if job.log else ""
        return ""

    def resolved_threads(self, pull: Pull, comments: list[Comment]) -> set[str]:
        return set()

    def issue(self, number: int) -> Issue:
        return _issue(self._api.get(f"{self._repo}/issues/{number}"))

    def labelled_issues(self, label: str) -> list[Issue]:
        # Gitea leaves out the filter if it knows no such label.
        found = self._api.listed(f"{self._repo}/issues", state="open", labels=label)
        labelled = [each for each in found if any(it["name"].casefold() == label.casefold() for it in each["labels"])]
        return [_issue(each) for each in labelled if not each.get("pull_request")]

    def _failed_checks(self, ref: str) -> Iterator[FailedJob]:
        return iter(())

    def _failed_actions(self, commit: str) -> Iterator[FailedJob]:
        with if_available():
            for run in self._api.listed(f"{self._repo}/actions/runs", "workflow_runs", head_sha=commit):
                if run.get("conclusion") in FAILED:
                    for job in self._api.listed(f"{self._repo}/actions/runs/{run['id']}/jobs", "jobs"):
                        if job.get("conclusion") in FAILED:
                            yield FailedJob(job["name"], log=f"{self._repo}/actions/jobs/{job['id']}/logs")

    def _statuses(self, ref: str) -> list[Any]:
        return self._api.listed(f"{self._repo}/commits/{quote(ref, safe='')}/status", "statuses")

    def _conversation(self, pull: Pull) -> list[Comment]:
        return [comment_of("comment", each) for each in self._api.listed(f"{self._repo}/issues/{pull.number}/comments")]

    def _is_from(self, data: Any, branch: str) -> bool:
        """Anyone can open a pull request from a branch of the same name in a fork."""
        head, base = data["head"], data["base"]
        return branch in (head["ref"], head["label"]) and (head["repo"] or {}).get("id") == base["repo"]["id"]

    def _pull(self, data: Any) -> Pull:
        pull = Pull(
            number=data["number"],
            url=data["html_url"],
            state="open" if data["state"] == "open" else "closed",
            title=data["title"],
            body=data["body"] or "",
            draft=bool(data.get("draft")),
            head=data["head"]["sha"],
            base=data["base"]["ref"],
            may_conflict=data.get("mergeable") is False,
            node=data.get("node_id", ""),
        )
        return replace(pull, state="merged") if data["merged_at"] else pull


def _state(status: Any) -> str:
    return str(status.get("state") or status["status"])


def _is_ours(status: Any) -> bool:
    return bool(status["context"] == STATUS_NAME)


def _issue(data: Any) -> Issue:
    changed = datetime.fromisoformat(data["updated_at"])
    return Issue(data["number"], data["html_url"], data["title"], data["body"] or "", user_of(data["user"]), changed)
