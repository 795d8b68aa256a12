"""Render the session as the Planner's conversation. Each request extends the one before, which keeps caches warm."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from orchestrator.core.events import Message, ModelCalled, Overview, Planned, ReplyRejected, Steered, TurnStarted
from orchestrator.core.graph import StepState
from orchestrator.core.mentions import MOST_FILES, files_named
from orchestrator.core.plan import PLANNER, WorkerCard
from orchestrator.core.roles import Example, Role
from orchestrator.core.state import Closed, Entry, Report, State, Turn
from orchestrator.data.tables import is_table
from orchestrator.engine.planner import lines
from orchestrator.engine.planner.expansion import choices_for
from orchestrator.engine.planner.reader import FinalMessage, read_example
from orchestrator.engine.planner.schema import dispatch_schema, plan_schema
from orchestrator.models.base import Request
from orchestrator.models.relevance import Picker
from orchestrator.models.spec import ModelSpec
from orchestrator.models.templates import Templates, as_messages
from orchestrator.text import characters_in, clip, fit, shares

_FEWEST_REPORTED = 40
_MOST_TOKENS = 32_000  # of one round's results


@dataclass(frozen=True, slots=True)
class Prompt:
    templates: Templates
    spec: ModelSpec
    role: Role

    def build(self, state: State, window: int, dropped: int) -> Request:
        """The request without the first `dropped` entries of the dialogue, for which a digest stands in."""
        static, schema = self._instructions(state)
        entries = [*state.dialogue, *state.unreported()]
        pieces = [*self._digest(entries[:dropped], state, window)]
        for entry in entries[dropped:]:
            pieces += self._show(entry, state, window)
        messages = (*static, *_alternating(pieces))
        request = Request(messages, schema, len(static), vary=bool(state.turn.complaints))
        if schema:
            return request
        choices = choices_for(state)
        grammar, bias = lines.grammar(choices), lines.bias(choices)
        return replace(request, grammar=grammar, bias=bias, next_grammar=lines.grammar_after_format)

    def _instructions(self, state: State) -> tuple[tuple[Message, ...], dict[str, Any] | None]:
        """The fixed start of the prompt, and the schema of the reply. With none, the reply is in the short form."""
        template = f"planner/{self.spec.profile}"
        picked = state.turn.opening.workers
        workers = [card for card in state.rules.cards if picked is None or card.name in picked]
        if self.spec.follows_grammar and not self.templates.is_overridden(template):
            examples = tuple(_in_lines(example, state) for example in self.role.examples)
            text = self.templates.render("planner/lines", workers=workers)
            return as_messages(text, replace(self.role, examples=examples)), None
        shown = dispatch_schema(state.cards) if self.spec.is_small else plan_schema(state.cards)
        text = self.templates.render(template, workers=workers, schema=shown)
        return as_messages(text, self.role), plan_schema(state.cards) if "init_plan" in text else shown

    def _say(self, template: str, **values: Any) -> Message:
        values |= {"profile": self.spec.profile, "is_small_model": self.spec.is_small}
        return Message("user", self.templates.render(f"planner/{template}", **values))

    def _show(self, entry: Entry, state: State, window: int, *, with_files: bool = False) -> Iterator[Message]:
        match entry:
            case Turn(opening=opening):
                listing, before = self._listing(entry), state.turns[entry.number - 2]
                is_listed = with_files or opening.files is not None or listing != self._listing(before)
                shown = _first_names(listing, _room_for_files(window)) if is_listed else None
                catalogue = self._catalogue(entry)
                is_known = not with_files and entry.number > 1 and catalogue == self._catalogue(before)
                yield self._say(
                    "request",
                    message=entry.restated or opening.message,
                    date=opening.date,
                    system=opening.system,
                    files=shown,
                    is_first=entry.number == 1 and self.spec.follows_grammar,  # its examples are other chats
                    catalogue=None if is_known else catalogue,
                    notes=opening.notes
                    if with_files or entry.number == 1 or opening.notes != before.opening.notes
                    else "",
                    skills=opening.skills,
                    context=fit(opening.context, window // 4),
                    more_files=opening.more_files + len(entry.files) - len(shown or ()),
                )
            case ModelCalled(complete=True, reply=reply) if reply.strip():
                yield Message("assistant", clip(reply, window))
            case ReplyRejected(complaint):
                yield self._say("complaint", complaint=complaint)
            case Planned(init_plan):
                yield self._say("given", steps=init_plan)
            case Steered(message):
                yield self._say("steered", message=message)
            case Report(steps):
                yield self._report(steps, window)
            case Closed(ending):
                yield self._say("closed", stop=ending.stop, message=ending.message)

    def _listing(self, turn: Turn) -> list[str]:
        files = turn.known_files[: len(turn.files)]
        if self.spec.follows_grammar:
            return files_named(turn.request, files) or files  # shown others too, it drags them into the plan
        return files

    def _catalogue(self, turn: Turn) -> Overview | None:
        """A small model needs it only to find the file, and waits for every line that it is shown."""
        if self.spec.follows_grammar and (named := files_named(turn.request, turn.known_files)):
            return None if all(map(is_table, named)) else turn.catalogue
        return turn.catalogue

    def _report(self, steps: Sequence[StepState], window: int) -> Message:
        shown, each = self._reported(steps, window)
        return self._say("results", steps=shown, left_out=len(steps) - len(shown), each=each)

    def _reported(self, steps: Sequence[StepState], window: int) -> tuple[list[StepState], int]:
        """The steps that are shown, and the characters that each one's result may take."""
        is_brief = self.spec.is_small and all(step.children is None for step in steps)  # it waits for every token
        room = window // 8 if is_brief else window // 3 if self.spec.is_small else min(window // 2, _MOST_TOKENS)
        shown, most = list(steps), max(_FEWEST_REPORTED, room // 60)
        if len(steps) > most:
            troubled = [step for step in steps[: -most // 2] if step.status != "done"]
            shown = [*troubled[: most // 2], *steps[-most // 2 :]]
        texts = [step.outcome.text for step in shown]
        return shown, max(160, shares([*map(len, texts)], characters_in(room, "\n".join(texts))))

    def unseen(self, state: State, window: int) -> list[int]:
        """The ids of this turn's steps whose results it was not shown in full."""
        start = state.dialogue.index(state.turn)
        ids: list[int] = []
        for index, entry in enumerate(state.dialogue[start:], start):
            if isinstance(entry, Report):
                shown, each = self._reported(entry.steps, window)
                whole = {step.node.key for step in shown if len(step.outcome.text) <= each}
                whole = whole if index >= state.dropped[PLANNER] else set()
                ids += (step.node.id for step in entry.steps if step.node.key not in whole)
        return list(dict.fromkeys(ids))

    def _digest(self, gone: Sequence[Entry], state: State, window: int) -> Iterator[Message]:
        """A line for each of the first and last turns that were dropped, so that nothing is put in a model's words."""
        current, turns = state.turn, [entry for entry in gone if isinstance(entry, Turn)]
        if not turns:
            return
        earlier = [turn for turn in turns if turn is not current and turn.ending]
        most = max(3, min(window // 600, 60))
        kept = earlier if len(earlier) <= most else [*earlier[: most // 3], *earlier[most // 3 - most :]]
        files = None if turns[-1] is current else _first_names(turns[-1].files, _room_for_files(window))
        catalogue = None if turns[-1] is current else self._catalogue(turns[-1])
        if earlier:
            yield self._say("digest", turns=kept, left_out=len(earlier) - len(kept), files=files, catalogue=catalogue)
        if turns[-1] is current:
            yield from self._show(current, state, window, with_files=True)
            lost = [step for entry in gone[gone.index(current) :] if isinstance(entry, Report) for step in entry.steps]
            if lost:
                yield self._report(lost, window // 2)
            for entry in gone[gone.index(current) :]:
                if isinstance(entry, Planned | Steered):
                    yield from self._show(entry, state, window)


def with_picks(
    opening: TurnStarted, files: Sequence[str], cards: Sequence[WorkerCard], window: int, picker: Picker
) -> TurnStarted:
    """With the files and workers that the Planner is to see, where not all of them fit. It blocks."""
    message = opening.message
    if len(_first_names(opening.files or (), _room_for_files(window))) < len(files):
        relevant = files_named(message, files) or picker.pick("files", message, {n: n for n in files}, MOST_FILES)
        opening = replace(opening, relevant_files=tuple(relevant))
    size = sum(len(card.summary) for card in cards)
    if size > window:  # in characters, which makes about a quarter of the window
        summaries = {card.name: card.summary for card in cards}
        count = max(1, len(cards) * window // size)
        opening = replace(opening, workers=tuple(picker.pick("workers", message, summaries, count)))
    return opening


def _room_for_files(window: int) -> int:
    """The characters that the listing may take."""
    return window // 16


def _in_lines(example: Example, state: State) -> Example:
    reply = read_example(example, state.cards)
    if isinstance(reply, FinalMessage):
        return replace(example, reply=f"{lines.LABELS[reply.stop]}: {reply.message}")
    return replace(example, reply=lines.write_plan(reply.steps, example.user))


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
