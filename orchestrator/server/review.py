"""What waits for the user's word: a held plan, and a request for approval."""

import asyncio
import hashlib
import re
from typing import Literal

import yaml
from markupsafe import Markup
from pydantic import BaseModel
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from orchestrator import Correction, OrchestratorError
from orchestrator.errors import UsageError
from orchestrator.server import plan_editor
from orchestrator.server.conversation import Conversation
from orchestrator.server.conversations import Conversations
from orchestrator.server.plan_editor import Editor, Entry
from orchestrator.server.rendering import Templates
from orchestrator.server.responses import body_as, reply
from orchestrator.session.export.documents import TurnSection
from orchestrator.session.plans import Edit, as_yaml
from orchestrator.transcript.file import FILE_NAME
from orchestrator.transcript.load import Recording, load

_STALE = "This plan has been run or replaced in another window. Look at the new one first."


class _Answer(BaseModel):
    key: str = ""  # of the approval
    verdict: Literal["yes", "no", "always", "change"] = "no"
    text: str = ""  # a correction


class _Worker(BaseModel):
    worker: str


class _Resumption(BaseModel):
    text: str = ""  # a change to the plan
    plan: str | list[Entry] | None = None  # as YAML or as steps
    hold: bool = False
    version: str = ""  # of the held plan that the user was shown


class _Editing(BaseModel):
    plan: str | list[Entry] | None = None  # None asks for the plan as it is held
    view: Literal["steps", "yaml"] = "steps"
    add: bool = False
    remove: int | None = None  # a step's id


def held_plan(templates: Templates, conversation: Conversation, recording: Recording, section: TurnSection) -> str:
    editor = _editor_html(templates, recording, Editor(_held_steps(recording)))
    return templates.render("plan", "review", section.turn, _version_of(recording), Markup(editor))


def approvals(templates: Templates, conversation: Conversation) -> dict[str, str]:
    """A region for each open request, and one for the workers that no longer ask."""
    regions = {}
    for key, (request, reach, _) in conversation.approvals.items():
        regions[f"approval-{key}"] = templates.render("approval", "approval", key, request, reach)
    if conversation.always_approved:
        regions["always"] = templates.render("approval", "always", conversation.always_approved)
    return regions


def _held_yaml(recording: Recording) -> str:
    turns = recording.state.turns
    if not (turns and turns[-1].is_held):
        raise UsageError(_STALE)
    return as_yaml(turns[-1].init_plan, turns[-1].request)


def _held_steps(recording: Recording) -> list[Entry]:
    return [Entry(**entry) for entry in yaml.safe_load(_held_yaml(recording))]


def _version_of(recording: Recording) -> str:
    """An edit is kept, and accepted, only for the plan that it was made to."""
    text = f"{recording.id} {len(recording.state.turns)} {_held_yaml(recording)}"
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]


def _editor_html(templates: Templates, recording: Recording, editor: Editor) -> str:
    return templates.render("plan", "editor", editor, list(recording.state.cards))


def _edit_in(plan: str | list[Entry] | None, recording: Recording) -> Edit | None:
    """A plan that comes back as it was stays the held one, with all that a plan file gave it."""
    if plan is None or plan in (_held_yaml(recording), _held_steps(recording)):
        return None
    return Edit(plan if isinstance(plan, str) else [step.model_dump() for step in plan])


async def _follow_up(conversation: Conversation, recording: Recording, correction: str) -> None:
    """A request that went straight to one worker has no Planner to take a correction, so it is sent again with that."""
    turn = recording.state.turn
    if turn.direct and len(turn.init_plan) == 1 and not turn.opening.rerun:
        await conversation.send(f"{turn.opening.message}\n\n{correction}", steers=False, plan_only=False)


def _by_line(problem: str) -> str:
    return re.sub(r"^The plan:(\d+):", r"Line \1:", problem)


class Review:
    def __init__(self, conversations: Conversations, templates: Templates) -> None:
        self._conversations, self._templates = conversations, templates

    def routes(self) -> list[Route]:
        return [
            Route("/api/sessions/{id}/actions/answer", self._answer, methods=["POST"]),
            Route("/api/sessions/{id}/actions/ask-again", self._ask_again, methods=["POST"]),
            Route("/api/sessions/{id}/actions/edit-plan", self._edit, methods=["POST"]),
            Route("/api/sessions/{id}/actions/resume", self._resume, methods=["POST"]),
            Route("/api/sessions/{id}/actions/drop", self._drop, methods=["POST"]),
        ]

    async def _ask_again(self, request: Request) -> Response:
        conversation = self._conversations.get(request.path_params["id"])
        worker = (await body_as(_Worker, request)).worker
        conversation.ask_again(worker)
        return reply({"note": f"{worker} will ask again."})

    async def _edit(self, request: Request) -> Response:
        """Draws the editor anew. Nothing is recorded until the plan is run."""
        editing, recording = await body_as(_Editing, request), await self._recording(request)
        content = _held_steps(recording) if editing.plan is None else editing.plan
        if isinstance(content, list) and editing.add:
            content = plan_editor.with_step_added(content, next(iter(recording.state.cards)))
        if isinstance(content, list) and editing.remove is not None:
            content = plan_editor.without_step(content, editing.remove)
        editor = plan_editor.as_text(content) if editing.view == "yaml" else plan_editor.as_steps(content)
        return reply({"html": _editor_html(self._templates, recording, editor), "problem": _by_line(editor.problem)})

    async def _recording(self, request: Request) -> Recording:
        return await asyncio.to_thread(load, self._conversations.folder_of(request.path_params["id"]) / FILE_NAME)

    async def _answer(self, request: Request) -> Response:
        conversation = self._conversations.get(request.path_params["id"])
        action = await body_as(_Answer, request)
        if action.verdict == "change" and not action.text.strip():
            raise UsageError("Say what should change.")
        if action.verdict != "change":
            conversation.answer(action.key, action.verdict)
            return reply({})
        recording = await self._recording(request)
        conversation.answer(action.key, Correction(action.text))
        await _follow_up(conversation, recording, action.text)
        return reply({})

    async def _resume(self, request: Request) -> Response:
        """It waits until the turn has begun, so that a mistake in the plan is this request's error."""
        conversation = self._conversations.get(request.path_params["id"])
        action = await body_as(_Resumption, request)
        async with conversation.opened() as session:
            recording = await self._recording(request)
            if action.version and action.version != _version_of(recording):
                raise UsageError(_STALE)
            plan = _edit_in(action.plan, recording)
            turn = conversation.start(session, None, plan=plan, change=action.text, plan_only=action.hold)
        while conversation.running and not (conversation.running.has_begun or turn.done()):
            await asyncio.wait([turn], timeout=0.02)
        if turn.done() and isinstance(error := turn.exception(), OrchestratorError):
            conversation.problem = ""
            raise UsageError(_by_line(str(error)))
        return reply({})

    async def _drop(self, request: Request) -> Response:
        conversation = self._conversations.get(request.path_params["id"])
        await conversation.drop_plan()
        return reply({})
