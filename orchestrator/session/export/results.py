"""Give an exported program's results the names by which its later steps know them."""

from collections.abc import Iterator, Sequence

from orchestrator.core.graph import StepState
from orchestrator.core.mentions import is_named
from orchestrator.core.named_results import names_in, results_of
from orchestrator.core.state import Turn
from orchestrator.session.recipe import all_actions, recipes


class ResultNames:
    def __init__(self, turns: Sequence[Turn]) -> None:
        self._texts: dict[int, str] = {}  # the code and queries of each step, by its key
        for _, recipe in recipes(turns):
            for step, by_item in recipe:
                self._texts[step.node.key] = "\n".join(action.text for action in all_actions(by_item))
        self._used = set(names_in("\n".join(self._texts.values())))

    def after(self, turn: Turn, step: StepState, *, has_variable: bool) -> Iterator[str]:
        """`has_variable` says whether the step's own code has left its table in its variable."""
        result = next((each for each in results_of(turn) if each.key == step.node.key), None)
        if result is None:
            return
        variable, table = step.node.variable, result.outcome.table
        if has_variable:
            if result.name in self._used:
                yield f"{result.name} = {variable}.copy()"
            return
        values: dict[str, object] = {}
        if result.name in self._used:
            values[result.name] = result.plain_value
        if any(self._names(later, variable) for later in step.dependents):
            values[variable] = result.outcome.value
        for name, value in values.items():
            written = repr(value)
            if table:
                written = f"pd.DataFrame({list(table.rows)!r}, columns={list(table.columns)!r})"
            yield f"{name} = {written}  # as the session had it; this is not worked out again"

    def _names(self, step: StepState, variable: str) -> bool:
        return is_named(variable, self._texts.get(step.node.key, "").replace(".", " "))
