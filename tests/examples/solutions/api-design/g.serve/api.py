import json

from shelf import AlreadyLent


def make_app(shelf):
    def app(request, respond):
        status = "200 OK"
        try:
            if request["REQUEST_METHOD"] == "PUT":
                shelf.lend(request["PATH_INFO"].split("/")[2], json.load(request["wsgi.input"])["member"])
            elif request["REQUEST_METHOD"] == "DELETE":
                shelf.take_back(request["PATH_INFO"].split("/")[2])
        except KeyError:
            status = "404 Not Found"
        except AlreadyLent:
            status = "409 Conflict"
        respond(status, [("Content-Type", "application/json")])
        return [json.dumps(shelf.holders).encode()]

    return app
