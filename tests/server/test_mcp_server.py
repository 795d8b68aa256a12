"""The team as an MCP server, with the real client."""

import asyncio
import contextlib
from pathlib import Path

import httpx2
import pytest
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from support.home import COMMAND, until


@pytest.mark.parametrize(("transport", "mode"), [("http", "auto"), ("http", "legacy"), ("stdio", "auto")])
def test_asking_going_on_progress_and_cancelling(serve, home, transport, mode):
    async def connect(stack):
        if transport == "stdio":
            arguments = [*COMMAND[1:], "serve", "--stdio", "--team", home.team("Picky", "Files")]
            return StdioServerParameters(command=COMMAND[0], args=arguments)
        served = serve("Picky", "Files")
        http = await stack.enter_async_context(httpx2.AsyncClient(headers=served.headers, trust_env=False, timeout=30))
        return streamable_http_client(f"{served.url}/mcp", http_client=http)

    async def use():
        async with contextlib.AsyncExitStack() as stack:
            client = await stack.enter_async_context(Client(await connect(stack), mode=mode))
            assert [tool.name for tool in (await client.list_tools()).tools] == ["ask"]
            first = (await client.call_tool("ask", {"request": "@Picky one"})).structured_content
            assert (first["stop"], first["message"]) == ("Completed", "ONE")
            for wrong in ({}, {"request": " "}, {"request": "a", "session": "../x"}):
                assert (await client.call_tool("ask", wrong)).is_error

            heard = asyncio.Event()

            async def on_progress(*_):
                heard.set()

            arguments = {"request": "@Files touch:x await:never", "session": first["session"]}
            call = asyncio.create_task(client.call_tool("ask", arguments, progress_callback=on_progress))
            await asyncio.wait_for(heard.wait(), 20)
            await asyncio.to_thread(until, Path("x").exists)
            call.cancel()
            await asyncio.to_thread(until, lambda: home.events(first["session"])[-1].get("stop") == "Interrupted")

    asyncio.run(use())
