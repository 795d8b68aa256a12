"""Render the session as the Planner's conversation. Each request extends the one before, which keeps caches warm."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from orchestrator.events import Message, ModelCalled, ReplyRejected
from orchestrator.graph import StepState
from orchestrator.models.base import Request
from orchestrator.models.spec import ModelSpec
from orchestrator.planner.narrowing import grammar_for
from orchestrator.planner.schema import dispatch_schema, plan_schema
from orchestrator.state import Closed, Entry, Report, State, Turn
from orchestrator.templates import Templates, as_messages
from orchestrator.text import clip

_MOST_REPORTED = 40


@dataclass(frozen=True, slots=True)
class Prompt:
    templates: Templates
    spec: ModelSpec

    def build(self, state: State, window: int, dropped: int) -> Request:
        """The request without the first `dropped` entries of the dialogue, for which a digest stands in."""
        compact = self.spec.profile == "compact"
        schema = dispatch_schema(state.cards) if compact else plan_schema(state.cards)
        static = as_messages(
            self.templates.render(f"planner/{self.spec.profile}", workers=state.rules.cards, schema=schema),
            state.config.team.get("planner", {}),
        )
        entries = [*state.dialogue, *state.unreported()]
        pieces = [*self._digest(entries[:dropped], state.turn, window)]
        for entry in entries[dropped:]:
            pieces += self._show(entry, window)
        grammar = grammar_for(state) if compact else ""
        messages = (*static, *_alternating(pieces))
        return Request(messages, schema, len(static), grammar=grammar, vary=bool(state.turn.complaints))

    def _say(self, template: str, **values: Any) -> Message:
        return Message("user", self.templates.render(f"planner/{template}", profile=self.spec.profile, **values))

    def _show(self, entry: Entry, window: int, *, with_files: bool = False) -> Iterator[Message]:
        match entry:
            case Turn(opening=opening):
                shown = _first_names(entry.files, window // 16) if with_files or opening.files is not None else None
                yield self._say(
                    "request",
                    message=opening.message,
                    date=opening.date,
                    system=opening.system,
                    files=shown,
                    skills=opening.skills,
                    more_files=opening.more_files + len(entry.files) - len(shown or ()),
                )
            case ModelCalled(complete=True, reply=reply) if reply.strip():
                yield Message("assistant", clip(reply, window))
            case ReplyRejected(complaint):
                yield self._say("complaint", complaint=complaint)
            case Report(steps):
                yield self._report(steps, window)
            case Closed(ending):
                yield self._say("closed", stop=ending.stop, message=ending.message)

    def _report(self, steps: Sequence[StepState], window: int) -> Message:
        shown = list(steps)
        if len(steps) > _MOST_REPORTED:
            troubled = [step for step in steps[: -_MOST_REPORTED // 2] if step.status != "done"]
            shown = [*troubled[: _MOST_REPORTED // 2], *steps[-_MOST_REPORTED // 2 :]]
        budget = window // 8 if self.spec.profile == "compact" else min(window // 2, 12_000)
        return self._say("results", steps=shown, left_out=len(steps) - len(shown), each=max(160, budget // len(shown)))

    def _digest(self, gone: Sequence[Entry], current: Turn, window: int) -> Iterator[Message]:
        """A line for each of the first and last turns that were dropped, so that nothing is put in a model's words."""
        turns = [entry for entry in gone if isinstance(entry, Turn)]
        if not turns:
            return
        earlier = [turn for turn in turns if turn is not current and turn.ending]
        most = max(3, min(window // 600, 60))
        kept = earlier if len(earlier) <= most else [*earlier[: most // 3], *earlier[most // 3 - most :]]
        files = None if turns[-1] is current else _first_names(turns[-1].files, window // 16)
        if earlier:
            yield self._say("digest", turns=kept, left_out=len(earlier) - len(kept), files=files)
        if turns[-1] is current:
            yield from self._show(current, window, with_files=True)
            lost = [step for entry in gone[gone.index(current) :] if isinstance(entry, Report) for step in entry.steps]
            if lost:
                yield self._report(lost, window // 2)


def _first_names(files: Sequence[str], characters: int) -> list[str]:
    names = []
    for name in files:
        characters -= len(name) + 2
        if characters < 0:
            break
        names.append(name)
    return names


def _alternating(pieces: Sequence[Message]) -> list[Message]:
    """Join neighbours of one role, since many chat templates refuse anything else."""
    joined: list[Message] = []
    for piece in pieces:
        if joined and joined[-1].role == piece.role:
            joined[-1] = Message(piece.role, f"{joined[-1].content}\n\n{piece.content}")
        else:
            joined.append(piece)
    return joined
