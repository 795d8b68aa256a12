"""Keep an answer's question and query in ORCHESTRATOR.yaml, and know the question when it comes again."""

from pathlib import Path

from orchestrator.core.addressing import split_tag
from orchestrator.core.graph import StepState
from orchestrator.core.lessons import fenced
from orchestrator.core.named_results import files_written
from orchestrator.core.result import basis_of
from orchestrator.core.state import State, Turn
from orchestrator.data import folder_file
from orchestrator.engine.loop import keeper_of
from orchestrator.errors import UsageError

_COMMAND = "/keep"
_FROM_CODE = (
    "The last answer came from code, which may rest on this session's own variables, and a kept question has none. "
    "Ask the worker that writes queries, or keep the code with /save."
)


def is_keep(message: str) -> bool:
    return message.split(maxsplit=1)[:1] == [_COMMAND]


def kept_query_for(message: str, state: State, workspace: Path) -> str:
    """It is empty unless the message is a kept question."""
    tag, request = split_tag(message)
    kept = folder_file.load(workspace).question(request)
    if kept is None or keeper_of(state, tag) is None:
        return ""
    return kept.sql


def keep(message: str, state: State, workspace: Path) -> str:
    """For `/keep`, or `/keep QUESTION`. It blocks, and returns what to tell the user. Raises OrchestratorError."""
    from orchestrator.data.sql.keeping import fixed_dates  # sqlglot is slow to import
    from orchestrator.session.wording import question_of

    turn, step, query = _last_query(state)
    given = " ".join(message.split()[1:])
    question = given or question_of(state.turns, turn, step)
    earlier = folder_file.load(workspace).question(question)
    folder_file.keep_question(workspace, question, query)

    parts = [f"Kept in {folder_file.NAME}. This question now runs with no model:", question, fenced(query, "sql")]
    if earlier and earlier.sql != query.strip():
        parts += ["It replaces the query that was kept for it:", fenced(earlier.sql, "sql")]
    if not given and question != " ".join(turn.request.split()):
        parts.append("The question is written out so that it stands alone. /keep QUESTION keeps it in your own words.")
    dates = fixed_dates(query)
    if dates:
        parts.append(f"The query has a fixed date, which will not move on with the calendar: {', '.join(dates[:6])}.")
    return "\n\n".join(parts)


def _last_query(state: State) -> tuple[Turn, StepState, str]:
    from orchestrator.session.wording import queries_of

    if not state.turns:
        raise UsageError("There is nothing to keep yet. Ask a question about your tables first.")
    turn = state.turn
    if state.lesson_on_offer:
        raise UsageError("There is no query to keep. To save what was proposed, reply yes.")
    if turn.ending is None or turn.ending.stop != "Completed":
        raise UsageError("The last turn gave no answer, so there is no query to keep.")
    steps = basis_of(turn)
    found = []
    for step in steps:
        found += [(step, query) for query in queries_of(turn, step)]
    coded = [step for step in steps if _ran_code(turn, step)]
    if not found:
        raise UsageError(_FROM_CODE if coded else "The last answer has no query, so there is nothing to keep.")
    if len(found) > 1:
        raise UsageError(
            f"The last answer has {len(found)} queries, and a kept question has one. "
            "Ask each question by itself, and keep it then."
        )
    step, query = found[0]
    if any(link.key == other.node.key for link in step.node.links for other in coded):
        raise UsageError(_FROM_CODE)
    made = _made_in_session(step, state)
    if made:
        raise UsageError(
            f"The last query uses {made[0]}, which only this session has. Ask the question of your own files."
        )
    return turn, step, query


def _made_in_session(step: StepState, state: State) -> list[str]:
    """The results and the session's files among the tables of its query."""
    workspace = Path(state.config.workspace)
    written = [name for name in files_written(state.turns) if not (workspace / name).exists()]
    sources = [source for source in step.outcome.sources if not source.url_env]
    return [source.path or source.name for source in sources if not source.path or source.path in written]


def _ran_code(turn: Turn, step: StepState) -> bool:
    return any(action.job.key == step.node.key and action.kind in ("python", "bash") for action in turn.actions)
