"""The Planner that replies in JSON, held to a schema."""

from dataclasses import dataclass

from orchestrator.core.roles import Role
from orchestrator.core.state import State
from orchestrator.data.documents import is_document
from orchestrator.engine.planner.branching import with_branching
from orchestrator.engine.planner.dialogue import Dialogue
from orchestrator.engine.planner.picks import workers_shown
from orchestrator.engine.planner.protocol import FinalMessage, Proposal
from orchestrator.engine.planner.reader import read_reply
from orchestrator.engine.planner.schema import dispatch_schema, plan_schema
from orchestrator.engine.planner.teaching import read_teaching, with_teaching
from orchestrator.models.base import Request
from orchestrator.models.templates import as_messages


@dataclass(frozen=True, slots=True)
class JsonPlanner:
    dialogue: Dialogue
    role: Role

    def request(self, state: State, window: int, dropped: int) -> Request:
        profile = self.dialogue.profile
        schema = dispatch_schema(state.cards) if profile.may_dispatch else plan_schema(state.cards)
        templates = self.dialogue.templates
        may_teach = not (profile.may_dispatch or templates.is_overridden(profile.planner_template))
        if may_teach:
            schema = with_teaching(with_branching(schema))
        has_documents = sum(map(is_document, state.turn.files)) > 1
        text = templates.render(
            profile.planner_template, workers=workers_shown(state), schema=schema, has_documents=has_documents
        )
        if "init_plan" in text and not may_teach:  # the prompt asks for a whole plan, whichever schema it was offered
            schema = plan_schema(state.cards)
        instructions = as_messages(text, self.role)
        messages = (*instructions, *self.dialogue.messages(state, window, dropped))
        return Request(messages, schema, static=len(instructions), vary=bool(state.turn.consultation.complaints))

    @staticmethod
    def read(state: State, reply: str) -> Proposal | FinalMessage:
        last_id = max(state.turn.graph.by_id, default=0)
        return read_teaching(state, reply, last_id + 1) or read_reply(reply, state.cards, next_id=last_id + 1)

    @staticmethod
    def is_own_answer(reply: str) -> bool:
        return True
