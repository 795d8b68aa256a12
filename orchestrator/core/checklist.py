"""The plan that an agent keeps for itself."""

from typing import Any, Literal

MOST_STEPS = 100


class Checklist:
    """Four tools, for a model or a program. Each returns a dict, which for a mistake is `{"error": why}`."""

    def __init__(self) -> None:
        self._goal = ""
        self._steps: list[dict[str, Any]] = []
        self._stopped = False

    def create_plan(self, goal: str, steps: Any) -> dict[str, Any]:
        """Replace your checklist with a list of steps towards a goal."""
        if not isinstance(steps, list | tuple):
            return {"error": 'steps must be a list, as in ["first", "second"].'}
        if len(steps) > MOST_STEPS:
            return {"error": f"A checklist holds at most {MOST_STEPS} steps."}
        texts = [_text_of(step) for step in steps]
        if None in texts:
            return {"error": f"Step {texts.index(None)} must be text, or an object with description, step or title."}
        self._goal, self._stopped = str(goal), False
        self._steps = [
            {"index": n, "description": text, "status": "pending", "result": ""} for n, text in enumerate(texts)
        ]
        return self.get_status()

    def mark_step(self, index: int, status: Literal["done", "failed"], result: str = "") -> dict[str, Any]:
        """Mark a step of your checklist, counted from 0, as done or failed."""
        if type(index) is not int or not 0 <= index < len(self._steps):
            valid = f"Use 0 to {len(self._steps) - 1}." if self._steps else "The checklist is empty."
            return {"error": f"There is no step {index!r}. {valid}"}
        if status not in ("done", "failed"):
            return {"error": f"status must be done or failed, not {status!r}."}
        self._steps[index] |= {"status": status, "result": str(result)}
        return self.get_status()

    def get_status(self) -> dict[str, Any]:
        """Show your checklist."""
        return {"goal": self._goal, "steps": [dict(step) for step in self._steps], "stopped": self._stopped}

    def stop_plan(self) -> dict[str, Any]:
        """Stop working now."""
        self._stopped = True
        return self.get_status()


def _text_of(step: Any) -> str | None:
    if isinstance(step, dict):
        step = next(
            (step[key] for key in ("description", "step", "title") if isinstance(step.get(key), str)), step.get("step")
        )
    return str(step) if isinstance(step, str | int | float) else None
