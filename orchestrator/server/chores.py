"""What a chat client asks of its model for its own use: a chat's title, tags or follow-ups. None of it is a turn.

They are known by the client's fixed template, and are answered by code, at once and with no model.
"""

import json
import re

from orchestrator.text import one_line

_LONGEST_TITLE = 50  # characters

# Open WebUI's templates open with a task, name the one key of the reply, and then quote the chat.
_TASK, _HISTORY = "### Task:", "<chat_history>"
_REPLY_KEY = re.compile(r'\{\s*"(title|tags|follow_ups|queries|text)"\s*:')
_OPENINGS = {
    "Generate a concise title summarizing the chat history": "title",
    "Generate a concise, 3-5 word title": "title",
    "Generate 1-3 broad tags categorizing the main themes": "tags",
    "Suggest 3-5 relevant follow-up questions or prompts": "follow_ups",
}
# These want the bare title: LibreChat's, and that of Open WebUI's earlier releases.
_BARE_TITLES = (
    "Provide a concise, 5-word-or-less title for the conversation, using title case conventions.",
    "Create a concise, 3-5 word title with an emoji as a title for the",
)
_USER_LINE = re.compile(r"^(?:<chat_history>)?(?:USER|User|Prompt):\s*(.+)", re.MULTILINE)


def answer_to_chore(message: str) -> str | None:
    """None if the message is not one of those templates."""
    message = message.lstrip()
    if message.startswith(_BARE_TITLES):
        return _title_of(message)
    template, has_history, history = message.partition(_HISTORY)
    if not (has_history and template.startswith(_TASK)):
        return None
    key = _key_of(template)
    if key is None:
        return None
    if key == "title":
        return json.dumps({key: _title_of(history)}, ensure_ascii=False)
    return json.dumps({key: "" if key == "text" else []})


def _key_of(template: str) -> str | None:
    task = template.removeprefix(_TASK).lstrip()
    for opening, key in _OPENINGS.items():
        if task.startswith(opening):
            return key
    named = _REPLY_KEY.search(template)
    return named[1] if named else None


def _title_of(history: str) -> str:
    """The start of the user's first message."""
    first = _USER_LINE.search(history)
    return one_line(first[1], _LONGEST_TITLE) if first else "Orchestrator"
