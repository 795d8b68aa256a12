"""What clients ask for their own use, and what an MCP client is told."""

import asyncio
import json

import pytest
from mcp import Client

from orchestrator.server import mcp
from orchestrator.server.chores import answer_to_chore
from orchestrator.server.conversations import Conversations

CHAT = "<chat_history>\nUSER: Total by region?\nASSISTANT: North 10.\n</chat_history>"
TITLE = f"### Task:\nGenerate a concise, 3-5 word title with an emoji.\n### Chat History:\n{CHAT}"


@pytest.mark.parametrize(
    ("message", "answer"),
    [
        (TITLE, '{"title": "Total by region?"}'),
        (f'### Task:\nIn other words.\nJSON format: {{ "tags": ["a"] }}\n{CHAT}', '{"tags": []}'),
        (f'### Task:\nIn other words.\nJSON format: {{ "follow_ups": ["a?"] }}\n{CHAT}', '{"follow_ups": []}'),
        (
            "Provide a concise, 5-word-or-less title for the conversation, using title case conventions. "
            "Only return the title itself.\n\nConversation:\nUser: Why?\nAI: Because.",
            "Why?",
        ),
        ("Generate a concise, 3-5 word title for each contract", None),
        ('### Task:\nList the books as {"title": ...}', None),
        ('### Task:\nSum it up.\n<chat_history>\nUSER: {"title": "x"}\n</chat_history>', None),
        (f"What does this template do? {TITLE}", None),
    ],
)
def test_only_a_clients_template_is_a_chore(message, answer):
    assert answer_to_chore(message) == answer


def test_a_title_calls_no_model_and_makes_no_session(serve, home, server):
    served = serve("Writer")
    streamed = "".join(chunk.choices[0].delta.content or "" for chunk in served.chat(TITLE, stream=True))
    assert json.loads(served.answer(TITLE)) == json.loads(streamed) == {"title": "Total by region?"}
    assert not server.requests and not list(home.sessions.glob("*/transcript.jsonl"))


def test_over_mcp_a_failure_is_an_error_and_a_long_result_is_sent_once(home, server):
    long = " ".join(f"word{number}" for number in range(8000))
    server.say(long)

    async def ask_twice(conversations):
        async with conversations.serving(), Client(mcp._server(conversations)) as client:
            return [await client.call_tool("ask", {"request": "@Writer go"}) for _ in range(2)]

    with Conversations(home.sessions, {"team": home.team("Writer")}, False) as conversations:
        whole, failed = asyncio.run(ask_twice(conversations))
    assert (whole.is_error, whole.structured_content["message"]) == (False, long)
    assert sum(len(part.text) for part in whole.content) < 11_000 and "Cut by" in whole.content[0].text
    assert json.loads(whole.content[1].text)["session"] == whole.structured_content["session"]
    assert (failed.is_error, failed.structured_content["stop"]) == (True, "TaskFailure")
