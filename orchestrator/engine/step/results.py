"""What the session has made before a step: results by name, and files."""

from dataclasses import replace
from functools import cached_property

from orchestrator.core import events as ev
from orchestrator.core.events import Outcome
from orchestrator.core.named_results import NamedResult, files_written, names_in, results_of, worth_listing
from orchestrator.engine.step.host import Host, StepWorker
from orchestrator.engine.step.task import Input, StepTask


class StepResults(StepTask):
    """An earlier result that the task names is given to the step, as a prerequisite's is."""

    def __init__(self, host: Host, worker: StepWorker, job: ev.Job) -> None:
        super().__init__(host, worker, job)
        node = self._state.turn.graph.steps[job.key].node
        self._prerequisites = {link.key for link in node.links}
        asked = [self.results[name] for name in names_in(self.task) if name in self.results]
        self._asked_for = [each for each in asked if each.key not in self._prerequisites]
        for each in self._asked_for:
            self.inputs += (Input(each.task, each.outcome.value, each.name, each.outcome.is_cut),)

    @cached_property
    def results(self) -> dict[str, NamedResult]:
        """Those of earlier turns and of its prerequisites, by their lasting names."""
        *earlier, current = self._state.turns
        results = []
        for turn in earlier:
            results += results_of(turn)
        results += [each for each in results_of(current) if each.key in self._prerequisites]
        return {each.name: each for each in results}

    @property
    def given_results(self) -> list[NamedResult]:
        """Those of its prerequisites, and those that its task names."""
        return [each for each in self.results.values() if each.key in self._prerequisites or each in self._asked_for]

    @property
    def other_results(self) -> list[NamedResult]:
        """The latest of those that it was not given."""
        given = {each.name for each in self.given_results}
        return [each for each in worth_listing(self._state.turns[:-1]) if each.name not in given]

    @property
    def results_by_any_name(self) -> dict[str, NamedResult]:
        """Also under the names that hold for this step alone, such as `result1`."""
        steps, given_tables = self._state.turn.graph.steps, super().table_outcomes
        names = dict(self.results)
        for result in self.results.values():
            if result.key in self._prerequisites and result.key in steps:
                node = steps[result.key].node
                names[node.variable] = names[f"step{node.id}_result"] = result
            for name, (_, outcome) in given_tables.items():
                if outcome is result.outcome:
                    names[name] = result
        return names

    @property
    def files_written(self) -> list[str]:
        """By the session's steps, the latest last."""
        return files_written(self._state.turns)

    @property
    def files_given(self) -> list[str]:
        """Those that were written for the results that it is given."""
        files: list[str] = []
        for each in self.given_results:
            files += each.outcome.artifacts
        return files

    @property
    def table_outcomes(self) -> dict[str, tuple[str, Outcome]]:
        """With those that the task names, which take the place of the last turn's table."""
        asked = {}
        for each in self._asked_for:
            if each.table:
                asked[each.name] = (each.task, replace(each.outcome, table=each.table))
        if asked and not self._prerequisites:
            return asked
        return super().table_outcomes | asked
