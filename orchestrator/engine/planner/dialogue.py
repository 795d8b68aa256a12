"""Render the session as the Planner's conversation. Each request extends the one before, which keeps caches warm."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from orchestrator.core.events import Message, ModelCalled, Overview, Planned, ReplyRejected, Steered
from orchestrator.core.graph import StepState
from orchestrator.core.named_results import worth_listing
from orchestrator.core.plan import PLANNER
from orchestrator.core.state import Closed, Entry, ResultsShown, State, Turn
from orchestrator.engine.planner.picks import files_that_fit
from orchestrator.models.profile import ModelProfile
from orchestrator.models.templates import Templates
from orchestrator.text import characters_in, clip, fit, shares

_FEWEST_REPORTED = 40  # steps
_SHORTEST_RESULT = 160  # characters


@dataclass(frozen=True)
class Dialogue:
    templates: Templates
    profile: ModelProfile

    def messages(self, state: State, window: int, dropped: int) -> list[Message]:
        """A digest stands in for the first `dropped` entries."""
        entries = [*state.dialogue, *state.unreported()]
        pieces = list(self._digest(entries[:dropped], state, window))
        for entry in self.abridged(entries[dropped:]):
            pieces += self._show(entry, state, window)
        return _alternating(pieces)

    def unseen(self, state: State, window: int) -> list[int]:
        """The ids of this turn's steps whose results were not shown in full."""
        start = state.dialogue.index(state.turn)
        ids: list[int] = []
        for index, entry in enumerate(state.dialogue[start:], start):
            if not isinstance(entry, ResultsShown):
                continue
            whole = set()
            if index >= state.dropped[PLANNER]:
                shown, room_each = self._reported(entry.steps, window)
                whole = {step.node.key for step in shown if len(step.outcome.text) <= room_each}
            ids += [step.node.id for step in entry.steps if step.node.key not in whole]
        return list(dict.fromkeys(ids))

    def listing(self, turn: Turn) -> list[str]:
        """The files that are shown with a turn's request."""
        return turn.known_files[: len(turn.files)]

    def catalogue(self, turn: Turn) -> Overview | None:
        """What is shown of the files' contents."""
        return turn.catalogue

    def abridged(self, entries: Sequence[Entry]) -> Sequence[Entry]:
        return entries

    def opening(self, **values: Any) -> list[Message]:
        """A request, with what is new about the workspace."""
        return [self.say("request", **values)]

    def say(self, template: str, **values: Any) -> Message:
        # Teams' own versions of these templates ask for `is_small_model`, as workers' templates ask the step.
        text = self.templates.render(
            f"planner/{template}",
            model_profile=self.profile,
            is_small_model=self.profile.needs_short_prompts,
            **values,
        )
        return Message("user", text)

    def _show(self, entry: Entry, state: State, window: int) -> Iterator[Message]:
        match entry:
            case Turn():
                before = state.turns[entry.number - 2] if entry.number > 1 else None
                yield from self._request(entry, window, before)
                if entry.opening.pick:
                    yield self.say("picked", pick=entry.opening.pick)
            case ModelCalled(complete=True, reply=reply) if reply.strip():
                yield Message("assistant", clip(reply, window))
            case ReplyRejected(complaint):
                yield self.say("complaint", complaint=complaint)
            case Planned(init_plan):
                yield self.say("given", steps=init_plan)
            case Steered(message):
                yield self.say("steered", message=message)
            case ResultsShown(steps):
                yield self._report(steps, window)
            case Closed(ending):
                yield self.say("closed", stop=ending.stop, message=ending.message)

    def _request(self, turn: Turn, window: int, before: Turn | None) -> list[Message]:
        """The user's message, with whatever has changed since the turn `before` was shown."""
        opening = turn.opening
        listing = self.listing(turn)
        files = None
        if before is None or opening.files is not None or listing != self.listing(before):
            files = files_that_fit(listing, window)
        catalogue = self.catalogue(turn)
        if before is not None and catalogue == self.catalogue(before):
            catalogue = None
        notes = opening.notes
        if before is not None and notes == before.opening.notes:
            notes = ""
        return self.opening(
            message=turn.restated or opening.message,
            date=opening.date,
            system=opening.system,
            files=files,
            more_files=opening.more_files + len(turn.files) - len(files or ()),
            catalogue=catalogue,
            notes=notes,
            results=worth_listing([before] if before else []),
            skills=opening.skills,
            context=fit(opening.context, window // 4),
        )

    def _report(self, steps: Sequence[StepState], window: int) -> Message:
        shown, room_each = self._reported(steps, window)
        return self.say("results", steps=shown, left_out=len(steps) - len(shown), each=room_each)

    def _reported(self, steps: Sequence[StepState], window: int) -> tuple[list[StepState], int]:
        """The steps that are shown, and the characters that each one's result may take."""
        is_forked = any(step.children is not None for step in steps)
        budget = self.profile.forked_results if is_forked else self.profile.results
        room = budget.within(window)

        shown = list(steps)
        most = max(_FEWEST_REPORTED, room // 60)
        if len(steps) > most:
            older, latest = steps[: -most // 2], steps[-most // 2 :]
            troubled = [step for step in older if step.status != "done"]
            shown = [*troubled[: most // 2], *latest]

        texts = [step.outcome.text for step in shown]
        characters = characters_in(room, "\n".join(texts))
        room_each = shares([len(text) for text in texts], characters)
        return shown, max(_SHORTEST_RESULT, room_each)

    def _digest(self, gone: Sequence[Entry], state: State, window: int) -> Iterator[Message]:
        """A line for each of the first and last turns that were dropped, so that nothing is put in a model's words."""
        turns = [entry for entry in gone if isinstance(entry, Turn)]
        if not turns:
            return
        is_current_gone = turns[-1] is state.turn
        earlier = [turn for turn in turns if turn is not state.turn and turn.ending]
        if earlier:
            files, catalogue = None, None
            if not is_current_gone:
                files = files_that_fit(turns[-1].files, window)
                catalogue = self.catalogue(turns[-1])
            kept = _first_and_last(earlier, most=max(3, min(window // 600, 60)))
            left_out, results = len(earlier) - len(kept), worth_listing(earlier)
            yield self.say("digest", turns=kept, left_out=left_out, files=files, catalogue=catalogue, results=results)
        if is_current_gone:
            yield from self._turn_so_far(gone[gone.index(state.turn) :], state, window)

    def _turn_so_far(self, gone: Sequence[Entry], state: State, window: int) -> Iterator[Message]:
        """What must be kept of the open turn: its request, its results in brief, and what the user added."""
        yield from self._request(state.turn, window, before=None)
        steps: list[StepState] = []
        for entry in gone:
            if isinstance(entry, ResultsShown):
                steps += entry.steps
        if steps:
            yield self._report(steps, window // 2)
        for entry in gone:
            if isinstance(entry, Planned | Steered):
                yield from self._show(entry, state, window)


def _first_and_last(turns: list[Turn], most: int) -> list[Turn]:
    if len(turns) <= most:
        return turns
    first = most // 3
    last = most - first
    return [*turns[:first], *turns[-last:]]


def _alternating(pieces: Sequence[Message]) -> list[Message]:
    """Join neighbours of one role, since many chat templates refuse anything else."""
    joined: list[Message] = []
    for piece in pieces:
        if joined and joined[-1].role == piece.role:
            joined[-1] = Message(piece.role, f"{joined[-1].content}\n\n{piece.content}")
        else:
            joined.append(piece)
    return joined
