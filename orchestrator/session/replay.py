"""Walk the engine through a recording, and check each of its decisions and requests against what was recorded.

Replies, results and their order are taken from the recording, so the way that parallel steps interleaved cannot matter.
"""

import contextlib
import copy
import difflib
import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import zip_longest
from typing import Any

from orchestrator.core import events as ev
from orchestrator.core.plan import PLANNER, USER, Node, Plan
from orchestrator.core.schedule import Command, Consult, Match, Start, Wait, decide
from orchestrator.core.state import State
from orchestrator.engine.loop import addressed, guarded
from orchestrator.engine.planner.consult import decision_in, planner_for
from orchestrator.engine.worker import Worker
from orchestrator.errors import TeamError, TranscriptError
from orchestrator.models.base import Request
from orchestrator.models.calls import digest, fitted, window_of
from orchestrator.models.templates import build_digest
from orchestrator.session.dry_run import DryRun
from orchestrator.team.composed import TeamWorker, WorkflowWorker
from orchestrator.team.loading import recorded_team
from orchestrator.team.registry import imports_code
from orchestrator.team.team import Team
from orchestrator.text import clip, well_formed
from orchestrator.transcript.load import Recording
from orchestrator.transcript.upgrade import has_todays_guard, is_retired_decision

_Move = Command | ev.ReplyRejected

_DRIFT = "This release words some built-in prompts differently from the one that recorded the session."
_NOT_SENT = ("timeout", "approve", "repeatable")  # options that no prompt can show


@dataclass(frozen=True, slots=True)
class Replay:
    """`difference` describes the first one, with a diff. It is None if the replay matches."""

    difference: str | None
    notices: tuple[str, ...] = ()

    @property
    def matches(self) -> bool:
        return self.difference is None


class _Differs(Exception):
    pass


class _Side:
    """A team, and the session's state under its rules."""

    def __init__(self, team: Team | None) -> None:
        self.state = State()
        self._given = team
        self._workers = team.make_workers() if team else {}
        self._inner: dict[State, _Side] = {}

    def inside(self, job: ev.Job) -> "_Side":
        """The side of the team or workflow that does a job."""
        state = self.state.inside(job)
        if state not in self._inner:
            side = self._inner[state] = copy.copy(self)
            side.state = state
            worker = self.given_worker(job)
            if self._given and isinstance(worker, TeamWorker):
                side._given, side._workers = self._given.called(worker.name), worker.staff.workers
            elif worker and not isinstance(worker, WorkflowWorker):
                raise _Differs(f"{worker.name} would not have other workers do its step.")
        return self._inner[state]

    def given_worker(self, job: ev.Job) -> Worker | None:
        """None on the side of the recorded team."""
        return self._workers[self.state.turn.jobs.running[job].worker] if self._given else None

    def apply(self, event: ev.Event) -> None:
        self.state.apply(self._taken_up(event))

    def _taken_up(self, event: ev.Event) -> ev.Event:
        """The event as this side has it: a team that was given stands in for the recorded one."""
        if isinstance(event, ev.Nested):
            return replace(event, event=self.inside(event.job)._taken_up(event.event))
        if isinstance(event, ev.Configured):
            if self._given:
                self.team = replace(self._given, model=event.model, base_url=event.base_url, embedded=event.embedded)
                rules = self.team.rules(worker.card for worker in self._workers.values())
                event = replace(event, rules=rules)
            else:
                self.team, self._workers = recorded_team(event), {}
        return event

    def worker(self, name: str) -> Worker | None:
        """None if it cannot be dry-run without running code that a transcript names, or without side effects."""
        options = self.team.file.workers[name].options
        if name not in self._workers and not imports_code(options):
            with contextlib.suppress(TeamError):  # such as a variable that is not set here
                self._workers[name] = self.team.make_worker(name, for_dry_run=True)
        worker = self._workers.get(name)
        return worker if worker and worker.supports_dry_run else None

    def options_sent(self, name: str) -> dict[str, Any]:
        """The settings that may bear on what a worker sends its model."""
        file = self.team.file
        options = {key: value for key, value in file.workers[name].options.items() if key not in _NOT_SENT}
        options.setdefault("critic", file.critic and asdict(file.critic))
        return options

    def planner_request(self) -> Request:
        state, config = self.state, self.team.engine_config
        spec = config.spec_of(PLANNER)
        planner = planner_for(spec.model_profile, config)
        window, dropped = window_of(state, spec, PLANNER), state.dropped[PLANNER]
        return fitted(lambda *room: planner.request(state, *room), window, dropped, len(state.dialogue))[0]


async def replay(recording: Recording, team: Team | None = None) -> Replay:
    walk = _Walk(recording.events, team)
    for line, event in enumerate(recording.events, 1):
        try:
            await walk.check(line, event)
        except _Differs as difference:
            return Replay(f"Turn {len(walk.old.state.turns)}, line {line}: {difference}", tuple(walk.notices))
        except (LookupError, ValueError, TypeError, AttributeError):
            raise TranscriptError(f"{recording.path}: line {line} does not fit the lines before it.") from None
    return Replay(None, tuple(walk.notices))


class _Walk:
    """The recorded team on this release is the baseline, so that a team's change is told apart from a release's."""

    def __init__(self, events: Sequence[ev.Event], team: Team | None) -> None:
        self.old = _Side(None)
        self.new = _Side(team) if team else self.old
        self.notices: dict[str, None] = {}
        self._inside = _events_by_step(events)

    @property
    def _same_build(self) -> bool:
        return self.old.state.config.build == build_digest()

    async def check(self, line: int, event: ev.Event) -> None:
        walk, inner = self, event
        while isinstance(inner, ev.Nested):
            walk, inner = walk._enter(inner), inner.event
        walk._check_decision(inner)
        for side in {self.old, self.new}:
            side.apply(event)
        if isinstance(inner, ev.StepStarted):
            opening = walk.new.state.turn.opening
            if not (opening.rerun or opening.pick):
                await walk._check_worker_requests(inner.job, self._inside[line])

    def _enter(self, nested: ev.Nested) -> "_Walk":
        worker = self.new.given_worker(nested.job)
        if isinstance(worker, WorkflowWorker) and isinstance(nested.event, ev.TurnStarted):
            recorded = Plan(nested.event.plan, nested.event.show, nested.event.params)
            if recorded != worker.plan:
                before, after = (json.dumps(asdict(plan), indent=1) for plan in (recorded, worker.plan))
                raise _Differs(f"{worker.name} has other steps.\n{_diff(before, after)}")
        walk = copy.copy(self)
        walk.old, walk.new = self.old.inside(nested.job), self.new.inside(nested.job)
        return walk

    def _check_decision(self, event: ev.Event) -> None:
        state = self.new.state
        match event:
            case ev.StepStarted(job) if not state.turn.graph.is_ready(job) or isinstance(decide(state), ev.TurnEnded):
                self._expect(Start(job))
            case ev.ModelCalled(role, job=None) if role == PLANNER:
                self._expect(Consult())
                self._check_planner_request(event)
            case ev.Planned() | ev.ReplyRejected() | ev.TurnEnded(forced=False) if not state.turn.opening.rerun:
                self._expect(event)

    def _expect(self, recorded: _Move) -> None:
        state = self.new.state
        now = _next_move(state)
        if self._is_taken_from_recording(recorded, now):
            return
        if isinstance(now, ev.Planned) and has_todays_guard(self.old.state):
            now = guarded(state, now)
        before, after = self._described(recorded), well_formed(self._described(now))
        if before != after:
            raise _Differs(f"the engine does something else.\n{_diff(before, after)}")

    def _is_taken_from_recording(self, recorded: _Move, now: _Move) -> bool:
        """Whether no model's reply explains `recorded`, so that there is nothing to work it out from."""
        state = self.new.state
        if isinstance(recorded, ev.ReplyRejected) and not self._same_build and state.turn.consultation.reply:
            return True  # a later release may read more forms of reply
        is_unasked = isinstance(now, Consult) and _next_move(self.old.state) == Consult()
        if isinstance(recorded, ev.Planned):
            return is_unasked and all(node.send_to in (*state.cards, USER) for node in recorded.plan)
        return is_retired_decision(recorded, now, state, is_unasked=is_unasked)

    def _described(self, move: _Move) -> str:
        match move:
            case ev.Planned(plan=plan):
                return "\n".join(map(_planned, plan))
            case ev.TurnEnded(stop, message):
                # The wording of a refusal or a failure is ours, and may change with the release.
                if self._same_build or stop == "Completed":
                    return f"end in {stop}\n{message}"
                return f"end in {stop}"
            case ev.ReplyRejected():
                return "send the Planner's reply back"
            case Start(job):
                return f"start step {self.new.state.turn.graph.steps[job.key].node.id}"
            case Match():
                return "look for the files of a step"
            case Wait():
                return "wait for a running step"
            case Consult():
                return "ask the Planner"

    def _check_planner_request(self, call: ev.ModelCalled) -> None:
        baseline = self.old.planner_request()
        if self.new is not self.old:
            _compare(PLANNER, [_text(baseline)], [_text(self.new.planner_request())])
        earlier = self.old.state.exchanges.get(PLANNER, ())[: call.shared]
        if (*earlier, *call.messages) != baseline.messages or call.schema != digest(baseline.schema):
            if self._same_build:
                _compare(PLANNER, [_joined([*earlier, *call.messages])], [_joined(baseline.messages)])
            self.notices[_DRIFT] = None

    async def _check_worker_requests(self, job: ev.Job, inside: list[ev.Event]) -> None:
        turn = self.old.state.turn
        name = turn.jobs.running[job].worker
        calls = [event for event in inside if isinstance(event, ev.ModelCalled)]
        if job in turn.jobs.cut_short:
            return  # its first calls were checked before it was interrupted
        options = [side.options_sent(name) for side in (self.old, self.new)]
        before = await self._dry_run(self.old, job, inside)
        pairs = zip(before or (), calls, strict=False)
        if not self._same_build and any(sent.messages[call.shared :] != call.messages for sent, call in pairs):
            self.notices[_DRIFT] = None
        if self.new is self.old:
            return
        after = await self._dry_run(self.new, job, inside)
        if before is not None and after is not None:
            _compare(name, map(_text, before), map(_text, after))
        elif options[0] != options[1] and (calls or after):
            old_text, new_text = (json.dumps(settings, indent=1, ensure_ascii=False) for settings in options)
            _compare(name, [old_text], [new_text])
        elif after is not None:
            for sent, call in zip(after, calls, strict=False):
                tail = sent.messages[call.shared :]
                if self._same_build or self.old.team.templates != self.new.team.templates:
                    _compare(name, [_joined(call.messages) + call.schema], [_joined(tail) + digest(sent.schema)])

    @staticmethod
    async def _dry_run(side: _Side, job: ev.Job, inside: list[ev.Event]) -> list[Request] | None:
        worker = side.worker(side.state.turn.jobs.running[job].worker)
        if not worker:
            return None
        return await DryRun(side.state, side.team, inside).requests(worker, job)


def _next_move(state: State) -> _Move:
    move = decide(state)
    if not isinstance(move, Consult):
        return move
    fixed = addressed(state)
    if fixed:
        return fixed
    reply = state.turn.consultation.reply
    if reply:
        return decision_in(state, reply) or move
    return move


def _events_by_step(events: Sequence[ev.Event]) -> dict[int, list[ev.Event]]:
    """What each job recorded, by the line on which it started."""
    inside: dict[int, list[ev.Event]] = {}
    started: dict[tuple[ev.Job, ...], int] = {}
    for line, stored in enumerate(events, 1):
        event, within = ev.innermost(stored), ev.path_to(stored)
        if isinstance(event, ev.StepStarted):
            started[*within, event.job], inside[line] = line, []
        elif isinstance(event, ev.ModelCalled | ev.ActionFinished) and event.job:
            inside[started[*within, event.job]].append(event)
    return inside


def _planned(node: Node) -> str:
    after = ", ".join(f"{link.id} ({link.kind})" for link in node.links) or "nothing"
    return f"plan step {list(node.ids)} for {node.send_to}, after {after}: {' | '.join(node.tasks)}"


def _joined(messages: Iterable[ev.Message]) -> str:
    return "".join(f"[{message.role}]\n{message.content}\n" for message in messages)


def _text(request: Request) -> str:
    schema = f"[schema]\n{json.dumps(request.schema, indent=1)}" if request.schema else ""
    return _joined(request.messages) + request.opening + schema + "".join(f"[tool] {tool}\n" for tool in request.tools)


def _compare(role: str, before: Iterable[str], after: Iterable[str]) -> None:
    for old, new in zip_longest(before, after, fillvalue="(no call)"):
        if old != new:
            raise _Differs(f"{role} would send its model something else.\n{_diff(old, new)}")


def _diff(before: str, after: str) -> str:
    lines = difflib.unified_diff(before.split("\n"), after.split("\n"), "recorded", "replayed", n=2, lineterm="")
    return clip("\n".join(lines), 6000)
