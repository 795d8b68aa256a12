"""Events as logs under `orchestrator.<component>`: INFO for the lifecycle, DEBUG for decisions, 5 for prompts."""

import logging

from orchestrator.core import events as ev
from orchestrator.core.state import State
from orchestrator.text import one_line

PROMPTS = 5
COMPONENTS = ("session", "planner", "engine", "worker", "model")
_session, _planner, _engine, _worker, _model = (logging.getLogger(f"orchestrator.{name}") for name in COMPONENTS)


def log(state: State, event: ev.Event | ev.Signal) -> None:
    match event:
        case ev.Nested(job, inner):
            log(state.inside(job), inner)
        case ev.StepStarted(job):
            node = state.turn.graph.steps[job.key].node
            _engine.info("step %s%s goes to %s", node.id, _index_of(job), state.full_name(node.send_to))
        case ev.StepFinished(job, status):
            node = state.turn.graph.steps[job.key].node
            _engine.info("step %s%s is %s", node.id, _index_of(job), status)
        case ev.TurnStarted(message):
            _session.info("turn %d starts: %s", state.turn.number, one_line(message, 200))
        case ev.TurnEnded(stop):
            _session.info("turn %d ends in %s", state.turn.number, stop)
        case ev.Planned() if _planner.isEnabledFor(logging.DEBUG):
            _log_plan(event)
        case ev.ReplyRejected(complaint):
            _planner.debug("reply sent back: %s", complaint)
        case ev.ActionFinished(job, outcome) if _worker.isEnabledFor(logging.DEBUG):
            action = state.turn.jobs.running[job].actions[-1]
            _worker.debug(
                "%s, %s: %s -> %s", action.worker, action.kind, one_line(action.text, 200), one_line(outcome.text, 300)
            )
        case ev.ApprovalAnswered(_, verdict):
            _worker.debug("approval: %s", verdict)
        case ev.Compacted(role, dropped, window):
            _model.debug("%s leaves out %d entries of its history, to fit %d tokens", role, dropped, window)
        case ev.ModelCalled(role=role):
            _model.info("%s called %s: %.1f s, %s", role, event.model, event.seconds, event.usage)
            if _model.isEnabledFor(PROMPTS):
                for sent in state.exchanges[role]:
                    _model.log(PROMPTS, "%s [%s]\n%s", role, sent.role, sent.content)


def _log_plan(planned: ev.Planned) -> None:
    _planner.debug("reasoning: %s", planned.reasoning or "none given")
    for node in planned.plan:
        ids = "+".join(map(str, node.ids))
        after = ", ".join(f"{link.id} ({link.kind})" for link in node.links) or "nothing"
        _planner.debug("step %s for %s, after %s: %s", ids, node.send_to, after, node.task)


def _index_of(job: ev.Job) -> str:
    if job.index is None:
        return ""
    return f"[{job.index}]"
