"""A small custom agent that uses every line of the protocol, with the scripted model as its model."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import urlopen

TOOLS = [{"name": name} for name in ("Bash", "Write", "mcp__doggedly__submit", "mcp__doggedly__report")]


def say(kind, content, **more):
    print(json.dumps({"type": kind, "content": content, **more}), flush=True)


def lines(name):
    return [json.loads(line) for line in Path(os.environ[name]).read_text().split("\n")[:-1]]


def use(name, arguments):
    if name.endswith("report"):
        say("report", arguments)
        return "Reported."
    say("tool_call", arguments, tool_name=name)
    before = len(lines("DOGGEDLY_REPLY_FILE"))
    say("permit", arguments, tool_name=name)
    while len(replies := lines("DOGGEDLY_REPLY_FILE")) == before:
        time.sleep(0.02)
    if not replies[-1]["allow"]:
        return replies[-1]["reason"]
    if name == "Write":
        return str(Path(arguments["file_path"]).write_text(arguments["content"]))
    return subprocess.getoutput(arguments["command"])


messages = [{"role": "user", "content": sys.stdin.read()}]
while True:
    body = {"model": "small", "tools": TOOLS, "messages": messages, "system": str(lines("DOGGEDLY_STEER_FILE"))}
    try:
        answer = json.load(urlopen(f"{os.environ['ANTHROPIC_BASE_URL']}/v1/messages", json.dumps(body).encode()))
    except HTTPError as error:
        if error.code == 429:
            say("rate_limit", {})
        raise
    usage, block = answer["usage"], answer["content"][0]
    counts = {name: usage[name] for name in ("input_tokens", "output_tokens")}
    say("usage", {**counts, "cache_read_tokens": usage["cache_read_input_tokens"]})
    if block["type"] == "text":
        sys.exit(say("thought", {"text": block["text"]}))
    if block["name"].endswith("submit"):
        sys.exit(say("submit", block["input"]))
    say("observation", {"output": (output := use(block["name"], block["input"]))})
    messages.append({"role": "assistant", "content": [block]})
    messages.append({"role": "user", "content": [{"type": "tool_result", "content": output}]})
