"""Pick what a step's prompt has room for. Call it inside a `look`, so that the pick is recorded."""

import asyncio
from collections.abc import Mapping

from orchestrator.engine.worker import StepContext
from orchestrator.models.relevance import Picker


async def picked(step: StepContext, what: str, choices: Mapping[str, str], count: int, least: float = -1) -> list[str]:
    text = step.task if step.request in step.task else f"{step.task}\n{step.request}"
    return await asyncio.to_thread(Picker(step.team, step.report).pick, what, text, choices, count, least)
