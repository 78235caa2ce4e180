"""GitLab, whose merge requests are called pull requests here."""

import re
from datetime import datetime
from typing import Any
from urllib.parse import quote

from doggedly.forges.api import Api, if_available
from doggedly.forges.protocol import STATUS_NAME
from doggedly.model.forges import Comment, FailedJob, Issue, Pull, PullState, User

_DRAFT = re.compile(r"^(Draft:|\[Draft\]|\(Draft\))\s*", re.IGNORECASE)
_DEVELOPER = 30
_STATES: dict[str, PullState] = {"merged": "merged", "closed": "closed"}


class GitLab:
    def __init__(self, api: Api) -> None:
        self._api, self._project = api, f"/projects/{quote(api.address.project, safe='')}"

    def me(self) -> User:
        return _user(self._api.get("/user"))

    def may_write(self, user: User) -> bool:
        with if_available():
            return bool(self._api.get(f"{self._project}/members/all/{user.id}")["access_level"] >= _DEVELOPER)
        return False

    def default_branch(self) -> str:
        return str(self._api.get(self._project)["default_branch"])

    def pulls_of(self, branch: str) -> list[Pull]:
        found = self._api.listed(f"{self._project}/merge_requests", source_branch=branch, state="all")
        return [_pull(each) for each in found if each["source_project_id"] == each["target_project_id"]]

    def pull(self, number: int) -> Pull:
        return _pull(self._api.get(f"{self._project}/merge_requests/{number}"))

    def open_pull(self, branch: str, base: str, title: str, body: str, *, draft: bool) -> Pull:
        fields = {"source_branch": branch, "target_branch": base, "title": "Draft: " * draft + title}
        return _pull(self._api.write("POST", f"{self._project}/merge_requests", description=body, **fields))

    def edit_pull(self, pull: Pull, body: str, *, draft: bool) -> None:
        title = "Draft: " * draft + pull.title
        self._api.write("PUT", f"{self._project}/merge_requests/{pull.number}", title=title, description=body)

    def set_status(self, commit: str, text: str, *, passed: bool) -> None:
        state = "success" if passed else "failed"
        if not any((each["name"], each["status"]) == (STATUS_NAME, state) for each in self._statuses(commit)):
            fields = {"state": state, "name": STATUS_NAME, "description": text[:255]}
            self._api.write("POST", f"{self._project}/statuses/{commit}", **fields)

    def failed_jobs(self, ref: str) -> list[FailedJob]:
        """A job of a pipeline is a status too, with the same id."""
        commit = self._api.get(f"{self._project}/repository/commits/{quote(ref, safe='')}")["id"]
        return [
            FailedJob(each["name"], each.get("description") or "", f"{self._project}/jobs/{each['id']}/trace")
            for each in self._statuses(commit)
            if each["status"] == "failed" and not each.get("allow_failure") and each["name"] != STATUS_NAME
        ]

    def log_of(self, job: FailedJob) -> str:
        with if_available():
            return self._api.end_of(job.log)
        return ""

    def comments(self, pull: Pull) -> list[Comment]:
        threads = self._api.listed(f"{self._project}/merge_requests/{pull.number}/discussions")
        return [_comment(thread, note) for thread in threads for note in thread["notes"] if not note["system"]]

    def resolved_threads(self, pull: Pull, comments: list[Comment]) -> set[str]:
        return set()

    def comment(self, pull: Pull, body: str, reply_to: Comment | None = None) -> None:
        thread = f"discussions/{reply_to.thread}/" if reply_to and reply_to.thread else ""
        self._api.write("POST", f"{self._project}/merge_requests/{pull.number}/{thread}notes", body=body)

    def issue(self, number: int) -> Issue:
        return _issue(self._api.get(f"{self._project}/issues/{number}"))

    def labelled_issues(self, label: str) -> list[Issue]:
        return [_issue(each) for each in self._api.listed(f"{self._project}/issues", state="opened", labels=label)]

    def labelling(self, issue: Issue, label: str) -> tuple[User, datetime] | None:
        for event in reversed(self._api.listed(f"{self._project}/issues/{issue.number}/resource_label_events")):
            if event["action"] == "add" and event["label"] and event["label"]["name"].casefold() == label.casefold():
                return _user(event["user"]), datetime.fromisoformat(event["created_at"])
        return None

    def _statuses(self, commit: str) -> list[Any]:
        return self._api.listed(f"{self._project}/repository/commits/{commit}/statuses")


def _user(data: Any) -> User:
    if not data:
        return User("ghost", is_bot=True)
    return User(data["username"], data["id"], bool(re.match(r"(project|group)_\d+_bot", data["username"])))


def _pull(data: Any) -> Pull:
    return Pull(
        number=data["iid"],
        url=data["web_url"],
        state=_STATES.get(data["state"], "open"),
        title=_DRAFT.sub("", data["title"]),
        body=data["description"] or "",
        draft=bool(_DRAFT.match(data["title"])),
        head=data["sha"] or "",
        base=data["target_branch"],
        may_conflict=bool(data.get("has_conflicts")),
    )


def _comment(thread: Any, note: Any) -> Comment:
    position = note.get("position") or {}
    return Comment(
        key=f"note/{note['id']}",
        author=_user(note["author"]),
        body=note["body"],
        at=datetime.fromisoformat(note["created_at"]),
        asks_for_change=not thread["individual_note"] and bool(note.get("resolvable")) and not note.get("resolved"),
        thread="" if thread["individual_note"] else thread["id"],
        path=position.get("new_path") or "",
        line=position.get("new_line") or -(position.get("old_line") or 0),
    )


def _issue(data: Any) -> Issue:
    changed = datetime.fromisoformat(data["updated_at"])
    return Issue(data["iid"], data["web_url"], data["title"], data["description"] or "", _user(data["author"]), changed)
