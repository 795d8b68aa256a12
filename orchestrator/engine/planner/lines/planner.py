"""Ask for a reply in lines, and read it."""

from dataclasses import dataclass, replace

from orchestrator.core.events import Message
from orchestrator.core.roles import Example, Role
from orchestrator.core.state import State
from orchestrator.engine.planner.dialogue import Dialogue
from orchestrator.engine.planner.lines import grammar, syntax
from orchestrator.engine.planner.lines.choices import choices_for
from orchestrator.engine.planner.lines.expansion import read_lines
from orchestrator.engine.planner.lines.shortlist import LARGE_TEAM, with_shortlists
from orchestrator.engine.planner.picks import workers_shown
from orchestrator.engine.planner.protocol import FinalMessage, Proposal
from orchestrator.engine.planner.reader import read_example
from orchestrator.models.base import Request
from orchestrator.models.relevance import Picker
from orchestrator.models.templates import as_messages


@dataclass(frozen=True, slots=True)
class LinePlanner:
    dialogue: Dialogue
    role: Role
    picker: Picker | None

    def request(self, state: State, window: int, dropped: int) -> Request:
        instructions = self._instructions(state)
        choices = choices_for(state)
        request = Request(
            (*instructions, *self.dialogue.messages(state, window, dropped)),
            static=len(instructions),
            vary=bool(state.turn.consultation.complaints),
            grammar=grammar.for_reply(choices),
            bias=grammar.bias(choices),
            next_grammar=grammar.after_format,
        )
        if self.picker is not None and len(state.cards) >= LARGE_TEAM:
            return with_shortlists(request, choices, state, self.picker)
        return request

    @staticmethod
    def read(state: State, reply: str) -> Proposal | FinalMessage:
        return read_lines(state, reply)

    @staticmethod
    def is_own_answer(reply: str) -> bool:
        return syntax.message_in(reply) is not None

    def _instructions(self, state: State) -> tuple[Message, ...]:
        examples = tuple(_in_lines(example, state) for example in self.role.examples)
        text = self.dialogue.templates.render("planner/lines", workers=workers_shown(state))
        return as_messages(text, replace(self.role, examples=examples))


def _in_lines(example: Example, state: State) -> Example:
    """A team gives its examples as JSON."""
    reply = read_example(example, state.cards)
    if isinstance(reply, FinalMessage):
        return replace(example, reply=f"{syntax.LABELS[reply.stop]}: {reply.message}")
    return replace(example, reply=syntax.write_plan(reply.steps, example.user))
