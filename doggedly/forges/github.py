"""GitHub and GitHub Enterprise."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any
from urllib.parse import quote

from doggedly.forges.api import ForgeError, if_available
from doggedly.forges.github_like import FAILED, GitHubLike, comment_of, user_of
from doggedly.model.forges import Comment, FailedJob, Issue, Pull, User

_UNPROCESSABLE = 422
_THREADS = """
query($id: ID!, $after: String) { node(id: $id) { ... on PullRequest { reviewThreads(first: 100, after: $after) {
  nodes { isResolved comments(first: 1) { nodes { id } } }
  pageInfo { hasNextPage endCursor }
} } } }
"""


class GitHub(GitHubLike):
    def pulls_of(self, branch: str) -> list[Pull]:
        owner = self._api.address.project.partition("/")[0]
        found = self._api.listed(f"{self._repo}/pulls", head=f"{owner}:{branch}", state="all")
        return [self._pull(each) for each in found if self._is_from(each, branch)]

    def open_pull(self, branch: str, base: str, title: str, body: str, *, draft: bool) -> Pull:
        try:
            made = self._api.write(
                "POST", f"{self._repo}/pulls", title=title, head=branch, base=base, body=body, draft=draft
            )
        except ForgeError as error:
            if not (draft and error.status == _UNPROCESSABLE and "draft pull requests" in str(error).lower()):
                raise
            # Some plans have no drafts in private repositories.
            return self.open_pull(branch, base, f"[not verified] {title}", body, draft=False)
        return self._pull(made)

    def edit_pull(self, pull: Pull, body: str, *, draft: bool) -> None:
        if draft != pull.draft:
            # A plan without drafts answers with `errors`, and the body still says how the run stands.
            change = "convertPullRequestToDraft" if draft else "markPullRequestReadyForReview"
            query = f"mutation($id: ID!) {{ {change}(input: {{pullRequestId: $id}}) {{ clientMutationId }} }}"
            self._graphql(query, id=pull.node)
        self._api.write("PATCH", f"{self._repo}/pulls/{pull.number}", body=body)

    def comments(self, pull: Pull) -> list[Comment]:
        path = f"{self._repo}/pulls/{pull.number}"
        reviews = [each for each in self._api.listed(f"{path}/reviews") if each["state"] != "PENDING"]
        found = [comment_of("review", each, asks_for_change=each["state"] == "CHANGES_REQUESTED") for each in reviews]
        # The token's own review is listed while its author is still writing it.
        submitted = {None, *(each["id"] for each in reviews)}
        lines = [each for each in self._api.listed(f"{path}/comments") if each["pull_request_review_id"] in submitted]
        return [*self._conversation(pull), *found, *map(_line_comment, lines)]

    def resolved_threads(self, pull: Pull, comments: list[Comment]) -> set[str]:
        nodes: set[str] = set()
        after = None
        while found := self._graphql(_THREADS, id=pull.node, after=after).get("node"):
            page = found["reviewThreads"]
            nodes.update(it["id"] for each in page["nodes"] if each["isResolved"] for it in each["comments"]["nodes"])
            if not page["pageInfo"]["hasNextPage"]:
                break
            after = page["pageInfo"]["endCursor"]
        return {comment.thread for comment in comments if comment.node in nodes}

    def comment(self, pull: Pull, body: str, reply_to: Comment | None = None) -> None:
        path = f"issues/{pull.number}/comments"
        if reply_to and reply_to.thread:
            path = f"pulls/{pull.number}/comments/{reply_to.thread}/replies"
        self._api.write("POST", f"{self._repo}/{path}", body=body)

    def labelling(self, issue: Issue, label: str) -> tuple[User, datetime] | None:
        for event in reversed(self._api.listed(f"{self._repo}/issues/{issue.number}/events")):
            if event["event"] == "labeled" and event["label"]["name"].casefold() == label.casefold():
                return user_of(event["actor"]), datetime.fromisoformat(event["created_at"])
        return None

    def _graphql(self, query: str, **variables: str | None) -> Any:
        url = f"{self._api.address.api.removesuffix('/v3')}/graphql"
        return self._api.write("POST", url, query=query, variables=variables).get("data") or {}

    def _failed_checks(self, ref: str) -> Iterator[FailedJob]:
        with if_available():
            for run in self._api.listed(f"{self._repo}/commits/{quote(ref, safe='')}/check-runs", "check_runs"):
                if run["conclusion"] in FAILED:
                    said = "\n".join(run["output"][key] or "" for key in ("title", "summary", "text"))
                    is_action = (run["app"] or {}).get("slug") == "github-actions"
                    yield FailedJob(run["name"], said, f"{self._repo}/actions/jobs/{run['id']}/logs" * is_action)
            return
        # A fine-grained token may not read check runs.
        yield from self._failed_actions(self._api.get(f"{self._repo}/commits/{quote(ref, safe='')}/status")["sha"])


def _line_comment(data: Any) -> Comment:
    line = (data.get("line") or data.get("original_line") or 0) * (-1 if data.get("side") == "LEFT" else 1)
    thread = str(data.get("in_reply_to_id") or data["id"])
    place = {"thread": thread, "path": data["path"], "line": line, "node": data["node_id"]}
    return comment_of("line", data, asks_for_change=True, **place)
