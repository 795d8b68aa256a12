"""What a turn shares with the turns that are taken inside its steps, by a team or a workflow."""

from dataclasses import dataclass, replace

from orchestrator.core import events as ev
from orchestrator.core.state.jobs import Action, Jobs
from orchestrator.core.state.spending import Spending
from orchestrator.core.state.turn import Turn


@dataclass(frozen=True, slots=True)
class Caller:
    """The user's own turn, as one that is nested in it needs to know it. Workers go by their full names."""

    number: int
    request: str
    file_readings: tuple[ev.FileReading, ...]
    spending: Spending
    refused: set[tuple[str, str | None]]
    uncertain: dict[tuple[str, str], Action]  # may have taken effect, so they are not repeated unasked

    def jobs_for(self, prefix: str) -> Jobs:
        """How the jobs of a team whose workers' full names begin with `prefix` start out."""
        jobs = Jobs(refused=self.refused)
        for (name, text), action in self.uncertain.items():
            if name.startswith(prefix):
                jobs.latest_actions[name.removeprefix(prefix), text] = action
        return jobs


def uncertain_in(jobs: Jobs, prefix: str) -> dict[tuple[str, str], Action]:
    found = {}
    for (name, text), action in jobs.latest_actions.items():
        if action.outcome is None:
            is_uncertain = action.job not in jobs.running
        else:
            is_uncertain = action.outcome.failure in ("timeout", "uncertain")
        if is_uncertain:
            found[prefix + name, text] = action
    return found


def note_inner_action(turn: Turn, event: ev.Nested, inner: Turn, prefix: str) -> None:
    """List a nested action among the turn's own, under the job that it is nested in."""
    action, copies = ev.innermost(event), turn.jobs.running[event.job].inner_actions
    if isinstance(action, ev.ActionStarted):
        latest = inner.actions[-1]
        copy = copies[*ev.path_to(event), action.job] = replace(latest, job=event.job, worker=prefix + latest.worker)
        turn.actions.append(copy)
    elif isinstance(action, ev.ActionFinished):
        copy = copies.pop((*ev.path_to(event), action.job))
        copy.outcome = action.outcome
        if copy.kind != "trial":
            turn.collect(action.outcome)


def note_inner_ending(turn: Turn, job: ev.Job, prefix: str) -> None:
    """So that another step does not repeat what this one's steps may have done."""
    for inner in turn.inner[job]:
        for (name, text), action in inner.jobs.latest_actions.items():
            turn.jobs.latest_actions[prefix + name, text] = replace(action, job=job)
