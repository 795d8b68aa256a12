"""Ask for a reply in lines, and read it."""

from dataclasses import dataclass, replace

from orchestrator.core.events import Message
from orchestrator.core.roles import Example, Role
from orchestrator.core.state import State
from orchestrator.engine.planner.dialogue import Dialogue
from orchestrator.engine.planner.lines import grammar, syntax
from orchestrator.engine.planner.lines.choices import choices_for
from orchestrator.engine.planner.lines.expansion import read_lines
from orchestrator.engine.planner.lines.fields import document_sets
from orchestrator.engine.planner.lines.kinds import kinds_for
from orchestrator.engine.planner.lines.roles import roles_in
from orchestrator.engine.planner.lines.shortlist import with_shortlists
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
        if self.picker is not None and len(state.cards) >= syntax.LARGE_TEAM:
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
        workers = workers_shown(state)
        roles = roles_in(workers)
        text = self.dialogue.templates.render("planner/lines", workers=workers, roles=roles, kinds=kinds_for(roles))
        if roles.reader and document_sets(state):
            text += "\n" + self.dialogue.templates.render("planner/fields", roles=roles)
        return as_messages(text, replace(self.role, examples=examples))


def _in_lines(example: Example, state: State) -> Example:
    """A team gives its examples as JSON."""
    reply = read_example(example, state.cards)
    if isinstance(reply, FinalMessage):
        label = syntax.CHAT if reply.stop == "Completed" else syntax.LABELS[reply.stop]
        return replace(example, reply=f"{label}: {reply.message}")
    return replace(example, reply=syntax.write_plan(reply.steps, example.user))
