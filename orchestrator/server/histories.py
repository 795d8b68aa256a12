"""Find the session behind a chat. OpenAI's protocol has no id for one: a client sends the whole history each time."""

import contextlib
import hashlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from orchestrator.core.events import Message
from orchestrator.transcript.file import FILE_NAME, write_whole

FORMAT = 1


@dataclass(frozen=True, slots=True)
class Known:
    session: str
    turns: int  # that the session had then
    length: int  # of the history, in messages


class Histories:
    """A file for each history, named by its digest, so that a chat goes on after the server is restarted."""

    def __init__(self, sessions: Path) -> None:
        self._sessions, self._folder = sessions, sessions / ".chats"

    def remember(self, history: Sequence[Message], session: str, turns: int) -> None:
        *_, digest = _digests(history)
        with contextlib.suppress(OSError):  # the chat then goes on in a new session, with its history as context
            entry = {"format": FORMAT, "session": session, "turns": turns}
            write_whole(self._folder / digest, json.dumps(entry).encode())

    def longest_known(self, history: Sequence[Message]) -> Known | None:
        for length, digest in reversed(list(enumerate(_digests(history), 1))):
            with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
                entry = json.loads((self._folder / digest).read_bytes())
                if (self._sessions / entry["session"] / FILE_NAME).is_file():
                    return Known(entry["session"], int(entry["turns"]), length)
        return None


def _digests(history: Sequence[Message]) -> Iterator[str]:
    """Of each start of it. Clients trim and rewrap text, so spacing does not count."""
    digest = hashlib.sha256()
    for message in history:
        digest.update(json.dumps([message.role, message.content.split()]).encode())
        yield digest.hexdigest()
