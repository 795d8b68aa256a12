"""A plan, and a team's routes, as plain text or Mermaid."""

from collections.abc import Sequence

from orchestrator.core.plan import PLANNER
from orchestrator.core.result import steps_of
from orchestrator.core.state import State, Turn
from orchestrator.text import one_line

MOST_DRAWN = 50

Branch = tuple[str, Sequence["Branch"]]


def overview(state: State, turn: Turn | None) -> str:
    team, default = state.config.team, state.rules.default_agent
    routes: list[Branch] = [(f"no tag -> {default}", [])]
    for name, options in team["workers"].items():
        intents: list[Branch] = [
            (f'"{intent["description"]}"', [(_fixed(step), []) for step in intent["steps"]])
            for intent in (options["intents"] if options["type"] == "router" else ())
        ]
        routes.append((f"@{name} ({options['type']})", intents))
    routes += [(f"@{PLANNER}", [])] * (default != PLANNER)
    plan = _tree(f"Latest plan: {one_line(turn.opening.message, 64)}", _plan(turn)) if turn else "There is no plan yet."
    return f"{_tree('Routes', routes)}\n\n{plan}"


def mermaid(turn: Turn) -> str:
    lines = ["flowchart LR"]
    for step, shown in zip(turn.graph.steps.values(), steps_of(turn, turn.ending), strict=True):
        node = step.node
        lines.append(f'  s{node.key}["{_label(f"{node.id} {node.send_to}: {shown.task}")} ({shown.status})"]')
        for link in node.links:
            arrow = "-.->" if link.kind == "interactive" else "-->|for each|" if link.key == node.for_each else "-->"
            lines.append(f"  s{link.key} {arrow} s{node.key}")
        for index, child in enumerate((step.children or [])[:MOST_DRAWN]):
            lines.append(
                f'  s{node.key} --- s{node.key}_{index}(["{_label(child.item or str(index))} ({child.status})"])'
            )
    return "\n".join(lines)


def _label(text: str) -> str:
    return "".join(f"#{ord(sign)};" if sign in '"#<>&`' else sign for sign in one_line(text, 60))


def _fixed(step: dict[str, object]) -> str:
    return f"{step['id']} {step['send_to']}: {step['task']}" + (
        f", for each of {step['for_each']}" if "for_each" in step else ""
    )


def _plan(turn: Turn) -> list[Branch]:
    branches: list[Branch] = []
    for step, shown in list(zip(turn.graph.steps.values(), steps_of(turn, turn.ending), strict=True))[:MOST_DRAWN]:
        after = ", ".join(str(link.id) for link in step.node.links)
        children: list[Branch] = [
            (f"[{n}] {one_line(child.item or '', 50)} ({child.status})", [])
            for n, child in enumerate(step.children or ())
        ]
        label = (
            f"{shown.id} {shown.send_to}: {one_line(shown.task, 40)} ({shown.status}{', after ' * bool(after)}{after})"
        )
        branches.append((label, children[:MOST_DRAWN]))
    return branches


def _tree(title: str, branches: Sequence[Branch], indent: str = "") -> str:
    lines = [title]
    for number, (label, inner) in enumerate(branches, 1):
        joint, below = ("└── ", "    ") if number == len(branches) else ("├── ", "│   ")
        lines.append(indent + joint + _tree(label, inner, indent + below))
    return "\n".join(lines)
