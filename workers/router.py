"""A worker that picks an intent by meaning, with no language model, and hands over to that intent's fixed steps."""

import asyncio
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from orchestrator.errors import BadReply, OptionError
from orchestrator.events import Outcome
from orchestrator.models.embeddings import embedder_for
from orchestrator.plan import Step, in_order
from orchestrator.planner.reader import read_steps
from orchestrator.replies import closed
from orchestrator.worker import StepContext, StepError, Worker

if TYPE_CHECKING:
    from orchestrator.models.embeddings import Vectors

THRESHOLD = 0.33  # for the local embedding model

_TEXT = {"type": "string"}
_STEP = closed(
    id={"type": "integer"}, send_to=_TEXT, task=_TEXT, depends_on={"type": "array"}, for_each={"type": "integer"}
)
_INTENT = closed(
    description=_TEXT,
    examples={"type": "array", "items": _TEXT},
    steps={"type": "array", "minItems": 1, "items": _STEP | {"required": ["id", "send_to", "task"]}},
) | {"required": ["description", "steps"]}


class RouterWorker(Worker):
    options_schema: ClassVar[dict[str, Any]] = {
        "intents": {"type": "array", "minItems": 1, "items": _INTENT},
        "threshold": {"type": "number", "minimum": -1, "maximum": 1},
    }
    required_options = ("intents",)
    single_call = True
    repeatable = True
    uses_model = False

    def __init__(self, name: str, options: Mapping[str, Any], folder: Path) -> None:
        super().__init__(name, options, folder)
        self._intents = options["intents"]
        self.description = (
            self.description or f"Handles: {'; '.join(intent['description'] for intent in self._intents)}."
        )
        self._steps: list[tuple[Step, ...]] = []
        self._centres: list[Vectors] = []

    def join(self, team: Mapping[str, Worker]) -> None:
        others = [name for name, worker in team.items() if not isinstance(worker, RouterWorker)]
        for index, intent in enumerate(self._intents):
            try:
                steps = read_steps(intent["steps"], others)
                in_order(steps)
            except BadReply as error:
                raise OptionError(["intents", index, "steps"], str(error)) from None
            if any(step.send_to not in others or "interactive" in step.prerequisites().values() for step in steps):
                raise OptionError(
                    ["intents", index, "steps"],
                    "Fixed steps run with no Planner: use workers and sequential edges only.",
                )
            self._steps.append(steps)

    async def check(self) -> list[str]:
        return [intent["description"] for intent in self._intents]

    async def run(self, step: StepContext) -> Outcome:
        if step.item is not None:
            raise StepError("A router cannot be forked. Put `for_each` inside its intent's steps.")
        similarities = await asyncio.to_thread(self._similarities, step)
        best = max(range(len(similarities)), key=similarities.__getitem__)
        if similarities[best] < self.options.get("threshold", THRESHOLD):
            choices = "".join(f"\n- {intent['description']}" for intent in self._intents)
            return Outcome(f"Which of these do you mean? Write to @{self.name} again.{choices}", question=True)
        return Outcome(
            f"{self._intents[best]['description']} (similarity {similarities[best]:.2f})", steps=self._steps[best]
        )

    def _similarities(self, step: StepContext) -> list[float]:
        embedder = embedder_for(step.team)
        if not self._centres:
            texts = ([intent["description"], *intent.get("examples", ())] for intent in self._intents)
            self._centres = [embedder.embed(group, step.report) for group in texts]
        request = embedder.embed([step.task], step.report)[0]
        return [_closeness(request, vectors) for vectors in self._centres]


def _closeness(request: "Vectors", intent: "Vectors") -> float:
    """The cosine to the centre of the intent's description and examples."""
    centre = intent.mean(axis=0)
    return float(request @ centre / max(float(centre @ centre) ** 0.5, 1e-9))
