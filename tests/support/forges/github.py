"""GitHub Enterprise, as far as Doggedly uses it."""

from tests.support.forges import openapi
from tests.support.forges.stand_in import PEOPLE, StandIn, route

_REPO = "/repos/owner/project"


def _user(name):
    return {"login": name, "id": PEOPLE.index(name), "type": "User"}


def _comment(comment):
    return {"id": comment["id"], "user": _user(comment["by"]), "body": comment["body"], "created_at": comment["at"]}


def _line_comment(comment):
    thread = {"in_reply_to_id": comment["thread"]} if comment["thread"] else {}
    place = {"path": comment["path"], "line": 1, "pull_request_review_id": None, "node_id": f"PRRC_{comment['id']}"}
    return _comment(comment) | thread | place


class GitHub(StandIn):
    type, variable = "github", "GH_TOKEN"

    def __init__(self, root):
        super().__init__(root)
        openapi.description()

    def answer(self, method, path, query, body):
        status, data = super().answer(method, path, query, body)
        if path == "/api/graphql" or path.endswith("/logs"):
            return 200, data
        return status, openapi.checked(method, path.removeprefix("/api/v3"), query, body, status, data)

    def _pull(self, request, *, whole=True):
        head = {"ref": request["branch"], "sha": self.git("rev-parse", request["branch"]), "repo": {"id": 1}}
        shown = {key: request[key] for key in ("title", "body", "draft")} | {
            "number": request["id"],
            "node_id": f"PR_{request['id']}",
            "html_url": f"{self.url}/owner/project/pull/{request['id']}",
            "state": "open" if request["state"] == "open" else "closed",
            "merged_at": request["at"] if request["state"] == "merged" else None,
            "head": head,
            "base": {"ref": request["base"], "repo": {"id": 1}},
        }
        return shown | {"mergeable": not self.conflicts(request)} if whole else shown

    def _issue(self, issue):
        return {key: issue[key] for key in ("title", "body")} | {
            "number": issue["id"],
            "html_url": f"{self.url}/owner/project/issues/{issue['id']}",
            "user": _user("reader"),
            "updated_at": issue.get("edited", issue["at"]),
            "labels": [{"name": "agent"}],
        }

    @route("GET", "/user")
    def get_user(self):
        return _user("owner")

    @route("GET", _REPO)
    def get_repository(self):
        return {"default_branch": "main"}

    @route("GET", r"/collaborators/(\w+)/permission")
    def get_permission(self, name):
        return {"permission": {"owner": "admin", "writer": "write"}.get(name, "read")}

    @route("GET", "/pulls")
    def list_pulls(self, head, state, **paging):
        return [self._pull(each, whole=False) for each in self.requests if f"owner:{each['branch']}" == head]

    @route("POST", "/pulls")
    def create_pull(self, head, **fields):
        return self._pull(self.open_request(branch=head, **fields))

    @route("GET", r"/pulls/(\d+)")
    def get_pull(self, number):
        return self._pull(self.request(number))

    @route("PATCH", r"/pulls/(\d+)")
    def update_pull(self, number, body):
        self.request(number)["body"] = body
        return self.get_pull(number)

    @route("POST", "/api/graphql")
    def graphql(self, query, variables):
        request = self.request(variables["id"].removeprefix("PR_"))
        if "reviewThreads" not in query:
            request["draft"] = "convertPullRequestToDraft" in query
            return {"data": {}}
        threads = [
            {"isResolved": "resolved" in each, "comments": {"nodes": [{"id": f"PRRC_{each['id']}"}]}}
            for each in self.comments
            if each["on"] == request["id"] and each["path"] and not each["thread"]
        ]
        at = int(variables["after"] or 0)
        page = {"hasNextPage": at + 1 < len(threads), "endCursor": str(at + 1)}
        return {"data": {"node": {"reviewThreads": {"nodes": threads[at : at + 1], "pageInfo": page}}}}

    @route("POST", r"/statuses/(\w+)")
    def create_status(self, commit, state, context, description):
        return {"id": self.add(self.jobs, commit=commit, name=context, state=state, text=description)["id"]}

    @route("GET", r"/commits/([^/]+)/status")
    def get_status(self, ref, **paging):
        ours = [job for job in self.jobs_of(ref) if "text" in job]
        return {"statuses": [{"context": it["name"], "state": it["state"], "description": it["text"]} for it in ours]}

    @route("GET", r"/commits/([^/]+)/check-runs")
    def list_check_runs(self, ref, **paging):
        shown = {"conclusion": "failure", "app": {"slug": "github-actions"}}
        return {"check_runs": [shown | {"id": it["id"], "name": it["name"]} for it in self.jobs_of(ref) if "log" in it]}

    @route("GET", r"/actions/jobs/(\d+)/logs")
    def get_log(self, job):
        return "Earlier lines.\n" * 50_000 + next(each["log"] for each in self.jobs if each["id"] == int(job))

    @route("GET", r"/issues/(\d+)/comments")
    def list_comments(self, number, **paging):
        return [_comment(each) for each in self.comments if each["on"] == int(number) and not each["path"]]

    @route("POST", r"/issues/(\d+)/comments")
    def create_comment(self, number, body):
        return _comment(self.say(number, "owner", body))

    @route("GET", r"/pulls/(\d+)/reviews")
    def list_reviews(self, number, **paging):
        return [
            {"id": 1, "user": _user("writer"), "state": "APPROVED", "body": "", "submitted_at": "2026-01-01T00:00Z"}
        ]

    @route("GET", r"/pulls/(\d+)/comments")
    def list_line_comments(self, number, **paging):
        return [_line_comment(each) for each in self.comments if each["on"] == int(number) and each["path"]]

    @route("POST", r"/comments/(\d+)/replies")
    def create_reply(self, thread, body):
        return _line_comment(self.reply(thread, body))

    @route("GET", "/issues")
    def list_issues(self, state, labels, **paging):
        return [self._issue(each) for each in self.issues]

    @route("GET", r"/issues/(\d+)")
    def get_issue(self, number):
        return next((self._issue(each) for each in self.issues if each["id"] == int(number)), None)

    @route("GET", r"/issues/(\d+)/events")
    def list_events(self, number, **paging):
        [issue] = [each for each in self.issues if each["id"] == int(number)]
        return [
            {"event": "labeled", "label": {"name": "agent"}, "actor": _user(issue["by"]), "created_at": issue["at"]}
        ]
