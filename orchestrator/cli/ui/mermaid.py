"""A plan as a Mermaid flowchart."""

from collections.abc import Sequence

from orchestrator.core.result import StepResult
from orchestrator.text import one_line

MOST_CHILDREN = 50


def mermaid(plan: Sequence[StepResult]) -> str:
    return "\n".join(["flowchart LR", *_lines(plan, "s")])


def _lines(plan: Sequence[StepResult], prefix: str) -> list[str]:
    lines = []
    for step in plan:
        node = f"{prefix}{step.key}"
        lines.append(f'  {node}["{_label(f"{step.id} {step.send_to}: {step.label}")} ({step.status})"]')
        for link in step.links:
            arrow = "-->|for each|" if link.key == step.forks_over else "-->"
            lines.append(f"  {prefix}{link.key} {'-.->' if link.kind == 'interactive' else arrow} {node}")
        for index, child in enumerate((step.children or ())[:MOST_CHILDREN]):
            lines.append(f'  {node} --- {node}_{index}(["{_label(child.item or str(index))} ({child.status})"])')
        if step.steps:
            lines += [f'  subgraph {node}_in["{_label(step.send_to)}"]', *_lines(step.steps, f"{node}s"), "  end"]
            lines.append(f"  {node} --- {node}_in")
    return lines


def _label(text: str) -> str:
    return "".join(f"#{ord(sign)};" if sign in '"#<>&`' else sign for sign in one_line(text, 60))
