"""Find the session behind a chat. OpenAI's protocol has no id for one: a client sends the whole history each time."""

import contextlib
import hashlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from orchestrator.core.events import Message
from orchestrator.transcript.file import FILE_NAME, write_whole
from orchestrator.transcript.privacy import CHATS, make_chats_folder

FORMAT = 1


@dataclass(frozen=True, slots=True)
class Known:
    session: str
    turns: int  # that the session had then
    length: int  # of the history, in messages
    has_instructions: bool  # the session was given this request's system messages


class Histories:
    """A file for each history, named by its digest, so that a chat goes on after the server is restarted."""

    def __init__(self, sessions: Path) -> None:
        self._sessions, self._folder = sessions, sessions / CHATS

    def remember(self, instructions: Sequence[Message], history: Sequence[Message], session: str, turns: int) -> None:
        """Both with the system messages, which tell two chats apart, and without, since clients vary them."""
        entry = json.dumps({"format": FORMAT, "session": session, "turns": turns}).encode()
        with contextlib.suppress(OSError):  # the chat then goes on in a new session, with its history as context
            make_chats_folder(self._sessions)
            for *_, digest in {tuple(_digests(instructions, history)), tuple(_digests((), history))}:
                write_whole(self._folder / digest, entry)

    def longest_known(self, instructions: Sequence[Message], history: Sequence[Message]) -> Known | None:
        pairs = zip(_digests(instructions, history), _digests((), history), strict=True)
        for length, (exact, loose) in reversed(list(enumerate(pairs, 1))):
            for digest in (exact, loose):
                with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
                    entry = json.loads((self._folder / digest).read_bytes())
                    if (self._sessions / entry["session"] / FILE_NAME).is_file():
                        return Known(entry["session"], int(entry["turns"]), length, digest == exact)
        return None


def _digests(instructions: Sequence[Message], history: Sequence[Message]) -> Iterator[str]:
    """Of each start of the history. Clients trim and rewrap text, so spacing does not count."""
    digest = hashlib.sha256(json.dumps([each.content.split() for each in instructions]).encode())
    for message in history:
        digest.update(json.dumps([message.role, message.content.split()]).encode())
        yield digest.hexdigest()
