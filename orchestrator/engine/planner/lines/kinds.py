"""The usual kinds of request. The model names one in a word, and code knows the steps that it takes."""

import re
from dataclasses import dataclass
from pathlib import PurePosixPath

from orchestrator.core.events import TableSummary
from orchestrator.core.mentions import files_missing, files_named, is_named
from orchestrator.core.plan import Dependency, Step
from orchestrator.core.state import State
from orchestrator.data.documents import is_document
from orchestrator.engine.planner.lines.roles import Roles, roles_in
from orchestrator.engine.planner.lines.syntax import LARGE_TEAM

OWN_WORDS = "{input}"
QUERY, LOOKUP, PROGRAM, WRITE = "Query", "Lookup", "Program", "Write"
CHART, SAVE, RULE = "Chart", "Save", "Rule"
FORMATTED = "Formatted"  # a program whose result the Planner then puts into the user's format
TEACH = "Teach"  # the analyst makes a lesson of the user's words
ASK = "Ask "  # with the name of a worker that has none of the usual parts
# Where a query would guess at a rule that the user pointed to, the model still says Query. Then a Rule must follow.
BEFORE_RULE = f"{QUERY}\n"

_REPLY = re.compile(rf"(\w+|{ASK}[^\s:,]+)(?:: (.+))?")


@dataclass(frozen=True, slots=True)
class Kind:
    first: str  # the worker
    then: str = ""  # a second one, which gets the first's result and the user's own words


def kinds_for(roles: Roles) -> dict[str, Kind]:
    """By label. A team has those whose workers it has."""
    workers = {
        QUERY: roles.analyst,
        LOOKUP: roles.reader,
        PROGRAM: roles.coder,
        FORMATTED: roles.coder,
        WRITE: roles.writer,
        TEACH: roles.analyst,
    }
    kinds = {label: Kind(worker) for label, worker in workers.items() if worker}
    presenter = roles.charter or roles.coder
    if roles.analyst and presenter:
        kinds[CHART] = kinds[SAVE] = Kind(roles.analyst, then=presenter)
    if roles.analyst and roles.reader:
        kinds[RULE] = Kind(roles.reader, then=roles.analyst)
    if len(roles.others) < LARGE_TEAM:
        kinds |= {f"{ASK}{name}": Kind(name) for name in roles.others}
    return kinds


def open_kinds(state: State) -> dict[str, bool]:
    """The labels that fit this request, each with whether the model must write the first task out."""
    turn = state.turn
    if turn.plans.rounds:
        return {}
    kinds = kinds_for(roles_in(state.rules.cards))
    labels = [label for label in kinds if label not in _ruled_out(state)]
    return {label: bool(kinds[label].then) or not _own_words_will_do(label, state) for label in labels}


def read_kind(state: State, text: str, first_id: int) -> list[Step]:
    """No steps, if the reply is in another form."""
    found = _REPLY.fullmatch(text.strip().removeprefix(BEFORE_RULE))
    kinds = kinds_for(roles_in(state.rules.cards))
    if not found or found[1] not in kinds:
        return []
    label, task = found.groups()
    if text.strip().casefold() == f"{RULE}: {state.turn.request.strip()}".casefold():
        label = LOOKUP  # the rule is all that was asked for
    kind = kinds[label]
    steps = [Step(first_id, task or OWN_WORDS, kind.first)]
    if kind.then:
        steps.append(Step(first_id + 1, OWN_WORDS, kind.then, (Dependency(first_id),)))
    return steps


def documents_named(state: State, *, by_stem: bool = True) -> list[str]:
    """A name without its ending counts too, unless it is also a word of a table's or a column's name."""
    turn = state.turn
    tables = {table.source for table in turn.catalogue.tables}
    documents = [name for name in turn.files if is_document(name) and name not in tables]
    named = list(files_named(turn.request, documents))
    if by_stem:
        of_tables = " ".join(_spaced(name) for table in turn.catalogue.tables for name in _names_in(table))
        for name in documents:
            stem = _spaced(PurePosixPath(name).stem)
            if is_named(stem, _spaced(turn.request)) and not is_named(stem, of_tables):
                named.append(name)
    return named


def _names_in(table: TableSummary) -> list[str]:
    return [PurePosixPath(table.source).stem, table.part, *table.names]


def _spaced(name: str) -> str:
    return name.replace("_", " ").replace("-", " ")


def absent_files(state: State) -> list[str]:
    turn = state.turn
    return [name for name, nearest in files_missing(turn.request, turn.files).items() if not nearest]


def _ruled_out(state: State) -> set[str]:
    roles = roles_in(state.rules.cards)
    ruled_out = set()
    if not any(map(is_document, state.turn.files)):
        ruled_out.add(RULE)
    if absent_files(state) and (roles.charter or roles.coder):
        ruled_out.add(QUERY)  # it can neither read nor write that file
    if files_named(state.turn.request, state.turn.files):
        ruled_out.add(WRITE)  # a writer cannot open it
    return ruled_out


def _own_words_will_do(label: str, state: State) -> bool:
    """A later message may refer to an earlier one. Only the analyst recalls enough to make that out."""
    turn = state.turn
    if turn.is_alone or label == TEACH:
        return True
    if turn.opening.context:
        return label == QUERY
    before = state.turns[-2].ending
    return label == QUERY and not (before and before.stop == "Clarification" and not before.lesson)
