"""Give an exported program's results the names by which its later steps know them."""

from collections.abc import Iterator, Sequence

from orchestrator.core.events import ResultTable
from orchestrator.core.graph import StepState
from orchestrator.core.mentions import is_named
from orchestrator.core.named_results import NamedResult, names_in, results_of
from orchestrator.core.state import Turn
from orchestrator.session.recipe import all_actions, recipes


class ResultNames:
    def __init__(self, turns: Sequence[Turn]) -> None:
        self._texts: dict[int, str] = {}  # the code and queries of each step, by its key
        for _, recipe in recipes(turns):
            for step, by_item in recipe:
                # It is a chart's task that names its table.
                texts = [step.node.task if each.kind == "chart" else each.text for each in all_actions(by_item)]
                self._texts[step.node.key] = "\n".join(texts)
        self._used = set(names_in("\n".join(self._texts.values())))

    def tables_of(self, turn: Turn, step: StepState) -> list[tuple[ResultTable | None, str]]:
        """Its table with its lasting name, if the program gives it that."""
        own = [each for each in results_of(turn) if each.key == step.node.key]
        return [(each.table, each.name) for each in own if each.name in self._used]

    def after(self, turn: Turn, step: StepState, *, has_variable: bool) -> Iterator[str]:
        """`has_variable` says whether the step's own code has left its table in its variable."""
        result = next((each for each in results_of(turn) if each.key == step.node.key), None)
        if result is None:
            return
        variable = step.node.variable
        names = [result.name] if result.name in self._used else []
        for name in (f"step{step.node.id}_result", variable):
            if any(self._names(later, name) for later in step.dependents):
                names.append(name)
        for name in names:
            if not has_variable:
                value = _literal(result, is_typed=name != variable)
                yield f"{name} = {value}  # as the session had it; this is not worked out again"
            elif name != variable:
                yield f"{name} = {variable}.copy()"

    def _names(self, step: StepState, name: str) -> bool:
        return is_named(name, self._texts.get(step.node.key, "").replace(".", " "))


def _literal(result: NamedResult, *, is_typed: bool) -> str:
    """Under a name such as `result1`, all but a step's own table is text."""
    table = result.table if is_typed else result.outcome.table
    if table:
        return f"pd.DataFrame({list(table.rows)!r}, columns={list(table.columns)!r})"
    return repr(result.plain_value if is_typed else result.outcome.value)
