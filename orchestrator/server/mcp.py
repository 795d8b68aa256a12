"""The team as an MCP server with one tool, over HTTP or over standard input and output."""

import asyncio
import itertools
import json
import logging
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from typing import Any

from mcp import types
from mcp.server import Server
from mcp.server.stdio import stdio_server
from mcp.server.streamable_http_manager import StreamableHTTPASGIApp, StreamableHTTPSessionManager
from starlette.routing import Route

from orchestrator import OrchestratorError, Result, __version__
from orchestrator.core.json_schema import check_json
from orchestrator.server.conversations import Conversations
from orchestrator.server.markdown import paragraphs_of
from orchestrator.server.responses import KEEP_ALIVE, LARGEST_BODY

_LONGEST_TEXT = 10_000  # characters; the structured content has the rest
_FAILURES = ("TaskFailure", "SecurityRisks", "Interrupted")
_ARGUMENTS = {
    "type": "object",
    "properties": {
        "request": {"type": "string", "description": "What is wanted, in plain words."},
        "session": {"type": ["string", "null"], "description": "The `session` of an earlier result, to go on from it."},
    },
    "required": ["request"],
}
_ASK = types.Tool(
    name="ask",
    description=(
        "Ask about the files and databases of this workspace: figures, documents, charts or new files. In the result, "
        "`stop` says whether it was answered or is a question back, and `check` how far to believe it. "
        "`readings` are other ways to read the question: the request `/pick N`, with the `session`, takes one."
    ),
    input_schema=_ARGUMENTS,
)

logging.getLogger("mcp").addHandler(logging.NullHandler())  # a client's mistake is the client's to be told of


def over_http(conversations: Conversations) -> tuple[Route, Callable[[], AbstractAsyncContextManager[None]]]:
    """The route, and a context in which it works."""
    manager = StreamableHTTPSessionManager(_server(conversations), max_request_body_size=LARGEST_BODY)
    return Route("/mcp", StreamableHTTPASGIApp(manager)), manager.run


async def serve_stdio(conversations: Conversations) -> None:
    server = _server(conversations)
    async with stdio_server() as (reading, writing):
        await server.run(reading, writing, server.create_initialization_options())


def _server(conversations: Conversations) -> Server[Any]:
    async def list_tools(*_: Any) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[_ASK])

    async def call_tool(context: Any, call: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            if call.name != _ASK.name:
                raise OrchestratorError(f"There is no tool {call.name}. The only one is {_ASK.name}.")
            check_json(arguments := call.arguments or {}, _ARGUMENTS)
            answer = await _ask(conversations, context, arguments["request"], arguments.get("session"))
            result = answer.for_models  # the client is a model
        except OrchestratorError as error:
            return types.CallToolResult(content=[types.TextContent(type="text", text=str(error))], is_error=True)
        content: list[Any] = [types.TextContent(type="text", text=text) for text in _texts_of(result)]
        is_error = result.stop in _FAILURES
        return types.CallToolResult(content=content, structured_content=result.to_dict(), is_error=is_error)

    return Server("orchestrator", version=__version__, on_list_tools=list_tools, on_call_tool=call_tool)


def _texts_of(result: Result) -> tuple[str, str]:
    """The answer, and what it takes to judge it and go on. Some clients show nothing else."""
    answer = "\n\n".join(paragraphs_of(result, was_picked=False))
    if len(answer) > _LONGEST_TEXT:
        left_out = len(answer) - _LONGEST_TEXT
        answer = f"{answer[:_LONGEST_TEXT]}\n\n[Cut by {left_out:,} characters. The structured content is whole.]"
    whole = result.to_dict()
    facts = {key: whole[key] for key in ("session", "stop", "check", "how", "warnings", "artifacts")}
    return answer, json.dumps(facts, ensure_ascii=False)


async def _ask(conversations: Conversations, context: Any, request: str, id: str | None) -> Result:
    conversation = conversations.get(id) if id else await conversations.new(is_attended=False)
    async with conversation.opened(is_attended=False) as session:
        turn = conversation.start(session, request)
    try:
        for count in itertools.count(1):
            if running := conversation.running:
                await context.session.report_progress(count, None, running.status)
            if (await asyncio.wait([turn], timeout=KEEP_ALIVE))[0]:
                break
        return turn.result()
    finally:
        if not turn.done():  # the call was cancelled
            conversation.stop()
