"""The optional critic, which judges each result as complete, as one to amend, or as a reason to replan."""

from collections.abc import Awaitable, Callable
from dataclasses import asdict, replace
from pathlib import Path

from orchestrator.core.events import Job, Outcome
from orchestrator.core.json_schema import object_schema
from orchestrator.core.plan import CRITIC, critic_of
from orchestrator.engine.output import run_with_output
from orchestrator.engine.step import StepContext
from orchestrator.engine.step.host import Host
from orchestrator.engine.worker import Worker
from orchestrator.errors import ModelError, StepError

_FEEDBACK = {"type": "string"}
_VERDICT = {"type": "string", "enum": ["complete", "amend", "replan"]}
_SCORE = {"type": "integer", "enum": list(range(1, 11))}
_REASONS_FIRST = object_schema(feedback=_FEEDBACK, verdict=_VERDICT, score=_SCORE)
_VERDICT_FIRST = object_schema(verdict=_VERDICT, feedback=_FEEDBACK, score=_SCORE)


async def run_with_critic(
    host: Host, worker: Worker, job: Job, attempt: Callable[[StepContext], Awaitable[Outcome]]
) -> tuple[Outcome, int]:
    """The step's outcome once it fits its `output` and any critic is content; and its score, or 0."""
    step = StepContext(host, worker, job)
    name, role = CRITIC, host.config.critic
    if worker.name in host.config.own_critics:
        name, role = critic_of(worker.name), host.config.own_critics[worker.name]
    elif worker.card.delegates:  # the steps inside have been judged, or are another team's to judge
        role = None
    for _ in range(step.attempts):
        outcome = await run_with_output(worker, step, attempt)
        if role is None or outcome.error or outcome.steps or outcome.question or outcome.missing:
            return outcome, 0
        critic = StepContext(host, Worker(name, asdict(role), Path()), job)
        shown = critic.render("critic/result", outcome=outcome, code=step.last_action)
        schema = _VERDICT_FIRST if critic.model_profile.imitates else _REASONS_FIRST
        try:
            judged = await critic.ask_json(critic.render("critic/system", schema=schema), shown, schema)
        except (ModelError, StepError) as error:
            return replace(outcome, warnings=(*outcome.warnings, f"The critic could not judge a result. {error}")), 0
        if judged["verdict"] == "complete":
            return outcome, judged["score"]
        step.notify(f"The critic says {judged['verdict']}: {judged['feedback']}")
        if judged["verdict"] == "replan" or not worker.uses_model:  # which would only do the same again
            break
        step.feedback = step.render("critic/feedback", outcome=outcome, feedback=judged["feedback"])
    return replace(outcome, error=f"The critic did not accept this: {judged['feedback']}"), 0
