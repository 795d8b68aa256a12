"""What the buttons of a turn, and of a session, do. Each names its turn, so that a late click cannot hit another."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from pydantic import BaseModel
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from orchestrator import Session, Transcript
from orchestrator.core.plan import Plan
from orchestrator.errors import UsageError
from orchestrator.server.conversation import Conversation
from orchestrator.server.conversations import Conversations
from orchestrator.server.responses import body_as, reply
from orchestrator.session.fork import copy_turns
from orchestrator.session.messages import check_message
from orchestrator.session.undo import Undone, turn_to_undo
from orchestrator.text import counted, some
from orchestrator.transcript.file import FILE_NAME
from orchestrator.transcript.load import load


class _Action(BaseModel):
    turn: int | None = None
    text: str | None = None  # the turn's message, edited
    reading: int = 0  # from 1
    agrees: bool = False
    overwrite: bool = False
    confirms: bool = False  # hold the new turn's plan


Reply = dict[str, str]
Handler = Callable[[Conversation, _Action], Awaitable[Reply]]


class Actions:
    def __init__(self, conversations: Conversations) -> None:
        self._conversations = conversations

    def routes(self) -> list[Route]:
        handlers: dict[str, Handler] = {
            "stop": _stop,
            "withdraw": _withdraw,
            "pick": _pick,
            "consent": _consent,
            "keep": _keep,
            "undo": _undo,
            "again": self._again,
            "fork": self._fork,
            "rerun": self._rerun,
            "rerun-original": self._rerun_original,
        }
        return [self._route(name, handler) for name, handler in handlers.items()]

    def _route(self, name: str, handler: Handler) -> Route:
        async def endpoint(request: Request) -> Response:
            conversation = self._conversations.get(request.path_params["id"])
            return reply(await handler(conversation, await body_as(_Action, request)))

        return Route("/api/sessions/{id}/actions/" + name, endpoint, methods=["POST"])

    async def _again(self, conversation: Conversation, action: _Action) -> Reply:
        """A last turn that gave no answer is followed by its next try. Any other is replaced, in a copy."""
        recording = await asyncio.to_thread(load, self._conversations.folder_of(conversation.id) / FILE_NAME)
        turns = recording.state.turns
        if action.turn is None or not 1 <= action.turn <= len(turns):
            raise UsageError(f"This session has {counted(len(turns), 'turn')}. Name one of them.")
        turn = turns[action.turn - 1]
        options: dict[str, Any] = {"plan_only": action.confirms}
        message = action.text
        if message is None:
            message = "\n".join([turn.opening.message, *turn.steers])
            if turn.opening.plan:
                options["plan"] = Plan(turn.opening.plan, turn.opening.show, turn.opening.params)
        check_message(message)

        note = ""
        if turn is not turns[-1] or (turn.ending and turn.ending.stop == "Completed"):
            copy = await asyncio.to_thread(copy_turns, recording, action.turn - 1, self._conversations.sessions)
            conversation = self._conversations.get(copy.parent.name)
            note = "This goes on in a copy. The earlier answer, and any change that it made to your files, are kept."
        async with conversation.opened() as session:
            conversation.start(session, message, **options)
        return {"session": conversation.id, "note": note}

    async def _fork(self, conversation: Conversation, action: _Action) -> Reply:
        folder, sessions = self._conversations.folder_of(conversation.id), self._conversations.sessions
        copy = await asyncio.to_thread(lambda: Transcript(folder, sessions=sessions).fork(action.turn))
        return {"session": copy.id, "note": "This is a copy. The original is unchanged."}

    async def _rerun(self, conversation: Conversation, _: _Action) -> Reply:
        again = await self._conversations.rerun(conversation.id)
        async with again.opened() as session:
            again.start(session, None)
        return {"session": again.id}

    async def _rerun_original(self, conversation: Conversation, action: _Action) -> Reply:
        """A rerun repeats only what worked, so a failed one is tried again from the session that it repeats."""
        original = await asyncio.to_thread(self._original_of, conversation.id)
        return await self._rerun(self._conversations.get(original), action)

    def _original_of(self, id: str) -> str:
        seen = set()
        while id not in seen:
            seen.add(id)
            recording = load(self._conversations.folder_of(id) / FILE_NAME)
            if any(turn.opening.rerun for turn in recording.state.turns):
                id = recording.origin
        return id


def _check_is_last(session: Session, action: _Action) -> None:
    if action.turn not in (None, len(session.messages)):
        raise UsageError("The session has moved on since that answer.")


async def _stop(conversation: Conversation, _: _Action) -> Reply:
    conversation.stop()
    return {}


async def _withdraw(conversation: Conversation, _: _Action) -> Reply:
    """Hand the waiting messages back, for the page to put in its input."""
    return {"draft": "\n".join(conversation.withdraw())}


async def _pick(conversation: Conversation, action: _Action) -> Reply:
    async with conversation.opened() as session:
        _check_is_last(session, action)
        conversation.start(session, f"/pick {action.reading}")
    return {}


async def _consent(conversation: Conversation, action: _Action) -> Reply:
    async with conversation.opened() as session:
        _check_is_last(session, action)
        conversation.start(session, "yes" if action.agrees else "no")
    return {}


async def _keep(conversation: Conversation, action: _Action) -> Reply:
    async with conversation.opened() as session:
        _check_is_last(session, action)
        conversation.remark = (await asyncio.to_thread(session.keep)).message
    return {}


async def _undo(conversation: Conversation, action: _Action) -> Reply:
    async with conversation.opened() as session:
        if action.turn not in (None, await asyncio.to_thread(turn_to_undo, session.folder, session.workspace)):
            raise UsageError("That turn's changes are undone already, or a later turn's must be undone first.")
        undone = await asyncio.to_thread(session.undo, overwrite=action.overwrite)
    return {"note": _in_words(undone)}


def _in_words(undone: Undone) -> str:
    done = {
        "Restored": undone.restored,
        "Removed": undone.removed,
        "Could not restore": undone.lost,
        "Left in place, though the program may have made them:": undone.left,
    }
    sentences = [f"{label} {some(names)}." for label, names in done.items() if names]
    return " ".join(sentences) or "Your files are as they were before that turn."
