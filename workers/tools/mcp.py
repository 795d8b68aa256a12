"""A worker for the tools of an MCP server, over stdio or streamable HTTP."""

import asyncio
import contextlib
import json
import os
import shutil
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO, Any, ClassVar

from orchestrator.plugin import OptionError, Outcome, StepError, one_line
from orchestrator.workers.tools.base import STRINGS, ToolInfo, ToolWorker, expanded

MOST_PAGES = 100
_LIST = {"type": "array", "items": {"type": "string"}, "minItems": 1}
SERVER_OPTIONS: dict[str, Any] = {
    "command": _LIST,
    "env": STRINGS,
    "url": {"type": "string"},
    "headers": STRINGS,
    "tools": _LIST,
}


class McpWorker(ToolWorker):
    description = "Calls the tools of an MCP server."
    options_schema: ClassVar[dict[str, Any]] = ToolWorker.options_schema | SERVER_OPTIONS

    def __init__(self, name: str, options: Mapping[str, Any], folder: Path) -> None:
        super().__init__(name, options, folder)
        self.sources = [Server(options, folder, self.timeout, [], self.secrets)]


class Server:
    """Connects on first use, and again after a failure."""

    def __init__(
        self,
        options: Mapping[str, Any],
        folder: Path,
        timeout: float | None,
        place: Sequence[str | int],
        secrets: list[str],
    ) -> None:
        if ("command" in options) == ("url" in options):
            raise OptionError(place, "Give an MCP server either `command` or `url`.")
        self._options, self._folder, self._timeout = options, folder, timeout
        self._name = options.get("url") or options["command"][0]
        self._env = expanded(options.get("env", {}), [*place, "env"], secrets)
        self._headers = expanded(options.get("headers", {}), [*place, "headers"], secrets)
        self._holder: asyncio.Task[None] | None = None
        self._connected: asyncio.Future[tuple[Any, list[ToolInfo]]]
        self._leave = asyncio.Event()
        self._log: IO[str] | None = None

    async def tools(self) -> list[ToolInfo]:
        return (await self._connection())[1]

    async def call(self, name: str, arguments: dict[str, Any]) -> Outcome:
        client, _ = await self._connection()
        try:
            result = await client.call_tool(name, arguments)
        except Exception as error:
            failure = self._failure(error)
            if getattr(error, "code", None) not in (-32601, -32602):  # these refuse the call; the server is well
                await self.close()
            return Outcome(error=failure)
        parts = [_text_of(block) for block in result.content] or [json.dumps(result.structured_content)]
        text = "\n".join(parts)
        return Outcome(error=text) if result.is_error else Outcome(text, items=tuple(parts) if len(parts) > 1 else None)

    async def close(self) -> None:
        holder, self._holder = self._holder, None
        if holder:
            self._leave.set()
            if not self._connected.done():
                holder.cancel()
            await asyncio.wait([holder], timeout=10)

    async def _connection(self) -> tuple[Any, list[ToolInfo]]:
        if self._holder is None or self._holder.done():
            self._connected, self._leave = asyncio.get_running_loop().create_future(), asyncio.Event()
            self._holder = asyncio.create_task(self._hold(self._connected, self._leave))
        return await asyncio.shield(self._connected)

    async def _hold(self, connected: asyncio.Future[tuple[Any, list[ToolInfo]]], leave: asyncio.Event) -> None:
        """The SDK's contexts must be entered and left by one task, while calls come from many."""
        mcp = await asyncio.to_thread(__import__, "mcp")
        with tempfile.TemporaryFile("a+", encoding="utf-8", errors="replace") as self._log:
            try:
                # Starting may involve a download, so it gets longer than a short timeout for calls would allow.
                async with (
                    asyncio.timeout(max(self._timeout or 0, 20)) as deadline,
                    contextlib.AsyncExitStack() as stack,
                ):
                    client = await stack.enter_async_context(mcp.Client(await self._transport(stack)))
                    connected.set_result((client, await self._list(client)))
                    deadline.reschedule(None)
                    await leave.wait()
            except Exception as error:
                if not connected.done():
                    connected.set_exception(StepError(self._failure(error)))

    async def _transport(self, stack: contextlib.AsyncExitStack) -> Any:
        import httpx2
        from mcp.client.stdio import StdioServerParameters, stdio_client
        from mcp.client.streamable_http import streamable_http_client

        if "url" in self._options:
            http = httpx2.AsyncClient(headers=self._headers, timeout=httpx2.Timeout(30, read=None))
            return streamable_http_client(self._options["url"], http_client=await stack.enter_async_context(http))
        program, *arguments = self._options["command"]
        # A server that was installed beside Orchestrator is found even if that environment is not active.
        search = os.pathsep.join([os.environ.get("PATH", ""), str(Path(sys.executable).parent)])
        found = shutil.which(self._folder / program if os.sep in program else program, path=search)
        if found is None:
            raise FileNotFoundError(f"there is no program {program}. Install it, or give its path")
        parameters = StdioServerParameters(command=str(found), args=arguments, env=self._env, cwd=self._folder)
        return stdio_client(parameters, errlog=self._log)  # type: ignore[arg-type]

    async def _list(self, client: Any) -> list[ToolInfo]:
        tools: dict[str, ToolInfo] = {}
        cursor = None
        for _ in range(MOST_PAGES):
            page = await client.list_tools(cursor=cursor)
            tools |= {tool.name: ToolInfo(tool.name, tool.description or "", tool.input_schema) for tool in page.tools}
            if not (cursor := page.next_cursor):
                break
        wanted = self._options.get("tools", tools)
        if missing := [name for name in wanted if name not in tools]:
            raise LookupError(f"it has no tool {missing[0]}, only {', '.join(tools)}")
        return [tools[name] for name in wanted]

    def _failure(self, error: BaseException) -> str:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        cause = "it did not answer in time" if isinstance(error, TimeoutError) else str(error) or type(error).__name__
        said = ""
        if self._log and not self._log.closed:
            self._log.seek(max(0, os.fstat(self._log.fileno()).st_size - 1500))
            said = self._log.read().strip()
        return f"The MCP server {self._name} failed: {one_line(cause, 500).rstrip('.')}." + (
            f" It said:\n{said}" if said else ""
        )


def _text_of(block: Any) -> str:
    text = getattr(getattr(block, "resource", block), "text", None)
    return text if isinstance(text, str) else f"[{block.type} {getattr(block, 'uri', 'not shown')}]"
