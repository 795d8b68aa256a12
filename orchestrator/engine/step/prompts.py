"""A step's prompts: their templates, and the room that its model has for them."""

import asyncio
from collections.abc import Mapping
from typing import Any

from orchestrator.core import events as ev
from orchestrator.core.events import Message
from orchestrator.engine.step.host import Host, StepWorker
from orchestrator.engine.step.results import StepResults
from orchestrator.engine.step.task import Input
from orchestrator.models.calls import window_of
from orchestrator.models.embeddings import Embedder
from orchestrator.models.profile import ModelProfile
from orchestrator.models.relevance import Picker
from orchestrator.models.spec import ModelSpec
from orchestrator.models.templates import as_messages
from orchestrator.text import estimate_tokens, shares

_START = 100  # characters by which a shortened input is known in a prompt


class StepPrompts(StepResults):
    def __init__(self, host: Host, worker: StepWorker, job: ev.Job) -> None:
        super().__init__(host, worker, job)
        self.embedder = Embedder(host.config.embeddings, self._report)

    @property
    def _spec(self) -> ModelSpec:
        return self._host.config.spec_of(self._worker.name)

    @property
    def model_profile(self) -> ModelProfile:
        """The budgets and traits of the worker's model."""
        return self._spec.model_profile

    @property
    def profile(self) -> str:
        """The name of `model_profile`."""
        return self._spec.profile

    @property
    def is_small_model(self) -> bool:
        """Whether the model needs short prompts."""
        return self.model_profile.needs_short_prompts

    @property
    def window(self) -> int:
        """The model's context window, in tokens."""
        return window_of(self._state, self._spec, self._worker.name)

    @property
    def room_for_each(self) -> int:
        """The tokens of a prompt that one of the inputs may take."""
        room = self.window // 2
        sizes = [estimate_tokens(each.result[: room * 8]) for each in self.inputs]
        return max(50, shares(sizes, room) + 1)

    def render(self, template: str, /, **values: Any) -> str:
        """The text of a template under prompts/, which is given `values` and this `step`."""
        templates = self._host.config.templates.for_profile(self.model_profile)
        text = templates.render(template, step=self, **values)
        self._note_shortened(text)
        return text

    def _note_shortened(self, prompt: str) -> None:
        given = list(self.inputs)
        if self.item:
            given.append(Input(self.item[:60], self.item))
        for each in given:
            result = each.result.strip()
            if result[:_START] in prompt and result not in prompt:
                self._shortened.add(each)

    def render_examples(self, template: str, **values: Any) -> list[tuple[Message, Message]]:
        """The pairs of turns under the template's lines `--- user` and `--- assistant`."""
        _, *turns = as_messages(self.render(template, **values))
        return list(zip(turns[::2], turns[1::2], strict=True))

    async def pick(self, what: str, choices: Mapping[str, str], count: int, least: float = -1) -> list[str]:
        """The names of at most `count` described choices: those that the step names, then the nearest in meaning.

        Call it inside a `look`, so that a replay needs no embedding model.
        """
        text = self.task if self.request in self.task else f"{self.task}\n{self.request}"
        return await asyncio.to_thread(Picker(self.embedder).pick, what, text, choices, count, least)
