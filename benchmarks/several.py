"""Whether requests of several parts get the right workers and kinds of edge. The cases are model-labelled."""

import tempfile
from pathlib import Path

from orchestrator import Result, Session

FILES = ("orders.csv", "catalogue.xlsx", "climate.sqlite", "policy.docx", "todo.txt")
# Each request, with the shapes that are right for it. Neighbouring steps of one shape count once.
CASES = {
    "How many orders in orders.csv are pending, and what is the mean greenhouse temperature in climate.sqlite?": [
        "Coder, Coder independent"
    ],
    "Plot orders per month from orders.csv, and put the returned ones in returns.xlsx": [
        "Coder, Coder independent",
        "Coder, Coder sequential",
    ],
    "Count the returned orders in orders.csv and draft a two-line note about it for the staff": [
        "Coder, Writer sequential"
    ],
    "Find the least used channel in orders.csv, then give its largest order quantity": ["Coder, Coder sequential"],
    "Make the first letter of each status in orders.csv uppercase and save that as tidy.csv": [
        "Coder",
        "Coder, Coder sequential",
    ],
    "For each plant family in catalogue.xlsx, write a one-line slogan": ["Coder, Writer for_each"],
    "Translate each line of todo.txt into French": ["Coder, Writer for_each"],
    "List the channels in orders.csv and draft a thank-you message for each": ["Coder, Writer for_each"],
    "Do what todo.txt tells you to": ["Coder, Coder interactive"],
    "Is anything wrong with orders.csv? Fix what you find.": ["Coder, Coder interactive"],
}


def shape_of(result: Result) -> str:
    first, *rest = [step for step in result.init_plan if step.send_to != "User"] or [None]
    if first is None:
        return result.stop
    parts = [first.send_to]
    for step in rest:
        edge = "for_each" if step.for_each else step.depends_on[0].kind if step.depends_on else "independent"
        if (part := f"{step.send_to} {edge}") != parts[-1]:
            parts.append(part)
    return ", ".join(parts)


def main() -> None:
    right = 0
    with tempfile.TemporaryDirectory() as workspace, tempfile.TemporaryDirectory() as sessions:
        (team := Path(sessions, "team.yaml")).write_text("workers: {Coder: {type: code}, Writer: {type: llm}}")
        for name in FILES:
            Path(workspace, name).touch()
        for request, shapes in CASES.items():
            with Session(team, workspace=workspace, sessions=sessions) as session:
                result = session.ask(request, plan_only=True)
            right += shape_of(result) in shapes
            print("right" if shape_of(result) in shapes else "WRONG", request, "->", shape_of(result), flush=True)
            print(*(f"      {step.id}. {step.task}" for step in result.init_plan), sep="\n")
    print(f"{right} of {len(CASES)}")


if __name__ == "__main__":
    main()
