import io
import json
import unittest
from pathlib import Path
from wsgiref.util import setup_testing_defaults

from api import make_app
from shelf import Shelf


class Contract(unittest.TestCase):
    def setUp(self):
        self.app = make_app(Shelf("drill", "ladder"))

    def call(self, method, path, body=None):
        data, statuses = json.dumps(body).encode(), []
        request = {"REQUEST_METHOD": method, "PATH_INFO": path, "CONTENT_LENGTH": str(len(data))}
        request |= {"CONTENT_TYPE": "application/json", "wsgi.input": io.BytesIO(data)}
        setup_testing_defaults(request)
        answer = b"".join(self.app(request, lambda status, headers: statuses.append(int(status[:3]))))
        return statuses[0], json.loads(answer or "null")

    def test_a_tool_is_lent_to_one_member_at_a_time(self):
        assert self.call("PUT", "/tools/drill/loan", {"member": "m1"})[0] < 300
        assert self.call("PUT", "/tools/drill/loan", {"member": "m2"})[0] == 409
        assert self.call("DELETE", "/tools/drill/loan")[0] < 300
        assert self.call("PUT", "/tools/drill/loan", {"member": "m2"})[0] < 300

    def test_the_tools_are_listed(self):
        status, body = self.call("GET", "/tools")
        assert (status, "ladder" in json.dumps(body)) == (200, True)

    def test_an_unknown_tool_is_not_found(self):
        assert self.call("PUT", "/tools/anvil/loan", {"member": "m1"})[0] == 404

    def test_the_routes_are_described(self):
        paths = json.loads(Path("openapi.json").read_text())["paths"]
        assert "get" in paths["/tools"]
        assert {"404", "409"} <= set(paths["/tools/{tool}/loan"]["put"]["responses"])
