"""Usage: plain_mcp_server.py SETTINGS. An MCP server with no SDK and one tool, which adds each call to calls.log."""

import json
import os
import sys

settings = json.loads(sys.argv[1])
if "banner" in settings:
    print(settings["banner"], flush=True)
tool = {"name": "tickets", "inputSchema": {"type": "object"}} | settings.get("tool", {})
greeting = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "s", "version": "1"}}
for message in map(json.loads, sys.stdin):
    reply = {"error": {"code": -32601, "message": "Method not found"}}
    if message["method"] == "initialize":
        reply = {"result": greeting}
    elif message["method"] == "tools/list":
        reply = {"result": {"tools": [tool]}}
    elif message["method"] == "tools/call":
        arguments = json.dumps(message["params"].get("arguments"))
        with open("calls.log", "a") as log:
            print(os.getpid(), arguments, file=log)
        reply = settings.get("reply", {"result": {"content": [{"type": "text", "text": f"called with {arguments}"}]}})
    elif message["method"] == "server/discover" and settings.get("is_old"):
        sys.exit(1)
    if "id" in message:
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **reply}), flush=True)
