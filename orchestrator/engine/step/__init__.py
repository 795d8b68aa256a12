"""One step as its worker sees it. All that the worker asks or does through it is recorded."""

from orchestrator.core.mentions import is_named
from orchestrator.engine.step.acting import StepActions
from orchestrator.engine.step.asking import StepCalls
from orchestrator.engine.step.task import Input
from orchestrator.text import one_line


class StepContext(StepCalls, StepActions):
    """Joins the parts in this package: the task, the history, prompts, model calls and actions."""

    @property
    def warnings(self) -> tuple[str, ...]:
        """Of inputs that the step did not get whole."""
        name = self._worker.name
        cut = [each for each in self.inputs if each.is_cut]
        partial = dict.fromkeys([*self._shortened, *cut])
        warnings = []
        for each in sorted(partial, key=lambda each: each.task):
            if not self._was_used_by_name(each):
                warnings.append(f'{name} saw only part of the result of "{one_line(each.task, 60)}".')
        if self._has_left_out:
            warnings.append(f"{name}'s earliest results no longer fitted its model's window, and were left out.")
        return tuple(warnings)

    def _was_used_by_name(self, given: Input) -> bool:
        """Code that names an input's variable has all of it."""
        return bool(given.variable) and is_named(given.variable, self.last_action.replace(".", " "))
