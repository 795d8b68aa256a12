"""A session's state, which is the fold of its events and nothing else."""

import contextlib
import json
from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace

from orchestrator.core import events as ev
from orchestrator.core.addressing import split_tag
from orchestrator.core.graph import Graph, StepState
from orchestrator.core.plan import PLANNER, QUESTIONS, USER, Step, WorkerCard, fill
from orchestrator.text import last_line


@dataclass(slots=True)
class Action:
    job: ev.Job
    worker: str
    kind: str
    text: str
    outcome: ev.Outcome | None = None

    @property
    def has_effects(self) -> bool:
        return self.kind not in ev.READS


@dataclass(slots=True)
class Run:
    """One job, from its start to its end."""

    worker: str
    started: float
    actions: list[Action] = field(default_factory=list)
    calls: list[ev.ModelCalled] = field(default_factory=list)
    awaiting_approval: str | None = None


@dataclass(slots=True, eq=False)
class Turn:
    number: int
    opening: ev.TurnStarted
    files: tuple[str, ...]
    graph: Graph
    catalogue: ev.Overview
    first_plan: ev.Planned | None = None
    latest_plan: ev.Planned | None = None
    reasoning: str = ""
    ending: ev.TurnEnded | None = None
    usage: ev.Usage = field(default_factory=ev.Usage)
    spent: float = 0  # dollars, on the calls whose price is known
    dearest: dict[str, float] = field(default_factory=dict)  # the most that one call cost, by model
    running: dict[ev.Job, Run] = field(default_factory=dict)
    finished: dict[ev.Job, Run] = field(default_factory=dict)  # each job's latest run
    cut_short: dict[ev.Job, Run] = field(default_factory=dict)  # queued again after an interruption
    actions: list[Action] = field(default_factory=list)
    latest_actions: dict[tuple[str, str], Action] = field(default_factory=dict)  # by worker and text
    artifacts: dict[str, None] = field(default_factory=dict)  # dicts as ordered sets
    warnings: dict[str, None] = field(default_factory=dict)
    steps_started: set[tuple[int, int]] = field(default_factory=set)  # (round, key)
    refused: set[tuple[str, str | None]] = field(default_factory=set)  # (worker, what it wanted to do)
    rounds: int = 0
    planned_in: dict[int, int] = field(default_factory=dict)  # the round, by key
    wants_review: bool = False
    shown: tuple[int, ...] = ()  # as in the latest plan
    is_released: bool = False  # its plan was held, and may now run
    complaints: list[str] = field(default_factory=list)  # since the last usable reply
    unread: ev.ModelCalled | None = None  # the Planner's reply, recorded but not yet acted on
    outcomes: dict[tuple[object, ...], set[int]] = field(default_factory=dict)  # the rounds in which each was seen
    obstacle: str | None = None  # why nothing more may start
    given: tuple[Step, ...] = ()  # a plan of the user's that is yet to be taken up
    steers: list[str] = field(default_factory=list)
    intent: str = ""  # the request, or the tasks of the user's own plan
    restated: str = ""  # shown to a small Planner in place of the message
    is_steered: bool = False  # since the Planner last decided
    last_held: "HeldPlan | None" = None  # until a step starts or another plan takes its place

    @property
    def request(self) -> str:
        """The user's message without its @name, and what they added to it."""
        return "\n".join([split_tag(self.opening.message)[1], *self.steers])

    @property
    def is_alone(self) -> bool:
        """Whether nothing was said before it, so that the request cannot refer to anything."""
        return self.number == 1 and not self.opening.context

    @property
    def is_given(self) -> bool:
        """Whether the user wrote the latest plan, whose tasks then say more than the request."""
        return self.latest_plan is not None and self.latest_plan.given

    @property
    def known_files(self) -> list[str]:
        """Those picked for this request, then the rest of the listing."""
        return list(dict.fromkeys([*self.opening.relevant_files, *self.files]))

    @property
    def direct(self) -> bool:
        return self.first_plan is not None and self.first_plan.direct

    @property
    def must_hold_plan(self) -> bool:
        return self.opening.plan_only and not self.is_released

    @property
    def is_held(self) -> bool:
        return self.ending is not None and self.ending.held

    @property
    def init_plan(self) -> tuple[Step, ...]:
        return self.first_plan.init_plan if self.first_plan else ()


@dataclass(frozen=True, slots=True)
class HeldPlan:
    """A turn as it stood with its plan held, to go back to if the plan cannot be changed."""

    turn: Turn
    dialogue: tuple["Entry", ...]


@dataclass(frozen=True, slots=True)
class Report:
    """Results, as they stood when the Planner was shown them."""

    steps: tuple[StepState, ...]


@dataclass(frozen=True, slots=True)
class Closed:
    """A turn that ended without the Planner's say."""

    ending: ev.TurnEnded


Entry = Turn | ev.ModelCalled | ev.ReplyRejected | ev.Planned | ev.Steered | Report | Closed


def in_one_order(text: str) -> str:
    """An action's text, which for a call is the same whatever the order of its arguments."""
    name, _, arguments = text.partition(" ")
    with contextlib.suppress(ValueError, RecursionError):
        return f"{name} {json.dumps(json.loads(arguments), sort_keys=True)}"
    return text


def _was_put_to_user(step: StepState) -> bool:
    return step.node.send_to == USER and step.status == "pending" and not step.waits_for


class State:
    config: ev.Configured

    def __init__(self) -> None:
        self.turns: list[Turn] = []
        self.cards: dict[str, WorkerCard] = {}
        self.dialogue: list[Entry] = []  # the Planner's view of the session
        self.memory: dict[str, list[tuple[ev.Message, ...]]] = defaultdict(list)  # by worker
        self.dropped: Counter[str] = Counter()  # by role
        self.windows: dict[str, int] = {}  # by role
        self.exchanges: dict[str, tuple[ev.Message, ...]] = {}  # each role's last request and reply
        self.always_approved: set[str] = set()
        self.files = ""  # the digest of the latest manifest
        self.variables: dict[str, str] = {}  # likewise, by worker
        self.next_key = 1
        self._has_small_planner = False  # it writes the short form

    @property
    def turn(self) -> Turn:
        return self.turns[-1]

    @property
    def rules(self) -> ev.Rules:
        return self.config.rules

    def unreported(self) -> list[Report]:
        graph = self.turn.graph
        if not graph.unseen:
            return []
        return [Report(tuple(replace(step) for key, step in graph.steps.items() if key in graph.unseen))]

    def apply(self, event: ev.Event) -> None:
        match event:
            case ev.StepStarted(job):
                turn = self.turn
                turn.graph.start(job)
                turn.last_held = None
                turn.running[job] = Run(turn.graph.steps[job.key].node.send_to, event.at)
                turn.steps_started.add((turn.rounds, job.key))
            case ev.StepFinished():
                self._step_finished(event)
            case ev.ActionStarted(job, kind, text):
                run = self.turn.running[job]
                run.actions.append(Action(job, run.worker, kind, text))
                self.turn.actions.append(run.actions[-1])
                if kind not in ev.READS:
                    self.turn.latest_actions[run.worker, in_one_order(text)] = run.actions[-1]
            case ev.ActionFinished(job, outcome):
                action = self.turn.running[job].actions[-1]
                action.outcome = outcome
                if action.kind != "trial":
                    self._collect(outcome)
                if outcome.checkpoint:
                    self.files = outcome.checkpoint.files
                    self.variables[self.turn.running[job].worker] = outcome.checkpoint.variables
            case ev.ChecklistChanged(job, items):
                self.turn.graph.steps[job.key].checklist = items
            case ev.ModelCalled():
                self._model_called(event)
            case ev.ApprovalAsked(job, text):
                self.turn.running[job].awaiting_approval = text
            case ev.ApprovalAnswered(job, verdict):
                run = self.turn.running[job]
                if verdict == "always":
                    self.always_approved.add(run.worker)
                elif verdict == "no":
                    self.turn.refused.add((run.worker, run.awaiting_approval))
                run.awaiting_approval = None
            case ev.Planned():
                self._planned(event)
            case ev.ReplyRejected(complaint):
                self.turn.unread = None
                self.turn.complaints.append(complaint)
                self.dialogue.append(event)
            case ev.Compacted(role, dropped, window):
                if dropped > self.dropped[role]:
                    self.turn.warnings[f"The oldest of {role}'s history was left out, to fit its model's window."] = (
                        None
                    )
                self.dropped[role], self.windows[role] = dropped, window
            case ev.TurnStarted():
                self._turn_started(event)
            case ev.TurnEnded():
                self._turn_ended(event)
            case ev.TurnResumed():
                self.turn.is_released |= self.turn.is_held and not event.hold
                self.turn.ending = None
                if event.plan:
                    self._forget_plan()
                    self.turn.given = event.plan
            case ev.Steered():
                self._steered(event)
            case ev.Configured():
                if not all(isinstance(options["type"], str) for options in event.team["workers"].values()):
                    raise ValueError("not a team")
                self.config = event
                self.cards = {card.name: card for card in event.rules.cards}
                if self.cards.keys() != event.team["workers"].keys():
                    raise ValueError("the rules are not this team's")
                self.always_approved.clear()
                self.windows.clear()
            case ev.SessionStarted():
                pass

    def _turn_started(self, event: ev.TurnStarted) -> None:
        inherited: list[StepState] = []
        files, catalogue = event.files, event.catalogue
        if self.turns:
            before = self.turn
            self._report()
            if before.ending and (before.unread is None or before.ending.stop not in ("Completed", *QUESTIONS)):
                self.dialogue.append(Closed(before.ending))
            files = before.files if files is None else files
            catalogue = catalogue or before.catalogue
            if before.ending and before.ending.stop in QUESTIONS and not (before.direct or event.plan):
                inherited = [
                    step
                    for step in before.graph.by_id.values()
                    if (step.status == "done" and not step.outcome.missing) or _was_put_to_user(step)
                ]
        graph = Graph(self.rules.limits.forks, inherited)
        self.turns.append(Turn(len(self.turns) + 1, event, files or (), graph, catalogue or ev.Overview()))
        self.turn.given, self.turn.intent = event.plan, self.turn.request
        self.dialogue.append(self.turn)

    def _steered(self, event: ev.Steered) -> None:
        turn = self.turn
        if not turn.steps_started:
            self._forget_plan()
        self._report()
        self.dialogue.append(event)
        turn.steers.append(event.message)
        turn.is_steered, turn.unread = True, None  # a reply that did not know of it is not acted on
        turn.complaints.clear()
        self._restate()

    def _restate(self) -> None:
        """While only queries have run, a small Planner gets the request and the message as one new request.

        Shown its old plan and results, it builds on the outdated query, or has a writer make the figures up.
        """
        turn = self.turn
        cards = (self.cards.get(run.worker) for run in turn.finished.values())
        if not (turn.is_steered and self._has_small_planner) or turn.running:
            return
        if all(card and card.reads for card in cards):
            del self.dialogue[self.dialogue.index(turn) + 1 :]
            turn.graph.unseen.clear()
            turn.graph.by_id = {
                number: step for number, step in turn.graph.by_id.items() if step.node.key in turn.graph.inherited
            }
            turn.rounds, turn.restated = 0, ". ".join(part.rstrip(". ") for part in (turn.intent, *turn.steers))

    def _forget_plan(self) -> None:
        """For a plan of which nothing has run. The next one is the turn's first."""
        turn = self.turn
        turn.graph = Graph(self.rules.limits.forks, turn.graph.inherited.values())
        turn.first_plan = turn.latest_plan = None
        turn.rounds, turn.reasoning, turn.shown, turn.wants_review = 0, "", (), False

    def _turn_ended(self, event: ev.TurnEnded) -> None:
        turn = self.turn
        if event.held and turn.last_held and turn.latest_plan is None:
            self._take_back(turn.last_held)
        turn.ending = event
        turn.reasoning = turn.reasoning or event.reasoning
        if event.held:
            turn.last_held = HeldPlan(replace(turn, steers=list(turn.steers), last_held=None), tuple(self.dialogue))

    def _take_back(self, held: HeldPlan) -> None:
        """Forget a change that came to nothing, though not what it cost."""
        turn, before = self.turn, held.turn
        self.dialogue[:] = held.dialogue
        turn.graph, turn.first_plan, turn.latest_plan = before.graph, before.first_plan, before.latest_plan
        turn.rounds, turn.reasoning = before.rounds, before.reasoning
        turn.shown, turn.wants_review = before.shown, before.wants_review
        turn.steers, turn.restated = list(before.steers), before.restated
        turn.unread, turn.given = None, ()
        turn.is_steered = turn.is_released = False
        turn.complaints.clear()

    def _report(self) -> None:
        self.dialogue += self.unreported()
        self.turn.graph.unseen.clear()

    def _model_called(self, event: ev.ModelCalled) -> None:
        turn = self.turn
        turn.usage += event.usage
        if cost := event.usage.cost:
            turn.spent += cost
            turn.dearest[event.model] = max(cost, turn.dearest.get(event.model, 0))
        shared = self.exchanges.get(event.role, ())[: event.shared]
        self.exchanges[event.role] = (*shared, *event.messages, ev.Message("assistant", event.reply))
        if event.job is not None:
            turn.running[event.job].calls.append(event)
        elif event.role == PLANNER:
            self._report()
            self.dialogue.append(event)
            turn.unread, self._has_small_planner = event, not event.schema
            if turn.is_steered:
                turn.graph.take_back_forks()

    def _planned(self, event: ev.Planned) -> None:
        turn = self.turn
        self.next_key = max([self.next_key, *(node.key + 1 for node in event.plan)])
        turn.planned_in |= {node.key: turn.rounds + (event.takes_over is None) for node in event.plan}
        if event.takes_over is not None:
            turn.graph.hand_over(event.takes_over, event.plan)
            return
        turn.graph.revise(event.plan, event.kept)
        turn.last_held = None
        turn.first_plan, turn.latest_plan = turn.first_plan or event, event
        turn.reasoning = turn.reasoning or event.reasoning
        turn.rounds += 1
        turn.wants_review, turn.shown = event.review, event.shown
        turn.unread, turn.given, turn.is_steered = None, (), False
        turn.complaints.clear()
        if event.given:
            self.dialogue.append(event)
            tasks = (fill(step.task, turn.intent, None, {}) for step in event.init_plan if step.send_to != USER)
            turn.intent = ". ".join(task.rstrip(". ") for task in tasks)

    def _step_finished(self, event: ev.StepFinished) -> None:
        turn, job, outcome = self.turn, event.job, event.outcome
        run = turn.running.pop(job)
        earlier = turn.cut_short.pop(job, None)
        untouched = run.awaiting_approval is not None and not any(action.has_effects for action in run.actions)
        if event.status == "interrupted" and (self.cards[run.worker].repeatable or untouched):
            if earlier:
                run.calls, run.actions = earlier.calls + run.calls, earlier.actions + run.actions
            turn.cut_short[job] = run
            turn.graph.requeue(job)
            return
        turn.graph.finish(job, event.status, outcome)
        turn.finished[job] = run
        self._restate()
        self._collect(outcome)
        if outcome.memory:
            self.memory[run.worker].append(outcome.memory)
        if outcome.failure == "cost":
            turn.obstacle = outcome.error
        elif job.index is None:
            self._detect_loop(turn.graph.steps[job.key])

    def _collect(self, outcome: ev.Outcome) -> None:
        self.turn.artifacts.update(dict.fromkeys(outcome.artifacts))
        self.turn.warnings.update(dict.fromkeys(outcome.warnings))

    def _detect_loop(self, step: StepState) -> None:
        """Rounds are counted, not steps: siblings that hit one error together are not a repetition."""
        turn, node = self.turn, step.node
        name, instruction = node.send_to, (node.send_to, node.task)
        signs: list[tuple[tuple[object, ...], int, str]] = []  # what was seen, how often it may be, and what that means
        if step.status == "failed":
            signs.append(((name, None, last_line(step.outcome.error or "")), 1, "failed in the same way twice"))
            signs.append(((*instruction, node.links), 1, "failed twice at the same task"))
        elif step.status == "done":
            signs.append(
                ((*instruction, step.outcome.output), 2, "kept being given the same task, with the same result")
            )
        for sign, allowed, finding in signs:
            rounds = turn.outcomes.setdefault(sign, set())
            rounds.add(turn.rounds)
            if len(rounds) > allowed:
                turn.obstacle = f"{name} {finding}."
