"""A forge in memory around a bare repository. Its subclasses speak the API of GitHub and of GitLab."""

import hashlib
import itertools
import json
import os
import re
import subprocess
import threading
import traceback
from datetime import UTC, datetime
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

PEOPLE = ("", "owner", "writer", "reader")
PAGE = 2
"""So that every list has pages."""


def route(method, pattern):
    def mark(function):
        function.route = method, pattern
        return function

    return mark


class StandIn:
    token = "stand-in-token-0123456789"
    url = ""

    def __init__(self, root):
        self.push_url = str(root / "owner/project.git")
        subprocess.run(["git", "init", "-q", "--bare", "-b", "main", self.push_url], check=True)
        self.issues, self.requests, self.comments, self.jobs, self.labellings = [], [], [], [], []
        self.answers, self.mistakes = [], []
        self.interruption = None
        """What every request gets in place of its answer."""
        self.ids, self._lock = itertools.count(1), threading.RLock()

    def __call__(self, method, target, headers, body):
        address = urlsplit(target)
        query = dict(parse_qsl(address.query))
        if headers["authorization"] != f"Bearer {self.token}":
            return 401, {}, b'{"message": "Bad credentials"}'
        if self.interruption:
            return self.interruption
        try:
            with self._lock:
                status, data = self.answer(method, address.path, query, json.loads(body) if body else None)
        except Exception:
            self.mistakes.append(traceback.format_exc())
            return 500, {}, b""
        extra = {}
        if isinstance(data, list):
            page = int(query.get("page", 1))
            if len(data) > page * PAGE:
                extra["link"] = f'<{self.url}{address.path}?{urlencode(query | {"page": page + 1})}>; rel="next"'
            data = data[(page - 1) * PAGE : page * PAGE]
        content = data.encode() if isinstance(data, str) else json.dumps(data).encode()
        extra["etag"] = f'"{hashlib.sha256(content + repr(extra).encode()).hexdigest()}"'
        if headers["if-none-match"] == extra["etag"]:
            status, content = 304, b""
        self.answers.append((method, status))
        return status, extra, content

    def answer(self, method, path, query, body):
        for function in vars(type(self)).values():
            wanted, pattern = getattr(function, "route", ("", ""))
            if wanted == method and (found := re.search(f"{pattern}$", path)):
                data = function(self, *map(unquote, found.groups()), **(query if body is None else body))
                return (404, {}) if data is None else (201 if method == "POST" else 200, data)
        raise AssertionError(f"no route for {method} {path}")

    def git(self, *args):
        command = ["git", "-C", self.push_url, *args]
        done = subprocess.run(command, env={"PATH": os.defpath}, capture_output=True, text=True)
        return None if done.returncode else done.stdout.strip()

    def remote(self, proxy):
        return self.push_url

    def add(self, kind, **fields):
        with self._lock:
            kind.append({"id": next(self.ids), "at": datetime.now(UTC).isoformat(), **fields})
            return kind[-1]

    def open_request(self, **fields):
        assert self.git("rev-parse", fields["branch"])
        return self.add(self.requests, state="open", **fields)

    def request(self, number):
        return next(each for each in self.requests if each["id"] == int(number))

    def conflicts(self, request):
        return self.git("merge-tree", "--write-tree", request["branch"], request["base"]) is None

    def jobs_of(self, ref):
        return [job for job in self.jobs if job["commit"] == self.git("rev-parse", ref)]

    def label_issue(self, title, body, by="writer"):
        return self.add(self.issues, title=title, body=body, by=by)["id"]

    def pulls(self):
        return [each | {"number": each["id"], "head": self.git("rev-parse", each["branch"])} for each in self.requests]

    def fail(self, commit, name, log):
        self.add(self.jobs, commit=commit, name=name, state="failure", log=log)

    def statuses(self, commit):
        return [(job["name"], job["state"]) for job in self.jobs_of(commit)]

    def review(self, number, by, path, text):
        self.add(self.comments, on=number, by=by, path=path, body=text, thread=None)

    def say(self, number, by, text):
        return self.add(self.comments, on=int(number), by=by, path="", body=text, thread=None)

    def reply(self, thread, text):
        first = next(each for each in self.comments if each["id"] == int(thread))
        return self.add(self.comments, on=first["on"], by="owner", path=first["path"], body=text, thread=first["id"])

    def said(self, number):
        return [(each["path"], each["body"]) for each in self.comments if (each["on"], each["by"]) == (number, "owner")]

    def merge(self, number):
        assert not self.conflicts(self.request(number))
        self.request(number)["state"] = "merged"
