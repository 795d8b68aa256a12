"""A worker that answers from the catalogue's tables, and says how far its answer is to be believed."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

from orchestrator.plugin import Data, Folders, Outcome, StepContext, Worker
from orchestrator.workers.sql.agreement import by_agreement
from orchestrator.workers.sql.asking import Asking, ShortAsking, asking_for
from orchestrator.workers.sql.odds import by_odds
from orchestrator.workers.sql.readings import with_readings
from orchestrator.workers.sql.verdict import Trials, Verdict, with_unread


class SqlWorker(Worker):
    description = (
        "Answers a question from the tables, with SQL: any count, total, mean, share, ranking, list or lookup. "
        "It finds the tables itself."
    )
    options_schema: ClassVar[dict[str, Any]] = Data.options_schema | {
        "attempts": {"type": "integer", "minimum": 1, "maximum": 9}
    }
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

    async def prepare(self, folders: Folders) -> None:
        await self.data.prepare(folders)

    async def check(self) -> list[str]:
        return await self.data.check()

    async def close(self) -> None:
        await self.data.close()

    async def run(self, step: StepContext) -> Outcome:
        refusal = step.out_of_reach()
        if refusal and "databases" not in self.options:  # a database may be a file that lies elsewhere
            return refusal
        asking = await asking_for(step, self.data)
        if not asking.schema["tables"]:
            return Outcome(with_unread("There is no table here.", asking.schema), missing=True)
        trials = Trials(step, self.data, self._seconds)
        verdict = await self._decide(trials, asking)
        return await self._finish(trials, verdict, asking)

    async def redo(self, step: StepContext, kind: str, text: str) -> Outcome:
        return await step.act("sql", text, lambda: self.data.query(step, text, self._seconds))

    async def _decide(self, trials: Trials, asking: Asking) -> Verdict:
        if isinstance(asking, ShortAsking) and trials.step.model_profile.gives_odds:
            return await by_odds(trials, asking, self.options.get("attempts", 4))
        return await by_agreement(trials, asking, self.options.get("attempts", 3))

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
        return replace(
            outcome,
            check="disputed" if outcome.check == "disputed" else verdict.check,
            warnings=(*verdict.warnings, *outcome.warnings),
            memory=(asking.question, chosen.recalled),
        )
