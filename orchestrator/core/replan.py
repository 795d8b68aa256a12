"""Fit a new `init_plan` onto what a turn has already done, and merge what is left to run."""

import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import asdict, replace
from itertools import count
from typing import Any, get_args

from orchestrator.core.events import Planned
from orchestrator.core.graph import UNSUCCESSFUL, StepState
from orchestrator.core.json_schema import check_json, object_schema
from orchestrator.core.merging import MOST_STEPS, merge
from orchestrator.core.plan import USER, Dependency, Kind, Link, Node, Step, in_order
from orchestrator.core.state import State
from orchestrator.errors import BadReply


def revise(
    state: State,
    init_plan: Sequence[Step],
    reasoning: str = "",
    *,
    direct: bool = False,
    show: Collection[int] = (),
    params: Mapping[str, Any] | None = None,
) -> Planned:
    """Raises BadReply if the steps are no valid graph, or if none of them could start."""
    known = state.turn.graph.by_id
    ended = {step_id for step_id, step in known.items() if step.status != "pending"}
    fresh: dict[int, Step] = {}
    kept: list[int] = []
    passed: dict[int, Step] = {}  # the User's steps that the Planner has reached, and so has done itself

    for step in in_order(init_plan, ended):
        step = _bypass(step, passed)
        before = known.get(step.id)
        if before is not None:
            step = _as_before(step, before)
        settled = fresh.keys().isdisjoint(step.prerequisites())
        if before is not None and settled and _unchanged(step, before):
            if before.is_settled:
                kept.append(before.node.key)
                continue
            if step.send_to == USER:
                passed[step.id] = step
        fresh[step.id] = step

    groups = merge(list(fresh.values()), state.cards, show)
    keys = _assign_keys(groups, known, state.next_key)
    plan = _validated(state, [_node(group, keys, known) for group in groups], params or state.turn.written.params)
    running = set(keys.values())
    for node in plan:
        kept += [link.key for link in node.links if link.key not in running]
    if not any(_can_start(node, running) for node in plan):
        raise BadReply(
            "No step of this plan can start: each is done already, or is the User's, or waits for the User. "
            "Give a worker something new, or end the turn with a message and a reason code."
        )
    return Planned(tuple(init_plan), plan, tuple(dict.fromkeys(kept)), reasoning, direct=direct)


def _can_start(node: Node, unfinished: set[int]) -> bool:
    return node.send_to != USER and unfinished.isdisjoint(link.key for link in node.links)


def hand_over(state: State, key: int) -> Planned:
    """The fixed steps that a step came back with, merged like any others."""
    outcome = state.turn.graph.steps[key].outcome
    groups = merge(in_order(outcome.steps), state.cards, outcome.show)
    keys = _assign_keys(groups, {}, state.next_key)
    plan = _validated(state, [_node(group, keys, {}) for group in groups], outcome.params)
    return Planned(outcome.steps, plan, takes_over=key)


def _validated(state: State, nodes: Sequence[Node], params: Mapping[str, Any]) -> tuple[Node, ...]:
    """With what each step takes from its plan and its worker."""
    plan = []
    for node in nodes:
        card = state.cards.get(node.send_to)
        output = card.output if card and node.output is None else node.output
        plan.append(replace(node, output=output, params=dict(params)))
    check_json(json.loads(json.dumps(plan, default=asdict)), _merged_plan_schema(state.cards))
    return tuple(plan)


def _merged_plan_schema(workers: Iterable[str]) -> dict[str, Any]:
    number = {"type": "integer"}
    parts = {"type": "array", "minItems": 1, "maxItems": MOST_STEPS}
    node = object_schema(
        key=number,
        send_to={"enum": [*workers, USER]},
        ids=parts | {"items": number},
        tasks=parts | {"items": {"type": "string"}},
        links={"type": "array", "items": object_schema(key=number, id=number, kind={"enum": list(get_args(Kind))})},
        for_each={"type": ["integer", "null"]},
        pattern={"type": "string"},
        output={"type": ["object", "null"]},
        when={"type": ["object", "null"]},
        run={"type": ["string", "null"]},
        params={"type": "object"},
    )
    return {"type": "array", "items": node}


def _unchanged(step: Step, before: StepState) -> bool:
    node = before.node
    tasks = (node.tasks[node.ids.index(step.id)], node.task)
    source = next((link.id for link in node.links if link.key == node.for_each), node.pattern or None)
    if step.when != node.when or step.output not in (None, node.output):
        return False
    return (step.send_to, step.for_each) == (node.send_to, source) and step.task.split() in map(str.split, tasks)


def _as_before(step: Step, before: StepState) -> Step:
    """The Planner cannot write all that a person can, so a step that it lists again keeps what it left out.

    A program that failed is not kept: the worker's model writes another.
    """
    node = before.node
    whole = replace(
        step,
        for_each=node.pattern or step.for_each,
        output=node.output if step.output is None else step.output,
        when=step.when if before.is_passed_over else step.when or node.when,
        run=None if before.status in UNSUCCESSFUL else node.run,
    )
    return whole if _unchanged(whole, before) else step


def _bypass(step: Step, passed: dict[int, Step]) -> Step:
    if not passed:
        return step
    edges: list[Dependency] = []
    for edge in step.depends_on:
        if edge.step in passed:
            edges += map(Dependency, passed[edge.step].prerequisites())
        else:
            edges.append(edge)
    return replace(step, depends_on=tuple(edges))


def _assign_keys(groups: Sequence[Sequence[Step]], known: dict[int, StepState], first: int) -> dict[int, int]:
    """A step takes the place of one that never started, or of its own failed attempt. Any other is new."""
    unused = count(first)
    keys: dict[int, int] = {}
    for group in groups:
        key = _key_taken_over(group[0], known) or next(unused)
        for step in group:
            keys[step.id] = key
    return keys


def _key_taken_over(step: Step, known: dict[int, StepState]) -> int | None:
    before = known.get(step.id)
    if before is None or before.node.id != step.id:
        return None
    is_retry = before.status in UNSUCCESSFUL and _unchanged(step, before)
    if before.status == "pending" or is_retry:
        return before.node.key
    return None


def _node(group: Sequence[Step], keys: dict[int, int], known: dict[int, StepState]) -> Node:
    first = group[0]
    links: dict[int, Link] = {}
    for step in group:
        for needed, kind in step.prerequisites().items():
            if keys.get(needed) == keys[first.id]:
                continue
            if needed in keys:
                if needed not in links or kind == "interactive":
                    links[needed] = Link(keys[needed], needed, kind)
            elif known[needed].is_settled or step.send_to == USER:
                # The Planner has just seen this result, which clears an interactive edge.
                links[needed] = Link(known[needed].node.key, needed)
            else:
                raise BadReply(
                    f"Step {step.id} depends on step {needed}, which did not succeed. "
                    f"List step {needed} again to retry it, or do without it."
                )
    return Node(
        key=keys[first.id],
        send_to=first.send_to,
        ids=tuple(step.id for step in group),
        tasks=tuple(step.task for step in group),
        links=tuple(links.values()),
        for_each=links[first.for_each].key if isinstance(first.for_each, int) else None,
        pattern=first.for_each if isinstance(first.for_each, str) else "",
        output=first.output,
        when=first.when,
        run=first.run,
    )
