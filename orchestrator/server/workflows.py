"""A team's workflows, each run from a form of its parameters."""

import asyncio
import re

from pydantic import BaseModel
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from orchestrator.core.plan import USER, Plan, as_words
from orchestrator.engine.plan_file.parameters import Spelt
from orchestrator.errors import UsageError
from orchestrator.server.conversations import Conversations
from orchestrator.server.rendering import Templates
from orchestrator.server.responses import body_as, reply
from orchestrator.session.messages import check_message
from orchestrator.text import one_line


class _Form(BaseModel):
    name: str
    params: dict[str, str] = {}
    input: str = ""


class Workflows:
    def __init__(self, conversations: Conversations, templates: Templates) -> None:
        self._conversations = conversations
        self._render = templates.render
        templates.environment.filters["with_slots"] = _with_slots

    def routes(self) -> list[Route]:
        return [Route("/api/workflow", self._form), Route("/api/workflow/run", self._run, methods=["POST"])]

    def _form(self, request: Request) -> Response:
        name = request.query_params.get("name", "")
        description, plan = self._workflow(name)
        return reply({"html": self._render("previews", "workflow", name, description, plan, _takes_request(plan))})

    async def _run(self, request: Request) -> Response:
        """In a new session. A mistake in the form starts none."""
        form = await body_as(_Form, request)
        _, written = self._workflow(form.name)
        params = {name: Spelt(value) for name, value in form.params.items()}
        plan = await asyncio.to_thread(self._conversations.inspector.with_params, written, params)
        message = form.input if _takes_request(plan) else _request_for(form.name, plan)
        check_message(message)
        conversation = await self._conversations.new(is_attended=True)
        async with conversation.opened() as session:
            conversation.start(session, message, plan=plan)
        return reply({"session": conversation.id})

    def _workflow(self, name: str) -> tuple[str, Plan]:
        workflows = self._conversations.inspector.workflows()
        if name not in workflows:
            raise UsageError(f"The team has no workflow {name[:100]!r}.")
        return workflows[name]


def _takes_request(plan: Plan) -> bool:
    return any("{input}" in step.task and step.run is None and step.send_to != USER for step in plan.steps)


def _request_for(name: str, plan: Plan) -> str:
    values = ", ".join(f"{key}: {as_words(value)}" for key, value in plan.params.items())
    return f"Run {name} ({values})" if values else f"Run {name}"


def _with_slots(task: str) -> str:
    """Its placeholders as a reader would write them."""
    task = task.replace("{input}", "‹your text›").replace("{item}", "‹each one›")
    task = re.sub(r"\{result:(\d+)[^{}]*\}", r"‹from step \1›", task)
    return one_line(re.sub(r"\{(\w+)\}", r"‹\1›", task), 300)
