"""What waits for the user's word: a held plan, and a request for approval."""

import asyncio
from typing import Any, Literal

from pydantic import BaseModel
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from orchestrator import Correction, OrchestratorError
from orchestrator.errors import UsageError
from orchestrator.server.conversation import Conversation
from orchestrator.server.conversations import Conversations
from orchestrator.server.rendering import Templates
from orchestrator.server.responses import body_as, reply
from orchestrator.session.export.documents import TurnSection
from orchestrator.session.plans import Edit, as_yaml
from orchestrator.transcript.load import Recording


class _Answer(BaseModel):
    key: str = ""  # of the approval
    verdict: Literal["yes", "no", "always", "change"] = "no"
    text: str = ""  # a correction


class _Resumption(BaseModel):
    text: str = ""  # a change to the plan
    plan: str | list[dict[str, Any]] | None = None  # as YAML or as steps
    hold: bool = False


def held_plan(templates: Templates, conversation: Conversation, recording: Recording, section: TurnSection) -> str:
    turn = section.turn
    yaml = as_yaml(turn.init_plan, turn.request)
    return templates.render("plan", "review", turn, section.result.plan, yaml, recording.state.cards)


def approvals(templates: Templates, conversation: Conversation) -> dict[str, str]:
    """A region for each open request."""
    regions = {}
    for key, (request, _) in conversation.approvals.items():
        regions[f"approval-{key}"] = templates.render("approval", "approval", key, request)
    return regions


class Review:
    def __init__(self, conversations: Conversations) -> None:
        self._conversations = conversations

    def routes(self) -> list[Route]:
        return [
            Route("/api/sessions/{id}/actions/answer", self._answer, methods=["POST"]),
            Route("/api/sessions/{id}/actions/resume", self._resume, methods=["POST"]),
            Route("/api/sessions/{id}/actions/drop", self._drop, methods=["POST"]),
        ]

    async def _answer(self, request: Request) -> Response:
        conversation = self._conversations.get(request.path_params["id"])
        action = await body_as(_Answer, request)
        if action.verdict == "change" and not action.text.strip():
            raise UsageError("Say what should change.")
        conversation.answer(action.key, Correction(action.text) if action.verdict == "change" else action.verdict)
        return reply({})

    async def _resume(self, request: Request) -> Response:
        """It waits until the turn has begun, so that a mistake in the plan is this request's error."""
        conversation = self._conversations.get(request.path_params["id"])
        action = await body_as(_Resumption, request)
        plan = None if action.plan is None else Edit(action.plan)
        async with conversation.opened() as session:
            turn = conversation.start(session, None, plan=plan, change=action.text, plan_only=action.hold)
        while conversation.running and not (conversation.running.has_begun or turn.done()):
            await asyncio.wait([turn], timeout=0.02)
        if turn.done() and isinstance(error := turn.exception(), OrchestratorError):
            conversation.problem = ""
            raise UsageError(str(error))
        return reply({})

    async def _drop(self, request: Request) -> Response:
        conversation = self._conversations.get(request.path_params["id"])
        async with conversation.opened() as session:
            await asyncio.to_thread(session.drop_plan)
        return reply({})
