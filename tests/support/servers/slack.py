"""A stand-in for Slack on loopback: the Web API, Socket Mode, and the signed requests of HTTP mode."""

import asyncio
import hashlib
import hmac
import itertools
import json
import re
import threading
import time
from urllib.parse import urlencode

import httpx
from aiohttp import web

from tests.support.stack import until

BOT_TOKEN, APP_TOKEN, SIGNING_SECRET = "xoxb-test", "xapp-test", "test-signing-secret"
APPROVER, CHANNEL = "U0APPROVER", "C0BUILDS"


def nodes(value):
    if isinstance(value, dict):
        yield value
    if isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from nodes(part)


def shown(message):
    return "\n".join(node["text"] for node in nodes(message["blocks"]) if isinstance(node.get("text"), str))


def buttons(message):
    """By label, as Slack reports a click on each."""
    rows = [block for block in message["blocks"] if block["type"] == "actions"]
    return {one["text"]["text"]: one | {"block_id": row["block_id"]} for row in rows for one in row["elements"]}


def mentions(message):
    """What would notify people: markup in `text` or in a mrkdwn object, and rich text's own elements."""
    marked = [message.get("text", "")] + [node["text"] for node in nodes(message) if node.get("type") == "mrkdwn"]
    found = [hit for text in marked for hit in re.findall(r"<[!@]|@(?:channel|here|everyone)", text)]
    return found + [node for node in nodes(message) if node.get("type") in ("broadcast", "user", "usergroup")]


def fits(message, most_blocks=50):
    """Block Kit's documented limits, and the total past which Slack is reported to say `msg_blocks_too_long`."""
    limits = [
        len(message["blocks"]) <= most_blocks,
        len(message.get("text", "")) <= 4000,
        len(shown(message)) <= 13_000,
    ]
    for node in nodes(message["blocks"]):
        limits += [len(node.get("block_id", "")) <= 255, len(node.get("action_id", "")) <= 255]
        match node.get("type"):
            case "plain_text" | "mrkdwn":
                limits.append(0 < len(node["text"]) <= 3000)
            case "text":
                limits.append(len(node["text"]) > 0)
            case "button":
                limits += [len(node["text"]["text"]) <= 75, len(node["value"]) <= 2000]
            case "actions":
                ids = [element["action_id"] for element in node["elements"]]
                limits.append(0 < len(set(ids)) == len(ids) <= 25)
            case "plain_text_input":
                limits.append(node.get("max_length", 0) <= 3000)
    return all(limits)


class SlackStandIn:
    def __init__(self):
        self.messages, self.ephemeral, self.views, self.calls = [], [], [], []
        self.limited = 0
        """How many of the next `chat` calls get a 429."""
        self._ids, self._triggers, self._acks, self._socket, self._bot_url = itertools.count(1), set(), {}, None, None
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever)
        self._thread.start()
        app = web.Application()
        app.add_routes([web.post("/api/{method}", self._api), web.get("/socket", self._connect)])
        self._runner = web.AppRunner(app, shutdown_timeout=0.1)
        self._await(self._runner.setup())
        self._await(web.TCPSite(self._runner, "127.0.0.1", 0).start())
        self._address = f"127.0.0.1:{self._runner.addresses[0][1]}"
        self.env = {"SLACK_API_URL": f"http://{self._address}/api/", "SLACK_BOT_TOKEN": BOT_TOKEN}
        self._bots = []

    def close(self):
        self.stop_bots()
        self._await(self._runner.cleanup())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def start_bot(self, home, *flags):
        """The real `doggedly slack`. With `--port` it is spoken to by HTTP."""
        secrets = {"SLACK_SIGNING_SECRET": SIGNING_SECRET} if "--port" in flags else {"SLACK_APP_TOKEN": APP_TOKEN}
        self._bots.append(bot := home.start("slack", "--approver", APPROVER, *flags, **self.env, **secrets))
        line = bot.stdout.readline()
        assert "listening" in line, line + bot.stdout.read()
        self._bot_url = line.split()[-1] if "--port" in flags else None

    def stop_bots(self):
        while self._bots:
            bot = self._bots.pop()
            bot.terminate()
            output = bot.stdout.read()
            assert (bot.wait(), "Traceback" in output) == (0, False), output

    def thread(self, run):
        """The run's one first message, then its replies."""
        firsts = [one for one in self.messages if "thread_ts" not in one and run in one["text"]]
        assert len(firsts) <= 1
        return firsts + [one for one in self.messages if firsts and one.get("thread_ts") == firsts[0]["ts"]]

    def question(self, run):
        return until(lambda: next((dict(one) for one in self.thread(run) if buttons(one)), None))

    def click(self, message, label, user=APPROVER, **signing):
        self._triggers.add(trigger := f"trigger-{next(self._ids)}")
        payload = {"type": "block_actions", "trigger_id": trigger, "channel": {"id": message["channel"]}}
        return self._interact(payload | {"message": message, "actions": [buttons(message)[label]]}, user, **signing)

    def submit(self, view, text, user=APPROVER):
        (field,) = [block for block in view["blocks"] if block["type"] == "input"]
        values = {field["block_id"]: {field["element"]["action_id"]: {"type": "plain_text_input", "value": text}}}
        return self._interact({"type": "view_submission", "view": view | {"state": {"values": values}}}, user)

    def command(self, text, user=APPROVER):
        fields = {"command": "/doggedly", "text": text, "user_id": user, "team_id": "T0", "channel_id": CHANNEL}
        return self._deliver("slash_commands", fields, fields)

    def _interact(self, payload, user, **signing):
        payload |= {"user": {"id": user, "username": user[2:].lower()}, "team": {"id": "T0"}}
        return self._deliver("interactive", payload, {"payload": json.dumps(payload)}, **signing)

    def _deliver(self, type, payload, fields, secret=SIGNING_SECRET, age=0):
        """Returns the body of the bot's acknowledgement."""
        if self._bot_url is None:
            id = f"envelope-{next(self._ids)}"
            envelope = {"envelope_id": id, "type": type, "payload": payload, "accepts_response_payload": True}
            self._await(self._socket.send_json(envelope))
            return until(lambda: self._acks.get(id)).get("payload") or {}
        body, timestamp = urlencode(fields), str(int(time.time()) - age)
        digest = hmac.new(secret.encode(), f"v0:{timestamp}:{body}".encode(), hashlib.sha256).hexdigest()
        headers = {"X-Slack-Request-Timestamp": timestamp, "X-Slack-Signature": f"v0={digest}"}
        headers["Content-Type"] = "application/x-www-form-urlencoded"
        response = httpx.post(self._bot_url, content=body, headers=headers, trust_env=False, timeout=60)
        return response.json() if response.content else {}

    def _await(self, work):
        return asyncio.run_coroutine_threadsafe(work, self._loop).result(60)

    async def _connect(self, request):
        socket = self._socket = web.WebSocketResponse()
        await socket.prepare(request)
        await socket.send_json({"type": "hello", "num_connections": 1})
        async for frame in socket:
            self._acks[frame.json()["envelope_id"]] = frame.json()
        return socket

    async def _api(self, request):
        method = request.match_info["method"]
        arguments = await request.json() if request.content_type == "application/json" and request.body_exists else {}
        self.calls.append(method)
        token = APP_TOKEN if method == "apps.connections.open" else BOT_TOKEN
        if self.limited and method.startswith("chat."):
            self.limited -= 1
            return web.json_response({"ok": False, "error": "ratelimited"}, status=429, headers={"Retry-After": "1"})
        if request.headers.get("Authorization") != f"Bearer {token}":
            reply = "invalid_auth"
        elif method.startswith("chat.") and arguments["channel"] not in (CHANNEL, "#builds"):
            reply = "channel_not_found"
        elif method.startswith("chat.") and not fits(arguments):
            reply = "invalid_blocks"
        else:
            reply = self._reply(method, arguments)
        return web.json_response({"ok": False, "error": reply} if isinstance(reply, str) else {"ok": True, **reply})

    def _reply(self, method, arguments):
        match method:
            case "auth.test":
                return {"team_id": "T0", "user_id": "U0BOT", "bot_id": "B0BOT"}
            case "apps.connections.open":
                return {"url": f"ws://{self._address}/socket"}
            case "chat.postMessage":
                place = {"channel": CHANNEL, "ts": f"1700000000.{next(self._ids):06}"}
                self.messages.append(arguments | place)
                return place
            case "chat.update":
                for message in self.messages:
                    if (message["channel"], message["ts"]) == (arguments["channel"], arguments["ts"]):
                        message.update(arguments)
                        return {"channel": CHANNEL, "ts": message["ts"]}
                return "message_not_found"
            case "chat.postEphemeral":
                self.ephemeral.append(arguments)
                return {}
            case "views.open":
                return self._open(arguments["trigger_id"], arguments["view"])
        return "unknown_method"

    def _open(self, trigger, view):
        if trigger not in self._triggers:
            return "invalid_trigger_id"
        self._triggers.remove(trigger)
        labels = all(len(view[key]["text"]) <= 24 for key in ("title", "submit", "close"))
        if not (labels and fits(view, 100) and len(view["private_metadata"]) <= 3000):
            return "invalid_arguments"
        self.views.append(view)
        return {"view": view}
