"""A worker that answers from the catalogue's tables, and says how far its answer is to be believed."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

from orchestrator.plugin import Data, Folders, Message, Outcome, StepContext, Worker, one_line
from orchestrator.workers.marks import LOOKS, LOOKS_OPTION, half_done
from orchestrator.workers.sql.agreement import by_agreement
from orchestrator.workers.sql.asking import Asking, ShortAsking, asking_for
from orchestrator.workers.sql.odds import by_odds
from orchestrator.workers.sql.readings import with_readings
from orchestrator.workers.sql.teaching import teach
from orchestrator.workers.sql.verdict import Attempt, Trials, Verdict, with_unread

_WAS_KEPT = "The query was kept for this question in ORCHESTRATOR.yaml, and no model was asked."
_NO_LONGER_RUNS = (
    "The query that is kept for this question no longer runs, so the model was asked. {cause} "
    "If the new answer is right, /keep puts its query in the old one's place."
)


class SqlWorker(Worker):
    description = (
        "Answers a question from the tables, with SQL: any count, total, mean, share, ranking, list or lookup. "
        "It finds the tables itself."
    )
    options_schema: ClassVar[dict[str, Any]] = Data.options_schema | {
        "attempts": {"type": "integer", "minimum": 1, "maximum": 9},
        **LOOKS_OPTION,
    }
    language = "sql"
    reads = "tables"
    single_call = True
    repeatable = True
    supports_dry_run = True

    def __init__(self, name: str, options: Mapping[str, Any], folder: Path) -> None:
        super().__init__(name, options, folder)
        self.data = Data(options)
        self.secrets = self.data.secrets
        self.acts = not self.approve  # a team that wants to be asked is asked before the first attempt
        self.is_portable = "databases" not in options
        self._seconds = self.timeout or 60
        self._looks: int = options.get("looks", LOOKS)

    async def prepare(self, folders: Folders) -> None:
        await self.data.prepare(folders)

    async def check(self) -> list[str]:
        return await self.data.check()

    async def close(self) -> None:
        await self.data.close()

    async def run(self, step: StepContext) -> Outcome:
        if step.lesson:
            return await teach(step, self.data, step.lesson, self._seconds)
        if step.kept_query:
            return await self._as_kept(step)
        return await self._ask_model(step)

    async def _as_kept(self, step: StepContext) -> Outcome:
        """The user has vouched for the query, which settles the question but not what a file leaves open."""
        outcome = await self.redo(step, "sql", step.kept_query)
        if outcome.error:
            warning = _NO_LONGER_RUNS.format(cause=one_line(outcome.error, 300))
            step.notify(warning)  # at once, as the model may be slow or out of reach
            asked = await self._ask_model(step)
            return replace(asked, warnings=(warning, *asked.warnings))
        asking = await asking_for(step, self.data)
        query = step.kept_query
        if outcome.table and outcome.table.private:
            query = await step.look("private values", partial(self.data.without_private_values, step, query))
        memory = (asking.question, Message("assistant", await asking.as_own(query)))
        of_files = tuple(replace(reading, memory=memory) for reading in outcome.readings if reading.file)
        return replace(outcome, check="confirmed", how=(*outcome.how, _WAS_KEPT), readings=of_files, memory=memory)

    async def _ask_model(self, step: StepContext) -> Outcome:
        refusal = step.out_of_reach()
        if refusal and "databases" not in self.options:  # a database may be a file that lies elsewhere
            return refusal
        asking = await asking_for(step, self.data, self._looks)
        if not asking.schema["tables"]:
            return Outcome(with_unread("There is no table here.", asking.schema), missing=True)
        trials = Trials(step, self.data, self._seconds)
        verdict = await self._decide(trials, asking)
        return half_done(await self._finish(trials, verdict, asking), verdict.chosen.cannot)

    async def redo(self, step: StepContext, kind: str, text: str) -> Outcome:
        return await step.act("sql", text, lambda: self.data.query(step, text, self._seconds))

    async def _decide(self, trials: Trials, asking: Asking) -> Verdict:
        if isinstance(asking, ShortAsking) and trials.step.model_profile.gives_odds:
            return await by_odds(trials, asking, self.options.get("attempts", 4))
        return await by_agreement(trials, asking, self.options.get("attempts", 3), self._looks)

    async def _finish(self, trials: Trials, verdict: Verdict, asking: Asking) -> Outcome:
        """Run the chosen query for good, and say how far it is to be believed."""
        step, chosen = trials.step, verdict.chosen
        if chosen.outcome.missing and chosen.outcome.error:
            return Outcome(chosen.outcome.error, missing=True)
        if not chosen.outcome.table:
            return chosen.outcome
        outcome = await self.redo(step, "sql", chosen.query)
        if outcome.error:
            return outcome
        outcome = await with_readings(trials, verdict, outcome, asking)
        check = verdict.check
        if check == "confirmed" and (_builds_on_unconfirmed(step, outcome) or _copies_disputed(step, chosen)):
            check = "unchecked"
        return replace(
            outcome,
            check="disputed" if outcome.check == "disputed" else check,
            warnings=(*verdict.warnings, *outcome.warnings),
            memory=(asking.question, chosen.recalled),
        )


def _copies_disputed(step: StepContext, chosen: Attempt) -> bool:
    """A model is sure of a follow-up that only filters its last query anew, however unsure it was of that query."""
    if not step.memory:
        return False
    last = step.memory[-1]
    if _before_filter(last[-1].content) != _before_filter(chosen.recalled.content):
        return False
    earlier = (result.outcome for result in step.results_by_any_name.values())
    return any(outcome.memory == last and outcome.check == "disputed" and outcome.readings for outcome in earlier)


def _before_filter(reply: str) -> str:
    return reply.partition(" WHERE ")[0]


def _builds_on_unconfirmed(step: StepContext, outcome: Outcome) -> bool:
    """A result or a written file may hold what a model read or made up, and a sure query makes that no surer."""
    results = step.results_by_any_name
    for source in outcome.sources:
        is_result = source.name in results and not (source.path or source.url_env)
        if is_result and results[source.name].outcome.check != "confirmed":
            return True
        if source.path in step.files_written and not (step.folders.workspace / source.path).exists():
            return True
    return False
