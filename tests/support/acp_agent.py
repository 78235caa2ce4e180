"""A small ACP agent whose model is the scripted one. `--unasked` runs calls with no permission request."""

import asyncio
import json
import os
import sys
import uuid
from http.client import HTTPConnection
from pathlib import Path

import acp
from acp import schema

KINDS = {"Bash": "execute", "Write": "edit"}
OPTIONS = [
    schema.PermissionOption(option_id=f"id-{kind}", name=kind, kind=kind)
    for kind in ("allow_always", "allow_once", "reject_always", "reject_once")
]


class Agent:
    model = "small"

    def on_connect(self, client):
        self.client = client

    async def initialize(self, **_):
        able = schema.AgentCapabilities(load_session=True)
        return acp.InitializeResponse(protocol_version=1, agent_capabilities=able)

    async def new_session(self, mcp_servers, **_):
        await self.open(uuid.uuid4().hex, {"messages": [], "usd": 0}, mcp_servers)
        return acp.NewSessionResponse(session_id=self.id, config_options=self.options())

    async def load_session(self, session_id, mcp_servers, **_):
        if not (Path.home() / session_id).exists():
            raise acp.RequestError.resource_not_found(session_id)
        await self.open(session_id, json.loads((Path.home() / session_id).read_text()), mcp_servers)
        await self.say("Replayed.")
        await self.tell_cost()
        return acp.LoadSessionResponse(config_options=self.options())

    async def set_config_option(self, value, **_):
        self.model = value
        return schema.SetSessionConfigOptionResponse(config_options=self.options())

    async def cancel(self, **_):
        self.cancelled = True

    async def prompt(self, prompt, **_):
        self.cancelled = False
        self.add("user", prompt[0].text)
        while True:
            reply = await asyncio.to_thread(self.ask_model)
            self.state["usd"] += float(os.environ.get("CALL_USD", 0))
            await self.tell_cost()
            if self.cancelled:
                return acp.PromptResponse(stop_reason="cancelled")
            self.add("assistant", reply)
            results = [result for block in reply if (result := await self.perform(block))]
            if not results:
                return acp.PromptResponse(stop_reason="end_turn")
            self.add("user", results)

    def options(self):
        choices = [{"value": name, "name": name} for name in ("small", "large")]
        option = {"id": "m", "name": "Model", "category": "model", "currentValue": self.model, "options": choices}
        return [{"type": "select", **option}]

    async def open(self, id, state, servers):
        self.id, self.state, self.tools = id, state, dict.fromkeys(KINDS)
        for server in servers:
            process = await asyncio.create_subprocess_exec(server.command, *server.args, stdin=-1, stdout=-1)
            link = acp.connection.Connection(None, process.stdin, process.stdout)
            hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "a", "version": "1"}}
            await link.send_request("initialize", hello)
            await link.send_notification("notifications/initialized", {})
            for tool in (await link.send_request("tools/list", {}))["tools"]:
                self.tools[f"mcp__{server.name}__{tool['name']}"] = link

    def add(self, role, content):
        self.state["messages"].append({"role": role, "content": content})
        (Path.home() / self.id).write_text(json.dumps(self.state))

    def ask_model(self):
        body = {"model": self.model, "messages": self.state["messages"], "tools": [{"name": n} for n in self.tools]}
        connection = HTTPConnection(os.environ["ANTHROPIC_BASE_URL"].removeprefix("http://"))
        connection.request("POST", "/v1/messages", json.dumps(body))
        response = connection.getresponse()
        if response.status != 200:
            raise acp.RequestError({401: -32000, 429: 429}.get(response.status, -32603), response.read().decode())
        return json.load(response)["content"]

    async def send(self, **update):
        await self.client.session_update(self.id, schema.SessionNotification(session_id=self.id, update=update).update)

    async def say(self, text):
        for piece in (text[:2], text[2:]):
            await self.send(sessionUpdate="agent_message_chunk", content={"type": "text", "text": piece})

    async def tell_cost(self):
        await self.send(
            sessionUpdate="usage_update", used=1, size=9, cost={"amount": self.state["usd"], "currency": "USD"}
        )

    async def perform(self, block):
        if block["type"] == "text":
            return await self.say(block["text"])
        id, name, arguments = block["id"], block["name"], block["input"]
        await self.send(sessionUpdate="tool_call", toolCallId=id, title=name, kind=KINDS.get(name), rawInput=arguments)
        allowed = await self.allowed(id)
        output = await self.run(name, arguments) if allowed else "Rejected."
        status = "completed" if allowed else "failed"
        await self.send(sessionUpdate="tool_call_update", toolCallId=id, status=status, rawOutput=output)
        return {"type": "tool_result", "tool_use_id": id, "content": output}

    async def allowed(self, id):
        if "--unasked" in sys.argv:
            return True
        call = schema.ToolCallUpdate(tool_call_id=id)
        answer = await self.client.request_permission(session_id=self.id, tool_call=call, options=OPTIONS)
        return getattr(answer.outcome, "option_id", None) == "id-allow_once"

    async def run(self, name, arguments):
        if name == "Write":
            return str(Path(arguments["file_path"]).write_text(arguments["content"]))
        if name == "Bash":
            process = await asyncio.create_subprocess_shell(arguments["command"], stdin=-3, stdout=-1)
            return (await process.communicate())[0].decode()
        call = {"name": name.rpartition("__")[2], "arguments": arguments}
        return (await self.tools[name].send_request("tools/call", call))["content"][0]["text"]


if __name__ == "__main__":
    asyncio.run(acp.run_agent(Agent()))
