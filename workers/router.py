"""A worker that picks an intent by meaning, with no language model, and hands over to that intent's fixed steps."""

import asyncio
import statistics
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from orchestrator.plugin import (
    BadReply,
    OptionError,
    Outcome,
    Plan,
    StepContext,
    StepError,
    Worker,
    mistakes_in,
    object_schema,
    read_steps,
)

if TYPE_CHECKING:
    from numpy.typing import NDArray

    Vectors = NDArray[Any]

THRESHOLD = 0.33  # for the local embedding model, where there are too few examples to work one out
FEWEST_EXAMPLES = 3  # of each intent

_TEXT = {"type": "string"}
_STEP = object_schema(
    id={"type": "integer"},
    send_to=_TEXT,
    task=_TEXT,
    depends_on={"type": "array"},
    for_each={"type": ["integer", "string"]},
    output={"type": "object"},
    when={"type": "object"},
)
_INTENT = object_schema(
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
        self._steps: list[tuple[Any, ...]] = []
        self._vectors: list[Vectors] = []  # of each intent's description and examples
        self._threshold: float = options.get("threshold", THRESHOLD)

    def join(self, team: Mapping[str, Worker]) -> None:
        others = [name for name, worker in team.items() if not isinstance(worker, RouterWorker)]
        for index, intent in enumerate(self._intents):
            try:
                steps = read_steps(intent["steps"], others)
            except BadReply as error:
                raise OptionError(["intents", index, "steps"], str(error)) from None
            if any(step.send_to not in others or "interactive" in step.prerequisites().values() for step in steps):
                raise OptionError(
                    ["intents", index, "steps"],
                    "Fixed steps run with no Planner: use workers and sequential edges only.",
                )
            mistakes = mistakes_in(Plan(steps), {name: team[name].card for name in others})
            if mistakes:
                raise OptionError(["intents", index, *mistakes[0].path], mistakes[0].message)
            self._steps.append(steps)
            self.hands_over_to += tuple(step.send_to for step in steps)

    async def check(self) -> list[str]:
        return [intent["description"] for intent in self._intents]

    async def run(self, step: StepContext) -> Outcome:
        if step.item is not None:
            raise StepError("A router cannot be forked. Put `for_each` inside its intent's steps.")
        similarities = await asyncio.to_thread(self._similarities, step)
        best = max(range(len(similarities)), key=similarities.__getitem__)
        if similarities[best] < self._threshold:
            choices = "".join(f"\n- {intent['description']}" for intent in self._intents)
            return Outcome(f"Which of these do you mean? Write to @{self.name} again.{choices}", question=True)
        return Outcome(
            f"{self._intents[best]['description']} (similarity {similarities[best]:.2f})", steps=self._steps[best]
        )

    def _similarities(self, step: StepContext) -> list[float]:
        if not self._vectors:
            texts = ([intent["description"], *intent.get("examples", ())] for intent in self._intents)
            vectors = [step.embedder.embed(group) for group in texts]
            if "threshold" not in self.options and all(len(group) > FEWEST_EXAMPLES for group in vectors):
                self._threshold = threshold_for(vectors)
            self._vectors = vectors
        request = step.embedder.embed([step.task])[0]
        return [_cosine(request, vectors.sum(axis=0)) for vectors in self._vectors]


def threshold_for(intents: Sequence["Vectors"]) -> float:
    """Each example stands in for a request twice: one for its own intent, and a stray one for the other intents.

    Real strays are further off than those, so the threshold lies only a little above them. With few intents they are
    no guide, and half of what an example scores at home is the least.
    """
    centres = [vectors.sum(axis=0) for vectors in intents]
    at_home, astray = [], []
    for index, vectors in enumerate(intents):
        others = centres[:index] + centres[index + 1 :]
        at_home += [_cosine(example, centres[index] - example) for example in vectors]
        astray += [max((_cosine(example, centre) for centre in others), default=0) for example in vectors]
    own, stray = statistics.median(at_home), statistics.median(astray)
    return max(stray + (own - stray) / 6, own / 2)


def _cosine(unit: "Vectors", direction: "Vectors") -> float:
    return float(unit @ direction / max(float(direction @ direction) ** 0.5, 1e-9))
