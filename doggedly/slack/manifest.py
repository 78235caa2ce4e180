"""The manifest from which Slack creates the app."""

from importlib.resources import files

from ruamel.yaml import YAML

from doggedly.model.errors import InputError
from doggedly.views.slack.blocks import Json

PATH = "/slack/events"


def manifest(url: str | None) -> Json:
    """The manifest for Socket Mode, or with `url` for HTTP mode."""
    app: Json = YAML(typ="safe").load((files("doggedly.slack") / "manifest.yaml").read_text())
    if url is not None:
        if not url.startswith("https://"):
            raise InputError("--url must start with https://, as Slack sends requests to nothing else.")
        address = url.strip().rstrip("/").removesuffix(PATH) + PATH
        app["settings"]["socket_mode_enabled"] = False
        app["settings"]["interactivity"]["request_url"] = app["features"]["slash_commands"][0]["url"] = address
    return app
