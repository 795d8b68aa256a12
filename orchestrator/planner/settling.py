"""Decide in code what a small local model would have no real choice about. Asking it costs a third of the turn."""

import re
from dataclasses import replace

from orchestrator.errors import CORRECTED
from orchestrator.events import Planned, TurnEnded
from orchestrator.plan import Dependency, Step, as_task
from orchestrator.planner.narrowing import before_prose, left_open
from orchestrator.revision import revise
from orchestrator.schedule import give_up
from orchestrator.state import State
from orchestrator.text import FILE_NAME

_FOLLOWS = re.compile(r"\b(?:follow|carry out) (?:\w+ ){0,2}(?:instructions|steps|directions)|do what it says", re.I)
_LONGEST_INSTRUCTION = 1000  # characters


def settled(state: State) -> Planned | TurnEnded | None:
    """None if the Planner has to be asked."""
    turn = state.turn
    if turn.rounds:
        return _after_results(state)
    workers, stops = left_open(state)
    if not workers:
        return _question(turn.request, stops[0])
    if len(workers) != 1 or stops:
        return None
    steps = [Step(1, "{input}", workers[0])]
    writers = [name for name in state.writers if name not in workers]
    if writers and (first := before_prose(turn.request)):
        steps = [Step(1, as_task(first), workers[0]), Step(2, "{input}", writers[0], (Dependency(1),))]
    return _planned(state, steps)


def _question(request: str, stop: str) -> TurnEnded:
    if stop == "Clarification":
        return TurnEnded("Clarification", "What exactly should be done, and to what?")
    names = " or ".join(FILE_NAME.findall(request)[:5])
    missing = f"There is no {names} in the workspace." if names else "I can see only the files in the workspace."
    return TurnEnded("AdditionalInformation", f"{missing} Put the file there, and give me its name.")


def _after_results(state: State) -> Planned | TurnEnded | None:
    turn = state.turn
    steps = list(turn.graph.work())
    failed = [step for step in steps if step.status == "failed"]
    is_corrected = any(CORRECTED in step.outcome.text for step in failed)
    if failed and not is_corrected and sum(not card.writes for card in state.rules.cards) == 1:
        # It cannot reword a task, so it could only send the same words to the same worker.
        return give_up(turn, f"{failed[-1].node.send_to} could not do it.")
    if not (steps and steps[-1].status == "done" and _FOLLOWS.search(turn.request)) or state.rules.review == "always":
        return None
    last, text = steps[-1], steps[-1].outcome.output
    known = "\n".join([turn.request, *(step.outcome.output for step in steps[:-1])])
    leads_on = any(name in turn.files and name not in known for name in FILE_NAME.findall(text))
    if leads_on and len(text) <= _LONGEST_INSTRUCTION and turn.rounds < state.rules.limits.rounds:
        return _planned(state, [Step(last.node.id + 1, f"{{result:{last.node.id}}}", last.node.send_to)])
    return TurnEnded("Completed", text) if text.strip() else None


def _planned(state: State, steps: list[Step]) -> Planned:
    return replace(revise(state, steps), review=bool(_FOLLOWS.search(state.turn.request)))
