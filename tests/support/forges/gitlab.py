"""GitLab, as far as Doggedly uses it."""

from tests.support.forges.stand_in import PEOPLE, StandIn, route


def _user(name):
    return {"username": name, "id": PEOPLE.index(name)}


def _note(comment):
    place = {"resolvable": True, "resolved": False, "position": {"new_path": comment["path"], "new_line": 1}}
    shown = {"id": comment["id"], "author": _user(comment["by"]), "body": comment["body"], "created_at": comment["at"]}
    return shown | {"system": False} | (place if comment["path"] else {})


class GitLab(StandIn):
    type, variable = "gitlab", "GITLAB_TOKEN"

    def _shown(self, request):
        return {
            "iid": request["id"],
            "web_url": f"{self.url}/owner/project/-/merge_requests/{request['id']}",
            "state": request["state"].replace("open", "opened"),
            "title": request["title"],
            "description": request["body"],
            "sha": self.git("rev-parse", request["branch"]),
            "target_branch": request["base"],
            "source_project_id": 1,
            "target_project_id": 1,
            "has_conflicts": self.conflicts(request),
        }

    @route("GET", "/user")
    def get_user(self):
        return _user("owner")

    @route("GET", "/api/v4/projects/owner%2Fproject")
    def get_project(self):
        return {"default_branch": "main"}

    @route("GET", r"/members/all/(\d+)")
    def get_member(self, id):
        return {"owner": {"access_level": 50}, "writer": {"access_level": 30}}.get(PEOPLE[int(id)])

    @route("GET", "/merge_requests")
    def list_requests(self, source_branch, state, **paging):
        return [self._shown(each) for each in self.requests if each["branch"] == source_branch]

    @route("POST", "/merge_requests")
    def create_request(self, source_branch, target_branch, title, description):
        fields = {"title": title, "body": description, "draft": title.startswith("Draft:")}
        return self._shown(self.open_request(branch=source_branch, base=target_branch, **fields))

    @route("GET", r"/merge_requests/(\d+)")
    def get_request(self, number):
        return self._shown(self.request(number))

    @route("PUT", r"/merge_requests/(\d+)")
    def update_request(self, number, title, description):
        self.request(number).update(title=title, body=description, draft=title.startswith("Draft:"))
        return self.get_request(number)

    @route("GET", r"/repository/commits/([^/]+)")
    def get_commit(self, ref):
        return {"id": self.git("rev-parse", ref)}

    @route("GET", r"/repository/commits/(\w+)/statuses")
    def list_statuses(self, commit, **paging):
        states = {"failure": "failed"}
        return [job | {"status": states.get(job["state"], job["state"])} for job in self.jobs_of(commit)]

    @route("POST", r"/statuses/(\w+)")
    def create_status(self, commit, state, name, description):
        return self.add(self.jobs, commit=commit, name=name, state=state)

    @route("GET", r"/jobs/(\d+)/trace")
    def get_trace(self, job):
        return next(each["log"] for each in self.jobs if each["id"] == int(job))

    @route("GET", r"/merge_requests/(\d+)/discussions")
    def list_discussions(self, number, **paging):
        return [
            {
                "id": str(first["id"]),
                "individual_note": not first["path"],
                "notes": [_note(each) for each in self.comments if first["id"] in (each["id"], each["thread"])],
            }
            for first in self.comments
            if first["on"] == int(number) and not first["thread"]
        ]

    @route("POST", r"/merge_requests/(\d+)/notes")
    def create_note(self, number, body):
        return _note(self.say(number, "owner", body))

    @route("POST", r"/discussions/(\d+)/notes")
    def create_reply(self, thread, body):
        return _note(self.reply(thread, body))

    @route("GET", "/issues")
    def list_issues(self, state, labels, **paging):
        shown = {"author": _user("reader"), "web_url": f"{self.url}/owner/project/-/issues"}
        return [
            shown | {"iid": it["id"], "title": it["title"], "description": it["body"], "updated_at": it["at"]}
            for it in self.issues
        ]

    @route("GET", r"/issues/(\d+)/resource_label_events")
    def list_label_events(self, number, **paging):
        [issue] = [each for each in self.issues if each["id"] == int(number)]
        return [{"action": "add", "label": {"name": "agent"}, "user": _user(issue["by"]), "created_at": issue["at"]}]
