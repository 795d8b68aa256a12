"""One connection or local server for each model, however many roles and sessions use it."""

import os

from orchestrator.models.base import Model
from orchestrator.models.client import ServedModel
from orchestrator.models.local import LocalModel
from orchestrator.models.scripted import ScriptedClient, ScriptedModel
from orchestrator.models.spec import ModelSpec

# A local model takes gigabytes, so all the pools of a process share it, and the last to close stops it.
_local: dict[ModelSpec, tuple[LocalModel, set["Pool"]]] = {}


class Pool:
    def __init__(self, script: ScriptedModel | None = None, *, is_long_job: bool = False) -> None:
        self._script, self._is_long_job = script, is_long_job
        self._served: dict[ModelSpec, ServedModel] = {}

    def get(self, spec: ModelSpec) -> Model:
        if spec.source == "script":
            return ScriptedClient(self._script, spec)
        if spec.source == "server":
            if spec not in self._served:
                key = os.environ.get(spec.api_key_env, "").strip() if spec.api_key_env else None
                self._served[spec] = ServedModel(spec, key)
            return self._served[spec]
        model, users = _local.setdefault(spec, (LocalModel(spec, is_long_job=self._is_long_job), set()))
        users.add(self)
        return model

    async def close(self) -> None:
        while self._served:
            await self._served.popitem()[1].close()
        for _, users in _local.values():
            users.discard(self)
        unused = [spec for spec, (_, users) in _local.items() if not users]
        models = [_local.pop(spec)[0] for spec in unused]  # all at once, since closing one lets others run
        for model in models:
            await model.close()
