"""One connection or local server for each model, however many roles and sessions use it."""

import os

from orchestrator.models.base import Model
from orchestrator.models.client import ServedModel
from orchestrator.models.local import LocalModel
from orchestrator.models.scripted import Performance, ScriptedModel
from orchestrator.models.spec import ModelSpec


class Pool:
    def __init__(self, script: ScriptedModel | None = None) -> None:
        self._script = script
        self._models: dict[ModelSpec, Model] = {}

    def get(self, spec: ModelSpec) -> Model:
        if spec.source == "script":
            return Performance(self._script, spec)
        if spec not in self._models:
            key = os.environ.get(spec.api_key_env, "").strip() if spec.api_key_env else None
            self._models[spec] = ServedModel(spec, key) if spec.source == "server" else LocalModel(spec)
        return self._models[spec]

    async def close(self) -> None:
        while self._models:
            await self._models.popitem()[1].close()
