"""Gitea and Forgejo."""

import re
from dataclasses import replace
from datetime import datetime
from typing import Any
from urllib.parse import quote

from doggedly.forges.github_like import GitHubLike, comment_of, user_of
from doggedly.model.forges import Comment, FailedJob, Issue, Pull, User

_DRAFT = re.compile(r"^(WIP:|\[WIP\])\s*", re.IGNORECASE)


class Gitea(GitHubLike):
    def pulls_of(self, branch: str) -> list[Pull]:
        """It has no filter by branch, so the list is narrowed to the token's own user."""
        found = self._api.listed(f"{self._repo}/pulls", state="all", poster=self.me().name)
        found += self._api.listed(f"{self._repo}/pulls", state="open")
        return list({each["number"]: self._pull(each) for each in found if self._is_from(each, branch)}.values())

    def open_pull(self, branch: str, base: str, title: str, body: str, *, draft: bool) -> Pull:
        fields = {"title": "WIP: " * draft + title, "head": branch, "base": base, "body": body}
        return self._pull(self._api.write("POST", f"{self._repo}/pulls", **fields))

    def edit_pull(self, pull: Pull, body: str, *, draft: bool) -> None:
        self._api.write("PATCH", f"{self._repo}/pulls/{pull.number}", title="WIP: " * draft + pull.title, body=body)

    def failed_jobs(self, ref: str) -> list[FailedJob]:
        """A job of Actions sets the status `WORKFLOW / JOB (EVENT)`."""
        if not (found := super().failed_jobs(ref)):
            return []
        commit = self._api.get(f"{self._repo}/commits/{quote(ref, safe='')}/status")["sha"]
        logs = {job.name: job.log for job in self._failed_actions(commit)}
        named = [replace(job, name=re.sub(r" \((push|pull_request\w*)\)$", "", job.name)) for job in found]
        return [replace(job, log=logs.get(job.name.partition(" / ")[2], "")) for job in named]

    def comments(self, pull: Pull) -> list[Comment]:
        path, found = f"{self._repo}/pulls/{pull.number}/reviews", self._conversation(pull)
        for review in self._api.listed(path):
            if review["state"] != "PENDING" and review["user"]:
                asks = review["state"] == "REQUEST_CHANGES" and not review["dismissed"]
                found.append(comment_of("review", review, asks_for_change=asks))
                lines = self._api.get(f"{path}/{review['id']}/comments") if review["comments_count"] else []
                found += map(_line_comment, lines)
        return found

    def comment(self, pull: Pull, body: str, reply_to: Comment | None = None) -> None:
        """A comment on the same line joins its thread."""
        if not (reply_to and reply_to.thread):
            self._api.write("POST", f"{self._repo}/issues/{pull.number}/comments", body=body)
            return
        side = "new_position" if reply_to.line > 0 else "old_position"
        reply = {"path": reply_to.path, side: abs(reply_to.line), "body": body}
        self._api.write("POST", f"{self._repo}/pulls/{pull.number}/reviews", event="COMMENT", comments=[reply])

    def labelling(self, issue: Issue, label: str) -> tuple[User, datetime] | None:
        for event in reversed(self._api.listed(f"{self._repo}/issues/{issue.number}/timeline")):
            added = event["type"] == "label" and event["body"] == "1" and event["label"]
            if added and event["label"]["name"].casefold() == label.casefold():
                return user_of(event["user"]), datetime.fromisoformat(event["created_at"])
        return None

    def _pull(self, data: Any) -> Pull:
        return replace(
            super()._pull(data), title=_DRAFT.sub("", data["title"]), draft=bool(_DRAFT.match(data["title"]))
        )


def _line_comment(data: Any) -> Comment:
    line = data["position"] or -data["original_position"]
    place = {"thread": f"{data['path']}:{line}", "path": data["path"], "line": line}
    return comment_of("line", data, asks_for_change=not data["resolver"], **place)
