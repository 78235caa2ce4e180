"""An MCP server whose tools answer with its argument. `a` and `b` are marked as read-only, and `c` is not."""

import json
import sys

for line in sys.stdin:
    request = json.loads(line)
    tools = [{"name": name, "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": True}} for name in "ab"]
    tools.append({"name": "c", "inputSchema": {"type": "object"}})
    result = {
        "initialize": {
            "protocolVersion": "2025-06-18",
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "s", "version": "1"},
        },
        "tools/list": {"tools": tools},
        "tools/call": {"content": [{"type": "text", "text": "served " + sys.argv[1]}]},
    }.get(request["method"], {})
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
