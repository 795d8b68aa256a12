"""How each event changes a session's state."""

from collections import Counter, defaultdict
from dataclasses import replace

from orchestrator.core import events as ev
from orchestrator.core.graph import Graph, StepState
from orchestrator.core.lessons import NOT_SAVED
from orchestrator.core.plan import PLANNER, QUESTIONS, USER, Plan, WorkerCard
from orchestrator.core.state.jobs import Run
from orchestrator.core.state.nesting import Caller, note_inner_action, note_inner_ending, uncertain_in
from orchestrator.core.state.planning import Plans
from orchestrator.core.state.turn import Closed, Entry, ResultsShown, Turn


class State:
    config: ev.Configured

    def __init__(self, caller: Caller | None = None) -> None:
        self.caller = caller  # None for the user's own session
        self.turns: list[Turn] = []
        self.cards: dict[str, WorkerCard] = {}
        self.dialogue: list[Entry] = []  # the Planner's view of the session
        self.memory: dict[str, list[tuple[ev.Message, ...]]] = defaultdict(list)  # by worker
        self.dropped: Counter[str] = Counter()  # by role
        self.windows: dict[str, int] = {}  # by role
        self.exchanges: dict[str, tuple[ev.Message, ...]] = {}  # each role's last request and reply
        self.always_approved: set[str] = set()
        self.files = ""  # the digest of the latest manifest
        self.variables: dict[str, str] = {}  # likewise, by the worker's full name
        self._inside: dict[ev.Job, State] = {}  # for the open turn's jobs that a team or a workflow does
        self.next_key = 1
        self._planner_wrote_lines = False  # in its latest reply, in place of JSON

    @property
    def turn(self) -> Turn:
        return self.turns[-1]

    @property
    def rules(self) -> ev.Rules:
        return self.config.rules

    @property
    def file_readings(self) -> tuple[ev.FileReading, ...]:
        """Those that the user has picked, and that ORCHESTRATOR.yaml did not take, oldest first."""
        if self.caller:
            return self.caller.file_readings
        picked: list[ev.FileReading] = []
        for turn in self.turns:
            pick = turn.opening.pick
            file = pick.reading.file if pick else None
            if file and turn.ending and turn.ending.saved:
                picked = [earlier for earlier in picked if not file.overrules(earlier)]
            elif file and (turn.ending is None or turn.ending.stop == "Completed"):
                picked.append(file)
        return tuple(picked)

    @property
    def lesson_on_offer(self) -> ev.Lesson | None:
        if self.turns and self.turn.ending:
            return self.turn.ending.lesson
        return None

    @property
    def users_request(self) -> str:
        return self.caller.request if self.caller else self.turn.request

    def full_name(self, worker: str) -> str:
        """Such as `Engineering/Coder`, for a worker of a team that works for another."""
        return self.config.prefix + worker

    def inside(self, job: ev.Job) -> "State":
        """The state of the team or workflow that does a job. It has this one's team until it is configured."""
        if job not in self._inside:
            inner = self._inside[job] = State(self._as_caller())
            inner.config, inner.cards = self.config, self.cards
            inner.always_approved, inner.variables = self.always_approved, self.variables
            self.turn.inner[job] = inner.turns
        return self._inside[job]

    def _as_caller(self) -> Caller:
        turn = self.turn
        uncertain = uncertain_in(turn.jobs, self.config.prefix)
        if self.caller:
            return replace(self.caller, uncertain=self.caller.uncertain | uncertain)
        return Caller(turn.number, turn.request, self.file_readings, turn.spending, turn.jobs.refused, uncertain)

    def unreported(self) -> list[ResultsShown]:
        graph = self.turn.graph
        if not graph.unseen:
            return []
        copies = [replace(step) for key, step in graph.steps.items() if key in graph.unseen]
        return [ResultsShown(tuple(copies))]

    def apply(self, event: ev.Event) -> None:
        match event:
            case ev.StepStarted():
                self._step_started(event)
            case ev.StepFinished():
                self._step_finished(event)
            case ev.ActionStarted():
                self.turn.actions.append(self.turn.jobs.start_action(event))
            case ev.ActionFinished():
                self._action_finished(event)
            case ev.ChecklistChanged(job, items):
                self.turn.graph.steps[job.key].checklist = items
            case ev.ModelCalled():
                self._model_called(event)
            case ev.ApprovalAsked(job, text):
                self.turn.jobs.running[job].awaiting_approval = text
            case ev.ApprovalAnswered():
                self._approval_answered(event)
            case ev.Planned():
                self._planned(event)
            case ev.FilesMatched():
                self._files_matched(event)
            case ev.ReplyRejected(complaint):
                self.turn.consultation.reject(complaint)
                self.dialogue.append(event)
            case ev.Compacted():
                self._compacted(event)
            case ev.TurnStarted():
                self._turn_started(event)
            case ev.TurnEnded():
                self._turn_ended(event)
            case ev.TurnResumed():
                self._turn_resumed(event)
            case ev.Steered():
                self._steered(event)
            case ev.Configured():
                self._configured(event)
            case ev.Nested():
                self._nested(event)
            case ev.SessionStarted():
                pass

    def _nested(self, event: ev.Nested) -> None:
        inner = self.inside(event.job)
        inner.apply(event.event)
        self.files = inner.files or self.files
        inner.files = ""
        if isinstance(ev.innermost(event), ev.ActionStarted | ev.ActionFinished):
            note_inner_action(self.turn, event, inner.turn, self._prefix_of(inner))

    def _prefix_of(self, inner: "State") -> str:
        """What this state puts before the names of that one's workers."""
        return inner.config.prefix.removeprefix(self.config.prefix)

    def _configured(self, event: ev.Configured) -> None:
        workers = event.team["workers"]
        if not all(isinstance(options["type"], str) for options in workers.values()):
            raise ValueError("not a team")
        self.config = event
        self.cards = {card.name: card for card in event.rules.cards}
        if self.cards.keys() != workers.keys():
            raise ValueError("the rules are not this team's")
        if self.caller is None:
            self.always_approved.clear()
        self.windows.clear()

    def _turn_started(self, event: ev.TurnStarted) -> None:
        inherited: list[StepState] = []
        files, catalogue = event.files, event.catalogue
        if self.turns:
            before = self.turn
            self._report()
            if before.ending and not _planner_ended(before, before.ending):
                self.dialogue.append(Closed(before.ending))
            if files is None:
                files = before.files
            catalogue = catalogue or before.catalogue
            if not (event.plan or event.pick):
                inherited = _left_by_question(before)
        graph = Graph(self.rules.limits.forks, inherited)
        turn = Turn(len(self.turns) + 1, event, files or (), graph, catalogue or ev.Overview())
        if event.plan:
            turn.give(Plan(event.plan, event.show, event.params))
        turn.intent = turn.request
        self._inside.clear()
        if self.caller:
            turn.spending, turn.jobs = self.caller.spending, self.caller.jobs_for(self.config.prefix)
        if self.lesson_on_offer and not event.is_consent:
            turn.warnings[NOT_SAVED] = None
        self.turns.append(turn)
        self.dialogue.append(turn)

    def _turn_ended(self, event: ev.TurnEnded) -> None:
        turn = self.turn
        if event.held and turn.last_held and turn.plans.latest is None:
            self.dialogue[:] = turn.last_held.dialogue
            turn.take_back(turn.last_held)
        turn.ending = event
        turn.plans = replace(turn.plans, reasoning=turn.plans.reasoning or event.reasoning)
        if event.held:
            turn.hold(self.dialogue)

    def _turn_resumed(self, event: ev.TurnResumed) -> None:
        turn = self.turn
        if turn.is_held and not event.hold:
            turn.is_released = True
        turn.ending = None
        if event.plan:
            self._forget_plan()
            turn.give(Plan(event.plan, event.show, event.params))

    def _steered(self, event: ev.Steered) -> None:
        turn = self.turn
        if not turn.jobs.steps_started:
            self._forget_plan()
        self._report()
        self.dialogue.append(event)
        turn.steers.append(event.message)
        turn.consultation.steer()
        self._restate()

    def _restate(self) -> None:
        """While only queries have run, a Planner that writes lines gets the request and the message as one request.

        Shown its old plan and results, it builds on the outdated query, or has a writer make the figures up.
        """
        turn = self.turn
        if not (turn.consultation.is_steered and self._planner_wrote_lines) or turn.jobs.running:
            return
        cards = [self.cards.get(run.worker) for run in turn.jobs.finished.values()]
        if all(card and card.reads for card in cards):
            del self.dialogue[self.dialogue.index(turn) + 1 :]
            turn.restate()

    def _forget_plan(self) -> None:
        """For a plan of which nothing has run. The next one is the turn's first."""
        turn = self.turn
        turn.graph = Graph(self.rules.limits.forks, turn.graph.inherited.values())
        turn.plans = Plans()

    def _report(self) -> None:
        self.dialogue += self.unreported()
        self.turn.graph.unseen.clear()

    def _model_called(self, event: ev.ModelCalled) -> None:
        turn = self.turn
        turn.spending.add(event)
        shared = self.exchanges.get(event.role, ())[: event.shared]
        self.exchanges[event.role] = (*shared, *event.messages, ev.Message("assistant", event.reply))
        if event.job is not None:
            turn.jobs.running[event.job].calls.append(event)
        elif event.role == PLANNER:
            self._report()
            self.dialogue.append(event)
            turn.consultation.reply = event
            self._planner_wrote_lines = not event.schema
            if turn.consultation.is_steered:
                turn.graph.take_back_forks()

    def _compacted(self, event: ev.Compacted) -> None:
        role = event.role
        if event.dropped > self.dropped[role]:
            warning = f"The oldest of {role}'s history was left out, to fit its model's window."
            self.turn.warnings[warning] = None
        self.dropped[role] = event.dropped
        self.windows[role] = event.window

    def _planned(self, event: ev.Planned) -> None:
        turn = self.turn
        if event.takes_over is None:
            turn.take_up(event)
            if event.given:
                self.dialogue.append(event)
        else:
            turn.graph.hand_over(event.takes_over, event.plan)
        for node in event.plan:
            self.next_key = max(self.next_key, node.key + 1)
            turn.planned_in[node.key] = turn.plans.rounds

    def _files_matched(self, event: ev.FilesMatched) -> None:
        node = self.turn.graph.steps[event.key].node
        self.turn.graph.fork_over_files(event.key, event.files, event.count)
        if not event.count:
            self.turn.warnings[f"No file matches {node.pattern}, so step {node.id} had nothing to do."] = None

    def _step_started(self, event: ev.StepStarted) -> None:
        turn, job = self.turn, event.job
        turn.graph.start(job)
        turn.last_held = None
        turn.jobs.running[job] = Run(turn.graph.steps[job.key].node.send_to, event.at)
        if job not in turn.jobs.cut_short:  # a step that is tried again starts afresh
            self._inside.pop(job, None)
            turn.inner.pop(job, None)
        if (turn.plans.rounds, job.key) not in turn.jobs.steps_started:
            turn.spending.steps += 1
        turn.jobs.steps_started.add((turn.plans.rounds, job.key))

    def _step_finished(self, event: ev.StepFinished) -> None:
        turn, job, outcome = self.turn, event.job, event.outcome
        run = turn.jobs.running[job]
        if event.status == "interrupted" and (self.cards[run.worker].repeatable or run.is_untouched):
            turn.jobs.put_off(job)
            turn.graph.requeue(job)
            return
        turn.graph.finish(job, event.status, outcome)
        turn.jobs.finish(job)
        if job in self._inside:
            note_inner_ending(turn, job, self._prefix_of(self._inside[job]))
        self._restate()
        turn.collect(outcome)
        if outcome.memory:
            self._remember(run.worker, outcome.memory)
        if outcome.failure == "refused":
            turn.refusal = outcome.error
        elif outcome.failure == "cost":
            turn.obstacle = outcome.error
        elif job.index is None:
            repeated = turn.repetition.note(turn.graph.steps[job.key], turn.plans.rounds)
            turn.obstacle = repeated or turn.obstacle

    def _remember(self, worker: str, exchange: tuple[ev.Message, ...]) -> None:
        """What the user picked takes the place of the latest answer to the same question."""
        memory = self.memory[worker]
        if self.turn.opening.pick:
            same = [index for index, earlier in enumerate(memory) if earlier[0] == exchange[0]]
            if same:
                del memory[same[-1]]
        memory.append(exchange)

    def _action_finished(self, event: ev.ActionFinished) -> None:
        outcome = event.outcome
        run = self.turn.jobs.running[event.job]
        action = run.actions[-1]
        action.outcome = outcome
        if action.kind != "trial":
            self.turn.collect(outcome)
        if outcome.checkpoint:
            self.files = outcome.checkpoint.files
            self.variables[self.full_name(run.worker)] = outcome.checkpoint.variables

    def _approval_answered(self, event: ev.ApprovalAnswered) -> None:
        run = self.turn.jobs.running[event.job]
        if event.verdict == "always":
            self.always_approved.add(self.full_name(run.worker))
        elif event.verdict == "no":
            self.turn.jobs.refused.add((self.full_name(run.worker), run.awaiting_approval))
        run.awaiting_approval = None


def _planner_ended(turn: Turn, ending: ev.TurnEnded) -> bool:
    return turn.consultation.reply is not None and ending.stop in ("Completed", *QUESTIONS)


def _left_by_question(turn: Turn) -> list[StepState]:
    """The steps that the next turn may build on, if this one ended by asking the user something."""
    if turn.direct or turn.ending is None or turn.ending.stop not in QUESTIONS or turn.ending.lesson:
        return []
    return [step for step in turn.graph.by_id.values() if _has_result(step) or _was_put_to_user(step)]


def _has_result(step: StepState) -> bool:
    return step.status == "done" and not step.outcome.missing


def _was_put_to_user(step: StepState) -> bool:
    return step.node.send_to == USER and step.status == "pending" and not step.waits_for
