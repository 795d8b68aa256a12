"""One connection or local server for each model, however many roles and sessions use it."""

import os

from orchestrator.models.base import Model
from orchestrator.models.client import ServedModel
from orchestrator.models.local import LocalModel
from orchestrator.models.scripted import ScriptedClient, ScriptedModel
from orchestrator.models.spec import ModelSpec


class Pool:
    def __init__(self, script: ScriptedModel | None = None, *, is_long_job: bool = False) -> None:
        self._script, self._is_long_job = script, is_long_job
        self._models: dict[ModelSpec, Model] = {}

    def get(self, spec: ModelSpec) -> Model:
        if spec.source == "script":
            return ScriptedClient(self._script, spec)
        if spec not in self._models:
            self._models[spec] = self._make(spec)
        return self._models[spec]

    def _make(self, spec: ModelSpec) -> Model:
        if spec.source == "server":
            return ServedModel(spec, os.environ.get(spec.api_key_env, "").strip() if spec.api_key_env else None)
        return LocalModel(spec, is_long_job=self._is_long_job)

    async def close(self) -> None:
        while self._models:
            await self._models.popitem()[1].close()
