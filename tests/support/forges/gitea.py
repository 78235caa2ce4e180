"""A real Gitea server with the repository owner/project, a writer and a reader."""

import os
import pwd
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx

from doggedly.host import conda_forge
from tests.support.stack import until

VERSION = "1.25.5"
_SETTINGS = """
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
[security]
INSTALL_LOCK = true
[cron.update_checker]
ENABLED = false
[picture]
DISABLE_GRAVATAR = true
[log]
LEVEL = Warn
[repository.pull-request]
DELAY_CHECK_FOR_INACTIVE_DAYS = -1
"""
_REPO = "/repos/owner/project"


@contextmanager
def running_gitea():
    binary = conda_forge.folder_of("gitea", VERSION) / "gitea"
    conda_forge.install(f"gitea =={VERSION}", "bin/gitea", binary)
    with tempfile.TemporaryDirectory(prefix="gitea-") as name, socket.create_server(("127.0.0.1", 0)) as free:
        folder, port = Path(name), free.getsockname()[1]
        free.close()
        shutil.copy(binary, folder)
        (folder / "app.ini").write_text(_SETTINGS.format(port=port))
        user = pwd.getpwnam("nobody") if os.getuid() == 0 else pwd.getpwuid(os.getuid())  # It refuses root.
        for path in (folder, folder / "app.ini"):
            os.chown(path, user.pw_uid, user.pw_gid)
        env = {"HOME": name, "GITEA_WORK_DIR": name, "PATH": os.defpath, "USER": user.pw_name}
        options = {"env": env, "cwd": name, "user": user.pw_uid, "group": user.pw_gid, "text": True}
        program = [folder / "gitea", "--config", folder / "app.ini"]
        subprocess.run([*program, "migrate"], check=True, capture_output=True, **options)
        tokens = {}
        for person in ("owner", "writer", "reader"):
            create = f"admin user create --username {person} --email {person}@example.com --random-password"
            create += " --must-change-password=false --access-token"
            tokens[person] = subprocess.check_output([*program, *create.split()], **options).split()[-1]
        with subprocess.Popen([*program, "web"], stdout=subprocess.DEVNULL, **options) as server:
            try:
                yield Gitea(f"http://127.0.0.1:{port}", tokens)
            finally:
                server.kill()


class Gitea:
    """What people do there. The stand-ins have the same methods."""

    type, variable = "gitea", "GITEA_TOKEN"

    def __init__(self, url, tokens):
        self.url, self._tokens, self.token = url, tokens, tokens["owner"]
        self._client = httpx.Client(base_url=f"{url}/api/v1", trust_env=False, timeout=60, verify=False)
        until(self._is_up)
        self._call("POST", "/user/repos", name="project", default_branch="main")
        self._call("PUT", f"{_REPO}/collaborators/writer", permission="write")
        self._label = self._call("POST", f"{_REPO}/labels", name="agent", color="#000000")["id"]
        self.push_url = f"{url.replace('//', f'//owner:{self.token}@')}/owner/project.git"

    def remote(self, proxy):
        return f"{proxy}/owner/project.git"

    def label_issue(self, title, body, by="writer"):
        number = self._call("POST", f"{_REPO}/issues", "reader", title=title, body=body)["number"]
        self._call("POST", f"{_REPO}/issues/{number}/labels", by, labels=[self._label])
        return number

    def pulls(self):
        found = self._call("GET", f"{_REPO}/pulls?state=all")
        return [each | {"head": each["head"]["sha"], "draft": each["title"].startswith("WIP:")} for each in found]

    def fail(self, commit, name, log):
        self._call("POST", f"{_REPO}/statuses/{commit}", state="failure", context=name, description=log)

    def statuses(self, commit):
        return [(each["context"], each["status"]) for each in self._call("GET", f"{_REPO}/statuses/{commit}")]

    def review(self, number, by, path, text):
        comments = [{"path": path, "new_position": 1, "body": text}]
        self._call("POST", f"{_REPO}/pulls/{number}/reviews", by, event="COMMENT", comments=comments)

    def say(self, number, by, text):
        self._call("POST", f"{_REPO}/issues/{number}/comments", by, body=text)

    def said(self, number):
        """The owner's comments, each with its file if it is in a thread."""
        found = self._call("GET", f"{_REPO}/issues/{number}/comments")
        for review in self._call("GET", path := f"{_REPO}/pulls/{number}/reviews"):
            found += self._call("GET", f"{path}/{review['id']}/comments")
        return [(each.get("path", ""), each["body"]) for each in found if each["user"]["login"] == "owner"]

    def merge(self, number):
        headers = {"Authorization": f"Bearer {self._tokens['writer']}"}
        merge = f"{_REPO}/pulls/{number}/merge"
        until(lambda: self._client.post(merge, json={"Do": "merge"}, headers=headers).is_success, interval=0.5)

    def _call(self, method, path, by="owner", **body):
        headers = {"Authorization": f"Bearer {self._tokens[by]}"}
        reply = self._client.request(method, path, json=body or None, headers=headers)
        assert reply.is_success, reply.text
        return reply.json() if reply.content else None

    def _is_up(self):
        with suppress(httpx.TransportError):
            return self._client.get(f"{self.url}/api/healthz").is_success
