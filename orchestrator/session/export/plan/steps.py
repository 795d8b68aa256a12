"""Join the successful steps of all of a session's turns into one plan."""

import ast
import re
from dataclasses import dataclass, field, replace

from orchestrator.core.events import Pick
from orchestrator.core.graph import StepState
from orchestrator.core.named_results import NAME, results_of
from orchestrator.core.plan import Dependency, Step, When, conditions_in
from orchestrator.core.state import State, Turn
from orchestrator.core.syntax import replace_nodes
from orchestrator.engine.plan_file.binding import IN_BRACES, nodes_in
from orchestrator.session.borrowed import Borrowing, Seen, could_be_read, is_input
from orchestrator.session.export.plan.replacing import Parameter, with_parameter
from orchestrator.session.recipe import RecordedAction, all_actions, recipes
from orchestrator.text import one_line

LANGUAGES = ("sql", "python", "bash", "chart")
_REFERENCE = re.compile(r"\{(?:input|result:(\d{1,9})(\.[^{}\n]+)?|(\w+))\}")
_SHORT_NAME = re.compile(r"\bresult\d+\b", re.IGNORECASE)

Actions = dict[str | None, list[RecordedAction]]  # by element


@dataclass(slots=True, eq=False)
class Draft:
    """A step of the file, with the recorded step that it comes from."""

    step: Step
    language: str  # of its `run`
    turn: Turn
    recorded: StepState
    actions: tuple[RecordedAction, ...]
    notes: list[str] = field(default_factory=list)  # each follows "Step N"


def drafts_of(state: State) -> list[Draft]:
    joiner = _Joiner()
    for turn, recipe in recipes(state.turns):
        joiner.open_turn(turn)
        for recorded, by_item in recipe:
            if recorded.outcome.missing or recorded.outcome.question:
                continue
            if not (turn.opening.pick and joiner.take_pick(turn.opening.pick, recorded)):
                joiner.add(turn, recorded, by_item)
    return joiner.drafts


def shown_of(drafts: list[Draft]) -> list[int]:
    """What each turn ended with. Where its plan did not say, the steps that nothing in that turn built on."""
    shown = []
    for draft in drafts:
        plan, node = draft.turn.plans.latest, draft.recorded.node
        later = [other for other in drafts if other.turn is draft.turn]
        is_needed = any(draft.step.id in other.step.prerequisites() for other in later)
        is_named = plan is not None and not set(node.ids).isdisjoint(plan.shown)
        is_final = plan is not None and plan.is_final
        is_own_result = draft.language == "python" and not draft.recorded.dependents
        if is_named or (not is_final and (is_own_result or not is_needed)):
            shown.append(draft.step.id)
    return shown or [drafts[-1].step.id]


class _Joiner:
    def __init__(self) -> None:
        self.drafts: list[Draft] = []
        self._ids: dict[int, int] = {}  # in the file, by the recorded key
        self._variables: dict[str, int] = {}  # the step behind each result that code has been given
        self._last_table: tuple[str, int] | None = None  # the variable and the step that a follow-up is given
        self._keys: dict[str, int] = {}  # the recorded key behind each result's lasting name

    def open_turn(self, turn: Turn) -> None:
        self._keys |= {result.name: result.key for result in results_of(turn)}

    def take_pick(self, pick: Pick, recorded: StepState) -> bool:
        """The picked query takes the place of the one that it corrects, so that later steps build on it."""
        for draft in self.drafts:
            if (draft.turn.number, draft.recorded.node.id) == pick.written_in and draft.language == "sql":
                draft.step = replace(draft.step, run=pick.reading.query)
                self._note(recorded, draft.step.id)
                return True
        return False

    def add(self, turn: Turn, recorded: StepState, by_item: Actions) -> None:
        node = recorded.node
        ids = {link.id: self._ids[link.key] for link in node.links if link.key in self._ids}
        step = Step(
            id=len(self.drafts) + 1,
            task=_task(recorded, turn, ids),
            send_to=node.send_to,
            for_each=node.pattern or self._ids.get(node.for_each or -1),
            output=node.output,
            when=_when(node.when, ids),
        )
        actions = all_actions(by_item)
        language = next((action.kind for action in actions if action.kind in LANGUAGES), "")
        draft = Draft(step, language, turn, recorded, actions)
        run = node.run or _run(language, by_item)
        if language and run is None:
            draft.language = ""
            draft.notes.append("was written anew for each element, so it still needs a model.")
        if turn.delegated(node.key):
            draft.notes.append(f"calls {node.send_to}, whose own steps run as its file says, and may need a model.")
        needed = list(ids.values()) or self._unstated_inputs(draft)
        if run and draft.language == "python":
            run = self._with_new_variables(run, draft, needed)
        if run and draft.language == "sql":
            run = self._with_new_tables(run, draft, needed)
        run = run and self._with_new_names(run, draft, needed)
        step = replace(step, task=self._with_new_names(step.task, draft, needed))
        if draft.language in ("python", "bash") or self._reads_written_file(
            recorded
        ):  # variables and files connect them
            needed += [each.step.id for each in self.drafts if each.language in ("python", "bash")][-1:]
        edges = tuple(Dependency(each) for each in sorted(set(needed) - set(step.named_steps())))
        draft.step = replace(step, depends_on=edges, run=run)
        draft.notes += [*self._borrowed(draft), *_lost_branches(recorded, turn)]
        self._note(recorded, step.id)
        self.drafts.append(draft)

    def _note(self, recorded: StepState, step_id: int) -> None:
        self._ids[recorded.node.key] = step_id
        if recorded.outcome.table:
            self._last_table = (recorded.node.variable, step_id)

    def _unstated_inputs(self, draft: Draft) -> list[int]:
        """What a step with no prerequisite drew on: the table of the turn before, or what the Planner had read."""
        if draft.language == "chart":
            return [self._last_table[1]] if self._last_table else []
        if draft.language or draft.turn.is_given:
            return []
        seen = [each for each in self.drafts if is_input(draft.turn, _seen(each), draft.recorded)]
        if not any(each.turn is draft.turn for each in self.drafts):
            seen = [each for each in self.drafts if each.turn is self.drafts[-1].turn]
        return [each.step.id for each in seen]

    def _with_new_variables(self, code: str, draft: Draft, needed: list[int]) -> str:
        """A result's variable is named after its step's id, which is another now. Adds those steps to `needed`."""
        self._give_variables(draft)
        names: dict[ast.expr | ast.stmt, str] = {}
        for node in nodes_in(code):
            if isinstance(node, ast.Name) and node.id in self._variables:
                needed.append(self._variables[node.id])
                names[node] = f"result{self._variables[node.id]}"
            elif isinstance(node, ast.Call) and ast.unparse(node.func) == "sql" and node.args:
                query = node.args[0]
                if isinstance(query, ast.Constant) and isinstance(query.value, str) and _SHORT_NAME.search(query.value):
                    names[query] = repr(self._with_new_tables(query.value, draft, needed))
        return replace_nodes(code, names)

    def _give_variables(self, draft: Draft) -> None:
        links = draft.recorded.node.links
        if not links and self._last_table:
            self._variables.update([self._last_table])
        for link in links:
            if link.key in self._ids:
                self._variables[draft.turn.graph.steps[link.key].node.variable] = self._ids[link.key]

    def _with_new_tables(self, query: str, draft: Draft, needed: list[int]) -> str:
        """The same for the results that a query names."""
        self._give_variables(draft)
        return _renamed(_SHORT_NAME, query, self._variables, needed, "result{}")

    def _with_new_names(self, text: str, draft: Draft, needed: list[int]) -> str:
        """A plan runs as one turn, in which a result's lasting name would mean another or nothing."""
        keys = self._keys | {f"step{link.id}_result": link.key for link in draft.recorded.node.links}
        ids = {name: self._ids[key] for name, key in keys.items() if key in self._ids}
        return _renamed(NAME, text, ids, needed, "step{}_result")

    def _reads_written_file(self, recorded: StepState) -> bool:
        written: set[str] = set()
        for each in self.drafts:
            written.update(each.recorded.outcome.artifacts)
        return any(source.path in written for source in recorded.outcome.sources)

    def _borrowed(self, draft: Draft) -> list[str]:
        if draft.turn.is_given:
            return []
        actions = [action for action in draft.actions if draft.step.run and action.kind == draft.language]
        for action in actions[:1] or [RecordedAction("task", draft.step.task)]:
            borrowing = Borrowing(action, draft.turn, None)
            for earlier in reversed(self.drafts):
                seen = _seen(earlier)
                if not could_be_read(draft.turn, seen, draft.recorded):
                    continue
                value = borrowing.taken_from(seen, None, is_input=is_input(draft.turn, seen, draft.recorded))
                if value:
                    source = f"the result of step {earlier.step.id}"
                    return [f"holds {value}, which seems to come from {source}, and will not follow new data."]
        return []


def _renamed(pattern: re.Pattern[str], text: str, ids: dict[str, int], needed: list[int], form: str) -> str:
    """Each name that has a step in `ids` takes that `form`, and the step is added to `needed`."""

    def new_name(match: re.Match[str]) -> str:
        step_id = ids.get(match[0].lower())
        if step_id is None:
            return match[0]
        needed.append(step_id)
        return form.format(step_id)

    return pattern.sub(new_name, text)


def _lost_branches(recorded: StepState, turn: Turn) -> list[str]:
    notes = []
    for later in turn.graph.steps.values():
        if later.is_passed_over and any(link.key == recorded.node.key for link in later.node.links):
            name = f"{later.node.send_to}: {one_line(later.node.task, 60)}"
            notes.append(f"leads to a step that was skipped ({name}). That branch is not in this file.")
    return notes


def _seen(draft: Draft) -> Seen:
    return Seen(draft.turn.number, draft.recorded, draft.actions, draft.recorded.outcome.value)


def _task(recorded: StepState, turn: Turn, ids: dict[int, int]) -> str:
    """With the request written out, and the file's ids. Braces that were only text stay so."""

    def rewritten(match: re.Match[str]) -> str:
        if match[0] == "{input}":
            return re.sub(r"\{([^{}\s]+)\}", r"{ \1 }", turn.request)
        if match[1] and int(match[1]) in ids:
            return f"{{result:{ids[int(match[1])]}{match[2] or ''}}}"
        if match[1]:
            return "(nothing)"
        if match[3] == "item" or match[3] in recorded.node.params:
            return match[0]
        return IN_BRACES.sub(r"{ \1 }", match[0])

    return _REFERENCE.sub(rewritten, recorded.node.task).strip()


def _when(when: When | None, ids: dict[int, int]) -> When | None:
    kept = {}
    for tested, values in conditions_in(when).items():
        if tested.step in ids:
            kept[str(replace(tested, step=ids[tested.step]))] = values
    return kept or None


def _run(language: str, by_item: Actions) -> str | None:
    """A fork has one only if its elements' differ in nothing but the element."""
    texts = set()
    for item, actions in by_item.items():
        own = [action.text for action in actions if action.kind == language]
        if not own:
            return None
        text = "\n".join(own) if language in ("python", "bash") else own[-1]
        if item is not None:
            text = with_parameter(language, text, Parameter("item", item, item))
        texts.add(text)
    return texts.pop() if len(texts) == 1 else None
