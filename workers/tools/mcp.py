"""A worker for the tools of an MCP server, over stdio or streamable HTTP."""

import asyncio
import base64
import contextlib
import hashlib
import json
import logging
import mimetypes
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO, Any, ClassVar

from orchestrator.plugin import OptionError, Outcome, StepContext, StepError, one_line
from orchestrator.workers.tools.base import STRINGS, ToolInfo, ToolWorker, expanded

MOST_PAGES = 100
_CLOCK_NAMES = ("orchestrator-clock", "mcp-server-time")  # stored sessions of the `tools` team have the second
# How the SDKs' servers word an error result for arguments that they turned down before the tool ran.
_BAD_ARGUMENTS = re.compile(
    r"(MCP error -32602: )?(Input validation error|Invalid arguments for tool)"
    r"|Error executing tool \S+: \d+ validation errors? for \S+Arguments\n"
)
_REFUSALS = (-32601, -32602)  # JSON-RPC's codes for an unknown method and bad arguments: the tool did not run

# With no handler, the SDK's tracebacks would be printed, such as one for each line of a server's banner.
logging.getLogger("mcp").addHandler(logging.NullHandler())
logging.getLogger("client").addHandler(logging.NullHandler())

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
    """Connects on first use, and again if the server has gone."""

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
        self._read_only: set[str] = set()  # the tools that declare that they change nothing
        self._status = 0  # of the latest HTTP response

    async def tools(self) -> list[ToolInfo]:
        return (await self._connection())[1]

    async def call(self, step: StepContext, name: str, arguments: dict[str, Any]) -> Outcome:
        client, _ = await self._connection()
        from mcp.shared.exceptions import ConnectionClosedError, SessionNotFoundError

        try:
            result = await client.call_tool(name, arguments)
        except Exception as error:
            was_refused = getattr(error, "code", None) in _REFUSALS or 400 <= self._status < 500
            outcome = Outcome(error=self._failure(error), failure=None if was_refused else "uncertain")
            if isinstance(error, ConnectionClosedError | SessionNotFoundError):
                await self.close()
            return outcome
        files = [_saved(step, block) for block in result.content]
        parts = [file or _text_of(block) for file, block in zip(files, result.content, strict=True)]
        text = "\n".join([*parts, *_unsaid(result.structured_content, parts)])
        if result.is_error:
            reason = text or f"{name} failed, and gave no reason."
            if name in self._read_only or _BAD_ARGUMENTS.match(text):
                return Outcome(error=reason)
            return Outcome(error=reason, failure="uncertain")
        return Outcome(text, items=tuple(parts) if len(parts) > 1 else None, artifacts=tuple(filter(None, files)))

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
        for mode in ("auto", "legacy"):  # some older servers die of the request that finds out which they are
            with tempfile.TemporaryFile("a+", encoding="utf-8", errors="replace") as self._log:
                try:
                    # Starting may involve a download, so it gets longer than a short timeout for calls would allow.
                    async with (
                        asyncio.timeout(max(self._timeout or 0, 20)) as deadline,
                        contextlib.AsyncExitStack() as stack,
                    ):
                        # Once a tool has run, its result is of more use than a complaint about its shape.
                        client = mcp.Client(await self._transport(stack), mode=mode, validate_tool_results=False)
                        connected.set_result((client, await self._list(await stack.enter_async_context(client))))
                        deadline.reschedule(None)
                        await leave.wait()
                except Exception as error:
                    failure = self._failure(error)
            if connected.done():
                return
        connected.set_exception(StepError(failure))

    async def _transport(self, stack: contextlib.AsyncExitStack) -> Any:
        import httpx2
        from mcp.client.stdio import StdioServerParameters, stdio_client
        from mcp.client.streamable_http import streamable_http_client

        if "url" in self._options:
            hooks = {"response": [self._note_status]}
            http = httpx2.AsyncClient(headers=self._headers, timeout=httpx2.Timeout(30, read=None), event_hooks=hooks)
            return streamable_http_client(self._options["url"], http_client=await stack.enter_async_context(http))
        program, *arguments = _located(self._options["command"], self._folder)
        parameters = StdioServerParameters(command=program, args=arguments, env=self._env, cwd=self._folder)
        return stdio_client(parameters, errlog=self._log)  # type: ignore[arg-type]

    async def _note_status(self, response: Any) -> None:
        """The SDK's errors leave it out."""
        if response.request.method == "POST":
            self._status = response.status_code

    async def _list(self, client: Any) -> list[ToolInfo]:
        tools: dict[str, ToolInfo] = {}
        cursor = None
        for _ in range(MOST_PAGES):
            page = await client.list_tools(cursor=cursor)
            tools |= {tool.name: ToolInfo(tool.name, tool.description or "", tool.input_schema) for tool in page.tools}
            self._read_only |= {
                tool.name for tool in page.tools if tool.annotations and tool.annotations.read_only_hint
            }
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
        if self._status >= 400:
            fix = (
                "Check the token in the worker's `headers`"
                if self._status in (401, 403)
                else "Check the worker's `url`"
            )
            cause = f"HTTP {self._status}. {fix if self._status in (401, 403, 404, 405) else cause}"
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


def _saved(step: StepContext, block: Any) -> str:
    """The name under which a picture, a sound or another file was written, if the block is one."""
    content = getattr(block, "resource", block)
    if not (encoded := getattr(content, "data", None) or getattr(content, "blob", None)):
        return ""
    try:
        data, ending = base64.b64decode(encoded), mimetypes.guess_extension(content.mime_type or "") or ".bin"
        return step.save(f"{block.type}-{hashlib.sha256(data).hexdigest()[:8]}{ending}", data)
    except (ValueError, OSError) as error:
        step.notify(f"The tool's {block.type} could not be saved: {error}")
        return ""


def _located(command: Sequence[str], folder: Path) -> list[str]:
    """The command, with the whole path of its program."""
    program, *arguments = command
    # A server that was installed beside Orchestrator is found even if that environment is not active.
    search = os.pathsep.join([os.environ.get("PATH", ""), str(Path(sys.executable).parent)])
    found = shutil.which(folder / program if os.sep in program else program, path=search)
    if found:
        return [str(found), *arguments]
    if program in _CLOCK_NAMES and not arguments:
        # Without -P, this file would be imported in place of the `mcp` package.
        return [sys.executable, "-P", str(Path(__file__).with_name("clock.py"))]
    raise FileNotFoundError(f"there is no program {program}. Install it, or give its path")


def _unsaid(structured: Any, parts: Sequence[str]) -> list[str]:
    """Servers often send the same thing both as text and as structured content."""
    values = []
    for part in parts:
        try:
            values.append(json.loads(part))
        except (ValueError, RecursionError):
            values.append(part)
    said = [None, *values, *({"result": each} for each in (*values, *parts, values, parts))]
    return [] if structured in said else [json.dumps(structured, ensure_ascii=False)]
