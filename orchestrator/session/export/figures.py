"""Where things go in the page's two drawings: the plan's graph and the timeline."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from orchestrator.core import events as ev
from orchestrator.core.result import StepResult
from orchestrator.core.state import Turn

BOX_WIDTH, BOX_HEIGHT, ACROSS, DOWN = 190, 46, 230, 60
MOST_DRAWN = 200


@dataclass(frozen=True, slots=True)
class Box:
    x: int
    y: int
    step: StepResult


@dataclass(frozen=True, slots=True)
class Graph:
    boxes: list[Box]
    edges: list[tuple[str, str]]  # an SVG path, and the edge's kind
    width: int
    height: int


@dataclass(frozen=True, slots=True)
class Bar:
    label: str
    status: str
    start: float  # seconds into the turn
    seconds: float


def graph(steps: Sequence[StepResult]) -> Graph:
    """Each step stands one column to the right of its last prerequisite."""
    boxes: dict[int, Box] = {}
    edges: list[tuple[str, str]] = []
    rows = Counter[int]()
    for step in steps[:MOST_DRAWN]:
        sources = [(boxes[link.key], link.kind) for link in step.links if link.key in boxes]
        x = max((source.x + ACROSS for source, _ in sources), default=1)
        box = boxes[step.key] = Box(x, 1 + rows[x] * DOWN, step)
        rows[x] += 1
        for source, kind in sources:
            left, top, bottom = source.x + BOX_WIDTH, source.y + BOX_HEIGHT // 2, box.y + BOX_HEIGHT // 2
            edges.append((f"M{left} {top} C{left + 25} {top} {x - 25} {bottom} {x} {bottom}", kind))
    return Graph(
        list(boxes.values()), edges, max(rows, default=0) + BOX_WIDTH + 2, max(rows.values(), default=0) * DOWN
    )


def timeline(turn: Turn, events: Sequence[ev.Event]) -> list[Bar]:
    bars, started, origin = [], {}, turn.opening.at
    for event in events:
        match event:
            case ev.ModelCalled(job=None):
                bars.append(Bar(event.role, "planner", max(0, event.at - event.seconds - origin), event.seconds))
            case ev.StepStarted(job):
                started[job] = event.at
            case ev.StepFinished(job, status):
                node = turn.graph.steps[job.key].node
                label = f"{node.id}{'' if job.index is None else f'[{job.index}]'} {node.send_to}"
                bars.append(Bar(label, status, started[job] - origin, event.at - started[job]))
    return sorted(bars, key=lambda bar: bar.start)[:MOST_DRAWN]
