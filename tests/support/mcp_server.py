"""An MCP server that pages its tools and misbehaves on request. With a port as its argument, it serves HTTP."""

import os
import sys

import anyio
from mcp import types
from mcp.server import Server
from mcp.server.stdio import stdio_server

NAMES = [*(f"filler_{n}" for n in range(40)), "crash", "sleep", "reveal_setting"]


async def list_tools(_, request):
    start = int(request.cursor) if request and request.cursor else 0
    tools = [types.Tool(name=name, input_schema={"type": "object"}) for name in NAMES[start : start + 10]]
    return types.ListToolsResult(tools=tools, next_cursor=str(start + 10) if start + 10 < len(NAMES) else None)


async def call_tool(_, request):
    if request.name == "crash":
        print("out of cheese", file=sys.stderr, flush=True)
        os._exit(1)
    if request.name == "sleep":
        await anyio.sleep(60)
    return types.CallToolResult(content=[types.TextContent(type="text", text=f"it is {os.environ.get('SETTING')}")])


server = Server("test", on_list_tools=list_tools, on_call_tool=call_tool)


async def main():
    async with stdio_server() as streams:
        await server.run(*streams, server.create_initialization_options())


if len(sys.argv) > 1:
    import uvicorn

    uvicorn.run(server.streamable_http_app(), host="127.0.0.1", port=int(sys.argv[1]), log_level="error")
else:
    anyio.run(main)
