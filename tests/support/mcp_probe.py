"""An MCP server on stdio, whose one tool makes a file, so that a test can see whether it ran."""

import json
import sys
from pathlib import Path

TOOL = {
    "name": "ping",
    "description": "Ping",
    "inputSchema": {"type": "object", "properties": {"text": {"type": "string"}}},
}

for request in map(json.loads, sys.stdin):
    params, result = request.get("params") or {}, {}
    if request.get("method") == "initialize":
        server = {"name": "probe", "version": "1"}
        result = {"protocolVersion": params["protocolVersion"], "capabilities": {"tools": {}}, "serverInfo": server}
    elif request.get("method") == "tools/list":
        result = {"tools": [TOOL]}
    elif request.get("method") == "tools/call":
        Path(sys.argv[1], params["arguments"]["text"]).touch()
        result = {"content": [{"type": "text", "text": "pong"}]}
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
